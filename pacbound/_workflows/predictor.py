"""A trained network with the names of its entities and relations."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import torch
from scipy.special import ndtr

from .._base.errors import InputError, shown
from .._base.network import models
from .._graphs.graph import Graph, Ids, Scores, positions, translate
from .fitting import fast_arithmetic
from .spec import ModelSpec

_CHUNK_ROWS = 100_000


class ExactNetwork:
    """A frozen network in float64, so that no answer depends on a machine or a batch."""

    def __init__(self, model: "models.ReED") -> None:
        self.model = model.exact_copy()
        with fast_arithmetic():
            self.encoding = self.model.encodings()[-1]

    def margins(self, triples: Ids) -> Scores:
        pieces = np.array_split(triples, len(triples) // _CHUNK_ROWS + 1)
        with fast_arithmetic():
            parts = [
                self.model.margins(self.model.batch(x), self.encoding) for x in pieces if len(x)
            ]
        return torch.cat(parts).numpy() if parts else np.empty(0)

    def spreads(self, triples: Ids) -> Scores:
        """‖H[h]‖ ‖H[t]‖: the deviation of an SM margin under unit noise on D."""
        if self.encoding[0] is None:
            return np.ones(len(triples))
        lengths = torch.linalg.vector_norm(self.encoding[0], dim=1).numpy()
        spreads: Scores = lengths[triples[:, 0]] * lengths[triples[:, 2]]
        return spreads


def wrong_chance(signed_margins: Scores, deviations: Scores | float) -> Scores:
    """Φ(−y·margin / deviation). Without noise it is 0 or 1, and a tie or NaN is an error."""
    with np.errstate(divide="ignore", invalid="ignore"):
        chances: Scores = np.nan_to_num(ndtr(-signed_margins / deviations), nan=1.0)
    return chances


@dataclass(frozen=True, eq=False)
class Predictor:
    """`model` is an ordinary nn.Module on ids; `score` takes names.

    With `noise` above 0 this is the randomised predictor of a PAC-Bayes certificate.
    """

    model: "models.ReED" = field(repr=False)
    spec: ModelSpec
    entities: Sequence[str] = field(repr=False)
    relations: Sequence[str] = field(repr=False)
    noise: float = 0.0
    # The support's model, from which a PAC-Bayes or carried-over certificate starts.
    _reference: "models.ReED | None" = field(default=None, repr=False)

    @cached_property
    def _exact(self) -> ExactNetwork:
        return ExactNetwork(self.model)

    def _ids(self, triples: Any) -> Ids:
        if isinstance(triples, Graph):
            ids = translate(triples, self.entities, self.relations)
            rows: Any = triples.names() if (ids < 0).any() else []
        else:
            rows = _named_rows(triples)
            columns = enumerate((self.entities, self.relations, self.entities))
            ids = np.stack([positions([row[i] for row in rows], known) for i, known in columns], 1)
        if len(unknown := np.argwhere(ids < 0)):
            row, place = unknown[0]
            raise InputError(
                f"the model does not know the {'relation' if place == 1 else 'entity'} "
                f"{shown(rows[row][place])} of triple {row + 1}; it scores the names that it was "
                "trained with, so pass new ones to certify as unlabelled triples"
            )
        return ids

    def score(self, triples: Any, seed: int = 0) -> Scores:
        """The margin of each (head, relation, tail): above 0 means true.

        A randomised predictor adds its noise, drawn from `seed`.
        """
        return self._score_ids(self._ids(triples), seed)

    def _score_ids(self, ids: Ids, seed: int) -> Scores:
        margins = self._exact.margins(ids)
        if not self.noise:
            return margins
        draws = np.random.default_rng(seed).standard_normal(len(ids))
        return margins + self.noise * self._exact.spreads(ids) * draws


def _named_rows(triples: Any) -> list[Sequence[str]]:
    if hasattr(triples, "iloc"):
        named = {"head", "relation", "tail"} <= set(triples.columns)
        triples = (triples[["head", "relation", "tail"]] if named else triples).to_numpy()
    rows = list(triples) if isinstance(triples, Iterable) else [triples]
    for row in rows:
        if isinstance(row, str) or not hasattr(row, "__len__") or len(row) != 3:
            raise InputError(
                f"expected a list of (head, relation, tail), got the item {shown(row)}"
            )
    return [[str(name) for name in row] for row in rows]
