"""Tables for the manual."""

from collections.abc import Iterable, Sequence


def _line(cells: Sequence[str]) -> str:
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |\n"


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "".join(map(_line, [header, ["---"] * len(header), *rows]))
