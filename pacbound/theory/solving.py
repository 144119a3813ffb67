"""Invert a bound: find the value of one statistic at which it gives a wanted gap."""

import dataclasses
import math
from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import Annotated, Any, Literal

from ..core import limits
from ..core.errors import InputError, option, option_name, shown
from ..core.records import IN_PERCENT, Positive, Record
from .bounds import Bound, check_form, make_bound
from .statistics import SMALLEST_PART, Stats

_REAL_RANGE = 1e-30, 1e30
_LARGEST_COUNT = 10**15
_REALS = ("max_norm", "diffusion_norms", "entity_norm", "margin")
_COUNTS = ("layers", "max_dimension", "matrix_count", "parameter_count")
_SIZES = ("train_size", "sample_size")
FIELDS = (*_REALS, *_COUNTS, *_SIZES)
# Raising one of these lowers the gap, so the search is for the smallest value that suffices. For
# the other fields it is for the largest.
_HELPFUL = ("margin", *_SIZES)


class _Wish(Record):
    gap: Annotated[Positive, IN_PERCENT] | None
    decoder: Literal["td", "sm"]


@dataclasses.dataclass(frozen=True)
class Solution:
    """What `solve` found.

    Attributes:
        field: The statistic that was varied.
        value: Its largest value that gives the gap, or its smallest if raising it lowers the gap.
            None if no value gives the gap.
        is_at_limit: Whether even the end of the searched range gives the gap. `value` is then just
            that end.
        stats: The statistics with that value, or else with the one that came nearest.
        bound: The bound for those statistics.

    Examples:
        >>> stats = pacbound.graph_stats("generated", {"norm": 4})
        >>> pacbound.solve(stats, "layers", gap=0.1, form="counting").value is None
        True
    """

    field: str
    value: float | None
    is_at_limit: bool
    stats: Stats = dataclasses.field(repr=False)
    bound: Bound = dataclasses.field(repr=False)


def wants_least(name: str) -> bool:
    """Return whether `solve` looks for this field's smallest value, rather than its largest."""
    return name in _HELPFUL


def _range_of(name: str, stats: Stats) -> tuple[float, float]:
    """Return the lowest and the highest value to try for a field."""
    share = stats.train_size / stats.total_size
    if name == "sample_size":  # there must be at least 20 training and 20 unseen triples
        fewest = max(SMALLEST_PART, math.ceil(SMALLEST_PART * share / (1 - share)))
        return fewest, math.floor(limits.BOUND_POOL_SIZE * share / 2)
    if name == "train_size":
        return SMALLEST_PART, stats.total_size - SMALLEST_PART
    if name == "layers":
        return 0, limits.BOUND_LAYERS if stats.diffusion_norms else 0
    return _REAL_RANGE if name in _REALS else (1, _LARGEST_COUNT)


def with_value(stats: Stats, name: str, value: float) -> Stats:
    """Return the statistics with one field set to `value`.

    The name "sample_size" sets m, and scales N so that m/N stays the same, up to rounding.
    """
    if name == "sample_size":
        total = -(-int(value) * stats.total_size // stats.train_size)
        return Stats.of(stats, train_size=value, total_size=total)
    return Stats.of(stats, **{name: [value] if name == "diffusion_norms" else value})


def _search_grid(low: float, high: float, is_whole: bool) -> list[float]:
    """Return values from `low` to `high` in geometric steps, to try before bisecting.

    One bisection would not do, since not every form is monotone over the whole range.
    """
    values = [low]
    while values[-1] < high:
        values.append(min(high, max(1, 2 * values[-1]) if is_whole else 4 * values[-1]))
    return values


def _bisect(suffices: Callable[[float], bool], good: float, bad: float, is_whole: bool) -> float:
    """Bisect between `good`, which suffices, and `bad`, and return the last value that suffices."""
    while True:
        middle = (good + bad) // 2 if is_whole else (good + bad) / 2
        if middle in (good, bad):
            return good
        good, bad = (middle, bad) if suffices(middle) else (good, middle)


def solve(
    stats: Stats | Mapping[str, Any],
    field: str,
    gap: float | None = None,
    form: str = "paper",
    decoder: str | None = None,
) -> Solution:
    """Find the value of one statistic at which Theorem 4.4 or 4.5 gives a gap, the others fixed.

    Args:
        stats: A `Stats`, or a dict of its fields.
        field: "max_norm", "layers", "max_dimension", "matrix_count", "parameter_count",
            "diffusion_norms" (their sum), "entity_norm", "margin" or "train_size". Or
            "sample_size", which is `train_size` with the pool growing in proportion.
        gap: The most that the gap may be. By default any bound that is not vacuous will do.
        form: "paper" as printed, which is no guarantee, or a proven one: "explicit" or "counting".
        decoder: "td" or "sm". By default that of the statistics, or else "td".

    Returns:
        The value, with its bound.

    Examples:
        >>> stats = pacbound.graph_stats("generated", {"norm": 4}, form="counting")
        >>> found = pacbound.solve(stats, "sample_size", gap=0.1, form="counting")
        >>> round(found.bound.gap, 6), found.stats.train_size == found.value
        (0.1, True)
    """
    given, name = Stats.of(stats), str(field).replace("-", "_")
    wish = _Wish.of(gap=gap, decoder=decoder or given.decoder or "td")
    check_form(form)
    if name not in FIELDS:
        raise InputError(
            f"{option_name('solve')} takes one of {', '.join(FIELDS)}, got {shown(field)}"
        )
    if name == "parameter_count" and form != "counting":
        raise InputError(
            f"only the counting form reads parameter_count, not the {form} form; pass "
            f"{option('form', 'counting')}"
        )

    def bound_at(value: float) -> Bound:
        return make_bound(wish.decoder, form, with_value(given, name, value))

    def suffices(value: float) -> bool:
        bound = bound_at(value)
        return not bound.vacuous if wish.gap is None else bound.gap <= wish.gap

    def solution(value: float, is_found: bool, is_at_limit: bool = False) -> Solution:
        found = value if is_found else None
        return Solution(name, found, is_at_limit, with_value(given, name, value), bound_at(value))

    is_whole = name not in _REALS
    grid = _search_grid(*_range_of(name, given), is_whole)
    hardest_first = grid if wants_least(name) else grid[::-1]
    if suffices(hardest_first[0]):
        return solution(hardest_first[0], is_found=True, is_at_limit=True)
    for bad, good in pairwise(hardest_first):
        if suffices(good):
            return solution(_bisect(suffices, good, bad, is_whole), is_found=True)
    return solution(min(hardest_first, key=lambda x: bound_at(x).log10_gap), is_found=False)
