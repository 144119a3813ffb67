"""Which column is which: from a header, from the user's word, or from the cells."""

import re
from dataclasses import dataclass

from .._base.errors import InputError, shown
from .._base.spelling import option
from .cells import is_label, is_number, is_verdict
from .options import NAME_ROLES, ReadOptions

Row = tuple[int, list[str]]
FORMAT_COLUMN, TRAINING_COLUMN = "pacbound_format", "in_training"
_HEADER_WITHIN = 20

_WORDS = {
    "head": "head subject source src from subj entity1 e1 lhs h s",
    "relation": "relation predicate relationship property rel pred relationtype edge r p",
    "tail": "tail object target dst destination to obj entity2 e2 rhs t o",
    "score": "score scores confidence probability prob logit margin",
    "label": "label labels truth istrue correct iscorrect gold groundtruth y",
}
# Earlier spellings win: PyKEEN writes both head_label and head_id.
_RANKS = {
    word + ending: (role, (place, rank))
    for role, words in _WORDS.items()
    for rank, word in enumerate(words.split())
    for place, ending in enumerate(("", "label", "name", "entity", "id"))
    if not ending or (role in NAME_ROLES and len(word) > 2)
}


@dataclass(frozen=True)
class Columns:
    """A role per column; "empty" is a column that must stay so. Data start at `first_line`."""

    roles: tuple[str, ...]
    first_line: int
    header: list[str] | None = None
    promised_rows: int | None = None
    notes: tuple[str, ...] = ()
    counts_lines: bool = True


def _claim(cell: str) -> tuple[str, tuple[int, int]] | None:
    return _RANKS.get(re.sub(r"\(.*\)|[\W_]", "", cell.lower())) if len(cell) < 80 else None


def looks_like_header(cells: list[str]) -> bool:
    return set(NAME_ROLES) <= {claim[0] for claim in map(_claim, cells) if claim}


def _filled(cells: list[str]) -> list[str]:
    return [cell for cell in cells if cell.strip()]


def _column(rows: list[Row], place: int) -> list[str]:
    return [cells[place] if place < len(cells) else "" for _, cells in rows]


def roles_from_header(header: Row, rows: list[Row], source: object) -> tuple[list[str], list[str]]:
    """The roles, and notes on the columns that go unread."""
    line, names = header
    advice = f"give each column's role, as in {option('columns', 'head,relation,tail,label,skip')}"
    if not looks_like_header(names):
        raise InputError(
            f"the header on line {line} of {source}, {shown(names)}, does not name a head, "
            f"a relation and a tail; {advice}"
        )
    roles, claims = ["skip"] * len(names), [_claim(name) for name in names]
    for role in _WORDS:
        rivals = sorted(
            (claim[1], i) for i, claim in enumerate(claims) if claim and claim[0] == role
        )
        if len(rivals) > 1 and rivals[0][0] == rivals[1][0]:
            raise InputError(f"line {line} of {source} names two columns as the {role}; {advice}")
        if rivals:
            roles[rivals[0][1]] = role
    unread = [i for i, role in enumerate(roles) if role == "skip" and _filled(_column(rows, i))]
    unread = [i for i in unread if names[i].strip().lower() not in (FORMAT_COLUMN, TRAINING_COLUMN)]
    for i in unread:
        if "label" not in roles and _may_hold_labels(names[i], _column(rows, i)):
            raise InputError(
                f"column {shown(names[i])} on line {line} of {source} may hold labels; {advice}"
            )
    if not unread:
        return roles, []
    listed = ", ".join(shown(names[i]) if names[i].strip() else f"{i + 1}" for i in unread)
    return roles, [f"These columns of {source} were not read: {listed}."]


def _may_hold_labels(name: str, cells: list[str]) -> bool:
    """Taking such a file's triples as all true would be a silent misreading."""
    is_pykeen_flag = re.fullmatch("in_(training|validation|testing)", name)
    is_id = _claim(name) or not name.strip() or _counts_up(cells)
    return (
        not (is_id or is_pykeen_flag) and all(map(is_label, cells)) and any(map(is_verdict, cells))
    )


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
        guess = ",".join([*NAME_ROLES, *["skip"] * (width - 4), "label"])
        if _counts_up(_column(rows, used[0])):
            guess = "skip,head,relation,tail"
        raise InputError(
            f"line {rows[0][0]} of {source} has {width} fields and no header that says what they "
            f"are; give their roles, as in {option('columns', guess)}, and "
            f"{option('header', True)} if that line is one"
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
        if len(rival) < len(middle) and shares and not are_ids:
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


def _check_first_row(rows: list[Row], source: object) -> list[str]:
    """A first row whose names never return may be a header in words that we do not know."""
    line, cells = rows[0]
    if len(rows) < 2 or set(_filled(cells)) & {cell for _, later in rows[1:] for cell in later}:
        return []
    if sum(bool(_claim(cell)) and len(cell) > 2 for cell in cells) >= 2:
        raise InputError(
            f"line {line} of {source}, {shown(cells)}, looks like a header that does not name "
            f"head, relation and tail; pass {option('header', True)} with {option('columns')}, "
            f"or {option('header', False)}"
        )
    if len(rows) < 10:  # in so few rows, names seldom return
        return []
    return [f"Line {line} of {source} was read as a triple; if it is a header, pass --header."]


def _under_header(rows: list[Row], at: int, options: ReadOptions, source: object) -> Columns:
    (line, names), notes = rows[at], []
    for earlier, cells in rows[:at]:
        if len(cells) == len(names) and len(_filled(cells)) >= 3:
            raise InputError(
                f"line {line} of {source} looks like a header, but line {earlier} above it looks "
                f"like a triple; pass {option('skip_lines', line - 1)}, or "
                f"{option('header', False)}"
            )
    below = rows[at + 1 :]
    if options.columns:
        roles = list(options.columns)
    elif options.header and below and not looks_like_header(names):
        roles = _roles_from_cells(below, source)
        notes = _check_order(roles, below, source)
    elif (
        below
        and all(len(cells) == len(names) + 1 for _, cells in below)
        and _counts_up(_column(below, 0))
    ):
        roles, notes = roles_from_header((line, ["", *names]), below, source)  # R's row names
    else:
        roles, notes = roles_from_header(rows[at], below, source)
    above = ", and the lines above it were skipped" if at else ""
    notes.insert(0, f"Line {line} of {source} is a header{above}.")
    return Columns(tuple(roles), line + 1, names, notes=tuple(notes))


def is_comment(cells: list[str]) -> bool:
    return cells[0].startswith("#") and len(_filled(cells)) < 3


def detect_columns(rows: list[Row], options: ReadOptions, source: object) -> Columns:
    """From the first rows that are not empty."""
    start = [] if options.header is False else rows[:_HEADER_WITHIN]
    at = next((i for i, (_, cells) in enumerate(start) if looks_like_header(cells)), None)
    if at is not None or options.header:
        return _under_header(rows, at or 0, options, source)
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
    if options.header is None:
        notes += _check_first_row(rows, source)
    notes += _check_order(roles, rows, source)
    if "score" in roles:
        order = ",".join(role for role in roles if role != "empty")
        notes.append(f"{source} has no header and was read as {order}; --columns changes that.")
    return Columns(tuple(roles), first_line, None, promised, notes=tuple(notes))
