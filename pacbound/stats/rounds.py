"""Divide δ among the limits that are computed as a sample grows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Price:
    """The levels of δ at which limits may be computed on a sample at its present size.

    If every limit uses its level, the limits at all sizes so far hold together with probability
    1 − `delta`. That `delta` exceeds the requested one, `asked`, once a draw has left its plan.

    `fixed_model` is the level for a holdout limit on a model that is the same at every size, and
    `any_model` is the level for every other limit. `planned` is the level at a planned size.
    """

    delta: float
    planned: float
    fixed_model: float
    any_model: float
    asked: float

    @property
    def is_planned(self) -> bool:
        """Whether the sample's size is a planned one, so that its limits use the planned level."""
        return self.any_model == self.planned


def single_look(delta: float) -> Price:
    """Return the levels for a sample that is evaluated only once, all of which are δ."""
    return Price(delta, delta, delta, delta, delta)


def at_any_size(delta: float, size: int) -> Price:
    """Return the levels at which limits hold at every sample size n at once.

    A fixed model gets δ / (n + 1): under a uniform prior on its errors each count has probability
    1 / (n + 1), and Ville's inequality applies. Any other limit gets δ / (n (n + 1)), by a union
    bound over n.
    """
    return Price(delta, delta, delta / (size + 1), delta / (size * (size + 1)), delta)


def price_of(delta: float, rounds: int, sizes: Sequence[int]) -> Price:
    """Return the levels for a draw whose batches have these sizes.

    The planned sizes are 1, 2, … times the first batch, and each gets δ / rounds. Each multiple
    beyond the planned rounds adds one more such share to the total δ. Any other size may have been
    chosen after seeing labels. So all other sizes together get one more share, and need a limit
    that holds at every size at once.
    """
    share, total = delta / rounds, sum(sizes)
    looks, remainder = divmod(total, sizes[0])
    shares = max(rounds, looks)
    if any(size % sizes[0] for size in sizes):
        shares += 1
    # Rounding to fifteen digits removes the float error of a product such as 3 × 0.05.
    spent = delta if shares == rounds else min(1.0, float(f"{shares * share:.15g}"))
    if not remainder:
        return Price(spent, share, share, share, delta)
    return replace(at_any_size(share, total), delta=spent, asked=delta)
