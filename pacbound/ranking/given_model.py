"""Ranking with a model that is trained already, after checking what it may have learnt."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ..claims.guards import after_learnt_test
from ..claims.held_facts import HeldFacts, for_given_model
from ..claims.learnt import learnt_by
from ..claims.reasons import Code, Reason
from ..core.errors import InputError, option, shown
from ..core.graph import translate
from ..core.options import RankOptions
from ..core.progress import Progress
from ..core.records import refuse_unused
from ..interop.pykeen_scores import PykeenRanker, is_pykeen_model
from ..learn.asking import Asker, FunctionRanker, NetworkRanker, Ranker
from ..results.result import Result
from ..stats.shift import clearly_lower
from .ranking import ranked_by

_COMPARED_FACTS = 1_000  # the most from each of the test and validation parts, to compare them


def _ranker_of(
    model: Any, factory: Any, entities: Sequence[str], relations: Sequence[str]
) -> Ranker:
    """Wrap a PyKEEN model, a pacbound predictor or a scoring function as a `Ranker`.

    A PyKEEN model needs its `factory`. A function is asked about these entities and relations.
    """
    if is_pykeen_model(model):
        if factory is None:
            raise InputError(
                "a PyKEEN model needs the TriplesFactory that it was trained with; pass a Dataset "
                f"as the data, or else the test facts, with that factory as {option('training')}"
            )
        return PykeenRanker(model, factory)
    predictor = getattr(model, "predictor", model)
    if hasattr(predictor, "spec"):
        return NetworkRanker(predictor)
    if callable(model) and not hasattr(model, "state_dict"):
        return FunctionRanker(model, entities, relations)
    raise InputError(
        "a model to rank with is a PyKEEN model, a result or predictor of pacbound's, or a "
        f"function of (head, relation, tails), got {shown(model)}"
    )


def _after_tuning_test(held: HeldFacts, ranker: Ranker) -> HeldFacts:
    """Mark the limits as not proven if the test part ranks clearly better than the validation.

    A model is tuned on the validation part, so a better test part suggests that the two parts were
    swapped.
    """
    split = held.log.split
    if held.log.doubt or not len(split.unseen):
        return held
    training, _, known = held.ids(ranker.entities, ranker.relations)
    facts = translate(held.log.pool, ranker.entities, ranker.relations)
    asker = Asker.of(ranker.sides[-1], len(ranker.entities), training, known)
    test, validation = (
        asker.filtered_ranks(ranker, facts[rows[:: len(rows) // _COMPARED_FACTS + 1]])
        for rows in (split.checked, split.unseen)
    )
    if not (p_value := clearly_lower(test, validation)):
        return held
    reason = Reason(Code.TUNED_ON_TEST_PART, {"p_value": p_value})
    return replace(held, log=held.log.breached_by(reason))


def ranked_by_given(
    model: object, data: object, training: object, options: RankOptions, progress: Progress
) -> Result:
    """Check a trained model and its data for leaks, rank the test facts, and return the limits."""
    held = for_given_model(data, training, options)
    refuse_unused(options, held.log.unused)
    ranker = _ranker_of(model, held.factory, held.log.pool.entities, held.log.pool.relations)
    held = replace(held, log=after_learnt_test(held.log, learnt_by(model)))
    return ranked_by(_after_tuning_test(held, ranker), ranker, options, progress)
