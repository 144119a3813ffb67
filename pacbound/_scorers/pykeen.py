"""A trained PyKEEN model object. No file is ever unpickled, and PyKEEN is never imported."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from .._base.errors import InputError, shown
from .._base.spelling import command
from .._graphs.data import Data
from .._graphs.graph import Graph, Ids, Scores, noted, where, with_scores
from .._readers.reading import as_graph

_BATCH_ROWS = 4_096


class PykeenModel(Protocol):
    training: bool

    @property
    def device(self) -> Any: ...

    def predict_hrt(self, hrt_batch: Any) -> Any: ...

    def train(self, mode: bool) -> Any: ...


class TriplesFactory(Protocol):
    @property
    def entity_to_id(self) -> Mapping[str, int]: ...

    @property
    def relation_to_id(self) -> Mapping[str, int]: ...


def is_pykeen_model(model: object) -> bool:
    return hasattr(model, "predict_hrt")


def refuse_without_factory(model: object) -> None:
    if is_pykeen_model(model):
        raise InputError(
            "a PyKEEN model knows its triples by id alone; score them with "
            f"{command('pykeen_scores')}, which takes its factory too"
        )


@dataclass(frozen=True, eq=False)
class PykeenScorer:
    model: PykeenModel
    factory: TriplesFactory

    def __post_init__(self) -> None:
        if not is_pykeen_model(self.model):
            raise InputError(
                f"expected a trained PyKEEN model object, got {shown(self.model)}; pacbound does "
                "not open pickles, so load your own model and pass it"
            )
        if not all(hasattr(self.factory, name) for name in ("entity_to_id", "relation_to_id")):
            raise InputError(
                "expected the TriplesFactory that the model was trained with, got "
                f"{shown(self.factory)}"
            )

    def ids(self, triples: Graph) -> Ids:
        """The model's ids, and −1 for a name that it lacks."""
        entity_ids, relation_ids = self.factory.entity_to_id, self.factory.relation_to_id
        entities = np.array([entity_ids.get(name, -1) for name in triples.entities])
        relations = np.array([relation_ids.get(name, -1) for name in triples.relations])
        heads, middles, tails = triples.triples.T
        return np.stack([entities[heads], relations[middles], entities[tails]], axis=1)

    def score(self, triples: Graph) -> Scores:
        import torch

        ids, scores = self.ids(triples), np.full(len(triples), np.nan)
        known, was_training = np.flatnonzero((ids >= 0).all(axis=1)), self.model.training
        try:
            with torch.no_grad():
                for start in range(0, len(known), _BATCH_ROWS):
                    rows = known[start : start + _BATCH_ROWS]
                    batch = torch.as_tensor(ids[rows], device=self.model.device)
                    scores[rows] = self.model.predict_hrt(batch).cpu().numpy().ravel()
        finally:
            self.model.train(was_training)
        return scores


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
        The triples with their scores, ready for `sample` and `audit`.

    Examples:
        >>> from pykeen.datasets import Nations
        >>> from pykeen.models import DistMult
        >>> data = Nations()
        >>> model = DistMult(triples_factory=data.training, random_seed=0)
        >>> pacbound.pykeen_scores(model, data.training, data.testing.triples).scores.shape
        (201,)
    """
    scorer = PykeenScorer(model, factory)
    if unknown not in ("refuse", "error"):
        raise InputError(f"unknown must be 'refuse' or 'error', got {shown(unknown)}")
    graph = as_graph(triples)
    strangers = np.flatnonzero((scorer.ids(graph) < 0).any(axis=1))
    if len(strangers):
        found = f"{len(strangers):,} triples have names that the model does not know"
        if unknown == "refuse":
            raise InputError(
                f"{found}, first {shown(graph.names(strangers[:1])[0])} on "
                f"{where(graph, int(strangers[0]))}; remove them before sampling, or pass "
                "unknown='error' to count them as errors"
            )
        graph = noted(graph, f"{found}, and no score.")
    return with_scores(graph, scorer.score(graph))
