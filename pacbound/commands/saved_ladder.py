"""The table of bounds for a saved run or certificate."""

from dataclasses import replace

from ..checking.classifiers import certify_checker
from ..checking.stored import InputChanged, Moved, StoredResult
from ..checking.verification import recomputed
from ..claims.claim import Claim, saved_grounds
from ..core.errors import InputError
from ..core.model_spec import model_name
from ..core.writing import PathLike
from ..files.folder import RESULT, SavedFolder, open_folder
from ..theory.ladder import Measured
from ..theory.statistics import Evidence
from ..theory.witness import FORM as WITNESS
from ..theory.witness import saved_error
from .ladder import Ladder, ladder_from, ladder_of_certificate, rungs_by_weights

_SAVED_WITHOUT = "the run was saved without a witness, and its data are not at hand"


def _of_run(saved: SavedFolder) -> Ladder:
    """Return a run's bounds. Its losses and its witness's counts are taken as given."""
    result = saved.result
    evidence = saved.record(Evidence, result.get("evidence", {}))
    predictor = saved.read_predictor() if saved.seal.model_sha256 else None
    try:
        stated, gap = result.get("rungs", {}), result["gap"]
        network = Measured(predictor.model, evidence) if predictor else stated["paper"]["withheld"]
        rungs = rungs_by_weights(network, evidence)
        for form, rung in rungs.items():  # what was saved knows more of the draw
            if form in stated and stated[form]["proven"] == rung.proven:
                rungs[form] = replace(rung, _grounds=saved_grounds(stated[form]))
        error: Claim | str = stated[WITNESS]["withheld"] if stated else _SAVED_WITHOUT
        if result.get("unseen_limits"):
            error = saved_error(result["unseen_limits"]).against(result["unseen_error"])
        subject = model_name(predictor.spec) if predictor else "your own"
        return ladder_from(rungs, error, evidence, gap, subject)
    except (KeyError, TypeError) as fault:
        raise InputError(f"{saved.path / RESULT} is damaged: {fault}") from None


def ladder_of_folder(folder: PathLike) -> Ladder:
    """Return the table of bounds for a saved run, or for a certificate whose data are at hand."""
    stored = StoredResult(open_folder(folder), Moved())
    kind = stored.saved.provenance.kind
    if kind not in ("train", "certify"):
        raise InputError(f"{folder} holds a result of {kind}; name one of train or certify")
    if kind == "train":
        return _of_run(stored.saved)
    if not stored.is_at_hand("data"):
        raise InputError(
            f"the data of {folder} came from memory or have moved, so its bounds cannot be "
            "computed again; its report.html has them"
        )
    try:
        checker = certify_checker(stored)
    except InputChanged as change:
        raise InputError(f"{folder} no longer holds: {change}") from None
    assert checker.network
    subject = stored.options.name or model_name(stored.predictor.spec)
    return ladder_of_certificate(checker.network, recomputed(stored, checker).claims, subject)
