"""The main job: train on the support, then certify the unseen error."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from .._certificates.gibbs import GibbsBound
from .._certificates.holdout import share_above
from .._formulas.bounds import Bound
from .._graphs.graph import UNLABELLED, Graph, Scores
from .._graphs.reading import read_graph, source_of
from .candidates import candidate_task
from .judging import breakdown_of, certificate_of, holdout_certificate, observe, sizes_of, wrong_of
from .learning import Learner
from .network_bounds import Evidence, ladder_of
from .outcome import Certificate, Observed, Predictions, Result
from .posteriors import (
    carried_predictor,
    check_linear_decoder,
    gibbs_limit,
    gibbs_predictor,
    gibbs_terms,
)
from .predictor import ExactNetwork, Predictor, wrong_chance
from .presets import completed
from .progress import Progress, silent
from .sampled_bound import sampled_bound
from .settings import CertifyOptions, stored_options
from .spec import ModelSpec
from .tasks import Task, after_shift_test, labelled_task
from .training import evidence_of, examples_of

Judgement = tuple[Certificate, Observed]


def certify_task(graph: Graph, candidates: Graph | None, options: CertifyOptions) -> Task:
    if candidates or options.draw or (graph.labels == UNLABELLED).any():
        return candidate_task(graph, candidates, options)
    return labelled_task(graph, options)


def _holdout(task: Task, predictor: Predictor, margins: Scores, first: Scores) -> Judgement:
    wrong = wrong_of(task, margins)
    return holdout_certificate(task, wrong, "the model trained on the support"), observe(
        task, wrong
    )


def _pac_bayes(task: Task, predictor: Predictor, margins: Scores, first: Scores) -> Judgement:
    error, kl = gibbs_terms(predictor, task)
    limit = gibbs_limit(task, error, kl)
    deviations = predictor.noise * predictor._exact.spreads(task.pool.triples)
    disagreement = float(wrong_chance(np.abs(margins), deviations)[task.split.unseen].mean())
    covered = "the randomised (Gibbs) predictor, which adds Gaussian noise to the decoder"
    certificate = certificate_of(task, "pac-bayes", covered, limit, GibbsBound.assumptions)
    terms = {
        "kl": kl,
        "sigma": predictor.noise,
        "mean_limit": min(1.0, limit + disagreement * (1 + 1e-9)),
    }
    chances = np.where(task.signs, wrong_chance(task.signs * margins, deviations), 1)
    return replace(certificate, terms=terms), observe(task, chances)


def _carry_over(task: Task, predictor: Predictor, margins: Scores, first: Scores) -> Judgement:
    wrong, unseen = wrong_of(task, first), task.split.unseen
    held = holdout_certificate(task, wrong, "the second model, trained on every known label")
    # A tie or NaN in the second model is a disagreement.
    disagreements = int((~(np.sign(first[unseen]) * margins[unseen] > 0)).sum())
    assert held.unseen_errors is not None
    most = min(len(unseen), held.unseen_errors + disagreements)
    certificate = replace(
        held,
        method="carry-over",
        unseen_errors=most,
        unseen_limit=share_above(most, len(unseen)),
        vacuous=most == len(unseen),
        assumptions=tuple(
            text.replace("The model", "The first model") for text in held.assumptions
        ),
        terms={**held.terms, "first_errors": held.unseen_errors, "disagreements": disagreements},
    )
    return certificate, observe(task, wrong, wrong_of(task, margins))


_METHODS = {"holdout": _holdout, "pac-bayes": _pac_bayes, "carry-over": _carry_over}


def _strangers(task: Task) -> list[str]:
    triples, split = task.pool.triples[:, ::2], task.split
    count = len(
        np.setdiff1d(triples[split.unseen], triples[np.append(split.support, split.checked)])
    )
    note = f"{count:,} entities occur in unseen triples only. They are scored, and covered too."
    return [note] * bool(count)


def judged(
    task: Task,
    predictor: Predictor,
    margins: Scores,
    options: CertifyOptions,
    record: Mapping[str, Any],
) -> Result:
    """Everything that follows from a finished predictor; `verify` repeats it.

    `margins` are its exact ones on the pool, without noise.
    """
    triples = task.pool.triples
    # The support's own model: the shift test needs scores that no checked label has shaped.
    first = ExactNetwork(predictor._reference).margins(triples) if predictor._reference else margins
    task = after_shift_test(task, first)
    certificate, observed = _METHODS[options.method](task, predictor, margins, first)
    answers = predictor._score_ids(triples, options.seed) if predictor.noise else margins
    return Result(
        sizes_of(task),
        certificate,
        observed,
        breakdown_of(task, wrong_of(task, margins), margins)
        if options.method == "holdout"
        else None,
        options.seed,
        (*task.notes, *_strangers(task)),
        task,
        Predictions(answers, answers),
        record,
        _predictor=predictor,
    )


def _with_ladder(result: Result, margins: Scores, options: CertifyOptions) -> Result:
    task, model = result._task, result.model
    evidence = Evidence.of(evidence_of(task, margins * task.signs, options), delta=task.basis.level)
    bounds, notes = ladder_of(model, evidence)
    if bounds:
        sampled = sampled_bound(model, evidence, task.pool.triples[task.covered[0]], options.seed)
        bounds |= {"sampled": sampled} if sampled else {}
    stated: dict[str, Bound] = {
        form: replace(x, delta=task.basis.delta) for form, x in bounds.items()
    }
    record = {**result._record, "evidence": evidence.model_dump()}
    return replace(result, bounds=stated, notes=(*result.notes, *notes), _record=record)


def certify(
    graph: Any = "generated",
    spec: ModelSpec | Mapping[str, Any] | None = None,
    options: CertifyOptions | Mapping[str, Any] | None = None,
    *,
    unlabelled: Any = None,
    progress: Progress = silent,
    **changes: Any,
) -> Result:
    """Train a model and certify its error on the unseen triples.

    These are a held-back part of the graph, or the `unlabelled` ones. Other keywords are fields
    of `CertifyOptions`.
    """
    chosen = CertifyOptions.of(options, **changes)
    model_spec = completed(spec, chosen.protocol)
    if chosen.method == "pac-bayes":
        check_linear_decoder(model_spec)
    labelled, candidates = read_graph(graph), None if unlabelled is None else read_graph(unlabelled)
    task = certify_task(labelled, candidates, chosen)
    pool, support = task.pool, task.split.support
    learner = Learner(pool, model_spec, chosen, progress)
    trained = learner.learn(examples_of(pool, support[pool.labels[support] > UNLABELLED]))
    predictor = Predictor(trained.model, model_spec, pool.entities, pool.relations)
    if chosen.method == "pac-bayes":
        predictor = gibbs_predictor(predictor, task)
    elif chosen.method == "carry-over":
        predictor = carried_predictor(predictor, trained, learner, task)
    record = {
        "kind": "certify",
        "model": model_spec.model_dump(),
        "training": asdict(trained.choice) if chosen.protocol == "standard" else None,
        "options": stored_options(chosen),
        "inputs": {"data": source_of(labelled), "unlabelled": candidates and source_of(candidates)},
    }
    progress("Computing the bounds", 0, 1)
    margins = predictor._exact.margins(pool.triples)
    return _with_ladder(judged(task, predictor, margins, chosen, record), margins, chosen)
