"""A table of facts with the ranks that some model gave their heads and tails."""

import re
from collections import Counter
from collections.abc import Collection

import numpy as np

from ..core.errors import InputError, option, shown
from ..core.graph import FALSE, UNSURE, Data, Graph, Scores, where, with_source
from .cells import distinct_cells, is_number
from .columns import columns_of
from .headers import plain_name
from .read_options import NAME_ROLES, RANK_ROLES, ROLES, ReadOptions
from .reading import read_source, table_of
from .regular import regular_rows
from .rows import Table

# The last two are ranks that only the training facts have filtered, as pacbound writes them.
RANK_COLUMNS = (*RANK_ROLES, "head_fixed_rank", "tail_fixed_rank")
CHECKSUM_COLUMN = "training_checksum"
_NEEDED = (
    "a table of ranks names its columns in a header: head, relation, tail, head_rank and tail_rank"
)
_MAY_BE_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


def _roles(table: Table, options: ReadOptions) -> list[str]:
    """With the name of each column of numbers as its role."""
    try:
        columns = columns_of(table, options)
    except InputError:
        first = table.sample()[0][1]
        if table.header or options.columns or not all(map(is_number, first[3:5] or [""])):
            raise
        guess = ",".join([*NAME_ROLES, *RANK_ROLES][: len(first)] + ["skip"] * (len(first) - 5))
        raise InputError(
            f"{table.name} has no header that says which side each rank is of, as in "
            f"{shown(first, 200)}; give the roles in turn, as in {option('columns', guess)}"
        ) from None
    own = {plain_name(name): name for name in (CHECKSUM_COLUMN, *RANK_COLUMNS[2:])}
    roles = [role if role in ROLES and role != "score" else "skip" for role in columns.roles]
    for place, name in enumerate((columns.header or [])[: len(roles)]):
        roles[place] = own.get(plain_name(name), roles[place])
    if not {*RANK_ROLES} & {*roles}:
        naming = "tail_rank=NAME" if columns.header else "head,relation,tail,tail_rank"
        raise InputError(
            f"{_NEEDED}, or say which column has the ranks: {option('columns', naming)}"
        )
    if columns.question:
        raise InputError(columns.question)
    return roles


def _refuse_thousands(table: Table, options: ReadOptions, places: Collection[int]) -> None:
    """Beside ranks that are written whole, 1.000 is more likely a thousand than one."""
    cells = [
        (text.strip(), line)
        for rows in regular_rows(table, columns_of(table, options), Counter())
        for place in places
        for text, line in distinct_cells(rows.column(place), rows.lines)[0]
    ]
    doubtful = [cell for cell in cells if _MAY_BE_THOUSANDS.fullmatch(cell[0])]
    if doubtful and any(text.isdecimal() for text, _ in cells):
        text, line = doubtful[0]
        raise InputError(
            f"line {line} of {table.name} has the rank {shown(text)}, whose mark may part "
            f"thousands; write it without one, or name the decimal mark with "
            f"{option('decimal', 'comma')} or {option('decimal', 'point')}"
        )


def _refuse_false(graph: Graph) -> None:
    """They are not just left out: the column may as well say whether the rank was good."""
    if len(rows := np.flatnonzero(np.isin(graph.labels, (FALSE, UNSURE)))):
        raise InputError(
            f"{len(rows):,} rows are labelled false or unsure, first {where(graph, int(rows[0]))}, "
            "and only true facts are ranked; take them out, or that column if it means something "
            "else"
        )


def _checked_ranks(graph: Graph, column: str) -> Scores:
    assert graph.scores is not None
    if len(low := np.flatnonzero(graph.scores < 1)):
        raise InputError(
            f"{where(graph, int(low[0]))} has the {column} {graph.scores[low[0]]:g}, and the best "
            "rank is 1; give ranks, not their reciprocals, and add 1 if they count from 0"
        )
    ranks = np.where(np.isnan(graph.scores), np.inf, graph.scores)
    # A mean over ties ends in a half at most. Anything else may be 1.250 for a thousand and more.
    if len(odd := np.flatnonzero(2 * ranks != np.round(2 * ranks))):
        raise InputError(
            f"{where(graph, int(odd[0]))} has the {column} {ranks[odd[0]]:g}, and a rank is a "
            "whole number or a half; write it without a thousands separator"
        )
    return ranks


def read_ranks(source: Data, options: ReadOptions) -> tuple[Graph, dict[str, Scores]]:
    """The facts, and each column of ranks that there is. An empty cell is the rank ∞.

    The checksum of the training facts is among the columns, if pacbound wrote one.
    """
    table = table_of(source, options)
    if table is None:
        raise InputError(_NEEDED)
    roles = _roles(table, options)
    places = {x: roles.index(x) for x in (CHECKSUM_COLUMN, *RANK_COLUMNS) if x in roles}
    others = ["skip" if role in places else role for role in roles]
    if options.decimal is None:
        _refuse_thousands(table, ReadOptions.of(options, columns=others), places.values())
    ranks = {}
    # The one reader has one numeric column, so it reads the table once for each.
    for name, place in places.items():
        columns = [*others[:place], "score", *others[place + 1 :]]
        graph = read_source(source, ReadOptions.of(options, columns=columns))
        ranks[name] = _checked_ranks(graph, name)
    _refuse_false(graph)
    return with_source(graph, reading=options.model_dump(exclude_defaults=True)), ranks
