"""Converting saved files from older formats, so that all other code sees only the present ones."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from . import limits
from .documents import read_document
from .errors import InputError, shown
from .graph import Ids, Mask
from .version import VERSION
from .writing import PathLike

Fields = dict[str, Any]
NEWEST = {
    "result": 5,
    "draw": 5,
    "model": 4,  # its earlier versions only lack some optional arrays
    "answer sets": 2,  # version 1 only lacks the arrays for plain lists
    "witness": 1,
    "sheet": 1,
    "statistics": 1,
    "sweep file": 1,
    "sweep table": 2,
}
# Version 1 of a sweep's table lacks these columns. A missing or empty one takes its default.
LATER_SWEEP_COLUMNS = (
    *("bases", "blocks", "normalise", "entity_radius"),
    *("counting_log10_gap", "witness_gap"),
    *("largest_norm", "parameter_count", "log10_spectral_product"),
)

_NO_CHECKSUMS = "This result has no checksums for its predictions and report."
_UNCOUNTED = (
    "This result was saved without a record of the questions put to its draw. It holds if it was "
    "the only question put to those labels, and none of them was reversed."
)
_EACH_ON_ITS_OWN = (
    "Each limit of this ranking holds on its own, and only if the facts are a uniform sample. Rank "
    "again for limits that hold together."
)


def _result_2(result: Fields) -> Fields:
    """Upgrade a result to version 2, with a caveat that its files have no checksums."""
    return {"files_sha256": {}, "caveats": [_NO_CHECKSUMS], **result}


def _result_3(result: Fields) -> Fields:
    """Upgrade a result to version 3, by adding the option `objective` to a certificate.

    Earlier versions had only the logistic objective, and set no part of a draw aside for another.
    """
    if result["kind"] != "certify" or result["options"].get("protocol") == "paper":
        return result
    return {**result, "options": {**result["options"], "objective": "logistic"}}


def _result_4(result: Fields) -> Fields:
    """Upgrade a result to version 4, by adding options for what version 3 did by default."""
    options, inputs = dict(result["options"]), dict(result.get("inputs", {}))
    caveats, sizes = result.get("caveats", []), result.get("sizes", {})
    inputs.pop("training_leak", None)  # the certificate says the same
    if options.get("protocol") == "paper":
        options["keep_split"] = None  # that protocol kept any given split, whatever the option said
    if options.get("draw"):
        options["assume_corrections"] = True
        caveats = [*caveats, _UNCOUNTED]
    if result["kind"] == "audit":
        options["seed"] = result["seed"]
    if result["kind"] == "certify":
        options.pop("penalty", None)
    if result["kind"] == "rank":
        # A split that pacbound drew was taken to show that the facts are a uniform sample.
        if result["model"] and not options["keep_split"]:
            options["assume_uniform"] = True
        caveats = [*caveats, _EACH_ON_ITS_OWN]
    replay = {"unseen": sizes.get("unseen")}
    return {**result, "options": options, "inputs": inputs, "replay": replay, "caveats": caveats}


def _claims_behind(result: Fields) -> Fields:
    """Return the claims' names and shares of δ, for a result that stored only their summaries."""
    claims: Fields = {form: {} for form in result.get("bounds", {})}
    if result["kind"] == "rank":
        sides = result["sides"]
        suffixes = ["", *(f":{side}" for side in sides if len(sides) > 1)]
        claims |= {x + end: {} for end in suffixes for x in ("mrr", "hits@1", "hits@3", "hits@10")}
        return claims | {f"sets:{side}": {} for side in sides if sides[side]["answer_sets"]}
    if result["kind"] != "train":
        claims["error"] = {}
    if result.get("estimate"):
        claims["accuracy"] = {}
    if breakdown := result.get("breakdown"):
        share = 1 / 3 if breakdown["accepted"] else 1
        if breakdown["accepted"]:
            claims |= {name: {"share": share} for name in ("wrongly_accepted", "missed")}
        for part in breakdown["relations"]:
            claims[f"relation:{part['name']}"] = {"share_of_all_relations": share}
    if (result.get("subset") or {}).get("part"):
        claims["confident"] = {}
    return claims


def _result_5(result: Fields) -> Fields:
    """Upgrade a result to version 5, by replacing the field `replay` with `basis`.

    `basis` holds the sizes of the split, δ and the number of tries.
    """
    result, options = dict(result), result["options"]
    replay = result.pop("replay")
    looks = {name: replay.get(name) for name in ("look", "carried_look")}
    parts = [x["parts"] * x["choices"] if x else options.get("tries", 1) for x in looks.values()]
    if result["kind"] == "train":
        evidence = result["evidence"] = {**result["evidence"], "measured_gap": result["gap"]}
        checked, delta = evidence["train_size"], options["delta"]
        unseen = evidence["total_size"] - checked
    else:
        checked = (result.get("sizes") or result["counts"])["checked"]
        unseen, delta = replay["unseen"] or 0, result.get("certificate", result)["delta"]
    basis = {"checked": checked, "unseen": unseen, "delta": delta, "reads_other_sheets": False}
    basis |= {"parts": parts[0], "carried_parts": parts[1]}
    basis |= {name: replay[name] for name in ("salt", "linked") if name in replay}
    return {**result, "basis": basis, "claims": result.get("claims") or _claims_behind(result)}


def _draw_2(draw: Fields) -> Fields:
    """Upgrade a draw's record to version 2, with defaults for what version 1 did not record.

    That includes the pool's existing labels, its training triples, and how the seed was chosen.
    """
    unknown = {"rounded_scores_sha256": None, "seed_was_fresh": False, "labelled_before": ""}
    return {**unknown, "left_out": "", "heeds_training_marks": False, **draw}


def _draw_4(draw: Fields) -> Fields:
    """Upgrade a draw's record to version 4, by replacing null marks with empty ones.

    A record of version 1 that was later extended holds null for the marks that it did not know.
    """
    marks = {name: draw[name] or "" for name in ("left_out", "labelled_before")}
    return {
        "heeds_training_marks": draw["left_out"] is not None,
        **draw,
        **marks,
        "pools_evidence": False,
    }


def _goal_of(draw: Fields) -> Fields:
    """Take the fields that belong to a single design out of a record, and return that design's."""
    names = "precision", "require", "by", "group_names", "groups", "known_agreements"
    own = {name: draw.pop(name, None) for name in names}
    if own["precision"]:
        return {"kind": "precision", "precision": own["precision"]}
    if own["require"]:
        return {"kind": "requirement", "require": own["require"]}
    if own["by"]:  # each triple was in one group, so each group is a combination of its own
        combinations = [[place] for place in range(len(own["group_names"]))]
        kept = {name: own[name] for name in ("by", "group_names", "groups")}
        return {"kind": "groups", "combinations": combinations, **kept}
    if own["known_agreements"]:  # without any, a comparison's record was like a plain draw's
        return {"kind": "comparison", "known_agreements": own["known_agreements"]}
    return {"kind": "plain"}


def _draw_5(draw: Fields) -> Fields:
    """Upgrade a draw's record to version 5, which has a `goal` and no list of questions (`looks`).

    The first question supplies the draw's number and, if the draw had no rule, its threshold.
    """
    draw = dict(draw)
    looks, draw["goal"] = draw.pop("looks", []), _goal_of(draw)
    draw["changes"] = [{**x, "takes_one_batch": True} for x in draw.get("changes", [])]
    draw["first_model"] = next((x["model"] for x in looks if not x["rule"]), "")
    if not looks:
        return draw
    draw["number"] = looks[0]["number"]
    rule = re.fullmatch(r"threshold (\S+?)(, lower is better)?", looks[0]["rule"])
    has_rule = draw.get("all_accepted") or draw.get("threshold") is not None
    if rule and not (has_rule or looks[0]["model"]):
        draw |= {"threshold": float(rule[1]), "lower_is_better": bool(rule[2])}
    return draw


# For each kind of file, the function that upgrades it to each version.
_STEPS: dict[str, dict[int, Callable[[Fields], Fields]]] = {
    "result": {2: _result_2, 3: _result_3, 4: _result_4, 5: _result_5},
    "draw": {2: _draw_2, 4: _draw_4, 5: _draw_5},
}


def sweep_row(row: Fields) -> Fields:
    """Return a row of a sweep's table without its empty cells in columns that came later."""
    return {name: cell for name, cell in row.items() if cell or name not in LATER_SWEEP_COLUMNS}


def likely_place(path: Path, folder: Path) -> Path:
    """Return where an input is now, for a result in `folder` that did not record its own place.

    If the input has moved, the end of its path is looked for near the result.
    """
    tails = [Path(*path.parts[start:]) for start in range(1, len(path.parts))]
    guesses = [near / tail for tail in tails for near in folder.parents[:2]]
    return next((place for place in (path, *guesses) if place.exists()), path)


def batches_before(unseen: int, candidates: Mask, rows: Ids, sizes: list[int]) -> int:
    """Return how many batches a draw had for a result that recorded only its `unseen` triples.

    `candidates` marks the pool's triples, `rows` are the drawn ones and `sizes` their batches.
    """
    left = candidates.sum() - np.cumsum(candidates[rows])[np.cumsum(sizes) - 1]
    return int(np.argmax(left == unseen)) + 1 if unseen in left else len(sizes)


def check_version(found: object, kind: str, source: object) -> int:
    """Return a file's format version as an int. Raise an error if it is invalid or too new."""
    if isinstance(found, str) and (whole := re.fullmatch(r"([0-9]{1,9})([.,]0*)?", found.strip())):
        found = int(whole[1])  # a spreadsheet or pandas may have made it 1.0
    if not isinstance(found, int) or isinstance(found, bool) or found < 1:
        raise InputError(f"{source} has no valid format_version, got {shown(found)}")
    if found > NEWEST[kind]:
        raise InputError(
            f"{source} has format version {found}, from a newer pacbound; "
            f"pacbound {VERSION} reads up to version {NEWEST[kind]}, so upgrade to open it"
        )
    return found


def stamp(kind: str) -> Fields:
    """Return the fields that state a JSON file's kind and its present format version."""
    return {"format": f"pacbound-{kind}", "format_version": NEWEST[kind]}


def read_stored(path: PathLike, kind: str) -> tuple[Fields, Fields]:
    """Return a saved result's or draw's fields twice: as stored, and in the present format."""
    stored = read_document(path, limits.RECORD_BYTES)
    present = dict(stored)
    if present.pop("format", None) != f"pacbound-{kind}":
        raise InputError(f"{path} is not a pacbound {kind} file")
    version = check_version(present.pop("format_version", None), kind, path)
    try:
        for later, step in _STEPS[kind].items():
            if later > version:
                present = step(present)
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{path} is damaged: a field is missing or wrong ({error})") from None
    return stored, present
