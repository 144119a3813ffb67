"""The ladder's last rung: the noise level σ found by sampling, its confidence paid for from δ."""

import math
from dataclasses import replace

from .._base.arithmetic import fast_arithmetic
from .._base.assumptions import Assumption
from .._base.network import models
from .._certificates.holdout import clopper_pearson
from .._formulas.bounds import Bound
from .._formulas.layerwise import sampled_inputs
from .._formulas.theorems import PRIORS_PER_OCTAVE, tolerance_at
from .._graphs.graph import Ids
from .evidence import Evidence
from .measured import Measured
from .perturbing import Probe, general_weight_count

MOST_WEIGHTS, MOST_TRIPLES = 5_000_000, 100_000
SAMPLING_SHARE = 0.1
_PILOT_DRAWS, _ATTEMPTS = 6, 4
_SAMPLED = Assumption(
    "A tenth of delta pays for the sampling that confirmed the perturbation condition."
)


def _on_grid(noise: float) -> float:
    """The largest σ of the priors' grid that is not above `noise`."""
    index = max(0, math.ceil(-PRIORS_PER_OCTAVE * math.log2(noise)))
    return float(2 ** (-index / PRIORS_PER_OCTAVE))


def _pilot_noise(probe: Probe, tolerance: float) -> float:
    """A guess, which needs no guarantee: movement is nearly linear in small noise."""
    noise = 1e-4
    for draws in (1, 1, _PILOT_DRAWS):
        worst = max(probe.movement(probe.gaussian(noise)) for _ in range(draws))
        factor = tolerance / max(worst, 1e-300)
        noise = min(1.0, noise * min(1e3, max(1e-12, factor)))
    return _on_grid(noise)


def confirms(probe: Probe, noise: float, tolerance: float, delta: float) -> bool:
    """Whether fresh draws show, with confidence 1 − δ, that half of all draws stay within."""
    draws = 16 + 2 * math.ceil(-math.log2(delta))
    misses = sum(not probe.movement(probe.gaussian(noise)) < tolerance for _ in range(draws))
    return clopper_pearson(misses, draws, delta) < 0.5


def sampled_bound(
    model: "models.ReED", evidence: Evidence, triples: Ids, seed: int
) -> Bound | None:
    """`triples` are all those that the theorem covers. None if too large, or not confirmed."""
    if len(triples) > MOST_TRIPLES or general_weight_count(model) > MOST_WEIGHTS:
        return None
    tolerance, paid = tolerance_at(evidence.margin), SAMPLING_SHARE * evidence.delta
    measured = Measured(
        models.to_general(model), Evidence.of(evidence, delta=evidence.delta - paid)
    )
    with fast_arithmetic():
        probe = Probe(measured.model, triples, seed)
        start = _pilot_noise(probe, tolerance)
        tried = (start / 2 ** (attempt**2 / 2) for attempt in range(_ATTEMPTS))
        noise = next((x for x in tried if confirms(probe, x, tolerance, paid / _ATTEMPTS)), None)
    if noise is None:
        return None
    bound = measured.bound_from("sampled", sampled_inputs(measured.norms, noise), [_SAMPLED])
    return replace(bound, delta=evidence.delta)
