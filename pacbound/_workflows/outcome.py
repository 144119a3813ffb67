"""Everything that a run of `certify` or `audit` leaves. `Result` is its public face."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from .._base.writing import PathLike, write_file
from .._designs.task import Task, data_fingerprint
from .._formulas.bounds import Bound
from .._graphs.graph import TRUE, UNLABELLED, Ids
from .._reports.gates import Gate, error_gate
from .._reports.page import report_page
from .._reports.statements import statement
from .._storage.folder import PREDICTIONS, REPORT, replaced_files, save_folder
from .._storage.protecting import protect
from .._storage.results import AuditRecord, Certified, CertifyRecord
from .._storage.sheets import Predictions, accepted_sheet, prediction_sheet

if TYPE_CHECKING:
    from .._scorers.network import Predictor

Stated = TypeVar("Stated", AuditRecord, CertifyRecord)


def with_statement(record: Stated) -> Stated:
    return record.model_copy(update={"statement": statement(record)})


@dataclass(frozen=True, eq=False)
class Outcome:
    record: Certified
    task: Task
    predictions: Predictions
    predictor: "Predictor | None" = None
    bounds: Mapping[str, Bound] = field(default_factory=dict)

    def gate(self, most: float) -> Gate:
        return error_gate(self.record.certificate, self.task.design.price.asked, most)

    def accepted_rows(self) -> Ids:
        """A label overrules the model. With `max_error`, only the certified subset is trusted."""
        labels, is_trusted = self.task.pool.labels, self.predictions.margins > 0
        if self.record.subset is not None:
            is_confident = self.predictions.is_confident
            is_trusted &= False if is_confident is None else is_confident
        rows = np.flatnonzero((labels == TRUE) | ((labels == UNLABELLED) & is_trusted))
        return np.setdiff1d(rows, self.task.background)

    def write_accepted(self, path: PathLike, overwrite: bool) -> None:
        protect([path], self.task.files)
        write_file(path, accepted_sheet(self.task.pool, self.accepted_rows()), overwrite)

    def write_report(self, path: PathLike, overwrite: bool) -> None:
        protect([path], self.task.files)
        write_file(path, report_page(self.record, self.task, self.predictions), overwrite)

    def save(self, folder: PathLike, overwrite: bool) -> None:
        protect(replaced_files(folder), self.task.files)
        files = {
            PREDICTIONS: prediction_sheet(self.task.pool, self.task.split, self.predictions),
            REPORT: report_page(self.record, self.task, self.predictions),
        }
        data_sha256 = data_fingerprint(self.task)
        save_folder(folder, self.record, self.predictor, overwrite, data_sha256, files)
