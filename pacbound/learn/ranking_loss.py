"""The ranking objective: pick each fact's tail, and its head, from among all the entities."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ..core.devices import check_memory
from ..core.graph import Ids
from ..core.network import models
from ..core.randomness import Stream
from .loop import Recipe
from .losses import Loss

# In a graph with more entities than the first number, each step compares a fact with only a sample
# of entities, whose size is the second.
MOST_CANDIDATES, SAMPLED_CANDIDATES = 4096, 1024


@dataclass(frozen=True, eq=False)
class _Side:
    """The facts, grouped by their query for a tail or for a head.

    The facts of query q are the rows from starts[q] up to, but not including, starts[q + 1].
    """

    facts: Ids
    starts: Ids
    ask_tails: bool

    @classmethod
    def of(cls, facts: Ids, entities: int, ask_tails: bool) -> "_Side":
        """Group the facts by their query for a tail, or else by their query for a head."""
        queries = facts[:, 1] * entities + facts[:, 0 if ask_tails else 2]
        order = np.argsort(queries, kind="stable")
        _, starts = np.unique(queries[order], return_index=True)
        return cls(facts[order], np.append(starts, len(facts)), ask_tails)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def answers_to(self, queries: Ids) -> tuple[Ids, Ids]:
        """Return the facts that answer these queries, and each fact's index into `queries`."""
        sizes = self.starts[queries + 1] - self.starts[queries]
        places = np.repeat(np.arange(len(queries)), sizes)
        within = np.arange(len(places)) - (np.cumsum(sizes) - sizes)[places]
        return self.facts[self.starts[queries][places] + within], places


class Sides:
    """The facts' distinct queries, numbered: first those for a tail, then those for a head."""

    def __init__(self, facts: Ids, entities: int) -> None:
        self.facts = facts
        self.tails, self.heads = _Side.of(facts, entities, True), _Side.of(facts, entities, False)
        self.queries = np.arange(len(self.tails) + len(self.heads))

    def apart(self, queries: Ids) -> list[tuple[_Side, Ids]]:
        """Split query numbers into those for tails and for heads, as (side, sorted numbers) pairs.

        The numbers that are returned count within their side. A side with no query is left out.
        """
        for_tails = queries < len(self.tails)
        parts = (
            (self.tails, queries[for_tails]),
            (self.heads, queries[~for_tails] - len(self.tails)),
        )
        return [(side, np.sort(numbers)) for side, numbers in parts if len(numbers)]


def check_room(model: "models.ReED", sides: Sides, recipe: Recipe) -> None:
    """Raise an error if one step's logits and their gradients would not fit in memory."""
    queries, entities = len(sides.queries), model.layout.inputs.entities
    rows = math.ceil(queries / math.ceil(queries / (recipe.batch_size or queries)))
    candidates = entities if entities <= MOST_CANDIDATES else SAMPLED_CANDIDATES
    check_memory(model.layout, rows, next(model.parameters()).device, 12 * rows * candidates)


class RankingLoss(Loss[Ids]):
    """The mean cross-entropy of the true answer, in both directions, with the margin as the logit.

    A batch is a list of queries, by number. Facts that answer the same query share its scores,
    which makes an epoch several times as fast. `penalty` weighs the squared size of a query's
    embeddings once for each of its facts, so common entities are regularised as firmly as rare
    ones.
    """

    def __init__(self, model: "models.ReED", sides: Sides, penalty: float, seed: int) -> None:
        super().__init__(model)
        self.sides, facts = sides, sides.facts
        self.answers_per_query = 2 * len(facts) / len(sides.queries)
        self.penalty, self.stream = penalty, Stream(seed, "learning", salt=4)
        # Common entities are the true answer's main competitors, so each entity is sampled in
        # proportion to how often it occurs, plus 1.
        self.urn = np.concatenate([facts[:, 0], facts[:, 2], np.arange(self.entities)])
        self.chances = np.bincount(self.urn) / len(self.urn)

    @property
    def numbers_per_row(self) -> int:
        """Roughly how many numbers a step computes for each query: also a score for each answer."""
        return super().numbers_per_row + min(self.entities, MOST_CANDIDATES)

    def _candidates(self) -> tuple[Tensor, Tensor | None]:
        """Return the entities to score, and the log of each one's expected count in the sample.

        In a small graph these are all the entities, and the second value is None.
        """
        if self.entities <= MOST_CANDIDATES:
            return self.tensor(np.arange(self.entities)), None
        drawn = self.urn[self.stream.below(len(self.urn), SAMPLED_CANDIDATES)]
        expected = SAMPLED_CANDIDATES * self.chances[drawn]
        return self.tensor(drawn), self.tensor(np.log(expected).astype(np.float32))

    def _side_total(self, side: _Side, numbers: Ids, encoding: "models.Encoding") -> Tensor:
        """Return the summed cross-entropy and penalty of the facts that answer these queries."""
        model, (candidates, log_expected) = self.model, self._candidates()
        first = self.tensor(side.facts[side.starts[numbers]])
        queries = models.Queries.sorted_by_relation(
            first[:, 0 if side.ask_tails else 2],
            first[:, 1],
            self.relations,
            side.ask_tails,
            candidates,
        )
        true = model.true_score.answers(*encoding, queries)
        false = model.false_score.answers(*encoding, queries)
        logits, squares = true.scores - false.scores, true.squares + false.squares
        facts, places = side.answers_to(numbers)
        own, of_query = model.margins(model.batch(facts), encoding), self.tensor(places)
        if log_expected is None:
            rivals = logits.logsumexp(1).index_select(0, of_query)
        else:  # the sample may lack the answer, so the answer is added to it
            sampled = (logits - log_expected).logsumexp(1).index_select(0, of_query)
            rivals = torch.logaddexp(sampled, own)
        return (rivals - own + self.penalty * squares.index_select(0, of_query)).sum()

    def __call__(self, batch: Ids) -> Tensor:
        """Return these queries' cross-entropy plus penalty, over their expected answer count."""
        encoding = self.model.encodings()[-1]
        totals = [self._side_total(*part, encoding) for part in self.sides.apart(batch)]
        return torch.stack(totals).sum() / (len(batch) * self.answers_per_query)
