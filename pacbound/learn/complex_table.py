"""Fast training of ComplEx for ranking, in which a step updates only the rows that it uses.

Entities and relations share one table of complex rows, of shape (rows, 2, width): the real parts,
then the imaginary ones. The score of a fact is Re Σ head · relation · conj(tail).

A fact has three "places": head, relation and tail. Its loss is the cross-entropy of each place
given the other two, plus the penalty times its rows' cubed moduli. Each softmax runs over a sample
of other answers, the "rivals". The gradient is computed by hand, so that no gradient of the size of
the whole table is ever allocated.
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

# The weights of the cross-entropies of the head, the relation and the tail.
WEIGHTS = (1.0, 0.5, 1.0)
_FIRST_SIZE = 1e-3
# A row is penalised once for each of its facts, which is too much for common entities. So an
# entity's penalty is divided by its degree, relative to the mean degree, to this power.
_COMMON_DISCOUNT = 0.2
# The trained model is a running mean of the table, in which the latest fifth of the training counts
# most.
_MEANS_PER_EPOCH, _MEAN_HASTE = 8, 5
_ROUND_QUERIES = 32
Drawn = tuple[Ids, Scores]


@dataclass(frozen=True)
class Settings:
    """The hyperparameters of a `Table`.

    `width` is the number of complex numbers in a row. `rivals` is the number of answers that a step
    samples for each place.
    """

    width: int
    rivals: int
    batch_size: int
    learning_rate: float
    seed: int


def product(left: Tensor, right: Tensor, conjugate_right: bool = False) -> Tensor:
    """Return the elementwise product of complex rows, each of shape (2, width)."""
    sign = -1 if conjugate_right else 1
    result = left * right[:, :1]
    result[:, 0].addcmul_(left[:, 1], right[:, 1], value=-sign)
    result[:, 1].addcmul_(left[:, 0], right[:, 1], value=sign)
    return result


def inclusion_chances(weights: Scores, size: int) -> Scores:
    """Return each item's probability of being in a sample of `size` distinct items.

    The probabilities sum to `size`, and are in proportion to the weights except where that would
    exceed 1.
    """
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
    """Samples distinct rivals for one place of a fact.

    A row's probability follows the square root of how often it fills that place.
    """

    def __init__(self, answers: Ids, rows: range, size: int) -> None:
        counts = np.bincount(answers - rows.start, minlength=len(rows))
        self.size, self.first = min(size, len(rows)), rows.start
        self.chances = inclusion_chances(np.sqrt(counts + 0.3), self.size)
        self.ends = self.chances.cumsum()[:-1]

    def draw(self, stream: Stream) -> Drawn:
        """Return a systematic sample of rows, sorted, and −log of each one's inclusion chance."""
        start = stream.below(2**32, 1) / 2**32
        drawn = np.searchsorted(self.ends, start + np.arange(self.size), side="right")
        return self.first + drawn, -np.log(self.chances[drawn])


class Table:
    """The table of ComplEx embeddings, trained by Adagrad with a learning rate for each entry.

    All random numbers are drawn on the CPU, whichever device holds the table.
    """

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
        """Move an array to the device, narrowing float64 to float32, since some devices lack it."""
        narrow = array.astype(np.float32) if array.dtype == np.float64 else array
        return torch.from_numpy(narrow).to(self.device)

    def learn_from(self, facts: Ids) -> None:
        """Set the facts to train on, and with them the samplers of rivals and the penalties."""
        self.facts = facts + np.array([0, self.entities, 0])
        entities, relations = range(self.entities), range(self.entities, len(self.rows))
        self.urns = [
            Urn(answers, rows, self.settings.rivals)
            for answers, rows in zip(self.facts.T, (entities, relations, entities), strict=True)
        ]
        degrees = np.bincount(facts[:, ::2].ravel(), minlength=self.entities).clip(1)
        self.penalties = np.full(len(self.rows), self.penalty)
        self.penalties[: self.entities] *= (degrees / degrees.mean()) ** -_COMMON_DISCOUNT

    def _softmax_sums(
        self, place: int, batch: Ids, queries: Tensor, own: Tensor, drawn: Drawn, rivals: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Return the three sums that the gradient of one place's sampled softmax needs.

        With p the softmax probabilities of the wrong answers, they are Σ p · rival and Σ p for each
        fact, and Σ p · query for each rival.

        Many facts ask the same query, so its scores are computed once. The first of those facts is
        given the Σ p · rival of them all, which updates the same rows.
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
        """Return the indices of the rows that a batch uses, those rows, and their gradient."""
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
            expected, share, of_rivals = self._softmax_sums(
                i, batch, queries[i], own, draws[i], rivals[i]
            )
            gradient.index_add_(0, places[3 + i], of_rivals.to(rows), alpha=weight)
            wrong.append(expected if weight == 1 else expected.mul_(weight))
            wrong_share.add_(share, alpha=weight)

        # Each row is pulled toward its own query, and pushed away from the queries in which one of
        # the other two places holds a wrong answer.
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
        """Take one Adagrad step, which changes only the rows that the batch and its rivals use."""
        numbers, rows, gradient = self.gradient(batch)
        squares = self.squares.index_select(0, numbers).addcmul_(gradient, gradient)
        self.squares.index_put_((numbers,), squares)
        rows.addcmul_(gradient, squares.rsqrt_(), value=-self.settings.learning_rate)
        self.rows.index_put_((numbers,), rows)

    def epoch(self) -> bool:
        """Train for one epoch, and return whether the weights stayed finite."""
        order = self.stream.shuffled(np.arange(len(self.facts)))
        steps = math.ceil(len(order) / self.settings.batch_size)
        # The last batch is filled up from the first, so that all batches have the same size: a
        # matrix product is prepared for one shape at a time.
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
    """Return the first fact that asks each distinct query, and the index of each fact's query.

    The list of queries is padded to a round length with unused ones, so that the matrix products
    come in few different shapes.
    """
    one, other = np.delete(batch, place, axis=1).T
    _, first, shared = np.unique(one * rows + other, return_index=True, return_inverse=True)
    return np.pad(first, (0, -len(first) % _ROUND_QUERIES)), shared


def _with_spare(numbers: Ids, log_counts: Scores) -> Drawn:
    """Append a spare rival of weight 0, whose column holds a true answer that was not drawn."""
    return np.append(numbers, numbers[-1]), np.append(log_counts, -np.inf)


def _cubes_gradient(rows: Tensor, factors: Tensor) -> Tensor:
    """Return the gradient of the penalty Σ factor · |z|³ with respect to the rows."""
    real, imaginary = rows.unbind(1)
    moduli = real.square().addcmul_(imaginary, imaginary).sqrt_()
    return rows * moduli.mul_(3 * factors[:, None])[:, None]


@torch.no_grad()
def write_into(model: "models.ReED", rows: Tensor) -> None:
    """Copy the table's rows into a ComplEx network, so that its margin is the table's score.

    A network's margin is one ComplEx score less another, so each takes half of the coordinates.
    """
    entities = model.layout.inputs.entities
    scores = (model.true_score, 1), (model.false_score, -1)
    for (decoder, sign), half in zip(scores, rows.chunk(2, dim=2), strict=True):
        weights = dict(decoder.named_parameters())
        weights["entity_table.values"][0] = half[:entities].flatten(1)
        weights["cores.values"][:, 0] = sign * half[entities:].flatten(1)
