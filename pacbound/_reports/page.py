"""The report: one HTML file with no script and nothing to fetch."""

import math
from dataclasses import dataclass
from pathlib import Path

import jinja2

from .._base.numbers import confidence_text, limit_text, power_text, share_text
from .._storage.results import Certified
from . import statements

_SHOWN_RELATIONS, _MOST_RELATIONS = 12, 500
_LADDER_FLOOR = -3  # its bars are on a scale of powers of ten, which starts at 0.1%


@dataclass(frozen=True)
class Bar:
    """`width` is in percent of the track."""

    name: str
    text: str
    width: float
    is_limit: bool = False


def _comparison(result: Certified) -> list[Bar]:
    certificate, observed = result.certificate, result.observed
    shares = {"Wrong among the checked": observed.checked_error}
    if observed.unseen_error is not None:
        shares["Truly wrong among the unseen"] = observed.unseen_error
    if not statements.accepts_all(result):
        _, error = statements.commoner_error(observed)
        shares[f'Wrong when always answering "{statements.commoner_answer(observed)}"'] = error
    limit = certificate.unseen_limit
    longest = max(limit, *shares.values()) or 1
    title = "The limit" if certificate.proven else "The limit (not guaranteed)"
    return [
        Bar(title, limit_text(limit), 100 * limit / longest, is_limit=True),
        *(Bar(name, share_text(share), 100 * share / longest) for name, share in shares.items()),
    ]


def _ladder(result: Certified) -> list[Bar]:
    if not result.bounds:
        return []
    limit = result.certificate.unseen_limit
    log10_limit = math.log10(limit) if limit else -math.inf
    heights = [bound.log10_gap for bound in result.bounds.values()]
    top = max(*heights, 0)

    def width(log10: float) -> float:
        return 100 * max(0, log10 - _LADDER_FLOOR) / (top - _LADDER_FLOOR)

    rungs = zip(statements.ladder_rows(result.bounds), heights, strict=True)
    bars = [Bar(name, f"{gap} ({status})", width(height)) for (name, gap, status), height in rungs]
    status = "proven" if result.certificate.proven else "not proven"
    text = f"{power_text(log10_limit)} ({status})"
    return [*bars, Bar("this certificate", text, width(log10_limit), is_limit=True)]


def report_page(result: Certified) -> str:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(limit=limit_text, count="{:,}".format)
    template = environment.from_string(Path(__file__).with_name("page.html").read_text("utf-8"))
    first_parts = statements.part_rows(result, _SHOWN_RELATIONS)
    return template.render(
        result=result,
        certificate=result.certificate,
        claim=statements.claim(result),
        confidence=confidence_text(result.certificate.delta),
        warnings=statements.warnings(result),
        subset=statements.subset_text(result),
        facts=statements.facts(result),
        comparison=_comparison(result),
        parts=first_parts,
        more_parts=statements.part_rows(result, _MOST_RELATIONS)[len(first_parts) :],
        caption=statements.breakdown_caption(result),
        ladder=_ladder(result),
        ladder_caption=statements.ladder_caption(result.bounds),
        scope=statements.scope(result),
    )
