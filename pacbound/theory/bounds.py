"""Evaluate the theorems on given statistics, and return the results as `Bound` objects."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any

from ..claims.claim import BY_ALGEBRA, IN_COQ, Claim, Family, Wording
from ..claims.log import Assumption, Log, unmet
from ..claims.reasons import Code, Reason
from ..core.errors import InputError, option_name, shown
from ..core.numbers import confidence_text, float_above, floor_text, gap_text, mp, power_text
from ..core.records import plain
from ..core.version import VERSION
from .evaluating import FACTORS, Values, evaluate, inputs_of
from .latex import chain_latex, inputs_latex
from .statistics import MarginStats, SampleStats, Stats
from .symbols import symbols
from .theorems import CHAINS, STATS_FORMS, Chain, step

THEOREMS = {"margin": "4.3", "td": "4.4", "sm": "4.5"}
FORM_TITLES = {
    "paper": "as printed",
    "explicit": "explicit constants",
    "counting": "by counting",
    "layerwise": "layer by layer",
    "self-certified": "one drawn network",
    "witness": "by a witness",
}
_LADDER = Family(
    "Bounds on the gap",
    "Each row is a bound on the paper's gap: the error on all the triples, less the margin loss "
    "on the training triples. The first is the published formula, and the next ones prove the "
    "same kind of bound from the size of the weights. The bound by a witness needs no weights: it "
    "counts where the model differs from a second model, the witness, whose errors are certified. "
    "A bound is vacuous if it is no better than the trivial bound, which takes every unseen "
    "triple as wrong. The bars are in powers of ten.",
)

_UNIFORM = Assumption(
    "The training triples are a uniform draw, without replacement, from the pool."
)
_FIXED = "The margin, delta, the architecture and any features were fixed before the draw."
_ACTIVATIONS = Assumption(
    "Activations act elementwise, map 0 to 0 and have the stated Lipschitz constants."
)
_GRAPH = Assumption("The message-passing graph was built without the training triples.")
_PRIOR = Assumption("The prior was fixed before the draw.")
_PERTURBATION = Assumption(
    "With probability 1/2 or more, the posterior moves every score by under margin/4."
)
_OUT_OF_REACH = Assumption("No network with these norms reaches the margin: its margin loss is 1.")
_AS_PRINTED = Assumption(
    "The paper leaves its constant unstated. It is taken as 1, so this form only shows trends.",
    failure=Reason(Code.UNSTATED_CONSTANT),
)


@dataclass(frozen=True, kw_only=True)
class Bound(Claim):
    """A bound on the gap between the error on the pool and the training margin loss.

    If it is `proven`, then with probability 1 − delta the error on the pool is at most the margin
    loss plus `gap`. Printing it says whether it is proven.

    It is `vacuous` if it is no better than the trivial bound, if no network with these norms can
    reach the margin, or if it is the printed form at L = 0.

    Attributes:
        theorem: "4.3", "4.4" or "4.5"; "transductive" for a self-certified network's own bound,
            "holdout" for the witness, and "" for a bound that is absent.
        log10_gap: The logarithm of `gap`. For the three theorems it is always finite.
        free_bound: The trivial bound, which is the gap if every unseen triple is wrong.
        version: The version of pacbound that computed it.

    Examples:
        >>> bound = pacbound.margin_bound(kl=5, train_size=250, total_size=500, form="explicit")
        >>> round(bound.gap, 3), bound.proven, bound.terms["beta"]
        (0.14, True, 0.5)
    """

    theorem: str
    log10_gap: float
    free_bound: float
    _chain: Chain = field(repr=False, compare=False)
    _inputs: Values = field(repr=False, compare=False)
    _terms: dict[str, Any] = field(repr=False, compare=False)
    version: str = VERSION

    @property
    def form(self) -> str:
        """The bound's name, such as "paper", "explicit", "counting", "layerwise" or "witness"."""
        return self.name

    @property
    def coq_theorem(self) -> str | None:
        """The name of the theorem in proofs/coq/Theorems.v that proves this very formula."""
        if self.proof != IN_COQ:
            return None
        return f"{self.form}_{self.theorem.replace('.', '_').replace('holdout', 'gap')}"

    @property
    def gap(self) -> float:
        """The upper limit on the gap, rounded up. It is inf if it overflows or is absent."""
        assert self.high is not None
        return self.high

    @property
    def terms(self) -> Mapping[str, float]:
        """The value of each step of the formula, by name: κ, τ, η, ζ, θ and the later steps.

        The steps "complexity", "prior" and "confidence" are the summands under the square root.
        """
        return MappingProxyType({name: float(value) for name, value in self._terms.items()})

    @property
    def log10_terms(self) -> Mapping[str, float]:
        """The logarithms of `terms`, which do not overflow; −inf for one that is not above 0."""
        return MappingProxyType({name: _log10(x) for name, x in self._terms.items()})

    @property
    def drivers(self) -> Mapping[str, float]:
        """The sensitivity of the gap to each input: log10 of its growth when that input doubles.

        For `layers` the change is one more layer, and for `delta` it is a halving.
        """
        drivers = {}
        for name in ("layers", *FACTORS):
            symbol = getattr(symbols, name)
            is_read = name != "parameter_count" or self.form == "counting"
            if self.form in STATS_FORMS and symbol in self._inputs and is_read:
                inputs = _with_factor_changed(name, self._inputs)
                growth = evaluate(self._chain, inputs)["gap"] / self._terms["gap"]
                drivers[name] = float(mp.log10(growth))
        return MappingProxyType(drivers)

    @property
    def latex(self) -> str:
        """Each step with its formula and value, as an amsmath `aligned` block."""
        return chain_latex(self._chain, self._inputs, self._terms)

    def __str__(self) -> str:
        """Describe the gap and whether it is proven and vacuous, or say why there is no bound."""
        if not self.theorem:
            return f"There is no {self.form} bound, because {self.withheld}."
        standing = f"Not proven, because {self.withheld}."
        if self.proven:
            standing = f"Proven, with {confidence_text(self.delta)} confidence."
        source = "By a witness" if self.form == "witness" else f"{self.estimator}, {self.form} form"
        return (
            f"{source}: the gap is {gap_limits_text(self)}. {standing} The trivial bound is "
            f"{gap_text(self.free_bound)}, and this one is {'' if self.vacuous else 'not '}vacuous."
        )

    def _repr_latex_(self) -> str:
        """Return the LaTeX that a notebook shows for this bound."""
        proof = "proven" if self.proven else "not proven"
        worth = "vacuous" if self.vacuous else "not vacuous"
        title = rf"\text{{{self.estimator}, {self.form} form: {proof}, {worth}}}"
        if not self._chain:
            return rf"$$\text{{The {self.form} bound is absent.}}$$"
        parts = [title, values_latex(self), self.latex]
        return "$$\\begin{array}{l}\n" + " \\\\[1ex]\n".join(parts) + "\n\\end{array}$$"

    def to_dict(self) -> dict[str, Any]:
        """Return the bound for strict JSON, with None for a value beyond the range of a float."""
        names = "theorem", "form", "gap", "log10_gap", "vacuous", "proven", "delta", "assumptions"
        tables = "terms", "log10_terms", "drivers"
        chosen = *names, "low", "free_bound", "withheld", "proof", *tables
        return plain({name: getattr(self, name) for name in chosen})


def gap_limits_text(bound: Bound) -> str:
    """Return a bound's limits in words, each rounded outward."""
    if not bound.theorem:
        return "absent"
    if bound.low is not None:
        return f"from {floor_text(bound.low, '0.0001')} to {gap_text(bound.gap)}"
    return f"at most {power_text(bound.log10_gap)}"  # it may lie beyond the range of a float


def values_latex(bound: Bound) -> str:
    """Return the values of the bound's inputs as LaTeX."""
    return inputs_latex(bound._chain, bound._inputs)  # noqa: SLF001 (private to this module)


def _log10(value: Any) -> float:
    """Return the base-10 logarithm as a float, or −∞ if the value is not positive."""
    return float(mp.log10(value)) if value > 0 else -math.inf


def _with_factor_changed(factor: str, inputs: Values) -> Values:
    """Return the inputs with one factor doubled, or with one more layer, or with δ halved."""
    symbol = getattr(symbols, factor)
    value = inputs[symbol]
    moved = {**inputs, symbol: {"layers": value + 1, "delta": value / 2}.get(factor, value * 2)}
    if factor in ("matrix_count", "max_dimension"):  # M is proportional to N_w d²
        moved[symbols.parameter_count] *= 2 if factor == "matrix_count" else 4
    return moved


def trivial_gap(sample_share: Any, train_error: Any, margin_loss: Any) -> float:
    """Return the trivial bound, which is the gap if every unseen triple is wrong."""
    return float(sample_share * train_error + 1 - sample_share - margin_loss)


def bound_of(
    theorem: str, form: str, chain: Chain, inputs: Values, terms: dict[str, Any], **more: Any
) -> Bound:
    """Build a `Bound` from a chain of steps and their values.

    `more` has the trivial bound as `free_bound`, and the fields of a `Guarantee`.
    """
    gap = terms["gap"]
    return Bound(
        name=form,
        title=f"Gap, {FORM_TITLES[form]}",
        triples="the training and the unseen triples",
        high=float_above(gap),  # above 0 even where every triple is wrong
        checked=int(inputs[symbols.train_size]),
        unseen=int(inputs[symbols.total_size] - inputs[symbols.train_size]),
        estimator=f"Theorem {theorem}" if theorem in THEOREMS.values() else theorem,
        wording=Wording("score", family=_LADDER),
        theorem=theorem,
        log10_gap=float_above(mp.log10(gap)) if gap > 0 else -math.inf,
        _chain=chain,
        _inputs=inputs,
        _terms=terms,
        **more,
    )


def absent_bound(form: str, reason: Reason, delta: float, free_bound: float) -> Bound:
    """Return a stand-in for a bound that cannot be computed, which says why."""
    return Bound(
        name=form,
        title=f"Gap, {FORM_TITLES[form]}",
        triples="the training and the unseen triples",
        high=math.inf,
        estimator="",
        wording=Wording("score", family=_LADDER),
        theorem="",
        log10_gap=math.inf,
        free_bound=free_bound,
        delta=delta,
        vacuous=True,
        proof=None,
        _grounds=(unmet(reason),),
        _chain=(),
        _inputs={},
        _terms={},
    )


def _can_reach_margin(theorem: str, stats: Stats) -> bool:
    """Return whether a network with these norms could have a margin above γ.

    A TD score lies between −A s^p and 0, so a margin is at most A s^p. An SM score lies within
    A s^p of 0, so a margin is at most twice that.
    """
    if stats.own_matrices and stats.margin_loss is not None:
        return True  # a named model's own norms do not limit its scores, and its loss is measured
    chain = CHAINS["explicit"][theorem]
    terms = evaluate(chain[: chain.index(step(chain, "degree")) + 1], inputs_of(stats))
    largest = terms["amplitude"] * mp.mpf(stats.max_norm) ** terms["degree"]
    return bool(largest * (2 if theorem == "sm" else 1) > stats.margin)


def _grounds(theorem: str, form: str, stats: SampleStats, log: Log | None) -> list[Assumption]:
    """Return the assumptions on which a bound rests, including any that are not met.

    The assumptions about the draw come from the log if there is one, and otherwise from `stats`.
    """
    grounds = [_AS_PRINTED] if form == "paper" else []
    grounds += log.grounds(_FIXED) if log else [_UNIFORM, Assumption(_FIXED)]
    if not isinstance(stats, Stats):
        return [*grounds, _PRIOR, _PERTURBATION]
    if stats.layers:
        grounds += [
            _ACTIVATIONS,
            _GRAPH if stats.independent_graph else unmet(Reason(Code.TRAINING_GRAPH)),
        ]
    if stats.own_matrices and form != "paper":
        grounds.append(unmet(Reason(Code.OWN_MATRICES)))
    if not stats.layers and form == "paper":
        grounds.append(unmet(Reason(Code.NO_MAIN_TERM)))
    if not stats.uniform and not log:
        grounds.append(unmet(Reason(Code.TRAINING_NOT_UNIFORM)))
    if stats.decoder not in (None, theorem):
        grounds.append(unmet(Reason(Code.OTHER_DECODER)))
    if not _can_reach_margin(theorem, stats):
        grounds.append(_OUT_OF_REACH)
    return grounds


def _proof(theorem: str, form: str) -> str | None:
    """Return the proof status of a theorem in this form, or None for the printed form.

    Coq proves Theorem 4.3 only for finite classes of models, so its status is "algebra checked".
    """
    if form == "paper":
        return None
    return BY_ALGEBRA if theorem == "margin" else IN_COQ


def make_bound(
    theorem: str,
    form: str,
    stats: SampleStats,
    measured: Values | None = None,
    train_error: float | None = None,
    log: Log | None = None,
) -> Bound:
    """Evaluate Theorem 4.3, 4.4 or 4.5 in one form, and return the bound with its assumptions.

    Every bound from these theorems is computed here, and so from a chain in `CHAINS`, which is what
    the proofs check.

    `measured` holds values that were measured on a trained network and replace a chain's first
    steps. With a log, `stats.delta` must be that log's level of δ, or a part of it.
    """
    chain, inputs = CHAINS[form][theorem], {**inputs_of(stats), **(measured or {})}
    terms = evaluate(chain, inputs)
    margin_loss = stats.margin_loss or 0.0
    known_error = margin_loss if train_error is None else train_error
    free_bound = trivial_gap(terms["beta"], known_error, margin_loss)
    is_informative = terms["gap"] < free_bound
    grounds = _grounds(theorem, form, stats, log)
    return bound_of(
        THEOREMS[theorem],
        form,
        chain,
        inputs,
        terms,
        free_bound=free_bound,
        delta=log.delta if log else stats.delta,
        vacuous=not is_informative
        or unmet(Reason(Code.NO_MAIN_TERM)) in grounds
        or _OUT_OF_REACH in grounds,
        proof=_proof(theorem, form),
        _grounds=tuple(grounds),
    )


def check_form(form: str, forms: Sequence[str] = STATS_FORMS) -> str:
    """Return `form`, or raise an error if it is not one of `forms`."""
    if form not in forms:
        known = " or ".join(map(repr, forms))
        raise InputError(f"{option_name('form')} must be {known}, got {shown(form)}")
    return form


def td_bound(stats: Stats | Mapping[str, Any], form: str = "paper") -> Bound:
    """Compute the bound of Theorem 4.4, for a translational distance decoder.

    Args:
        stats: A `Stats`, or a dict of its fields.
        form: "paper" as printed, which is no guarantee because the paper leaves its constant
            unstated, or a proven one: "explicit" or "counting".

    Returns:
        The bound on the gap between the error on the pool and the training margin loss.

    Examples:
        >>> stats = pacbound.graph_stats("generated", {"decoder": "td", "norm": 4})
        >>> bound = pacbound.td_bound(stats)
        >>> bound.theorem, bound.vacuous, bound.proven
        ('4.4', True, False)
    """
    return make_bound("td", check_form(form), Stats.of(stats))


def sm_bound(stats: Stats | Mapping[str, Any], form: str = "paper") -> Bound:
    """Compute the bound of Theorem 4.5, for a semantic matching decoder.

    Args:
        stats: A `Stats`, or a dict of its fields.
        form: "paper" as printed, which is no guarantee because the paper leaves its constant
            unstated, or a proven one: "explicit" or "counting".

    Returns:
        The bound on the gap between the error on the pool and the training margin loss.

    Examples:
        >>> stats = pacbound.graph_stats("generated", {"encoder": "none", "norm": 4})
        >>> pacbound.sm_bound(stats, form="explicit").proven
        True
    """
    return make_bound("sm", check_form(form), Stats.of(stats))


def margin_bound(
    kl: float,
    train_size: int,
    total_size: int,
    delta: float = 0.05,
    form: str = "paper",
    margin_loss: float | None = None,
) -> Bound:
    """Compute the bound of Theorem 4.3: gap = √((1 − β)/(2m) · [2 KL + ln(4θ/δ)]).

    Args:
        kl: The posterior's divergence from the prior.
        train_size: m, at least 20.
        total_size: N, at least m + 20.
        delta: The chance that the bound fails.
        form: "paper" for θ as printed, or "explicit" for the proven one.
        margin_loss: L_γ on the training triples. Without it, `vacuous` takes the best case.

    Returns:
        The bound on the gap between the error on the pool and the training margin loss.

    Examples:
        >>> round(pacbound.margin_bound(kl=5, train_size=250, total_size=500).gap, 3)
        0.137
    """
    stats = MarginStats(
        kl=kl, train_size=train_size, total_size=total_size, delta=delta, margin_loss=margin_loss
    )
    return make_bound("margin", check_form(form, ("paper", "explicit")), stats)
