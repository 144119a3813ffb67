"""Writing a result's limits as Coq theorems, in one file with all that Coq needs to check them."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from importlib import resources

from ..claims.claim import Claim
from ..claims.derivation import (
    Derivation,
    Differing,
    PassedOver,
    Source,
    Stratum,
    Subset,
    Triples,
    Union,
    Unknown,
    Unmarked,
    sources_of,
)
from ..core.numbers import confidence_text, floor_text, gap_text, limit_text
from ..stats.holdout import exact_scale
from .text import clause_of, limits_text

# The files in pacbound/coq. Definitions come first, and each file needs only earlier ones.
LIBRARY = (
    *("Sampling", "Stopping", "Results", "Checker", "SamplingProofs", "SumProofs"),
    *("HoldoutProofs", "CheckerProofs", "VilleProofs", "SequentialProofs", "WalkProofs"),
    *("ResultProofs", "Certificates"),
)
UNSEEN_BY_COQ = (
    "Coq takes the counts as given. It does not see how the errors were counted, that the draw was "
    "fair, how many tries there were, or that the model was made without the checked labels."
)
_HEADER = f"""(** The limits of one result of pacbound. They stand at the end, under "This result".

    All before that is the same in every such file. The modules Sampling, Stopping and Results
    define what the theorems say, and the others prove them. Check it all with "coqc THIS_FILE.v",
    or in Rocq 9 with "rocq compile THIS_FILE.v".

    {UNSEEN_BY_COQ} *)

From Coq Require Import Bool Lia List Lra Permutation Wf_nat.
From Coq Require Import Reals NArith QArith Qreals Qround ZArith.
Import ListNotations.
Open Scope nat_scope.
"""
_RESULT = """(** * This result

    [certified delta tries strata claims] says two things. With probability 1 - delta, no limit that
    a stratum's rule can give is too low, in any of so many tries. And if none is, the stated counts
    imply each claim. [certified_by_walk] says the same of a walk down a list.

    A stratum's counts are those that its limit rests on, which may be fewer than all labels. Under
    [AtWill] they are the counts up to the label after which the limit was lowest. In a draw by
    groups, the whole pool's limit uses only the triples that were drawn from the whole pool, and
    not the extra ones for small groups. A [Part] then leaves out the other labelled triples. *)

Local Open Scope R_scope.
"""
_REQUIRE = re.compile(r"^From (\w+) Require .*\n", re.MULTILINE)
# Stars and quotes are replaced, so that no text can end a Coq comment or begin a string in it.
_AS_COMMENT = str.maketrans({"*": "∗", '"': "'"})
_AND = " /\\ "


def _library() -> Iterator[str]:
    """Yield each of pacbound's Coq files as a module, without its `Require` lines."""
    folder = resources.files("pacbound") / "coq"
    for name in LIBRARY:
        text = _REQUIRE.sub("", (folder / f"{name}.v").read_text("utf-8"))
        yield f"Module {name}.\n{text}End {name}.\nImport {name}.\n"


def _comment(text: str) -> str:
    """Return any text as a safe Coq comment."""
    return f"(* {''.join(filter(str.isprintable, text)).translate(_AS_COMMENT)} *)"


def _level(level: float) -> Fraction:
    """Return a probability as a fraction: a simple one such as 1/20 if only rounding differs.

    Otherwise return the float's exact value.
    """
    simple = Fraction(level).limit_denominator(10**9)
    return simple if math.isclose(simple, level, rel_tol=1e-15) else Fraction(level)


def _fraction(value: Fraction | float) -> str:
    """Return a number in Coq's notation for rationals, such as "1 # 20"."""
    return "{} # {}".format(*value.as_integer_ratio())


def _set(triples: Triples, numbers: Mapping[Source, int]) -> str:
    """Return a set of triples in the terms of Results.v. `numbers` gives each source's place."""
    match triples:
        case Unknown() | Unmarked():
            return f"{type(triples).__name__} {triples.size}"
        case Union():
            *others, text = [_set(x, numbers) for x in triples.sets if x.size] or ["Unknown 0"]
            for other in reversed(others):
                text = f"Both ({other}) ({text})"
            return text
        case Subset(size, known, whole):
            inner = _set(whole, numbers)
            return inner if size == whole.size else f"Part {size} {known} ({inner})"
        case Differing(disagreements, ties, first):
            return f"Differing {disagreements} {ties} ({_set(first, numbers)})"
    return f"Unlabelled {numbers[triples]}"


def _claim(claim: Claim, step: Derivation, numbers: Mapping[Source, int]) -> str:
    """Return the Coq record for one derivation of a claim: its triples and its inequalities."""
    low, high = claim.low or 0, claim.high or 0
    digits = {"low": floor_text(low, "0.0001"), "high": gap_text(high)}
    if claim.wording.scale == "share":
        percent = {"low": floor_text(100 * low, "0.1"), "high": limit_text(high).removesuffix("%")}
        digits = {end: f"{text} / 100" for end, text in percent.items()}
    says = _AND.join([f"size = {step.triples.size}", *step.inequalities]).format(**digits)
    words = clause_of(claim) if claim.wording.clause else limits_text(claim)
    return (
        f"{_comment(f'{claim.name}: {words}')}\n"
        f"     {{| about := {_set(step.triples, numbers)};\n"
        f"        says := fun size {step.counted} => {says} |}}"
    )


def _listed(items: Sequence[str]) -> str:
    """Return the items as a Coq list, with each item starting a new line."""
    return "    [" + ";\n     ".join(items) + "]"


def _by_walk(delta: Fraction, walk: PassedOver) -> tuple[str, str]:
    """Return the start of a `certified_by_walk` statement, up to its claims, and its proof."""
    rates = "; ".join(map(_fraction, walk.error_rates))
    statement = (
        f"certified_by_walk ({_fraction(delta)})\n"
        f"    {{| growth := {_fraction(1 + Fraction(math.expm1(walk.bet)))}; "
        f"risk := {_fraction(_level(walk.level))}; passed_over := {walk.size};\n"
        f"       lowest_rate := {_fraction(walk.lowest_rate)};\n"
        f"       error_rates := [{rates}] |}}"
    )
    return statement, f"by_walk {walk.most}%N"


def _by_strata(delta: Fraction, strata: Sequence[Stratum]) -> tuple[str, str]:
    """Return the start of a `certified` statement on strata, up to its claims, and its proof."""
    levels = [_level(x.level) for x in strata]
    # The theorem states how many tries at these levels fit into δ, allowing for rounding.
    tries = max(1, math.floor(delta / (sum(levels) or delta) * (1 + 1e-13)))
    if 1 < (excess := tries * sum(levels) / delta) < 1 + 1e-12:  # floats have rounded them up
        levels = [level / excess for level in levels]
    records, scale = [], 2**64
    for number, (x, level) in enumerate(zip(strata, levels, strict=True)):
        records.append(
            f"{_comment(f'Source {number} is for {x.name}')}\n"
            f"     {{| fixed := {{| size := {x.checked + x.size}; how := {x.method}; "
            f"level := {_fraction(level)} |}};\n"
            f"        checked := {x.checked}; errors := {x.errors}; sure := {x.sure} |}}"
        )
        if x.method != "AtWill":
            parts = x.checked + 1 if x.method == "AnySize" else 1
            scale *= exact_scale(x.errors, x.checked, x.size, x.level / parts, x.most)
    limits = "; ".join(str(x.most) for x in strata)
    return (
        f"certified ({_fraction(delta)}) {tries}\n{_listed(records)}",
        f"by_strata {scale:#x}%positive ([{limits}]%N : list N)",
    )


def _statement(claims: Sequence[Claim]) -> tuple[str, str]:
    """Return the statement that these claims hold together, and its proof."""
    steps = [(claim, step) for claim in claims for step in claim.derivations]
    sources = [source for _, x in steps for source in (*sources_of(x.triples), *x.rivals)]
    numbers = {source: number for number, source in enumerate(dict.fromkeys(sources))}
    delta = _level(max(claim.delta for claim in claims))
    if sources and isinstance(sources[0], PassedOver):
        start, proof = _by_walk(delta, sources[0])
    else:
        start, proof = _by_strata(delta, [x for x in numbers if isinstance(x, Stratum)])
    return f"{start}\n{_listed([_claim(*pair, numbers) for pair in steps])}", proof


def _theorem(name: str, groups: Sequence[Sequence[Claim]]) -> str:
    """Return a Coq theorem and its proof, with one statement for each group of claims."""
    statements, proofs = zip(*map(_statement, groups), strict=True)
    confidence = confidence_text(max(claim.delta for group in groups for claim in group))
    subject = "This holds" if len(groups) == 1 else "Each of these statements holds"
    body = "\n  /\\ ".join(statements)
    proof = "".join(f"split; [{x}|]. " for x in proofs[:-1]) + proofs[-1]
    return (
        f"(** {subject} with {confidence} confidence. *)\n"
        f"Theorem {name} :\n  {body}.\nProof. {proof}. Qed.\n"
    )


def coq_text(headline: Sequence[Sequence[Claim]], others: Sequence[Sequence[Claim]] = ()) -> str:
    """Return the text of the Coq file. Each inner sequence is a group of claims that hold jointly.

    The groups in `headline` make up one theorem, and each group in `others` gets its own.
    """
    theorems = {f"further_limits_{number}": [x] for number, x in enumerate(others, 1)}
    theorems["headline"] = list(headline)
    # Ask once for the assumptions of all theorems, since each `Print Assumptions` takes a second.
    names = ", ".join(theorems)
    ending = f"Definition all_of_it := ({names}).\nPrint Assumptions all_of_it.\n"
    proved = [_theorem(name, groups) for name, groups in theorems.items()]
    return "\n".join([_HEADER, *_library(), _RESULT, *proved, ending])
