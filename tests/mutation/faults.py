"""Deliberate faults that no mutation operator makes. Each must fail a test or a proof.

Run as `python -m tests.mutation.faults`. It exits with 0 only if every fault is caught.
"""

import sys
import tempfile

from .running import ROOT, Change, built_proofs, coq_accepts, pytest_status, run_changed, warm_up

THEOREMS, LAYERWISE = "pacbound/theory/theorems.py", "pacbound/theory/layerwise.py"
HOLDOUT, DIFFUSION = "pacbound/stats/holdout.py", "models/_reed/diffusion.py"
BOUNDS, PERTURBATION = "tests/theory/test_bounds.py", "tests/properties/test_perturbation.py"
LIPSCHITZ, AUDITING = "tests/properties/test_lipschitz.py", "tests/commands/test_auditing.py"
CERTIFYING, EXACT = "tests/commands/test_certifying.py", "tests/stats/test_holdout.py"
COQ = None  # in place of tests: the Coq proofs must stop building
ATTAINS = f"{PERTURBATION}::test_a_constructed_network_attains_the_layerwise_bound"

# The fault, its file, the right text, the wrong text, and the tests that must notice.
FAULTS = [
    (
        "the L1 norm without its factor",
        THEOREMS,
        "_scores(C_dist * zeta",
        "_scores(zeta",
        COQ,
    ),
    (
        "ζ without its factor of 2",
        THEOREMS,
        "2 * eta + X_rel",
        "eta + X_rel",
        COQ,
    ),
    (
        "τ without C_φ",
        THEOREMS,
        "given.lipschitz_phi + kappa",
        "1 + kappa",
        COQ,
    ),
    ("s^L for s^(2L)", THEOREMS, "s ** (2 * L)", "s**L", BOUNDS),
    ("one term too few in η", THEOREMS, "(_i, 0, L - 1)", "(_i, 1, L - 1)", COQ),
    (
        "γ/2 for γ/4",
        THEOREMS,
        "TOLERANCE = gamma / 4",
        "TOLERANCE = gamma / 2",
        COQ,
    ),
    ("SM's degree too low", THEOREMS, "2 * L + 1)", "L + 1)", COQ),
    ("no union over the matrices", THEOREMS, "log(2 * N_w)", "log(2)", COQ),
    (
        "the priors' shares too large",
        THEOREMS,
        " * (prior_index + 2)",
        "",
        COQ,
    ),
    (
        "ln m under the root",
        THEOREMS,
        "3 * log(m) * sqrt(m * (1 - beta))",
        "3 * sqrt(m * (1 - beta) * log(m))",
        COQ,
    ),
    (
        "K dropped from the layerwise rule",
        LAYERWISE,
        "symbols.lipschitz_psi * K",
        "symbols.lipschitz_psi",
        COQ,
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
        "pacbound/theory/gibbs.py",
        " + math.log(exact_t)",
        "",
        "tests/theory/test_gibbs.py",
    ),
    (
        "a transposed S_r",
        DIFFUSION,
        "cls(sources, relations, targets, divisors",
        "cls(targets, relations, sources, divisors",
        LIPSCHITZ,
    ),
    (
        "GELU taken as 1-Lipschitz",
        "models/_reed/catalogue.py",
        '"gelu": 1.129',
        '"gelu": 1.0',
        LIPSCHITZ,
    ),
    (
        "a wrong sign in a gradient",
        "models/_reed/rows.py",
        "theirs, -slopes)",
        "theirs, slopes)",
        "tests/models/test_network.py::test_scores_and_gradients_match_the_plain_loop[None-td]",
    ),
    (
        "ties counted as right",
        "pacbound/claims/classifier.py",
        "margins * log.signs > 0",
        "margins * log.signs >= 0",
        f"{AUDITING}::test_a_tie_with_the_threshold_is_an_error",
    ),
    (
        "training on the checked labels",
        "pacbound/learn/contest.py",
        "log.pool, log.split.support",
        "log.pool, np.append(log.split.support, log.split.checked)",
        f"{CERTIFYING}::test_flipping_every_label_outside_the_support_changes_no_weight",
    ),
    (
        "disagreements not paid for",
        "pacbound/claims/estimators.py",
        "first.most + disagreements",
        "first.most",
        f"{CERTIFYING}::test_carry_over_adds_the_disagreements_of_the_saved_second_model",
    ),
    (
        "rounds that do not share δ",
        "pacbound/stats/rounds.py",
        "delta / rounds, sum",
        "delta, sum",
        "tests/stats/test_rounds.py",
    ),
    (
        "a limit rounded down in print",
        "pacbound/core/numbers.py",
        "Decimal('0.1'), ROUND_CEILING",
        "Decimal('0.1'), ROUND_FLOOR",
        "tests/core/test_numbers.py",
    ),
]

# Faults in the chains of 4.4 and 4.5 alone.
CHAIN_START = '_{}_THETA,\n    Step("prior_index",'
PRIOR_STEP = "(prior_index + 2))),\n    "
FAULTS += [
    (
        "the printed θ in the explicit form",
        THEOREMS,
        CHAIN_START.format("EXPLICIT"),
        CHAIN_START.format("PAPER"),
        COQ,
    ),
    (
        "the norm rounded down in the counting form",
        THEOREMS,
        "ceiling(PRIORS_PER_OCTAVE * log2(s))",
        "ceiling(PRIORS_PER_OCTAVE * log2(s) - 1)",
        COQ,
    ),
    (
        "a hundredth of ln(1/δ) for the confidence term",
        THEOREMS,
        f"{PRIOR_STEP}_CONFIDENCE",
        f'{PRIOR_STEP}Step("confidence", confidence, log(1 / delta) / 100)',
        COQ,
    ),
    (
        "a looser γ/4 in the layerwise form",
        LAYERWISE,
        "at(stats.margin)",
        "at(2 * stats.margin)",
        "proofs/lemma_calculator.py",
    ),
]
FAULTS += [
    (
        f"the slot {other} for {slot}",
        LAYERWISE,
        f'_of_{rows}("{slot}")',
        f'_of_{rows}("{other}")',
        COQ,
    )
    for rows, slot, other in (
        ("entities", "tail", "head"),
        ("entities", "head", "tail"),
        ("entities", "own", "entity"),
        ("entities", "entity", "own"),
        ("relations", "update", "relation"),
        ("relations", "relation", "update"),
        ("relations", "translation", "head"),
    )
]


def main(built):
    warm_up([[tests] for tests in sorted({fault[-1] for fault in FAULTS} - {COQ})])
    missed = by_coq = 0
    for name, file, right, wrong, tests in FAULTS:
        source = (ROOT / file).read_text("utf-8")
        if source.count(right) != 1:
            sys.exit(f"{file} must hold {right!r} exactly once; update the fault.")
        change = Change(file, source.replace(right, wrong))
        # None says that the formulas cannot even be printed, which stops the build too.
        breaks_coq = not run_changed(change, coq_accepts, built)
        # Status 1 is a failed test; an error on import has another, and does not count.
        is_caught = breaks_coq if tests is COQ else run_changed(change, pytest_status, [tests]) == 1
        print("caught" if is_caught else "MISSED", name, "(Coq)" * breaks_coq, flush=True)
        missed, by_coq = missed + (not is_caught), by_coq + breaks_coq
    print(f"{len(FAULTS) - missed} of {len(FAULTS)} faults caught, and {by_coq} by Coq alone")
    sys.exit(bool(missed))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(built_proofs(folder))
