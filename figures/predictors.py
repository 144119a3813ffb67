"""Measuring how well each bound or size predicts the measured gap, by Kendall's τ over a sweep."""

import statistics
from collections.abc import Collection, Sequence

from scipy import stats

from pacbound.experiments.sweep_table import RunResult, RunSettings
from pacbound.experiments.trends import grouped

PREDICTORS = {
    "paper_log10_gap": "The printed form",
    "explicit_log10_gap": "The explicit form",
    "counting_log10_gap": "The counting form",
    "layerwise_log10_gap": "The layerwise form",
    "witness_gap": "The witness",
    "largest_norm": "s, the largest norm",
    "parameter_count": "The parameter count",
    "log10_spectral_product": "The product of spectral norms",
}
_MODEL = RunSettings.model_fields.keys() - {"data", "features", "decoder"}
# For each column of the table, the settings besides the seed in which compared runs may differ.
_SCOPES: dict[str, Collection[str]] = {
    "Over all runs": RunSettings.model_fields,
    "One graph and decoder": _MODEL,
    "One setting but for s": ("norm",),
    "One setting": (),
}
PREDICTORS_HEADER = ("Number", *_SCOPES)


def mean_tau(groups: Sequence[Sequence[RunResult]], name: str) -> float | None:
    """Return Kendall's τ between the field `name` and the gap, averaged over groups of runs.

    Only groups in which both vary count. Return None if there is no such group.
    """
    taus = []
    for runs in groups:
        numbers, gaps = [getattr(run, name) for run in runs], [run.gap for run in runs]
        if len(set(numbers)) > 1 and len(set(gaps)) > 1:
            taus.append(float(stats.kendalltau(numbers, gaps).statistic))
    return statistics.mean(taus) if taus else None


def _groups(runs: Sequence[RunResult], free: Collection[str]) -> list[list[RunResult]]:
    """Group the runs that differ only in the seed and the `free` settings.

    If any setting is free, groups whose runs differ in the seed alone are dropped.
    """
    return [own for own in grouped(runs, free) if not free or len(grouped(own, ())) > 1]


def predictor_rows(results: Sequence[RunResult]) -> list[list[str]]:
    """Return the table's rows: for each predictor, its title and its mean τ in each column.

    Only runs that have every predictor are used, so that the rows can be compared.
    """
    runs = [run for run in results if run.witness_gap is not None]
    columns = [_groups(runs, free) for free in _SCOPES.values()]
    rows = []
    for name, title in PREDICTORS.items():
        taus = (mean_tau(groups, name) for groups in columns)
        rows.append([title, *("constant" if tau is None else f"{tau:+.2f}" for tau in taus)])
    return rows
