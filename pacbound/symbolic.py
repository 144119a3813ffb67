"""The formulas as SymPy expressions: the very ones that the calculator evaluates.

`paper` and `explicit` each have kappa, tau, eta, zeta, theta, margin_gap (Theorem 4.3), td_gap
(4.4) and sm_gap (4.5). `symbols` has a symbol per field of `Stats`; `diffusion_norms` is Σ k_r.
"""

from ._formulas.symbols import symbols
from ._formulas.theorems import explicit, paper

__all__ = ["explicit", "paper", "symbols"]
