"""The calculator backwards: the value of one statistic at which a form gives a wanted gap."""

import dataclasses
import math
from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import Annotated, Any, Literal

from ..core import limits
from ..core.errors import InputError, option_name, shown
from ..core.records import IN_PERCENT, Positive, Record
from .bounds import Bound, check_form, make_bound
from .statistics import SMALLEST_PART, Stats

_REAL_RANGE = 1e-30, 1e30
_LARGEST_COUNT = 10**15
_REALS = ("max_norm", "diffusion_norms", "entity_norm", "margin")
_COUNTS = ("layers", "max_dimension", "matrix_count", "parameter_count")
_SIZES = ("train_size", "sample_size")
FIELDS = (*_REALS, *_COUNTS, *_SIZES)
# More of these lowers the gap, so the least that suffices is wanted. Of the others, the most.
_HELPFUL = ("margin", *_SIZES)


class _Wish(Record):
    gap: Annotated[Positive, IN_PERCENT] | None
    decoder: Literal["td", "sm"]


@dataclasses.dataclass(frozen=True)
class Solution:
    """What `solve` found.

    Attributes:
        field: The statistic that was varied.
        value: Its largest value that gives the gap, or its smallest where more of it helps. None if
            no value does.
        is_at_limit: Every value that was tried gives it, so this is only the last of them.
        stats: The statistics with that value, or else with the one that came nearest.
        bound: Their bound.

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
    return name in _HELPFUL


def _range_of(name: str, stats: Stats) -> tuple[float, float]:
    share = stats.train_size / stats.total_size
    if name == "sample_size":  # both parts must keep their 20 triples
        fewest = max(SMALLEST_PART, math.ceil(SMALLEST_PART * share / (1 - share)))
        return fewest, math.floor(limits.BOUND_POOL_SIZE * share / 2)
    if name == "train_size":
        return SMALLEST_PART, stats.total_size - SMALLEST_PART
    if name == "layers":
        return 0, limits.BOUND_LAYERS if stats.diffusion_norms else 0
    return _REAL_RANGE if name in _REALS else (1, _LARGEST_COUNT)


def with_value(stats: Stats, name: str, value: float) -> Stats:
    """A `sample_size` is m, with N in the same proportion."""
    if name == "sample_size":
        total = -(-int(value) * stats.total_size // stats.train_size)
        return Stats.of(stats, train_size=value, total_size=total)
    return Stats.of(stats, **{name: [value] if name == "diffusion_norms" else value})


def _stations(low: float, high: float, is_whole: bool) -> list[float]:
    """From end to end in growing steps, since not every form is monotone over the whole range."""
    values = [low]
    while values[-1] < high:
        values.append(min(high, max(1, 2 * values[-1]) if is_whole else 4 * values[-1]))
    return values


def _edge(suffices: Callable[[float], bool], good: float, bad: float, is_whole: bool) -> float:
    """The last value that suffices, on the way from one that does to one that does not."""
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
        gap: The most that the gap may be. By default the bound must just not be vacuous.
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
        raise InputError(f"only the counting form reads parameter_count, not the {form} form")

    def bound_at(value: float) -> Bound:
        return make_bound(wish.decoder, form, with_value(given, name, value))

    def suffices(value: float) -> bool:
        bound = bound_at(value)
        return not bound.vacuous if wish.gap is None else bound.gap <= wish.gap

    def solution(value: float, is_found: bool, is_at_limit: bool = False) -> Solution:
        found = value if is_found else None
        return Solution(name, found, is_at_limit, with_value(given, name, value), bound_at(value))

    is_whole = name not in _REALS
    boldest_first = _stations(*_range_of(name, given), is_whole)[:: 1 if wants_least(name) else -1]
    if suffices(boldest_first[0]):
        return solution(boldest_first[0], is_found=True, is_at_limit=True)
    for bad, good in pairwise(boldest_first):
        if suffices(good):
            return solution(_edge(suffices, good, bad, is_whole), is_found=True)
    return solution(min(boldest_first, key=lambda x: bound_at(x).log10_gap), is_found=False)
