"""Turn statistics into the inputs of a chain of steps, and compute the value of each step."""

import math
from typing import Any

import sympy

from ..core.numbers import float_above, mp
from .statistics import SampleStats, Stats, parameters_of
from .symbols import symbols
from .theorems import Chain

# The statistics that enter the formulas as plain numbers, beside the layers and the two sizes.
FACTORS = (
    "max_norm",
    "diffusion_norms",
    "matrix_count",
    "max_dimension",
    "parameter_count",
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


def _sum_above(values: tuple[float, ...]) -> Any:
    """Return the sum as an mpmath number, rounded up.

    It uses `math.fsum`, which is far quicker than mpmath over hundreds of relations.
    """
    try:
        total = math.fsum(values)
    except OverflowError:
        return mp.fsum(values)
    was_rounded_down = math.fsum([*values, -total]) > 0
    return mp.mpf(float_above(total) if was_rounded_down else total)


def inputs_of(stats: SampleStats) -> Values:
    """Return the value of each input symbol of the theorems, taken from the statistics."""
    values: Values = {}
    for name, value in stats:
        if name == "layers":
            values[symbols.layers] = value
        elif name == "diffusion_norms":
            values[symbols.diffusion_norms] = _sum_above(value)
        elif name == "parameter_count" and isinstance(stats, Stats):
            values[symbols.parameter_count] = mp.mpf(parameters_of(stats))
        elif name in (*FACTORS, "lipschitz_distance", "train_size", "total_size"):
            values[getattr(symbols, name)] = mp.mpf(value)
    return values


def evaluate(chain: Chain, inputs: Values) -> dict[str, Any]:
    """Return the value of each step of the chain by its name, as an mpmath number."""
    values, terms = dict(inputs), {}
    for step in chain:
        terms[step.name] = values[step.symbol] = step.function(values)
    return terms
