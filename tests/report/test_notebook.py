"""What a notebook shows, and the one that ships with the manual."""

import shutil
import subprocess
from pathlib import Path

import pytest

import pacbound

NOTEBOOK = Path(__file__).parents[2] / "docs" / "pykeen.ipynb"
STATS = {
    "layers": 2,
    "max_dimension": 133,
    "matrix_count": 610,
    "max_norm": 12.5,
    "diffusion_norms": [20.3],
    "margin": 0.75,
    "train_size": 10174,
    "total_size": 12732,
}


def test_a_bound_shows_its_standing_its_inputs_and_its_steps():
    bound = pacbound.td_bound(STATS)
    shown = bound._repr_latex_()
    for part in ("not proven", ", vacuous", "s &= 12.5", "N_{w} &= 610", bound.latex):
        assert part in shown
    assert "dist" not in shown
    in_l1 = pacbound.td_bound({**STATS, "lipschitz_distance": 7})
    assert r"C_{\mathrm{dist}} &= 7" in in_l1._repr_latex_()
    assert in_l1.gap == pytest.approx(7 * bound.gap)


def test_a_result_shows_as_a_table_in_which_names_stay_text():
    pool = [(f"e{i}", "treats", "flu") for i in range(300)]
    options = {"all_accepted": True, "assume_uniform": True, "name": "<script>x</script>"}
    result = pacbound.audit(pool, options, labels=[True] * 100 + [None] * 200)
    shown = result._repr_html_()
    assert "<table>" in shown and result.statement in shown
    assert "&lt;script&gt;" in shown and "<script>" not in shown


def test_rankings_and_comparisons_show_as_tables():
    facts = {"head": range(50), "relation": ["r"] * 50, "tail": ["x"] * 50, "tail_rank": [2] * 50}
    for result in (pacbound.rank(ranks=facts), pacbound.compare(facts, facts, ranks=True)):
        assert "MRR</td>" in result._repr_html_()


@pytest.mark.extra
def test_the_notebook_runs(here, monkeypatch):
    monkeypatch.setenv("PYSTOW_HOME", str(here))
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    notebook = nbclient.execute(nbformat.read(NOTEBOOK, 4), cwd=str(here))
    outputs = [x for cell in notebook.cells for x in cell.get("outputs", ())]
    run, bound, certificate = (x.data for x in outputs if x.output_type == "execute_result")
    assert "Theorem 4.4" in run["text/html"]
    assert r"C_{\mathrm{dist}} &= 7.071" in bound["text/latex"]
    assert "95% " in certificate["text/html"]
    assert any("image/png" in x.get("data", ()) for x in outputs) and Path("ladder.pdf").exists()
    (table,) = (x.text for x in outputs if "tabular" in x.get("text", ""))
    Path("t.tex").write_text(rf"\documentclass{{article}}\begin{{document}}{table}\end{{document}}")
    if shutil.which("pdflatex"):
        subprocess.run(["pdflatex", "-halt-on-error", "t.tex"], check=True, capture_output=True)
