"""The holdout limit for labelling in planned rounds, tighter than using δ / rounds in each.

The limit is computed after each round (a `look` in the code). The rounds share most of their
sample, so their limits mostly fail together, and a union bound is wasteful. The count of errors is
a Markov chain, so the chance that any round's limit fails can be computed exactly. Each round gets
a level of at least δ / rounds, and what is left of δ goes to the rounds in proportion to their
sample size.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from ..core.graph import Ids, Scores
from .holdout import chance_of_so_few, most_unseen_errors

_MOST_WORK = 100_000  # the most that the total number of labels times the rounds may be
_ROUNDING = 1 + 1e-5


def _log_choose(n: Ids | int, k: Ids | int) -> Scores:
    """Return ln C(n, k) elementwise, or −∞ where k is not between 0 and n."""
    with np.errstate(invalid="ignore"):
        ways = special.gammaln(n + 1) - special.gammaln(k + 1) - special.gammaln(n - k + 1)
    return np.where((k >= 0) & (k <= n), ways, -np.inf)


def _chances(errors: Ids, drawn: int, size: int, wrong: Ids | int) -> Scores:
    """Return the hypergeometric probability of each count of `errors` among `drawn` triples.

    The pool has `size` triples, of which `wrong` are wrong.
    """
    ways = _log_choose(wrong, errors) + _log_choose(size - wrong, drawn - errors)
    return np.exp(ways - _log_choose(size, drawn))


def is_worth_computing(batch: int, rounds: int) -> bool:
    """Return whether there are several rounds, and `Rounds` is quick enough for them."""
    return rounds > 1 and batch * rounds**2 <= _MOST_WORK


@dataclass(frozen=True)
class Rounds:
    """A plan to label up to `rounds` batches of `batch` triples each, from a pool of `size`."""

    size: int
    batch: int
    rounds: int
    delta: float

    def _boundary(self, wrong: int, level_per_look: float) -> list[int]:
        """Return for each round the most errors that would rule out `wrong` errors in the pool.

        The entry is −1 for a round in which no count of errors would.
        """
        found = []
        for look in range(1, min(self.rounds, (self.size - 1) // self.batch) + 1):
            drawn, level = look * self.batch, max(self.delta / self.rounds, look * level_per_look)
            tails = np.cumsum(_chances(np.arange(drawn + 1), drawn, self.size, wrong))
            found.append(int((tails <= level * _ROUNDING).sum()) - 1)
        return found

    def _chance_of_crossing(self, wrong: int, boundary: list[int]) -> float:
        """Return the chance that the errors are at or below the boundary in some round.

        It assumes that `wrong` triples of the pool are wrong.
        """
        counts = np.arange(max(0, *boundary) + 1)  # higher counts never cross the boundary
        before, crossed = counts[:, None], 0.0
        alive = (counts == 0).astype(float)
        for earlier, most in enumerate(boundary):
            left = self.size - earlier * self.batch
            alive = alive @ _chances(counts - before, self.batch, left, wrong - before)
            crossed += alive[: most + 1].sum()
            alive[: most + 1] = 0
        return crossed

    def rules_out(self, errors: int, look: int, fewest: int, most: int) -> bool:
        """Return whether every count of wrong triples from `fewest` to `most` is ruled out.

        `errors` is the number found up to round `look`. The counts are tested as one block, which
        is conservative: the result may be False even though each of them would be ruled out alone.
        """
        tail = chance_of_so_few(errors, look * self.batch, self.size, fewest)
        if tail > self.delta:
            return False
        boundary = self._boundary(most, tail / look)
        return self._chance_of_crossing(fewest, boundary) * _ROUNDING <= self.delta

    def most_unseen_errors(self, errors: int, look: int) -> int:
        """Return the upper limit on the unseen errors, given the errors found up to round `look`.

        It starts from the holdout limit at δ / rounds, and lowers it by blocks of counts until it
        reaches a count that is not ruled out.
        """
        checked = look * self.batch
        unseen = self.size - checked
        wrong = errors + most_unseen_errors(errors, checked, unseen, self.delta / self.rounds)
        step = max(1, wrong // 16)
        while step:
            fewest = wrong - step + 1
            if fewest > errors and self.rules_out(errors, look, fewest, wrong):
                wrong -= step
            else:
                step //= 2
        return wrong - errors
