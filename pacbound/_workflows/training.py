"""One training run, with the losses that the theorems speak of."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import torch

from .._base.network import models
from .._base.version import VERSION
from .._base.writing import PathLike
from .._graphs.graph import TRUE, Graph, Ids, Scores
from .._graphs.reading import read_graph
from .fitting import fast_arithmetic
from .learning import Learner, margin_of
from .losses import Examples
from .network_bounds import Evidence, ladder_of
from .predictor import Predictor
from .presets import completed
from .progress import Progress, silent
from .saving import save
from .settings import TrainOptions
from .spec import ModelSpec
from .tasks import Task, after_shift_test, labelled_task, paper_task


@dataclass(frozen=True, eq=False)
class Run:
    """`gap` is `full_loss`, the error on the pool, less `margin_loss` on the training triples.

    Under the standard protocol both leave out the support, from which the graph is built.
    """

    predictor: Predictor
    options: TrainOptions
    margin_loss: float
    train_error: float
    full_loss: float
    unseen_error: float
    seconds_per_epoch: float
    epochs: int
    notes: tuple[str, ...]
    _pool: str = field(repr=False)
    _evidence: Evidence = field(repr=False)
    version: str = VERSION

    @property
    def model(self) -> "models.ReED":
        return self.predictor.model

    @property
    def gap(self) -> float:
        return self.full_loss - self.margin_loss

    @property
    def seed(self) -> int:
        return self.options.seed

    def to_dict(self) -> dict[str, Any]:
        plain = "margin_loss train_error full_loss unseen_error gap seconds_per_epoch epochs seed"
        bounds, notes = ladder_of(self.model, self._evidence)
        return {
            "kind": "train",
            **{name: getattr(self, name) for name in plain.split()},
            "pool": self._pool,
            "bounds": {form: bound.to_dict() for form, bound in bounds.items()},
            "evidence": self._evidence.model_dump(),
            "model": self.predictor.spec.model_dump(),
            "options": self.options.model_dump(mode="json"),
            "notes": [*self.notes, *notes],
            "version": self.version,
        }

    def save(self, folder: PathLike, overwrite: bool = False) -> None:
        save(folder, self.to_dict(), self.predictor, overwrite)


def examples_of(pool: Graph, rows: Ids) -> Examples:
    return Examples(pool.triples[rows], pool.labels[rows] == TRUE)


def evidence_of(
    task: Task, signed_margins: Scores, options: TrainOptions, independent_graph: bool = True
) -> Evidence:
    """From y·margin on the whole pool. A tie or NaN is an error."""
    split, margin = task.split, margin_of(options)
    checked = signed_margins[split.checked]
    return Evidence(
        train_size=len(checked),
        total_size=len(checked) + len(split.unseen),
        margin=margin,
        margin_loss=float(np.mean(~(checked > margin))),
        train_error=float(np.mean(~(checked > 0))),
        delta=options.delta,
        independent_graph=independent_graph,
        uniform=task.basis.is_uniform,
    )


def _task_of(graph: Graph, options: TrainOptions) -> Task:
    task = (paper_task if options.protocol == "paper" else labelled_task)(graph, options)
    # The model learns the checked labels, so its scores would show a shift in any split.
    tested = after_shift_test(task, scores=None)
    if tested.basis == task.basis:
        return task
    return replace(tested, notes=(*task.notes, f"No bound is proven: {tested.basis.withheld}."))


def train(
    graph: Any,
    spec: ModelSpec | Mapping[str, Any] | None = None,
    options: TrainOptions | Mapping[str, Any] | None = None,
    *,
    progress: Progress = silent,
    **changes: Any,
) -> Run:
    """Train on all the training labels. Keywords are fields of `TrainOptions`."""
    chosen = TrainOptions.of(options, **changes)
    model_spec, is_paper = completed(spec, chosen.protocol), chosen.protocol == "paper"
    task = _task_of(read_graph(graph), chosen)
    pool, split = task.pool, task.split
    training = examples_of(pool, np.concatenate([split.support, split.checked]))
    support = training if is_paper else examples_of(pool, split.support)
    trained = Learner(pool, model_spec, chosen, progress).learn(support, training)
    predictor = Predictor(trained.model, model_spec, pool.entities, pool.relations)
    if is_paper:
        with torch.no_grad(), fast_arithmetic():
            margins = trained.model.margins(trained.model.batch(pool.triples)).cpu().numpy()
    else:
        margins = predictor._exact.margins(pool.triples)
    signed = margins * task.signs
    evidence = evidence_of(task, signed, chosen, independent_graph=not is_paper)
    wrong = ~(signed > 0)
    return Run(
        predictor,
        chosen,
        evidence.margin_loss,
        evidence.train_error,
        float(wrong[task.covered[0]].mean()),
        float(wrong[split.unseen].mean()),
        trained.seconds_per_epoch,
        trained.choice.epochs or 0,
        task.notes,
        task.description,
        evidence,
    )
