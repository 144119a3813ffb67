import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BESIDE_THEIRS = """
import pacbound, {module} as theirs
result = pacbound.certify("generated", {{"width": 4}}, epochs=1)
assert isinstance(result.model, pacbound.ReED) and theirs.MINE
"""


def run(*command):
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    ended = subprocess.run(list(map(str, command)), capture_output=True, text=True, env=environment)
    assert ended.returncode == 0, ended.stderr
    return ended.stdout


def beside_their_models(python, write):
    for file, module in (
        ("models.py", "models"),
        ("models/mine.py", "models.mine"),
        ("models/__init__.py", "models"),
    ):
        path = write("MINE = True\n", file)
        run(python, "-c", BESIDE_THEIRS.format(module=module))
        path.unlink()


@pytest.mark.extra
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_runs_outside_the_checkout_and_beside_a_users_models(source, here, write):
    pytest.importorskip("build")
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    target = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        shutil.copytree(ROOT, "copy", ignore=shutil.ignore_patterns(".*", "*.egg-info", "build"))
        run(sys.executable, "-m", "build", "--outdir", "dist", "copy")
        (target,) = Path("dist").glob("*.whl")
    run(sys.executable, "-m", "venv", "env")
    python = here / "env/bin/python"
    run(python, "-m", "pip", "install", "torch==2.13.0")
    run(python, "-m", "pip", "install", target)
    (packages,) = here.glob("env/lib/*/site-packages")
    assert str(packages) in run(python, "-c", "import pacbound; print(pacbound.__file__)")
    assert run("env/bin/pacbound", "certify", "--epochs", "5", "--out", "out").startswith(
        "With 95%"
    )
    assert {x.name for x in packages.glob("pacbound/**/*")} >= {
        "page.html",
        "published.sha256",
        "paper.toml",
    }
    assert "checked" in run("env/bin/pacbound", "verify", "out", "--coq", "out.v")
    assert "Theorem headline" in Path("out.v").read_text("utf-8")
    beside_their_models(python, write)
    shutil.rmtree("env")
