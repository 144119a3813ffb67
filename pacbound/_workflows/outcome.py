"""What `certify` and `audit` return."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from .._base.errors import InputError
from .._base.version import VERSION
from .._base.writing import PathLike, write_file
from .._certificates.subsets import Breakdown, ConfidentSubset
from .._formulas.bounds import Bound
from .._graphs.graph import Graph, Mask, Scores, fingerprint, subset
from .._reports.statements import statement
from .._reports.tables import prediction_sheet
from .saving import PREDICTIONS, REPORT, save
from .tasks import Task

if TYPE_CHECKING:
    from .._base.network import models
    from .predictor import Predictor


@dataclass(frozen=True)
class Sizes:
    """In an audit, `support` counts the rows on which the threshold was fitted."""

    support: int
    checked: int
    unseen: int


@dataclass(frozen=True)
class Certificate:
    """If `proven`: with probability 1 − delta, `predictor` errs on at most `unseen_limit`.

    If not, `withheld` says why. `unseen_errors` is the limit as a count, where it is one.
    """

    method: str
    predictor: str
    unseen_limit: float
    unseen_errors: int | None
    delta: float
    proven: bool
    vacuous: bool
    withheld: str | None
    assumptions: tuple[str, ...]
    pool: str
    terms: dict[str, float]


@dataclass(frozen=True)
class Observed:
    """Measurements, which guarantee nothing. Unseen ones are None where no labels exist.

    `unsettled` checked triples have no answer and count as errors; `settled_limit` is the holdout
    limit if they all turned out right.
    """

    checked_error: float
    unseen_error: float | None
    unsettled: int
    settled_limit: float | None
    commoner_label: bool
    commoner_checked_error: float
    commoner_unseen_error: float | None
    beats_commoner: bool


@dataclass(frozen=True, eq=False)
class Predictions:
    """One entry per triple of the pool. A margin above 0 accepts, and 0 or NaN is undecided."""

    margins: Scores
    scores: Scores | None
    confident: Mask | None = None


@dataclass(frozen=True, eq=False)
class Result:
    """A certificate with all that stands behind it. An audit has no model and no bounds."""

    sizes: Sizes
    certificate: Certificate
    observed: Observed
    breakdown: Breakdown | None = field(repr=False)
    seed: int
    notes: tuple[str, ...] = field(repr=False)
    _task: Task = field(repr=False)
    _predictions: Predictions = field(repr=False)
    _record: Mapping[str, Any] = field(repr=False)
    bounds: Mapping[str, Bound] = field(default_factory=dict, repr=False)
    subset: ConfidentSubset | None = None
    threshold: float | None = None
    _predictor: "Predictor | None" = field(default=None, repr=False)
    version: str = VERSION

    @property
    def predictor(self) -> "Predictor":
        if self._predictor is None:
            raise InputError("an audit has no model of its own")
        return self._predictor

    @property
    def model(self) -> "models.ReED":
        return self.predictor.model

    @property
    def statement(self) -> str:
        return str(self.to_dict()["statement"])

    def part(self, name: str) -> Graph:
        """The "support", "checked" or "unseen" triples."""
        if name not in ("support", "checked", "unseen"):
            raise InputError(f"a part is support, checked or unseen, got {name!r}")
        return subset(self._task.pool, getattr(self._task.split, name))

    def score(self, triples: Any, seed: int = 0) -> Scores:
        """The certified predictor's margin for each (head, relation, tail), by name."""
        return self.predictor.score(triples, seed)

    def to_dict(self) -> dict[str, Any]:
        parts = ("sizes", "certificate", "observed", "breakdown", "subset")
        record = {
            **{name: (x := getattr(self, name)) and asdict(x) for name in parts},
            "threshold": self.threshold,
            "bounds": {form: bound.to_dict() for form, bound in self.bounds.items()},
            "notes": list(self.notes),
            "seed": self.seed,
            "version": self.version,
            **self._record,
        }
        return {"statement": statement(record), **record}

    def _page(self) -> str:
        from .._reports.page import report_page

        return report_page(self.to_dict())

    def report(self, path: PathLike, overwrite: bool = False) -> None:
        """Write the self-contained HTML report."""
        write_file(path, self._page(), overwrite)

    def save(self, folder: PathLike, overwrite: bool = False) -> None:
        """Write the result, the report, a prediction per triple and any model."""
        task, found = self._task, self._predictions
        sheet = prediction_sheet(
            task.pool, task.split, found.margins, found.scores, found.confident
        )
        record = {**self.to_dict(), "data_sha256": data_fingerprint(task)}
        save(folder, record, self._predictor, overwrite, {PREDICTIONS: sheet, REPORT: self._page()})


def data_fingerprint(task: Task) -> str:
    """Of the triples, their labels and any scores, and of which part each is in."""
    pool, parts = task.pool, np.zeros(len(task.pool))
    parts[task.split.checked], parts[task.split.unseen] = 1, 2
    scores = [] if pool.scores is None else [np.nan_to_num(pool.scores), np.isnan(pool.scores)]
    return fingerprint(pool, pool.labels, parts, *scores)
