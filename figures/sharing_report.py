"""Print the table of sharing.csv. plot_trends.py draws its figure."""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from figures.sharing_runs import DECODERS, NORMS, PARTNERS, RUNS, SEEDS, Measured, Setting
from figures.trend_plots import Changes
from pacbound.experiments.trends import change_text, outcome_of, t_interval
from pacbound.report.markdown import markdown_table

# Each kind of gap, with the training that gives it.
GAPS: dict[str, tuple[str, Callable[[Measured], float]]] = {
    f"Worst-case gap, s = {NORMS['worst case']:g}": (
        "worst case",
        lambda run: run.pool_error - run.margin_loss,
    ),
    "Measured gap": ("ordinary", lambda run: run.pool_error - run.margin_loss),
    "Measured gap in 0-1 error": ("ordinary", lambda run: run.pool_error - run.train_error),
}


def sharing_changes() -> Changes:
    """Return how far each kind of gap rises from a shared model to its unshared partner."""
    table, changes = RUNS.read(), {}
    for decoder in DECODERS:
        for shared, free in PARTNERS.items():
            row = {}
            for name, (training, gap) in GAPS.items():
                low, high = (
                    table[Setting(training=training, decoder=decoder, model=model)]
                    for model in (shared, free)
                )
                by_seed = np.array([gap(high[seed]) - gap(low[seed]) for seed in SEEDS])
                row[name] = float(by_seed.mean()), t_interval(by_seed)
            changes[f"{shared} → {free}, {decoder.upper()}"] = row
    return changes


def sharing_table() -> str:
    rows = [
        [name, *(f"{change_text(*change)}, {outcome_of(change[1])}" for change in row.values())]
        for name, row in sharing_changes().items()
    ]
    return markdown_table(["From shared to unshared", *GAPS], rows)


if __name__ == "__main__":
    print(sharing_table())
