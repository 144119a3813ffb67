"""The theorems' formulas as SymPy expressions, the same ones from which bounds are computed.

Attributes:
    paper: The theorems as printed. It has kappa, tau, eta, zeta, theta, margin_gap (Theorem 4.3),
        td_gap (4.4) and sm_gap (4.5). In td_gap, `lipschitz_distance` is 1 for the Euclidean norm.
    explicit: The same, with proven constants.
    counting: Theorems 4.4 and 4.5 by counting rounded networks. It has no margin_gap.
    symbols: A symbol per field of `Stats`, where `diffusion_norms` is Σ k_r. `Stats.substitutions`
        gives their values.

Examples:
    >>> pacbound.symbolic.paper.tau.subs(pacbound.symbolic.symbols.lipschitz_phi, 1)
    C_psi*C_rho*k + 1
"""

from .theory import theorems as _theorems
from .theory.symbols import symbols

__all__ = ["counting", "explicit", "paper", "symbols"]

paper = _theorems.Form(_theorems.CHAINS["paper"])
explicit = _theorems.Form(_theorems.CHAINS["explicit"])
counting = _theorems.Form(_theorems.CHAINS["counting"])
