"""The labelling workflow: plan, sample and audit."""

import shlex
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from .._base.errors import InputError
from .._base.numbers import confidence_text, share_text
from .._readers.reading import read_graph
from .._settings.options import AuditOptions
from .._storage.results import AuditInputs, origin_of
from . import console, flags
from .flags import AsJson, Given, Out, Overwrite, Report, flag, share_flag, with_flags
from .inputs import check_outputs, second_graph, tell_unused
from .results import deliver

_ROUNDS = {
    "rounds": flag(int, "How many equal batches you may label; they share delta."),
    **flags.DELTA,
}
_WISH = {
    "target": share_flag("The error to certify, such as 5%."),
    "expected_error": share_flag("Your guess of the true error."),
    "pool_size": flag(int, "How many triples there are, if the pool is finite."),
    "chance": share_flag("How sure you want to be of reaching the target. Default 0.8."),
}
_AUDIT = {
    "threshold": flag(float, "Accept scores above this. Default: fit one."),
    "all_accepted": flag(bool, "Every triple is accepted, as in a top-k list.", "--all-accepted"),
    "threshold_share": share_flag("Of the labelled rows, to fit the threshold. Default 0.25."),
    "max_error": share_flag("Find the largest confident subset certified at this error."),
}


@with_flags(wish={**_WISH, **_ROUNDS})
def plan(wish: Given, as_json: AsJson = False) -> None:
    """Say how many labels a target needs."""
    from .._certificates.planning import MOST_LABELS, plan

    if not {"target", "expected_error"} <= wish.keys():
        raise InputError("give the target and a guess, as in --target 5% --expected-error 2%")
    found = plan(**wish)
    if as_json:
        return console.emit(asdict(found))
    target, guess = share_text(found.target), share_text(found.expected_error)
    if found.labels is None:
        most = (
            "short of the whole pool"
            if found.pool_size and found.pool_size <= MOST_LABELS
            else f"of up to {MOST_LABELS:,}"
        )
        return console.say(
            f"No sample {most} is likely to certify {target} when the error is {guess}. Raise "
            "the target, or certify a confident subset with audit --max-error."
        )
    console.say(
        f"Label {found.labels:,} triples. If at most {found.allowed_errors:,} are errors, they "
        f"certify {target} with {confidence_text(found.delta)} confidence.",
        f"At a true error of {guess}, the chance of that is about {found.chance:.0%} or better. "
        "This is a forecast, not a guarantee.",
    )


@with_flags(request={**_ROUNDS, **flags.SEED}, reading=flags.READING)
def sample(
    request: Given,
    reading: Given,
    pool: Annotated[str, typer.Argument(help="The file of candidate triples.")],
    size: Annotated[int | None, typer.Option(help="How many to draw.")] = None,
    out: Annotated[Path, typer.Option(help="The sheet to label.")] = Path("sample.csv"),
    extend: Annotated[Path | None, typer.Option(help="Add a batch to this draw's record.")] = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Draw the uniform sample to label, and record the draw."""
    from .._workflows.sample import sample

    drawn = sample(
        read_graph(pool, reading), size, out, extend=extend, overwrite=overwrite, **request
    )
    console.tell(*drawn.notes)
    if as_json:
        record = {**asdict(drawn), "sheet": str(drawn.sheet), "record": str(drawn.record)}
        return console.emit({"size": len(record.pop("triples")), **record})
    console.say(
        f"Drew {len(drawn.triples):,} of {drawn.pool_size:,} triples into {drawn.sheet}. Fill its "
        "label column with yes, no or unsure, then run:",
        "  "
        + shlex.join(["pacbound", "audit", pool, "--draw", str(drawn.record)])
        + " --all-accepted",
        "Where the model rejects some triples, give its --threshold in place of --all-accepted.",
    )


@with_flags(
    options={**_AUDIT, **flags.DRAW, **flags.ASSUME, **flags.DELTA, **flags.SEED},
    reading=flags.READING,
)
def audit(
    options: Given,
    reading: Given,
    file: Annotated[str, typer.Argument(help="A table of head, relation, tail, score and label.")],
    training: Annotated[
        str | None, typer.Option(help="What the model learnt from.", metavar="FILE")
    ] = None,
    training_columns: flags.SecondColumns = None,
    out: Out = None,
    report: Report = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Certify any model from its scores and a labelled sample. An empty label means unseen."""
    from .._designs.audited import audit_task
    from .._workflows.audit import apart_from_training, run_audit

    chosen = AuditOptions.of(options)
    check_outputs(out, report, overwrite)
    learnt = second_graph(training, "training", training_columns, reading)
    pool = read_graph(file, reading)
    task = audit_task(apart_from_training(pool, learnt), chosen)
    tell_unused(chosen, task.unused)
    outcome = run_audit(task, chosen, AuditInputs(data=origin_of(pool)))
    deliver(outcome, out, report, overwrite, as_json)
