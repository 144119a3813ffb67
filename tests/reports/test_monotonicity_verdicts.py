"""The verdicts on the paper's claims, from the committed runs."""

import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from scipy import stats

from pacbound._reports.results import RunResult, read_results, write_results
from pacbound._reports.verdicts import HEADER, markdown_table, verdicts
from pacbound._workflows.sweep_grid import read_grid

ROOT = Path(__file__).parents[2]
TABLE = ROOT / "figures" / "results.csv"


def test_the_docs_table_is_what_the_runs_give():
    table = markdown_table(HEADER, [verdict.cells() for verdict in verdicts(read_results(TABLE))])
    assert table in (ROOT / "docs" / "experiments.md").read_text("utf-8")


def test_the_runs_are_those_of_the_presets():
    keys = {run.key for run in read_results(TABLE)}
    assert len(keys) >= 210
    assert keys <= {run.key for name in ("paper", "depth") for run in read_grid(name)[0]}


def test_each_interval_and_correlation_against_scipy():
    for verdict in verdicts(read_results(TABLE)):
        runs = pd.DataFrame(run.model_dump() for run in verdict.series.runs)
        gaps = (
            runs.pivot(index="seed", columns=verdict.series.factor, values="gap")
            .iloc[:, [0, -1]]
            .dropna()
        )
        paired = stats.ttest_rel(gaps.iloc[:, 1], gaps.iloc[:, 0])
        assert verdict.interval == pytest.approx(tuple(paired.confidence_interval()))
        significant = "holds" if paired.statistic > 0 else "contradicted"
        assert verdict.outcome == (significant if paired.pvalue < 0.05 else "inconclusive")
        if runs.paper_log10_gap.nunique() > 1:
            assert verdict.correlation == pytest.approx(
                runs.gap.rank().corr(runs.paper_log10_gap.rank())
            )


def test_in_every_series_the_bound_rises_and_is_above_the_gap():
    for series in (verdict.series for verdict in verdicts(read_results(TABLE))):
        bounds = [series.at(level)[0].paper_log10_gap for level in series.levels]
        assert bounds == sorted(set(bounds))
        assert all(10**run.layerwise_log10_gap > run.gap for run in series.runs)


def draw(*arguments):
    script = [sys.executable, ROOT / "figures" / "plot_trends.py"]
    return subprocess.run([*script, *arguments], capture_output=True, text=True)


@pytest.mark.slow
def test_five_pictures_are_drawn(here):
    assert draw("--out", "pictures").returncode == 0
    names = ("aggregator", "norm", "layers", "dimension", "ladder")
    assert {x.name for x in Path("pictures").iterdir()} == {
        f"{x}.{y}" for x in names for y in ("png", "pdf")
    }
    assert "--overwrite" in draw("--out", "pictures").stderr


@pytest.mark.slow
def test_a_users_own_sweep_and_a_rerun(write):
    runs = [
        x
        for x in read_results(TABLE)
        if (x.data, x.layers, x.aggregator, x.seed) == ("UMLS-43", 2, "mean", 0)
    ]
    write_results("mine.csv", [RunResult.of(run, data=r"=$\bad$") for run in runs])
    assert "No layers figure" in draw("mine.csv").stderr
    assert {x.stem for x in Path("trends").iterdir()} == {"norm", "ladder"}
    write('data = "generated"\nepochs = 2\nwidth = [2, 4]\n', "grid.toml")
    assert draw("--rerun", "grid.toml", "--out", "fresh").returncode == 0
    assert len(read_results("fresh/rerun.csv")) == 2 and Path("fresh/dimension.pdf").exists()
