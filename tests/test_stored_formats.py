"""Files that a released version wrote. Never regenerate them: add a folder for a new version."""

import shutil
from pathlib import Path

import pytest

import pacbound


@pytest.fixture(autouse=True)
def version1(here):
    shutil.copytree(Path(__file__).parent / "fixtures" / "version1", here, dirs_exist_ok=True)


def test_a_model_opens_and_scores_as_it_did():
    assert pacbound.load("certified").score([("=1+1", "rule0", "007")]) == pytest.approx(
        [-0.03145939]
    )


@pytest.mark.parametrize("folder", ["certified", "audited"])
def test_a_result_still_verifies(cli, folder):
    assert cli.json(f"verify {folder}")["verified"]


def test_a_draw_and_its_sheet_open_and_can_be_extended():
    result = pacbound.audit("facts.tsv", draw="sample.draw.json", all_accepted=True)
    assert (result.certificate.unseen_errors, result.observed.unsettled) == (19, 0)
    more = pacbound.sample("facts.tsv", out="more.csv", extend="sample.draw.json")
    assert set(more.triples).isdisjoint(pacbound.read_graph("sample.csv").names())


def test_predictions_open():
    assert ("=1+1", "rule0", "007") in pacbound.read_graph("certified/predictions.csv").names()


def test_a_sweep_resumes_and_statistics_open(cli):
    assert pacbound.sweep("grid.toml").reused == 2
    # The first reference case of tests/formulas/test_bounds.py.
    assert cli.json("bound stats.json")["bounds"]["paper"]["log10_gap"] == pytest.approx(
        6.507327792375
    )
