"""Rendering a report as a self-contained HTML page without scripts, or for a notebook."""

import datetime
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from ..claims.claim import Claim
from ..core.numbers import limit_text, share_text
from ..core.version import VERSION
from ..theory.bounds import Bound
from .text import Report, brief_tables, table_of_claims, together_text

_OPEN_ROWS = 14
_LADDER_FLOOR = -3  # the bars of bounds are on a log10 scale, which starts at 0.1%
# Control characters, which could act on a terminal that shows the file, or reverse nearby text.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]")


def _without_controls(value: Any) -> Any:
    """Replace a text's control characters by visible escapes. Return other values unchanged."""
    if not isinstance(value, str):
        return value
    # Keep the type, or Jinja would escape the `Markup` that a macro has made.
    return type(value)(_CONTROLS.sub(lambda x: x[0].encode("unicode_escape").decode(), value))


def _render(template: str, **values: Any) -> str:
    """Return the named Jinja template filled with these values, which are escaped for HTML."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        finalize=_without_controls,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(template).render(**values)


class Bar(NamedTuple):
    """A bar over the values that a limit allows, with a mark at any measured value.

    All three positions are in percent of the bar's full width.
    """

    start: float
    end: float
    mark: float | None = None


def _bars(claims: Sequence[Claim]) -> list[Bar]:
    """Return a bar for each claim of one table. Bounds are drawn on a logarithmic scale."""
    if heights := [claim.log10_gap for claim in claims if isinstance(claim, Bound)]:
        heights = [x if math.isfinite(x) else _LADDER_FLOOR for x in heights]
        span = max(*heights, 0) - _LADDER_FLOOR
        return [Bar(0, 100 * max(0, height - _LADDER_FLOOR) / span) for height in heights]
    lowest = -1 if claims[0].wording.scale == "change" else 0

    def place(value: float) -> float:
        return 100 * (value - lowest) / (1 - lowest)

    return [
        Bar(
            0 if claim.low is None else place(claim.low),
            100 if claim.high is None else place(claim.high),
            None if claim.measured is None else place(claim.measured),
        )
        for claim in claims
    ]


def _beside_the_limit(report: Report) -> list[tuple[str, str, float]]:
    """Return bars that compare the headline's limit with measured shares: name, text and width."""
    limit = report.headline.high if report.headline else None
    if limit is None or not report.beside:
        return []
    longest = max(limit, *report.beside.values()) or 1
    measured = [(name, share_text(x), 100 * x / longest) for name, x in report.beside.items()]
    return [("The limit", limit_text(limit), 100 * limit / longest), *measured]


def report_page(report: Report) -> str:
    """Return the report as an HTML page with today's date, a section for each family of claims."""
    sections = []
    for family, claims in report.families().items():
        bars = [] if claims[0].wording.column else _bars(claims)
        sections.append((family, table_of_claims(claims, report), bars))
    headline = report.headline
    return _render(
        "page.html",
        report=report,
        is_sound=headline is not None and headline.proven and not headline.vacuous,
        beside=_beside_the_limit(report),
        sections=sections,
        open_rows=_OPEN_ROWS,
        together=together_text(report.claims),
        date=datetime.date.today(),
        version=VERSION,
    )


def card(report: Report) -> str:
    """Return the short HTML view of a report that a notebook shows."""
    folded = {"Assumptions": report.assumptions, "Notes": report.notes}
    return _render("card.html", report=report, tables=brief_tables(report), folded=folded)
