"""Recomputing the bounds of a saved training run from its weights, its losses and its witness."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..claims.claim import Claim
from ..claims.classifier import errors_of
from ..claims.guards import after_label_test, after_shift_test
from ..claims.log import Log
from ..claims.reasons import Code, Reason
from ..core.graph import Ids, Scores
from ..core.model_spec import margin_of
from ..files.folder import WITNESS
from ..learn.committee import read_witness
from ..theory import witness
from ..theory.bounds import Bound, absent_bound
from ..theory.ladder import BY_WEIGHTS, Measured, evidence_of, trivial_bound
from ..theory.statistics import Evidence
from .splits import held_back_log
from .stored import Checker, Fields, InputChanged, StoredResult

# The paper's protocol scores in single precision, where processors differ by about this share.
_MARGIN_NOISE = 1e-5


@dataclass(eq=False)
class RunChecker(Checker):
    """The checker for a result of `train`.

    `error` is the witness's claim on the unseen error. `losses` holds the errors that were measured
    again on the data, and is empty if the data are not available.
    """

    evidence: Evidence
    network: Measured | None
    error: Claim | None
    losses: Mapping[str, float]

    def claim(self, name: str, saved: Fields, share: float) -> Claim | None:
        """Recompute a run's named bound or error claim, or return None if it cannot be checked.

        A bound that was saved without an estimator comes back as absent, with its saved reason.
        """
        if saved.get("estimator") == "":  # the run had no such bound, and says why
            trivial = trivial_bound(self.evidence)
            return absent_bound(
                name,
                Reason(Code.SAVED, {"sentence": saved["withheld"]}),
                self.evidence.delta,
                trivial,
            )
        if name in BY_WEIGHTS and self.network:
            return self.network.bound(name)
        if name == witness.FORM and self.error:
            return witness.witness_bound(self.evidence, self.error)
        if name == witness.ERROR_GAP and self.error:
            return witness.error_gap_claim(self.evidence, self.error)
        return self.error if name == "error" else None

    def headline(self, claims: Mapping[str, Claim]) -> Claim | None:
        """Return the computed witness bound, else the first proven one, else the first, or None."""
        bounds = [x for x in claims.values() if isinstance(x, Bound) and x.theorem]
        return min(bounds, key=lambda x: (x.form != witness.FORM, not x.proven), default=None)

    def summaries(self, claims: Mapping[str, Claim]) -> dict[str, Any]:
        """Return the run's JSON fields: its losses, gaps, evidence, bounds and error limits."""
        evidence = self.evidence
        bounds = {name: x for name, x in claims.items() if isinstance(x, Bound)}
        return {
            **self.losses,
            "margin_loss": evidence.margin_loss,
            "train_error": evidence.train_error,
            "gap": evidence.measured_gap,
            "measured_gap": evidence.measured_gap,
            "error_gap": witness.measured_error_gap(evidence),
            "free_bound": trivial_bound(evidence),
            "evidence": evidence,
            "rungs": bounds,
            "bounds": bounds,
            "unseen_limits": claims.get("error"),
        }


def _as_counted(log: Log, margins: Scores, rows: Ids, boundary: float, loss: float) -> Scores:
    """Return the margins, corrected for rounding so that they reproduce a saved loss if they can.

    The loss is the share of the rows whose signed margin does not exceed the boundary. A margin
    within rounding error of the boundary may fall on either side, depending on the processor, so it
    is put on the side that gives the saved loss. No other margin is moved.
    """
    noise = _MARGIN_NOISE * np.abs(margins[np.isfinite(margins)]).max(initial=0)
    signed, moved = (margins * log.signs)[rows], margins.copy()
    should_fail = np.argsort(np.argsort(np.nan_to_num(signed, nan=-np.inf))) < round(
        loss * len(rows)
    )
    is_near = (np.abs(signed - boundary) <= noise) & (signed != boundary)
    is_moved = is_near & (should_fail == (signed > boundary))
    moved[rows[is_moved]] = (log.signs[rows] * (2 * boundary - signed))[is_moved]
    return moved


def _with_data(stored: StoredResult, saved: Evidence) -> RunChecker:
    """Return a checker whose losses are measured again on the data, with the saved model."""
    from ..learn.one_run import margins_under

    options, predictor, margin = stored.options, stored.predictor, margin_of(stored.options)
    log = held_back_log(stored, stored.graph("data"))
    stored.check_data(log)
    log = after_label_test(after_shift_test(log, None))
    log = log.over(predictor.entities, predictor.relations)
    margins, split = margins_under(options.protocol, predictor, log.pool), log.split
    if options.protocol == "paper":
        margins = _as_counted(log, margins, split.checked, margin, saved.margin_loss)
        margins = _as_counted(log, margins, split.checked, 0, saved.train_error)
        if isinstance(unseen_error := stored.saved.result.get("unseen_error"), float):
            margins = _as_counted(log, margins, split.unseen, 0, unseen_error)
    error = None
    if WITNESS in stored.saved.seal.files_sha256:
        if not stored.saved.is_unchanged(WITNESS):
            raise InputChanged(f"the witness has changed: the checksum of {WITNESS} differs")
        error = witness.witnessed_error(log, margins, read_witness(stored.saved.path / WITNESS))
    evidence, errors = (
        evidence_of(log, margins, margin, options.protocol != "paper"),
        errors_of(log, margins),
    )
    losses = {"full_loss": errors[log.covered].mean(), "unseen_error": errors[split.unseen].mean()}
    return RunChecker(evidence, Measured(predictor.model, evidence, log), error, losses)


def run_checker(stored: StoredResult) -> RunChecker:
    """Read the evidence of a saved run. Without its data, its losses are taken as given."""
    result = stored.saved.result
    evidence = stored.saved.record(Evidence, result.get("evidence", {}))
    if result.get("worst_case_gap") is not None:
        stored.notes.append("The worst case is not checked, since its network is never saved.")
    if stored.has_file("data"):
        return _with_data(stored, evidence)
    stored.notes.append("The data are not at hand, so the measured losses are taken as given.")
    network = Measured(stored.predictor.model, evidence) if stored.saved.seal.model_sha256 else None
    error = witness.saved_error(result["unseen_limits"]) if result.get("unseen_limits") else None
    return RunChecker(evidence, network, error and error.against(result["unseen_error"]), {})
