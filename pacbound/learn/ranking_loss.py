"""The ranking objective: pick each fact's tail, and its head, from among all the entities."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Generator, Tensor

from ..core.devices import check_memory
from ..core.graph import Ids
from ..core.network import models
from ..core.randomness import Stream
from .loop import Recipe, can_capture
from .losses import DeviceLoss, Loss, chosen_rows

# In a graph with more entities, each step compares a fact with a sample of this size.
MOST_CANDIDATES, SAMPLED_CANDIDATES = 4096, 1024


@dataclass(frozen=True, eq=False)
class _Side:
    """The facts, sorted by query. Those of query q are the rows starts[q] to starts[q + 1]."""

    facts: Ids
    starts: Ids
    ask_tails: bool

    @classmethod
    def of(cls, facts: Ids, entities: int, ask_tails: bool) -> "_Side":
        queries = facts[:, 1] * entities + facts[:, 0 if ask_tails else 2]
        order = np.argsort(queries, kind="stable")
        _, starts = np.unique(queries[order], return_index=True)
        return cls(facts[order], np.append(starts, len(facts)), ask_tails)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def answers_to(self, queries: Ids) -> tuple[Ids, Ids]:
        """The facts that answer these queries, and the place of each one's query among them."""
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
        """Each side that has any of these queries, with its own numbers for them, in order."""
        for_tails = queries < len(self.tails)
        parts = (
            (self.tails, queries[for_tails]),
            (self.heads, queries[~for_tails] - len(self.tails)),
        )
        return [(side, np.sort(numbers)) for side, numbers in parts if len(numbers)]


def numbers_in_a_step(layout: "models.Layout", rows: int, is_tiled: bool) -> int:
    """That the answers to so many queries hold at once, with their gradients."""
    entities, relations = layout.inputs.entities, layout.inputs.relations
    candidates = entities if entities <= MOST_CANDIDATES else SAMPLED_CANDIDATES
    width, logits = layout.architecture.width, 12 * rows * candidates
    if not is_tiled:
        return logits
    # Either score on either side keeps its own, and one more set is made for the gradient.
    tiles, copies = rows // models.TILE_ROWS + min(relations, rows), 5
    matrices = tiles * width * max(width, models.TILE_ROWS)
    if layout.decoder.family == "sm":
        return logits + 3 * copies * matrices
    # A distance needs every candidate's row under every relation, and then in every tile.
    offered = (3 * relations + 2 * tiles) * candidates * width
    distances = tiles * models.TILE_ROWS * candidates
    return logits + copies * (offered + distances + matrices)


def check_room(model: "models.ReED", sides: Sides, recipe: Recipe) -> None:
    """A captured step has a row for each fact of its share, and no query is shared."""
    device, queries = next(model.parameters()).device, len(sides.queries)
    steps, is_tiled = math.ceil(queries / (recipe.batch_size or queries)), can_capture(device)
    rows = math.ceil((len(sides.facts) if is_tiled else queries) / steps)
    check_memory(model.layout, rows, device, numbers_in_a_step(model.layout, rows, is_tiled))


class RankingLoss(Loss[Ids]):
    """The mean cross-entropy of the true answer, in both directions, with the margin as the logit.

    A batch is a list of queries, by number. Facts that answer the same query share its scores,
    which makes an epoch several times as fast. `penalty` weighs the squared size of a query's
    rows once for each of its facts, so common entities are held back as firmly as rare ones.
    """

    def __init__(self, model: "models.ReED", sides: Sides, penalty: float, seed: int) -> None:
        super().__init__(model)
        self.sides, facts = sides, sides.facts
        self.answers_per_query = 2 * len(facts) / len(sides.queries)
        self.penalty, self.stream = penalty, Stream(seed, "learning", salt=4)
        # Common entities are the real rivals, so each is in the urn as often as it occurs, plus 1.
        self.urn = np.concatenate([facts[:, 0], facts[:, 2], np.arange(self.entities)])
        self.chances = np.bincount(self.urn) / len(self.urn)

    def _answers(
        self, encoding: "models.Encoding", queries: "models.Queries"
    ) -> tuple[Tensor, Tensor]:
        """For each query: its candidates' logits, and the squared size of its rows."""
        true = self.model.true_score.answers(*encoding, queries)
        false = self.model.false_score.answers(*encoding, queries)
        return true.scores - false.scores, true.squares + false.squares

    def _losses(
        self,
        answers: tuple[Tensor, Tensor],
        log_expected: Tensor | None,
        own: Tensor,
        of_query: Tensor | None,
    ) -> Tensor:
        """One for each fact, from its `own` margin and the place of its query, if that differs."""
        logits, squares = answers
        if log_expected is None:
            rivals = chosen_rows(logits.logsumexp(1), of_query)
        else:  # the sample may lack the answer, so the answer is added to it
            rivals = torch.logaddexp(
                chosen_rows((logits - log_expected).logsumexp(1), of_query), own
            )
        return rivals - own + self.penalty * chosen_rows(squares, of_query)

    def _candidates(self) -> tuple[Tensor, Tensor | None]:
        """With the logarithm of how often each is expected in such a sample, if it is one."""
        if self.entities <= MOST_CANDIDATES:
            return self.tensor(np.arange(self.entities)), None
        drawn = self.urn[self.stream.below(len(self.urn), SAMPLED_CANDIDATES)]
        expected = SAMPLED_CANDIDATES * self.chances[drawn]
        return self.tensor(drawn), self.tensor(np.log(expected).astype(np.float32))

    def _side_total(self, side: _Side, numbers: Ids, encoding: "models.Encoding") -> Tensor:
        model, (candidates, log_expected) = self.model, self._candidates()
        first = self.tensor(side.facts[side.starts[numbers]])
        queries = models.Queries.sorted_by_relation(
            first[:, 0 if side.ask_tails else 2],
            first[:, 1],
            self.relations,
            side.ask_tails,
            candidates,
        )
        answers, (facts, places) = self._answers(encoding, queries), side.answers_to(numbers)
        own = model.margins(model.batch(facts), encoding)
        return self._losses(answers, log_expected, own, self.tensor(places)).sum()

    def __call__(self, batch: Ids) -> Tensor:
        encoding = self.model.encodings()[-1]
        totals = [self._side_total(*part, encoding) for part in self.sides.apart(batch)]
        return torch.stack(totals).sum() / (len(batch) * self.answers_per_query)

    def for_device(self, queries: Ids) -> DeviceLoss:
        """Its rows are facts, since a query has any number of answers. Each is asked both ways."""
        facts, urn = self.tensor(self.sides.facts), self.tensor(self.urn)
        log_expected = self.tensor(np.log(SAMPLED_CANDIDATES * self.chances).astype(np.float32))

        def candidates(chance: Generator | None) -> tuple[Tensor, Tensor | None]:
            if self.entities <= MOST_CANDIDATES:
                return torch.arange(self.entities, device=self.device), None
            size = (SAMPLED_CANDIDATES,)
            drawn = urn[torch.randint(len(urn), size, generator=chance, device=self.device)]
            return drawn, log_expected[drawn]

        def value(rows: Tensor | None, chance: Generator | None) -> Tensor:
            batch, encoding = self.unindexed(chosen_rows(facts, rows)), self.model.encodings()[-1]
            own, sides = self.model.margins(batch, encoding), []
            for given, ask_tails in (("heads", True), ("tails", False)):
                offered, expected = candidates(chance)
                asked = models.Queries(batch.side(given)[0], ask_tails, offered)
                sides.append(self._losses(self._answers(encoding, asked), expected, own, None))
            return torch.cat(sides).mean()

        return DeviceLoss(self.model, facts, value)
