"""The verdicts on the paper's claims, from the committed runs."""

import subprocess
import sys
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import pacbound
from figures import sharing_runs, worst_case_runs
from figures.penalty_report import penalty_table
from figures.plot_trends import COMMITTED_GRIDS, predictors_table
from figures.predictors import predictor_rows
from figures.self_certified_report import claims_table, limits_table
from figures.self_certified_runs import RUNS, SEEDS, settings
from figures.sharing_report import sharing_table
from figures.worst_case_report import worst_case_table
from pacbound.experiments.grid import read_grid
from pacbound.experiments.sweep_table import RunResult, read_results, write_results
from pacbound.experiments.trends import HEADER, underfit_notes, verdicts
from pacbound.report.markdown import markdown_table
from tests.wording import numbers_in

ROOT = Path(__file__).parents[2]
TABLE = ROOT / "figures" / "results.csv"


def is_plain(run):
    return (run.encoder, run.normalise, run.entity_radius) == ("ramp", "exact", None)


def assert_the_manual_quotes(table):
    """Check that measurements.md has this table, from which it may leave rows out."""
    header, rule, *rows = table.splitlines()
    page = (ROOT / "docs" / "measurements.md").read_text("utf-8")
    quoted = page.partition(f"{header}\n{rule}\n")[2].partition("\n\n")[0].splitlines()
    assert quoted and quoted == [row for row in rows if row in quoted]


def test_the_docs_table_is_what_the_runs_give():
    table = markdown_table(HEADER, [verdict.cells() for verdict in verdicts(read_results(TABLE))])
    assert table in (ROOT / "figures" / "verdicts.md").read_text("utf-8")


def test_the_runs_are_those_of_the_presets():
    keys = {run.key for name in COMMITTED_GRIDS for run in read_grid(name)[0]}
    assert [run.key for run in read_results(TABLE)] == sorted(keys)


def test_each_interval_and_correlation_against_scipy():
    for verdict in verdicts(read_results(TABLE)):
        series = verdict.series
        runs = pd.DataFrame(
            {**run.model_dump(), "level": place}
            for place, level in enumerate(series.levels)
            for run in series.at(level)
        )
        runs["plain"] = runs.full_loss - runs.train_error
        gaps, plain = (
            runs.pivot(index="seed", columns="level", values=name).iloc[:, [0, -1]].dropna()
            for name in ("gap", "plain")
        )
        in_errors = stats.ttest_rel(plain.iloc[:, 1], plain.iloc[:, 0])
        assert verdict.plain_interval == pytest.approx(tuple(in_errors.confidence_interval()))
        paired = stats.ttest_rel(gaps.iloc[:, 1], gaps.iloc[:, 0])
        assert verdict.interval == pytest.approx(tuple(paired.confidence_interval()))
        significant = "holds" if paired.statistic > 0 else "contradicted"
        assert verdict.outcome == (significant if paired.pvalue < 0.05 else "inconclusive")
        if verdict.correlation is not None:
            assert verdict.correlation == pytest.approx(
                runs.gap.rank().corr(runs.paper_log10_gap.rank())
            )


def test_in_every_series_the_recorded_bound_rises():
    for series in (verdict.series for verdict in verdicts(read_results(TABLE))):
        if series.factor not in ("normalise", "entity_radius"):
            bounds = [series.at(level)[0].paper_log10_gap for level in series.levels]
            assert bounds == sorted(set(bounds))


def test_the_manual_says_which_number_predicts_the_gap_as_a_count_of_pairs_does():
    runs = [run for run in read_results(TABLE) if run.witness_gap is not None]
    assert_the_manual_quotes(predictors_table(runs))
    signs = np.sign(
        [(a.gap - b.gap, a.largest_norm - b.largest_norm) for a, b in combinations(runs, 2)]
    )
    tau = signs.prod(axis=1).sum() / np.sqrt(np.abs(signs).sum(axis=0).prod())
    assert ["s, the largest norm", f"{tau:+.2f}"] in [row[:2] for row in predictor_rows(runs)]


def test_the_witness_covers_every_run_that_has_one():
    slacks = [x.witness_gap - x.gap for x in read_results(TABLE) if x.witness_gap is not None]
    assert len(slacks) >= 60 and 0 < min(slacks) <= max(slacks) < 0.007


@pytest.mark.parametrize("form", ["paper", "explicit"])
def test_the_recorded_bounds_are_those_that_the_calculator_gives_today(form):
    """On UMLS-43 under the mean: 133 entities, 43 relations, and the authors' split."""
    runs = [x for x in read_results(TABLE) if (x.data, x.aggregator) == ("UMLS-43", "mean")]
    runs = list(filter(is_plain, runs))
    rows = 2 * 43 + 1
    for run in runs:
        decoder_matrices = 2 * 43 * {"td": 3, "sm": 1}[run.decoder]
        statistics = pacbound.Stats(
            layers=run.layers,
            max_dimension=133,
            matrix_count=run.layers * (2 + 2 * rows) + decoder_matrices,
            max_norm=run.norm,
            diffusion_norms=[19.9300],
            margin=run.margin,
            train_size=10_174,
            total_size=12_732,
        )
        bound = getattr(pacbound, f"{run.decoder}_bound")(statistics, form)
        assert getattr(run, f"{form}_log10_gap") == pytest.approx(bound.log10_gap, abs=2e-4)
    assert len(runs) == 180


def made_up(gaps, bound=lambda width, seed: width):
    """Runs at widths 8 and 16, with a pair of gaps per seed."""
    base = read_results(TABLE)[0]
    return [
        RunResult.of(base, seed=seed, width=width, gap=gap, paper_log10_gap=bound(width, seed))
        for seed, pair in enumerate(gaps)
        for width, gap in zip((8, 16), pair, strict=True)
    ]


@pytest.mark.parametrize(
    ("gaps", "outcome"),
    [
        ([(0.1, 0.11), (0.5, 0.511), (0.9, 0.912)], "holds"),  # only pairing sees this
        ([(0.11, 0.1), (0.511, 0.5), (0.912, 0.9)], "contradicted"),
        ([(0.1, 0.2), (0.2, 0.1), (0.1, 0.3)], "inconclusive"),
        ([(0.1, 0.9)], "inconclusive"),
    ],
)
def test_each_outcome(gaps, outcome):
    assert [verdict.outcome for verdict in verdicts(made_up(gaps))] == [outcome]


def test_a_bound_that_moves_with_the_seed_alone_has_no_correlation():
    (verdict,) = verdicts(made_up([(0.1, 0.2), (0.3, 0.4)], lambda width, seed: seed))
    assert verdict.correlation is None


def test_only_a_poor_fit_gets_a_note():
    good, poor = (RunResult.of(read_results(TABLE)[0], margin_loss=x) for x in (0.05, 0.4))
    assert not underfit_notes([good])
    (note,) = underfit_notes([good, poor])
    assert {"1", "2", "40%"} <= numbers_in(note)


def test_the_manual_has_the_self_certified_runs_as_they_were_measured():
    table = RUNS.read()
    assert {x: list(runs) for x, runs in table.items()} == {x: [*SEEDS] for x in settings()}
    assert_the_manual_quotes(limits_table(table))
    assert_the_manual_quotes(claims_table(table))


def draw(*arguments):
    script = [sys.executable, ROOT / "figures" / "plot_trends.py"]
    return subprocess.run([*script, *arguments], capture_output=True, text=True)


@pytest.mark.slow
def test_the_pictures_and_the_verdicts_are_written(here):
    assert draw("--out", "pictures").returncode == 0
    names = (
        "aggregator",
        "norm",
        "layers",
        "dimension",
        "sharing",
        "worst_case",
        "normalising",
        "ladder",
        "labels",
        "penalty",
    )
    pictures = {f"{x}.{y}" for x in names for y in ("png", "pdf")}
    assert {x.name for x in Path("pictures").iterdir()} == {*pictures, "verdicts.md"}
    assert "--overwrite" in draw("--out", "pictures").stderr


@pytest.mark.slow
def test_a_users_own_sweep_and_a_rerun(write):
    runs = [
        x
        for x in read_results(TABLE)
        if (x.data, x.layers, x.aggregator, x.seed) == ("UMLS-43", 2, "mean", 0) and is_plain(x)
    ]
    write_results("mine.csv", [RunResult.of(run, data=r"=$\bad$") for run in runs])
    assert "layers" in draw("mine.csv").stderr
    assert {x.stem for x in Path("trends").iterdir()} == {"norm", "ladder"}
    write('data = "generated"\nepochs = 2\nwidth = [2, 4]\n', "grid.toml")
    assert draw("--rerun", "grid.toml", "--out", "fresh").returncode == 0
    assert len(read_results("fresh/rerun.csv")) == 2 and Path("fresh/dimension.pdf").exists()


def test_the_manuals_table_of_the_penalty_is_that_of_the_committed_runs():
    assert_the_manual_quotes(penalty_table())


def test_the_manuals_table_of_worst_cases_is_that_of_the_committed_runs():
    measured = {(x, seed) for x, runs in worst_case_runs.RUNS.read().items() for seed in runs}
    assert measured == set(worst_case_runs.wanted())
    assert_the_manual_quotes(worst_case_table())


def test_the_verdict_on_sharing_compares_models_within_the_same_general_norm():
    assert sharing_table() in (ROOT / "figures" / "verdicts.md").read_text("utf-8")
    for setting, runs in sharing_runs.RUNS.read().items():
        limit = sharing_runs.NORMS[setting.training]
        norms = [run.general_norm for run in runs.values() if run.pool_error < 1]  # not all zeros
        assert all(0.99 * limit < norm <= limit for norm in norms)
