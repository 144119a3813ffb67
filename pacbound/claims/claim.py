"""Every guarantee limits the mean of a bounded quantity over a stated set of triples.

A `Quantity` gives each checked triple a number, an `Estimator` turns those into limits, and
`claim_of` joins them with what the `Log` knows. Only `Guarantee` decides what is proven.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from ..core.graph import Mask
from ..core.records import plain, public_fields
from .derivation import Derivation, at_any_size
from .log import Assumption, Log, unmet

FROZEN_MODEL = "The model and its threshold were fixed without the checked triples' labels."
# A share is shown in percent, a score as it is, and a change, from −1 to 1, with its sign.
Scale = Literal["share", "score", "change"]
# How far the theorem behind a limit has been checked, the strongest first.
IN_COQ, BY_ALGEBRA, CITED, TESTED = "proved in Coq", "algebra checked", "cited", "tested"
_ROUNDING = 1e-12  # a true value is computed in floats too


@dataclass(frozen=True, kw_only=True)
class Guarantee:
    """How far some limits may be trusted."""

    delta: float
    vacuous: bool
    proof: str | None
    _grounds: tuple[Assumption, ...] = field(repr=False)

    @property
    def withheld(self) -> str | None:
        """Why it is not proven, or None."""
        return next((ground.failure for ground in self._grounds if ground.failure), None)

    @property
    def proven(self) -> bool:
        """Every assumption that pacbound can judge is met."""
        return self.withheld is None

    @property
    def assumptions(self) -> tuple[str, ...]:
        """What it rests on, in words."""
        return tuple(ground.text for ground in self._grounds)

    def to_dict(self) -> dict[str, Any]:
        """For strict JSON."""
        standing = {"proven": self.proven, "withheld": self.withheld}
        return {**public_fields(self), **standing, "assumptions": list(self.assumptions)}

    def resting_on(self, *more: Assumption) -> Self:
        """The same limits, under further assumptions."""
        return replace(self, _grounds=(*self._grounds, *more))


def users_words(guarantee: Guarantee) -> list[str]:
    """The assumptions for which only the user can vouch, each in a few words."""
    return [ground.word for ground in guarantee._grounds if ground.word]  # noqa: SLF001


def standing_of(guarantee: Guarantee) -> dict[str, Any]:
    """The fields that give another view of it the same standing."""
    return {x.name: getattr(guarantee, x.name) for x in fields(Guarantee)}


@dataclass(frozen=True)
class Family:
    """Claims that are shown as one table. A summary shows its first rows, and the page all.

    One that `is_asked_for` exists only on request, and so is part of the answer.
    """

    title: str
    about: str
    first_rows: int = 20
    is_asked_for: bool = False


@dataclass(frozen=True)
class Wording:
    """How a claim is shown.

    Attributes:
        family: Its table. Without one it is stated in a sentence.
        column: Its column, where that table is a grid.
        clause: Words for its limits, in place of the plain ones.
    """

    scale: Scale = "share"
    is_higher_better: bool = False
    family: Family | None = None
    column: str = ""
    clause: "Callable[[Claim], str] | None" = None


@dataclass(frozen=True, kw_only=True)
class Claim(Guarantee):
    """If `proven`: with probability 1 − delta, a mean over `triples` is from `low` to `high`.

    Attributes:
        name: Its key in a result's `claims`, and in a requirement.
        title: The quantity, in words.
        triples: The set, in words.
        low: The lower limit, rounded down, or None.
        high: The upper limit, rounded up, or None.
        most: The upper limit as a count, where it is one.
        measured: The value on the checked triples, which guarantees nothing.
        checked: How many triples of the set were checked.
        unseen: How many were not, or None where that is not known.
        estimator: The name of what gave the limits.
        details: The numbers from which it made them.
        proof: How far its theorem has been checked: "proved in Coq", "algebra checked", "cited" or
            "tested". None where it has none.
        share: The part of delta that it spends; 0 if it follows from another claim.
        derivations: The steps that `verify --coq` checks. They are not public, and may change.
        wording: pacbound's own bookkeeping. It is not public, and may change.
        delta: The chance that it fails.
        vacuous: It holds for any model.

    Examples:
        >>> pool = [(f"e{i}", "treats", "flu") for i in range(1000)]
        >>> scores, labels = [1, 1, 1, -1] * 250, [True] * 200 + [None] * 800
        >>> result = pacbound.audit(pool, scores=scores, labels=labels, threshold=0)
        >>> recall = result.claims["recall"]
        >>> recall.measured, round(recall.low, 3), recall.proven
        (0.75, 0.695, False)
    """

    name: str
    title: str
    triples: str
    low: float | None = None
    high: float | None = None
    most: int | None = None
    measured: float | None = None
    checked: int = 0
    unseen: int | None = None
    estimator: str
    details: Mapping[str, Any] = field(default_factory=dict, repr=False)
    share: float = 1.0
    derivations: tuple[Derivation, ...] = field(default=(), repr=False, compare=False)
    wording: Wording = field(default=Wording(), repr=False, compare=False)

    def to_dict(self) -> dict[str, Any]:
        """For strict JSON."""
        return {**claim_fields(self), "assumptions": list(self.assumptions)}

    def against(self, truth: float | None) -> Self:
        """Return the claim as not proven if the true value is known, and outside its limits."""
        if truth is None or not self.proven:
            return self
        is_under = self.low is not None and truth < self.low - _ROUNDING
        if not (is_under or (self.high is not None and truth > self.high + _ROUNDING)):
            return self
        reason = (
            f"the held-back labels contradict the limit, since the true value is {truth:.4g}. "
            "Either an assumption is false, or this is one of the few splits on which it fails"
        )
        return self.resting_on(unmet(reason))


def claim_fields(claim: Claim) -> dict[str, Any]:
    """For a result's JSON, which gives the assumptions once."""
    names = [x.name for x in fields(Claim) if x.name not in ("derivations", "wording", "_grounds")]
    return {name: plain(getattr(claim, name)) for name in (*names, "proven", "withheld")}


def saved_grounds(saved: Mapping[str, Any]) -> tuple[Assumption, ...]:
    """From a guarantee's JSON. The first assumption stands for whichever was not met."""
    first, *others = saved["assumptions"]
    return Assumption(first, saved["withheld"]), *map(Assumption, others)


def implied_by(claim: Claim, name: str, title: str, high: float, **more: Any) -> Claim:
    """An upper limit that holds whenever the claim does, and so spends nothing."""
    bare = replace(claim, most=None, measured=None, details={}, share=0.0)
    bare = replace(bare, derivations=(), wording=Wording())
    return replace(bare, name=name, title=title, high=high, vacuous=high >= 1, **more)


@dataclass(frozen=True, eq=False)
class Quantity:
    """A bounded number for each triple of a set that was fixed without the checked labels.

    Attributes:
        values: On the set's checked triples. An unsure one has the worse of its two values.
        is_unsure: Which of them are unsure, where an estimator needs to know.
        unseen: How many other triples the set has, or None where that is not known.
        zeros: How many further ones are known to have the value 0.
        truth: The mean that is to be limited, where labels that were held back show it.
    """

    name: str
    title: str
    triples: str
    values: NDArray[Any]
    unseen: int | None = None
    is_unsure: Mask = field(default_factory=lambda: np.zeros(0, bool))
    zeros: int = 0
    truth: float | None = None
    wording: Wording = field(default_factory=Wording)

    @property
    def reach(self) -> float:
        """The share of the set whose values are not known beforehand."""
        unknown = len(self.values) + (self.unseen or 0)
        return unknown / (unknown + self.zeros) if self.zeros else 1.0


@dataclass(frozen=True)
class Limits:
    low: float | None = None
    high: float | None = None
    most: int | None = None
    details: Mapping[str, Any] = field(default_factory=dict)
    derivations: tuple[Derivation, ...] = ()


@dataclass(frozen=True)
class Estimator:
    """Valid for a uniform draw. `limits` takes a quantity and the chance with which it may fail.

    Attributes:
        proof: How far its theorem has been checked, for limits that have no derivation for Coq.
        fixed: What must owe nothing to the checked labels, in words.
        assumptions: Any further ones.
        counts_errors: It is the exact limit on a count, which an unplanned batch costs less.
        spans_batches: It pays for the looks after each batch by itself.
    """

    name: str
    limits: Callable[[Quantity, float], Limits]
    proof: str
    fixed: str = FROZEN_MODEL
    assumptions: tuple[str, ...] = ()
    counts_errors: bool = False
    spans_batches: bool = False


def _is_vacuous(quantity: Quantity, limits: Limits) -> bool:
    highest = quantity.reach
    lowest = -highest if quantity.wording.scale == "change" else 0.0
    says_nothing_below = limits.low is None or limits.low <= lowest
    return says_nothing_below and (limits.high is None or limits.high >= highest)


def claim_of(log: Log, quantity: Quantity, estimator: Estimator, share: float = 1.0) -> Claim:
    """Claims whose shares of δ sum to 1 hold together."""
    level = log.holdout_level if estimator.counts_errors else log.level_for_any_model
    if estimator.spans_batches:
        level = log.level_for_all_sizes
    limits, values = estimator.limits(quantity, level * share), quantity.values
    derivations, price = limits.derivations, log.design.price
    proof = IN_COQ if derivations else estimator.proof
    if not (estimator.spans_batches or price.is_planned):
        # Coq covers a freely chosen size for the holdout limit of one fixed model alone.
        factor = price.planned / price.fixed_model
        derivations = tuple(
            replace(x, triples=at_any_size(x.triples, factor))
            for x in derivations
            if not log.is_refitted
        )
        proof = IN_COQ if derivations else TESTED
    return Claim(
        name=quantity.name,
        title=quantity.title,
        triples=quantity.triples,
        low=limits.low,
        high=limits.high,
        most=limits.most,
        measured=float(values.mean()) * quantity.reach if len(values) else None,
        checked=len(values),
        unseen=quantity.unseen,
        estimator=estimator.name,
        details=limits.details,
        proof=proof,
        share=share,
        derivations=derivations,
        wording=quantity.wording,
        delta=log.delta,
        vacuous=_is_vacuous(quantity, limits),
        _grounds=(*log.grounds(estimator.fixed), *map(Assumption, estimator.assumptions)),
    ).against(quantity.truth)
