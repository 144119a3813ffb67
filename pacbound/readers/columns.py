"""Which column is which: from a header, from the user's word, or from the cells."""

import re
from dataclasses import dataclass, replace

from ..core.errors import InputError, option, shown
from .cells import is_label, is_number
from .headers import (
    FORMAT_COLUMN,
    TRAINING_COLUMN,
    Header,
    header_of,
    looks_like_header,
    place_of,
    role_named,
)
from .read_options import NAME_ROLES, ReadOptions, named_columns, roles_in_turn
from .rival_columns import refuse_named_rivals, refuse_rival_labels, refuse_unexplained_rivals
from .rows import Row, Table
from .unread_columns import Body, with_distinct_names, with_split_column, with_verdict_column

_HEADER_WITHIN = 20
FENCE = "```"  # a language model puts one above and below a table


@dataclass(frozen=True)
class Columns:
    """A role per column; "empty" is a column that must stay so. Data start at `first_line`.

    The roles `are_named` if the header gave them. The `question` is as in a graph's `Source`.
    """

    roles: tuple[str, ...]
    first_line: int
    header: list[str] | None = None
    promised_rows: int | None = None
    notes: tuple[str, ...] = ()
    is_markdown: bool = False
    are_named: bool = False
    question: str | None = None


def _filled(cells: list[str]) -> list[str]:
    return [cell for cell in cells if cell.strip()]


def _column(rows: list[Row], place: int) -> list[str]:
    return [cells[place] if place < len(cells) else "" for _, cells in rows]


def _counts_up(cells: list[str]) -> bool:
    return len(cells) > 1 and any(
        cells == [str(start + i) for i in range(len(cells))] for start in (0, 1)
    )


def _roles_from_cells(rows: list[Row], source: object) -> list[str]:
    widths = [len(cells) for _, cells in rows]
    width = max(widths[:50], key=widths.count)
    used = [i for i in range(width) if _filled(_column(rows, i))]
    if len(used) < 3:
        line, cells = next(row for row in rows if len(row[1]) == width)
        raise InputError(
            f"line {line} of {source} has {len(_filled(cells))} fields, but a triple needs head, "
            f"relation and tail; if another character parts them, give it with "
            f"{option('delimiter')}"
        )
    extras = [_filled(_column(rows, i)) for i in used[3:]]
    kinds = [_kind(cells) for cells in extras]
    if len(extras) == 2 and kinds[1] == "label" and all(map(is_number, extras[0])):
        kinds[0] = "score"
    if "" in kinds or len(set(kinds)) < len(kinds):
        guess = ",".join([*NAME_ROLES, *["skip"] * (width - 3)])
        if _counts_up(_column(rows, used[0])):
            guess = "skip,head,relation,tail"
        raise InputError(
            f"line {rows[0][0]} of {source}, {shown(rows[0][1], 200)}, has {width} fields and no "
            f"header that says what they are; give their roles, as in {option('columns', guess)}, "
            f"with score or label in place of a skip, and {option('header', True)} if that line "
            "is one"
        )
    roles = ["empty"] * width
    for place, role in zip(used, [*NAME_ROLES, *kinds], strict=True):
        roles[place] = role
    if kinds == ["score"] and used[-1] + 1 < width:
        roles[used[-1] + 1] = "label"
    return roles


def _kind(cells: list[str]) -> str:
    """Most cells decide, so that a stray one is reported with its line."""
    fractions = sum(
        is_number(cell) and not is_label(cell) and not cell.strip().lstrip("-").isdecimal()
        for cell in cells
    )
    if fractions and 2 * sum(map(is_number, cells)) > len(cells) and 10 * fractions > len(cells):
        return "score"
    return "label" if 2 * sum(map(is_label, cells)) > len(cells) else ""


def _check_order(roles: list[str], rows: list[Row], source: object) -> list[str]:
    """Relations are few, and are not entities. Refuse where another column fits that plainly."""
    first, middle, last = (set(_column(rows, roles.index(role))) for role in NAME_ROLES)
    orders = (("head,tail,relation", last, first), ("relation,head,tail", first, last))
    are_ids = all(cell.strip().isdecimal() for cell in first | middle | last)
    for order, rival, other in orders:
        shares = len(middle & other) > max(1, len(middle) / 3) and not rival & (other | middle)
        is_far_fewer = max(10, 5 * len(rival)) <= len(middle) and 5 * len(rival) <= len(other)
        if is_far_fewer or (len(rival) < len(middle) and shares and not are_ids):
            raise InputError(
                f"{source} has no header, and from line {rows[0][0]} its order looks like "
                f"{order}; pass {option('columns', order)}, or "
                f"{option('columns', 'head,relation,tail')}"
            )
        if 3 * len(rival) <= len(middle) and len(rival) < len(other):
            return [
                f"{source} was read as head,relation,tail, but its order looks like {order}; pass "
                f"--columns {order}, or --columns head,relation,tail."
            ]
    return []


def _under_header(rows: list[Row], at: int, options: ReadOptions, source: object) -> Columns:
    line, names = rows[at]
    for earlier, cells in rows[:at]:
        if len(cells) == len(names) and len(_filled(cells)) >= 3 and not cells[0].startswith("#"):
            raise InputError(
                f"line {line} of {source} looks like a header, but line {earlier} above it looks "
                f"like a triple; pass {option('skip_lines', line - 1)}, or "
                f"{option('header', False)}"
            )
    below, first_line = rows[at + 1 :], line + 1
    if is_markdown := bool(below and re.fullmatch(r"(\s*+:?-{3,}+:?\s*+)++", "".join(below[0][1]))):
        below, first_line = below[1:], below[0][0] + 1
    above = ", and the lines above it were skipped" if at else ""
    notes = [f"Line {line} of {source} is a header{above}."]
    roles, named = roles_in_turn(options), named_columns(options)
    if not (roles or named) and options.header and below and not looks_like_header(names):
        roles = tuple(_roles_from_cells(below, source))
        notes += _check_order(list(roles), below, source)
    if roles:
        return Columns(roles, first_line, names, None, tuple(notes), is_markdown)
    is_wider = below and all(len(cells) == len(names) + 1 for _, cells in below)
    if is_wider and _counts_up(_column(below, 0)):
        names = ["", *names]  # R writes no header for its row names
    roles = tuple(header_of(names, below, named, f"line {line} of {source}").roles)
    return Columns(roles, first_line, names, None, tuple(notes), is_markdown, are_named=True)


def is_comment(cells: list[str]) -> bool:
    return cells[0].startswith(("#", FENCE)) and len(_filled(cells)) < 3


def _is_header(cells: list[str], rows: list[Row]) -> bool:
    """e1, r, e2 may as well be a triple, and is one if r stands in other rows too."""
    if not looks_like_header(cells):
        return False
    is_terse = all(len(cell) <= 2 for cell in cells[:3])
    return not (is_terse and any(row[1:2] == cells[1:2] and row != cells for _, row in rows))


def _header_row(rows: list[Row], options: ReadOptions, source: object) -> int | None:
    """Its place among the rows. Comments above it may be any number."""
    first = next((i for i, (_, cells) in enumerate(rows) if not cells[0].startswith("#")), 0)
    start, named = [cells for _, cells in rows[: first + _HEADER_WITHIN]], named_columns(options)
    if named:
        has_them = (all(place_of(name, cells) is not None for _, name in named) for cells in start)
        return next((i for i, has in enumerate(has_them) if has), first)
    if options.header is False:
        return None
    at = next((i for i, cells in enumerate(start) if _is_header(cells, rows)), None)
    if at is not None or options.header:
        return first if at is None else at
    line, cells = rows[first]
    if (
        not options.columns
        and sum(len(cell) > 2 and role_named(cell) is not None for cell in cells) >= 2
    ):
        try:
            header_of(cells, rows[first + 1 :], (), f"line {line} of {source}")
        except InputError as error:
            raise InputError(
                f"{error}. If that line is a triple, pass {option('header', False)}"
            ) from None
    return None


def _detect_columns(rows: list[Row], options: ReadOptions, source: object) -> Columns:
    """From the first rows that are not empty."""
    if (at := _header_row(rows, options, source)) is not None:
        return _under_header(rows, at, options, source)
    first_line, promised = rows[0][0], None
    rows = [row for row in rows if not is_comment(row[1])]
    if rows and re.fullmatch(r"[0-9]{1,18}", "\t".join(_filled(rows[0][1])).strip()):
        promised, first_line, rows = int(_filled(rows[0][1])[0]), rows[0][0] + 1, rows[1:]
    if not rows:
        raise InputError(f"{source} holds no triples")
    if options.columns:
        return Columns(options.columns, first_line, None, promised)
    roles, notes = _roles_from_cells(rows, source), []
    names = [_column(rows, roles.index(role)) for role in NAME_ROLES]
    if promised is not None and all(
        cell.strip().isdecimal() for cells in names for cell in cells if cell
    ):
        swapped = {"relation": "tail", "tail": "relation"}
        note = f"{source} was read as an OpenKE file: a count, then head, tail and relation."
        roles = [swapped.get(role, role) for role in roles]
        return Columns(tuple(roles), first_line, None, promised, (note,))
    notes += _check_order(roles, rows, source)
    if "score" in roles:
        order = ",".join(role for role in roles if role != "empty")
        notes.append(f"{source} has no header and was read as {order}; --columns changes that.")
    return Columns(tuple(roles), first_line, None, promised, notes=tuple(notes))


def _with_our_own_columns(columns: Columns) -> Columns:
    marks = (TRAINING_COLUMN, "in_train", "is_train", "is_training")
    special = {FORMAT_COLUMN: "version", **dict.fromkeys(marks, TRAINING_COLUMN)}
    roles = list(columns.roles)
    for place, name in enumerate((columns.header or [])[: len(roles)]):
        role = special.get(name.strip().lower())
        is_free = roles[place] not in NAME_ROLES if role == "version" else roles[place] == "skip"
        if role and role not in roles and is_free:
            roles[place] = role
    return replace(columns, roles=tuple(roles))


def _with_unread_columns(
    columns: Columns, table: Table, sample: list[Row], options: ReadOptions
) -> Columns:
    assert columns.header
    header = Header(columns.header, columns.roles, named_columns(options))
    body = Body(table, columns.first_line, [x for line, x in sample if line >= columns.first_line])
    refuse_named_rivals(header, body)
    refuse_unexplained_rivals(header, body)
    header, on_names = with_distinct_names(header, body)
    header, on_split = with_split_column(header, body)
    header, notes, question = with_verdict_column(header, body)
    refuse_rival_labels(header, body)
    unread = [
        shown(name) if name.strip() else str(place + 1)
        for place, name in enumerate(header.names)
        if header.roles[place] == "skip" and (name.strip() or body.filled(place))
    ]
    if unread and "version" not in header.roles:
        notes.append(f"These columns of {table.name} were not read: {', '.join(unread)}.")
    notes = [*columns.notes, *on_names, *on_split, *notes]
    return replace(columns, roles=tuple(header.roles), notes=tuple(notes), question=question)


def columns_of(table: Table, options: ReadOptions) -> Columns:
    sample = table.sample()
    if table.header is None:
        columns = _detect_columns(sample, options, table.name)
    elif roles := roles_in_turn(options):
        columns = Columns(roles, 1, table.header)
    else:
        header = header_of(table.header, sample, named_columns(options), table.name)
        columns = Columns(tuple(header.roles), 1, table.header, are_named=True)
    columns = _with_our_own_columns(columns)
    return _with_unread_columns(columns, table, sample, options) if columns.are_named else columns
