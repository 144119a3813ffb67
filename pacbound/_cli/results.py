"""Printing and saving a certificate."""

from pathlib import Path
from typing import TYPE_CHECKING

from .._reports import statements
from .._reports.numbers import limit_text
from . import console

if TYPE_CHECKING:
    from .._workflows.outcome import Result

_RELATIONS = 5


def show_ladder(bounds: statements.Record) -> None:
    if bounds:
        theorem = next(iter(bounds.values()))["theorem"]
        console.table([f"Theorem {theorem}", "Gap", "Status"], statements.ladder_rows(bounds), [1])


def _show(result: statements.Record) -> None:
    subset = statements.subset_text(result)
    console.say(result["statement"], *statements.warnings(result), *[subset] if subset else [])
    console.table(None, statements.facts(result))
    if parts := statements.part_rows(result, _RELATIONS):
        rows = [
            [
                name,
                *(f"{part[key]:,}" for key in ("checked", "errors", "unseen", "unseen_errors")),
                limit_text(part["unseen_limit"]),
            ]
            for name, part in parts
        ]
        console.table(
            ["Among", "Checked", "Wrong", "Unseen", "At most wrong", "Limit"], rows, range(1, 6)
        )
        hidden = len(result["breakdown"]["relations"]) - _RELATIONS
        more = f" The report and --json have {hidden:,} more relations." * (hidden > 0)
        console.say(statements.breakdown_caption(result) + more)
    show_ladder(result["bounds"])
    console.say("", "Assumptions:", *(f"- {x}" for x in result["certificate"]["assumptions"]))
    console.say(statements.SCOPE)


def deliver(
    result: "Result", out: Path | None, report: Path | None, overwrite: bool, as_json: bool
) -> None:
    """Shown even if saving fails, so that a full disk does not cost the answer."""
    console.tell(*result.notes)
    try:
        if out:
            result.save(out, overwrite)
            console.tell(f"Saved in {out}, with report.html and predictions.csv.")
        if report:
            result.report(report, overwrite)
    finally:
        (console.emit if as_json else _show)(result.to_dict())
