"""The fast way to train ComplEx to rank: a step touches only the rows that its facts name.

Entities and relations share one table of complex rows, of shape (rows, 2, width): the real parts,
then the imaginary ones. The score of a fact is Re Σ head · relation · conj(tail). The loss of a
fact is the cross-entropy of each of its three places given the other two, plus the penalty times
its rows' cubed moduli. The gradient is written out, so that no table-sized one is ever made.
"""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ..core.devices import fast_arithmetic, product_type
from ..core.graph import Ids, Scores
from ..core.network import models
from ..core.randomness import Stream

# Of the three cross-entropies, in the order of a fact's places.
WEIGHTS = (1.0, 0.5, 1.0)
_FIRST_SIZE = 1e-3
# The penalty is paid once for each fact, so common entities would pay too much without this power.
_COMMON_DISCOUNT = 0.2
# The model is a running mean of the table, in which the latest fifth of the time counts most.
_MEANS_PER_EPOCH, _MEAN_HASTE = 8, 5
_ROUND_QUERIES = 32
Drawn = tuple[Ids, Scores]


@dataclass(frozen=True)
class Settings:
    """`width` counts complex numbers, and `rivals` those that a step offers for each place."""

    width: int
    rivals: int
    batch_size: int
    learning_rate: float
    seed: int


def product(left: Tensor, right: Tensor, conjugate_right: bool = False) -> Tensor:
    sign = -1 if conjugate_right else 1
    result = left * right[:, :1]
    result[:, 0].addcmul_(left[:, 1], right[:, 1], value=-sign)
    result[:, 1].addcmul_(left[:, 0], right[:, 1], value=sign)
    return result


def inclusion_chances(weights: Scores, size: int) -> Scores:
    """They sum to `size`, and are in proportion to the weights except where that would exceed 1."""
    chances, is_certain = np.ones(len(weights)), np.full(len(weights), size >= len(weights))
    while not is_certain.all():
        others = weights[~is_certain]
        chances[~is_certain] = others * (size - is_certain.sum()) / others.sum()
        if chances.max() <= 1:
            break
        is_certain = chances >= 1
        chances[is_certain] = 1
    return chances


class Urn:
    """Draws distinct rivals for one place, by the root of how often each fills it."""

    def __init__(self, answers: Ids, rows: range, size: int) -> None:
        counts = np.bincount(answers - rows.start, minlength=len(rows))
        self.size, self.first = min(size, len(rows)), rows.start
        self.chances = inclusion_chances(np.sqrt(counts + 0.3), self.size)
        self.ends = self.chances.cumsum()[:-1]

    def draw(self, stream: Stream) -> Drawn:
        """Sorted rows, and how many each stands for, as a logarithm."""
        start = stream.below(2**32, 1) / 2**32
        drawn = np.searchsorted(self.ends, start + np.arange(self.size), side="right")
        return self.first + drawn, -np.log(self.chances[drawn])


class Table:
    """Adagrad with a rate for each entry. All chance comes from the host, on any device."""

    def __init__(
        self,
        entities: int,
        relations: int,
        settings: Settings,
        penalty: float,
        device: torch.device,
    ) -> None:
        self.entities, self.settings, self.penalty = entities, settings, penalty
        self.device, self.product_type = device, product_type(device)
        self.stream = Stream(settings.seed, "learning", salt=4)
        shape = entities + relations, 2, settings.width
        first = np.random.default_rng(settings.seed).standard_normal(shape, np.float32)
        self.rows = self._tensor(first).mul_(_FIRST_SIZE)
        self.squares = torch.full_like(self.rows, 1e-20)
        self.mean, self.means_taken, self.epochs = self.rows.clone(), 0, 0

    def _tensor(self, array: np.ndarray) -> Tensor:
        """Not every device has float64."""
        narrow = array.astype(np.float32) if array.dtype == np.float64 else array
        return torch.from_numpy(narrow).to(self.device)

    def learn_from(self, facts: Ids) -> None:
        self.facts = facts + np.array([0, self.entities, 0])
        entities, relations = range(self.entities), range(self.entities, len(self.rows))
        self.urns = [
            Urn(answers, rows, self.settings.rivals)
            for answers, rows in zip(self.facts.T, (entities, relations, entities), strict=True)
        ]
        degrees = np.bincount(facts[:, ::2].ravel(), minlength=self.entities).clip(1)
        self.penalties = np.full(len(self.rows), self.penalty)
        self.penalties[: self.entities] *= (degrees / degrees.mean()) ** -_COMMON_DISCOUNT

    def _rivalry(
        self, place: int, batch: Ids, queries: Tensor, own: Tensor, drawn: Drawn, rivals: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """One place's softmax. With p the shares of the wrong answers, it returns for each fact
        Σ p · rival and Σ p, and for each rival Σ p · query.

        Many facts ask the same query. It is multiplied once, and the first of them is given the
        Σ p · rival of them all, which moves the same rows.
        """
        numbers, log_counts = drawn
        first, shared = map(self._tensor, _distinct_queries(batch, place, len(self.rows)))
        asked, offered = queries.flatten(1).index_select(0, first), rivals.flatten(1)
        logits = torch.addmm(self._tensor(log_counts).to(asked), asked, offered.T)
        # The true answer takes its own column if it was drawn, and else the spare one at the end.
        places = np.searchsorted(numbers[:-1], batch[:, place])
        places[numbers[places] != batch[:, place]] = len(numbers) - 1
        columns = self._tensor(places[:, None])
        shares = logits.index_select(0, shared).scatter_(1, columns, own[:, None]).softmax(1)
        summed = logits.zero_().index_add_(0, shared, shares.scatter_(1, columns, 0))
        expected = torch.zeros_like(queries).flatten(1).index_add_(0, first, summed @ offered)
        return expected.view_as(queries), shares.sum(1), (summed.T @ asked).view_as(rivals)

    def gradient(self, batch: Ids) -> tuple[Tensor, Tensor, Tensor]:
        """The numbers of the rows that a batch touches, those rows, and its loss's gradient."""
        draws = [_with_spare(*urn.draw(self.stream)) for urn in self.urns]
        groups = [*batch.T, *(numbers for numbers, _ in draws)]
        touched, where = np.unique(np.concatenate(groups), return_inverse=True)
        numbers, places = self._tensor(touched), self._tensor(where).split(list(map(len, groups)))
        rows = self.rows.index_select(0, numbers)
        rough = rows.to(self.product_type)
        head, relation, tail, *rivals = (rough.index_select(0, place) for place in places)

        # The score is the dot product of any place's row with its query.
        queries = product(tail, relation, True), product(tail, head, True), product(head, relation)
        own = (queries[2] * tail).sum((1, 2))
        uses = np.bincount(where[: batch.size], minlength=len(touched))
        gradient = _cubes_gradient(rows, self._tensor(uses * self.penalties[touched]))
        wrong, wrong_share = [], torch.zeros_like(own)
        for i, weight in enumerate(WEIGHTS):
            expected, share, of_rivals = self._rivalry(
                i, batch, queries[i], own, draws[i], rivals[i]
            )
            gradient.index_add_(0, places[3 + i], of_rivals.to(rows), alpha=weight)
            wrong.append(expected if weight == 1 else expected.mul_(weight))
            wrong_share.add_(share, alpha=weight)

        # Each row is drawn to its own query, and pushed from those with one wrong place.
        wrong_head, wrong_relation, wrong_tail = wrong
        pushes = (
            product(wrong_tail, relation, True).add_(product(tail, wrong_relation, True)),
            product(wrong_tail, head, True).add_(product(tail, wrong_head, True)),
            product(wrong_head, relation).add_(product(head, wrong_relation)),
        )
        for push, query, place in zip(pushes, queries, places, strict=False):
            gradient.index_add_(
                0, place, push.addcmul_(query, wrong_share[:, None, None], value=-1).to(rows)
            )
        return numbers, rows, gradient

    def step(self, batch: Ids) -> None:
        numbers, rows, gradient = self.gradient(batch)
        squares = self.squares.index_select(0, numbers).addcmul_(gradient, gradient)
        self.squares.index_put_((numbers,), squares)
        rows.addcmul_(gradient, squares.rsqrt_(), value=-self.settings.learning_rate)
        self.rows.index_put_((numbers,), rows)

    def epoch(self) -> bool:
        """Whether the weights stayed finite."""
        order = self.stream.shuffled(np.arange(len(self.facts)))
        steps = math.ceil(len(order) / self.settings.batch_size)
        # The last batch is filled up from the first, since a product is prepared for one shape.
        batches = np.resize(order, (steps, math.ceil(len(order) / steps)))
        with fast_arithmetic():
            for part in np.array_split(batches, min(steps, _MEANS_PER_EPOCH)):
                for batch in part:
                    self.step(self.facts[batch])
                self.means_taken += 1
                self.mean.lerp_(self.rows, _MEAN_HASTE / (self.means_taken + _MEAN_HASTE - 1))
        self.epochs += 1
        return bool(self.mean.square().sum().isfinite())


def _distinct_queries(batch: Ids, place: int, rows: int) -> tuple[Ids, Ids]:
    """The first fact that asks each query, and each fact's query.

    Queries that no fact asks fill up to a round number, so that products have few shapes.
    """
    one, other = np.delete(batch, place, axis=1).T
    _, first, shared = np.unique(one * rows + other, return_index=True, return_inverse=True)
    return np.pad(first, (0, -len(first) % _ROUND_QUERIES)), shared


def _with_spare(numbers: Ids, log_counts: Scores) -> Drawn:
    """One more column, which counts for nothing."""
    return np.append(numbers, numbers[-1]), np.append(log_counts, -np.inf)


def _cubes_gradient(rows: Tensor, factors: Tensor) -> Tensor:
    """Of Σ factor · |z|³."""
    real, imaginary = rows.unbind(1)
    moduli = real.square().addcmul_(imaginary, imaginary).sqrt_()
    return rows * moduli.mul_(3 * factors[:, None])[:, None]


@torch.no_grad()
def write_into(model: "models.ReED", rows: Tensor) -> None:
    """A network's margin is one ComplEx less another, so each takes half of the coordinates."""
    entities = model.layout.inputs.entities
    scores = (model.true_score, 1), (model.false_score, -1)
    for (decoder, sign), half in zip(scores, rows.chunk(2, dim=2), strict=True):
        weights = dict(decoder.named_parameters())
        weights["entity_table.values"][0] = half[:entities].flatten(1)
        weights["cores.values"][:, 0] = sign * half[entities:].flatten(1)
