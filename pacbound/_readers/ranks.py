"""A table of facts with the ranks that some model gave their heads and tails."""

import re

import numpy as np

from .._base.errors import InputError
from .._graphs.data import Data
from .._graphs.graph import Graph, Scores, where
from .headers import looks_like_header, roles_from_header
from .options import NAME_ROLES, ReadOptions
from .reading import read_graph, table_of

# The last two are ranks that only the training facts have filtered, as pacbound writes them.
RANK_COLUMNS = ("head_rank", "tail_rank", "head_fixed_rank", "tail_fixed_rank")
_NEEDED = "head, relation, tail, head_rank and tail_rank"


def _header(source: Data, options: ReadOptions) -> list[str]:
    table = table_of(source, options)
    if table is None:
        return []
    return table.header or next((x for _, x in table.sample() if looks_like_header(x)), [])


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
    """The facts, and each column of ranks that there is. An empty cell is the rank ∞."""
    header = _header(source, options)
    plain = [re.sub(r"[\W_]+", "_", name.strip().lower()) for name in header]
    places = {name: plain.index(name) for name in RANK_COLUMNS if name in plain}
    if options.columns or not places.keys() & set(RANK_COLUMNS[:2]):
        raise InputError(f"a table of ranks names its columns in a header: {_NEEDED}")
    roles = roles_from_header(header, [], "the table of ranks")
    names_only = [role if role in NAME_ROLES else "skip" for role in roles]
    ranks = {}
    # The one reader has one numeric column, so it reads the table once for each.
    for name, place in places.items():
        columns = [*names_only[:place], "score", *names_only[place + 1 :]]
        graph = read_graph(source, ReadOptions.of(options, columns=columns))
        ranks[name] = _checked_ranks(graph, name)
    return graph, ranks
