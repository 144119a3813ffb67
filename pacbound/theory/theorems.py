"""Theorems 4.3, 4.4 and 4.5 of Lee, Hwang and Whang, as printed and with proven constants.

A theorem is a chain of named steps. Numbers, LaTeX and the proofs all start from these chains.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import sympy
from sympy import Abs, Expr, Min, Rational, Sum, Symbol, ceiling, log, sqrt
from sympy.codegen.cfunctions import expm1, log1p, log2

from .symbols import compile_formula
from .symbols import symbols as given


@dataclass(frozen=True)
class Step:
    """One step of a theorem, which defines `symbol` as a `formula` in inputs and earlier steps."""

    name: str
    symbol: Symbol
    formula: Expr

    @cached_property
    def function(self) -> Callable[[Mapping[Symbol, Any]], Any]:
        """Return the step's formula, compiled to a function of its symbols' values."""
        return compile_formula(self.formula)


Chain = tuple[Step, ...]

L, d, N_w, s = given.layers, given.max_dimension, given.matrix_count, given.max_norm
m, N, gamma, delta = given.train_size, given.total_size, given.margin, given.delta
X_ent, X_rel, C_dist = given.entity_norm, given.relation_norm, given.lipschitz_distance
kappa, G = sympy.symbols("kappa G", nonnegative=True)
tau, eta, zeta, theta, beta = sympy.symbols("tau eta_L zeta_L theta beta", positive=True)
amplitude, degree, epsilon, sigma = sympy.symbols("A p epsilon sigma", positive=True)
prior_index, weights_squared = sympy.symbols("J w_2", positive=True)
complexity, prior, confidence, gap = sympy.symbols("C_model C_prior C_delta gap", nonnegative=True)
norm_index, rounded_norm = Symbol("j", integer=True), Symbol("s_up", positive=True)
_i = Symbol("i", integer=True, nonnegative=True)

PRIORS_PER_OCTAVE = 8
# Theorem 4.3 requires the posterior's noise to change a score by less than this.
TOLERANCE = gamma / 4


def tolerance_at(margin: float) -> float:
    """Return γ/4, the change in a score that the theorems tolerate at this margin."""
    return float(TOLERANCE.subs(gamma, Rational(margin)))


_ENCODER = (
    Step(
        "kappa",
        kappa,
        given.lipschitz_phi * given.lipschitz_rho * given.lipschitz_psi * given.diffusion_norms,
    ),
    Step("tau", tau, given.lipschitz_phi + kappa),
    Step("geometric_sum", G, Sum(tau**_i, (_i, 0, L - 1))),
    Step("eta", eta, tau**L * X_ent + kappa * X_rel * G),
)
_PAPER_ZETA = Step("zeta", zeta, 2 * tau**L * X_ent + 2 * kappa * X_ent * G + X_rel)
_EXPLICIT_ZETA = Step("zeta", zeta, 2 * eta + X_rel)

_BETA = Step("beta", beta, m / N)
_PAPER_THETA = Step("theta", theta, 3 * sqrt(m * (1 - beta) * log(m)))
_EXPLICIT_THETA = Step("theta", theta, 3 * log(m) * sqrt(m * (1 - beta)))
_CONFIDENCE = Step("confidence", confidence, log(4 * theta / delta))


def _margin_gap(summands: Expr) -> Step:
    """Return the final step, gap = √((1 − β)/(2m) · summands)."""
    return Step("gap", gap, sqrt((1 - beta) / (2 * m) * summands))


def _margin_theorem(theta_step: Step) -> Chain:
    """Return the chain of Theorem 4.3, with the given definition of θ."""
    twice_kl = Step("complexity", complexity, 2 * given.kl)
    return _BETA, theta_step, twice_kl, _CONFIDENCE, _margin_gap(complexity + confidence)


def _printed(decoder_factor: Expr) -> Chain:
    """Return the chain of Theorem 4.4 or 4.5 as printed, given the factor in which they differ."""
    return (
        *_ENCODER,
        _PAPER_ZETA,
        _BETA,
        _PAPER_THETA,
        Step("complexity", complexity, N_w * L**2 * decoder_factor * d * log(N_w * d) / gamma**2),
        Step("confidence", confidence, log(theta / delta)),
        Step("gap", gap, sqrt((1 - beta) / m * (complexity + confidence))),
    )


# The steps that lead to the gap from ε, the tolerated perturbation in spectral norm, and from the
# weights' squared norm.
_FROM_EPSILON: Chain = (
    Step("sigma", sigma, Min(1, epsilon / (2 * sqrt(d) + sqrt(2 * log(2 * N_w))))),
    _BETA,
    _EXPLICIT_THETA,
    Step("prior_index", prior_index, 1 + PRIORS_PER_OCTAVE * log(1 / sigma) / log(2)),
    Step(
        "complexity", complexity, 2 ** Rational(2, PRIORS_PER_OCTAVE) * weights_squared / sigma**2
    ),
    Step("prior", prior, log((prior_index + 1) * (prior_index + 2))),
    _CONFIDENCE,
    _margin_gap(complexity + prior + confidence),
)
# The most that a score moves when every matrix moves by ε.
SCORE_MOVEMENT = amplitude * s**degree * expm1(degree * log1p(epsilon / s))


def _scores(score_amplitude: Expr, score_degree: Expr) -> Chain:
    """Return the steps that define A and p, such that no score exceeds A s^p in size."""
    return (
        *_ENCODER,
        _EXPLICIT_ZETA,
        Step("amplitude", amplitude, score_amplitude),
        Step("degree", degree, score_degree),
    )


_SCORES = {"td": _scores(C_dist * zeta, L + 1), "sm": _scores(eta**2, 2 * L + 1)}


def _tolerated(norm: Symbol) -> Step:
    """Return the step that defines ε, the perturbation that moves a score by at most γ/4.

    It is written with expm1 and log1p so that a tiny ε does not round to 0.
    """
    formula = norm * expm1(log1p(TOLERANCE / (amplitude * norm**degree)) / degree)
    return Step("epsilon", epsilon, formula)


_EXPLICIT: Chain = (
    _tolerated(s),
    Step("weights_squared", weights_squared, N_w * s**2),
    *_FROM_EPSILON,
)
# The counting form. Every network is close to one of finitely many, whose M weights are multiples
# of ε/d. The norm may have been measured after training, so it is rounded up to a grid, and δ is
# divided among the grid's points.
_BY_COUNTING: Chain = (
    Step("norm_index", norm_index, ceiling(PRIORS_PER_OCTAVE * log2(s))),
    Step("rounded_norm", rounded_norm, 2 ** (norm_index / PRIORS_PER_OCTAVE)),
    _tolerated(rounded_norm),
    _BETA,
    _EXPLICIT_THETA,
    Step("complexity", complexity, given.parameter_count * log(2 * rounded_norm * d / epsilon + 2)),
    Step("prior", prior, log(2 * (Abs(norm_index) + 1) * (Abs(norm_index) + 2))),
    _CONFIDENCE,
    _margin_gap(complexity + prior + confidence),
)


def step(chain: Chain, name: str) -> Step:
    """Return the step of the chain that has this name."""
    return next(candidate for candidate in chain if candidate.name == name)


def unfold(chain: Chain, name: str) -> Expr:
    """Return one step's formula in terms of the inputs alone, with earlier steps substituted."""
    expression = step(chain, name).symbol
    for earlier in reversed(chain):
        expression = expression.xreplace({earlier.symbol: earlier.formula})
    return expression


CHAINS: dict[str, dict[str, Chain]] = {
    "paper": {
        "margin": _margin_theorem(_PAPER_THETA),
        "td": _printed(C_dist**2 * zeta**2 * s ** (2 * L)),
        "sm": _printed(eta**4 * s ** (4 * L)),
    },
    "explicit": {
        "margin": _margin_theorem(_EXPLICIT_THETA),
        "td": (*_SCORES["td"], *_EXPLICIT),
        "sm": (*_SCORES["sm"], *_EXPLICIT),
    },
    "counting": {"td": (*_SCORES["td"], *_BY_COUNTING), "sm": (*_SCORES["sm"], *_BY_COUNTING)},
    "layerwise": {"td": _FROM_EPSILON, "sm": _FROM_EPSILON},
}
# These forms need only statistics. The others need a trained network.
STATS_FORMS = ("paper", "explicit", "counting")


class Form:
    """One form of the theorems, as expressions in `symbols`."""

    def __init__(self, chains: Mapping[str, Chain]) -> None:
        self.kappa = unfold(chains["td"], "kappa")
        self.tau = unfold(chains["td"], "tau")
        self.eta = unfold(chains["td"], "eta")
        self.zeta = unfold(chains["td"], "zeta")
        self.theta = unfold(chains["td"], "theta")
        if "margin" in chains:
            self.margin_gap = unfold(chains["margin"], "gap")
        self.td_gap = unfold(chains["td"], "gap")
        self.sm_gap = unfold(chains["sm"], "gap")
