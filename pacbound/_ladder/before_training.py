"""The theorems' statistics straight from a graph, before any training. No torch."""

from collections.abc import Mapping
from typing import Any

from .._base.errors import InputError
from .._designs.labelled import paper_task
from .._designs.task import Task
from .._formulas.bounds import check_form
from .._formulas.stats import Stats
from .._graphs.data import Data
from .._graphs.graph import TRUE
from .._readers.reading import as_graph
from .._settings.options import TrainOptions
from .._settings.protocols import paper_edges
from .._settings.spec import ModelSpec, layout_of
from .evidence import THEOREM_DESIGNS
from .layout_stats import layout_fields


def task_stats(task: Task, spec: ModelSpec, margin: float, form: str, delta: float) -> Stats:
    if spec.norm is None:
        raise InputError(
            "a bound before training needs a limit on the weights; set the spec's norm"
        )
    pool, train = task.pool, task.split.checked
    facts = pool.triples[train[pool.labels[train] == TRUE]]
    layout = layout_of(spec, pool, paper_edges(facts))
    try:
        max_norm = spec.norm if check_form(form) == "paper" else layout.general_norm(spec.norm)
    except ValueError as error:  # a user's own decoder or encoder has no such limit
        raise InputError(str(error)) from None
    return Stats(
        max_norm=max_norm,
        margin=margin,
        train_size=len(train),
        total_size=len(pool),
        delta=delta,
        uniform=task.why_unproven(THEOREM_DESIGNS) is None,
        **layout_fields(layout, form),
    )


def graph_stats(
    graph: Data,
    spec: ModelSpec | Mapping[str, Any],
    margin: float = 0.75,
    form: str = "paper",
    options: TrainOptions | Mapping[str, Any] | None = None,
) -> Stats:
    """The statistics that training under the paper's protocol would give, at the spec's norm.

    Args:
        graph: The triples, as anything that `read_graph` takes.
        spec: The model. It must set `norm`.
        margin: γ.
        form: That of the bound which they are for. A named model has other N_w and s in each.
        options: Sets delta, the seed and the kind of generated false triples. For a folder's own
            split, `assume_uniform` gives your word that it is a uniform draw.

    Returns:
        The statistics, for `td_bound` or `sm_bound`.

    Examples:
        >>> stats = pacbound.graph_stats("generated", {"layers": 2, "norm": 4})
        >>> stats.layers, stats.max_norm
        (2, 4.0)
    """
    chosen = TrainOptions.of(options)
    task = paper_task(as_graph(graph), chosen)
    return task_stats(task, ModelSpec.of(spec), margin, form, chosen.delta)
