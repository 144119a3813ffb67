"""Each page's examples run in order in an empty folder, and its links lead somewhere."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import pacbound
from pacbound.core import limits
from proofs.coq_build import theorems

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
# These are quick, and the output that they show is the same on every machine.
EXACT = {"auditing.md", "calculator.md", "formats.md"}


def case(page):
    return pytest.param(page, id=page.name, marks=[] if page.name in EXACT else [pytest.mark.slow])


@pytest.mark.parametrize("page", [case(x) for x in PAGES if BLOCK.search(x.read_text("utf-8"))])
def test_examples(page, here, request):
    blocks, output = BLOCK.findall(page.read_text("utf-8")), ""
    if re.search("umls|pykeen", "".join(code for _, code in blocks)):
        pytest.importorskip("pykeen")
    if "inspect codex-s" in "".join(code for _, code in blocks):  # in place of its download
        shutil.copytree(request.getfixturevalue("codex"), "codex-s")
    shutil.copytree(ROOT / "figures", "figures")
    environment = {
        **os.environ,
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "PYSTOW_HOME": str(here),
    }
    for language, code in blocks:
        if language == "text":
            assert page.name not in EXACT or " ".join(code.split()) in " ".join(output.split())
            continue
        # CI runs ./run itself; here its environment is the one that is active.
        script = re.sub(r"^\./run (pytest.*)?", "", code, flags=re.MULTILINE)
        command = {"sh": ["bash", "-ec", script], "python": [sys.executable, "-c", code]}[language]
        ended = subprocess.run(command, capture_output=True, text=True, env=environment)
        assert ended.returncode == 0, f"{code}\n{ended.stderr}"
        output = ended.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    targets = re.findall(r"\]\((?!https://)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_theory_page_links_every_proof():
    lemmas = set(ROOT.glob("proofs/[lc]*_*.py")) - {ROOT / "proofs" / "coq_build.py"}
    theory = (ROOT / "docs" / "theory.md").read_text("utf-8")
    assert [x.name for x in lemmas if x.name not in theory] == []
    assert [x.name for x in theorems() if f"[`{x.name}`]" not in theory] == []


def test_the_limits_and_the_public_names_are_documented():
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    stated = (
        limits.LINE_CHARACTERS,
        limits.ROWS,
        limits.GRID_RUNS,
        limits.BOUND_LAYERS,
        limits.WIDTH,
    )
    assert all(f"| {limit:,}" in manual for limit in stated)
    assert [
        name for name in pacbound.__all__ if name not in manual or not getattr(pacbound, name)
    ] == []
