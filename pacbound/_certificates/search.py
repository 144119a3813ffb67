"""Bisections that return the safe end."""

from collections.abc import Callable


def last_true(holds: Callable[[int], bool], low: int, high: int) -> int:
    """The largest whole number in [low, high] that holds, given that `low` does."""
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if holds(middle) else (low, middle - 1)
    return low


def upper_end(plausible: Callable[[float], bool], low: float, high: float) -> float:
    """A float at or just above every plausible value in [low, high]."""
    while low < (middle := (low + high) / 2) < high and high - low > 1e-15 * high:
        low, high = (middle, high) if plausible(middle) else (low, middle)
    return high
