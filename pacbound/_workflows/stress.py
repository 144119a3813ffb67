"""The Lipschitz and perturbation checks, on a model."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from .._base.arithmetic import fast_arithmetic
from .._base.errors import InputError, shown
from .._base.network import models
from .._base.records import Record, Seed
from .._base.writing import PathLike
from .._ladder.checks import Check, general_form_check, lipschitz_checks, perturbation_checks
from .._ladder.evidence import Evidence
from .._ladder.measured import Measured
from .._ladder.perturbing import general_weight_count
from .._scorers.network import ReED
from .._settings.protocols import STANDARD_MARGIN
from .._settings.spec import ModelSpec, architecture_of
from .._storage.folder import open_folder
from .._storage.results import AuditRecord

MOST_WEIGHTS = 50_000_000
_TRIPLES = 2_000
# Of these the checks use only the margin, so a run too small for the theorems serves too.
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
    def model(self) -> ReED: ...


class _Wish(Record):
    seed: Seed


@dataclass(frozen=True)
class Stressed:
    """What `stress` found. These are tests, not proofs.

    Attributes:
        holds: Every check holds.
        checks: Each one, with what was measured and what is allowed.

    Examples:
        >>> pacbound.stress({"decoder": "transe", "width": 4, "distance": "l1"}).holds
        True
    """

    holds: bool
    checks: tuple[Check, ...]


def small_inputs() -> "models.GraphInputs":
    """A graph on which to try a model that has no data of its own."""
    edges = np.unique(np.random.default_rng(0).integers([12, 3, 12], size=(40, 3)), axis=0)
    return models.GraphInputs(12, 3, edges)


def _model_and_margin(given: Any, seed: int) -> tuple[ReED, float]:
    holder = given
    if isinstance(given, str | os.PathLike):
        saved = open_folder(given)
        if isinstance(saved.record, AuditRecord) or saved.seal.model_sha256 is None:
            raise InputError(
                "this folder holds an audit or a table of ranks, with no model of its own"
            )
        model, holder = saved.read_predictor().model, saved.record
    elif isinstance(given, ModelSpec | Mapping):
        model = ReED(architecture_of(ModelSpec.of(given)), small_inputs(), seed)
    else:
        model = getattr(given, "model", given)
    if not isinstance(model, ReED):
        raise InputError(
            f"expected a run, a saved folder, a ReED or a ModelSpec, got {shown(given)}; another "
            "library's model goes through import_model first"
        )
    return model, getattr(holder, "evidence", _STAND_IN).margin


def stress(
    model: HoldsAModel | ReED | ModelSpec | Mapping[str, Any] | PathLike, seed: int = 0
) -> Stressed:
    """Run the Lipschitz and perturbation checks, over some edges and some random triples.

    Args:
        model: A run, a result, a `ReED` or a saved folder. Or a `ModelSpec`, which is tried with
            fresh weights on a small graph.
        seed: Of the perturbations.

    Returns:
        Whether the network stays within what the proof allows, check by check.

    Examples:
        >>> pacbound.stress(pacbound.ModelSpec.preset("rgcn", width=4)).holds
        True
    """
    network, margin = _model_and_margin(model, _Wish(seed=seed).seed)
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
