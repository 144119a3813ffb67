"""Results go to standard output; notes to standard error. Users' text stays text."""

import sys
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from .._base.writing import strict_json

_PIPE_WIDTH = 160


def printable(text: str) -> str:
    """A control character in a name must not reach the terminal."""
    return "".join(x if x.isprintable() else x.encode("unicode_escape").decode() for x in text)


def say(*lines: str) -> None:
    for line in lines:
        print(printable(line))


def tell(*notes: str) -> None:
    for note in notes:
        print(f"Note: {printable(note)}", file=sys.stderr)


def emit(record: object) -> None:
    print(strict_json(record), end="")


def table(
    header: Sequence[str] | None, rows: Iterable[Sequence[str]], right: Sequence[int] = ()
) -> None:
    """`right` lists the columns of numbers."""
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
    console = Console(width=None if sys.stdout.isatty() else _PIPE_WIDTH)
    with console.capture() as captured:
        console.print(grid)
    print("", *(line.rstrip() for line in captured.get().splitlines()), sep="\n")
