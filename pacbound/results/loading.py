"""Loading a saved result and its model from a folder."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from ..claims.claim import saved_claim
from ..claims.learnt import Learnt
from ..core.graph import TRUE, Graph
from ..core.writing import PathLike
from ..files.folder import ANSWER_SETS, SavedFolder, open_folder
from ..learn.answer_sets import AnswerSets
from ..report.text import Report
from .result import Result

if TYPE_CHECKING:
    from ..learn.predictor import Predictor


_UNSAVED = ["The assumptions of this claim were not saved with the result."]


def _answer_sets(saved: SavedFolder, predictor: "Predictor") -> AnswerSets | None:
    """Read the folder's answer sets, or return None if it has none."""
    from ..files.model_file import read_answer_sets

    if ANSWER_SETS not in saved.seal.files_sha256:
        return None
    saved.refuse_changed(ANSWER_SETS)
    withheld = saved.result["certificate"]["withheld"]
    return read_answer_sets(saved.path / ANSWER_SETS, predictor, withheld)


def _learnt_in_folder(saved: SavedFolder, predictor: "Predictor") -> Learnt:
    """Return the training triples from the folder's answer sets, or an empty record without any.

    This is for a saved model that has no record of its own training triples.
    """
    sets = _answer_sets(saved, predictor)
    if sets is None:
        return Learnt()
    labels = np.full(len(sets.training), TRUE, np.int8)
    facts = Graph("", predictor.entities, predictor.relations, sets.training, labels)
    return Learnt.of(facts, np.arange(len(facts)))


def _saved_report(saved: SavedFolder) -> Report:
    """Return a report of the statement and the claims as they were saved, without checking them.

    A result saves the assumptions of its main claim and of its bounds, and of no other claim.
    """
    result = saved.result
    stated = {**result.get("bounds", {}), **result.get("rungs", {})}
    main = "witness" if "witness" in stated else next(iter(result["claims"]), "")
    stated.setdefault(main, result.get("certificate", result))
    claims = {
        name: saved_claim({"assumptions": stated.get(name, {}).get("assumptions", _UNSAVED), **own})
        for name, own in result["claims"].items()
        if "title" in own
    }
    return Report(
        question="What was saved?",
        subject=str(saved.path),
        statement=result.get("statement") or f"A saved result of {saved.provenance.kind}.",
        headline=claims.get(main),
        claims=list(claims.values()),
    )


def load(folder: PathLike) -> Result:
    """Open a saved result, with its model and answer sets. Nothing in it is run as code.

    Its claims are as they were saved, and `pacbound verify` checks them. It does not hold the data,
    so it cannot be saved again or held to a requirement. A result from before version 0.3.0 has no
    `claims`, and its numbers are in `certificate` and its other attributes.

    Args:
        folder: What `save` or `--out` wrote.

    Returns:
        The result. Its attribute `result` is the stored JSON.

    Examples:
        >>> pacbound.certify("generated", {"width": 4}, epochs=1).save("certified")
        >>> saved = pacbound.load("certified")
        >>> saved.result["kind"], saved.score([("kind0-0", "rule1", "kind3-2")]).shape
        ('certify', (1,))
    """
    saved, predictor, sets = open_folder(folder), None, None
    if saved.seal.model_sha256:
        predictor = saved.read_predictor()
        if not len(predictor.learnt.labelled):
            predictor = replace(predictor, learnt=_learnt_in_folder(saved, predictor))
        sets = _answer_sets(saved, predictor)
    return Result(
        notes=tuple(saved.result.get("notes") or ()),
        version=saved.result.get("version", ""),
        _summary={**saved.result, "result": saved.stored},
        _describe=partial(_saved_report, saved),
        _stored=saved.stored,
        _predictor=predictor,
        _sets=sets,
    )
