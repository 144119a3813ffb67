"""`Result`, which `certify` and `audit` return, and the wording of its report."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ..claims.claim import Claim, Guarantee, standing_of
from ..claims.classifier import Finding, Observed, Predictions, errors_of
from ..claims.further import FURTHER_CLAIMS, whole_pool
from ..claims.log import Log
from ..claims.strata import Strata
from ..claims.subsets import (
    Breakdown,
    ConfidentSubset,
    Estimate,
    Part,
    break_down,
    by_cutoff,
    estimate_of,
    facts_to_add,
    part_of,
)
from ..core.errors import InputError
from ..core.graph import TRUE, UNLABELLED, Graph, Ids, Scores, Triples, subset
from ..core.numbers import confidence_text, limit_text, share_text
from ..files.folder import PREDICTIONS
from ..files.sheets import accepted_sheet, prediction_sheet
from ..report.text import Report, TextTable, limits_text, measured_text, sentence_of
from ..theory.bounds import Bound
from ..theory.ladder import Measured
from .ladder import Ladder, ladder_of
from .reported import Reported, log_of

if TYPE_CHECKING:
    from ..learn.predictor import Predictor, ReED

_SHOWN_ERRORS = 30
_ON_LIST, _ON_MODEL = "How many of these triples can be false?", "How wrong can this model be?"
_LIST_SCOPE = (
    "The limit is on the precision of this list alone. It is not a ranking metric, and says "
    "nothing of triples outside the list."
)
_POOL_SCOPE = (
    "The limit is on this pool alone. It is neither a ranking metric nor the precision of new "
    "predictions."
)


@dataclass(frozen=True)
class Sizes:
    """How many triples each part of the pool holds.

    Attributes:
        support: Those from which the model was learnt; in an audit, those that fit the threshold.
        checked: Those whose errors give the limit.
        unseen: Those that the limit is about.

    Examples:
        >>> pool = [(f"e{i}", "treats", "flu") for i in range(1000)]
        >>> pacbound.audit(pool, labels=[True] * 200 + [None] * 800, all_accepted=True).sizes
        Sizes(support=0, checked=200, unseen=800)
    """

    support: int
    checked: int
    unseen: int


@dataclass(frozen=True, kw_only=True)
class Certificate(Guarantee):
    """The main limit on a classifier's error, with its confidence and assumptions.

    If it is `proven`, then with probability 1 − delta, `predictor` is wrong on a share of at most
    `unseen_limit` of the unseen triples.

    Attributes:
        method: The method's name, such as "holdout".
        predictor: A description of the classifier that the limit applies to.
        unseen_limit: The limit on the share of unseen triples that are wrong, rounded up.
        unseen_errors: The limit as a number of triples, or None if the method gives no count.
        delta: The chance that it fails.
        vacuous: Whether the limit would hold for any model.
        proof: How far its theorem has been checked, as for a `Claim`.
        pool: A description of the triples that it applies to.
        terms: The numbers from which the method computed the limit.
        pool_limit: From a self-certified network, the same limit as a share of the checked and
            unseen triples together. The paper's theorems speak of that error.

    Examples:
        >>> pool = [(f"e{i}", "treats", "flu") for i in range(1000)]
        >>> labels = [True] * 200 + [None] * 800
        >>> certificate = pacbound.audit(pool, labels=labels, all_accepted=True).certificate
        >>> certificate.unseen_errors, certificate.proven, certificate.withheld[:13]
        (13, False, 'nothing shows')
    """

    method: str
    predictor: str
    unseen_limit: float
    unseen_errors: int | None
    pool: str
    terms: dict[str, int | float]
    pool_limit: float | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Result(Reported):
    """A certificate with its measurements and further limits. An audit has no model or bounds.

    Attributes:
        sizes: The numbers of support, checked and unseen triples.
        certificate: The limit, whether it is proven, and on what assumptions.
        observed: The measured errors. They are not guarantees.
        breakdown: Limits by answer and by relation, from the holdout method.
        seed: The seed of the random choices.
        bounds: The theorems' bounds for the same network, by form.
        subset: The confident subset that `max_error` asked for.
        threshold: In an audit, the one that was given or fitted.
        estimate: The accuracy with limits on both sides, from the holdout method.
        groups: For a draw by groups, a limit and an estimate for each. The limits hold together.
        next_batch: For a draw with a precision or a requirement, how many more triples to label,
            or 0 if more would not help.

    Examples:
        >>> result = pacbound.certify("generated", {"width": 4}, epochs=1)
        >>> result.statement[:19], len(result.part("unseen")) == result.sizes.unseen
        ('With 95% confidence', True)
        >>> result.save("certified")
    """

    sizes: Sizes
    certificate: Certificate
    observed: Observed
    breakdown: Breakdown | None = field(repr=False)
    seed: int
    bounds: Mapping[str, Bound] = field(default_factory=dict, repr=False)
    subset: ConfidentSubset | None = None
    threshold: float | None = None
    estimate: Estimate | None = None
    groups: tuple[Part, ...] = field(default=(), repr=False)
    next_batch: int | None = None
    _advice: str = field(default="", repr=False)
    _required: float | None = field(default=None, repr=False)
    _finding: Finding = field(repr=False)
    _claims: tuple[Claim, ...] = field(repr=False)
    _subject: str = field(repr=False)
    _network: Measured | None = field(default=None, repr=False)
    _training: Mapping[str, Any] = field(default_factory=dict, repr=False)

    @property
    def predictor(self) -> "Predictor":
        """The certified predictor."""
        if self._predictor is None:
            raise InputError("an audit has no model of its own")
        return self._predictor

    @property
    def model(self) -> "ReED":
        """The predictor's network."""
        return self.predictor.model

    def part(self, name: str) -> Graph:
        """Return the "support", "checked" or "unseen" triples."""
        if name not in ("support", "checked", "unseen"):
            raise InputError(f"a part is support, checked or unseen, got {name!r}")
        return subset(self._log.pool, getattr(self._log.split, name))

    def score(self, triples: Triples, seed: int = 0) -> Scores:
        """Return the certified predictor's margin for each triple; see `Predictor.score`."""
        return self.predictor.score(triples, seed)

    def accepted(self) -> Graph:
        """Return the facts to add: those labelled true, and unlabelled ones the model accepts.

        With `max_error`, only as many unlabelled ones are included as can be certified at that
        error. `claims["accepted"]` is the limit on the error among these facts, which may be far
        above the limit on all answers.
        """
        rows, claim = self._facts_to_add
        notes = (_accepted_text(claim, self.subset),)
        labels = np.full(len(rows), TRUE, np.int8)
        return replace(subset(self._log.pool, rows), labels=labels, notes=notes)

    @cached_property
    def _facts_to_add(self) -> tuple[Ids, Claim]:
        """The pool's rows of the facts to add, and the claim on their error."""
        if self._finding.accepted is not None:
            return self._finding.accepted, self._finding.error
        source = next((x for x in self._claims if x.name == "wrongly_accepted"), self._claims[0])
        max_error = self.subset.max_error if self.subset else None
        return facts_to_add(self._log, self._finding.predictions, source, max_error)

    def _files(self) -> dict[str, str | bytes]:
        log = self._log
        return {PREDICTIONS: prediction_sheet(log, self._finding.predictions)}

    def _make_report(self) -> Report:
        log, finding, accepted = self._log, self._finding, self._facts_to_add[1]
        accepts_all, names = finding.predictions.accepts_all, [x.name for x in fields(Result)]
        highlights = [_subset_text(self.subset, log, finding)] if self.subset else []
        accuracy = next((x for x in self._claims if x.name == "accuracy" and x.proven), None)
        # With a threshold, the confident subset includes rejected triples. Its limit is then left
        # out here, because it could be mistaken for the limit on the file of accepted facts.
        on_accepted = [*highlights] if accepts_all else []
        if accepted is not finding.error:
            on_accepted.append(_accepted_text(accepted, self.subset))
        remarks = [*finding.remarks, *filter(None, [self._advice])]
        own = [*self._claims, *([] if accepted is finding.error else [accepted])]
        is_audit = self._predictor is None
        on_accuracy = _accuracy_text(accuracy if is_audit else None)
        views = [x for x in names if not x.startswith("_") and x not in ("notes", "version")]
        return Report(
            question=_ON_LIST if accepts_all else _ON_MODEL,
            kind="Triples" if accepts_all else "Model",
            subject=self._subject,
            statement=f"{sentence_of(finding.error)} Pool: {log.description}.",
            headline=finding.error,
            claims=[*own, *_cutoff_claims(log, finding), *self.bounds.values()],
            warnings=_warnings(finding, log),
            highlights=[*highlights, *on_accuracy, *remarks],
            required=self._required,
            on_accepted=[*on_accepted, *on_accuracy, *remarks],
            measurements=_measurements(self.sizes, finding, is_audit),
            beside=_shares_beside_limit(finding),
            scope=_LIST_SCOPE if accepts_all else _POOL_SCOPE,
            appendix=_found_errors(log, finding),
            notes=self.notes,
            fields={
                **{name: getattr(self, name) for name in views},
                "accepted": {
                    "count": accepted.details["count"],
                    "precision": 1 - (accepted.high or 0),
                    "proven": accepted.proven,
                },
                **self._training,
            },
        )


def result_of(log: Log, finding: Finding, strata: Strata | None = None, **more: Any) -> Result:
    """Build a `Result` from a finding, adding every further claim that the finding allows.

    `more` holds the result's other fields.
    """
    error, predictions, breakdown = finding.error, finding.predictions, None
    claims = [error, *finding.more]
    if finding.is_frozen:
        claims += filter(None, (make(log, predictions) for make in FURTHER_CLAIMS.values()))
        claims += filter(None, [whole_pool(log, error)])
    claims += strata.further_claims() if strata else []
    if (finding.is_frozen or strata) and len(log.split.unseen):
        parts, breakdown = break_down(log, predictions, strata)
        claims += parts
    assert error.high is not None
    certificate = Certificate(
        method=error.estimator,
        predictor=finding.covers,
        unseen_limit=error.high,
        unseen_errors=error.most,
        pool=log.description,
        terms=dict(error.details),
        pool_limit=error.details.get("pool_limit"),
        **standing_of(error),
    )
    named = {claim.name: claim for claim in claims}
    groups = [x for x in claims if x.name.startswith("group:")]
    return Result(
        sizes=Sizes(len(log.split.support), len(log.split.checked), len(log.split.unseen)),
        certificate=certificate,
        observed=finding.observed,
        breakdown=breakdown,
        estimate=estimate_of(named.get("accuracy")),
        groups=tuple(part_of(x.title, x, named[f"group_accuracy:{x.title}"]) for x in groups),
        notes=log.notes,
        _log=log,
        _finding=finding,
        _claims=tuple(claim for claim in claims if not isinstance(claim, Bound)),
        **more,
    )


def ladder_of_result(result: Result) -> Ladder:
    """Return the table of bounds for a certified model."""
    network, subject = result._network, result._subject  # noqa: SLF001
    if network is None:
        raise InputError("an audit has no model of its own; import_model(model, data) gives a run")
    return ladder_of(network, network.evidence, result.claims["error"], subject, result.bounds)


def classifier_claim_names() -> list[str]:
    """Return the names of the claims on a classifier that a requirement may refer to."""
    return ["error", *FURTHER_CLAIMS, "pool_error", "carried_over", "accepted"]


def chooses_facts(result: Result) -> bool:
    """Return whether the pool has unlabelled triples and the result selects among them.

    A result that accepts every triple selects nothing, unless it has a confident subset.
    """
    accepts_all = result._finding.predictions.accepts_all and not result.subset  # noqa: SLF001
    return not accepts_all and bool((log_of(result).pool.labels == UNLABELLED).any())


def facts_sheet(result: Result) -> tuple[str, int]:
    """Return the facts to add as CSV text, and their number."""
    rows, _ = result._facts_to_add  # noqa: SLF001 (it is private to this module)
    return accepted_sheet(log_of(result).pool, rows), len(rows)


def _cutoff_claims(log: Log, finding: Finding) -> list[Claim]:
    """Return the limits on the confident subsets at each cutoff, if there are at least two.

    There are none if the classifier has learnt from the checked labels, or if the assumptions do
    not cover its scores.
    """
    if not (finding.is_frozen and log.trusts_scores):
        return []
    predictions = finding.predictions
    claims = [claim for _, claim in by_cutoff(log, predictions, predictions.confidence)]
    return claims if len(claims) > 1 else []


def _majority(observed: Observed) -> tuple[str, str, float]:
    """Return the majority label, the part of the pool to judge it on, and its error there.

    That part is "unseen" if the unseen triples have labels, and otherwise "checked".
    """
    answer = "true" if observed.commoner_label else "false"
    if observed.commoner_unseen_error is None:
        return answer, "checked", observed.commoner_checked_error
    return answer, "unseen", observed.commoner_unseen_error


def _warnings(finding: Finding, log: Log) -> list[str]:
    """Return warnings if a constant answer does as well, or if checked rows lack a clear label."""
    observed, found = finding.observed, []
    accepts_all = finding.predictions.accepts_all
    if finding.is_uniform and accepts_all and not observed.commoner_label:
        found.append("Most checked triples are false: rejecting them all would do better.")
    if finding.is_uniform and not accepts_all and not observed.beats_commoner:
        found.append(
            f'The model is no better than always answering "{_majority(observed)[0]}", as far '
            f"as the checked triples show: it errs on {share_text(observed.checked_error)} of "
            f"them, that answer on {share_text(observed.commoner_checked_error)}."
        )
    deleted = np.intersect1d(log.background, log.split.checked)  # these cannot be labelled
    if observed.unsettled > (log.signs[deleted] == 0).sum():
        gain = "Settling them could lower the limit"
        if finding.is_frozen and observed.settled_limit is not None:
            gain += f" to {limit_text(observed.settled_limit)} at best"
        found.append(
            f"{observed.unsettled:,} checked rows are unsure, blank or missing, and count as "
            f"errors. {gain}."
        )
    return found


def _measurements(sizes: Sizes, finding: Finding, is_audit: bool) -> list[tuple[str, str]]:
    """Return the report's table of measurements, as rows of name and text."""
    observed, support = finding.observed, "for the threshold" if is_audit else "support"
    parts = {support: sizes.support, "checked": sizes.checked, "unseen": sizes.unseen}
    rows = [
        ("Covers", f"{finding.covers} ({finding.error.estimator})"),
        ("Triples", ", ".join(f"{size:,} {name}" for name, size in parts.items() if size)),
        ("Checked error", share_text(observed.checked_error) + finding.remark),
    ]
    if not finding.is_uniform:
        rows[-1] = (
            rows[-1][0],
            f"{rows[-1][1]}, which is no estimate: the labels are spread unevenly",
        )
        return [*rows, *finding.rows]
    if observed.unseen_error is not None:
        rows.append(("True unseen error", share_text(observed.unseen_error)))
    # The error on labels that the model was trained on is not an estimate of the unseen error.
    elif sizes.unseen and (is_audit or sizes.support):
        estimate = round(observed.checked_error * sizes.unseen)
        rows.append(("Estimate, not a limit", f"about {estimate:,} unseen triples are wrong"))
    if not finding.predictions.accepts_all:
        answer, part, error = _majority(observed)
        rows.append((f'Always "{answer}"', f"{share_text(error)} {part} error"))
    return [*rows, *finding.rows]


def _shares_beside_limit(finding: Finding) -> dict[str, float]:
    """Return the measured errors to draw beside the main limit, if the sample is uniform."""
    if not finding.is_uniform:
        return {}
    observed = finding.observed
    shares = {"Wrong among the checked": observed.checked_error}
    if observed.unseen_error is not None:
        shares["Truly wrong among the unseen"] = observed.unseen_error
    if not finding.predictions.accepts_all:
        answer, _, error = _majority(observed)
        shares[f'Wrong when always answering "{answer}"'] = error
    return shares


def _found_errors(log: Log, finding: Finding) -> dict[str, TextTable]:
    """Return a table of the most confident errors among the checked triples, under its title.

    There is no table for a randomised predictor, because its errors are not fixed.
    """
    predictions, checked = finding.predictions, log.split.checked
    wrong = checked[errors_of(log, predictions.margins)[checked] & (log.signs[checked] != 0)]
    if finding.margins is not None or not len(wrong):
        return {}
    boldest = wrong[np.argsort(-predictions.confidence[wrong], kind="stable")][:_SHOWN_ERRORS]
    labels, margins = (
        np.where(log.signs[boldest] > 0, "true", "false"),
        predictions.margins[boldest],
    )
    answers = np.select([margins > 0, margins < 0], ["accepts", "rejects"], "is undecided")
    rows = zip(log.pool.names(boldest), labels.tolist(), answers.tolist(), strict=True)
    header = ["Head", "Relation", "Tail", "Label", "The model"]
    cells = [[*triple, *rest] for triple, *rest in rows]
    caption = f"{len(wrong):,} checked triples were answered wrongly"
    if predictions.accepts_all:  # every one of them is false and accepted
        header, cells = header[:3], [row[:3] for row in cells]
        caption = f"{len(wrong):,} checked triples are false"
    if len(boldest) < len(wrong):
        has_order = predictions.scores is not None or not predictions.accepts_all
        caption += f", and these are {'the most confident ' * has_order}{len(boldest)}"
    caption += (
        ". Looking again at these rows alone can only lower the limit, so a draw counts a label "
        "that is reversed from now on as unsure."
    )
    return {"The errors that were found": TextTable(header, cells, caption=caption)}


def _accuracy_text(claim: Claim | None) -> list[str]:
    """Return a sentence with the estimated accuracy and its limits, if there is such a claim."""
    if claim is None:
        return []
    return [
        f"The {claim.title.lower()} is about {measured_text(claim)}, and with "
        f"{confidence_text(claim.delta)} confidence {limits_text(claim)}."
    ]


def _accepted_text(claim: Claim, confident: ConfidentSubset | None) -> str:
    """Return the sentences that state the limit on the facts to add."""
    if claim.unseen:
        return f"{sentence_of(claim)} {claim.checked:,} of them were labelled true."
    text = f"All of the {claim.checked:,} facts to add were labelled true."
    if confident:
        text += f" No unlabelled one can be certified at {100 * confident.max_error:g}%."
    return text


def _subset_rule(confident: ConfidentSubset, predictions: Predictions) -> str:
    """Return in words which scores belong to the confident subset.

    Cutoffs are given with every digit, because scores may lie so close together that a rounded
    cutoff would select other rows.
    """
    better, worse = ("less", "more") if predictions.lower_is_better else ("more", "less")
    if predictions.accepts_all:
        return f"a score of {confident.cutoff!r} or {better}"
    rule, sides = f"a score at least {confident.cutoff!r} from the threshold", []
    if confident.accept_from is not None:
        sides.append(f"of {confident.accept_from!r} or {better}")
    if confident.reject_up_to is not None:
        sides.append(f"of {confident.reject_up_to!r} or {worse}")
    return f"{rule} (that is, {', or '.join(sides)})" if sides else rule


def _subset_text(confident: ConfidentSubset, log: Log, finding: Finding) -> str:
    """Return the sentences that state the confident subset's limit, or that there is no subset."""
    level, part = f"{100 * confident.max_error:g}%", confident.part
    if part is None:
        return (
            f"No confident subset can be certified at {level}. For the longest list of facts at a "
            "precision, draw with `sample --precision`, which spends the labels where they count."
        )
    kept = f"{part.unseen:,} unseen triples"
    if part.unseen < len(log.split.unseen):
        kept += f" with {_subset_rule(confident, finding.predictions)}"
    opening = f"Not guaranteed, but within reach at {level}"
    if finding.error.proven:
        opening = f"Certified at {level}, with {confidence_text(log.delta)} confidence"
    text = (
        f"{opening}: of the {kept}, at most {part.unseen_errors:,} "
        f"({limit_text(part.unseen_limit)}) are wrong."
    )
    if confident.accept_from is None:
        return text
    return f"{text} That counts accepted and rejected ones together, and is no precision."
