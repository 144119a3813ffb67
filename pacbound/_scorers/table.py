"""A model of which only a table of scores is known."""

from dataclasses import dataclass

import numpy as np

from .._graphs.graph import Graph, Scores, locate


@dataclass(frozen=True, eq=False)
class TableScorer:
    """`scores` has an entry per triple of `table`. Any other triple has no answer."""

    table: Graph
    scores: Scores

    def score(self, triples: Graph) -> Scores:
        if triples is self.table:
            return self.scores
        rows = locate(triples, self.table)
        return np.where(rows >= 0, self.scores[rows], np.nan)
