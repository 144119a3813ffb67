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
    names_the_relation,
    place_of,
    role_named,
)
from .read_options import NAME_ROLES, ReadOptions, named_columns, roles_in_turn
from .rows import Row, Table
from .unread_columns import Body, checked_header

_HEADER_WITHIN = 20
_TRAINING_MARKS = (TRAINING_COLUMN, "in_train", "is_train", "is_training")
_OWN_COLUMNS = {FORMAT_COLUMN: "version", **dict.fromkeys(_TRAINING_MARKS, TRAINING_COLUMN)}
FENCE = "```"  # a language model puts one above and below a table


class DoubtfulHeader(InputError):
    """The file can be read as it is with `header=False`."""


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


def _has_index(rows: list[Row]) -> bool:
    """Tell whether the first column numbers the rows, as that of a data frame does."""
    cells = _column(rows, 0)
    return all(map(str.isdecimal, cells)) and len({*cells}) == len(cells) > 0


def _roles_from_cells(rows: list[Row], source: object, start: int = 0) -> list[str]:
    widths = [len(cells) for _, cells in rows]
    width = max(widths[:50], key=widths.count)
    used = [i for i in range(start, width) if _filled(_column(rows, i))]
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
        is_indexed = _has_index(rows) and (
            _column(rows[:2], 0) in (["0", "1"], ["1", "2"]) or not is_number(extras[0][0])
        )
        guess = ",".join(
            ["skip"] * is_indexed + [*NAME_ROLES] + ["skip"] * (width - 3 - is_indexed)
        )
        raise InputError(
            f"line {rows[0][0]} of {source}, {shown(rows[0][1], 200)}, has {width} fields and no "
            f"header that says what they are; give their roles, as in {option('columns', guess)}, "
            f"with score or label in place of a skip, and {option('header', True)} if that line "
            "is one"
        )
    roles = ["skip"] * start + ["empty"] * (width - start)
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
    """Refuse, or note, another column that fits the relations, which are few and no entities."""
    places = [*map(roles.index, NAME_ROLES)]
    head, middle, tail = ({*_filled(_column(rows, place))} for place in places)
    are_ids = all(cell.strip().isdecimal() for cell in head | middle | tail)
    for place, rival, other in ((places[2], tail, head), (places[0], head, tail)):
        ends = iter(("head", "tail"))
        order = [
            "relation" if i == place else next(ends) if i in places else x
            for i, x in enumerate(roles)
        ]
        likely, usual = (",".join(x).replace("empty", "skip") for x in (order, roles))
        shares = len(middle & other) > max(1, len(middle) / 3) and not rival & (other | middle)
        is_far_fewer = max(10, 5 * len(rival)) <= len(middle) and 5 * len(rival) <= len(other)
        if is_far_fewer or (len(rival) < len(middle) and shares and not are_ids):
            raise InputError(
                f"{source} names no columns, and from line {rows[0][0]} its order looks like "
                f"{likely}; pass {option('columns', likely)}, or {option('columns', usual)}"
            )
        if 3 * len(rival) <= len(middle) and len(rival) < len(other):
            return [
                f"{source} was read as {usual}, but its order looks like {likely}; pass "
                f"--columns {likely}, or --columns {usual}."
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
    has_no_names = _is_numbered(names) or (options.header and not looks_like_header(names))
    if not (roles or named) and below and has_no_names:
        roles = tuple(_roles_from_cells(below, source, not names[0] and _has_index(below)))
        notes += _check_order(list(roles), below, source)
    if roles:
        return Columns(roles, first_line, names, None, tuple(notes), is_markdown)
    is_wider = all(len(cells) == len(names) + 1 for _, cells in below)
    if is_wider and _has_index(below) and _filled(_column(below, len(names))):
        names = ["", *names]  # R writes no header for its row names
    roles = tuple(header_of(names, below, named, f"line {line} of {source}").roles)
    return Columns(roles, first_line, names, None, tuple(notes), is_markdown, are_named=True)


def _is_numbered(cells: list[str]) -> bool:
    """Tell whether it is the header that pandas writes for an index and columns without names."""
    return len(cells) > 3 and cells == ["", *map(str, range(len(cells) - 1))]


def is_comment(cells: list[str]) -> bool:
    return cells[0].startswith(("#", FENCE)) and len(_filled(cells)) < 3


def _is_header(cells: list[str], rows: list[Row]) -> bool:
    """e1, r, e2 may as well be a triple, and is one if r stands in other rows too."""
    if not looks_like_header(cells):
        return _is_numbered(cells)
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
    (line, cells), below = rows[first], rows[first + 1 :]
    words = [x for i, x in enumerate(cells) if role_named(x) and x not in _column(below, i)]
    is_indexed = not cells[0] and len(cells) > 3 and _has_index(below)
    is_worded = sum(len(x) > 2 for x in words) > 1 or any(map(names_the_relation, words))
    if not options.columns and (is_indexed or is_worded):
        try:
            header_of(cells, below, (), f"line {line} of {source}")
        except InputError as error:
            raise DoubtfulHeader(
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
    names = (cell for role in NAME_ROLES for cell in _filled(_column(rows, roles.index(role))))
    if promised is not None and all(cell.strip().isdecimal() for cell in names):
        roles = [{"relation": "tail", "tail": "relation"}.get(role, role) for role in roles]
        notes.append(f"{source} was read as an OpenKE file: a count, then head, tail and relation.")
    notes += _check_order(roles, rows, source)
    if "score" in roles:
        order = ",".join(role for role in roles if role != "empty")
        notes.append(f"{source} has no header and was read as {order}; --columns changes that.")
    return Columns(tuple(roles), first_line, None, promised, notes=tuple(notes))


def declared_columns(table: Table, options: ReadOptions) -> Columns:
    """Return the roles that the header, the options or the first rows give."""
    if table.header is None:
        columns = _detect_columns(table.sample(), options, table.name)
    elif given := roles_in_turn(options):
        columns = Columns(given, 1, table.header)
    else:
        header = header_of(table.header, table.sample(), named_columns(options), table.name)
        columns = Columns(tuple(header.roles), 1, table.header, are_named=True)
    roles = list(columns.roles)
    for place, name in enumerate((columns.header or [])[: len(roles)]):
        role = _OWN_COLUMNS.get(name.strip().lower())
        is_free = roles[place] not in NAME_ROLES if role == "version" else roles[place] == "skip"
        if role and role not in roles and is_free:
            roles[place] = role
    return replace(columns, roles=tuple(roles))


def with_unread_columns(columns: Columns, table: Table, options: ReadOptions) -> Columns:
    """Look into the columns without a role, which may change what the others mean."""
    if not (columns.header and columns.are_named):
        return columns
    header = Header(columns.header, columns.roles, named_columns(options))
    body = Body(table, columns.first_line, columns.roles)
    header, notes, question = checked_header(header, body)
    unread = [
        shown(name) if name.strip() else str(place + 1)
        for place, name in enumerate(header.names)
        if header.roles[place] in ("skip", "unused") and (name.strip() or body.filled(place))
    ]
    if unread and "version" not in header.roles:
        notes.append(f"These columns of {table.name} were not read: {', '.join(unread)}.")
    notes = [*columns.notes, *notes]
    return replace(columns, roles=tuple(header.roles), notes=tuple(notes), question=question)


def columns_of(table: Table, options: ReadOptions) -> Columns:
    return with_unread_columns(declared_columns(table, options), table, options)
