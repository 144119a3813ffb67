"""Labelling one draw batch by batch, in a single sheet, until its goal is settled."""

import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pooch

from ..claims.draw import Draw
from ..claims.draw_records import read_draw, read_record, record_path
from ..claims.labels import Labels
from ..core.errors import InputError, command, option, shown
from ..core.graph import FALSE, TRUE, UNLABELLED, UNSURE, Graph, Ids, subset
from ..core.locks import writing_lock
from ..core.progress import Progress
from ..core.writing import check_file, write_file
from ..files.draw_files import recover, write_draw
from ..files.growing_sheet import GrowingSheet, sheet_content
from ..files.sheets import refuse_inputs
from ..results.result import Result
from ..sampling.drawing import extended, first_draw, refuse_other_settings
from ..sampling.options import GoalOptions, LabelOptions, SampleOptions
from ..sampling.pool import Pool, ranked_pool
from .auditing import audit_result, audited
from .evidence import gathered
from .options import AuditOptions

Triple = tuple[str, str, str]
Judge = Callable[[list[Triple]], Sequence[bool | None]]
_SMALLEST_STEP = 10


@dataclass(eq=False)
class Labelling:
    """The state of labelling one draw, whose batches all go into a single sheet.

    `rows` are the drawn triples' rows in the pool, and `labels` are their labels as last read from
    the sheet.
    """

    pool: Pool
    options: LabelOptions
    sheet: Path
    draw: Draw = field(init=False)
    rows: Ids = field(init=False)
    labels: Labels = field(init=False)

    @property
    def record(self) -> Path:
        """Return the path of the draw record that belongs to the sheet."""
        return record_path(self.sheet)

    @property
    def drawn(self) -> Graph:
        """Return the drawn triples as a graph."""
        return subset(self.pool.graph, self.rows)

    @property
    def done(self) -> int:
        """The number of drawn triples that have a label."""
        return int((self.labels != UNLABELLED).sum())

    def _request(self, size: int | None) -> SampleOptions:
        """Return the options for drawing a batch of this size towards the goal."""
        goal = self.options.model_dump(include=set(GoalOptions.model_fields), exclude_unset=True)
        if self.options.precision and self.options.budget:
            goal["budget"] = self.options.budget
        return SampleOptions.of(goal, size=size)

    def save(self, answers: Mapping[int, int], expected: int = UNLABELLED) -> None:
        """Write answers to the sheet, and read all of its labels back.

        `answers` are keyed by position in the draw. Each is written only if the sheet still has the
        `expected` label there.
        """
        self.labels = GrowingSheet(self.sheet, self.drawn).update(answers, expected)

    def _load(self) -> None:
        """Read the record and the sheet as they are now. Call it under the writing lock."""
        stored = read_record(self.record)
        has_other_sheets = {batch.sheet for batch in stored.batches} != {self.sheet.name}
        if has_other_sheets or stored.changes or not stored.is_open_ended:
            raise InputError(
                f"{command('sample')} has made or extended the draw in {self.record}; fill in its "
                f"sheets and pass it to {command('audit')}, or name another {option('sheet')}"
            )
        self.draw = read_draw(self.record, self.pool.graph)
        refuse_other_settings(self.draw, self._request(None), None)
        self.rows = self.draw.rows()
        self.save({})

    def _change_draw(self, change: Callable[[], Draw]) -> None:
        """Reload the draw under the writing lock, and save what `change` returns as its record."""
        with writing_lock(self.record.parent):
            self._load()
            write_file(self.record, change().to_json(), overwrite=True)
            self._load()

    def _start(self, progress: Progress) -> list[str]:
        """Make the first draw, write its record and blank sheet, and return any notes."""
        options = self.options
        if not (options.precision or options.require):
            raise InputError(
                f"say when to stop, as in {option('precision', '90%')} or {option('require', '5%')}"
            )
        if self.sheet.exists():
            raise InputError(
                f"{self.sheet} exists without its record; name another {option('sheet')}"
            )
        pool = ranked_pool(self.pool, progress) if options.precision else self.pool
        size = max(1, min(_SMALLEST_STEP, options.budget or pool.size, pool.size - 1))
        request = self._request(None if options.precision else size)
        with writing_lock(self.record.parent):
            check_file(self.sheet, overwrite=False)
            draw = first_draw(pool, request, self.sheet.name, self.record.parent)
            content = sheet_content(subset(pool.graph, draw.rows()), np.full(draw.size, UNLABELLED))
            write_draw(draw, self.record, self.sheet, content)
            self._load()
        return [*pool.graph.notes, *draw.caveats()]

    def open(self, progress: Progress) -> list[str]:
        """Resume the sheet's draw, or start a new one. Return the notes to show."""
        if self.sheet.suffix.lower() != ".csv":
            raise InputError(f"the sheet's name must end in .csv, got {self.sheet}")
        refuse_inputs([self.sheet, self.record], self.pool.graph.source.files)
        with writing_lock(self.record.parent):
            recover(self.sheet, self.record)
            if self.record.exists():
                self._load()
                note = f"Going on from the {self.done:,} labels in {self.sheet}."
                return [*self.pool.graph.notes, note]
        return self._start(progress)

    def result(self) -> Result:
        """Audit the labels so far, and note them in the draw's record."""
        return audited(self.pool.graph, AuditOptions(draw=self.record), None)

    def _add_batch_if_useful(self) -> bool:
        """Add a batch if more labels would help and the budget allows. Return whether it did."""
        # This interim result is never shown, so its labels are not noted in the draw's record, and
        # answers can still be undone.
        evidence = gathered(self.pool.graph, AuditOptions(draw=self.record), None)
        size = audit_result(evidence).next_batch or 0
        if self.draw.require:  # use small batches, to stop soon after the requirement is settled
            size = min(size, max(_SMALLEST_STEP, self.draw.size // 10))
        size = min(size, (self.options.budget or self.pool.size) - self.draw.size)
        if size <= 0:
            return False
        request = self._request(size)
        self._change_draw(
            lambda: extended(self.record, self.pool, request, self.sheet.name, True)[0]
        )
        return True

    def blanks(self) -> Iterator[list[int]]:
        """Yield the positions that still need a label, adding batches until no more are needed."""
        while self.done < len(self.labels) or self._add_batch_if_useful():
            if places := np.flatnonzero(self.labels == UNLABELLED).tolist():
                yield places

    def mark_as_a_functions(self) -> None:
        """Note in the draw's record that its labels come from a function, not a person."""
        self._change_draw(lambda: Draw.of(self.draw, is_labelled_by_function=True))


def _verdicts(ask: Judge, triples: list[Triple]) -> list[int]:
    """Call `ask` on the triples, check its answers, and return them as labels."""
    answers = ask(triples)
    if isinstance(answers, str) or not hasattr(answers, "__iter__"):
        raise InputError(f"ask must return a verdict for each triple, got {shown(answers)}")
    answers = list(answers)
    if len(answers) != len(triples):
        raise InputError(
            f"ask got {len(triples):,} triples, and returned {len(answers):,} verdicts"
        )
    # Refuse other values: Python would treat the text "no" or a probability of 0.1 as true.
    if odd := [x for x in answers if x is not None and x not in (True, False)]:
        raise InputError(f"each verdict of ask must be True, False or None, got {shown(odd[0])}")
    return [UNSURE if x is None else TRUE if x else FALSE for x in answers]


def ask_function(labelling: Labelling, ask: Judge) -> None:
    """Label each batch by calling `ask`, and save its answers, until no more are needed."""
    for places in labelling.blanks():
        if not labelling.draw.is_labelled_by_function:
            labelling.mark_as_a_functions()
        try:
            verdicts = _verdicts(ask, labelling.drawn.names(places))
        except BaseException as error:
            error.add_note(f"To go on from the labels so far, pass sheet={str(labelling.sheet)!r}.")
            raise
        labelling.save(dict(zip(places, verdicts, strict=True)))


def sheet_in_cache() -> Path:
    """Return a path for a new sheet in the cache folder.

    All such sheets share one folder, so that a further draw from the same triples is recognised as
    a retry.
    """
    folder = Path(pooch.os_cache("pacbound")) / "labels"
    folder.mkdir(parents=True, exist_ok=True)
    return folder / f"{uuid.uuid4().hex}.csv"


def begun_draw(sheet: Path | None) -> Path | None:
    """Return the path of the sheet's draw record if it exists, or else None."""
    return record_path(sheet) if sheet and record_path(sheet).exists() else None
