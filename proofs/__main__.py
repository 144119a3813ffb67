"""Check the statements, and print each with the status that its checker reported.

The simulations that are marked slow are not run. A status says how many it leaves out.
"""

import ast
import contextlib
import io
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Generator, Sequence
from pathlib import Path

import pytest

from pacbound.claims.claim import BY_ALGEBRA, CITED, IN_COQ, TESTED
from pacbound.cli import console

from . import coq_build, solver
from .coq_build import ROOT

IN_PYTHON = (
    "proofs/lemma_*.py",
    "proofs/cited_*.py",
    "proofs/counterexample_*.py",
    "tests/properties/test_*.py",
)
FAILED, NOT_CHECKED = "FAILED", "not checked"


class Outcomes:
    """For each file: whether its tests passed, asked SymPy or z3 to decide, or name a source."""

    def __init__(self) -> None:
        self.passed: defaultdict[Path, list[bool]] = defaultdict(list)
        self.decided: set[Path] = set()
        self.cited: set[Path] = set()
        self.left_out: Counter[Path] = Counter()

    def pytest_deselected(self, items: Sequence[pytest.Item]) -> None:
        self.left_out.update(item.path for item in items)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Function) -> Generator[None, None, None]:
        before = len(solver.DECIDED)
        yield
        if len(solver.DECIDED) > before:
            self.decided.add(item.path)
        if item.get_closest_marker("cites"):
            self.cited.add(item.path)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "call" or not report.passed:
            self.passed[ROOT / report.nodeid.partition("::")[0]].append(report.passed)

    def status(self, path: Path) -> str:
        passed, left_out = self.passed[path], self.left_out[path]
        if not all(passed) or not (passed or left_out):
            return FAILED
        status = CITED if path in self.cited else BY_ALGEBRA if path in self.decided else TESTED
        if not left_out:
            return status
        return f"{f'partly {status}' if passed else NOT_CHECKED} (slow tests not run: {left_out})"


def coq_statuses() -> dict[str, str]:
    names = [theorem.name for theorem in coq_build.theorems()]
    if not coq_build.can_build():
        console.tell(coq_build.NOT_INSTALLED)
        return dict.fromkeys(names, NOT_CHECKED)
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(coq_build.KEPT or temporary)
        try:
            coq_build.build(folder)
            faults = coq_build.faults(folder)
        except coq_build.BuildError as error:
            print(error)
            return dict.fromkeys(names, FAILED)
    return {name: f"{FAILED}: {fault}" if fault else IN_COQ for name, fault in faults.items()}


def python_rows() -> list[list[str]]:
    files = [path for pattern in IN_PYTHON for path in sorted(ROOT.glob(pattern))]
    outcomes, log, rows = Outcomes(), io.StringIO(), []
    with contextlib.redirect_stdout(log):
        code = pytest.main(["-q", "-n0", "--tb=short", *map(str, files)], plugins=[outcomes])
    if code:
        print(log.getvalue())
    for path in files:
        docstring = ast.get_docstring(ast.parse(path.read_text("utf-8"))) or ""
        statement, _, _ = docstring.partition("\n\n")
        rows.append([" ".join(statement.split()), outcomes.status(path), path.name])
    return rows


def main() -> int:
    print("Building the proofs in Coq.", file=sys.stderr)
    found = coq_statuses()
    rows = [[x.statement, found[x.name], f"{x.file}: {x.name}"] for x in coq_build.theorems()]
    print("Checking the other statements.", file=sys.stderr)
    rows += python_rows()
    console.table(["Statement", "Status", "Where"], rows)
    print("\nThe slow tests are long simulations. `pytest -m slow tests/properties` runs them.")
    return int(any(status.startswith(FAILED) for _, status, _ in rows))


if __name__ == "__main__":
    sys.exit(main())
