"""The status that `python -m proofs` gives a file of tests."""

import subprocess
import sys

from proofs.coq_build import ROOT

ROWS = """
from proofs import __main__ as proofs

proofs.IN_PYTHON = "proofs/lemma_order.py", "tests/properties/test_goals_coverage.py"
print(*(status for _, status, _ in proofs.python_rows()), sep="\\n")
"""


def test_a_file_of_slow_tests_is_neither_failed_nor_called_tested():
    ended = subprocess.run([sys.executable, "-c", ROWS], cwd=ROOT, capture_output=True, text=True)
    quick, slow = ended.stdout.splitlines()
    assert quick == "algebra checked" and slow.startswith("not checked (slow tests not run: ")
