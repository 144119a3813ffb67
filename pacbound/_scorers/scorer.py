"""The one thing that pacbound asks of a model."""

from typing import Protocol

from .._graphs.graph import Graph, Scores


class Scorer(Protocol):
    def score(self, triples: Graph) -> Scores:
        """A number per triple, higher for a likelier one, and NaN where the model has no answer.

        A method reads it as a margin: above 0 accepts, under 0 rejects, and all else is an error.
        """
        ...
