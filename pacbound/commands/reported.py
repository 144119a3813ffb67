"""The base class of results: claims that can be shown, saved and held to a requirement."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ..claims.claim import Claim, claim_fields
from ..claims.log import Log, data_fingerprint
from ..core.records import plain
from ..core.version import VERSION
from ..core.writing import PathLike, write_file
from ..files.folder import REPORT, Provenance, replaced_files, save_folder
from ..files.sheets import protect
from ..report.gate import Gate, Requirements, gate_of, requirement_from
from ..report.page import card, report_page
from ..report.text import Report

if TYPE_CHECKING:
    from ..learn.predictor import Predictor


@dataclass(frozen=True, eq=False, kw_only=True)
class Reported(ABC):
    """A command's result, which can be shown, saved and checked against a requirement.

    A subclass supplies its report and any extra files. Everything else is shared.

    Attributes:
        notes: What was skipped, chosen or noticed on the way.
        version: The version of pacbound that computed it.
    """

    notes: tuple[str, ...] = field(repr=False)
    version: str = VERSION
    _log: Log = field(repr=False)
    _provenance: Provenance = field(repr=False)
    _predictor: "Predictor | None" = field(default=None, repr=False)

    @abstractmethod
    def _make_report(self) -> Report: ...

    def _files(self) -> dict[str, str | bytes]:
        """Return the files to save beside the result, the report and the model, by name."""
        return {}

    @cached_property
    def _report(self) -> Report:
        report = self._make_report()
        return replace(report, statement=" ".join([report.statement, *self._log.caveats]))

    @property
    def statement(self) -> str:
        """The result in plain words."""
        return self._report.statement

    @property
    def claims(self) -> Mapping[str, Claim]:
        """Each of its limits, by name."""
        return {claim.name: claim for claim in self._report.claims}

    def meets(self, max_error: float | str) -> bool:
        """Return whether a proven limit meets this requirement, at the delta that was asked for.

        A number applies to the main limit. A text such as "recall=80%" names another limit.
        """
        names = [name for name in self.claims if ":" not in name]
        return gate_for(self, [requirement_from(max_error, names)]).met

    def to_dict(self) -> dict[str, Any]:
        """Return what `--json` prints."""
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
        protect([path], self._log.files)
        write_file(path, report_page(self._report), overwrite)

    def save(self, folder: PathLike, overwrite: bool = False) -> None:
        """Write the result, the report, a row per triple and any model into `folder`."""
        protect(replaced_files(folder), self._log.files)
        files = {**self._files(), REPORT: report_page(self._report)}
        data_sha256 = data_fingerprint(self._log)
        save_folder(folder, self.to_dict(), data_sha256, self._predictor, files, overwrite)

    def _repr_html_(self) -> str:
        return card(self._report)


# These two accessors are for pacbound's own commands, and are not part of the public interface.
def report_of(result: Reported) -> Report:
    return result._report  # noqa: SLF001


def log_of(result: Reported) -> Log:
    return result._log  # noqa: SLF001


def gate_for(result: Reported, requirements: Requirements) -> Gate:
    """Check a result against the requirements, and return the outcome with its reason."""
    return gate_of(report_of(result), requirements, log_of(result).design.price.asked)
