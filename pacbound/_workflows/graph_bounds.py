"""The theorems' statistics straight from a graph, before any training. No torch."""

from collections.abc import Mapping
from typing import Any

from .._base.errors import InputError
from .._formulas.bounds import check_form
from .._formulas.stats import Stats
from .._graphs.graph import TRUE
from .._graphs.reading import read_graph
from .layout_stats import layout_fields
from .settings import TrainOptions
from .spec import ModelSpec, layout_of
from .tasks import Task, paper_edges, paper_task


def task_stats(task: Task, spec: ModelSpec, margin: float, form: str, delta: float) -> Stats:
    if spec.norm is None:
        raise InputError(
            "a bound before training needs a limit on the weights; set the spec's norm"
        )
    pool, train = task.pool, task.split.checked
    facts = pool.triples[train[pool.labels[train] == TRUE]]
    layout = layout_of(spec, pool, paper_edges(facts))
    return Stats(
        max_norm=spec.norm if check_form(form) == "paper" else layout.general_norm(spec.norm),
        margin=margin,
        train_size=len(train),
        total_size=len(pool),
        delta=delta,
        **layout_fields(layout, form),
    )


def graph_stats(
    graph: Any,
    spec: ModelSpec | Mapping[str, Any],
    margin: float = 0.75,
    form: str = "paper",
    options: TrainOptions | Mapping[str, Any] | None = None,
) -> Stats:
    """The `Stats` that training under the paper's protocol would give, at the spec's norm.

    A named model has other N_w and s in each form. `options` sets delta, the seed and the kind of
    generated false triples.
    """
    chosen = TrainOptions.of(options)
    task = paper_task(read_graph(graph), chosen)
    return task_stats(task, ModelSpec.of(spec), margin, form, chosen.delta)
