"""Training a model for `certify`, and the claims on it. Importing this does not import torch."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ..claims.candidates import background_of, drawn_log, given_log
from ..claims.classifier import Finding
from ..claims.draw_records import record_path
from ..claims.drawn import Drawn, drawn_pool, refuse_uneven, unused_without_draw
from ..claims.held_back import labelled_log, unused_threshold_share
from ..claims.learnt import Learnt
from ..claims.log import Log, tries_premise
from ..claims.reasons import Code, Reason
from ..core.errors import InputError, option
from ..core.graph import UNLABELLED, Data, Graph, fingerprint
from ..core.model_spec import ModelSpec, completed_spec, margin_of, model_name
from ..core.options import DrawOptions
from ..core.progress import Progress
from ..core.records import refuse_unused
from ..files.draw_files import remember
from ..files.draw_series import labelled_false_elsewhere
from ..files.folder import provenance_of
from ..learn.methods import method_named
from ..readers.reading import as_graph
from ..results.classifier import classifier_result
from ..results.result import Result
from ..theory.bounds import Bound
from ..theory.ladder import TOO_SMALL, Measured, bounds_by_weights
from ..theory.statistics import sizes_suffice
from .options import CertifyOptions

if TYPE_CHECKING:
    from ..learn.learner import Choice, Trained
    from ..learn.predictor import Predictor


_LEARNT_FROM = {"logistic": "labels", "ranking": "ranking facts", "pool": "the pool's triples"}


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
        unused["prior"] = f"only {option('method', 'self-certified')} lets you choose a prior"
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

    The log also gains the rows that other draws in the folder labelled false. If the draw's labels
    have already been used to judge another model, the result is not proven, unless `tries` is above
    1 or `assume_frozen` is set.
    """
    assert options.draw
    record = record_path(options.draw)
    log = log.noting(*remember(record, drawn, model))
    log = replace(log, known_false=tuple(labelled_false_elsewhere(record, log.pool).tolist()))
    if drawn.draw.first_model in ("", model) or options.tries > 1:
        return log
    if options.assume_frozen:
        return log.assuming("the model was not made to suit the labels")
    return log.breached_by(Reason(Code.SECOND_MODEL))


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
    bounds = _theorems(network)
    notes = [] if bounds else [f"No bound from the weights is shown, because {TOO_SMALL}."]
    bounds |= {claim.name: claim for claim in finding.more if isinstance(claim, Bound)}
    if choice.boundary_labels:
        source, labels = _LEARNT_FROM[choice.objective], choice.boundary_labels
        source += f"; {labels:,} labels placed the boundary between true and false"
        finding = replace(finding, rows=(("Learnt from", source), *finding.rows))
    if log.support_share:  # the result records the share that was used
        options = CertifyOptions.of(options, support_share=log.support_share)
    training = choice if options.protocol == "standard" else None  # "paper" makes no choice
    return classifier_result(
        log.noting(*_new_entity_notes(log), *notes),
        finding,
        options.name or model_name(predictor.spec),
        {"seed": options.seed, "model": predictor.spec, "training": training, "evidence": evidence},
        bounds=bounds.values(),
        predictor=predictor,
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


def trained_and_certified(
    graph: Data,
    candidates: Graph | None,
    spec: ModelSpec | Mapping[str, Any] | None,
    options: CertifyOptions,
    progress: Progress,
) -> Result:
    """Read the data, train a model note it in any draw's record, and return its claims."""
    from ..learn.learner import Learner

    method, model_spec = method_named(options.method), completed_spec(spec, options.protocol)
    method.check_model(model_spec)
    data = as_graph(graph)
    drawn = _drawn(data, candidates, options)
    log = certify_log(data, candidates, options, drawn)
    refuse_unused(options, log.unused)
    trained = method.learn(log, Learner(log.pool, model_spec, options, progress))
    progress("Computing the bounds", 0, 1)
    if drawn:  # record the model after training, so that an interrupted run is not recorded
        log = _with_model_recorded(
            log, drawn, _model_checksum(data, drawn, model_spec, options), options
        )
    inputs = {"data": data, "unlabelled": candidates}
    learnt = _learnt(log, options, trained, [data, candidates] if candidates else [data])
    predictor = replace(trained.predictor, learnt=learnt)
    return certified(log, predictor, options, inputs, trained.choice)
