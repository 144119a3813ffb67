"""The cases that the calculator compares: one for each combination of the listed values."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ..claims.held_back import paper_log
from ..core import limits
from ..core.errors import InputError, shown
from ..core.graph import Graph
from ..core.migrate import check_version
from ..core.model_spec import PAPER_CENTRE, PAPER_MARGIN, ModelSpec, completed_spec
from ..core.network import models
from ..core.options import TrainOptions
from ..core.records import record_from_file, refuse_unused
from .before_training import Case, log_stats
from .bounds import make_bound
from .statistics import Stats

Levels = Mapping[str, list[Any]]


def _combinations(levels: Levels) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    """Yield each combination of the listed values, and the part of it that varies between cases."""
    if (count := math.prod(map(len, levels.values()))) > limits.COMPARED_MODELS:
        raise InputError(
            f"{count:,} cases exceed the limit of {limits.COMPARED_MODELS}; list fewer"
        )
    for values in itertools.product(*levels.values()):
        chosen = dict(zip(levels, values, strict=True))
        yield chosen, {name: value for name, value in chosen.items() if len(levels[name]) > 1}


def _case(
    varied: dict[str, Any], decoder: str, stats: dict[str, Stats], spec: ModelSpec | None = None
) -> Case:
    """Return a case with the bound for each form's statistics."""
    family = models.DECODERS[decoder].family
    bounds = {form: make_bound(family, form, own) for form, own in stats.items()}
    return Case(varied, stats, bounds, spec)


def cases_from_stats(
    document: Mapping[str, Any], levels: Levels, source: object, forms: Sequence[str]
) -> list[Case]:
    """Return a case for each combination of `levels`, with the other statistics from `document`.

    A value in `levels` takes precedence over the document's.
    """
    fields = dict(document)
    check_version(fields.pop("format_version", 1), "statistics", source)
    cases = []
    for chosen, varied in _combinations(levels):
        given = {**fields, **chosen}
        if "diffusion_norms" in chosen:  # the flag gives the sum of the norms, not a list
            given["diffusion_norms"] = [chosen["diffusion_norms"]]
        decoder = given.pop("decoder", None) or "td"
        if decoder not in ("td", "sm"):
            raise InputError(f"from statistics, decoder must be td or sm, got {shown(decoder)}")
        stats = record_from_file(Stats, given, str(source)) if document else Stats.of(given)
        cases.append(_case(varied, decoder, dict.fromkeys(forms, stats)))
    return cases


def cases_from_graph(
    graph: Graph, levels: Levels, options: TrainOptions, forms: Sequence[str]
) -> list[Case]:
    """Return a case for each combination of `levels`, with statistics computed from the graph.

    Settings that are not given come from the preset, if one is named, or else from the central
    setting of the paper's experiments.
    """
    log, cases = paper_log(graph, options), []
    refuse_unused(options, log.unused)
    for chosen, varied in _combinations(levels):
        margin, delta = chosen.pop("margin", PAPER_MARGIN), chosen.pop("delta", options.delta)
        if preset := chosen.pop("model", None):
            spec = ModelSpec.preset(preset, **{"norm": PAPER_CENTRE.norm, **chosen})
        else:
            spec = completed_spec(chosen, "paper")
        stats = {form: log_stats(log, spec, margin, form, delta) for form in forms}
        cases.append(_case(varied, spec.decoder, stats, spec))
    return cases
