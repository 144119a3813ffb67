"""The calculator's cases: one per combination of the listed values. No torch."""

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from .._base import limits
from .._base.documents import check_version
from .._base.errors import InputError, shown
from .._base.network import models
from .._formulas.bounds import Bound, theorem_bound
from .._formulas.stats import Stats
from .._graphs.graph import Graph
from .._reports.calculations import FORMS
from .graph_bounds import task_stats
from .presets import PAPER_CENTRE, PAPER_MARGIN, completed
from .settings import TrainOptions
from .spec import ModelSpec
from .tasks import paper_task

STATS_VERSION = 1
Levels = Mapping[str, list[Any]]


@dataclass(frozen=True)
class Case:
    """`varied` holds the settings in which the cases differ."""

    varied: dict[str, Any]
    stats: dict[str, Stats]
    bounds: dict[str, Bound]
    spec: ModelSpec | None = None

    def to_dict(self) -> dict[str, Any]:
        return {
            "varied": self.varied,
            "model": self.spec and self.spec.model_dump(),
            "stats": {form: stats.model_dump() for form, stats in self.stats.items()},
            "bounds": {form: bound.to_dict() for form, bound in self.bounds.items()},
        }


def _combinations(levels: Levels) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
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
    family = models.DECODERS[decoder].family
    return Case(
        varied, stats, {form: theorem_bound(family, stats[form], form) for form in FORMS}, spec
    )


def cases_from_stats(document: Mapping[str, Any], levels: Levels, source: object) -> list[Case]:
    """`levels` take precedence over the document."""
    fields = dict(document)
    check_version(fields.pop("format_version", STATS_VERSION), STATS_VERSION, source)
    cases = []
    for chosen, varied in _combinations(levels):
        given = {**fields, **chosen}
        decoder = given.pop("decoder", "td")
        if decoder not in ("td", "sm"):
            raise InputError(f"from statistics, decoder must be td or sm, got {shown(decoder)}")
        try:
            stats = Stats.of(given)
        except InputError as error:
            raise InputError(f"{source}: {error}" if document else str(error)) from None
        cases.append(_case(varied, decoder, dict.fromkeys(FORMS, stats)))
    return cases


def cases_from_graph(graph: Graph, levels: Levels, options: TrainOptions) -> list[Case]:
    """What is not given comes from a preset, or else from the centre of the paper's experiments."""
    task, cases = paper_task(graph, options), []
    for chosen, varied in _combinations(levels):
        margin, delta = chosen.pop("margin", PAPER_MARGIN), chosen.pop("delta", options.delta)
        if preset := chosen.pop("model", None):
            spec = ModelSpec.preset(preset, **{"norm": PAPER_CENTRE.norm, **chosen})
        else:
            spec = completed(chosen, "paper")
        stats = {form: task_stats(task, spec, margin, form, delta) for form in FORMS}
        cases.append(_case(varied, spec.decoder, stats, spec))
    return cases
