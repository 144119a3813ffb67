"""Running Coq, or its successor Rocq, on a file, and reading what the file's theorems assume."""

import re
import shutil
import subprocess
import tempfile
from pathlib import Path

# What Coq's standard library assumes of the real numbers and of classical logic.
STANDARD_AXIOMS = frozenset(
    {
        "ClassicalDedekindReals.sig_forall_dec",
        "ClassicalDedekindReals.sig_not_dec",
        "Classical_Prop.classic",
        "FunctionalExtensionality.functional_extensionality_dep",
    }
)
# Rocq 9 renames each of Coq's programs.
_IN_ROCQ = {"coqc": "compile", "coq_makefile": "makefile", "coqtop": "repl"}


def coq_command(program: str = "coqc") -> list[str] | None:
    """Return the command that runs one of Coq's programs, or None if it is not installed."""
    if shutil.which("rocq"):
        return ["rocq", _IN_ROCQ[program]]
    return [program] if shutil.which(program) else None


def fault_in_assumptions(printed: str) -> str | None:
    """Return what is wrong with the output of `Print Assumptions`, or None.

    An admitted proof shows there as an axiom.
    """
    if printed.strip() == "Closed under the global context":
        return None
    title, *names = re.findall(r"^\S+", printed, re.MULTILINE) or [""]
    if title != "Axioms:":
        return "Coq did not list the assumptions"
    others = sorted(set(names) - STANDARD_AXIOMS)
    return f"it assumes {', '.join(others)}" if others else None


def rejection(text: str, command: list[str]) -> str | None:
    """Return why Coq rejects a file with this text, or None if it accepts it."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "Result.v").write_text(text, "utf-8")
        ended = subprocess.run(
            [*command, "-q", "Result.v"], cwd=folder, capture_output=True, encoding="utf-8"
        )
    if ended.returncode:
        return " ".join(ended.stderr.split())[-400:]
    return fault_in_assumptions(ended.stdout)
