"""Decide the role of each column, from the header, the user's options or the cells."""

import re
from dataclasses import replace

from ..core.errors import InputError, option, shown
from .cells import is_label, is_number
from .headers import (
    OWN_COLUMNS,
    Columns,
    header_of,
    looks_like_header,
    names_the_relation,
    place_of,
    role_named,
)
from .odd_rows import DoubtfulHeader
from .read_options import NAME_ROLES, ReadOptions, named_columns, roles_in_turn
from .regular import is_comment
from .rows import Row, Table, cells_at

_HEADER_WITHIN = 20


def _filled(cells: list[str]) -> list[str]:
    """Return the cells that are not blank."""
    return [cell for cell in cells if cell.strip()]


def _has_index(rows: list[Row]) -> bool:
    """Return whether the first column numbers the rows, as a data frame's index does."""
    cells = cells_at(rows, 0)
    return all(map(str.isdecimal, cells)) and len({*cells}) == len(rows) > 0


def _roles_from_cells(rows: list[Row], source: object, start: int = 0) -> list[str]:
    """Guess each column's role from its cells, skipping the columns before `start`.

    The first three columns that are not empty are the head, the relation and the tail. Beyond those
    there may be one column of scores and one of labels. Anything else raises an error.
    """
    widths = [len(cells) for _, cells in rows]
    width = max(widths[:50], key=widths.count)
    used = [i for i in range(start, width) if cells_at(rows, i)]
    if len(used) < 3:
        line, cells = next(row for row in rows if len(row[1]) == width)
        raise InputError(
            f"line {line} of {source} has {len(_filled(cells))} fields, but a triple needs head, "
            "relation and tail; if another character separates them, give it with "
            f"{option('delimiter')}"
        )
    extras = [cells_at(rows, i) for i in used[3:]]
    kinds = [_kind(cells) for cells in extras]
    if len(extras) == 2 and kinds[1] == "label" and all(map(is_number, extras[0])):
        kinds[0] = "score"
    if "" in kinds or len(set(kinds)) < len(kinds):
        counts = cells_at(rows[:2], 0) in (["0", "1"], ["1", "2"]) or not is_number(extras[0][0])
        index = ["skip"] if counts and _has_index(rows) else []
        guess = ",".join([*index, *NAME_ROLES, *["skip"] * width][:width])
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
    """Return "score" or "label" for a column that looks like one, and otherwise "".

    Not every cell has to fit, so that a stray cell is reported later with its line number.
    """
    numbers = [cell for cell in cells if is_number(cell)]
    fractions = sum(not (is_label(x) or x.strip().lstrip("-").isdecimal()) for x in numbers)
    if 2 * len(numbers) > len(cells) and 10 * fractions > len(cells):
        return "score"
    return "label" if 2 * sum(map(is_label, cells)) > len(cells) else ""


def _check_order(roles: list[str], rows: list[Row], source: object) -> list[str]:
    """Check whether the column taken for the heads or the tails looks more like the relations.

    Relations are few, and do not also occur as entities. Strong evidence of a wrong order raises an
    error. Weaker evidence is returned as a note.
    """
    places = [*map(roles.index, NAME_ROLES)]
    head, middle, tail = ({*cells_at(rows, place)} for place in places)
    are_ids = all(cell.strip().isdecimal() for cell in head | middle | tail)
    for place, rival, other in ((places[2], tail, head), (places[0], head, tail)):
        ends = iter(("head", "tail"))
        moved = {i: "relation" if i == place else next(ends) for i in sorted(places)}
        order = [moved.get(i, role) for i, role in enumerate(roles)]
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
    """Return the columns of a table whose header is `rows[at]`.

    Raise an error if a row above the header looks like a triple, since it would be skipped.
    """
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
        roles = tuple(_roles_from_cells(below, source, _is_above_index(names, below)))
        notes += _check_order(list(roles), below, source)
    is_wider = not roles and all(len(cells) == len(names) + 1 for _, cells in below)
    if is_wider and _has_index(below) and cells_at(below, len(names)):
        names = ["", *names]  # R writes no header for its row names
    place = f"line {line} of {source}"
    columns = Columns(roles, names) if roles else header_of(names, below, named, place)
    return replace(columns, first_line=first_line, notes=tuple(notes), is_markdown=is_markdown)


def _is_above_index(cells: list[str], below: list[Row]) -> bool:
    """Return whether a row looks like the header of a data frame saved with its index."""
    return _is_numbered(cells) or (len(cells) > 3 and not cells[0] and _has_index(below))


def _is_numbered(cells: list[str]) -> bool:
    """Return whether a row is the header that pandas writes for an index and unnamed columns."""
    return cells[:4] == ["", "0", "1", "2"]


def _is_header(cells: list[str], rows: list[Row]) -> bool:
    """Return whether a row is a header and not a triple.

    A row of very short names, such as e1, r, e2, could be either. It counts as a triple if its
    relation also occurs in a different row.
    """
    if not looks_like_header(cells):
        return _is_numbered(cells)
    is_terse = all(len(cell) <= 2 for cell in cells[:3])
    return not (is_terse and any(row[1:2] == cells[1:2] and row != cells for _, row in rows))


def _header_row(rows: list[Row], options: ReadOptions, source: object) -> int | None:
    """Return the index of the header among `rows`, or None if there is no header.

    Only the first rows are searched, not counting any comments above them. Raise `DoubtfulHeader`
    if the first row seems to be a header but does not give the roles clearly.
    """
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
    words = [x for i, x in enumerate(cells) if role_named(x) and x not in cells_at(below, i)]
    is_worded = sum(len(x) > 2 for x in words) > 1 or any(map(names_the_relation, words))
    if not options.columns and (is_worded or _is_above_index(cells, below)):
        try:
            header_of(cells, below, (), f"line {line} of {source}")
        except InputError as error:
            raise DoubtfulHeader(
                f"{error}. If that line is a triple, pass {option('header', False)}"
            ) from None
    return None


def _detect_columns(rows: list[Row], options: ReadOptions, source: object) -> Columns:
    """Detect the header, if any, and the columns' roles from the first non-empty rows."""
    if (at := _header_row(rows, options, source)) is not None:
        return _under_header(rows, at, options, source)
    first_line, promised = rows[0][0], None
    rows = [row for row in rows if not is_comment(row[1])]
    if rows and re.fullmatch(r"[0-9]{1,18}", "\t".join(_filled(rows[0][1])).strip()):
        promised, first_line, rows = int(_filled(rows[0][1])[0]), rows[0][0] + 1, rows[1:]
    if not rows:
        raise InputError(f"{source} holds no triples")
    if options.columns:
        return Columns(options.columns, None, first_line, (), promised)
    roles, notes = _roles_from_cells(rows, source), []
    names = (cell for role in NAME_ROLES for cell in cells_at(rows, roles.index(role)))
    if promised is not None and all(cell.strip().isdecimal() for cell in names):
        roles = [{"relation": "tail", "tail": "relation"}.get(role, role) for role in roles]
        notes.append(f"{source} was read as an OpenKE file: a count, then head, tail and relation.")
    notes += _check_order(roles, rows, source)
    if "score" in roles:
        order = ",".join(role for role in roles if role != "empty")
        notes.append(f"{source} has no header and was read as {order}; --columns changes that.")
    return Columns(tuple(roles), None, first_line, tuple(notes), promised)


def columns_of(table: Table, options: ReadOptions) -> Columns:
    """Return the roles that the header, the options or the first rows give."""
    if table.header is None:
        columns = _detect_columns(table.sample(), options, table.name)
    elif given := roles_in_turn(options):
        columns = Columns(given, table.header)
    else:
        columns = header_of(table.header, table.sample(), named_columns(options), table.name)
    for place, name in enumerate(columns.names):
        role, roles = OWN_COLUMNS.get(name.strip().lower()), columns.roles
        is_free = roles[place] not in NAME_ROLES if role == "version" else roles[place] == "skip"
        if role and role not in roles and is_free:
            columns = columns.with_roles({place: role})
    return columns
