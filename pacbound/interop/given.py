"""A user's model with its arguments: rebuilding it as a ReED, or asking it for scores."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from ..claims.reasons import Code, Reason
from ..core.errors import InputError, shown
from ..core.graph import Data, Graph, Scores, locate
from ..learn.asking import checked_scores
from ..learn.predictor import ReED
from .blueprint import NoReed, Rebuilt, from_reed, where_known
from .from_pyg import from_pyg, is_pyg_model, pyg_margins
from .from_pykeen import from_pykeen, pykeen_margins
from .pyg_calls import message_graph
from .pykeen_scores import is_pykeen_model


@dataclass(frozen=True, eq=False)
class ScoredModel:
    """A model that is known only by its scores on the triples of one graph."""

    __name__ = "A model that is given by its scores"
    graph: Graph
    scores: Scores

    def score(self, triples: Graph) -> Scores:
        """Return each triple's stored score, or NaN if it is not in the model's graph."""
        rows = locate(triples, self.graph)
        return np.where(rows >= 0, self.scores[rows], np.nan)


@dataclass(frozen=True, eq=False)
class GivenModel:
    """The user's model and the arguments that came with it, still in their own library's types.

    If the model is a `ReED`, its entity and relation ids are those of the graph `named`.
    """

    model: Any
    data: Data
    training: Data | None
    score: Any
    named: Graph

    @property
    def is_pyg(self) -> bool:
        """Return whether the model is from PyTorch Geometric and not from PyKEEN."""
        return is_pyg_model(self.model) and not is_pykeen_model(self.model)

    def rebuilt(self) -> Rebuilt:
        """Return the model rebuilt as a ReED, or raise `NoReed` if only its scores can be used."""
        model = self.model
        if self.is_pyg:
            features = getattr(message_graph(self.training, self.data), "x", None)
            return from_pyg(model, self.score, features, self.named)
        if self.score is not None:
            raise InputError("score is for a PyG model; omit it")
        if isinstance(model, ReED):
            return from_reed(model, self.named)
        if is_pykeen_model(model):
            return from_pykeen(model, self.data, self.training)
        if isinstance(model, torch.nn.Module) or not callable(getattr(model, "score", model)):
            raise InputError(
                "expected a PyKEEN model, a PyG model, a ReED, an array of scores, or a function "
                f"from a list of named triples to their scores, got {shown(model)}; pacbound does "
                "not open pickles, so load your own model and pass it"
            )
        raise NoReed(Reason(Code.SCORES_ALONE))

    def scores(self, pool: Graph) -> Scores:
        """Return the model's own score for each triple of the pool."""
        model, named = self.model, self.named
        if self.is_pyg:
            return pyg_margins(model, self.score, pool)
        if is_pykeen_model(model):
            return pykeen_margins(model, self.data, self.training, pool)
        if isinstance(model, ReED):  # a subclass that computes its scores differently
            own = from_reed(model, named)
            return where_known(pool, own.entities, own.relations, own.own_scores)
        if isinstance(model, ScoredModel):
            return model.score(pool)
        function = getattr(model, "score", model)
        return checked_scores(function(pool.names()), len(pool), "triples")
