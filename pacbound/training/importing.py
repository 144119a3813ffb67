"""Turning a model that was trained elsewhere into a `Run`, so that its bounds can be computed."""

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any, Literal

import numpy as np
import torch
from numpy.typing import ArrayLike
from pydantic import Field

from ..claims.guards import pair_leak
from ..claims.held_back import imported_log, with_training
from ..claims.log import Assumption, Log
from ..claims.reasons import Code, Reason
from ..claims.thresholds import fitted_threshold
from ..core.errors import InputError, shown
from ..core.graph import Data, Graph, Ids, Scorer, Scores, keys_of, subset, translate, with_source
from ..core.model_spec import model_name, spec_of
from ..core.options import TrainOptions
from ..core.records import Real, Record, refuse_unused
from ..interop.assembly import shift_scores
from ..interop.blueprint import NoReed, Rebuilt, agree, no_reed, where_known
from ..interop.given import GivenModel, ScoredModel
from ..interop.per_row import as_numbers, scores_by_row, training_rows
from ..interop.pyg_calls import message_graph, usual_call
from ..interop.pykeen_scores import refuse_inductive
from ..learn.asking import ScoreFunction
from ..learn.predictor import ExactNetwork, Predictor, ReED
from ..readers.objects import class_names
from ..readers.reading import as_graph
from ..results.run import Run, run_from_margins
from .stressing import HoldsAModel

_COMPARED_TRIPLES = 2_000
_OPTIONS = ("margin", "delta", "seed", "negatives", "assume_uniform")
_ASSUMED = (
    "Assumed, not checked: the training triples are a uniform draw. The theorems also assume that "
    "the threshold, the margin, the architecture and any graph or features were not chosen to suit "
    "them."
)


class _Rule(Record):
    threshold: Annotated[Real, Field(ge=-1e30, le=1e30)]


def _guessed(call: str) -> Assumption:
    """Return the assumption that the user's code scores triples with the call that was guessed."""
    return Assumption(
        f"Assumed, not checked: your own code scores triples as {call}, on the data as they were "
        "given, with no further step or edge. If it does not, pass score=.",
        word=f"your own code scores triples as {call}",
    )


def _known_part(graph: Graph, rebuilt: Rebuilt) -> Graph:
    """Return the triples whose names the model knows, in the model's ids."""
    ids = translate(graph, rebuilt.entities, rebuilt.relations)
    graph = replace(graph, entities=rebuilt.entities, relations=rebuilt.relations, triples=ids)
    return subset(graph, ids.min(axis=1) >= 0)


def _check_scores(rebuilt: Rebuilt, triples: Ids) -> str:
    """Check that the rebuilt network gives the model's own scores, and return a note on that.

    The check uses a sample of the data's triples and some random triples. Raise `NoReed` if the
    scores differ.
    """
    rng, entities = np.random.default_rng(0), len(rebuilt.entities)
    drawn = rng.integers([entities, len(rebuilt.relations), entities], size=(_COMPARED_TRIPLES, 3))
    tried = np.concatenate([drawn, rng.permutation(triples)[:_COMPARED_TRIPLES]])
    own = rebuilt.own_scores(tried)
    if not np.isfinite(own).all():
        raise InputError("the model's scores are not all finite, so it has no bound")
    ours = ExactNetwork(rebuilt.model).margins(tried)
    apart = float(np.abs(own - ours).max())
    if not agree(own, ours):
        decoder = rebuilt.model.layout.architecture.decoder
        raise no_reed(
            f"its scores differ by up to {apart:.2g} from those of the {decoder} decoder with its "
            "weights, so it has a step or lacks a constraint that the usual one does not"
        )
    return f"On {len(tried):,} triples the scores are within {apart:.1g} of the model's own."


def _graph_is_independent(model: ReED, data: Graph, log: Log) -> bool:
    """Return whether the model's message-passing graph appears independent of the data's triples.

    Edges that are triples of the data either depend on its split or give its labels away.
    """
    inputs = model.layout.inputs
    edges, sizes = np.reshape(inputs.edges, (-1, 3)), (inputs.entities, inputs.relations)
    if inputs.messages is not None and not len(edges):
        return False  # its edge types are not the data's relations, so this cannot be checked
    known = keys_of(data.triples, *sizes)
    if np.isin(keys_of(edges, *sizes), known).any():
        return False
    # With a symmetric relation, some reversed edges of any graph are triples of the data. So
    # reversed edges count as dependence only if most of them are.
    if 2 * np.isin(keys_of(edges[:, ::-1], *sizes), known).sum() > len(edges):
        return False
    # Training triples that were given other relations can still be detected by their entity pairs.
    return pair_leak(log, replace(data, triples=edges.astype(np.int64))) is None


def _best_threshold(log: Log, scores: Scores) -> float:
    """Return the threshold with the fewest errors on the training triples."""
    rows = log.split.checked
    return fitted_threshold(scores[rows], log.signs[rows])


def _with_notes(log: Log, scores: Scores, threshold: float) -> Log:
    """Add notes on missing scores, and on a threshold that accepts almost all triples or none."""
    if len(lacking := np.flatnonzero(np.isnan(scores))):
        first = shown(log.pool.names(lacking[:1])[0])
        log = log.noting(
            f"{len(lacking):,} triples have no score, or names that the model does not know, first "
            f"{first}. They count as errors."
        )
    accepted = float(np.mean(scores[log.split.checked] > threshold))
    if 0.02 < accepted < 0.98:
        return log
    return log.noting(
        f"At the threshold {threshold:g} the model accepts {accepted:.0%} of the training "
        f"triples. It errs least on them at {_best_threshold(log, scores):.4g}; pass "
        "threshold='fit' to use that threshold."
    )


def _run_by_scores(
    log: Log, given: GivenModel, threshold: float | None, options: TrainOptions, why: Reason
) -> Run:
    """Return a run for a model that is not a ReED, and so gets only the witness bound.

    `why` says why it is not one. A `threshold` of None is fitted to the training triples.
    """
    scores, name = given.scores(log.pool), type(given.model).__name__
    threshold = _best_threshold(log, scores) if threshold is None else threshold
    log = _with_notes(log, scores, threshold).noting(
        f"Only the witness, a second model whose errors are certified, limits its gap: {why}."
    )
    subject = getattr(given.model, "__name__", name)
    return run_from_margins(
        log, scores - threshold, options, False, _subject=subject, _why_no_reed=why
    )


def _run_as_reed(
    log: Log, graph: Graph, rebuilt: Rebuilt, threshold: float | None, options: TrainOptions
) -> Run:
    """Return a run for a model that was rebuilt as a ReED, with its scores less the threshold.

    A `threshold` of None is fitted to the training triples, and the theorems are then not proven.
    """
    network, names = rebuilt.model, (rebuilt.entities, rebuilt.relations)
    scores = where_known(log.pool, *names, ExactNetwork(network).margins)
    known = _known_part(graph, rebuilt)
    log = log.noting(_check_scores(rebuilt, known.triples), *rebuilt.notes)
    if threshold is None:
        log = log.breached_by(Reason(Code.FITTED_THRESHOLD))
        threshold = _best_threshold(log, scores)
    if len(known) < len(graph):
        log = log.breached_by(Reason(Code.MISSING_NAMES))
    log = _with_notes(log, scores, threshold)
    shift_scores(network, -threshold)
    is_independent = not network.layout.depth or _graph_is_independent(network, known, log)
    reason = log.doubt if is_independent else Reason(Code.MESSAGES_ALONG_DATA)
    log = log.noting(f"The theorems are not proven: {reason}." if reason else _ASSUMED)
    predictor = Predictor(network, spec_of(network.layout.architecture), *names)
    margins = where_known(log.pool, *names, ExactNetwork(network).margins)
    model = {"_predictor": predictor, "_subject": model_name(predictor.spec)}
    return run_from_margins(log, margins, options, is_independent, None, **model)


def import_model(
    model: torch.nn.Module | HoldsAModel | Scorer | ScoreFunction | ArrayLike,
    data: Data,
    threshold: float | Literal["fit"] = 0.0,
    *,
    training: Data | ArrayLike | None = None,
    score: Callable[[Any, torch.Tensor], torch.Tensor] | None = None,
    **options: Any,
) -> Run:
    """Turn a model that is already trained into a run, for `bounds`.

    If the model is a case of ReED, it is rebuilt as one with the same scores, and gets every bound.
    Any other model gets only the witness bound.

    Args:
        model: A PyKEEN model, or the result of its `pipeline`; a PyG model; a `ReED` from your own
            loop; a function from a list of named triples to their scores; or an array with a score
            for each triple of `data`. It is left as it is.
        data: Its triples, as anything that `read_graph` takes. A PyKEEN `Dataset`, or a tuple of
            parts with the training part first, says which it learnt from.
        threshold: Scores above it count as true. With "fit" it is the one that errs least on the
            training triples, and only the witness is then proven.
        training: The triples that it learnt from, where neither `data` nor the model says. Those
            without a label take the one that they have in `data`. Or a mask over the rows of
            `data`, or their indices.
        score: For a PyG model: takes the model and an (n, 3) tensor of ids, and gives their scores.
            Without it the usual encode and decode are called, where nothing speaks against that.
        **options: The `margin`, `delta`, `seed`, `negatives` and `assume_uniform` of
            `TrainOptions`. Without the last, no bound is proven.

    Returns:
        A run. For a ReED, its predictor gives the model's own score less the threshold.

    Examples:
        >>> graph = pacbound.read_graph("generated")
        >>> learnt = set(graph.names(slice(0, None, 2)))
        >>> def remembers(triples):
        ...     return [1 if triple in learnt else -1 for triple in triples]
        >>> run = pacbound.import_model(remembers, graph, training=list(learnt))
        >>> run.train_error, round(run.unseen_error, 1)
        (0.0, 0.5)
    """
    if others := [name for name in options if name not in _OPTIONS]:
        raise InputError(
            f"{others[0]} is not an option of import_model (known: {', '.join(_OPTIONS)})"
        )
    chosen = TrainOptions.of(options)
    level = None if threshold == "fit" else _Rule(threshold=threshold).threshold
    graph = named = as_graph(data)
    if as_numbers(model) is not None:
        model = ScoredModel(graph, scores_by_row(model, data, graph))
    learnt: Any = training
    if as_numbers(training) is not None:
        graph, learnt = with_source(graph, in_train=training_rows(training, data, graph)), None
    given = GivenModel(model, data, learnt, score, named)
    if "PipelineResult" in class_names(model, "pykeen"):
        given = replace(given, model=given.model.model, training=given.model.training)
        learnt = given.training if training is None else learnt
    refuse_inductive(given.model)
    if learnt is not None:
        graph = with_training(graph, as_graph(learnt))
        # A folder numbers its names in its own order. Keep those ids unless names were added.
        if {*named.entities, *named.relations} != {*graph.entities, *graph.relations}:
            given = replace(given, named=graph)
    log = imported_log(graph, chosen)
    refuse_unused(chosen, log.unused)
    if isinstance(model, ReED) and model.boundary is not None:
        log = log.breached_by(Reason(Code.FITTED_BOUNDARY))
    with torch.no_grad():
        if given.is_pyg and score is None:
            call, guess = usual_call(model, message_graph(learnt, data), graph)
            given = replace(given, score=call)
            log = log.resting_on(_guessed(guess)) if guess else log
        try:
            return _run_as_reed(log, graph, given.rebuilt(), level, chosen)
        except NoReed as why:
            return _run_by_scores(log, given, level, chosen, why.args[0])
