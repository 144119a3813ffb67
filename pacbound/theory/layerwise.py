"""The layerwise form: the explicit form's proof with the norms measured in each layer.

A slot is a place for a matrix in a layer or in the decoder, such as W_0 or W_r.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import sympy
from sympy import Expr, Symbol

from ..core.numbers import mp
from .evaluating import Values
from .statistics import Stats
from .symbols import compile_formula, symbols
from .theorems import epsilon, tolerance_at, weights_squared

SLOTS = ("own", "entity", "relation", "update", "head", "translation", "tail", "bilinear")
# Symbols for each slot's spectral norm, and for the size of the perturbation of its matrices. A
# slot whose matrices are fixed at 0 is not perturbed.
norm = {slot: Symbol(f"w_{slot}", nonnegative=True) for slot in SLOTS}
shift = {slot: Symbol(f"epsilon_{slot}", nonnegative=True) for slot in SLOTS}
h, rho, moved_h, moved_rho, K = sympy.symbols("h rho Delta_h Delta_rho K", nonnegative=True)
_LOWEST_EXPONENT = -(2**30)


def product_movement(slot: str, moved: Expr, row: Expr) -> Expr:
    """Return a limit on the change in x W when both x and the slot's matrix W are perturbed.

    `row` is the norm of the row x, and `moved` is the norm of the change in x.
    """
    return (norm[slot] + shift[slot]) * moved + shift[slot] * row


def _of_entities(slot: str) -> Expr:
    """Return a limit on the change in an entity row times the slot's matrix, both perturbed."""
    return product_movement(slot, moved_h, h)


def _of_relations(slot: str) -> Expr:
    """Return a limit on the change in a relation row times the slot's matrix, both perturbed."""
    return product_movement(slot, moved_rho, rho)


_gain = symbols.lipschitz_rho * symbols.lipschitz_psi * K
MOVEMENT = {
    "entities": symbols.lipschitz_phi
    * (_of_entities("own") + _gain * (_of_entities("entity") + _of_relations("relation"))),
    "relations": _of_relations("update"),
    "td": symbols.lipschitz_distance
    * (_of_entities("head") + _of_relations("translation") + _of_entities("tail")),
    # (Ū + ε)(h + Δh)² − Ū h², arranged so that nothing cancels.
    "sm": shift["bilinear"] * (h + moved_h) ** 2 + norm["bilinear"] * moved_h * (2 * h + moved_h),
}


@cache
def _compiled(name: str) -> Callable[[Mapping[Symbol, Any]], Any]:
    """Return the named formula of `MOVEMENT`, compiled to a function of its symbols' values."""
    return compile_formula(MOVEMENT[name])


@dataclass(frozen=True)
class Stage:
    """The norms of one layer or of the decoder.

    It has the spectral norm of each slot, and the largest norms of the entity rows and of the
    relation rows that enter it.
    """

    norms: Mapping[str, float]
    entity_row: float
    relation_row: float
    lipschitz_phi: float = 1.0


@dataclass(frozen=True)
class NetworkNorms:
    """The measured norms of a trained network in its general form.

    `joint_diffusion` is K, the largest row sum of all the diffusion matrices together.
    """

    decoder: str
    layers: Sequence[Stage]
    scores: Stage
    joint_diffusion: float
    weights_squared: float


def score_movement(network: NetworkNorms, stats: Stats, size: Any) -> Any:
    """Return the most that a score can change if every matrix moves by `size` in spectral norm."""
    values = {
        moved_h: mp.zero,
        moved_rho: mp.zero,
        K: mp.mpf(network.joint_diffusion),
        symbols.lipschitz_rho: mp.mpf(stats.lipschitz_rho),
        symbols.lipschitz_psi: mp.mpf(stats.lipschitz_psi),
        symbols.lipschitz_distance: mp.mpf(stats.lipschitz_distance),
    }

    def enter(stage: Stage) -> None:
        """Set the stage's row norms, Lipschitz constant, matrix norms and shifts in `values`."""
        values[h], values[rho] = mp.mpf(stage.entity_row), mp.mpf(stage.relation_row)
        values[symbols.lipschitz_phi] = mp.mpf(stage.lipschitz_phi)
        for slot in SLOTS:
            values[norm[slot]] = mp.mpf(stage.norms.get(slot, 0))
            values[shift[slot]] = mp.mpf(size if slot in stage.norms else 0)

    for layer in network.layers:
        enter(layer)
        after = _compiled("entities")(values), _compiled("relations")(values)
        values[moved_h], values[moved_rho] = after
    enter(network.scores)
    return _compiled(network.decoder)(values)


def tolerated_perturbation(network: NetworkNorms, stats: Stats) -> Any:
    """Return the largest perturbation ε at which every score is sure to change by less than γ/4.

    It bisects on log₂ ε, and returns the lower end, which is safe. Raise `ArithmeticError` if the
    norms are not finite.
    """
    tolerance = tolerance_at(stats.margin)

    def tolerated(exponent: Any) -> bool:
        return bool(score_movement(network, stats, mp.mpf(2) ** exponent) < tolerance)

    safe, unsafe = mp.mpf(-1), mp.mpf(64)  # σ is capped at 1, so more than 2^64 gains nothing
    while not tolerated(safe):
        safe, unsafe = 2 * safe, safe
        if safe < _LOWEST_EXPONENT:
            raise ArithmeticError(
                "no perturbation is tolerated: the network's norms are not finite"
            )
    while unsafe - safe > 1e-9:
        middle = (safe + unsafe) / 2
        if tolerated(middle):
            safe = middle
        else:
            unsafe = middle
    return mp.mpf(2) ** safe


def layerwise_inputs(network: NetworkNorms, stats: Stats) -> Values:
    """Return the measured ε and ‖w‖², which replace the explicit form's formulas for them."""
    return {
        epsilon: tolerated_perturbation(network, stats),
        weights_squared: mp.mpf(network.weights_squared),
    }
