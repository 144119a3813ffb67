"""Compute the statistics that follow from a graph and a model's layout, without any weights.

This module does not need torch.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..claims.held_back import paper_log
from ..claims.log import Log
from ..core.errors import InputError
from ..core.graph import TRUE, Data
from ..core.model_spec import ModelSpec, layout_of, paper_edges
from ..core.network import models
from ..core.options import TrainOptions
from ..core.records import refuse_unused
from ..readers.reading import as_graph
from .bounds import Bound, check_form
from .statistics import Stats

# Measured norms are raised by this factor, far above the rounding error of float64.
SAFETY = 1 + 1e-10


def _spectral_norm(features: NDArray[np.floating] | None, rows: int) -> float:
    """Return the spectral norm of the first `rows` rows of the features, rounded up.

    None stands for one-hot features, whose norm is 1.
    """
    if features is None:
        return 1.0
    return float(np.linalg.norm(features[:rows].astype(np.float32).astype(float), 2)) * SAFETY


def diffusion_of(layout: "models.Layout") -> "models.Diffusion":
    """Return the diffusion matrices S_r that the layout's graph and aggregator define."""
    return models.Diffusion.of(layout.inputs, layout.architecture.aggregator)


def layout_fields(layout: "models.Layout", form: str) -> dict[str, Any]:
    """Return the fields of `Stats` that depend only on the model's layout.

    The paper form counts the model's own matrices. The other forms count those of its general form.
    """
    architecture, inputs, general = layout.architecture, layout.inputs, form != "paper"
    norms = diffusion_of(layout).infinity_norms() * SAFETY if layout.depth else np.empty(0)
    named_encoder = layout.depth > 0 and architecture.encoder != "ramp"
    is_named = named_encoder or architecture.decoder != layout.decoder.family
    return {
        "layers": layout.depth,
        "max_dimension": layout.max_dimension(general),
        "matrix_count": layout.matrix_count(general),
        "diffusion_norms": norms.tolist(),
        "entity_norm": _spectral_norm(inputs.entity_features, inputs.entities),
        "relation_norm": _spectral_norm(inputs.relation_features, layout.relation_rows),
        "lipschitz_phi": max(models.LIPSCHITZ[x] for x in [architecture.phi, *layout.activations]),
        "lipschitz_rho": models.LIPSCHITZ[architecture.rho],
        "lipschitz_psi": models.LIPSCHITZ[architecture.psi],
        "lipschitz_distance": layout.distance_slope,
        "own_matrices": is_named and not general,
        "decoder": layout.decoder.family,
    }


def log_stats(log: Log, spec: ModelSpec, margin: float, form: str, delta: float) -> Stats:
    """Return the statistics of a model on the log's split, with its weights at the spec's norm.

    Raise an error if the spec has no norm, or if that norm does not limit the general form's.
    """
    if spec.norm is None:
        raise InputError(
            "a bound before training needs a limit on the weights; set the spec's norm"
        )
    pool, train = log.pool, log.split.checked
    facts = pool.triples[train[pool.labels[train] == TRUE]]
    layout = layout_of(spec, pool, paper_edges(facts))
    try:
        max_norm = spec.norm if check_form(form) == "paper" else layout.general_norm(spec.norm)
    except ValueError as error:  # a user's own decoder or encoder has no such limit
        raise InputError(str(error)) from None
    return Stats(
        max_norm=max_norm,
        margin=margin,
        train_size=len(train),
        total_size=len(pool),
        delta=delta,
        uniform=log.doubt is None,
        **layout_fields(layout, form),
    )


def graph_stats(
    graph: Data,
    spec: ModelSpec | Mapping[str, Any],
    margin: float = 0.75,
    form: str = "paper",
    options: TrainOptions | Mapping[str, Any] | None = None,
) -> Stats:
    """Return the statistics of a model trained under the paper's protocol, at the spec's norm.

    Args:
        graph: The triples, as anything that `read_graph` takes.
        spec: The model. It must set `norm`.
        margin: γ.
        form: The form of the bound that the statistics are for. For a named model, N_w and s differ
            between the forms.
        options: Sets delta, the seed and the kind of generated false triples. For a folder's own
            split, `assume_uniform` assumes, without checking, that it is a uniform draw.

    Returns:
        The statistics, for `td_bound` or `sm_bound`.

    Examples:
        >>> stats = pacbound.graph_stats("generated", {"layers": 2, "norm": 4})
        >>> stats.layers, stats.max_norm
        (2, 4.0)
    """
    chosen = TrainOptions.of(options)
    log = paper_log(as_graph(graph), chosen)
    refuse_unused(chosen, log.unused)
    return log_stats(log, ModelSpec.of(spec), margin, form, chosen.delta)


@dataclass(frozen=True)
class Case:
    """One combination of settings, with its statistics and its bounds.

    `stats` and `bounds` are keyed by form. `varied` holds the settings in which this case differs
    from the others.
    """

    varied: dict[str, Any]
    stats: dict[str, Stats]
    bounds: dict[str, Bound]
    spec: ModelSpec | None = None

    @property
    def free_bound(self) -> float:
        """The trivial bound, which is the gap if every unseen triple is wrong."""
        return next(iter(self.bounds.values())).free_bound

    def to_dict(self) -> dict[str, Any]:
        """Return the varied settings, the model, and each form's statistics and bound, for JSON."""
        return {
            "varied": self.varied,
            "model": self.spec.model_dump() if self.spec else None,
            "stats": {form: stats.model_dump() for form, stats in self.stats.items()},
            "bounds": {form: bound.to_dict() for form, bound in self.bounds.items()},
        }
