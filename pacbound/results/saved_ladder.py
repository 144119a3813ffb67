"""The table of bounds for a saved run or certificate."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..checking.classifiers import certify_checker
from ..checking.stored import InputChanged, Moved, StoredResult
from ..checking.verification import recomputed
from ..claims.claim import Claim, saved_grounds
from ..claims.reasons import Code, Reason
from ..core.errors import InputError
from ..core.model_spec import model_name
from ..core.writing import PathLike
from ..files.folder import RESULT, SavedFolder, open_folder
from ..theory.ladder import Measured
from ..theory.statistics import Evidence
from ..theory.witness import FORM as WITNESS
from ..theory.witness import saved_error
from .ladder import Ladder, ladder_of


def _why_absent(bound: Mapping[str, Any]) -> Reason:
    """Return the saved reason why a bound could not be computed."""
    return Reason(Code.SAVED, {"sentence": bound["withheld"]})


def _of_run(saved: SavedFolder) -> Ladder:
    """Return a saved run's bounds, taking its stored losses and witness counts as given."""
    result = saved.result
    predictor = saved.read_predictor() if saved.seal.model_sha256 else None
    try:
        evidence = saved.record(Evidence, {**result["evidence"], "measured_gap": result["gap"]})
        stated = result.get("rungs", {})
        network = Measured(predictor.model, evidence) if predictor else _why_absent(stated["paper"])
        error: Claim | Reason = (
            _why_absent(stated[WITNESS]) if stated else Reason(Code.SAVED_WITHOUT_WITNESS)
        )
        if result.get("unseen_limits"):
            error = saved_error(result["unseen_limits"]).against(result["unseen_error"])
        subject = model_name(predictor.spec) if predictor else "your own"
        ladder = ladder_of(network, evidence, error, subject)
        as_saved = {  # the saved assumptions say how the triples were drawn
            form: replace(bound, _grounds=saved_grounds(stated[form]))
            for form, bound in ladder.items()
            if form in stated and stated[form]["proven"] == bound.proven
        }
        worst_case_gap = result.get("worst_case_gap") and float(result["worst_case_gap"])
    except (KeyError, TypeError, ValueError) as fault:
        raise InputError(f"{saved.path / RESULT} is damaged: {fault}") from None
    return replace(ladder, worst_case_gap=worst_case_gap, _bounds={**ladder, **as_saved})


def ladder_of_folder(folder: PathLike) -> Ladder:
    """Return the table of bounds for a saved run, or for a certificate whose data are at hand."""
    stored = StoredResult(open_folder(folder), Moved())
    kind = stored.saved.provenance.kind
    if kind not in ("train", "certify"):
        raise InputError(
            f"{folder} holds a result of {kind}; name a folder that train or certify wrote"
        )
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
    network, claims = checker.network, recomputed(stored, checker).claims
    assert network
    subject = stored.options.name or model_name(stored.predictor.spec)
    return ladder_of(network, network.evidence, claims["error"], subject, claims)
