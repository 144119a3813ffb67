"""The bound for a self-certified network, which is drawn from a learnt distribution.

With probability 1 − δ over the split and the draw of the network, DIVERGENCE ≤ BUDGET. Here q is
the network's error on the m training triples, v its error on the unseen ones, and p its error on
the pool.
"""

import sympy
from sympy import Expr, Max, Symbol, log

from ..claims.claim import Claim, standing_of
from .bounds import Bound, bound_of, trivial_gap
from .evaluating import Values, evaluate
from .theorems import N, Step, beta, complexity, confidence, delta, gap, m

FORM = "self-certified"

q, v, p, T = sympy.symbols("q v p T", positive=True)
log_ratio, priors = Symbol("ell", real=True), Symbol("k", positive=True)


def _kl(share: Expr, mean: Expr) -> Expr:
    """Return the binary KL divergence kl(share, mean) as a SymPy expression."""
    return share * log(share / mean) + (1 - share) * log((1 - share) / (1 - mean))


POOLED = (m * q + (N - m) * v) / N
DIVERGENCE = m * _kl(q, POOLED) + (N - m) * _kl(v, POOLED)
_COMPLEXITY, _CONFIDENCE = Max(0, log_ratio), log(T * priors / delta)
BUDGET = _COMPLEXITY + _CONFIDENCE

# How much BUDGET may grow for each unit by which the training error falls, if the limit on the
# unseen error, or on the pool's error, is to stay the same.
EXCHANGE_RATES = {
    "unseen": -DIVERGENCE.diff(q),
    "pool": DIVERGENCE.diff(v) * m / (N - m) - DIVERGENCE.diff(q),
}

# The log density ratio of one weight w, under the posterior N(μ, σ²) and the prior N(μ₀, σ₀²). The
# weights are independent, so a network's log ratio is the sum over its weights.
w, mu, mu_0 = sympy.symbols("w mu mu_0", real=True)
sigma, sigma_0 = sympy.symbols("sigma sigma_0", positive=True)
LOG_RATIO = log(sigma_0 / sigma) + ((w - mu_0) / sigma_0) ** 2 / 2 - ((w - mu) / sigma) ** 2 / 2
# The KL divergence is that ratio's mean under the posterior. Here a = (μ − μ₀)/σ₀, b = ln(σ/σ₀).
shift, log_scale = sympy.symbols("a b", real=True)
KL = (shift**2 + sympy.exp(2 * log_scale) - 1) / 2 - log_scale

# The steps of the bound on the gap. Here p is the largest error on the pool that BUDGET allows.
CHAIN = (
    Step("beta", beta, m / N),
    Step("complexity", complexity, _COMPLEXITY),
    Step("confidence", confidence, _CONFIDENCE),
    Step("gap", gap, p - q),
)


def drawn_network_bound(inputs: Values, error: Claim) -> Bound:
    """Restate the claim on a drawn network's error as a bound on its gap.

    The bound follows from that claim, so it has the same assumptions and uses no more of δ.
    """
    terms = evaluate(CHAIN, inputs)
    free_bound = trivial_gap(terms["beta"], inputs[q], inputs[q])
    standing = {**standing_of(error), "vacuous": not terms["gap"] < free_bound, "share": 0.0}
    return bound_of("transductive", FORM, CHAIN, inputs, terms, free_bound=free_bound, **standing)
