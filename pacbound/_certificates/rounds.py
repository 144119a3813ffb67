"""What looking at a growing sample more than once costs."""

from collections.abc import Sequence


def level_and_delta(delta: float, rounds: int, sizes: Sequence[int]) -> tuple[float, float]:
    """The δ at which to compute a limit now, and the δ with which all looks so far hold.

    The planned looks come after 1, 2, … times the first batch, at δ / rounds each, and a look
    beyond them adds one more such share. Any other size may have been chosen from the labels,
    so it needs a limit that holds at every size at once. Under a uniform prior on the pool's
    errors each count has probability 1 / (n + 1), so by Ville's inequality dividing the share
    by n + 1 gives one.
    """
    share, total = delta / rounds, sum(sizes)
    looks, remainder = divmod(total, sizes[0])
    was_off_plan = any(size % sizes[0] for size in sizes)
    shares = max(rounds, looks) + was_off_plan
    spent = delta if shares == rounds else min(1.0, float(f"{shares * share:.15g}"))
    return share / (total + 1) if remainder else share, spent
