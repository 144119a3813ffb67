"""The search for the network with the largest gap, beside a run."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import numpy as np
from pydantic import Field

from ..claims.learnt import Learnt
from ..core.model_spec import margin_of, model_name
from ..core.progress import Progress, silent
from ..core.records import Positive, Record, Size
from ..results.result import log_of
from ..results.run import Run, measured_network, run_from_margins

if TYPE_CHECKING:
    from ..learn.predictor import ReED


class _Search(Record):
    epochs: Size
    learning_rate: Annotated[Positive, Field(le=1)]


def worst_case(
    run: Run, *, epochs: int = 400, learning_rate: float = 0.01, progress: Progress = silent
) -> Run:
    """Search for the network with the largest gap, on a run's split, graph and architecture.

    Its norms stay within the run's limit, or without one within the run's own largest norm. No
    bound that uses only those facts can be lower than its gap. The search learns from the unseen
    labels, so the network is no model to use, and cannot be saved.

    Args:
        run: What `train` or `import_model` returned.
        epochs: The most steps of Adam, each on all the triples.
        learning_rate: Adam's initial rate, which then falls to 0 along a cosine.
        progress: Called with a stage's name, the steps done and the steps in all.

    Returns:
        A run of that network. Its gap is at least that of the given run.

    Examples:
        >>> run = pacbound.train("generated", {"width": 4, "norm": 4}, epochs=1)
        >>> pacbound.worst_case(run, epochs=50).gap > run.gap
        True
    """
    from ..learn.loop import Recipe
    from ..learn.norm_limit import NormLimit
    from ..learn.one_run import margins_under
    from ..learn.worst_case import worst_network

    search, start = (
        _Search.of(epochs=epochs, learning_rate=learning_rate),
        measured_network(run).model,
    )
    log, predictor, options = log_of(run), run.predictor, run.options
    model = worst_network(
        start,
        log.over(predictor.entities, predictor.relations),
        margin_of(options),
        NormLimit.of(start, predictor.spec.norm),
        Recipe(search.epochs, search.learning_rate, None, options.seed),
        progress,
    )
    learnt = Learnt.of(log.pool, np.arange(len(log.pool)), given=[log.pool])

    def as_run(network: "ReED") -> Run:
        found = replace(predictor, model=network, learnt=learnt)
        return run_from_margins(
            log,
            margins_under(options.protocol, found, log.pool),
            options,
            run.evidence.independent_graph,
            is_worst_case=True,
            _predictor=found,
            _subject=f"the worst case of {model_name(predictor.spec)}",
        )

    # The search may shrink the starting weights and end at a smaller gap. Keep the original then.
    return worst if (worst := as_run(model)).gap >= run.gap else as_run(start)
