"""The report: one HTML file with no script and nothing to fetch."""

import math
from pathlib import Path
from typing import Any

import jinja2

from . import numbers, statements
from .statements import Record

_SHOWN_RELATIONS = 12


def _comparison(result: Record) -> list[dict[str, Any]]:
    certificate, observed = result["certificate"], result["observed"]
    answer = "true" if observed["commoner_label"] else "false"
    limit = "The limit" if certificate["proven"] else "The limit (not guaranteed)"
    part = "checked" if observed["commoner_unseen_error"] is None else "unseen"
    shares = {
        limit: certificate["unseen_limit"],
        "Wrong among the checked": observed["checked_error"],
        "Truly wrong among the unseen": observed["unseen_error"],
        f'Wrong when always answering "{answer}"': observed[f"commoner_{part}_error"],
    }
    if result["options"].get("all_accepted"):
        shares.popitem()
    known = {name: share for name, share in shares.items() if share is not None}
    longest = max(known.values()) or 1
    return [
        {
            "name": name,
            "width": 100 * share / longest,
            "text": (numbers.limit_text if name == limit else numbers.share_text)(share),
            "is_limit": name == limit,
        }
        for name, share in known.items()
    ]


def _ladder(result: Record) -> list[dict[str, Any]]:
    """Bars on a scale of powers of ten, which starts at 0.1%."""
    if not result["bounds"]:
        return []
    certificate = result["certificate"]
    rows = statements.ladder_rows(result["bounds"])
    heights = [bound["log10_gap"] for bound in result["bounds"].values()]
    limit = certificate["unseen_limit"]
    status = "proven" if certificate["proven"] else "not proven"
    rows.append(
        ("this certificate", f"{numbers.power_text(math.log10(limit) if limit else None)}", status)
    )
    heights.append(math.log10(max(limit, 1e-3)))
    return [
        {
            "name": name,
            "text": f"{gap} ({status})",
            "width": 100 * max(0, height + 3) / (max(*heights, 0) + 3),
            "is_limit": name == "this certificate",
        }
        for (name, gap, status), height in zip(rows, heights, strict=True)
    ]


def report_page(result: Record) -> str:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(limit=numbers.limit_text, count="{:,}".format)
    template = environment.from_string(Path(__file__).with_name("page.html").read_text("utf-8"))
    rows = statements.part_rows(result, most_relations=500)
    shown = _SHOWN_RELATIONS + (2 if rows and result["breakdown"]["accepted"] else 0)
    claim, _, _ = result["statement"].partition(" Pool: ")
    return template.render(
        result=result,
        certificate=result["certificate"],
        claim=claim,
        confidence=numbers.confidence_text(result["certificate"]["delta"]),
        warnings=statements.warnings(result),
        subset=statements.subset_text(result),
        facts=statements.facts(result),
        comparison=_comparison(result),
        parts=rows[:shown],
        more_parts=rows[shown:],
        caption=statements.breakdown_caption(result),
        ladder=_ladder(result),
        scope=statements.SCOPE,
    )
