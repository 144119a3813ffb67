"""Turning any command's claims into sentences and tables, for the terminal, HTML and Markdown."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from ..claims.claim import Claim, Family, Scale, users_words
from ..core.graph import Graph
from ..core.numbers import confidence_text, floor_text, limit_text, share_text
from ..theory.bounds import Bound, gap_limits_text


class TextTable(NamedTuple):
    """A table of text cells. The header may be empty, and `numbers` lists the numeric columns."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    numbers: Sequence[int] = ()
    caption: str = ""


@dataclass(frozen=True, kw_only=True)
class Report:
    """Everything that is shown of a result.

    Attributes:
        question: The question that the result answers, which is the HTML page's title.
        subject: What was judged, in words.
        kind: What sort of thing the subject is, such as "Model".
        statement: The answer.
        headline: The claim behind the answer. A requirement that names no claim is about this one.
        claims: All the claims, in the order in which to show them.
        required: The error limit to reach, if the draw fixed one before any labelling.
        highlights: Further sentences on claims that are in no table.
        accepted: The facts to add, with the labels that they have in the pool.
        selects_facts: Whether those are a choice among unlabelled triples, and so worth writing.
        on_accepted: Sentences that replace `highlights` when the accepted facts are written out.
        measurements: Measured values, as rows of name and text. They carry no guarantee.
        references: Rows of name and number that follow the bounds in the ladder's table.
        beside: Measured shares to draw beside the headline's limit.
        scope: What the result does not say.
        appendix: Tables that only the HTML page shows, by their titles.
        fields: The JSON fields that are particular to this command.
    """

    question: str
    subject: str
    kind: str = "Model"
    statement: str
    headline: Claim | None
    claims: Sequence[Claim]
    required: float | None = None
    warnings: Sequence[str] = ()
    highlights: Sequence[str] = ()
    accepted: Graph | None = None
    selects_facts: bool = False
    on_accepted: Sequence[str] = ()
    measurements: Sequence[tuple[str, str]] = ()
    references: Sequence[tuple[str, str]] = ()
    beside: Mapping[str, float] = field(default_factory=dict)
    scope: str = ""
    appendix: Mapping[str, TextTable] = field(default_factory=dict)
    notes: Sequence[str] = ()
    fields: Mapping[str, Any] = field(default_factory=dict)

    @property
    def paragraphs(self) -> list[str]:
        """Return the statement, then the warnings, then the highlights."""
        return [self.statement, *self.warnings, *self.highlights]

    @property
    def assumptions(self) -> tuple[str, ...]:
        """Return the headline claim's assumptions, or none if there is no headline."""
        return self.headline.assumptions if self.headline else ()

    def families(self) -> dict[Family, list[Claim]]:
        """Return the claims grouped by their table (`Family`), without those that are in none."""
        found: dict[Family, list[Claim]] = {}
        for claim in self.claims:
            if claim.wording.family:
                found.setdefault(claim.wording.family, []).append(claim)
        return found


def _low_text(low: float, scale: Scale) -> str:
    """Return a lower limit as text, rounded down: in percent for a share, signed for a change."""
    if scale == "share":
        return f"{floor_text(100 * low, '0.1')}%"
    return f"{float(floor_text(low)):+.3f}" if scale == "change" else floor_text(low)


def _high_text(high: float, scale: Scale) -> str:
    """Return an upper limit as text, rounded up: in percent for a share, signed for a change."""
    if scale == "share":
        return limit_text(high)
    return f"{0 - float(floor_text(-high)):{'+' if scale == 'change' else ''}.3f}"


def limits_text(claim: Claim) -> str:
    """Return a claim's limits in words, with lower limits rounded down and upper ones up."""
    if isinstance(claim, Bound):
        return gap_limits_text(claim)
    low, high, scale = claim.low, claim.high, claim.wording.scale
    if high is None:
        return f"at least {_low_text(low or 0, scale)}"
    if low is not None:
        return f"from {_low_text(low, scale)} to {_high_text(high, scale)}"
    if claim.unseen == 0 and claim.checked and "checked_errors" in claim.details:
        return f"none is unseen; {claim.details['checked_errors']:,} of {claim.checked:,} are wrong"
    if claim.most is None:
        return f"at most {_high_text(high, scale)}"
    return f"at most {claim.most:,} of {claim.unseen:,} ({limit_text(high)})"


def measured_text(claim: Claim) -> str:
    """Return the claim's measured value as text on its scale, or "" if it has none."""
    if claim.measured is None:
        return ""
    if claim.wording.scale == "share":
        return share_text(claim.measured)
    return f"{claim.measured:{'+' if claim.wording.scale == 'change' else ''}.3f}"


def clause_of(claim: Claim) -> str:
    """Return a clause that states a claim's limits, without its confidence."""
    if claim.wording.clause:
        return claim.wording.clause(claim)
    return f"{claim.title} is {limits_text(claim)} over {claim.triples}"


def sentence_of(claim: Claim, clause: str | None = None) -> str:
    """Return a claim as a sentence, with its confidence or the reason why it is not proven."""
    clause = clause or clause_of(claim)
    if not claim.proven:
        return (
            f"No guarantee: this is not proven, because {claim.withheld}. If its assumptions held, "
            f"the result would be that {clause}."
        )
    text = f"With {confidence_text(claim.delta)} confidence, {clause}."
    return f"{text} That is vacuous: it holds for any model." if claim.vacuous else text


def status_of(claim: Claim) -> str:
    """Return whether a claim is proven and whether it is vacuous, in words.

    The printed form has "no guarantee", and an absent bound is only "not proven".
    """
    standing = "proven" if claim.proven else "not proven"
    if isinstance(claim, Bound) and not claim.theorem:
        return standing
    if isinstance(claim, Bound) and claim.form == "paper":
        standing = "no guarantee"
    return f"{standing}, {'vacuous' if claim.vacuous else 'not vacuous'}"


def proof_of(claim: Claim) -> str:
    """Return how far a claim's theorem has been checked, or "" if the claim is not proven."""
    if not claim.proven:
        return ""
    if isinstance(claim, Bound) and claim.coq_theorem:
        return f"{claim.coq_theorem} in Coq"
    return claim.proof or ""


def _statements(claims: Iterable[Claim]) -> int:
    """Return how many times δ the proven claims spend in all, rounded up.

    A vacuous limit cannot fail, so it is not counted.
    """
    return math.ceil(round(sum(x.share for x in claims if x.proven and not x.vacuous), 9))


def caption_of(claims: Sequence[Claim]) -> str:
    """Return a table's caption: the confidence of its limits, either jointly or each on its own."""
    proven = [claim for claim in claims if claim.proven]
    if not proven:
        return "These limits are not guaranteed."
    confidence = confidence_text(proven[0].delta)
    if len(proven) < len(claims) or round(sum(claim.share for claim in proven), 9) > 1:
        return f"Each proven limit holds with {confidence} confidence."
    subject = "This limit holds" if len(proven) == 1 else "These limits hold together"
    return f"{subject} with {confidence} confidence."


def together_text(claims: Sequence[Claim]) -> str:
    """Return a sentence on the confidence with which all the proven limits hold jointly.

    Return "" if they spend at most δ in all, since the stated confidence then covers them together.
    """
    if (count := _statements(claims)) <= 1:
        return ""
    delta = min(1.0, float(f"{count * max(claim.delta for claim in claims):.12g}"))
    return f"All the proven limits here hold together with {confidence_text(delta)} confidence."


def _grid(claims: Sequence[Claim]) -> TextTable:
    """Return a table with a row per title and a column per `wording.column` of the claims."""
    cells: dict[str, dict[str, str]] = {}
    for claim in claims:
        cell = f"{limits_text(claim)} ({measured_text(claim)})"
        cells.setdefault(claim.title, {})[claim.wording.column] = cell
    columns = list(dict.fromkeys(claim.wording.column for claim in claims))
    rows = [[title, *(row[column] for column in columns)] for title, row in cells.items()]
    caption = f"{caption_of(claims)} In brackets is the measured value."
    return TextTable(["", *columns], rows, range(1, len(columns) + 1), caption)


def _ladder(bounds: Sequence[Bound], references: Sequence[tuple[str, str]]) -> TextTable:
    """Return the table of bounds, with a caption that says why any of them is not proven."""
    reasons: dict[str, list[str]] = {}
    for bound in bounds:
        if bound.withheld:
            reasons.setdefault(bound.withheld, []).append(bound.form)
    because = [
        f"The {', '.join(forms)} form{'s are' if forms[1:] else ' is'} not proven, because {why}."
        for why, forms in reasons.items()
    ]
    rows = [[x.title, x.estimator, limits_text(x), status_of(x), proof_of(x)] for x in bounds]
    rows += [[name, "", text, "", ""] for name, text in references]
    caption = " ".join([caption_of(bounds), *because])
    return TextTable(["", "From", "Limit", "Status", "Proof"], rows, [2], caption)


def table_of_claims(claims: Sequence[Claim], report: Report) -> TextTable:
    """Return the table for one family of claims: a table of bounds, a grid or a plain list."""
    if bounds := [claim for claim in claims if isinstance(claim, Bound)]:
        return _ladder(bounds, report.references)
    if claims[0].wording.column:
        return _grid(claims)
    rows = [[x.title, f"{x.checked:,}", measured_text(x), limits_text(x)] for x in claims]
    return TextTable(["", "Checked", "Measured", "Limit"], rows, [1, 2, 3], caption_of(claims))


def answer_only(report: Report) -> Report:
    """Return a short report: the headline, the claims in its table, and those asked for.

    The measurements are left out too.
    """
    own = report.headline.wording.family if report.headline else None
    kept = [
        claim
        for claim in report.claims
        if claim is report.headline
        or ((family := claim.wording.family) and (family == own or family.is_asked_for))
    ]
    return replace(report, claims=kept, measurements=())


def word_text(report: Report) -> str:
    """Return a sentence that lists the headline's assumptions which pacbound cannot check.

    Return "" if there are none, or if the headline is not proven.
    """
    words = users_words(report.headline) if report.headline and report.headline.proven else []
    return f"Assumed, not checked: {'; '.join(words)}." if words else ""


def brief_tables(report: Report) -> list[TextTable]:
    """Return the measurements and each family's first rows, as tables.

    Every view uses these except the HTML page, which shows all rows.
    """
    tables = [TextTable((), report.measurements)] if report.measurements else []
    for family, claims in report.families().items():
        if not family.first_rows:
            continue
        table = table_of_claims(claims[: family.first_rows], report)
        caption = table.caption
        if (hidden := len(claims) - family.first_rows) > 0:
            caption += f" The report and --json have {hidden:,} more."
        tables.append(table._replace(header=[family.title, *table.header[1:]], caption=caption))
    return tables


def brief_together_text(report: Report) -> str:
    """Return `together_text` for the claims, leaving out families that `brief_tables` omits."""
    families = {None, *(family for family in report.families() if family.first_rows)}
    return together_text([claim for claim in report.claims if claim.wording.family in families])
