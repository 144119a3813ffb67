"""Testing whether the measured gap grows with each factor, as the paper claims.

A factor is a setting that a sweep varies, and its values are its levels. Runs at different levels
are compared in pairs with the same seed.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from ..core.graph import Scores
from .sweep_table import RunResult, RunSettings

FACTORS = ("aggregator", "norm", "layers", "width", "normalise", "entity_radius", "margin")
_POOR_FIT = 0.1
HEADER = (
    "Factor",
    "Data",
    "Decoder",
    "At",
    "Seeds",
    "Change of the measured gap, in points",
    "Rank correlation",
    "Verdict",
    "In 0-1 error",
)


@dataclass(frozen=True)
class Series:
    """Runs that differ only in one factor and the seed.

    `groups` maps each level of the factor to its runs, in the order in which the paper expects the
    gap to rise.
    """

    factor: str
    groups: Mapping[Any, Sequence[RunResult]]

    @property
    def levels(self) -> list[Any]:
        """Return the values of the varied factor, one for each group of runs."""
        return list(self.groups)

    @property
    def runs(self) -> list[RunResult]:
        """Return the runs of all levels in one list."""
        return [run for runs in self.groups.values() for run in runs]

    @property
    def data(self) -> str:
        """The graph's name, and whether it has features, for a table or a plot."""
        run = self.runs[0]
        return f"{run.data} with features" if run.features == "given" else run.data

    @property
    def decoder(self) -> str:
        """The decoder's name, after that of the encoder unless it is the general one."""
        run = self.runs[0]
        name = run.decoder.upper()
        return name if run.encoder == "ramp" else f"{_encoder_text(run)} {name}"

    def at(self, level: Any) -> Sequence[RunResult]:
        """Return the runs at one level of the factor."""
        return self.groups[level]


def _encoder_text(run: RunSettings) -> str:
    """Return the encoder's name, with its number of bases or blocks if it has any."""
    if run.bases or run.blocks:
        return f"{run.encoder} with {f'{run.bases} bases' if run.bases else f'{run.blocks} blocks'}"
    return run.encoder


def grouped(runs: Iterable[RunResult], but_for: Collection[str]) -> list[list[RunResult]]:
    """Group the runs that agree in every setting except the seed and those in `but_for`."""
    fixed = [name for name in RunSettings.model_fields if name not in (*but_for, "seed")]
    groups = defaultdict(list)
    for run in runs:
        groups[tuple(getattr(run, name) for name in fixed)].append(run)
    return list(groups.values())


def _along(factor: str, runs: Sequence[RunResult]) -> Series:
    """Return the runs as a series, with the factor's levels in the order in which the bounds grow.

    That is ascending, except for the margin. None, which means no limit on the radius, comes last.
    """
    found = {getattr(run, factor) for run in runs}
    levels = sorted(found, key=lambda x: (x is None, x), reverse=factor == "margin")
    return Series(factor, {x: [run for run in runs if getattr(run, factor) == x] for x in levels})


def all_series(results: Iterable[RunResult]) -> list[Series]:
    """Return every series, of any factor, that has at least two levels."""
    ordered = sorted(results, key=lambda run: run.key)
    found = [_along(factor, runs) for factor in FACTORS for runs in grouped(ordered, [factor])]
    return [series for series in found if len(series.levels) > 1]


def level_text(level: Any) -> str:
    """Return a factor's value as short text."""
    if level is None:
        return "none"
    return level if isinstance(level, str) else f"{level:g}"


def _varying(runs: Sequence[RunSettings], names: Iterable[str]) -> list[str]:
    """Return those of the named settings that differ among the runs."""
    return [name for name in names if len({getattr(run, name) for run in runs}) > 1]


def _setting_text(run: RunResult, skipped: str = "", others: Sequence[RunResult] = ()) -> str:
    """Describe a run's settings in a few words, leaving out the factor `skipped`.

    A training setting is named only if it varies among the `others` that have the same data,
    features, encoder and decoder.
    """
    peers = [x for x in others if x.key[:4] == run.key[:4]]
    parts = {
        "aggregator": run.aggregator,
        "norm": "s free" if run.normalise == "none" else f"s {run.norm:g}",
        "layers": f"L {run.layers}",
        "width": f"d {run.width}",
        "entity_radius": f"radius {run.entity_radius:g}" if run.entity_radius else "",
    }
    for name in _varying(peers, ("margin", "learning_rate", "epochs")):
        parts[name] = f"{name} {level_text(getattr(run, name))}"
    return ", ".join(text for name, text in parts.items() if text and name != skipped)


Interval = tuple[float, float] | None


def t_interval(changes: Scores) -> Interval:
    """Return the 95% Student's t interval of the changes' mean, or None for fewer than two."""
    if len(changes) < 2:
        return None
    mean, quantile = float(changes.mean()), special.stdtrit(len(changes) - 1, 0.975)
    reach = float(quantile * changes.std(ddof=1)) / math.sqrt(len(changes))
    return mean - reach, mean + reach


def outcome_of(interval: Interval) -> str:
    """Return "holds" for an interval above 0, "contradicted" below 0, and else "inconclusive"."""
    low, high = interval or (0, 0)
    if low > 0:
        return "holds"
    return "contradicted" if high < 0 else "inconclusive"


def change_text(change: float, interval: Interval) -> str:
    """Format a change and its interval, if it has one, in percentage points."""
    if interval is None:
        return f"{100 * change:+.2f}"
    return f"{100 * change:+.2f} ({100 * interval[0]:+.2f} to {100 * interval[1]:+.2f})"


@dataclass(frozen=True)
class Verdict:
    """How the measured gap changes along one series.

    `change` is the gap at the last level less that at the first, averaged over the seeds that both
    have, and `interval` is its 95% t interval. `correlation` is Spearman's, between the printed
    bound and the gap. `plain_change` and `plain_interval` are for the gap in 0-1 error, which does
    not involve the margin.
    """

    series: Series
    setting: str
    seeds: int
    change: float
    interval: Interval
    correlation: float | None
    plain_change: float
    plain_interval: Interval

    @property
    def plain_outcome(self) -> str:
        """The `outcome` for the gap in 0-1 error."""
        return outcome_of(self.plain_interval)

    @property
    def outcome(self) -> str:
        """Whether the claim that the gap rises "holds", is "contradicted" or is "inconclusive"."""
        return outcome_of(self.interval)

    def cells(self) -> list[str]:
        """Return the verdict as a row of text, in the order of `HEADER`."""
        series, levels = self.series, self.series.levels
        return [
            f"{series.factor} {level_text(levels[0])} → {level_text(levels[-1])}",
            series.data,
            series.decoder,
            self.setting,
            str(self.seeds),
            change_text(self.change, self.interval),
            "none" if self.correlation is None else f"{self.correlation:+.2f}",
            self.outcome,
            f"{change_text(self.plain_change, self.plain_interval)}, {self.plain_outcome}",
        ]

    def to_dict(self) -> dict[str, Any]:
        """Return the fields for JSON, with the series' factor, levels, data and decoder."""
        of_series = {
            name: getattr(self.series, name) for name in ("factor", "levels", "data", "decoder")
        }
        own = ("setting", "seeds", "change", "interval", "correlation", "outcome")
        plain = ("plain_change", "plain_interval", "plain_outcome")
        return {**of_series, **{name: getattr(self, name) for name in (*own, *plain)}}


def _verdict(series: Series, results: Sequence[RunResult]) -> Verdict | None:
    """Compare a series' first and last levels seed by seed. Return None if they share no seed."""
    from scipy import stats  # imported late, or listing the commands takes half a second more

    low, high = ({run.seed: run for run in series.at(series.levels[i])} for i in (0, -1))
    pairs = [(low[seed], high[seed]) for seed in sorted(low.keys() & high.keys())]
    if not pairs:
        return None
    changes = np.array([after.gap - before.gap for before, after in pairs])
    plain = np.array([after.plain_gap - before.plain_gap for before, after in pairs])
    bounds, gaps = [x.paper_log10_gap for x in series.runs], [x.gap for x in series.runs]
    # A bound that differs between seeds alone has no trend to compare.
    seeds = {run.seed for run in series.runs}
    bound_moves = len({(run.seed, run.paper_log10_gap) for run in series.runs}) > len(seeds)
    varies = bound_moves and len(set(gaps)) > 1
    correlation = float(stats.spearmanr(bounds, gaps).statistic) if varies else None
    of_gap = float(changes.mean()), t_interval(changes), correlation
    setting = _setting_text(series.runs[0], series.factor, results)
    return Verdict(series, setting, len(pairs), *of_gap, float(plain.mean()), t_interval(plain))


def verdicts(results: Sequence[RunResult]) -> list[Verdict]:
    """Return a verdict for each series whose first and last levels share a seed."""
    return [verdict for series in all_series(results) if (verdict := _verdict(series, results))]


def means_table(results: Sequence[RunResult]) -> tuple[list[str], list[list[str]]]:
    """Return a header, and a row for each setting with its losses and gap, averaged over seeds."""
    names = _varying(results, (x for x in RunSettings.model_fields if x != "seed")) or ["data"]
    rows = []
    for runs in grouped(sorted(results, key=lambda run: run.key), ()):
        means = np.mean([(run.margin_loss, run.full_loss, run.gap) for run in runs], axis=0)
        levels = (level_text(getattr(runs[0], name)) for name in names)
        rows.append([*levels, str(len(runs)), *(f"{mean:.4f}" for mean in means)])
    return [*names, "Seeds", "Margin loss", "Error on the pool", "Gap"], rows


def underfit_notes(results: Sequence[RunResult]) -> list[str]:
    """Return a warning about the runs whose margin loss is high, or no note if there are none.

    The gap is the error less the margin loss, so a poor fit can pass for a trend.
    """
    poor = [run for run in results if run.margin_loss > _POOR_FIT]
    if not poor:
        return []
    run = max(poor, key=lambda run: run.margin_loss)
    return [
        f"{len(poor):,} of {len(results):,} runs fit poorly, with a margin loss above "
        f"{_POOR_FIT:.0%}, so their gaps say little about the claims. The worst, at "
        f"{run.margin_loss:.0%}, is {_encoder_text(run)} {run.decoder.upper()} on {run.data} with "
        f"{_setting_text(run)}."
    ]
