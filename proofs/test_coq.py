"""The Coq proofs build on the formulas, assume nothing of their own, and each has an instance."""

import re
import shutil

import pytest

from proofs import coq_build

needs_coq = pytest.mark.skipif(not coq_build.can_build(), reason=coq_build.NOT_INSTALLED)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("coq")
    if coq_build.KEPT:
        shutil.copytree(coq_build.KEPT, folder, dirs_exist_ok=True)
    coq_build.build(folder)
    return folder


@needs_coq
@pytest.mark.extra
def test_every_theorem_and_its_instance_rest_on_the_standard_axioms_alone(built):
    faults = coq_build.faults(built)
    assert {"holdout", "ville", "explicit_4_4", "layerwise_4_5", "counting_4_4"} <= faults.keys()
    assert set(faults.values()) == {None}


@needs_coq
@pytest.mark.extra
def test_a_formula_that_claims_too_much_breaks_the_build(built, monkeypatch):
    text = coq_build.formulas_file()
    assert "2*eta x s" in text
    monkeypatch.setattr(coq_build, "formulas_file", lambda: text.replace("2*eta x s", "eta x s"))
    with pytest.raises(coq_build.BuildError, match=r"Bindings\.v"):
        coq_build.build(built)


def test_no_theorem_is_left_off_the_list():
    text = "".join(path.read_text("utf-8") for path in coq_build.STATEMENT_FILES)
    stated = re.findall(r"^Theorem (\w+)", text, re.MULTILINE)
    assert [theorem.name for theorem in coq_build.theorems()] == stated
