"""Every mutant that Cosmic Ray's operators make of the formulas and the estimators.

Run as `python -m tests.mutation.mutants [FILE ...]`. It exits with 0 only if no survivor makes a
proven limit smaller, none that makes a theorem's smaller gets past the proofs, and each survivor
has a reason in survivors.toml. It keeps its findings in build/, so a stopped run resumes.
"""

import argparse
import hashlib
import json
import multiprocessing
import re
import sys
import tomllib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from cosmic_ray import plugins
from cosmic_ray.ast import ast_nodes, get_ast
from cosmic_ray.mutating import mutate_code

from .probe import proven_limits
from .running import ROOT, Change, built_proofs, coq_accepts, pytest_status, run_changed, warm_up

# Bitwise operators, shifts and identity tests in place of arithmetic only raise type errors.
_ARITHMETIC, _ORDER = "(Add|Sub|Mul|Div|Pow|FloorDiv|Mod)", "(Eq|NotEq|Lt|LtE|Gt|GtE)"
OPERATORS = re.compile(
    f"ReplaceBinaryOperator_{_ARITHMETIC}_(Add|Sub|Mul|Div)|ReplaceBinaryOperator_BitAnd_BitOr"
    f"|ReplaceComparisonOperator_({_ORDER}_{_ORDER}|Is_IsNot|IsNot_Is)"
    "|ReplaceUnaryOperator_Delete_.*|AddNot|Replace(True|False|And|Or)With.*"
    "|NumberReplacer|ZeroIterationForLoop"
)
_BINDING = ["proofs/lemma_calculator.py", "proofs/cited_transductive_bound.py"]
PROOFS = {
    "theorems.py": [*_BINDING, "proofs/lemma_margin_step.py"],
    "layerwise.py": [*_BINDING, "proofs/lemma_slots.py"],
    "latex.py": [],
    "transductive.py": ["proofs/lemma_drawn_network.py"],
}
TESTS = {
    "gibbs.py": ["tests/theory/test_gibbs.py", "proofs/lemma_normaliser.py"],
    "gaussians.py": ["tests/theory/test_gaussians.py"],
    "subsets.py": ["tests/claims/test_subsets.py"],
    "transductive.py": ["tests/commands/test_self_certified.py::test_the_saved_limit"],
}
_FORMULAS = "bounds evaluating latex layerwise statistics symbols theorems transductive"
FILES = {
    "formulas": [ROOT / f"pacbound/theory/{name}.py" for name in _FORMULAS.split()],
    "estimators": [
        *sorted(ROOT.glob("pacbound/stats/[a-z]*.py")),
        ROOT / "pacbound/theory/gibbs.py",
        ROOT / "pacbound/theory/gaussians.py",
        ROOT / "pacbound/claims/subsets.py",
    ],
}
FINDINGS, COQ_BUILD = ROOT / "build" / "mutants.jsonl", ROOT / "build" / "coq"


@dataclass(frozen=True)
class Mutant:
    change: Change
    line: int
    before: str
    after: str

    @property
    def key(self):
        return hashlib.sha256(self.change.source.encode()).hexdigest()


def mutants_of(path):
    source, file = path.read_text("utf-8"), path.relative_to(ROOT).as_posix()
    for name in sorted(plugins.operator_names()):
        if not OPERATORS.fullmatch(name.removeprefix("core/")):
            continue
        operator = plugins.get_operator(name)()
        places = [
            x for node in ast_nodes(get_ast(source)) for x in operator.mutation_positions(node)
        ]
        for occurrence in range(len(places)):
            changed = mutate_code(source, operator, occurrence)
            pairs = enumerate(zip(source.splitlines(), changed.splitlines(), strict=False), 1)
            line, (before, after) = next((n, pair) for n, pair in pairs if pair[0] != pair[1])
            yield Mutant(Change(file, changed), line, before.strip(), after.strip())


def kind_of(file):
    return "formulas" if ROOT / file in FILES["formulas"] else "estimators"


def stages_of(file):
    path = Path(file)
    if kind_of(file) == "formulas":
        return {
            "proofs": PROOFS.get(path.name, _BINDING),
            "tests": TESTS.get(path.name, ["tests/theory"]),
        }
    return {"tests": TESTS.get(path.name, [f"tests/stats/test_{path.name}"])}


def effect_on_limits(change):
    kind = kind_of(change.file)
    usual, changed = (run_changed(x, proven_limits, kind) for x in (None, change))
    assert usual, "the probe fails without any mutant"
    if changed is None:
        return "raises"
    if any(not new >= old for old, new in zip(usual, changed, strict=True)):
        return "smaller"
    return "same" if changed == usual else "larger"


def fate_of(mutant):
    """What caught it, and where the proofs did not, its effect on the limits."""
    stages = stages_of(mutant.change.file)
    caught_by = None
    for stage, tests in stages.items():
        if tests and run_changed(mutant.change, pytest_status, tests) != 0:
            caught_by = stage
            break
        if stage == "proofs" and not run_changed(mutant.change, coq_accepts, COQ_BUILD):
            caught_by = stage
            break
    needs_probe = caught_by is None or (caught_by == "tests" and stages.get("proofs"))
    return mutant.key, caught_by, effect_on_limits(mutant.change) if needs_probe else None


def fates_of(mutants, jobs):
    """Only those that the proofs or tests caught are trusted from an earlier run."""
    FINDINGS.parent.mkdir(exist_ok=True)
    FINDINGS.touch()
    earlier = (json.loads(line) for line in FINDINGS.read_text().splitlines())
    fates = {key: (by, effect) for key, by, effect in earlier if by and effect != "smaller"}
    waiting = [mutant for mutant in mutants if mutant.key not in fates]
    with multiprocessing.get_context("fork").Pool(jobs) as pool, FINDINGS.open("a") as log:
        for done, (key, *fate) in enumerate(pool.imap_unordered(fate_of, waiting), 1):
            fates[key] = fate
            print(json.dumps([key, *fate]), file=log, flush=True)
            print(f"{done}/{len(waiting)}", end="\r", file=sys.stderr)
    return fates


def report(mutants, fates):
    reasons = tomllib.loads(Path(__file__).with_name("survivors.toml").read_text("utf-8"))
    counts, faults = Counter(), 0
    for mutant in sorted(mutants, key=lambda mutant: (mutant.change.file, mutant.line)):
        (caught_by, effect), path = fates[mutant.key], Path(mutant.change.file)
        fate = f"caught by {caught_by}" if caught_by else f"survives, {effect}"
        counts[kind_of(path), fate] += 1
        is_explained = any(text in mutant.before for text in reasons.get(path.stem, ()))
        if effect == "smaller" or not (caught_by or is_explained):
            faults += 1
            print(f"{path.name}:{mutant.line} [{caught_by or 'survives'}, {effect}] {mutant.after}")
    for (kind, fate), count in sorted(counts.items()):
        print(f"{kind}: {count} {fate}")
    print(f"{len(mutants)} mutants, {faults} to look into")
    return faults


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    paths = [path.resolve() for path in arguments.files] or [
        path for files in FILES.values() for path in files
    ]
    built_proofs(COQ_BUILD)
    warm_up({tuple(tests) for path in paths for tests in stages_of(path).values() if tests})
    mutants = [mutant for path in paths for mutant in mutants_of(path)]
    sys.exit(bool(report(mutants, fates_of(mutants, arguments.jobs))))


if __name__ == "__main__":
    main()
