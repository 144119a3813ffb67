"""Define a claim: a guaranteed limit on the mean of a bounded quantity over a set of triples.

A `Quantity` gives each checked triple a number, an `Estimator` turns those numbers into limits, and
`claim_of` combines the limits with the assumptions in the `Log`. Only `Guarantee` decides what is
proven.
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
from .reasons import Code, Reason, saved_reason

FROZEN_MODEL = "The model and its threshold were fixed without the checked triples' labels."
# How a number is shown: a share in percent, a score as it is, and a change (from −1 to 1) with its
# sign.
Scale = Literal["share", "score", "change"]
# How far the theorem behind a limit has been checked, the strongest first.
IN_COQ, BY_ALGEBRA, CITED, TESTED = "proved in Coq", "algebra checked", "cited", "tested"
_ROUNDING = 1e-12  # a tolerance, since the true value is also computed in floating point


@dataclass(frozen=True, kw_only=True)
class Guarantee:
    """The confidence, assumptions and proof status that come with one or more limits."""

    delta: float
    vacuous: bool
    proof: str | None
    _grounds: tuple[Assumption, ...] = field(repr=False)

    @property
    def withheld(self) -> str | None:
        """The reason why the guarantee is not proven, or None if it is proven."""
        return str(reason) if (reason := reason_of(self)) else None

    @property
    def proven(self) -> bool:
        """Whether every assumption that pacbound can judge is met."""
        return reason_of(self) is None

    @property
    def assumptions(self) -> tuple[str, ...]:
        """The assumptions that the guarantee rests on, as sentences."""
        return tuple(ground.text for ground in self._grounds)

    def to_dict(self) -> dict[str, Any]:
        """Return the public fields and properties as a dictionary that is valid as strict JSON."""
        standing = {"proven": self.proven, "withheld": self.withheld}
        return {**public_fields(self), **standing, "assumptions": list(self.assumptions)}

    def resting_on(self, *more: Assumption) -> Self:
        """Return a copy with the same limits and these further assumptions."""
        return replace(self, _grounds=(*self._grounds, *more))


def users_words(guarantee: Guarantee) -> list[str]:
    """Return a short phrase for each assumption that only the user can vouch for."""
    return [ground.word for ground in guarantee._grounds if ground.word]  # noqa: SLF001


def standing_of(guarantee: Guarantee) -> dict[str, Any]:
    """Return the fields of `Guarantee`, to give another object the same confidence and status."""
    return {x.name: getattr(guarantee, x.name) for x in fields(Guarantee)}


@dataclass(frozen=True)
class Family:
    """A group of claims that are shown as one table.

    The text summary shows the `first_rows` of the table, and the report page shows all of them.
    `is_asked_for` marks a table that exists only if the user requests it, and so counts as part of
    the main answer.
    """

    title: str
    about: str
    first_rows: int = 20
    is_asked_for: bool = False


@dataclass(frozen=True)
class Wording:
    """How a claim is shown.

    Attributes:
        family: The table that shows the claim. Without one, the claim is stated in a sentence.
        column: The claim's column, if that table is a grid.
        clause: A function that puts the claim's limits in words, in place of the default wording.
    """

    scale: Scale = "share"
    is_higher_better: bool = False
    family: Family | None = None
    column: str = ""
    clause: "Callable[[Claim], str] | None" = None


@dataclass(frozen=True, kw_only=True)
class Claim(Guarantee):
    """A lower limit, an upper limit or both on the mean of a quantity over a set of triples.

    If the claim is `proven`, then with probability at least 1 − delta the mean over `triples` lies
    between `low` and `high`.

    Attributes:
        name: The claim's key in a result's `claims`, and in a requirement.
        title: The quantity, in words.
        triples: The set of triples, in words.
        low: The lower limit, rounded down, or None.
        high: The upper limit, rounded up, or None.
        most: The upper limit as a number of triples, or None if it is not a count.
        measured: The value on the checked triples. It comes with no guarantee.
        checked: How many triples of the set were checked.
        unseen: How many were not checked, or None if that is not known.
        estimator: The name of the method that gave the limits.
        details: The numbers from which the estimator computed the limits.
        proof: How far the theorem behind the limits has been checked: "proved in Coq", "algebra
            checked", "cited" or "tested". None if there is no such theorem.
        share: The share of delta that the claim spends; 0 if it follows from another claim.
        derivations: The steps that `verify --coq` checks. They are not public, and may change.
        wording: How pacbound shows the claim. It is not public, and may change.
        delta: The probability that the claim fails.
        vacuous: Whether the limits are trivial, so that they hold for any model.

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

    @property
    def unseen_limit(self) -> float:
        """The limit on the share that is wrong, `high`. Only a claim on an error has it."""
        if self.name not in ("error", "accepted", "carried_over") or self.high is None:
            raise AttributeError(f"the claim {self.name} is not on an error; read its low or high")
        return self.high

    @property
    def unseen_errors(self) -> int | None:
        """The limit on the number of triples that are wrong, `most`, or None if there is none."""
        return self.most

    @property
    def pool_limit(self) -> float | None:
        """For a self-certified network, the limit on the checked and unseen triples together."""
        return self.details.get("pool_limit")

    @property
    def method(self) -> str:
        """The name of the method, such as "holdout": `estimator`."""
        return self.estimator

    @property
    def terms(self) -> Mapping[str, Any]:
        """The numbers from which the limit was computed, by name."""
        return self.details

    def to_dict(self) -> dict[str, Any]:
        """Return the claim and its assumptions as a dictionary that is valid as strict JSON."""
        return {**claim_fields(self), "assumptions": list(self.assumptions)}

    def against(self, truth: float | None) -> Self:
        """Return the claim, marked as not proven if the true value is known to break a limit."""
        if truth is None or not self.proven:
            return self
        is_under = self.low is not None and truth < self.low - _ROUNDING
        if not (is_under or (self.high is not None and truth > self.high + _ROUNDING)):
            return self
        return self.resting_on(unmet(Reason(Code.CONTRADICTED, {"truth": truth})))


def reason_of(guarantee: Guarantee) -> Reason | None:
    """Return the first reason why a guarantee is not proven, or None if it is proven."""
    grounds = guarantee._grounds  # noqa: SLF001 (private to this module)
    return next((ground.failure for ground in grounds if ground.failure), None)


def claim_fields(claim: Claim) -> dict[str, Any]:
    """Return a claim's fields for a result's JSON, without the assumptions, which it lists once."""
    names = [x.name for x in fields(Claim) if x.name not in ("derivations", "wording", "_grounds")]
    return {name: plain(getattr(claim, name)) for name in (*names, "proven", "withheld")}


def saved_grounds(saved: Mapping[str, Any]) -> tuple[Assumption, ...]:
    """Rebuild a guarantee's assumptions from its saved JSON.

    The JSON does not say which assumption was not met, so any failure is put on the first one.
    """
    first, *others = saved["assumptions"]
    return Assumption(first, saved_reason(saved["withheld"])), *map(Assumption, others)


def saved_claim(saved: Mapping[str, Any], **more: Any) -> Claim:
    """Rebuild a claim from its saved JSON. `more` holds the fields that are never saved."""
    own = {x.name: saved[x.name] for x in fields(Claim) if x.name in saved}
    own.setdefault("proof", None)
    return Claim(**own, _grounds=saved_grounds(saved), **more)


def implied_by(claim: Claim, name: str, title: str, high: float, **more: Any) -> Claim:
    """Return a claim with an upper limit that follows from `claim`, and so spends none of δ."""
    bare = replace(claim, most=None, measured=None, details={}, share=0.0)
    bare = replace(bare, derivations=(), wording=Wording())
    return replace(bare, name=name, title=title, high=high, vacuous=high >= 1, **more)


@dataclass(frozen=True, eq=False)
class Quantity:
    """A bounded number for each triple of a set that was fixed without the checked labels.

    Attributes:
        values: The numbers for the set's checked triples. A triple that is labelled unsure gets the
            worse of its two possible values.
        is_unsure: Which checked triples are unsure, for the estimators that need to know.
        unseen: How many unchecked triples the set has, or None if that is not known.
        zeros: How many further triples of the set are known to have the value 0.
        truth: The true value of the mean that is to be limited, if held-back labels reveal it.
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
    """What an estimator returns. The fields mean the same as in `Claim`."""

    low: float | None = None
    high: float | None = None
    most: int | None = None
    details: Mapping[str, Any] = field(default_factory=dict)
    derivations: tuple[Derivation, ...] = ()


@dataclass(frozen=True)
class Estimator:
    """A method that turns a quantity's checked values into limits, valid for a uniform draw.

    `limits` takes the quantity and the level: the probability with which the limits may fail.

    Attributes:
        proof: How far its theorem has been checked, for limits that have no derivation for Coq.
        fixed: A sentence that says what must have been fixed without the checked labels.
        assumptions: Any further assumptions.
        counts_errors: Whether this is the exact limit on a count. Such a limit loses less than
            others do when a draw has a size that was not planned.
        spans_batches: Whether the limits already hold after every batch of a draw at once, so that
            the level need not be divided among the batches.
    """

    name: str
    limits: Callable[[Quantity, float], Limits]
    proof: str
    fixed: str = FROZEN_MODEL
    assumptions: tuple[str, ...] = ()
    counts_errors: bool = False
    spans_batches: bool = False


def _is_vacuous(quantity: Quantity, limits: Limits) -> bool:
    """Return whether the limits exclude no value that the quantity could take."""
    highest = quantity.reach
    lowest = -highest if quantity.wording.scale == "change" else 0.0
    says_nothing_below = limits.low is None or limits.low <= lowest
    return says_nothing_below and (limits.high is None or limits.high >= highest)


def claim_of(log: Log, quantity: Quantity, estimator: Estimator, share: float = 1.0) -> Claim:
    """Apply an estimator to a quantity, and return the claim with the log's assumptions.

    The claim spends this `share` of δ. Claims whose shares sum to at most 1 hold simultaneously.
    """
    level = log.holdout_level if estimator.counts_errors else log.level_for_any_model
    if estimator.spans_batches:
        level = log.level_for_all_sizes
    limits, values = estimator.limits(quantity, level * share), quantity.values
    derivations, price = limits.derivations, log.design.price
    proof = IN_COQ if derivations else estimator.proof
    if not (estimator.spans_batches or price.is_planned):
        # The size was not planned. Coq has a theorem for that only for the holdout limit of one
        # fixed model.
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
