"""Reading the pool to draw from, with its training triples and scores."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..claims.disagreements import disagreements_of, rules_under
from ..claims.draw_records import readings_of
from ..claims.guards import check_names, is_trained_on, spelt_alike
from ..core.errors import InputError, option
from ..core.graph import Data, Graph, Mask, locate, marked_as_training, noted, with_files
from ..core.progress import Progress
from ..core.splits import in_order
from ..files.draw_files import pool_from
from ..readers.context import Names, readable_names
from ..readers.reading import as_pool
from .options import Request


@dataclass(frozen=True, eq=False)
class Pool:
    """The triples to draw from, with how they were read and which are training triples.

    `graph` is in canonical order. `source` is what it was read from, and `readings` has the reading
    options by file name. `is_known` marks the triples that the model was trained on.

    When two models are compared, `graph` holds only their disagreements. `answered` then holds all
    the triples that the models answer, and `known_agreements` counts the training triples on which
    they agree. Otherwise both are None.
    """

    graph: Graph
    source: Data
    readings: dict[str, dict[str, Any]]
    is_known: Mask
    known_agreements: int | None = None
    training: Graph | None = None
    keeps_literals: bool = False
    answered: Graph | None = None

    @property
    def size(self) -> int:
        """The number of triples that the model was not trained on."""
        return int((~self.is_known).sum())


def column_names(show: str | Sequence[str] | None) -> Sequence[str] | None:
    """Return the column names that the `show` option lists. The text "none" means no columns."""
    if not isinstance(show, str):
        return show
    return () if show == "none" else [name.strip() for name in show.split(",")]


def pool_of(
    source: Data, request: Request, training: Data | None, against: Data | None, draw: Path | None
) -> Pool:
    """Read the pool to draw from, and mark the triples that the model was trained on.

    With `against`, the pool holds the triples on which the two models disagree. The pool's graph
    carries any notes, and lists the training triples' files among its own.
    """
    graph, answered = in_order(pool_from(source, draw)), None
    readings, literals = readings_of(graph), bool(graph.source.reading.get("literals"))
    if against is not None:
        second = pool_from(against, draw)
        found = disagreements_of(graph, second, rules_under(request, draw))
        graph, answered, readings = found.triples, found.pool, readings_of(graph, second)
    elif request.second_threshold is not None:
        raise InputError(
            f"{option('second_threshold')} is for a second model; give its file with "
            f"{option('against')}, or omit it"
        )
    is_known, agreements = marked_as_training(graph), None if answered is None else 0
    if training is None:
        return Pool(graph, source, readings, is_known, agreements, None, literals, answered)
    learnt = as_pool(training, literals=True)
    graph = noted(graph, *check_names(*spelt_alike(learnt, answered or graph)))
    if answered is None:
        is_known = is_known | is_trained_on(graph, learnt)
    else:
        is_trained = is_trained_on(answered, learnt)
        is_known = is_trained[locate(graph, answered)]
        agreements = int(is_trained.sum() - is_known.sum())
    graph = with_files(graph, *learnt.source.files)
    return Pool(graph, source, readings, is_known, agreements, learnt, literals, answered)


def ranked_pool(pool: Pool, progress: Progress) -> Pool:
    """Return the pool with scores, which a draw for a precision needs to order its triples.

    If the pool has none, a link predictor is trained on the training triples to give them.
    """
    graph = pool.graph
    if graph.scores is not None:
        return pool
    if pool.training is None:
        raise InputError(
            f"{graph.name} has no score column to order it by; call it score in the header, or "
            f"give your graph with {option('training')}, and pacbound will learn the scores"
        )
    from ..learn.link_predictor import candidate_scores

    note = f"The scores were learnt from {pool.training.name}. The draw's record keeps them."
    scores = candidate_scores(pool.training, graph, progress)
    return replace(pool, graph=noted(replace(graph, scores=scores), note))


def names_for(names: Names | Sequence[Names], graph: Graph) -> tuple[dict[str, str], list[Path]]:
    """Return the readable names for a graph, and the files that they were read from."""
    tables: list[Any] = list(names) if isinstance(names, list | tuple) else [names]
    files = [Path(table) for table in tables if isinstance(table, str | os.PathLike)]
    return readable_names(tables, graph), files
