"""Plain text for a terminal, in which users' names are never read as markup or as codes."""

import sys
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

_PIPE_WIDTH = 160


def printable(text: str) -> str:
    """Return the text with unprintable characters escaped, so that none reaches the terminal."""
    return "".join(x if x.isprintable() else x.encode("unicode_escape").decode() for x in text)


def table_text(
    header: Sequence[str] | None, rows: Iterable[Sequence[str]], right: Sequence[int] = ()
) -> str:
    """Return a table in aligned columns. `right` lists the columns of numbers."""
    cells = [[Text(printable(cell)) for cell in row] for row in rows]
    grid = Table(
        box=box.SIMPLE_HEAD if header else None,
        show_header=bool(header),
        show_edge=False,
        pad_edge=False,
    )
    for i, title in enumerate(header or [""] * len(cells[0])):
        grid.add_column(Text(title), justify="right" if i in right else "left", overflow="fold")
    for row in cells:
        grid.add_row(*row)
    width = None if sys.stdout.isatty() else _PIPE_WIDTH
    console = Console(width=width, color_system=None, force_jupyter=False)
    with console.capture() as captured:
        console.print(grid)
    return "\n".join(line.rstrip() for line in captured.get().splitlines())
