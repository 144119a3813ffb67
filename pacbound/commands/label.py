"""The `label` command: ask a person or a function for labels until a goal is settled."""

import sys
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pooch
import typer
from prompt_toolkit.input import Input, create_input

from ..claims.draw import Draw, read_draw, read_record, record_path
from ..claims.labels import Labels
from ..core.errors import InputError, command, option, shown
from ..core.graph import FALSE, TRUE, UNLABELLED, UNSURE, Data, Graph, Ids, subset
from ..core.locks import sole_use_of, writing_lock
from ..core.progress import Progress, silent
from ..core.records import Size
from ..core.writing import check_file, write_file
from ..files.draw_files import recover, write_draw
from ..files.growing_sheet import GrowingSheet, sheet_content
from ..files.label_sheets import SheetColumns
from ..files.sheets import LABEL_WORDS, refuse_inputs
from ..readers.context import carried_columns
from ..readers.read_options import NAME_ROLES, ReadOptions
from . import console
from .audit import AuditOptions, audit_result, audited, gathered
from .delivery import CLASSIFIER_OUTPUTS, Delivery
from .drawing import (
    Goal,
    Pool,
    SampleOptions,
    extended,
    first_draw,
    refuse_other_settings,
)
from .flags import Given, command_line
from .inputs import TrainingFile, pool_from, second_graph
from .keyboard import next_word
from .result import Result, classifier_claim_names
from .sample import column_names, names_for, pool_of, ranked_pool

Triple = tuple[str, str, str]
Judge = Callable[[list[Triple]], Sequence[bool | None]]
_SMALLEST_STEP = 10
_LABELS = {"yes": TRUE, "no": FALSE, "unsure": UNSURE}
_KEYS = {"y": "yes", "n": "no", "u": "unsure", "?": "unsure", "z": "undo", "q": "quit"}
_WORDS = {**_KEYS, **{word: word for word in _KEYS.values()}}
_QUESTION = "Is it true? [y yes, n no, u unsure, z undo, q quit] "


class LabelOptions(Goal):
    heading = "The goal"

    budget: Size | None = None
    """Stop after this many labels in all. A precision plans its batches for them."""
    sheet: Path | None = None
    """The CSV file that keeps the answers, and from which it resumes. By default labels.csv."""


@dataclass(eq=False)
class _Session:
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
        return record_path(self.sheet)

    @property
    def drawn(self) -> Graph:
        return subset(self.pool.graph, self.rows)

    @property
    def done(self) -> int:
        """The number of drawn triples that have a label."""
        return int((self.labels != UNLABELLED).sum())

    def _request(self, size: int | None) -> SampleOptions:
        """Return the options for drawing a batch of this size towards the goal."""
        goal = self.options.model_dump(include=set(Goal.model_fields), exclude_unset=True)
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


def _ask_function(session: _Session, ask: Judge) -> None:
    """Label each batch by calling `ask`, and save its answers, until no more are needed."""
    for places in session.blanks():
        if not session.draw.is_labelled_by_function:
            session.mark_as_a_functions()
        try:
            verdicts = _verdicts(ask, session.drawn.names(places))
        except BaseException as error:
            error.add_note(f"To go on from the labels so far, pass sheet={str(session.sheet)!r}.")
            raise
        session.save(dict(zip(places, verdicts, strict=True)))


def _sheet_in_cache() -> Path:
    """Return a path for a new sheet in the cache folder.

    All such sheets share one folder, so that a further draw from the same triples is recognised as
    a retry.
    """
    folder = Path(pooch.os_cache("pacbound")) / "labels"
    folder.mkdir(parents=True, exist_ok=True)
    return folder / f"{uuid.uuid4().hex}.csv"


def _begun_draw(sheet: Path | None) -> Path | None:
    """Return the path of the sheet's draw record if it exists, or else None."""
    return record_path(sheet) if sheet and record_path(sheet).exists() else None


def label(
    candidates: Data,
    ask: Judge,
    *,
    training: Data | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Result:
    """Ask a function for labels until a goal is settled.

    The resulting limit is only as reliable as the function's verdicts.

    Args:
        candidates: The pool, as anything that `read_graph` takes.
        ask: From a list of (head, relation, tail) to True, False or None for each. None is unsure.
        training: The triples that the model learnt from. They are left out, and for a `precision`
            pacbound learns from them how to order a pool that has no scores.
        progress: Called with a stage's name, the steps done and the steps in all.
        **options: The goal is `precision` or `require`, and `budget` the most labels to ask for.
            `sheet` names the file that keeps them, and from which a later call goes on; by default
            it is a new one in pacbound's cache folder. The rule, `delta` and `seed` are as for
            `sample`.

    Returns:
        The audit of those labels. Its `next_batch` is 0 unless the budget ended it.

    Examples:
        >>> pool = [(f"e{i}", "treats", "flu") for i in range(1000)]
        >>> result = pacbound.label(pool, ask=lambda triples: [True] * len(triples), require=0.1)
        >>> result.sizes.checked, result.meets(0.1)
        (50, True)
    """
    chosen = LabelOptions.of(options)
    pool = pool_of(candidates, SampleOptions(), training, None, _begun_draw(chosen.sheet))
    session = _Session(pool, chosen, chosen.sheet or _sheet_in_cache())
    with sole_use_of(session.sheet):
        notes = [*session.open(progress), f"The labels are kept in {session.sheet}."]
        _ask_function(session, ask)
        result = session.result()
    return replace(result, notes=tuple(dict.fromkeys([*notes, *result.notes])))


def _show(
    session: _Session, place: int, readable: Mapping[str, str], evidence: SheetColumns
) -> None:
    """Print one drawn triple, with its readable names and any other columns to show."""
    row = int(session.rows[place])
    (triple,) = session.pool.graph.names([row])
    of_all = f" of at most {session.options.budget:,}" if session.options.budget else ""
    console.say("", f"Triple {place + 1:,}{of_all}")
    for role, name in zip(NAME_ROLES, triple, strict=True):
        console.say(f"  {role:<9}" + (f"{readable[name]} ({name})" if name in readable else name))
    console.say(*(f"  {name}: {cells[row]}" for name, cells in evidence.items() if cells[row]))


def _answer(keys: Input, show: Callable[[], None]) -> str:
    """Show a triple, and return the first of the known words that the person types for it."""

    def ask() -> None:
        show()
        print(_QUESTION, end="", flush=True)

    def ask_again() -> None:
        print(f"\nThat was no answer. {_QUESTION}", end="", flush=True)

    typed = next_word(keys, ask)
    while typed is not None and typed.strip().lower() not in _WORDS:
        typed = next_word(keys, ask_again)
    return "quit" if typed is None else _WORDS[typed.strip().lower()]


def _save_when_readable(
    session: _Session, answers: Mapping[int, int], expected: int, keys: Input
) -> None:
    """Save answers. If the sheet cannot be read, keep them while the person corrects it."""
    while True:
        try:
            return session.save(answers, expected)
        except InputError as error:
            ask = partial(console.say, "", f"Not saved: {error}. Then type y, or q to quit.")
            if (next_word(keys, ask) or "q").lower() in ("q", "quit"):
                raise


def _ask_person(
    session: _Session, readable: Mapping[str, str], evidence: SheetColumns, keys: Input
) -> bool:
    """Ask for labels until the goal is settled. Return False if the person quits before."""
    answered: list[tuple[int, int]] = []
    for place, *_ in session.blanks():
        word = _answer(keys, partial(_show, session, place, readable, evidence))
        if word == "quit":
            console.say(word)
            return False
        if word != "undo":
            wanted, expected = _LABELS[word], UNLABELLED
            answered.append((place, wanted))
        elif answered:
            (place, expected), wanted = answered.pop(), UNLABELLED
            word = f"undo: the answer to triple {place + 1:,} is erased"
        else:
            console.say(f"There is nothing to undo. Correct earlier answers in {session.sheet}.")
            continue
        before = session.labels.copy()
        before[place] = UNLABELLED
        _save_when_readable(session, {place: wanted}, expected, keys)
        if len(lost := np.flatnonzero((before != UNLABELLED) & (session.labels == UNLABELLED))):
            session.save({row: int(before[row]) for row in lost.tolist()})
            console.say(
                f"{len(lost):,} labels had gone from {session.sheet}, as when an older copy is "
                "saved, and were put back. To correct a label, write the new one there."
            )
        if (found := int(session.labels[place])) != wanted:
            word = f"Someone has put {LABEL_WORDS[found]!r} in {session.sheet}, and that stays."
        console.say(word)
    return True


class _Shown(TrainingFile):
    names: tuple[Path, ...] = ()
    """A table of id and readable name, to show; repeatable."""
    show: str | None = None
    """The pool's other columns to show, as in evidence,source."""


@command_line(
    "label candidates.csv --precision 90% --budget 300 --accepted add.csv",
    "precision require budget sheet training names accepted out",
    options=LabelOptions,
    other_files=_Shown,
    outputs={name: flag for name, flag in CLASSIFIER_OUTPUTS.items() if name != "require"},
    reading=ReadOptions,
)
def label_command(
    options: Given,
    other_files: Given,
    outputs: Given,
    reading: Given,
    candidates: Annotated[str, typer.Argument(help="The file of candidate triples.")],
) -> None:
    """Label at the terminal until a goal is settled. Run it again to go on after a stop."""
    chosen, files = LabelOptions.of(options), _Shown.of(other_files)
    delivery = Delivery.checked(outputs, classifier_claim_names())
    if sys.stdin is None or not sys.stdin.isatty():
        raise InputError(f"label needs a terminal; without one, use {command('sample')}")
    sheet = chosen.sheet or Path("labels.csv")
    graph = pool_from(candidates, _begun_draw(sheet), **reading)
    training = second_graph("training", other_files, reading, literals=True)
    delivery.spare(graph, training)
    pool = pool_of(graph, SampleOptions(), training, None, None)
    readable, _ = names_for(files.names, graph)
    evidence, on_columns = carried_columns(graph, pool.graph, column_names(files.show))
    session = _Session(pool, chosen, sheet)
    with sole_use_of(session.sheet):
        with console.progress_bar() as progress:
            notes = session.open(progress)
        console.tell(*notes, *on_columns)
        with redirect_stdout(sys.stderr):  # standard output is for the result alone
            has_ended = _ask_person(session, readable, evidence, create_input())
    if not has_ended:
        return console.say(
            f"{session.done:,} labels are in {session.sheet}. The same command goes on from there."
        )
    delivery.deliver(session.result())
