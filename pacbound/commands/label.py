"""The `label` command: ask a person or a function for labels until a goal is settled."""

import sys
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from ..auditing.labelling import Judge, Labelling, ask_function, begun_draw, sheet_in_cache
from ..cli import console
from ..cli.asking import ask_person
from ..cli.delivery import CLASSIFIER_OUTPUTS, Delivery
from ..cli.flags import Given, command_line
from ..cli.inputs import TrainingFile, second_graph
from ..cli.keyboard import terminal_keys
from ..core.graph import Data
from ..core.locks import sole_use_of
from ..core.progress import Progress, silent
from ..files.draw_files import pool_from
from ..readers.context import carried_columns
from ..readers.read_options import ReadOptions
from ..results.classifier import classifier_claim_names
from ..results.result import Result
from ..sampling.options import LabelOptions, SampleOptions
from ..sampling.pool import column_names, names_for, pool_of

_FOR_CI = "require", "markdown"  # outputs that make no sense at a terminal


def label(
    candidates: Data,
    ask: Judge,
    *,
    training: Data | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Result:
    """Ask a function for labels until a goal is settled.

    The resulting limit is only as reliable as the function's verdicts.

    Args:
        candidates: The pool, as anything that `read_graph` takes.
        ask: From a list of (head, relation, tail) to True, False or None for each. None is unsure.
        training: The triples that the model learnt from. They are left out, and for a `precision`
            pacbound learns from them how to order a pool that has no scores.
        progress: Called with a stage's name, the steps done and the steps in all.
        **options: The goal is `precision` or `require`, and `budget` the most labels to ask for.
            `sheet` names the file that keeps them, and from which a later call goes on; by default
            it is a new one in pacbound's cache folder. The rule, `delta` and `seed` are as for
            `sample`.

    Returns:
        The audit of those labels. Its `next_batch` is 0 unless the budget ended it.

    Examples:
        >>> pool = [(f"e{i}", "treats", "flu") for i in range(1000)]
        >>> result = pacbound.label(pool, ask=lambda triples: [True] * len(triples), require=0.1)
        >>> result.sizes.checked, result.meets(0.1)
        (50, True)
    """
    chosen = LabelOptions.of(options)
    pool = pool_of(candidates, SampleOptions(), training, None, begun_draw(chosen.sheet))
    labelling = Labelling(pool, chosen, chosen.sheet or sheet_in_cache())
    with sole_use_of(labelling.sheet):
        notes = [*labelling.open(progress), f"The labels are kept in {labelling.sheet}."]
        ask_function(labelling, ask)
        result = labelling.result()
    return replace(result, notes=tuple(dict.fromkeys([*notes, *result.notes])))


class _Shown(TrainingFile):
    names: tuple[Path, ...] = ()
    """A table of ids and readable names, which are shown with each triple; repeatable."""
    show: str | None = None
    """Other columns of the candidates to show with each triple, as in evidence,source."""


@command_line(
    "label candidates.csv --precision 90% --budget 300 --accepted add.csv",
    "precision require budget sheet training names accepted out",
    options=LabelOptions,
    other_files=_Shown,
    outputs={name: flag for name, flag in CLASSIFIER_OUTPUTS.items() if name not in _FOR_CI},
    reading=ReadOptions,
)
def label_command(
    options: Given,
    other_files: Given,
    outputs: Given,
    reading: Given,
    candidates: Annotated[str, typer.Argument(help="The file of candidate triples.")],
) -> None:
    """Label at the terminal until a goal is settled. Run it again to go on after a stop."""
    chosen, files = LabelOptions.of(options), _Shown.of(other_files)
    delivery = Delivery.checked(outputs, classifier_claim_names())
    keys = terminal_keys()
    sheet = chosen.sheet or Path("labels.csv")
    graph = pool_from(candidates, begun_draw(sheet), **reading)
    training = second_graph("training", other_files, reading, literals=True)
    delivery.spare(graph, training)
    pool = pool_of(graph, SampleOptions(), training, None, None)
    readable, _ = names_for(files.names, graph)
    evidence, on_columns = carried_columns(graph, pool.graph, column_names(files.show))
    labelling = Labelling(pool, chosen, sheet)
    with sole_use_of(labelling.sheet):
        with console.progress_bar() as progress:
            notes = labelling.open(progress)
        console.tell(*notes, *on_columns)
        with redirect_stdout(sys.stderr):  # standard output is for the result alone
            has_ended = ask_person(labelling, readable, evidence, keys)
    if not has_ended:
        return console.say(
            f"{labelling.done:,} labels are in {labelling.sheet}. The same command resumes."
        )
    delivery.deliver(labelling.result())
