"""Lipschitz and perturbation checks, which compare a network with what the proof allows."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch

from ..core.graph import Ids
from ..core.network import models
from ..core.numbers import mp
from .evaluating import evaluate, inputs_of
from .ladder import Measured
from .layerwise import score_movement, tolerated_perturbation
from .perturbing import Probe
from .statistics import Stats
from .symbols import compile_formula
from .theorems import CHAINS, SCORE_MOVEMENT, amplitude, degree, epsilon, s, tolerance_at

_GAUSSIAN_DRAWS = 20
# A shift smaller than this fraction of the weights' norm would be lost in float64 rounding.
_SMALLEST_SHIFT = 1e-9


@dataclass(frozen=True)
class Check:
    """One of the checks of `stress`.

    Attributes:
        name: What was measured.
        measured: What the network did.
        allowed: The most that the proof allows.

    Examples:
        >>> pacbound.stress({"width": 4}).checks[0].holds
        True
    """

    name: str
    measured: float
    allowed: float

    @property
    def holds(self) -> bool:
        """Whether the measured value is within the allowed one, up to rounding."""
        return self.measured <= self.allowed * (1 + 1e-6)

    @property
    def slack(self) -> float | None:
        """The allowed value divided by the measured one, or None if the measured value is 0."""
        return self.allowed / self.measured if self.measured else None


def steepest_slope(activation: str) -> float:
    """Estimate an activation's Lipschitz constant by finite differences from −12 to 12."""
    points = torch.linspace(-12, 12, 100_001, dtype=torch.float64)
    return float((models.activation(activation)(points).diff() / points.diff()).abs().max())


def general_form_check(model: "models.ReED", general: "models.ReED", triples: Ids) -> Check:
    """Check that the general form gives the same scores as the model on these triples.

    The proofs are about the general form, so they apply to the model only if the two agree.
    """
    own, other = (x(x.batch(triples)) for x in (model.exact_copy(), general))
    apart = (own - other).abs().nan_to_num(torch.inf, torch.inf).max()
    allowed = 1e-9 * own.abs().nan_to_num(0, 0).max()
    return Check("scores of the general form against the model's", float(apart), float(allowed))


def lipschitz_checks(measured: Measured) -> Iterator[Check]:
    """Yield checks of the activations' slopes, the diffusion norms and each layer's row norms."""
    architecture, norms = measured.model.layout.architecture, measured.norms
    stats = measured.stats("explicit")
    if norms.layers:
        for role in ("phi", "last_phi", "rho", "psi"):
            if name := getattr(architecture, role):
                slope = steepest_slope(name)
                yield Check(f"slope of {role} ({name})", slope, models.LIPSCHITZ[name])
        yield Check("K against the sum of k_r", norms.joint_diffusion, sum(stats.diffusion_norms))
    for depth, row in enumerate(measured.expansion.entity_rows):
        eta = evaluate(CHAINS["explicit"]["td"], inputs_of(Stats.of(stats, layers=depth)))["eta"]
        yield Check(
            f"longest row of H after layer {depth}",
            row,
            float(mp.mpf(stats.max_norm) ** depth * eta),
        )


def explicit_movement(measured: Measured, size: float) -> float:
    """Return the explicit form's limit on a score's change if every matrix moves by `size`."""
    stats, theorem = measured.stats("explicit"), measured.model.layout.decoder.family
    terms = evaluate(CHAINS["explicit"][theorem], inputs_of(stats))
    values = {
        amplitude: terms["amplitude"],
        degree: terms["degree"],
        s: mp.mpf(stats.max_norm),
        epsilon: mp.mpf(size),
    }
    return float(compile_formula(SCORE_MOVEMENT)(values))


def perturbation_checks(measured: Measured, triples: Ids, seed: int) -> Iterator[Check]:
    """Yield checks that perturbing the weights changes no score by more than the proof allows.

    Random, aligned and gradient-ascent perturbations are each compared with the layerwise and the
    explicit limit. The last check is that, under Gaussian noise of deviation σ*, the median of the
    largest change is at most γ/4.
    """
    stats, probe = measured.stats("explicit"), Probe(measured.model, triples, seed)
    size = max(
        float(tolerated_perturbation(measured.norms, stats)), _SMALLEST_SHIFT * stats.max_norm
    )
    allowed = {
        "layerwise": float(score_movement(measured.norms, stats, size)),
        "explicit": explicit_movement(measured, size),
    }
    for kind, shifts in (
        ("random", probe.random),
        ("aligned", probe.aligned),
        ("gradient ascent", probe.ascended),
    ):
        moved = probe.movement(shifts(size))
        for form, limit in allowed.items():
            yield Check(f"{kind} shift, {form} bound", moved, limit)
    noise = measured.bound("layerwise").terms["sigma"]
    moves = sorted(probe.movement(probe.gaussian(noise)) for _ in range(_GAUSSIAN_DRAWS))
    median = moves[len(moves) // 2]
    yield Check("median Gaussian draw at σ*, margin / 4", median, tolerance_at(stats.margin))
