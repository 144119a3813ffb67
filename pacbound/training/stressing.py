"""The Lipschitz and perturbation checks on any model. Importing this does not import torch."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from ..core.errors import InputError, shown
from ..core.model_spec import STANDARD_MARGIN, ModelSpec, architecture_of
from ..core.network import models
from ..files.folder import open_folder
from ..theory.ladder import Measured
from ..theory.statistics import Evidence

if TYPE_CHECKING:
    from ..learn.predictor import ReED
    from ..theory.checks import Check

MOST_WEIGHTS = 50_000_000
_TRIPLES = 2_000
# Placeholder evidence. The checks use only its margin, so they also work on a run that is too small
# for the theorems.
_STAND_IN = Evidence(
    train_size=20,
    total_size=40,
    margin=STANDARD_MARGIN,
    margin_loss=1,
    train_error=1,
    delta=0.05,
    independent_graph=False,
    uniform=False,
)


class HoldsAModel(Protocol):
    @property
    def model(self) -> "ReED": ...


@dataclass(frozen=True)
class Stressed:
    """What `stress` found. These are tests, not proofs.

    Attributes:
        holds: Whether every check holds.
        checks: Each one, with what was measured and what is allowed.

    Examples:
        >>> pacbound.stress({"decoder": "transe", "width": 4, "distance": "l1"}).holds
        True
    """

    holds: bool
    checks: "tuple[Check, ...]"


def small_inputs() -> "models.GraphInputs":
    """Return a small random graph, on which to try a model that has no data of its own."""
    edges = np.unique(np.random.default_rng(0).integers([12, 3, 12], size=(40, 3)), axis=0)
    return models.GraphInputs(12, 3, edges)


def _model_and_margin(given: Any, seed: int) -> tuple["ReED", float]:
    """Return the network and the margin γ for any kind of model that `stress` accepts."""
    evidence = getattr(given, "evidence", _STAND_IN)
    if isinstance(given, str | os.PathLike):
        saved = open_folder(given)
        model = saved.read_predictor().model
        evidence = saved.record(Evidence, saved.result.get("evidence", _STAND_IN))
    elif isinstance(given, ModelSpec | Mapping):
        model = models.ReED(architecture_of(ModelSpec.of(given)), small_inputs(), seed)
    else:
        model = getattr(given, "model", given)
    if not isinstance(model, models.ReED):
        raise InputError(
            f"expected a run, a saved folder, a ReED or a ModelSpec, got {shown(given)}; another "
            "library's model goes through import_model first"
        )
    return model, evidence.margin


def stressed(model: Any, seed: int) -> Stressed:
    """Run the checks on a model's general form. Raise an error if that has too many weights."""
    from ..core.devices import fast_arithmetic
    from ..theory.checks import general_form_check, lipschitz_checks, perturbation_checks
    from ..theory.perturbing import general_weight_count

    network, margin = _model_and_margin(model, seed)
    if (count := general_weight_count(network)) > MOST_WEIGHTS:
        raise InputError(
            f"the model's general form has {count:,} weights, and stress takes {MOST_WEIGHTS:,} at "
            "most; stress the same model on a smaller graph, or a narrower one"
        )
    inputs, rng = network.layout.inputs, np.random.default_rng(seed)
    drawn = rng.integers([inputs.entities, inputs.relations, inputs.entities], size=(_TRIPLES, 3))
    triples = np.concatenate([drawn, rng.permutation(inputs.edges)[:_TRIPLES]])
    with fast_arithmetic():
        general = models.to_general(network)
        measured = Measured(general, Evidence.of(_STAND_IN, margin=margin))
        checks = (
            *lipschitz_checks(measured),
            *perturbation_checks(measured, triples, seed),
            general_form_check(network, general, triples),
        )
    return Stressed(all(check.holds for check in checks), checks)
