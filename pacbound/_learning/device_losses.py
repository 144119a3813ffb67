"""The objectives again, for a GPU: all data and chance stay there, and no shape ever changes.

Each has the same expected value as its twin on the CPU, but draws other random numbers.
"""

import math
from typing import Any

import numpy as np
import torch
from torch import Generator, Tensor
from torch.nn import functional

from .._base.network import models
from .._graphs.graph import Ids
from .losses import DROPOUT, Examples, HingeLoss, LogisticLoss, Loss, PoolLoss
from .ranking import MOST_CANDIDATES, SAMPLED_CANDIDATES, RankingLoss


class DeviceLoss:
    """Called with the numbers of some of its `triples`, or with None for all of them."""

    def __init__(self, loss: Loss[Any], triples: Ids) -> None:
        self.model, self.device = loss.model, loss.device
        self.entities = self.model.layout.inputs.entities
        self.relations = self.model.layout.inputs.relations
        self.triples = self.on_device(triples)

    def on_device(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array).to(self.device)

    def batch(self, triples: Tensor) -> "models.Batch":
        return models.Batch(triples, self.entities, self.relations, is_indexed=False)

    def corrupted(self, triples: Tensor, chance: Generator | None) -> Tensor:
        """Each triple's head or tail is replaced by any entity."""
        size, (heads, relations, tails) = (len(triples),), triples.T
        others = torch.randint(self.entities, size, generator=chance, device=self.device)
        at_head = torch.rand(size, generator=chance, device=self.device) < 0.5
        return torch.stack(
            [others.where(at_head, heads), relations, tails.where(at_head, others)], 1
        )

    def __call__(self, rows: Tensor | None, chance: Generator | None) -> Tensor:
        raise NotImplementedError


def _chosen(values: Tensor, rows: Tensor | None) -> Tensor:
    return values if rows is None else values.index_select(0, rows)


class _Labelled(DeviceLoss):
    def __init__(self, loss: Loss[Examples], examples: Examples) -> None:
        super().__init__(loss, examples.triples)
        self.signs = self.on_device(np.where(examples.truth, 1, -1).astype(np.float32))


class _Hinge(_Labelled):
    def __init__(self, loss: HingeLoss, examples: Examples) -> None:
        super().__init__(loss, examples)
        self.margin = loss.margin
        # It never changes, so its distinct pairs are found once, in the first step.
        self.whole = models.Batch(self.triples, self.entities, self.relations)

    def __call__(self, rows: Tensor | None, chance: Generator | None) -> Tensor:
        batch = self.whole if rows is None else self.batch(_chosen(self.triples, rows))
        return (self.margin - _chosen(self.signs, rows) * self.model.margins(batch)).relu().mean()


class _Logistic(_Labelled):
    def __init__(self, loss: LogisticLoss, examples: Examples) -> None:
        super().__init__(loss, examples)
        self.extra_weight, self.pool_keys = loss.extra_weight, self.on_device(loss.pool_keys)

    def _is_in_pool(self, triples: Tensor) -> Tensor:
        heads, relations, tails = triples.T
        keys = (heads * self.relations + relations) * self.entities + tails
        places = torch.searchsorted(self.pool_keys, keys).clamp(max=len(self.pool_keys) - 1)
        return self.pool_keys.index_select(0, places) == keys

    def __call__(self, rows: Tensor | None, chance: Generator | None) -> Tensor:
        triples, signs = _chosen(self.triples, rows), _chosen(self.signs, rows)
        entities, relations = self.model.encodings()[-1]
        if entities is not None and self.model.layers:
            is_kept = torch.rand(entities.shape, generator=chance, device=self.device) >= DROPOUT
            entities = entities * (is_kept / (1 - DROPOUT))
        # Every example is corrupted, so that their number is fixed. Only some count.
        copies = 2 if self.extra_weight else 0
        extras = self.corrupted(triples.repeat(copies, 1), chance)
        counts = (signs.repeat(copies) > 0) & ~self._is_in_pool(extras)
        margins = self.model.margins(
            self.batch(torch.cat([triples, extras])), (entities, relations)
        )
        own = functional.softplus(-signs * margins[: len(signs)]).sum()
        extra = (functional.softplus(margins[len(signs) :]) * counts).sum()
        return (own + self.extra_weight * extra) / len(signs)


class _Pool(DeviceLoss):
    def __call__(self, rows: Tensor | None, chance: Generator | None) -> Tensor:
        triples = _chosen(self.triples, rows)
        both = self.batch(torch.cat([triples, self.corrupted(triples, chance)]))
        own, others = self.model.margins(both).chunk(2)
        return (functional.softplus(-own) + functional.softplus(others)).mean()


class _Ranking(DeviceLoss):
    """Its rows are facts, since a query has any number of answers. Each is asked both ways."""

    def __init__(self, loss: RankingLoss) -> None:
        super().__init__(loss, loss.sides.facts)
        self.penalty, self.urn = loss.penalty, self.on_device(loss.urn)
        expected = np.log(loss.chances) + math.log(SAMPLED_CANDIDATES)
        self.log_expected = self.on_device(expected.astype(np.float32))

    def _candidates(self, chance: Generator | None) -> Tensor:
        if self.entities <= MOST_CANDIDATES:
            return torch.arange(self.entities, device=self.device)
        size = (SAMPLED_CANDIDATES,)
        return self.urn[torch.randint(len(self.urn), size, generator=chance, device=self.device)]

    def __call__(self, rows: Tensor | None, chance: Generator | None) -> Tensor:
        model, batch = self.model, self.batch(_chosen(self.triples, rows))
        encoding = model.encodings()[-1]
        own, sides = model.margins(batch, encoding), []
        for given, ask_tails in (("heads", True), ("tails", False)):
            candidates = self._candidates(chance)
            queries = models.Queries(batch.side(given)[0], ask_tails, candidates)
            true = model.true_score.answers(*encoding, queries)
            false = model.false_score.answers(*encoding, queries)
            logits = true.scores - false.scores
            if self.entities <= MOST_CANDIDATES:
                rivals = logits.logsumexp(1)
            else:  # the sample may lack the answer, so the answer is added to it
                rivals = torch.logaddexp((logits - self.log_expected[candidates]).logsumexp(1), own)
            sides.append(rivals - own + self.penalty * (true.squares + false.squares))
        return torch.cat(sides).mean()


def device_loss(loss: Loss[Any], rows: Any) -> DeviceLoss | None:
    """None for a loss that needs the host at every step, as the bound's penalty does."""
    if isinstance(loss, HingeLoss):
        return _Hinge(loss, rows)
    if isinstance(loss, LogisticLoss):
        return _Logistic(loss, rows)
    if isinstance(loss, RankingLoss):
        return _Ranking(loss)
    return _Pool(loss, rows) if isinstance(loss, PoolLoss) else None
