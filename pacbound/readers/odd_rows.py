"""Check a graph that has been read for rows that are really headers, or that carry markup."""

import re

import numpy as np

from ..core.errors import InputError, option, shown
from ..core.graph import Graph, Mask, where
from .headers import looks_like_header, names_the_relation, role_named
from .read_options import ReadOptions

_BRACKETS = {"(": ")", "[": "]", "{": "}", "<": ">"}
_LIST_MARK = re.compile(r"\s*([-*•]|\d+[.)])\s")


class DoubtfulHeader(InputError):
    """The first row may be a header. If it is a triple, `header=False` reads the file."""


def _lone_rows(graph: Graph) -> Mask:
    """Return a mask of the rows that share no entity and no relation with any other row."""
    heads, relations, tails = graph.triples.T
    uses = np.bincount(graph.triples[:, ::2].ravel())
    own = 1 + (heads == tails)
    return (uses[heads] == own) & (uses[tails] == own) & (np.bincount(relations)[relations] == 1)


def refuse_lone_first_row(graph: Graph, options: ReadOptions) -> None:
    """Raise `DoubtfulHeader` if the first row is so unlike the others that it may be a header.

    It is suspect if its names occur in no other row while most rows do share names, which detects a
    header in any language. It is also suspect if its relation occurs nowhere else and is a word
    such as "predicate".
    """
    if options.header is not None or graph.source.has_header or graph.source.lines is None:
        return
    relations, first = graph.triples[:, 1], graph.names([0])[0]
    if len(graph) < 4 or (relations[1:] == relations[0]).any():
        return
    is_lone = _lone_rows(graph)
    if names_the_relation(first[1]) or (is_lone[0] and 4 * is_lone[1:].sum() < len(graph)):
        raise DoubtfulHeader(
            f"{where(graph, 0)}, {shown(first)}, looks like a header, since it is "
            f"unlike all other rows, such as {shown(graph.names([1])[0])}. If it is one, pass "
            f"{option('header', True)}; if it is a triple, {option('header', False)}"
        )


def refuse_later_header(graph: Graph, options: ReadOptions) -> None:
    """Raise an error if a row that was read as a triple looks like another header.

    That happens when batches are joined into one file, and each batch may have its own order of
    columns.
    """
    named = [i for i, name in enumerate(graph.relations) if len(name) > 2 and role_named(name)]
    if options.header is False or not named:
        return
    rows = np.flatnonzero(np.isin(graph.triples[:, 1], named))
    heads = [i for i in np.unique(graph.triples[rows, 0]).tolist() if role_named(graph.entities[i])]
    is_lone = _lone_rows(graph)
    for row in rows[np.isin(graph.triples[rows, 0], heads) | is_lone[rows]].tolist():
        cells = graph.names([row])[0]
        if looks_like_header(cells) or (row > 0 and is_lone[row] and names_the_relation(cells[1])):
            raise InputError(
                f"{where(graph, row)}, {shown(cells)}, is a header unlike the first line, so the "
                "rows below it may be in another order; give each batch the same header. If it "
                f"is a triple, take any header out and pass {option('header', False)}"
            )


def refuse_marked_up_rows(graph: Graph, roles: list[str]) -> None:
    """Raise an error if the first 20 rows are all in brackets, like tuples, or are list items."""

    def markup(head: str, _: str, tail: str) -> str:
        """Return a phrase for the row's brackets or list marker, or "" if it has neither."""
        closing = _BRACKETS.get(re.sub(r"^[-*\d.\s]*", "", head)[:1], "")
        if closing and closing not in head and tail.rstrip(" ,;.").endswith(closing):
            return "wrapped in brackets"
        is_item = _LIST_MARK.match(head) and not _LIST_MARK.match(tail)
        return "items of a list" if is_item and not graph.source.has_header else ""

    first = graph.names(slice(20))
    if all(kinds := [markup(*triple) for triple in first]):
        raise InputError(
            f"the rows of {graph.name} are {kinds[0]}, as in {shown(first[0])}; take out the "
            "brackets, single quotes, bullets or numbers. If those belong to the names, pass "
            f"{option('columns', ','.join(roles))}"
        )
