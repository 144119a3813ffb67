"""What a method finds."""

from dataclasses import dataclass

from .._certificates.subsets import Breakdown
from .._graphs.graph import Scores


@dataclass(frozen=True)
class Sizes:
    """How many triples each part of the pool holds.

    Attributes:
        support: Those from which the model was learnt; in an audit, its threshold.
        checked: Those whose errors give the limit.
        unseen: Those that the limit is about.

    Examples:
        >>> pool = [(f"e{i}", "treats", "flu") for i in range(1000)]
        >>> pacbound.audit(pool, labels=[True] * 200 + [None] * 800, all_accepted=True).sizes
        Sizes(support=0, checked=200, unseen=800)
    """

    support: int
    checked: int
    unseen: int


@dataclass(frozen=True)
class Certificate:
    """If `proven`: with probability 1 − delta, `predictor` errs on at most `unseen_limit`.

    Attributes:
        method: The method's name, such as "holdout".
        predictor: In words, what is covered.
        unseen_limit: The limit on the share of unseen triples that are wrong, rounded up.
        unseen_errors: The limit as a count, where it is one.
        delta: The chance that it fails.
        proven: It is a guarantee.
        vacuous: It holds for any model.
        withheld: Why it is not proven, or None.
        assumptions: What it rests on, in words.
        pool: In words, the triples that it speaks of.
        terms: The numbers from which the method made it.
        pool_limit: From a self-certified network, the same limit as a share of the checked and
            unseen triples together. The paper's theorems speak of that error.

    Examples:
        >>> pool = [(f"e{i}", "treats", "flu") for i in range(1000)]
        >>> labels = [True] * 200 + [None] * 800
        >>> certificate = pacbound.audit(pool, labels=labels, all_accepted=True).certificate
        >>> certificate.unseen_errors, certificate.proven, certificate.withheld[:13]
        (13, False, 'nothing shows')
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
    terms: dict[str, int | float]
    pool_limit: float | None = None


@dataclass(frozen=True)
class Observed:
    """Measurements, which guarantee nothing.

    Attributes:
        checked_error: The share of checked triples that are wrong.
        unseen_error: The same of the unseen ones, or None where they have no labels.
        unsettled: Checked triples that are unsure, blank or missing. They count as errors.
        settled_limit: The holdout limit if those all turned out right.
        commoner_label: The answer that most checked triples have.
        commoner_checked_error: The error of always giving it, on the checked triples.
        commoner_unseen_error: The same on the unseen ones, where they have labels.
        beats_commoner: The model does better than that, by a sign test at 5%.

    Examples:
        >>> pool = [(f"e{i}", "treats", "flu") for i in range(1000)]
        >>> labels = [True] * 190 + [False] * 10 + [None] * 800
        >>> pacbound.audit(pool, labels=labels, all_accepted=True).observed.checked_error
        0.05
    """

    checked_error: float
    unseen_error: float | None
    unsettled: int
    settled_limit: float | None
    commoner_label: bool
    commoner_checked_error: float
    commoner_unseen_error: float | None
    beats_commoner: bool


@dataclass(frozen=True)
class Estimate:
    """The accuracy on the unseen triples lies from `low` to `high`, as a statement of its own.

    Attributes:
        accuracy: That on the checked triples. An unsure row counts as wrong.
        low: The lower limit, for which an unsure row counts as wrong.
        high: The upper limit, for which it counts as right.

    Examples:
        >>> pool = [(f"e{i}", "treats", "flu") for i in range(1000)]
        >>> labels = [True] * 190 + [False] * 10 + [None] * 800
        >>> found = pacbound.audit(pool, labels=labels, all_accepted=True).estimate
        >>> found.accuracy, round(found.low, 3), round(found.high, 3)
        (0.95, 0.906, 0.979)
    """

    accuracy: float
    low: float
    high: float


@dataclass(frozen=True)
class Limit:
    """A method's limit, before anything is said of whether it is proven.

    `draw` is the assumption on how the checked triples were chosen, which the design answers.
    `frozen` is the one on what was fixed without their labels, which the task's premises answer.
    """

    predictor: str
    unseen_limit: float
    unseen_errors: int | None
    draw: str
    frozen: str
    other_assumptions: tuple[str, ...]
    terms: dict[str, int | float]
    pool_limit: float | None = None


@dataclass(frozen=True, eq=False)
class Finding:
    """`margins` are the predictor's on the whole pool, without any noise."""

    limit: Limit
    observed: Observed
    margins: Scores
    breakdown: Breakdown | None = None
    estimate: Estimate | None = None
