"""The theorems as numbers."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any

import sympy

from .._base.errors import InputError, shown
from .._base.version import VERSION
from .numerics import float_above, mp
from .stats import MarginStats, Sample, Stats
from .symbols import symbols
from .theorems import CHAINS, Chain

THEOREMS = {"margin": "4.3", "td": "4.4", "sm": "4.5"}
FACTORS = (
    "max_norm",
    "diffusion_norms",
    "matrix_count",
    "max_dimension",
    "entity_norm",
    "relation_norm",
    "lipschitz_phi",
    "lipschitz_rho",
    "lipschitz_psi",
    "margin",
    "kl",
    "delta",
)
Values = dict[sympy.Symbol, Any]

_UNIFORM = "The training triples are a uniform draw, without replacement, from the pool."
_FIXED = "The margin, delta and the architecture were fixed before the draw."
_ACTIVATIONS = "Activations act elementwise, map 0 to 0 and have the stated Lipschitz constants."
_GRAPH = "The message-passing graph was built without the training triples."
_PRIOR = "The prior was fixed before the draw."
_PERTURBATION = "With probability 1/2 or more, the posterior moves every score by under margin/4."
_AS_PRINTED = (
    "As printed, with hidden constants taken as 1: it shows trends and guarantees nothing."
)
_OWN = "NOT MET: the statistics must describe the general form; ask for them with form='explicit'."
_NO_GRAPH = "NOT MET: the message-passing graph must be built without the training triples."


@dataclass(frozen=True)
class Bound:
    """With probability 1 − delta, if `proven`: error on the pool ≤ margin loss + `gap`.

    `gap` is rounded up, and is inf beyond the range of a float; `log10_gap` is always finite.
    """

    theorem: str
    form: str
    gap: float
    log10_gap: float
    vacuous: bool
    proven: bool
    delta: float
    assumptions: tuple[str, ...]
    _chain: Chain = field(repr=False, compare=False)
    _inputs: Values = field(repr=False, compare=False)
    _terms: dict[str, Any] = field(repr=False, compare=False)
    version: str = VERSION

    @property
    def terms(self) -> Mapping[str, float]:
        """κ, τ, η, ζ, θ and each later step; complexity, prior and confidence are the summands."""
        return MappingProxyType({name: float(value) for name, value in self._terms.items()})

    @property
    def log10_terms(self) -> Mapping[str, float]:
        return MappingProxyType({name: float(mp.log10(x)) for name, x in self._terms.items()})

    @property
    def drivers(self) -> Mapping[str, float]:
        """How strongly each factor drives the gap: log10 of its growth when that factor doubles.

        For `layers` it is the growth with one more layer, and for `delta` with half of it.
        """
        if self.form not in CHAINS:
            return MappingProxyType({})
        changed = {name: getattr(symbols, name) for name in ("layers", *FACTORS)}
        moves = {"layers": lambda x: x + 1, "delta": lambda x: x / 2}
        drivers = {}
        for name, symbol in changed.items():
            if symbol in self._inputs:
                value = moves.get(name, lambda x: 2 * x)(self._inputs[symbol])
                moved = evaluate(self._chain, {**self._inputs, symbol: value})["gap"]
                drivers[name] = float(mp.log10(moved / self._terms["gap"]))
        return MappingProxyType(drivers)

    @property
    def latex(self) -> str:
        """Each step with its formula and value, as an amsmath `aligned` block."""
        from .latex import chain_latex

        return chain_latex(self._chain, self._terms)

    def to_dict(self) -> dict[str, Any]:
        """For strict JSON: a value beyond the range of a float is None."""
        plain = ("theorem", "form", "log10_gap", "vacuous", "proven", "delta")
        return {
            **{name: getattr(self, name) for name in plain},
            "gap": _finite(self.gap),
            "assumptions": list(self.assumptions),
            "terms": {name: _finite(value) for name, value in self.terms.items()},
            "log10_terms": {name: _finite(value) for name, value in self.log10_terms.items()},
            "drivers": dict(self.drivers),
        }


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None


def inputs_of(sample: Sample) -> Values:
    values: Values = {}
    for name, value in sample:
        if name == "layers":
            values[symbols.layers] = value
        elif name == "diffusion_norms":
            # Rounded up, and far quicker than mpmath over hundreds of relations.
            values[symbols.diffusion_norms] = _sum_above(value)
        elif name in FACTORS or name.endswith("_size"):
            values[getattr(symbols, name)] = mp.mpf(value)
    return values


def _sum_above(values: tuple[float, ...]) -> Any:
    try:
        total = math.fsum(values)
    except OverflowError:
        return mp.fsum(values)
    return mp.mpf(float_above(total) if math.fsum([*values, -total]) > 0 else total)


def evaluate(chain: Chain, inputs: Values) -> dict[str, Any]:
    values, terms = dict(inputs), {}
    for step in chain:
        terms[step.name] = values[step.symbol] = step.function(values)
    return terms


def make_bound(
    theorem: str,
    form: str,
    sample: Sample,
    chain: Chain,
    extra_inputs: Values | None = None,
    train_error: float | None = None,
) -> Bound:
    inputs = {**inputs_of(sample), **(extra_inputs or {})}
    terms = evaluate(chain, inputs)
    margin_loss = sample.margin_loss or 0.0
    error = margin_loss if train_error is None else train_error
    free = terms["beta"] * error + 1 - terms["beta"]
    assumptions = _assumptions(form, sample)
    return Bound(
        theorem=THEOREMS[theorem],
        form=form,
        gap=float_above(terms["gap"]),
        log10_gap=float_above(mp.log10(terms["gap"])),
        vacuous=not margin_loss + terms["gap"] < free,
        proven=not {_AS_PRINTED, _OWN, _NO_GRAPH} & set(assumptions),
        delta=sample.delta,
        assumptions=assumptions,
        _chain=chain,
        _inputs=inputs,
        _terms=terms,
    )


def _assumptions(form: str, sample: Sample) -> tuple[str, ...]:
    assumptions = [_AS_PRINTED] * (form == "paper") + [_UNIFORM, _FIXED]
    if not isinstance(sample, Stats):
        return *assumptions, _PRIOR, _PERTURBATION
    if sample.layers:
        assumptions += [_ACTIVATIONS, _GRAPH if sample.independent_graph else _NO_GRAPH]
    return *assumptions, *[_OWN] * (sample.own_matrices and form != "paper")


def check_form(form: str) -> str:
    if form not in ("paper", "explicit"):
        raise InputError(f"form must be 'paper' or 'explicit', got {shown(form)}")
    return form


def theorem_bound(
    theorem: str, sample: Sample, form: str, train_error: float | None = None
) -> Bound:
    return make_bound(theorem, form, sample, CHAINS[check_form(form)][theorem], None, train_error)


def td_bound(stats: Stats | Mapping[str, Any], form: str = "paper") -> Bound:
    """Theorem 4.4, for a translational distance decoder. Only form="explicit" can be proven."""
    return theorem_bound("td", Stats.of(stats), form)


def sm_bound(stats: Stats | Mapping[str, Any], form: str = "paper") -> Bound:
    """Theorem 4.5, for a semantic matching decoder. Only form="explicit" can be proven."""
    return theorem_bound("sm", Stats.of(stats), form)


def margin_bound(
    kl: float,
    train_size: int,
    total_size: int,
    delta: float = 0.05,
    form: str = "paper",
    margin_loss: float | None = None,
) -> Bound:
    """Theorem 4.3: gap = √((1 − β)/(2m) · [2 KL + ln(4θ/δ)])."""
    sample = MarginStats(
        kl=kl, train_size=train_size, total_size=total_size, delta=delta, margin_loss=margin_loss
    )
    return theorem_bound("margin", sample, form)
