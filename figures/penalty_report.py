"""Print the manual's table of penalty.csv. plot_trends.py draws its figure."""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from figures.penalty_runs import DECODERS, PENALTIES, RUNS, SEEDS, Measured, Setting
from pacbound.core.graph import Scores
from pacbound.experiments.trends import change_text, outcome_of, t_interval
from pacbound.report.markdown import markdown_table
from pacbound.report.plots import DARK, LIGHT, new_figure, tidy

Quantity = Callable[[Measured], float]
QUANTITIES: dict[str, Quantity] = {
    "Measured gap": lambda run: run.pool_error - run.margin_loss,
    "Gap in 0-1 error": lambda run: run.pool_error - run.train_error,
    "Unseen error": lambda run: run.unseen_error,
}


def _log10_bound(run: Measured) -> float:
    return run.explicit_log10_gap


def by_seed(decoder: str, penalty: float, quantity: Quantity) -> Scores:
    runs = RUNS.read()[Setting(decoder=decoder, penalty=penalty)]
    return np.array([quantity(runs[seed]) for seed in SEEDS])


def changes(decoder: str, penalty: float, quantity: Quantity) -> Scores:
    return by_seed(decoder, penalty, quantity) - by_seed(decoder, 0, quantity)


def penalty_table() -> str:
    rows = []
    for decoder in DECODERS:
        for penalty in PENALTIES[1:]:
            found = [changes(decoder, penalty, quantity) for quantity in QUANTITIES.values()]
            cells = [change_text(float(x.mean()), t_interval(x)) for x in found]
            fall = 10 ** -changes(decoder, penalty, _log10_bound).mean()
            verdict = outcome_of(t_interval(-found[0]))
            rows.append([decoder.upper(), f"{penalty:g}", f"÷ {fall:.0f}", *cells, verdict])
    header = ["Decoder", "Penalty", "Explicit bound", *QUANTITIES, "Lower gap"]
    return markdown_table(header, rows)


def penalty_figure() -> Figure:
    figure, places = new_figure(10, 3.4), range(len(PENALTIES))
    styles = {"td": (DARK, "o"), "sm": (LIGHT, "s")}
    panels = {"log₁₀ of the explicit bound": _log10_bound, **QUANTITIES}
    for axes, (title, quantity) in zip(figure.subplots(1, 4), panels.items(), strict=True):
        for decoder, (colour, marker) in styles.items():
            values = np.array([by_seed(decoder, penalty, quantity) for penalty in PENALTIES])
            axes.plot(places, values.mean(1), color=colour, marker=marker, label=decoder.upper())
            axes.fill_between(places, values.min(1), values.max(1), color=colour, alpha=0.15, lw=0)
        axes.set_xticks(places, [f"{penalty:g}" for penalty in PENALTIES])
        axes.set_xlabel("weight of the penalty")
        axes.set_ylabel(title)
        if title in QUANTITIES:
            axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
            axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=1))
        tidy(axes)
    figure.axes[0].legend(frameon=False)
    figure.suptitle("Penalising the bound on UMLS-43: mean and range of ten seeds", fontsize=11)
    return figure


if __name__ == "__main__":
    print(penalty_table())
