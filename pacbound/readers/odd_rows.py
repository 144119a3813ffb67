"""Signs, in a graph that has been read, that some of its rows or names are something else."""

import re

import numpy as np
from numpy.typing import NDArray

from ..core.errors import InputError, option, shown
from ..core.graph import Graph, where
from .headers import is_vague, looks_like_header, role_named
from .read_options import NAME_ROLES, ReadOptions

_BRACKETS = {"(": ")", "[": "]", "{": "}", "<": ">"}
_LIST_MARK = re.compile(r"\s*([-*•]|\d+[.)])\s")


class DoubtfulHeader(InputError):
    """The file can be read as it is with `header=False`."""


def _lone_rows(graph: Graph) -> NDArray[np.bool_]:
    """Which rows share no name with any other."""
    heads, relations, tails = graph.triples.T
    uses = np.bincount(graph.triples[:, ::2].ravel())
    return (uses[heads] == 1) & (uses[tails] == 1) & (np.bincount(relations)[relations] == 1)


def refuse_lone_first_row(graph: Graph, options: ReadOptions) -> None:
    """A first row whose names never return, where others' do, may be a header in any language."""
    if options.header is not None or graph.source.has_header or graph.source.lines is None:
        return
    relations = graph.triples[:, 1]
    if len(graph) < 4 or (relations[1:] == relations[0]).any():
        return
    is_lone = _lone_rows(graph)
    if is_lone[0] and 4 * is_lone[1:].sum() < len(graph):
        raise DoubtfulHeader(
            f"{where(graph, 0)}, {shown(graph.names([0])[0])}, looks like a header, since it is "
            f"unlike all other rows, such as {shown(graph.names([1])[0])}. If it is one, pass "
            f"{option('header', True)}; if it is a triple, {option('header', False)}"
        )


def refuse_later_header(graph: Graph, options: ReadOptions) -> None:
    """Batches that were joined may each have their own order."""
    named = [i for i, name in enumerate(graph.relations) if len(name) > 2 and role_named(name)]
    if options.header is False or not named:
        return
    rows = np.flatnonzero(np.isin(graph.triples[:, 1], named))
    heads = [i for i in np.unique(graph.triples[rows, 0]).tolist() if role_named(graph.entities[i])]
    is_lone = _lone_rows(graph)
    for row in rows[np.isin(graph.triples[rows, 0], heads) | is_lone[rows]].tolist():
        cells = graph.names([row])[0]
        names_the_relation = role_named(cells[1]) == "relation" and not is_vague(cells[1])
        if looks_like_header(cells) or (row > 0 and is_lone[row] and names_the_relation):
            raise InputError(
                f"{where(graph, row)}, {shown(cells)}, is a header unlike the first line, so the "
                "rows below it may be in another order; give each batch the same header. If it "
                f"is a triple, take any header out and pass {option('header', False)}"
            )


def refuse_wrapped_rows(graph: Graph) -> None:
    """As Python prints tuples: the first name of every row opens a bracket that the last closes."""

    def is_wrapped(head: str, _: str, tail: str) -> bool:
        opening = re.sub(r"^[-*\d.\s]*", "", head)[:1]
        closing = _BRACKETS.get(opening, "")
        return bool(closing) and closing not in head and tail.rstrip(" ,;.").endswith(closing)

    first = graph.names(slice(20))
    if all(is_wrapped(*triple) for triple in first):
        raise InputError(
            f"the rows of {graph.name} are wrapped in brackets, as in {shown(first[0])}; take "
            "those out, with any single quotes. If they belong to the names, pass "
            f"{option('columns', ','.join(NAME_ROLES))}"
        )


def refuse_list_items(graph: Graph) -> None:
    """As a language model writes them: each row opens with a bullet or its number."""
    first = graph.names(slice(20))
    if all(_LIST_MARK.match(head) and not _LIST_MARK.match(tail) for head, _, tail in first):
        raise InputError(
            f"the rows of {graph.name} are items of a list, as in {shown(first[0])}; take out "
            "their bullets or numbers. If those belong to the names, pass "
            f"{option('columns', ','.join(NAME_ROLES))}"
        )


def refuse_only_zeros(source: str, roles: list[str]) -> None:
    skipping = ",".join(role if role in NAME_ROLES else "skip" for role in roles)
    raise InputError(
        f"{source} has no header, and its last column is the same number in every row. If that "
        f"makes every triple false, pass {option('columns', ','.join(roles))}; if it is something "
        f"else, {option('columns', skipping)}"
    )
