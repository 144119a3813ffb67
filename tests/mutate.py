"""Apply deliberate faults to a copy of the project, one at a time. Each must fail a test.

Run as `python tests/mutate.py`. It exits with 0 only if every fault is caught.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
THEOREMS, LAYERWISE = "pacbound/_formulas/theorems.py", "pacbound/_formulas/layerwise.py"
HOLDOUT, DIFFUSION = "pacbound/_certificates/holdout.py", "models/_reed_diffusion.py"
BOUNDS, PERTURBATION = "tests/formulas/test_bounds.py", "tests/properties/test_perturbation.py"
LIPSCHITZ, AUDITING = "tests/properties/test_lipschitz.py", "tests/workflows/test_auditing.py"
CERTIFYING, EXACT = "tests/workflows/test_certifying.py", "tests/certificates/test_holdout.py"
ATTAINS = f"{PERTURBATION}::test_a_constructed_network_attains_the_layerwise_bound"

# The fault, its file, the right text, the wrong text, and the tests that must notice.
FAULTS = [
    (
        "ζ without its factor of 2",
        THEOREMS,
        "2 * eta + X_rel",
        "eta + X_rel",
        f"{PERTURBATION}::test_a_constructed_network_attains_nine_tenths_of_the_explicit_bound",
    ),
    (
        "τ without C_φ",
        THEOREMS,
        "given.lipschitz_phi + kappa",
        "1 + kappa",
        "proofs/lemma_norms.py",
    ),
    ("s^L for s^(2L)", THEOREMS, "s ** (2 * L)", "s**L", BOUNDS),
    ("one term too few in η", THEOREMS, "(_i, 0, L - 1)", "(_i, 1, L - 1)", "proofs/lemma_eta.py"),
    (
        "γ/2 for γ/4",
        THEOREMS,
        "gamma / (4 * amplitude",
        "gamma / (2 * amplitude",
        "proofs/lemma_epsilon.py",
    ),
    ("SM's degree too low", THEOREMS, "2 * L + 1)", "L + 1)", "proofs/lemma_perturbation.py"),
    ("no union over the matrices", THEOREMS, "log(2 * N_w)", "log(2)", "proofs/lemma_noise.py"),
    (
        "the priors' shares too large",
        THEOREMS,
        " * (prior_index + 2)",
        "",
        "proofs/lemma_prior_shares.py",
    ),
    (
        "ln m under the root",
        THEOREMS,
        "3 * log(m) * sqrt(m * (1 - beta))",
        "3 * sqrt(m * (1 - beta) * log(m))",
        "proofs/cited_transductive_bound.py",
    ),
    (
        "K dropped from the layerwise rule",
        LAYERWISE,
        "symbols.lipschitz_psi * K",
        "symbols.lipschitz_psi",
        ATTAINS,
    ),
    (
        "bisection returns the unsafe end",
        LAYERWISE,
        "return mp.mpf(2) ** safe",
        "return mp.mpf(2) ** unsafe",
        ATTAINS,
    ),
    (
        "≥ for > in the holdout tail",
        HOLDOUT,
        "checked)) > Fraction(delta)",
        "checked)) >= Fraction(delta)",
        EXACT,
    ),
    (
        "a tail that leaves out its top term",
        HOLDOUT,
        "np.log(ratios)), 0)",
        "np.log(ratios)), -np.inf)",
        EXACT,
    ),
    (
        "no T in the PAC-Bayes budget",
        "pacbound/_certificates/gibbs.py",
        " + math.log(exact_t)",
        "",
        "tests/certificates/test_gibbs.py",
    ),
    (
        "a transposed S_r",
        DIFFUSION,
        "cls(sources, relations, targets,",
        "cls(targets, relations, sources,",
        LIPSCHITZ,
    ),
    (
        "GELU taken as 1-Lipschitz",
        "models/_reed_catalogue.py",
        '"gelu": 1.129',
        '"gelu": 1.0',
        LIPSCHITZ,
    ),
    (
        "a wrong sign in a gradient",
        "models/_reed_rows.py",
        "theirs, -slopes)",
        "theirs, slopes)",
        "tests/models/test_network.py::test_scores_and_gradients_match_the_plain_loop[None-td]",
    ),
    (
        "ties counted as right",
        "pacbound/_workflows/judging.py",
        "margins * task.signs > 0",
        "margins * task.signs >= 0",
        f"{AUDITING}::test_a_tie_with_the_threshold_is_an_error",
    ),
    (
        "training on the checked labels",
        "pacbound/_workflows/certifying.py",
        "task.pool, task.split.support",
        "task.pool, np.append(task.split.support, task.split.checked)",
        f"{CERTIFYING}::test_flipping_every_label_outside_the_support_changes_no_weight",
    ),
    (
        "disagreements not paid for",
        "pacbound/_workflows/certifying.py",
        "held.unseen_errors + disagreements",
        "held.unseen_errors",
        f"{CERTIFYING}::test_carry_over_adds_the_disagreements_of_the_saved_second_model",
    ),
    (
        "rounds that do not share δ",
        "pacbound/_certificates/rounds.py",
        "delta / rounds, sum",
        "delta, sum",
        f"{AUDITING}::test_a_second_batch",
    ),
    (
        "a limit rounded down in print",
        "pacbound/_reports/numbers.py",
        "Decimal('0.1'), ROUND_CEILING",
        "Decimal('0.1'), ROUND_FLOOR",
        "tests/reports/test_numbers.py",
    ),
]


def pytest_status(folder, tests):
    environment = {**os.environ, "PYTHONPATH": str(folder), "PYTHONDONTWRITEBYTECODE": "1"}
    command = [sys.executable, "-m", "pytest", "-xq", "--hypothesis-profile=unshrunk", *tests]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True).returncode


def main():
    with tempfile.TemporaryDirectory() as temporary:
        copy = Path(temporary) / "project"
        shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "__pycache__"))
        if pytest_status(copy, sorted({fault[-1] for fault in FAULTS})):
            sys.exit("The tests fail without any fault, so a failure would show nothing.")
        missed = 0
        for name, file, right, wrong, tests in FAULTS:
            source = (copy / file).read_text("utf-8")
            if source.count(right) != 1:
                sys.exit(f"{file} must hold {right!r} exactly once; update the fault.")
            (copy / file).write_text(source.replace(right, wrong), "utf-8")
            # Status 1 is a failed test; an error on import has another, and does not count.
            is_caught = pytest_status(copy, [tests]) == 1
            (copy / file).write_text(source, "utf-8")
            print("caught" if is_caught else "MISSED", name, flush=True)
            missed += not is_caught
    print(f"{len(FAULTS) - missed} of {len(FAULTS)} faults caught")
    sys.exit(bool(missed))


if __name__ == "__main__":
    main()
