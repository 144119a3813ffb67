"""One training run, with the losses that the theorems speak of. Only the work needs torch."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ..claims.claim import Claim
from ..claims.classifier import errors_of
from ..claims.learnt import Learnt
from ..claims.log import Log
from ..core.errors import InputError
from ..core.graph import Data, Graph, Scores
from ..core.model_spec import ModelSpec, completed_spec, margin_of, model_name
from ..core.numbers import share_text
from ..core.options import TrainOptions
from ..core.progress import Progress, silent
from ..core.records import refuse_unused
from ..files.folder import WITNESS, provenance_of
from ..learn.committee import kept_witness, witness_bytes
from ..readers.read_options import ReadOptions
from ..readers.reading import as_graph
from ..report.text import Report
from ..theory.bounds import Bound
from ..theory.ladder import BY_WEIGHTS, Measured, evidence_of
from ..theory.statistics import Evidence, Stats
from ..theory.witness import FEWEST_TRAINING_TRIPLES, witness_log, witnessed_error
from .console import progress_bar
from .delivery import OUTPUTS, Delivery
from .flags import DataArgument, Given, command_line
from .inputs import MODEL_FLAGS, FeatureFlags, graph_from, spec_from
from .ladder import Ladder, ladder_fields, ladder_from, ladder_report, rungs_by_weights
from .reported import Reported, log_of

if TYPE_CHECKING:
    from ..learn.predictor import Predictor, ReED


@dataclass(frozen=True, eq=False, kw_only=True)
class Run(Reported):
    """A trained model with its measured losses. `bounds(run)` gives its ladder.

    Under the standard protocol the losses leave out the support, from which the graph is built.

    Attributes:
        options: Those that it was trained with.
        margin_loss: L_γ on the training triples.
        train_error: The error on them.
        full_loss: The error on the pool.
        unseen_error: The error on its held-back part.
        seconds_per_epoch: The median.
        epochs: How many there were; 0 for an imported model.
        pool: In words, the triples.
        evidence: What the theorems need to know of the run.

    Examples:
        >>> run = pacbound.train("generated", {"width": 4}, epochs=1)
        >>> run.gap == run.full_loss - run.margin_loss
        True
    """

    options: TrainOptions
    margin_loss: float
    train_error: float
    full_loss: float
    unseen_error: float
    seconds_per_epoch: float = 0
    epochs: int = 0
    pool: str = field(repr=False)
    evidence: Evidence = field(repr=False)
    _margins: Scores = field(repr=False)
    _subject: str = field(repr=False)
    _why_no_reed: str = field(default="", repr=False)
    # It holds the witness's margins once they are known, since they take time to learn.
    _witness: list[Scores] = field(default_factory=list, repr=False)

    @property
    def predictor(self) -> "Predictor":
        """The network, with its names."""
        if self._predictor is None:
            raise InputError(f"this run has no network: {self._why_no_reed}")
        return self._predictor

    @property
    def model(self) -> "ReED":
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

    def _find_witness(self, progress: Progress) -> None:
        """Unless there are too few training triples for one."""
        log = self._log
        if not self._witness and len(log.pool) - len(log.split.unseen) >= FEWEST_TRAINING_TRIPLES:
            self._witness.append(kept_witness(witness_log(log), self.options.device, progress))

    @cached_property
    def _ladder(self) -> Ladder:
        self._find_witness(silent)
        error: Claim | str = f"a witness needs {FEWEST_TRAINING_TRIPLES} training triples"
        if self._witness:
            error = witnessed_error(self._log, self._margins, self._witness[0])
        rungs = rungs_by_weights(self._why_no_reed or _measured(self), self.evidence)
        return ladder_from(rungs, error, self.evidence, self.gap, self._subject)

    def _files(self) -> dict[str, str | bytes]:
        self._find_witness(silent)
        return {WITNESS: witness_bytes(self._witness[0])} if self._witness else {}

    def _make_report(self) -> Report:
        rows = [
            ("Margin loss on the training triples", share_text(self.margin_loss)),
            ("Error on training and unseen triples", share_text(self.full_loss)),
            ("Error on the unseen triples", share_text(self.unseen_error)),
        ]
        if self.epochs:
            rows.append(("Epochs", f"{self.epochs:,} of {self.seconds_per_epoch:.3g} s"))
        names = "margin_loss", "train_error", "full_loss", "unseen_error", "gap", "evidence"
        names_of_run = "seconds_per_epoch", "epochs", "seed", "pool"
        own = {name: getattr(self, name) for name in (*names, *names_of_run)}
        ladder, spec = self._ladder, self._predictor.spec if self._predictor else None
        computed = {form: rung for form, rung in ladder.items() if rung.theorem}
        return replace(
            ladder_report(ladder),
            statement=f"{ladder.statement} Pool: {self.pool}.",
            measurements=rows,
            notes=self.notes,
            fields={**own, **ladder_fields(ladder), "bounds": computed, "model": spec},
        )


def ladder_of_run(run: Run, progress: Progress = silent) -> Ladder:
    run._find_witness(progress)  # noqa: SLF001 (both are private to this module)
    return run._ladder  # noqa: SLF001


def run_from_margins(
    log: Log,
    margins: Scores,
    options: TrainOptions,
    independent_graph: bool,
    data: Graph | None = None,
    **model: Any,
) -> Run:
    """With no epochs. `data` is the graph against which `verify` checks the result.

    `model` has the fields that describe the model.
    """
    evidence = evidence_of(log, margins, margin_of(options), independent_graph)
    errors = errors_of(log, margins)
    return Run(
        options=options,
        margin_loss=evidence.margin_loss,
        train_error=evidence.train_error,
        full_loss=float(errors[log.covered].mean()),
        unseen_error=float(errors[log.split.unseen].mean()),
        notes=log.notes,
        pool=log.description,
        evidence=evidence,
        _log=log,
        _margins=margins,
        _provenance=provenance_of("train", options, log.basis(), data=data),
        **model,
    )


def run_of(log: Log, predictor: "Predictor", options: TrainOptions, data: Graph) -> Run:
    """For a network that pacbound has trained."""
    from ..learn.one_run import margins_under

    margins = margins_under(options.protocol, predictor, log.pool)
    training = np.concatenate([log.split.support, log.split.checked])
    learnt = Learnt.of(log.pool, training, predictor.model.layout.inputs.edges, [data])
    predictor = replace(predictor, learnt=learnt)
    model = {"_predictor": predictor, "_subject": model_name(predictor.spec)}
    return run_from_margins(log, margins, options, options.protocol != "paper", data, **model)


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
    from ..learn.one_run import train_log, trained_once

    chosen = TrainOptions.of(options, **changes)
    model_spec, data = completed_spec(spec, chosen.protocol), as_graph(graph)
    log = train_log(data, chosen)
    refuse_unused(chosen, log.unused)
    if log.doubt and chosen.assume_uniform:  # the user expects a proof, and should hear why not
        log = log.noting(f"The theorems are not proven: {log.doubt}.")
    trained = trained_once(log, model_spec, chosen, progress)
    run = run_of(log, trained.predictor, chosen, data)
    return replace(
        run, seconds_per_epoch=trained.seconds_per_epoch, epochs=trained.choice.epochs or 0
    )


def _measured(run: Run) -> Measured:
    if not isinstance(run, Run):
        raise InputError(
            f"expected a run, got a {type(run).__name__}; for a model that you trained yourself, "
            "import_model(model, data) gives one"
        )
    return Measured(run.model, run.evidence, log_of(run))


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
    network = _measured(run)
    stats = network.stats(form)
    # Statistics hold no measured gap, so one that contradicts their bound must show in this way.
    is_contradicted = network.bound(form).gap < run.gap and form != "paper"
    return Stats.of(stats, uniform=False) if is_contradicted else stats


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


@command_line(
    "train umls --model rgcn --epochs 50 --out run",
    "model layers width norm protocol epochs out as_json",
    options=TrainOptions,
    outputs=OUTPUTS,
    model=MODEL_FLAGS,
    reading=ReadOptions,
    features=FeatureFlags,
)
def train_command(
    options: Given,
    outputs: Given,
    model: Given,
    reading: Given,
    features: Given,
    data: DataArgument = "generated",
) -> None:
    """Train once on all the training labels, and show the measured gap beside its bounds."""
    chosen, spec = TrainOptions.of(options), spec_from(model)
    delivery = Delivery.checked(outputs, (*BY_WEIGHTS, "witness", "error"))
    graph = graph_from(data, reading, features)
    delivery.spare(graph)
    with progress_bar() as progress:
        run = train(graph, spec, chosen, progress=progress)
        ladder_of_run(run, progress)
    delivery.deliver(run)
