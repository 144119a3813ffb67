"""Builds the Coq proofs on the calculator's formulas, and asks Coq what each one assumes."""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from pacbound.core.coq import coq_command, fault_in_assumptions

from .formulas import formulas_file

ROOT = Path(__file__).resolve().parents[1]
# The name under which Coq knows each folder.
FOLDERS = {"Pacbound": ROOT / "pacbound" / "coq", "Paper": ROOT / "proofs" / "coq"}
STATEMENT_FILES = FOLDERS["Pacbound"] / "Certificates.v", FOLDERS["Paper"] / "Theorems.v"
NOT_INSTALLED = "Coq is not installed: sudo apt-get install coq libcoq-coquelicot make"
# If it is set, `python -m proofs` leaves its build there, and the tests start from a copy of that.
KEPT = os.environ.get("PACBOUND_COQ_BUILD")
_PATHS = [word for name in FOLDERS for word in ("-Q", name, name)]
_THEOREM = re.compile(r"\(\*\* ((?:(?!\*\)).)*) \*\)\nTheorem (\w+)", re.DOTALL)


class BuildError(Exception):
    """With what Coq said."""


@dataclass(frozen=True)
class Theorem:
    name: str
    statement: str
    file: str


def theorems() -> list[Theorem]:
    """Each with the comment that stands above it."""
    return [
        Theorem(name, " ".join(comment.split()), path.name)
        for path in STATEMENT_FILES
        for comment, name in _THEOREM.findall(path.read_text("utf-8"))
    ]


def run(folder: Path, *command: str) -> str:
    """Run a command in a folder, and return its output."""
    ended = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8")
    if ended.returncode:
        raise BuildError(ended.stderr)
    return ended.stdout


def run_coq(folder: Path, program: str, *arguments: str) -> str:
    """Run one of Coq's programs in a build's folder."""
    return run(folder, *coq_command(program) or [program], *_PATHS, *arguments)


def can_build() -> bool:
    if not (repl := coq_command("coqtop")) or not shutil.which("make"):
        return False
    probe = [*repl, "-batch", "-require-import", "Coquelicot.Rcomplements"]
    return not subprocess.run(probe, capture_output=True).returncode


def build(folder: Path) -> None:
    """In a folder that holds an earlier build, only what has changed is built again."""
    for name, source in FOLDERS.items():
        shutil.copytree(source, folder / name, dirs_exist_ok=True)
    formulas, text = folder / "Paper" / "Formulas.v", formulas_file()
    if not formulas.exists() or formulas.read_text("utf-8") != text:
        formulas.write_text(text, "utf-8")
    files = sorted(str(path.relative_to(folder)) for path in folder.glob("*/**/*.v"))
    run_coq(folder, "coq_makefile", *files, "-o", "Makefile")
    run(folder, "make", f"-j{os.cpu_count() or 1}")


def faults(folder: Path) -> dict[str, str | None]:
    """For each theorem of a build, what it or its instance assumes beyond the standard axioms."""
    names = [theorem.name for theorem in theorems()]
    lines = [
        "From Pacbound Require Import Certificates.",
        "From Paper Require Import Theorems Instances.",
    ]
    for name in names:
        lines.append(f"Definition both_of_{name} := ({name}, {name}_case).")
        lines.append(f'Redirect "{name}" Print Assumptions both_of_{name}.')
    (folder / "Assumptions.v").write_text("\n".join(lines) + "\n", "utf-8")
    run_coq(folder, "coqc", "Assumptions.v")
    return {x: fault_in_assumptions((folder / f"{x}.out").read_text("utf-8")) for x in names}
