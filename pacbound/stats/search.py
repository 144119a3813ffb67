"""Bisection searches that err on the safe side for a confidence limit."""

from collections.abc import Callable


def last_true(holds: Callable[[int], bool], low: int, high: int) -> int:
    """Return the largest integer in [low, high] for which `holds` is true.

    It assumes that `holds` is true at `low`, and that once it is false it stays false.
    """
    while low < high:
        middle = (low + high + 1) // 2
        if holds(middle):
            low = middle
        else:
            high = middle - 1
    return low


def upper_end(plausible: Callable[[float], bool], low: float, high: float) -> float:
    """Return a float at or just above the largest value in [low, high] that is `plausible`.

    It assumes that the plausible values are all below the implausible ones.
    """
    while high - low > 1e-15 * high:
        middle = (low + high) / 2
        if middle in (low, high):  # no float lies between them
            break
        if plausible(middle):
            low = middle
        else:
            high = middle
    return high
