"""Read a table of facts with the ranks that a model gave their heads and tails.

A fact's two ranks may be in one row or in two. With two rows, either a column says which side each
row ranks, or the row for the head has the fact reversed. Every layout is converted to one rank for
each fact and side.
"""

import os
import re
from collections import Counter, defaultdict
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa

from ..core.errors import InputError, option, shown
from ..core.graph import FALSE, TRUE, UNSURE, Data, Graph, Mask, Scores, locate, where, with_source
from ..core.merging import renamed, without_repeats
from .cells import distinct_cells, is_number, read_numbers
from .columns import columns_of
from .headers import Columns, looks_like_header, plain_name, role_named
from .read_options import NAME_ROLES, RANK_ROLES, ReadOptions
from .reading import table_of
from .regular import regular_rows
from .rows import Table
from .table import checked_rows, rows_of

CHECKSUM_COLUMN = "training_checksum"
# Maps each numeric column to what it means in a row for the other side, where head and tail swap.
# The fixed ranks are written by pacbound, and are filtered by the training facts only.
_MIRRORS = {CHECKSUM_COLUMN: CHECKSUM_COLUMN} | {
    f"{own}_{kind}": f"{other}_{kind}"
    for kind in ("rank", "fixed_rank")
    for own, other in (("head", "tail"), ("tail", "head"))
}
_LAYOUT = (
    "a table of ranks has the columns head, relation and tail, and then head_rank and tail_rank, "
    "or rank and a column side that says head or tail"
)
_SIDES = {"sp": "tail", "po": "head", "forward": "tail", "backward": "head"}
_METRIC = re.compile(r"(is|head|tail)?(hits?(at)?\d*|(h|top)\d+|m?rr|reciprocalrank)(head|tail)?")


def _side(text: str) -> str | None:
    """Return "head" or "tail" for a text such as subject_rank or head-batch, or else None."""
    word = re.sub("ranks?|filtered|batch|predict(ion)?|[^a-z0-9]", "", text.lower())
    return side if (side := _SIDES.get(word) or role_named(word)) in ("head", "tail") else None


def _in_turn(places: list[int]) -> dict[int, str]:
    """Return a guessed role by column position: head and tail rank, or tail rank for one column."""
    return dict(zip(places, RANK_ROLES[-len(places) :], strict=False))


def _columns(table: Table, options: ReadOptions) -> Columns:
    """Find the columns of ranks, and any column that says which side was ranked.

    If the side of a column had to be guessed, the result has a `question` for the user.
    """
    start = [cells for _, cells in table.sample()[:100]]
    is_headed = table.header or options.columns or any(map(looks_like_header, start))
    if not is_headed and any(map(is_number, start[0][3:])):
        numbers = {i for cells in start for i, x in enumerate(cells) if i > 2 and is_number(x)}
        guess = _in_turn(sorted(numbers))
        order = [*NAME_ROLES, *(guess.get(i, "skip") for i in range(3, len(start[0])))]
        raise InputError(
            f"{table.name} has no header that says which side each rank is of, as in "
            f"{shown(start[0], 200)}; give the roles in turn, as in "
            + option("columns", ",".join(order))
        )
    columns = columns_of(table, options)
    names, question = [*map(plain_name, columns.names)], None
    body = regular_rows(table, columns)
    own = {plain_name(name): name for name in _MIRRORS if name not in RANK_ROLES}
    unused = [i for i in columns.unread() if _METRIC.fullmatch(names[i])]
    unused += [i for i, role in enumerate(columns.roles) if role == "score"]
    numbered = {i: own[name] for i, name in enumerate(names) if name in own}
    columns = columns.with_roles(dict.fromkeys(unused, "unused") | numbered)
    sides = [i for i in columns.unread() if (x := {*body.first_values(i)}) and all(map(_side, x))]
    if not {*RANK_ROLES} & {*columns.roles}:
        found = [i for i in columns.unread() if "rank" in names[i]]
        raw = [i for i in found if re.search("raw|unfiltered", names[i])]
        if found != raw:  # ignore raw ranks, since the limits are about filtered ranks
            columns, found = (
                columns.with_roles(dict.fromkeys(raw, "unused")),
                sorted({*found} - {*raw}),
            )
        guess = {i: f"{side}_rank" for i in found if (side := _side(columns.names[i]))}
        if not guess or len({*guess.values()}) < len(guess):
            guess, example = _in_turn(found), option("columns", "head_rank=NAME,tail_rank=NAME")
            advice = columns.advice(guess) if guess else example
            question = f"{_LAYOUT}; say which side a column of {table.name} ranks, as in {advice}"
        if not guess:
            raise InputError(question)
        question = None if sides and [names[i] for i in found] == ["rank"] else question
        columns = columns.with_roles(guess)
    ranked = [i for i, role in enumerate(columns.roles) if role in RANK_ROLES]
    if sides and len(ranked) == 1 and names[ranked[0]] not in map(plain_name, RANK_ROLES):
        columns = columns.with_roles({ranked[0]: "tail_rank", sides[0]: "side"})
    return replace(columns, question=question)


def _numbers(rows: Graph, cells: dict[str, pa.Array], options: ReadOptions) -> dict[str, Scores]:
    """Parse and check each column of ranks, with ∞ for an empty cell."""
    lines, found = np.asarray(rows.source.lines), {}
    texts = [(x.strip(), line) for y in cells.values() for x, line in distinct_cells(y, lines)[0]]
    # If other ranks are written as integers, 1.000 is more likely a thousand than one.
    if not options.decimal and any(text.isdecimal() for text, _ in texts):
        for text, line in (x for x in texts if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", x[0])):
            raise InputError(
                f"line {line} of {rows.name} has the rank {shown(text)}, whose mark may separate "
                "thousands; write it without one, or pass "
                f"{option('decimal', 'comma' if '.' in text else 'point')} if it does, and "
                f"{option('decimal', 'point' if '.' in text else 'comma')} if it marks decimals"
            )
    for name, own in cells.items():
        ranks = found[name] = np.nan_to_num(
            read_numbers(own, lines, rows.name, options), True, np.inf, np.inf
        )
        for row in np.flatnonzero((ranks < 1) | (2 * ranks != np.round(2 * ranks)))[:1].tolist():
            raise InputError(
                f"{where(rows, row)} has the {name} {ranks[row]:g}, and a rank is a whole number "
                "or a half, from 1 up; give ranks, not their reciprocals, without a thousands "
                "separator, and add 1 if they count from 0"
            )
    return found


def _true_facts(rows: Graph, ranks: list[Scores], columns: Columns) -> Graph:
    """Return the rows as true facts, and raise an error if any is labelled false or unsure.

    The exception is a column such as "correct" that only says whether the rank is 1, which is
    ignored. Rows are never dropped: if the column judges the model, that would drop its misses.
    """
    is_denied = np.isin(rows.labels, (FALSE, UNSURE))
    if not is_denied.any():
        return rows
    place = columns.roles.index("label" if "label" in columns.roles else "negated")
    name, reciprocals = columns.names[place], np.mean(np.reciprocal(ranks), 0)
    if "correct" in plain_name(name) and any(np.array_equal(x > 1, is_denied) for x in ranks):
        note = f"The column {shown(name)} of {rows.name} only says whether the rank is 1."
        return replace(rows, labels=np.full_like(rows.labels, TRUE), notes=(*rows.notes, note))
    remedy = "take them out"
    if reciprocals[is_denied].mean() < reciprocals.mean() or is_denied.all():
        remedy = (
            f"if that means that the model missed them, pass {columns.advice({place: 'skip'})}; "
            "take them out only if the facts themselves are false"
        )
    raise InputError(
        f"{is_denied.sum():,} rows are labelled false or unsure, first "
        f"{where(rows, int(is_denied.argmax()))}, and only true facts are ranked; {remedy}"
    )


def _undo_reversals(rows: Graph) -> tuple[Graph, Mask]:
    """Rewrite the rows that use an inverse relation as forward facts, and return a mask too.

    The mask marks the rewritten rows. Nothing is rewritten unless most facts also occur reversed.
    Which relation is the inverse of which is inferred from the rows, since tools name inverses in
    many ways, or only by an id.
    """
    by_ends, forward, paired = defaultdict(set), {}, set[str]()
    for head, relation, tail in rows.names():
        by_ends[head, tail].add(relation)
    votes = Counter(
        (own, other)
        for (head, tail), relations in by_ends.items()
        for other in by_ends.get((tail, head), ())
        for own in relations
        if (len(own), own) < (len(other), other)
    )
    for own, other in sorted(votes, key=lambda x: (-votes[x], x[0] not in x[1], x)):
        if paired.isdisjoint((own, other)):
            forward[other], paired = own, paired | {own, other}
    if 4 * sum(votes[x, y] for y, x in forward.items()) <= sum(map(len, by_ends.values())):
        forward = {}
    is_turned = np.array([name in forward for name in rows.relations])[rows.triples[:, 1]]
    rows = replace(rows, triples=np.where(is_turned[:, None], rows.triples[:, ::-1], rows.triples))
    return renamed(rows, str, lambda name: forward.get(name, name)), is_turned


def _by_fact(
    rows: Graph, facts: Graph, ranks: dict[str, Scores], is_mirrored: Mask, keeps_worst: bool
) -> dict[str, Scores]:
    """Return each column of ranks with one entry per fact, in the order of `facts`.

    `is_mirrored` marks the rows in which the head's and the tail's columns swap their meaning.
    Raise an error if a fact lacks a side that other facts have, or has two different ranks for one
    side. With `keeps_worst`, the worse of two ranks is kept instead.
    """
    places, found = locate(rows, facts), {}
    for name, mirror in _MIRRORS.items():
        own = np.where(is_mirrored, ranks.get(mirror, np.nan), ranks.get(name, np.nan))
        if np.isnan(own).all():
            continue
        worst = found[name] = np.full(len(facts), np.nan)
        np.fmax.at(worst, places, own)
        for row in np.flatnonzero(np.isnan(worst[places]))[:1].tolist():
            raise InputError(
                f"the fact on {where(rows, row)} has no row for its {name}, as other facts have; "
                "add that row, with an empty rank if the model missed it"
            )
        for row in np.flatnonzero((own < worst[places]) & (not keeps_worst))[:1].tolist():
            other = np.argmax((places == places[row]) & (own > own[row]))
            lines = np.sort(np.asarray(rows.source.lines)[[row, other]])
            raise InputError(
                f"lines {lines[0]} and {lines[1]} of {rows.name} give one fact a different {name}, "
                f"and the better one is never chosen; give one rank for each side: {_LAYOUT}"
            )
    return found


def _agree(rows: Graph, ranks: dict[str, Scores], is_mirrored: Mask) -> bool:
    """Return whether the rows give each fact exactly one rank for each side."""
    try:
        _by_fact(rows, without_repeats(rows), ranks, is_mirrored, keeps_worst=False)
    except InputError:
        return False
    return True


def read_ranks(source: Data, options: ReadOptions) -> tuple[Graph, dict[str, Scores]]:
    """Return the distinct facts, and the table's columns of ranks with one entry per fact.

    An empty cell is the rank ∞. The checksum of the training facts is among the columns, if
    pacbound wrote one.
    """
    if (table := table_of(source, options)) is None:
        raise InputError(_LAYOUT)
    ranked = _columns(table, options)
    body, columns = checked_rows(table, ranked)
    rows, roles = rows_of(body, columns, options), columns.roles
    cells = dict(zip(roles, body.cells, strict=True))
    ranks = _numbers(rows, {x: cells[x] for x in _MIRRORS if x in roles}, options)
    rows = _true_facts(rows, [ranks[x] for x in RANK_ROLES if x in roles], columns)
    is_head = np.zeros(len(rows), bool)
    if "side" in roles:
        sides = [*map(cache(_side), cells["side"].to_pylist())]
        if None in sides:
            raise InputError(f"{where(rows, sides.index(None))} names no side; write head or tail")
        is_head = np.array(sides) == "head"
    has_both_sides = {*RANK_ROLES} <= {*roles} or len(np.unique(is_head)) == 2
    turned, is_turned = _undo_reversals(rows)
    # A table that already gives both sides needs no reversed rows. Rows that look reversed then
    # count as repeats of a fact only if the ranks agree. pacbound's own tables are never treated as
    # having reversed rows.
    if "version" in roles or (has_both_sides and not _agree(turned, ranks, is_head ^ is_turned)):
        turned, is_turned = rows, np.zeros(len(rows), bool)
    notes = []
    if is_turned.any():
        notes.append(f"{is_turned.sum():,} rows of {table.name} were read as reversed facts.")
    if is_head.any():
        name = shown(columns.names[roles.index("side")])
        notes.append(f"The column {name} of {table.name} was read as the side that was ranked.")
    facts = without_repeats(turned)
    ranks = _by_fact(turned, facts, ranks, is_head ^ is_turned, options.merge_scores == "max")
    if question := ranked.question or columns.question:
        raise InputError(question)
    if notes:
        facts = replace(facts, notes=(*rows.notes, *notes))
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser().resolve()
        facts = with_source(facts, origin=str(path), files=(path,))
    return with_source(facts, reading=options.model_dump(exclude_defaults=True)), ranks
