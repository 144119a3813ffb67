"""The calculator's questions: solving, lists, plots and whole theorems."""

import math
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pacbound
from pacbound import Stats
from pacbound.report.plots import bound_figure
from pacbound.theory.cases import cases_from_stats
from pacbound.theory.solving import FIELDS, wants_least, with_value
from tests.theory.test_counting import STATS

SMALL = {
    "layers": 1,
    "max_dimension": 3,
    "matrix_count": 5,
    "max_norm": 1.5,
    "diffusion_norms": [1],
    "margin": 0.5,
    "train_size": 8000,
    "total_size": 10_000,
}
FLAGS = " ".join(f"--{x.replace('_', '-')} {str(y).strip('[]')}" for x, y in SMALL.items())


def gap_of(stats, form, decoder):
    return getattr(pacbound, f"{decoder}_bound")(stats, form).gap


@pytest.mark.parametrize("field", FIELDS)
@settings(max_examples=8)
@given(STATS, st.sampled_from(["paper", "explicit", "counting"]), st.sampled_from(["td", "sm"]))
def test_the_forward_calculation_undoes_a_solution(field, stats, form, decoder):
    """The wanted gap is one that some value gives, and the next value on gives more."""
    form = "counting" if field == "parameter_count" else form
    wanted = gap_of(stats, form, decoder) * (1 + 1e-9)
    found = pacbound.solve(stats, field, wanted, form, decoder)
    assert gap_of(with_value(stats, field, found.value), form, decoder) == found.bound.gap <= wanted
    if not found.is_at_limit:
        step = -1 if wants_least(field) else 1
        beyond = found.value + step
        if isinstance(found.value, float):
            beyond = math.nextafter(found.value, step * math.inf)
        assert gap_of(with_value(stats, field, beyond), form, decoder) > wanted


def test_a_solved_norm_gives_the_gap_at_the_command_line(cli):
    solved = cli.json(f"bound {FLAGS} --form explicit --solve max_norm --gap 10%")["solved"]
    again = cli.json(f"bound {FLAGS} --max-norm {solved['value']!r}")["bounds"]["explicit"]
    assert solved["field"] == "max_norm" and again["gap"] == pytest.approx(0.1, rel=1e-9)
    without = FLAGS.replace("--max-norm 1.5", "")
    assert (
        cli.json(f"bound {without} --form explicit --solve max-norm --gap 0.1")["solved"] == solved
    )


def test_a_gap_that_no_value_gives(cli):
    line = f"bound {FLAGS} --form explicit --solve max_norm --gap 0.001"
    assert cli.json(line)["solved"]["value"] is None
    assert re.search(r"\bno max_norm", cli(line).stdout)


def test_without_a_gap_it_finds_where_the_form_stops_being_vacuous():
    found = pacbound.solve(SMALL, "sample_size", form="counting")
    fewer = with_value(Stats.of(SMALL), "sample_size", found.value - 1)
    assert pacbound.td_bound(fewer, "counting").vacuous and not found.bound.vacuous
    assert found.stats.total_size == math.ceil(found.value / 0.8)


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ("--gap 0.1", "no --solve"),
        ("--solve colour", "max_norm"),
        ("--solve layers --gap -1", "--gap"),
        ("--solve layers --margin 1,2", "one case"),
        ("--solve parameter_count", "counting"),
        ("--form layerwise", "--form"),
    ],
)
def test_bad_questions(cli, more, cause):
    assert cause in cli.error(f"bound {FLAGS} {more}")


def test_a_list_of_diffusion_norms_means_cases(cli):
    cases = cli.json(f"bound {FLAGS} --diffusion-norms 1,3 --form counting")["comparison"]
    assert [x["bounds"]["counting"]["terms"]["kappa"] for x in cases] == [1, 3]


def test_equal_bounds_for_a_list_of_widths_are_explained(cli):
    assert "--entity-features" in cli("bound --data generated --width 8,16").stderr
    assert "--entity-features" not in cli("bound --data generated --width 512,1024").stderr


def test_a_plot_has_each_form_against_the_factor_and_the_free_bound():
    cases = cases_from_stats(SMALL, {"train_size": ["9000", "5000"]}, "", ["explicit", "counting"])
    explicit, counting, free = bound_figure(cases).axes[0].lines
    assert list(explicit.get_xdata()) == [5000, 9000]
    assert 10 ** counting.get_ydata()[1] == pytest.approx(cases[0].bounds["counting"].gap)
    assert list(10 ** free.get_ydata()) == pytest.approx([0.5, 0.1])


@pytest.mark.extra
@pytest.mark.parametrize(
    "line", [FLAGS, "--data generated --decoder sm", "run", f"{FLAGS} --layers 1,2"]
)
def test_the_latex_compiles_and_fits_the_page(cli, line):
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")
    if line == "run":
        cli("train --epochs 1 --protocol paper --width 4 --out run")
    body = cli(f"bound {line} --latex").stdout
    assert "tabular" in body or "uniform" in body
    start = r"\documentclass{article}\usepackage{amsmath}\usepackage[margin=2cm]{geometry}"
    Path("page.tex").write_text(f"{start}\\begin{{document}}\n{body}\\end{{document}}\n")
    ended = subprocess.run(["pdflatex", "-halt-on-error", "page"], input=b"", capture_output=True)
    assert ended.returncode == 0 and b"Overfull" not in ended.stdout, ended.stdout[-2000:]


def test_solve_has_the_default_form_of_td_bound(cli):
    found = pacbound.solve(SMALL, "max_norm", gap=0.5)
    assert pacbound.td_bound(found.stats).gap == pytest.approx(0.5)
    assert list(cli.json(f"bound {FLAGS} --solve max_norm --gap 0.5")["bounds"]) == ["paper"]
