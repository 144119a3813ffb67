"""`Result`: the claims of a command, which can be shown, saved and held to a requirement."""

import copy
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ..claims.claim import Claim, claim_fields
from ..claims.differences import RankedFacts
from ..claims.log import Log, data_fingerprint
from ..claims.ranks import Ranks
from ..core.errors import InputError, option
from ..core.graph import TRUE, Graph, Scores, Triples, subset
from ..core.records import plain
from ..core.version import VERSION
from ..core.writing import PathLike, write_file
from ..files.folder import NO_MODEL, PREDICTIONS, REPORT, Provenance, replaced_files, save_folder
from ..files.sheets import protect
from ..learn.answer_sets import AnswerSets
from ..report.gate import Gate, Requirements, gate_of, requirement_from
from ..report.page import card, report_page
from ..report.text import Report
from ..theory.bounds import Bound
from ..theory.ladder import Measured

if TYPE_CHECKING:
    from ..learn.predictor import Predictor, ReED


class _Keys(dict[str, Any]):
    """A dict whose keys can also be read as attributes."""

    __slots__ = ()

    def __dir__(self) -> list[str]:
        """Return the keys, so that they are offered for completion as attributes."""
        return list(self)

    def __getattr__(self, name: str) -> Any:
        """Return the value of this key, or raise an `AttributeError` that lists the keys."""
        if name not in self:
            raise AttributeError(f"{name!r} is none of {', '.join(self)}")
        return self[name]


def _with_attributes(value: Any) -> Any:
    """Return a copy of the value in which every dict can also be read by attributes."""
    if isinstance(value, list):
        return [_with_attributes(item) for item in value]
    if isinstance(value, dict):
        return _Keys({key: _with_attributes(item) for key, item in value.items()})
    return value


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Result:
    """The answer of `certify`, `audit`, `label`, `rank` or `compare`, or one that was loaded.

    `certificate` is the main claim, and `claims` has all of them by name. These keys of `--json`
    are attributes too. They hold the measurements, and repeat the claims' numbers:

    - For a classifier: `sizes`, `observed`, `threshold`, the accuracy as `estimate`, `groups`,
      `breakdown`, the `subset` that `max_error` asked for, and the size of the `next_batch`.
    - For a ranking: the lower `limits` and the `observed` values, each with `mrr`, `hits_at_1`,
      `hits_at_3` and `hits_at_10`, and the same for each of the `sides`.
    - For a comparison: which model is `better`, or None; their `difference` with `low`, `high` and
      `estimate`; the same for each of the `metrics` of a ranking; the `counts`; and how many labels
      or facts are likely to be `needed` if it is still open.

    Attributes:
        notes: What was skipped, chosen or noticed on the way.
        version: The version of pacbound that computed it.

    Examples:
        >>> pool = [(f"e{i}", "treats", "flu") for i in range(1000)]
        >>> labels = [True] * 190 + [False] * 10 + [None] * 800
        >>> result = pacbound.audit(pool, labels=labels, all_accepted=True, assume_uniform=True)
        >>> result.certificate.unseen_errors, result.certificate.proven, result.sizes.unseen
        (69, True, 800)
        >>> result.estimate.accuracy, round(result.claims["accuracy"].low, 3)
        (0.95, 0.906)
        >>> result.save("audited")
    """

    notes: tuple[str, ...] = field(repr=False)
    version: str = VERSION
    _headline: Claim | None = None
    _summary: Mapping[str, Any] = field(default_factory=dict)
    # The report and the further files are made on first use, since many callers need neither.
    _describe: Callable[[], Report] | None = None
    _sheets: Callable[[], dict[str, str | bytes]] = dict
    # A loaded result has `_stored`, its JSON as it was saved, in place of these two.
    _log: Log | None = None
    _provenance: Provenance | None = None
    _stored: Mapping[str, Any] | None = None
    _predictor: "Predictor | None" = None
    _network: Measured | None = None
    _ranks: Mapping[str, Ranks] | None = None
    _sets: AnswerSets | None = None

    def __getattr__(self, name: str) -> Any:
        """Return one of the further keys of the result's JSON."""
        if name.startswith("_") or name not in self._summary:
            raise AttributeError(f"this result has no {name!r}")
        return _with_attributes(self._summary[name])

    def __dir__(self) -> list[str]:
        """Return the usual attribute names together with the summary's keys, sorted."""
        return sorted({*super().__dir__(), *self._summary})

    def __repr__(self) -> str:
        return f"Result({self.statement!r})"

    def _repr_html_(self) -> str:
        """Return the HTML card that a notebook shows for this result."""
        return card(self._report)

    def _make_report(self) -> Report:
        """Return what is shown of this result, without its notes and caveats."""
        assert self._describe
        return self._describe()

    def _files(self) -> dict[str, str | bytes]:
        """Return the files to save beside the result, the report and the model, by name."""
        return self._sheets()

    @cached_property
    def _report(self) -> Report:
        """Return the report, with the log's caveats, the notes and the summary's fields added."""
        report, caveats = self._make_report(), self._log.caveats if self._log else ()
        statement, keys = " ".join([report.statement, *caveats]), {**self._summary, **report.fields}
        return replace(report, statement=statement, notes=self.notes, fields=keys)

    @property
    def statement(self) -> str:
        """The result in plain words."""
        return self._report.statement

    @property
    def certificate(self) -> Claim:
        """The main claim: its limits, whether they are proven, and on what assumptions."""
        # A loaded result that stored no claims has only the JSON's summary of its main one.
        stored = _with_attributes(self._summary.get("certificate"))
        if (headline := self._headline or self._report.headline or stored) is None:
            raise InputError("this result was saved without its claims; read its to_dict()")
        return headline

    @property
    def claims(self) -> Mapping[str, Claim]:
        """Each of its limits, by name."""
        return {claim.name: claim for claim in self._report.claims}

    @property
    def bounds(self) -> Mapping[str, Bound]:
        """The claims that are bounds on the gap of its network, by form.

        For a loaded result they are the saved numbers, such as `gap`, without their formulas.
        """
        if self._stored is not None:
            return _with_attributes(self._summary.get("bounds", {}))
        return {name: x for name, x in self.claims.items() if isinstance(x, Bound)}

    @property
    def predictor(self) -> "Predictor":
        """The model that pacbound trained. A ranking's scores have an order, but no threshold."""
        if self._predictor is None:
            raise InputError(NO_MODEL)
        return self._predictor

    @property
    def model(self) -> "ReED":
        """The predictor's network."""
        return self.predictor.model

    def score(self, triples: Triples, seed: int = 0) -> Scores:
        """Return the predictor's margin for each triple; see `Predictor.score`."""
        return self.predictor.score(triples, seed)

    def part(self, name: str) -> Graph:
        """Return the "support", "checked" or "unseen" triples."""
        if name not in ("support", "checked", "unseen"):
            raise InputError(f"a part is support, checked or unseen, got {name!r}")
        log = log_of(self)
        return subset(log.pool, getattr(log.split, name))

    def accepted(self) -> Graph:
        """Return the facts to add: those labelled true, and unlabelled ones the model accepts.

        With `max_error`, only as many unlabelled ones are included as can be certified at that
        error. `claims["accepted"]` is the limit on the error among these facts, which may be far
        above the limit on all answers.
        """
        if (facts := self._report.accepted) is None:
            raise InputError("only a new result of certify, audit or label has facts to add")
        return replace(facts, labels=np.full(len(facts), TRUE, np.int8))

    def answers(
        self, head: str | None, relation: str, tail: str | None = None, *, coverage: float = 0.9
    ) -> list[str]:
        """Return a ranking's certified set of tails, or of heads if `head` is None, best first.

        Answers that are training facts are left out. With the certificate's confidence, such sets
        hold the true answer for at least `coverage` of the facts that its limits apply to. That is
        no promise for this one query.

        A coverage is refused if too many checked facts have names that the model does not know. The
        first call for a side and a coverage may put up to 2,000 queries to the model, to find the
        smaller kind of set.
        """
        if self._sets is None:
            raise InputError(
                "this result has no answer sets. They come from rank with a model that scores "
                "every answer, and are saved only with a model that pacbound trains"
            )
        return self._sets.answers(head, relation, tail, coverage)

    def meets(self, max_error: float | str) -> bool:
        """Return whether a proven limit meets this requirement, at the delta that was asked for.

        A number applies to the main limit. A text such as "recall=80%" names another limit.
        """
        names = [name for name in self.claims if ":" not in name]
        return gate_for(self, [requirement_from(max_error, names)]).met

    def to_dict(self) -> dict[str, Any]:
        """Return what `--json` prints, or for a loaded result what was saved."""
        if self._stored is not None:
            return copy.deepcopy(dict(self._stored))
        report = self._report
        return {
            "statement": report.statement,
            **plain(report.fields),
            "claims": {claim.name: claim_fields(claim) for claim in report.claims},
            "notes": list(report.notes),
            "version": self.version,
            **plain(self._provenance),
        }

    def report(self, path: PathLike, overwrite: bool = False) -> None:
        """Write a self-contained HTML report to `path`. Replacing a file needs `overwrite`."""
        protect([path], log_of(self).files)
        write_file(path, report_page(self._report), overwrite)

    def save(self, folder: PathLike, overwrite: bool = False) -> None:
        """Write the result, the report, a row per triple and any model into `folder`."""
        log = log_of(self)
        protect(replaced_files(folder), log.files)
        files = {**self._files(), REPORT: report_page(self._report)}
        data_sha256 = data_fingerprint(log)
        save_folder(folder, self.to_dict(), data_sha256, self._predictor, files, overwrite)


# The functions below are for pacbound's own code, and are not part of the public interface.
def report_of(result: Result) -> Report:
    """Return everything that is shown of a result."""
    return result._report  # noqa: SLF001


def log_of(result: Result) -> Log:
    """Return a result's pool, split and assumptions. Raise an error if the result was loaded."""
    if (log := result._log) is None:  # noqa: SLF001
        raise InputError(
            "a loaded result does not hold its data, so it can only be read. Its folder has the "
            "report, and `pacbound verify` checks it"
        )
    return log


def network_of(result: Result) -> Measured | None:
    """Return the network of a new result of `certify`, with the evidence for its bounds."""
    return result._network  # noqa: SLF001


def checked_ranks(result: Result) -> RankedFacts:
    """Return a ranking's checked facts and their ranks. Raise an error for any other result."""
    if (ranks := result._ranks) is None:  # noqa: SLF001
        raise InputError(
            "only a new result of rank has ranks to compare; for a saved one, pass its "
            f"{PREDICTIONS} with {option('ranks', True)}"
        )
    return result.part("checked"), ranks


def gate_for(result: Result, requirements: Requirements) -> Gate:
    """Check a result against the requirements, and return the outcome with its reason."""
    return gate_of(report_of(result), requirements, log_of(result).design.price.asked)
