"""One training run, with the losses that the theorems speak of."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from .._base.arithmetic import fast_arithmetic
from .._base.errors import InputError
from .._base.progress import Progress, silent
from .._base.records import refuse_unused
from .._base.spelling import option
from .._base.version import VERSION
from .._base.writing import PathLike
from .._designs.guards import after_shift_test
from .._designs.labelled import labelled_task, paper_task
from .._designs.task import Task
from .._formulas.bounds import Bound, summary_of
from .._formulas.stats import Stats
from .._graphs.data import Data
from .._graphs.graph import Graph, Scores
from .._ladder.evidence import THEOREM_DESIGNS, Evidence, evidence_of
from .._ladder.measured import Measured, ladder_of
from .._ladder.penalty import bound_penalty
from .._learning.learner import Learner
from .._learning.losses import Penalty, examples_of
from .._methods.observing import errors_of
from .._readers.reading import as_graph
from .._reports.cards import run_card
from .._scorers.network import Predictor, ReED
from .._settings.options import TrainOptions
from .._settings.protocols import completed_spec, margin_of
from .._settings.spec import ModelSpec
from .._storage.folder import replaced_files, save_folder
from .._storage.protecting import protect
from .._storage.results import TrainRecord


@dataclass(frozen=True, eq=False)
class Run:
    """A trained network with its measured losses.

    Under the standard protocol the losses leave out the support, from which the graph is built.

    Attributes:
        predictor: The network, with its names.
        options: Those that it was trained with.
        margin_loss: L_γ on the training triples.
        train_error: The error on them.
        full_loss: The error on the pool.
        unseen_error: The error on its held-back part.
        seconds_per_epoch: The median.
        epochs: How many there were; 0 for an imported model.
        notes: What was skipped, chosen or noticed on the way.
        pool: In words, the triples.
        evidence: What the theorems need to know of the run.
        version: Of the pacbound that trained it.

    Examples:
        >>> run = pacbound.train("generated", {"width": 4}, epochs=1)
        >>> run.gap == run.full_loss - run.margin_loss
        True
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
    pool: str = field(repr=False)
    evidence: Evidence = field(repr=False)
    _files: tuple[Path, ...] = field(repr=False)
    version: str = VERSION

    @property
    def model(self) -> ReED:
        """The predictor's network."""
        return self.predictor.model

    @property
    def gap(self) -> float:
        """The measured gap, which the theorems limit."""
        return self.full_loss - self.margin_loss

    @property
    def seed(self) -> int:
        """Of the random choices."""
        return self.options.seed

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return record_of(self).model_dump()

    def save(self, folder: PathLike, overwrite: bool = False) -> None:
        """Write the result and the model into `folder`, which must be empty or `overwrite`."""
        protect(replaced_files(folder), self._files)
        save_folder(folder, record_of(self), self.predictor, overwrite)

    def _repr_html_(self) -> str:
        return run_card(record_of(self))


def record_of(run: Run) -> TrainRecord:
    bounds, ladder_notes = ladder_of(run.model, run.evidence)
    return TrainRecord(
        margin_loss=run.margin_loss,
        train_error=run.train_error,
        full_loss=run.full_loss,
        unseen_error=run.unseen_error,
        gap=run.gap,
        seconds_per_epoch=run.seconds_per_epoch,
        epochs=run.epochs,
        seed=run.seed,
        pool=run.pool,
        bounds={form: summary_of(bound) for form, bound in bounds.items()},
        evidence=run.evidence,
        model=run.predictor.spec,
        options=run.options,
        notes=[*run.notes, *ladder_notes],
        version=run.version,
    )


def train_task(graph: Graph, options: TrainOptions) -> Task:
    task = (
        paper_task(graph, options) if options.protocol == "paper" else labelled_task(graph, options)
    )
    # The model learns the checked labels, so its scores would show a shift in any split.
    task = replace(after_shift_test(task, model=None), files=graph.source.files)
    reason = task.why_unproven(THEOREM_DESIGNS)
    if reason and options.assume_uniform:  # the user expects a proof, and should hear why not
        return replace(task, notes=(*task.notes, f"No bound is proven: {reason}."))
    return task


def _single_precision_margins(model: ReED, pool: Graph) -> Scores:
    """As the authors measure them."""
    with torch.no_grad(), fast_arithmetic():
        margins: Scores = model.margins(model.batch(pool.triples)).cpu().numpy()
    return margins


def run_of(
    task: Task,
    predictor: Predictor,
    margins: Scores,
    options: TrainOptions,
    independent_graph: bool,
) -> Run:
    """From the predictor's margins on the whole pool, with no epochs."""
    evidence = evidence_of(task, margins, margin_of(options), independent_graph)
    errors = errors_of(task, margins)
    return Run(
        predictor=predictor,
        options=options,
        margin_loss=evidence.margin_loss,
        train_error=evidence.train_error,
        full_loss=float(errors[task.covered].mean()),
        unseen_error=float(errors[task.split.unseen].mean()),
        seconds_per_epoch=0,
        epochs=0,
        notes=task.notes,
        pool=task.description,
        evidence=evidence,
        _files=task.files,
    )


def _penalty(spec: ModelSpec, options: TrainOptions) -> Penalty | None:
    if not options.penalty:
        return None
    if spec.norm and spec.normalise == "exact":
        raise InputError(
            f"every matrix is rescaled to the norm {spec.norm:g}, so {option('penalty')} cannot "
            f"lower it; pass {option('normalise', 'clip')} too"
        )
    return lambda model: options.penalty * bound_penalty(model, margin_of(options))


def run_train(task: Task, spec: ModelSpec, options: TrainOptions, progress: Progress) -> Run:
    pool, split, is_paper = task.pool, task.split, options.protocol == "paper"
    training = examples_of(pool, np.concatenate([split.support, split.checked]))
    support = training if is_paper else examples_of(pool, split.support)
    learner = Learner(pool, spec, options, progress, _penalty(spec, options))
    trained = learner.learn(support, training)
    if is_paper:
        margins = _single_precision_margins(trained.predictor.model, pool)
    else:
        margins = trained.predictor.score(pool)
    run = run_of(task, trained.predictor, margins, options, independent_graph=not is_paper)
    return replace(
        run, seconds_per_epoch=trained.seconds_per_epoch, epochs=trained.choice.epochs or 0
    )


def train(
    graph: Data,
    spec: ModelSpec | Mapping[str, Any] | None = None,
    options: TrainOptions | Mapping[str, Any] | None = None,
    *,
    progress: Progress = silent,
    **changes: Any,
) -> Run:
    """Train once on all the training labels, and measure the gap.

    Args:
        graph: The labelled triples, as anything that `read_graph` takes.
        spec: The model. What it leaves unset follows the protocol.
        options: A `TrainOptions`, or a dict of its fields.
        progress: Called with a stage's name, the steps done and the steps in all.
        **changes: Fields of `TrainOptions`. One that would have no effect is refused.

    Returns:
        The network with its losses.

    Examples:
        >>> run = pacbound.train("generated", pacbound.ModelSpec.preset("transe"), epochs=2)
        >>> run.epochs, run.predictor.spec.decoder
        (2, 'transe')
    """
    chosen = TrainOptions.of(options, **changes)
    model_spec = completed_spec(spec, chosen.protocol)
    task = train_task(as_graph(graph), chosen)
    refuse_unused(chosen, changes, task.unused)
    return run_train(task, model_spec, chosen, progress)


def _measured(run: Run) -> Measured:
    if not (hasattr(run, "evidence") and hasattr(run, "model")):
        raise InputError(
            f"expected a run, got a {type(run).__name__}; for a model that you trained yourself, "
            "import_model(model, data) gives one"
        )
    return Measured(run.model, run.evidence)


def run_stats(run: Run, form: str = "paper") -> Stats:
    """The statistics of a trained network.

    Args:
        run: What `train` or `import_model` returned.
        form: That of the bound which they are for. A named model has other N_w and s in each.

    Returns:
        The statistics, for `td_bound` or `sm_bound`.

    Examples:
        >>> run = pacbound.train("generated", {"width": 4}, epochs=1)
        >>> pacbound.sm_bound(pacbound.run_stats(run, "explicit"), "explicit").proven
        True
    """
    return _measured(run).stats(form)


def layerwise_bound(run: Run) -> Bound:
    """The explicit form's proof, with the trained network's own norms in every layer.

    Args:
        run: What `train` or `import_model` returned.

    Returns:
        The bound, which is tighter than the explicit one.

    Examples:
        >>> run = pacbound.train("generated", {"width": 4}, epochs=1)
        >>> explicit = pacbound.sm_bound(pacbound.run_stats(run, "explicit"), "explicit")
        >>> pacbound.layerwise_bound(run).gap < explicit.gap
        True
    """
    return _measured(run).bound("layerwise")
