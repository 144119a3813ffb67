"""`Run`, a trained model with its measured losses."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ..claims.claim import Claim
from ..claims.classifier import errors_of
from ..claims.learnt import Learnt
from ..claims.log import Log
from ..claims.reasons import Code, Reason
from ..core.errors import InputError
from ..core.graph import Graph, Scores
from ..core.model_spec import margin_of, model_name
from ..core.numbers import share_text
from ..core.options import TrainOptions
from ..core.progress import Progress, silent
from ..core.writing import PathLike
from ..files.folder import WITNESS, provenance_of
from ..learn.committee import kept_witness, witness_bytes
from ..report.text import Report
from ..theory.bounds import Bound
from ..theory.ladder import Measured, evidence_of
from ..theory.named_norms import named_norms
from ..theory.statistics import Evidence, Stats
from ..theory.witness import FEWEST_TRAINING_TRIPLES, can_have_witness, witness_log, witnessed_error
from .ladder import Ladder, ladder_of, ladder_report
from .result import Result, log_of

if TYPE_CHECKING:
    from ..learn.predictor import Predictor

_NO_MODEL_TO_USE = (
    "This network was trained to be wrong on the unseen triples, so it is no model to use"
)


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Run(Result):
    """A trained model with its measured losses. `bounds(run)` gives its table of bounds.

    Under the standard protocol the losses leave out the support, from which the message-passing
    graph is built.

    Attributes:
        options: The options that it was trained with.
        margin_loss: L_γ on the training triples.
        train_error: The 0-1 error on the training triples.
        full_loss: The error on the pool.
        unseen_error: The error on the held-back part of the pool.
        seconds_per_epoch: The median time of an epoch.
        epochs: The number of epochs trained; 0 for an imported model.
        worst_case_gap: The gap of `worst_case(run)`, if `train` was asked for it.
        is_worst_case: Whether it came from `worst_case`, and so has learnt from the unseen labels.
        pool: A description of the pool.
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
    worst_case_gap: float | None = None
    is_worst_case: bool = False
    pool: str = field(repr=False)
    evidence: Evidence = field(repr=False)
    _margins: Scores = field(repr=False)
    _subject: str = field(repr=False)
    _why_no_reed: Reason | None = field(default=None, repr=False)
    # A cache for the witness's margins, which are slow to compute: empty, or one array.
    _witness: list[Scores] = field(default_factory=list, repr=False)

    def __repr__(self) -> str:
        names = "margin_loss", "train_error", "full_loss", "unseen_error", "gap", "epochs"
        return f"Run({', '.join(f'{name}={getattr(self, name):.4g}' for name in names)})"

    @property
    def predictor(self) -> "Predictor":
        """The network, with the names of its entities and relations."""
        if self._predictor is None:
            raise InputError(f"this run has no network: {self._why_no_reed}")
        return self._predictor

    @property
    def gap(self) -> float:
        """The measured gap, which the theorems limit."""
        return self.full_loss - self.margin_loss

    @property
    def seed(self) -> int:
        """The seed of the run's random choices."""
        return self.options.seed

    @cached_property
    def norms(self) -> dict[str, dict[str, float]]:
        """Each matrix's "frobenius" and "spectral" norm, by a name such as "layer 1: W_r, treats".

        They are the matrices of the general ReED, of which the proven bounds speak.
        """
        return named_norms(measured_network(self), self.predictor.relations)

    def save(self, folder: PathLike, overwrite: bool = False) -> None:
        """Write the result, the report and any model into `folder`. A worst case is refused."""
        if self.is_worst_case:
            raise InputError(f"{_NO_MODEL_TO_USE}; train(…, worst_case=True) saves its gap")
        super().save(folder, overwrite)

    def meets(self, max_error: float | str) -> bool:
        """Return whether a proven limit meets this requirement. A worst case never does.

        A number applies to the witness bound. A text such as "error=5%" names another limit.
        """
        return super().meets(max_error) and not self.is_worst_case

    def _find_witness(self, progress: Progress) -> None:
        """Train the witness, or load it. Do nothing if there are too few training triples."""
        log = log_of(self)
        if not self._witness and can_have_witness(log):
            self._witness.append(kept_witness(witness_log(log), self.options.device, progress))

    @cached_property
    def _ladder(self) -> Ladder:
        """Return the run's bounds, first training or loading the witness if that is needed."""
        self._find_witness(silent)
        error: Claim | Reason = Reason(
            Code.TOO_FEW_FOR_WITNESS, {"fewest": FEWEST_TRAINING_TRIPLES}
        )
        if self._witness:
            error = witnessed_error(log_of(self), self._margins, self._witness[0])
        ladder = ladder_of(
            self._why_no_reed or measured_network(self), self.evidence, error, self._subject
        )
        return replace(ladder, worst_case_gap=self.worst_case_gap)

    def _files(self) -> dict[str, str | bytes]:
        """Return the witness's file, if any, by name, first training or loading it if need be."""
        self._find_witness(silent)
        return {WITNESS: witness_bytes(self._witness[0])} if self._witness else {}

    def _make_report(self) -> Report:
        """Return the report of the run's bounds and measurements, which may train the witness."""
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
        computed = {form: bound for form, bound in ladder.items() if bound.theorem}
        warning = f"{_NO_MODEL_TO_USE}. " * self.is_worst_case
        of_ladder = {name: x for name, x in ladder.to_dict().items() if name != "statement"}
        pool = f"Pool: {self.pool}."
        if support := len(log_of(self).split.support):
            pool += f" The gap leaves out the {support:,} that gave the graph and the settings."
        return replace(
            ladder_report(ladder),
            statement=f"{warning}{ladder.statement} {pool}",
            measurements=rows,
            fields={**own, **of_ladder, "bounds": computed, "model": spec},
        )


def ladder_of_run(run: Run, progress: Progress = silent) -> Ladder:
    """Return a run's table of bounds, after training or loading its witness if need be."""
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
    """Return the run of a model that has these margins on the log's pool.

    `data` is the graph against which `verify` checks the result, and `model` has the fields that
    describe the model.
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


def measured_network(run: Run) -> Measured:
    """Return a run's network with its evidence, or raise an error if the argument is not a run."""
    if not isinstance(run, Run):
        raise InputError(
            f"expected a run, got a {type(run).__name__}; train gives one, and for a model that "
            "you trained yourself, import_model(model, data) does. bounds takes a saved folder"
        )
    return Measured(run.model, run.evidence, log_of(run))


def run_stats(run: Run, form: str = "paper") -> Stats:
    """Return the statistics of a trained network.

    Args:
        run: What `train` or `import_model` returned.
        form: The form of the bound that they are for. A named model's N_w and s depend on it.

    Returns:
        The statistics, for `td_bound` or `sm_bound`.

    Examples:
        >>> run = pacbound.train("generated", {"width": 4}, epochs=1)
        >>> pacbound.sm_bound(pacbound.run_stats(run, "explicit"), "explicit").proven
        True
    """
    network = measured_network(run)
    stats = network.stats(form)
    # `Stats` has no field for the measured gap. If that gap exceeds the bound, uniform=False makes
    # sure that a bound from these statistics is not reported as proven.
    is_contradicted = network.bound(form).gap < run.gap and form != "paper"
    return Stats.of(stats, uniform=False) if is_contradicted else stats


def layerwise_bound(run: Run) -> Bound:
    """Return the explicit form's bound with the trained network's own norms in every layer.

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
    return measured_network(run).bound("layerwise")


def run_of(log: Log, predictor: "Predictor", options: TrainOptions, data: Graph) -> Run:
    """Measure the losses of a network that pacbound has trained, and return it as a `Run`."""
    from ..learn.one_run import margins_under

    margins = margins_under(options.protocol, predictor, log.pool)
    training = np.concatenate([log.split.support, log.split.checked])
    learnt = Learnt.of(log.pool, training, predictor.model.layout.inputs.edges, [data])
    predictor = replace(predictor, learnt=learnt)
    model = {"_predictor": predictor, "_subject": model_name(predictor.spec)}
    return run_from_margins(log, margins, options, options.protocol != "paper", data, **model)
