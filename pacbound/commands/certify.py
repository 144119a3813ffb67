"""The `certify` command: train a model, then certify its error on the unseen triples.

Importing this module does not import torch.
"""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from pydantic import model_validator

from ..claims.candidates import background_of, drawn_log, given_log
from ..claims.classifier import Finding
from ..claims.draw import read_record, record_path
from ..claims.drawn import Drawn, drawn_pool, refuse_uneven, unused_without_draw
from ..claims.held_back import labelled_log, unused_threshold_share
from ..claims.learnt import Learnt
from ..claims.log import Log, tries_premise
from ..core.errors import InputError, option, option_name, shown
from ..core.graph import UNLABELLED, Data, Graph, fingerprint, noted
from ..core.model_spec import ModelSpec, completed_spec, margin_of, model_name
from ..core.options import CandidateOptions, DrawOptions
from ..core.progress import Progress, silent
from ..core.records import Options, refuse_unused
from ..files.draw_files import remember
from ..files.draw_series import labelled_false_elsewhere
from ..files.folder import provenance_of
from ..learn.methods import METHODS, method_named
from ..readers.read_options import ReadOptions
from ..readers.reading import as_graph, as_pool
from ..theory.bounds import RUNGS, Bound
from ..theory.ladder import TOO_SMALL, Measured, bounds_by_weights
from ..theory.statistics import sizes_suffice
from .audit import AuditOptions, audited
from .console import progress_bar
from .delivery import CLASSIFIER_OUTPUTS, Delivery
from .flags import DataArgument, Given, command_line
from .inputs import MODEL_FLAGS, FeatureFlags, graph_from, pool_from, second_graph, spec_from
from .result import Result, classifier_claim_names, result_of

if TYPE_CHECKING:
    from ..learn.learner import Choice, Trained
    from ..learn.predictor import Predictor

_SECOND_MODEL = (
    "another model was judged by these labels before, so this one may have been made to suit them. "
    "Draw afresh, or pass --assume-frozen if it was not"
)
_LEARNT_FROM = {"logistic": "labels", "ranking": "ranking facts", "pool": "the pool's triples"}


class CertifyOptions(CandidateOptions):
    """The options of `certify`.

    Examples:
        >>> options = pacbound.CertifyOptions(method="carry-over", epochs=1)
        >>> pacbound.certify("generated", {"width": 4}, options).certificate.method
        'carry-over'
    """

    method: str = "holdout"
    """holdout takes any model. With pac-bayes or carry-over the predictor also learns from the
    checked labels, and self-certified holds none back."""

    @model_validator(mode="after")
    def _check_method(self) -> Self:
        if self.method not in METHODS:
            known = ", ".join(METHODS)
            raise ValueError(
                f"{option_name('method')} must be one of {known}, got {shown(self.method)}"
            )
        if self.protocol == "paper" and self.method == "self-certified":
            raise ValueError(
                f"{option('method', self.method)} trains in its own way; omit {option('protocol')}"
            )
        return self


def _drawn(graph: Graph, candidates: Graph | None, options: CertifyOptions) -> Drawn | None:
    """Return the recorded draw from the candidates with its labels, or None if no draw is given."""
    if not options.draw:
        return None
    if candidates is None:
        raise InputError(
            f"{option('draw')} needs the pool that was sampled; pass it with {option('unlabelled')}"
        )
    refuse_uneven(options)
    return drawn_pool(candidates, options, graph)


def certify_log(
    graph: Graph, candidates: Graph | None, options: CertifyOptions, drawn: Drawn | None = None
) -> Log:
    """Return the log for `certify`: the pool, its split, and the assumptions behind the limit.

    If no triple is unlabelled, a part of the labelled graph is held back as the unseen triples.
    """
    if not (candidates or (graph.labels == UNLABELLED).any()):
        log = labelled_log(graph, options)
        log = replace(log, unused={**log.unused, **unused_threshold_share()})
    elif options.keep_split:
        raise InputError(
            f"{option('keep_split')} is for a published split; omit it with unlabelled triples"
        )
    else:
        log = drawn_log(graph, drawn, options) if drawn else given_log(graph, candidates, options)
    files = *log.files, *graph.source.files, *(candidates.source.files if candidates else ())
    unused = {**log.unused, **unused_without_draw(options)}
    if options.method != "self-certified":
        unused["prior"] = f"only {option('method', 'self-certified')} lets you choose one"
    if not method_named(options.method).has_support:
        log = log.without_support()
        reason = f"{option('method', options.method)} holds no label back"
        unused |= dict.fromkeys(("support_share", "threshold_share", "objective"), reason)
    log = replace(log, files=files, unused=unused)
    if drawn:
        return log if options.tries > 1 else log.resting_on(tries_premise(1, "model and seed"))
    premise = tries_premise(options.tries, "model, seed and draw")
    return replace(log, tries=options.tries).resting_on(premise)


def _model_checksum(graph: Graph, drawn: Drawn, spec: ModelSpec, options: CertifyOptions) -> str:
    """Return a checksum of a model's settings, and of all that it learns from beside the draw.

    Draw records store this checksum. If the way it is computed changes, a model that was recorded
    earlier will count as a different model.
    """
    facts = background_of(graph, drawn.pool)
    inputs = hashlib.sha256(fingerprint(facts, facts.labels).encode())
    for table in (facts.entity_features, facts.relation_features):
        inputs.update(b"" if table is None else table.tobytes())
    settings = {
        "data": inputs.hexdigest(),
        "spec": spec.model_dump(mode="json"),
        **options.model_dump(mode="json", exclude=set(DrawOptions.model_fields)),
        "fixes_support_share": "support_share" in options.model_fields_set,
    }
    return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()


def _with_model_recorded(log: Log, drawn: Drawn, model: str, options: CertifyOptions) -> Log:
    """Note the model in the draw's record, and return the updated log.

    If the draw's labels have already been used to judge another model, the result is not proven,
    unless `tries` is above 1 or `assume_frozen` is set.
    """
    assert options.draw
    record = record_path(options.draw)
    log = log.noting(*remember(record, drawn, model))
    log = replace(log, known_false=tuple(labelled_false_elsewhere(record, log.pool).tolist()))
    if drawn.draw.first_model in ("", model) or options.tries > 1:
        return log
    if options.assume_frozen:
        return log.assuming("the model was not made to suit the labels")
    return log.breached_by(_SECOND_MODEL)


def _new_entity_notes(log: Log) -> list[str]:
    """Return a note on the entities that occur only in unseen triples, if there are any."""
    ends, split = log.pool.triples[:, [0, 2]], log.split
    count = len(np.setdiff1d(ends[split.unseen], np.delete(ends, split.unseen, axis=0)))
    if not count:
        return []
    return [f"{count:,} entities occur in unseen triples only. They are scored, and covered too."]


def _theorems(network: Measured) -> dict[str, Bound]:
    """Return the theorems' bounds for the network, or none if there are too few triples."""
    evidence = network.evidence
    if not sizes_suffice(evidence.train_size, evidence.total_size):
        return {}
    return bounds_by_weights(network, evidence)


def judge(log: Log, predictor: "Predictor", options: CertifyOptions) -> tuple[Log, Finding]:
    """Return the log and the finding that the chosen method gives for a finished predictor."""
    return method_named(options.method).judged(log, predictor, options.seed)


def certified(
    log: Log,
    predictor: "Predictor",
    options: CertifyOptions,
    inputs: Mapping[str, Graph | None],
    choice: "Choice",
) -> Result:
    """Return the claims on a finished predictor. It reads and writes no file."""
    log, finding = judge(log, predictor, options)
    for_theorems, evidence = method_named(options.method).for_theorems(
        log, predictor, finding, margin_of(options)
    )
    network = Measured(predictor.model, evidence, for_theorems)
    rungs = _theorems(network)
    notes = [] if rungs else [f"No bound from the weights is shown, because {TOO_SMALL}."]
    rungs |= {claim.name: claim for claim in finding.more if isinstance(claim, Bound)}
    if choice.boundary_labels:
        source, labels = _LEARNT_FROM[choice.objective], choice.boundary_labels
        source += f"; {labels:,} labels placed the boundary"
        finding = replace(finding, rows=(("Learnt from", source), *finding.rows))
    if log.support_share:  # the result records the share that was used
        options = CertifyOptions.of(options, support_share=log.support_share)
    training = choice if options.protocol == "standard" else None  # "paper" makes no choice
    return result_of(
        log.noting(*_new_entity_notes(log), *notes),
        finding,
        bounds=rungs,
        seed=options.seed,
        _subject=options.name or model_name(predictor.spec),
        _training={"model": predictor.spec, "training": training, "evidence": evidence},
        _predictor=predictor,
        _network=network,
        _provenance=provenance_of("certify", options, log.basis(), **inputs),
    )


def _learnt(log: Log, options: CertifyOptions, trained: "Trained", given: list[Graph]) -> Learnt:
    """Return a record of the triples that the model has learnt from.

    It includes the checked labels for every method except holdout.
    """
    rows = np.concatenate([log.split.support, log.background])
    if options.method != "holdout":
        rows = np.append(rows, log.split.checked)
    edges = trained.predictor.model.layout.inputs.edges
    return Learnt.of(
        log.pool, rows, log.pool.triples if trained.choice.objective == "pool" else edges, given
    )


def _audit_precision_draw(candidates: Graph, spec: ModelSpec, options: CertifyOptions) -> Result:
    """Audit a draw that was made for a precision, without training a model.

    Such a draw already has its scores, because it used them to choose the triples to label.
    """
    reason, of_draw = "a draw for a precision has its model already", set(DrawOptions.model_fields)
    refuse_unused(spec, dict.fromkeys(ModelSpec.model_fields, reason))
    refuse_unused(options, dict.fromkeys(CertifyOptions.model_fields.keys() - of_draw, reason))
    given = AuditOptions.of(options.model_dump(include=of_draw, exclude_unset=True))
    return audited(noted(candidates, f"Nothing was trained: {reason}."), given, None)


def certify(
    graph: Data = "generated",
    spec: ModelSpec | Mapping[str, Any] | None = None,
    options: CertifyOptions | Mapping[str, Any] | None = None,
    *,
    unlabelled: Data | None = None,
    progress: Progress = silent,
    **changes: Any,
) -> Result:
    """Train a model, and certify its error on the unseen triples.

    Args:
        graph: The labelled triples, as anything that `read_graph` takes.
        spec: The model. By default one RAMP layer with the SM decoder, or ComplEx for ranking.
        options: A `CertifyOptions`, or a dict of its fields.
        unlabelled: The triples to certify. By default a part of `graph` is held back.
        progress: Called with a stage's name, the steps done and the steps in all.
        **changes: Fields of `CertifyOptions`. One that would have no effect is refused.

    Returns:
        The certificate, with the model and the theorems' bounds.

    Examples:
        >>> result = pacbound.certify("generated", {"width": 8}, epochs=5, delta=0.1)
        >>> result.certificate.proven, result.certificate.delta
        (True, 0.1)
    """
    chosen = CertifyOptions.of(options, **changes)
    candidates = None
    if unlabelled is not None:
        candidates = pool_from(unlabelled, chosen.draw) if chosen.draw else as_pool(unlabelled)
    if candidates is not None and chosen.draw and read_record(record_path(chosen.draw)).precision:
        return _audit_precision_draw(candidates, ModelSpec.of(spec), chosen)
    from ..learn.learner import Learner

    method, model_spec = method_named(chosen.method), completed_spec(spec, chosen.protocol)
    method.check_model(model_spec)
    data = as_graph(graph)
    drawn = _drawn(data, candidates, chosen)
    log = certify_log(data, candidates, chosen, drawn)
    refuse_unused(chosen, log.unused)
    trained = method.learn(log, Learner(log.pool, model_spec, chosen, progress))
    progress("Computing the bounds", 0, 1)
    if drawn:  # record the model after training, so that an interrupted run is not recorded
        log = _with_model_recorded(
            log, drawn, _model_checksum(data, drawn, model_spec, chosen), chosen
        )
    inputs = {"data": data, "unlabelled": candidates}
    learnt = _learnt(log, chosen, trained, [data, candidates] if candidates else [data])
    predictor = replace(trained.predictor, learnt=learnt)
    return certified(log, predictor, chosen, inputs, trained.choice)


class _CandidatesFile(Options):
    heading = "Other files"

    unlabelled: str | None = None
    """The file of triples to certify. By default a part of DATA is held back."""
    unlabelled_columns: str | None = None
    """As --columns, for that file."""
    unlabelled_reading: tuple[str, ...] = ()
    """Any reading flag for that file, as in delimiter=comma; repeatable."""


@command_line(
    "certify graph.tsv --unlabelled candidates.tsv --draw sample.draw.json --out result",
    "unlabelled draw model method accepted require out as_json",
    other_files=_CandidatesFile,
    options=CertifyOptions,
    outputs=CLASSIFIER_OUTPUTS,
    model=MODEL_FLAGS,
    reading=ReadOptions,
    features=FeatureFlags,
)
def certify_command(
    other_files: Given,
    options: Given,
    outputs: Given,
    model: Given,
    reading: Given,
    features: Given,
    data: DataArgument = "generated",
) -> None:
    """Train a model, and certify how many unseen triples it can get wrong."""
    chosen, spec = CertifyOptions.of(options), spec_from(model)
    delivery = Delivery.checked(outputs, [*classifier_claim_names(), *RUNGS])
    graph = graph_from(data, reading, features)
    candidates = second_graph("unlabelled", other_files, reading, chosen.draw)
    delivery.spare(graph, candidates)
    with progress_bar() as progress:
        result = certify(graph, spec, chosen, unlabelled=candidates, progress=progress)
    delivery.deliver(result)
