"""The Lipschitz and perturbation checks, on a saved model."""

import numpy as np

from .._base.arithmetic import fast_arithmetic
from .._base.errors import InputError
from .._base.network import models
from .._base.writing import PathLike
from .._ladder.checks import Check, lipschitz_checks, perturbation_checks
from .._ladder.evidence import Evidence
from .._ladder.measured import Measured
from .._ladder.perturbing import general_weight_count
from .._settings.protocols import STANDARD_MARGIN
from .._storage.folder import open_folder
from .._storage.rankings import RankRecord
from .._storage.results import AuditRecord

MOST_WEIGHTS = 50_000_000
_TRIPLES = 2_000
# A ranker has no margin and no errors. Of these, the checks use only the margin.
_FOR_A_RANKER = {
    "margin": STANDARD_MARGIN,
    "margin_loss": 1,
    "train_error": 1,
    "delta": 0.05,
    "independent_graph": False,
    "uniform": False,
}


def stress(folder: PathLike, seed: int = 0) -> list[Check]:
    """On the model's general form, over some of its edges and some random triples."""
    saved = open_folder(folder)
    record = saved.record
    if isinstance(record, AuditRecord) or saved.seal.model_sha256 is None:
        raise InputError("this folder holds an audit or a table of ranks, with no model of its own")
    model = saved.read_predictor().model
    if (count := general_weight_count(model)) > MOST_WEIGHTS:
        raise InputError(
            f"the model's general form has {count:,} weights, and stress takes {MOST_WEIGHTS:,} at "
            "most; stress the same model on a smaller graph"
        )
    # No check depends on the sizes of the sample, so a run too small for the theorems serves too.
    known = _FOR_A_RANKER if isinstance(record, RankRecord) else record.evidence
    evidence = Evidence.of(known, train_size=20, total_size=40)
    inputs, rng = model.layout.inputs, np.random.default_rng(seed)
    drawn = rng.integers([inputs.entities, inputs.relations, inputs.entities], size=(_TRIPLES, 3))
    triples = np.concatenate([drawn, rng.permutation(inputs.edges)[:_TRIPLES]])
    with fast_arithmetic():
        measured = Measured(models.to_general(model), evidence)
        return [*lipschitz_checks(measured), *perturbation_checks(measured, triples, seed)]
