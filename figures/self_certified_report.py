"""Print the manual's tables of self_certified.csv. plot_trends.py draws its figure."""

import statistics
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, PercentFormatter

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from figures.self_certified_runs import (
    CENTRAL_WIDTHS,
    LABEL_COUNTS,
    RUNS,
    Measured,
    Setting,
    Table,
    factors,
)
from pacbound.core.numbers import limit_text, share_text
from pacbound.experiments.trends import change_text, level_text, outcome_of, t_interval
from pacbound.report.markdown import markdown_table
from pacbound.report.plots import DARK, GREY, LIGHT, new_figure, tidy

ALL_TRAINING_LABELS = 10_174
_LINES = {
    "holdout": ("holdout", DARK, "o"),
    "pool": ("self-certified, pool prior", LIGHT, "s"),
    "zero": ("self-certified, zero prior", GREY, "^"),
}


def proven_gap(run: Measured) -> float:
    assert run.pool_limit is not None
    return run.pool_limit - run.train_error


def measured_gap(run: Measured) -> float:
    return run.pool_error - run.train_error


def median(table: Table, setting: Setting, name: str) -> float:
    return float(statistics.median(getattr(run, name) for run in table[setting].values()))


def limits_table(table: Table) -> str:
    rows = []
    for prior in ("pool", "zero"):
        layered = Setting(prior=prior, decoder="td", layers=1, width=CENTRAL_WIDTHS[prior])
        cases = {
            "UMLS-43": Setting(prior=prior),
            "FB15K237": Setting(prior=prior, data="FB15K237"),
            "UMLS-43, a layer and TD": layered,
        }
        if prior == "zero":  # the pool prior's default model is one already
            cases["UMLS-43, a layer and SM"] = factors(prior)["layers"][0]
        for name, setting in cases.items():
            pool_limit, unseen_limit = (
                f"{limit_text(median(table, setting, f'{part}_limit'))} "
                f"({share_text(median(table, setting, f'{part}_error'))})"
                for part in ("pool", "unseen")
            )
            free, ratio = (median(table, setting, name) for name in ("free_bound", "log_ratio"))
            slowest = max(run.seconds for run in table[setting].values())
            cells = (
                unseen_limit,
                pool_limit,
                share_text(free),
                f"{round(ratio):,}",
                f"{slowest:.0f} s",
            )
            rows.append([prior, name, *cells])
    header = [
        "Prior",
        "Data",
        "Unseen error",
        "Pool's error",
        "Trivial bound",
        "Log ratio",
        "Slowest",
    ]
    return markdown_table(header, rows)


def _verdict(table: Table, low: Setting, high: Setting, gap: Callable[[Measured], float]) -> str:
    changes = np.array([gap(run) - gap(table[low][seed]) for seed, run in table[high].items()])
    interval = t_interval(changes)
    return f"{change_text(float(changes.mean()), interval)}, {outcome_of(interval)}"


def claims_table(table: Table) -> str:
    rows = []
    for prior in ("zero", "pool"):
        for factor, (low, *_, high) in factors(prior).items():
            levels = " → ".join(level_text(getattr(x, factor)) for x in (low, high))
            verdicts = (_verdict(table, low, high, gap) for gap in (proven_gap, measured_gap))
            rows.append([prior, f"{factor} {levels}", *verdicts])
    return markdown_table(["Prior", "Factor", "Proven gap", "Measured gap"], rows)


def labels_figure(table: Table) -> Figure:
    figure = new_figure(7, 4.2)
    axes, counts = figure.subplots(), [*LABEL_COUNTS, ALL_TRAINING_LABELS]
    for prior, (name, colour, marker) in _LINES.items():
        settings = [Setting(prior=prior, labels=count) for count in (*LABEL_COUNTS, None)]
        limits = np.array([[x.unseen_limit for x in table[each].values()] for each in settings])
        axes.plot(counts, np.median(limits, axis=1), color=colour, marker=marker, label=name)
        axes.fill_between(counts, limits.min(1), limits.max(1), color=colour, alpha=0.15, lw=0)
    axes.set(xscale="log", yscale="log", xlabel="labelled triples, of 12,732")
    axes.set_ylabel("certified unseen error")
    axes.set_xticks(counts, [f"{count:,}" for count in counts])
    axes.set_yticks([0.02, 0.05, 0.1, 0.2, 0.5, 1])
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_minor_locator(NullLocator())
    axes.set_title("UMLS-43 at 95% confidence: median and range of five seeds", fontsize=11)
    axes.legend(frameon=False, loc="center right")
    tidy(axes)
    return figure


if __name__ == "__main__":
    print(limits_table(RUNS.read()), claims_table(RUNS.read()), sep="\n")
