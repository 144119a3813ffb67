"""Files that a released version wrote. Never regenerate them: add a folder for a new version."""

import re
import shutil
from pathlib import Path

import pytest

import pacbound
from tests.wording import numbers_in

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture(autouse=True)
def version1(here):
    shutil.copytree(FIXTURES / "version1", here, dirs_exist_ok=True)


def test_a_model_opens_and_scores_as_it_did():
    assert pacbound.load("certified").score([("=1+1", "rule0", "007")]) == pytest.approx(
        [-0.03145939]
    )


@pytest.mark.parametrize("folder", ["certified", "audited"])
def test_a_result_still_verifies(cli, folder):
    assert cli.json(f"verify {folder}")["verified"]


def test_an_old_result_is_judged_by_its_numbers_and_gets_todays_statement(cli):
    path = Path("audited/result.json")
    path.write_text(path.read_text().replace("at most 19", "at most 9"))
    assert numbers_in(cli.json("verify audited")["statement"]) & {"9", "19"} == {"19"}
    path.write_text(path.read_text().replace('"unseen_errors": 19', '"unseen_errors": 9'))
    assert re.search(r"unseen_errors .*\b9\b", cli("verify audited", status=1).stdout)


def test_a_draw_and_its_sheet_open_and_can_be_extended():
    result = pacbound.audit("facts.tsv", draw="sample.draw.json", all_accepted=True)
    assert (result.certificate.unseen_errors, result.observed.unsettled) == (19, 0)
    more = pacbound.sample("facts.tsv", out="more.csv", extend="sample.draw.json")
    assert set(more.triples).isdisjoint(pacbound.read_graph("sample.csv").names())


def test_predictions_open():
    assert ("=1+1", "rule0", "007") in pacbound.read_graph("certified/predictions.csv").names()


def test_a_sweep_resumes_and_statistics_open(cli):
    assert pacbound.sweep("grid.toml").reused == 2
    # The first reference case of tests/theory/test_bounds.py.
    assert cli.json("bound stats.json")["bounds"]["paper"]["log10_gap"] == pytest.approx(
        6.507327792375
    )


def test_an_old_audit_with_a_seed_of_its_own_verifies_in_its_new_place(cli):
    shutil.copytree(FIXTURES / "version1-moved", "moved")
    assert cli.json("verify moved/fitted")["verified"]


def test_an_old_draw_keeps_its_labels_beside_a_judges_column_and_training_triples(cli):
    shutil.copytree(FIXTURES / "version1-moved", "moved")
    found = cli.json("audit moved/raw.csv --draw moved/raw-sample.draw.json --all-accepted")
    known = {f"h{i}" for i in range(0, 120, 4)}
    sheet = pacbound.read_graph("moved/raw-sample.csv")
    new = [
        label
        for (head, _, _), label in zip(sheet.names(), sheet.labels, strict=True)
        if head not in known
    ]
    assert found["sizes"] == {"support": 0, "checked": len(new), "unseen": 90 - len(new)}
    assert found["certificate"]["terms"]["checked_errors"] == new.count(0) > 0
    assert found["certificate"]["proven"]


@pytest.mark.parametrize("folder", ["certified", "audited"])
def test_a_version_2_result_verifies_with_its_draw(cli, folder):
    shutil.copytree(FIXTURES / "version2", "second")
    found = cli.json(f"verify second/{folder}")
    assert found["verified"] and "95%" in numbers_in(found["statement"])
    assert "labels" in found["notes"][0] and "draw" in found["notes"][0]
    assert pacbound.load(f"second/{folder}").result["format_version"] == 2


def test_a_version_2_result_with_a_graph_still_has_its_whole_draw_checked(cli):
    shutil.copytree(FIXTURES / "version2-graph", "second")
    assert cli.json("verify second/certified")["verified"]
    assert pacbound.load("second/certified").result["sizes"]["checked"] == 32


def test_a_version_3_result_verifies_and_its_model_keeps_its_boundary(cli):
    shutil.copytree(FIXTURES / "version3", "third")
    assert cli.json("verify third/ranker")["verified"]
    score = pacbound.load("third/ranker").score([("kind0-0", "rule0", "kind1-0")])
    assert score == pytest.approx([-0.50778745])


def test_a_self_certified_result_verifies_from_its_saved_distributions(cli):
    shutil.copytree(FIXTURES / "version3", "third")
    assert cli.json("verify third/drawn")["verified"]
    assert pacbound.load("third/drawn").result["certificate"]["terms"]["log_ratio"] != 0


def test_a_ranking_verifies_from_its_saved_model(cli):
    shutil.copytree(FIXTURES / "version3", "third")
    verified = cli.json("verify third/ranked")
    assert verified["verified"] and "again" in verified["notes"][0]
    found = cli.json("rank --ranks third/ranked/predictions.csv")
    assert found["observed"] == pytest.approx(pacbound.load("third/ranked").result["observed"])


def test_an_imported_model_keeps_its_messages_its_biases_and_its_norm():
    saved = pacbound.load(FIXTURES / "version3" / "imported")
    assert saved.score([("0", "1", "2")]) == pytest.approx(
        [0.549284], abs=1e-5
    )  # PyG's own, plus 2


def test_a_version_3_draw_keeps_its_rule_and_its_workbook_opens():
    folder = Path(shutil.copytree(FIXTURES / "version3" / "workbook", "workbook"))
    result = pacbound.audit(folder / "pool.csv", draw=folder / "sheet.draw.json")
    assert re.search(r"below.* 0\.5$", result.to_dict()["certificate"]["predictor"])
    assert (result.sizes.checked, result.certificate.terms["checked_errors"]) == (20, 0)


def test_a_result_whose_file_is_now_asked_about_verifies_with_its_columns(cli):
    """Its file gains a column that 0.1.0 would have passed over."""
    assert cli.json("verify certified")["verified"]
    graph = pacbound.read_graph("facts.tsv")
    rows = [f"{h}\t{r}\t{t}\trejected\n" for h, r, t in graph.names()]
    Path("facts.tsv").write_text("head\trelation\ttail\tstatus\n" + "".join(rows))
    assert "'status'" in cli.error("verify certified")
    assert cli.json("verify certified --columns head,relation,tail,skip")["verified"]


@pytest.mark.parametrize(
    "folder", ["first", "second", "certified", "ranked", "compared", "trained"]
)
def test_a_version_4_result_verifies(cli, folder):
    shutil.copytree(FIXTURES / "version4", "fourth")
    assert cli.json(f"verify fourth/{folder}")["verified"]


def test_a_version_4_draw_asks_the_question_of_its_first_look_and_remembers_its_answers():
    shutil.copytree(FIXTURES / "version4", "fourth")
    sheet = Path("fourth/sample.csv")
    sheet.write_text(sheet.read_text("utf-8").replace(",no,", ",yes,", 1), "utf-8")
    result = pacbound.audit("fourth/pool.csv", draw=sheet)
    assert (result.observed.unsettled, result.threshold) == (1, 0)
    assert result.to_dict()["basis"]["parts"] == 1 and result.certificate.proven


def test_a_version_3_model_knows_its_own_decoder():
    class Plain(pacbound.SemanticDecoder):
        def shapes(self, relations, width):
            return {"cores": (relations, width, width)}

        def matrices(self, cores):
            return cores

    class Turned(Plain):
        def matrices(self, cores):
            return cores.mT

    pacbound.register_decoder("mine", Plain)
    assert pacbound.load(FIXTURES / "version4" / "custom").predictor.spec.decoder == "mine"
    pacbound.register_decoder("mine", Turned)
    with pytest.raises(pacbound.InputError, match="other scores"):
        pacbound.load(FIXTURES / "version4" / "custom")


def test_a_version_4_ranking_keeps_its_answer_sets():
    saved = pacbound.load(FIXTURES / "version4" / "ranked")
    assert set(saved.answers("kind0-0", "rule0", coverage=0.2)) < set(saved.predictor.entities)


def test_version_2_answer_sets_are_lists_at_one_coverage_and_not_at_another():
    saved = pacbound.load(FIXTURES / "version4-sets")
    queries = ("kind0-0", "rule0"), ("kind2-0", "rule4")
    assert [len(saved.answers(*query, coverage=0.5)) for query in queries] == [79, 79]
    assert [len(saved.answers(*query, coverage=0.8)) for query in queries] == [102, 126]


def test_a_version_2_sweep_resumes_with_its_new_settings_and_rungs(here):
    shutil.copytree(FIXTURES / "version4" / "sweep", here, dirs_exist_ok=True)
    found = pacbound.sweep("grid.toml")
    assert found.reused == 2
    assert [(run.bases, run.entity_radius) for run in found.results] == [(2, 1), (2, 2)]
    assert all(run.gap < run.witness_gap for run in found.results)
