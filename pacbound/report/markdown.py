"""A short Markdown summary of a result, for a pull request, with users' names escaped."""

import re
from collections.abc import Iterable, Sequence

from .gate import Gate
from .text import Report, brief_tables, brief_together_text

# What Markdown, HTML or a code host's own links, mentions and emoji would act on.
_ACTIVE = re.compile(r"[\\`*_\[\]<>&~|$!#]|(?<!\w)@|:(?=\S)|(?<=www)\.")
_ASSUMPTIONS = "<details><summary>Assumptions</summary>"
NO_RESULT = "**No result: the run that was to write this summary has not finished.**\n"


def _as_text(text: str) -> str:
    """Escape text, so that neither Markdown, HTML nor a code host treats any of it as markup."""
    plain = "".join(x if x.isprintable() else " " for x in text)
    # A code host reads @name and #1 even from an entity, so a word joiner follows each.
    return _ACTIVE.sub(lambda x: f"&#{ord(x[0])};" + "&#8288;" * (x[0] in "@#"), plain)


def summary(report: Report, gate: Gate | None) -> str:
    """Return a report's summary in Markdown, starting with the gate's verdict if there is one."""
    parts = [f"**{_as_text(gate.sentence)}**\n"] if gate else []
    parts += [f"{_as_text(paragraph)}\n" for paragraph in report.paragraphs]
    for table in brief_tables(report):
        header, *rows = (
            [*map(_as_text, x)]
            for x in (table.header or (report.kind, report.subject), *table.rows)
        )
        parts += [markdown_table(header, rows), f"{_as_text(table.caption)}\n"]
    parts.append(f"{_as_text(brief_together_text(report))}\n")
    listed = "".join(f"- {_as_text(text)}\n" for text in report.assumptions)
    parts.append(f"{_ASSUMPTIONS}\n\n{listed}\n</details>\n")
    return "\n".join(part for part in parts if part.strip())


def is_summary(text: str) -> bool:
    """Return whether a text looks like one that `summary` wrote."""
    return _ASSUMPTIONS in text and text.rstrip().endswith("</details>")


def _line(cells: Sequence[str]) -> str:
    """Return the cells as one line of a Markdown table, with their pipes escaped."""
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |\n"


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "".join(map(_line, [header, ["---"] * len(header), *rows]))
