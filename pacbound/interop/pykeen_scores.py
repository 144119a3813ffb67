"""Score and rank triples with a trained PyKEEN model object.

No file is ever unpickled, and PyKEEN is never imported.
"""

import math
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Protocol

import numpy as np

from ..claims.ranks import SIDES
from ..core.errors import InputError, command, shown
from ..core.graph import (
    Data,
    Graph,
    Ids,
    Scores,
    keys_of,
    marked_as_training,
    noted,
    where,
    with_scores,
    with_source,
)
from ..core.negatives import corrupt
from ..core.randomness import Stream
from ..core.torch_modes import default_torch_modes
from ..readers.objects import class_names
from ..readers.reading import as_graph

# PyKEEN gathers the representations of all triples in a batch before it scores them, so these two
# limit the memory that a batch takes.
_NUMBERS_AT_ONCE = 2**23
_MOST_TRIPLES = 4_096
# A trained model must score more than 60% of 1,000 sampled facts above their corruptions. Random
# scores would reach 50%, with a standard deviation of 1.6 points.
_TRIED_FACTS, _TRAINED_WINS = 1_000, 0.6
_STRANGE_FACTORY = (
    "The model scores the factory's triples hardly higher than random ones. Either it has learnt "
    "little, or the factory is another model's and the scores belong to other triples."
)


class PykeenModel(Protocol):
    """The parts of a PyKEEN model that `pykeen_scores` uses."""

    training: bool
    num_entities: int
    num_relations: int

    @property
    def device(self) -> Any: ...

    def predict_hrt(self, hrt_batch: Any) -> Any:
        """Return the score of each (head, relation, tail) row of ids."""
        ...

    def train(self, mode: bool) -> Any:
        """Switch the model to training mode, or to evaluation mode if `mode` is false."""
        ...


class TriplesFactory(Protocol):
    """The parts of PyKEEN's `TriplesFactory` that `pykeen_scores` uses."""

    @property
    def num_entities(self) -> int: ...

    @property
    def num_relations(self) -> int: ...

    @property
    def mapped_triples(self) -> Any: ...

    @property
    def entity_to_id(self) -> Mapping[str, int]: ...

    @property
    def relation_to_id(self) -> Mapping[str, int]: ...


def is_pykeen_model(model: object) -> bool:
    """Return whether the object has PyKEEN's `predict_hrt` method, without importing PyKEEN."""
    return hasattr(model, "predict_hrt")


def refuse_inductive(model: object) -> None:
    """Raise an error for an inductive model.

    Such a model has several sets of entities, and only its user can say which one is meant.
    """
    if "InductiveERModel" in class_names(model, "pykeen"):
        raise InputError(
            f"a PyKEEN model must have one set of entities, and {type(model).__name__} is "
            "inductive; pass a function that scores named triples with its "
            "predict_hrt(ids, mode='testing') instead"
        )


def _width(model: Any, kind: str) -> int:
    """Return how many real numbers the model holds for one entity, or for one relation."""
    tables = getattr(model, f"{kind}_representations", ())
    return sum(math.prod(x.shape) * (1 + getattr(x, "is_complex", False)) for x in tables) or 1


def own_scores(model: Any, ids: Ids) -> Scores:
    """Return the model's score for each triple of ids, computed in batches to limit memory."""
    import torch

    step = min(max(_NUMBERS_AT_ONCE // _width(model, "relation"), 1), _MOST_TRIPLES)
    with in_evaluation(model):
        batches = torch.as_tensor(ids, device=model.device).split(step)
        return torch.cat([model.predict_hrt(x).cpu() for x in batches]).double().numpy().ravel()


@contextmanager
def in_evaluation(model: PykeenModel) -> Iterator[None]:
    """Turn gradients off for a prediction, and restore the model's training mode afterwards.

    PyKEEN switches a model to evaluation mode when it predicts, and does not switch it back.
    """
    import torch

    was_training = model.training
    try:
        with default_torch_modes(), torch.no_grad():
            yield
    finally:
        model.train(was_training)


def refuse_without_factory(model: object) -> None:
    """Raise an error for a PyKEEN model, which cannot score named triples without its factory."""
    if is_pykeen_model(model):
        raise InputError(
            "a PyKEEN model knows its triples by id alone; score them with "
            f"{command('pykeen_scores')}, which takes its factory too"
        )


def _check_model(model: PykeenModel, factory: TriplesFactory) -> None:
    """Raise an error unless this is a PyKEEN model with a named factory of the same sizes."""
    if not is_pykeen_model(model):
        raise InputError(
            f"expected a trained PyKEEN model object, got {shown(model)}; pacbound does "
            "not open pickles, so load your own model and pass it"
        )
    refuse_inductive(model)
    if not all(hasattr(factory, name) for name in ("entity_to_id", "relation_to_id")):
        raise InputError(
            f"expected the TriplesFactory that the model was trained with, got {shown(factory)}"
        )
    if (model.num_entities, model.num_relations) != (factory.num_entities, factory.num_relations):
        raise InputError(
            f"the model has {model.num_entities:,} entities and {model.num_relations:,} "
            f"relations, but the factory {factory.num_entities:,} and "
            f"{factory.num_relations:,}; pass the factory that this model was trained with"
        )


def _has_learnt(model: PykeenModel, facts: Ids) -> bool:
    """Return whether the model clearly scores a sample of the facts above their corruptions."""
    stream = Stream(0, "negatives")
    sample = facts[stream.below(len(facts), _TRIED_FACTS)]
    corrupted = corrupt(sample, model.num_entities, stream)
    return bool(np.mean(own_scores(model, sample) > own_scores(model, corrupted)) > _TRAINED_WINS)


def _factory_ids(factory: TriplesFactory, triples: Graph) -> Ids:
    """Return the triples as the factory's ids, with −1 for a name that it lacks."""
    entities = np.array([factory.entity_to_id.get(name, -1) for name in triples.entities])
    relations = np.array([factory.relation_to_id.get(name, -1) for name in triples.relations])
    heads, middles, tails = triples.triples.T
    return np.stack([entities[heads], relations[middles], entities[tails]], axis=1)


def pykeen_scores(
    model: PykeenModel, factory: TriplesFactory, triples: Data, unknown: str = "refuse"
) -> Graph:
    """Score triples with a PyKEEN model.

    Args:
        model: The trained model object.
        factory: The TriplesFactory that it was trained with.
        triples: Anything that `read_graph` takes.
        unknown: For a triple with a name that the factory lacks: "refuse", or "error" to keep it
            without a score, so that it counts as an error.

    Returns:
        The triples with their scores, ready for `sample` and `audit`. Those that are in the
        factory are marked as training triples, and `sample` leaves them out.

    Examples:
        >>> from pykeen.datasets import Nations
        >>> from pykeen.pipeline import pipeline
        >>> data = Nations()
        >>> model = pipeline(
        ...     dataset=data, model="DistMult", epochs=20, optimizer_kwargs={"lr": 0.05},
        ...     random_seed=0, device="cpu", use_tqdm=False,
        ... ).model
        >>> pacbound.pykeen_scores(model, data.training, data.testing.triples).scores.shape
        (201,)
    """
    _check_model(model, factory)
    if unknown not in ("refuse", "error"):
        raise InputError(f"unknown must be 'refuse' or 'error', got {shown(unknown)}")
    graph = as_graph(triples)
    ids, facts = _factory_ids(factory, graph), factory.mapped_triples.cpu().numpy()
    is_known = (ids >= 0).all(axis=1)
    unknown_rows = np.flatnonzero(~is_known)
    if len(unknown_rows):
        found = f"{len(unknown_rows):,} triples have names that the model does not know"
        if unknown == "refuse":
            raise InputError(
                f"{found}, first {shown(graph.names(unknown_rows[:1])[0])} on "
                f"{where(graph, int(unknown_rows[0]))}; remove them before sampling, or pass "
                "unknown='error' to count them as errors"
            )
        graph = noted(graph, f"{found}, and no score.")
    if not _has_learnt(model, facts):
        graph = noted(graph, _STRANGE_FACTORY)
        warnings.warn(_STRANGE_FACTORY, stacklevel=3)
    scores, sizes = np.full(len(ids), np.nan), (factory.num_entities, factory.num_relations)
    if is_known.any():
        scores[is_known] = own_scores(model, ids[is_known])
    is_fact = is_known & np.isin(keys_of(ids, *sizes), keys_of(facts, *sizes))
    was_seen = is_fact | marked_as_training(graph)
    return with_scores(with_source(graph, seen_by_model=was_seen), scores)


def _names_and_ids(ids: Mapping[str, int]) -> tuple[list[str], Ids]:
    """Return the names in the order of their ids, and those ids.

    A factory's ids may have gaps, so a name's position in the list need not be its id.
    """
    names = sorted(ids, key=ids.__getitem__)
    return names, np.array([ids[name] for name in names])


class PykeenRanker:
    """A PyKEEN model that scores every entity as the answer to a ranking query."""

    sides = SIDES

    def __init__(self, model: Any, factory: Any) -> None:
        _check_model(model, factory)
        self.model, self.description = model, f"PyKEEN's {type(model).__name__}"
        self.entities, self._entity_ids = _names_and_ids(factory.entity_to_id)
        self.relations, self._relation_ids = _names_and_ids(factory.relation_to_id)

    def scores(self, entities: Ids, relations: Ids, side: str) -> Scores:
        """Return a row of scores for each query, with a column for each of `self.entities`.

        The queries' entities and relations are positions in `self.entities` and `self.relations`.
        `side` says whether they ask for the "head" or the "tail".
        """
        import torch

        entities, relations = self._entity_ids[entities], self._relation_ids[relations]
        columns = [entities, relations] if side == "tail" else [relations, entities]
        batch = torch.as_tensor(np.stack(columns, axis=1), device=self.model.device)
        predict = self.model.predict_t if side == "tail" else self.model.predict_h
        step = max(_NUMBERS_AT_ONCE // (self.model.num_entities * _width(self.model, "entity")), 1)
        scores = np.empty((len(batch), len(self._entity_ids)))
        with in_evaluation(self.model):
            for start in range(0, len(batch), step):
                found = predict(batch[start : start + step]).cpu().double().numpy()
                scores[start : start + step] = found[:, self._entity_ids]
        return scores
