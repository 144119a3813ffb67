"""The Lipschitz and perturbation checks, on a saved model."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch

from .._base.errors import InputError
from .._base.network import models
from .._base.writing import PathLike
from .._formulas.bounds import theorem_bound
from .._formulas.layerwise import score_movement, tolerated_perturbation
from .._formulas.numerics import compile_formula, mp
from .._formulas.theorems import SCORE_MOVEMENT, amplitude, degree, epsilon, s
from .._graphs.graph import Ids
from .fitting import fast_arithmetic
from .network_bounds import Evidence, Measured
from .perturbing import Probe, general_weight_count
from .saving import load

MOST_WEIGHTS = 50_000_000
_TRIPLES, _GAUSSIAN_DRAWS = 2_000, 20
# Below this share of a weight, a shift drowns in the rounding of float64.
_SMALLEST_SHIFT = 1e-9


@dataclass(frozen=True)
class Check:
    name: str
    measured: float
    allowed: float

    @property
    def holds(self) -> bool:
        return self.measured <= self.allowed * (1 + 1e-6)

    @property
    def slack(self) -> float | None:
        """How many times the measured value fits into the allowed one."""
        return self.allowed / self.measured if self.measured else None


def steepest_slope(activation: str) -> float:
    points = torch.linspace(-12, 12, 100_001, dtype=torch.float64)
    return float((models.activation(activation)(points).diff() / points.diff()).abs().max())


def lipschitz_checks(measured: Measured) -> Iterator[Check]:
    architecture, norms = measured.model.layout.architecture, measured.norms
    stats = measured.stats("explicit")
    for role in ("phi", "rho", "psi") if norms.layers else ():
        name = getattr(architecture, role)
        yield Check(f"slope of {role} ({name})", steepest_slope(name), models.LIPSCHITZ[name])
    if norms.layers:
        yield Check("K against the sum of k_r", norms.joint_diffusion, sum(stats.diffusion_norms))
    for depth, row in enumerate(measured.expansion.entity_rows):
        eta = theorem_bound("td", type(stats).of(stats, layers=depth), "explicit")._terms["eta"]
        yield Check(
            f"longest row of H after layer {depth}",
            row,
            float(mp.mpf(stats.max_norm) ** depth * eta),
        )


def explicit_movement(measured: Measured, size: float) -> float:
    terms, norm = measured.bound("explicit")._terms, measured.stats("explicit").max_norm
    values = {
        amplitude: terms["amplitude"],
        degree: terms["degree"],
        s: mp.mpf(norm),
        epsilon: mp.mpf(size),
    }
    return float(compile_formula(SCORE_MOVEMENT)(values))


def perturbation_checks(measured: Measured, triples: Ids, seed: int) -> Iterator[Check]:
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
        yield from (
            Check(f"{kind} shift, {form} bound", moved, limit) for form, limit in allowed.items()
        )
    noise = measured.bound("layerwise").terms["sigma"]
    moves = sorted(probe.movement(probe.gaussian(noise)) for _ in range(_GAUSSIAN_DRAWS))
    yield Check("median Gaussian draw at σ*, margin / 4", moves[len(moves) // 2], stats.margin / 4)


def stress(folder: PathLike, seed: int = 0) -> list[Check]:
    """On the model's general form, over some of its edges and some random triples."""
    saved = load(folder)
    model = saved.model
    if (count := general_weight_count(model)) > MOST_WEIGHTS:
        raise InputError(
            f"the model's general form has {count:,} weights, and stress takes {MOST_WEIGHTS:,} at "
            "most; stress the same model on a smaller graph"
        )
    # No check depends on the sizes of the sample, so a run too small for the theorems serves too.
    evidence = Evidence.of(saved.result.get("evidence"), train_size=20, total_size=40)
    inputs, rng = model.layout.inputs, np.random.default_rng(seed)
    drawn = rng.integers([inputs.entities, inputs.relations, inputs.entities], size=(_TRIPLES, 3))
    triples = np.concatenate([drawn, rng.permutation(inputs.edges)[:_TRIPLES]])
    with fast_arithmetic():
        measured = Measured(models.to_general(model), evidence)
        return [*lipschitz_checks(measured), *perturbation_checks(measured, triples, seed)]
