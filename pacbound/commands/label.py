"""Labelling until a goal is settled: at the terminal, or by a function."""

import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pooch
import typer

from ..claims.draw import Draw, read_draw, record_path
from ..claims.labels import read_sheet
from ..claims.log import Replay
from ..core.errors import InputError, command, option, shown
from ..core.graph import FALSE, TRUE, UNLABELLED, UNSURE, Data, Graph, Ids, locate, subset
from ..core.progress import Progress, silent
from ..core.records import Size
from ..core.writing import check_file, sole_use_of, write_file, writing_lock
from ..files.draw_files import recover, write_draw
from ..files.label_sheets import SheetColumns, label_columns, label_sheet
from ..files.sheets import LABEL_WORDS, refuse_inputs
from ..readers.context import carried_columns, other_columns
from ..readers.read_options import NAME_ROLES, ReadOptions
from . import console
from .audit import AuditOptions, audited
from .delivery import CLASSIFIER_OUTPUTS, Delivery
from .drawing import (
    PRECISION_BATCH,
    Goal,
    Pool,
    SampleOptions,
    extended,
    first_draw,
    refuse_other_settings,
)
from .flags import Given, command_line
from .inputs import TrainingFile, pool_from, second_graph
from .result import Result, classifier_claim_names
from .sample import beside_earlier_draws, column_names, names_for, pool_of, ranked_pool

Triple = tuple[str, str, str]
Judge = Callable[[list[Triple]], Sequence[bool | None]]
_SMALLEST_STEP = 10
_ANSWER_KEYS = {"y": TRUE, "n": FALSE, "u": UNSURE, "?": UNSURE}
_UNDO_KEYS, _QUIT_KEYS = {"z", "\x7f", "\b"}, {"q", "\x04", ""}
_KEYS = "y yes, n no, u unsure, z undo, q quit"


class LabelOptions(Goal):
    heading = "The goal"

    budget: Size | None = None
    """Stop after this many labels in all."""
    sheet: Path | None = None
    """The CSV file that keeps the answers, and from which it resumes. By default labels.csv."""


@dataclass(eq=False)
class _Session:
    """One sheet has all batches. `labels` are those of the draw's rows, in turn."""

    pool: Pool
    options: LabelOptions
    sheet: Path
    draw: Draw = field(init=False)
    rows: Ids = field(init=False)
    labels: list[int] = field(default_factory=list)

    @property
    def record(self) -> Path:
        return record_path(self.sheet)

    @property
    def drawn(self) -> Graph:
        return subset(self.pool.graph, self.rows)

    def _request(self, size: int | None) -> SampleOptions:
        goal = self.options.model_dump(include=set(Goal.model_fields), exclude_unset=True)
        return SampleOptions.of(goal, size=size)

    def _content(self) -> str | bytes:
        words = [LABEL_WORDS[label] for label in self.labels]
        return label_sheet(self.sheet, {**label_columns(self.drawn, {}, {}), "label": words})

    def _enter(self, draw: Draw) -> None:
        self.draw, self.rows = draw, draw.rows()
        self.labels += [UNLABELLED] * (draw.size - len(self.labels))
        # A sheet with blank rows that the record lacks is harmless, and the reverse is too.
        write_file(self.record, draw.to_json(), overwrite=True)
        self.save()

    def save(self) -> None:
        write_file(self.sheet, self._content(), overwrite=True)

    def start(self, progress: Progress) -> list[str]:
        """With notes."""
        options = self.options
        if not (options.precision or options.require):
            raise InputError(
                f"say when to stop, as in {option('precision', '90%')} or {option('require', '5%')}"
            )
        if self.sheet.exists():
            raise InputError(
                f"{self.sheet} exists without its record; name another {option('sheet')}"
            )
        check_file(self.sheet, overwrite=False)
        pool = ranked_pool(self.pool, progress) if options.precision else self.pool
        size = min(
            PRECISION_BATCH if options.precision else _SMALLEST_STEP, options.budget or pool.size
        )
        with writing_lock():
            draw = first_draw(
                pool, self._request(max(1, min(size, pool.size - 1))), self.sheet.name
            )
            self.draw, notes = beside_earlier_draws(draw, self.record, pool.graph)
            self.rows, self.labels = draw.rows(), [UNLABELLED] * draw.size
            write_draw(self.draw, self.record, self.sheet, self._content())
        return [*pool.graph.notes, *notes]

    def resume(self) -> list[str]:
        self.draw = read_draw(self.record, self.pool.graph)
        if {x.sheet for x in self.draw.batches} != {self.sheet.name} or not self.draw.is_open_ended:
            raise InputError(
                f"{self.record} records a draw of {command('sample')}; go on with that, or name "
                f"another {option('sheet')}"
            )
        refuse_other_settings(self.draw, self._request(None), None)
        self.rows = self.draw.rows()
        kept = read_sheet(self.sheet, self.drawn)
        places = locate(self.drawn, kept)
        if others := other_columns(kept, kept):
            raise InputError(
                f"{self.sheet} is written anew after each answer, and would lose its column "
                f"{shown(next(iter(others)))}; keep that in a copy, and remove it here"
            )
        self.labels = np.where(places >= 0, kept.labels[places], UNLABELLED).tolist()
        done = len(self.labels) - self.labels.count(UNLABELLED)
        return [*self.pool.graph.notes, f"Going on from the {done:,} labels in {self.sheet}."]

    def open(self, progress: Progress) -> list[str]:
        if self.sheet.suffix.lower() != ".csv":
            raise InputError(f"the sheet's name must end in .csv, got {self.sheet}")
        refuse_inputs([self.sheet, self.record], self.pool.graph.source.files)
        with writing_lock():
            recover(self.sheet, self.record)
        return self.resume() if self.record.exists() else self.start(progress)

    def result(self, is_seen: bool = True) -> Result:
        """One that nobody sees is no look, so that an answer can still be undone after it."""
        options = AuditOptions(draw=self.record)
        return audited(self.pool.graph, options, None, None if is_seen else Replay())

    def draws_more(self) -> bool:
        size = self.result(is_seen=False).next_batch or 0
        if self.draw.require:  # small steps, so that it ends close to where it can
            size = min(size, max(_SMALLEST_STEP, self.draw.size // 10))
        size = min(size, (self.options.budget or self.pool.size) - self.draw.size)
        if size <= 0:
            return False
        with writing_lock():
            self._enter(
                extended(self.record, self.pool, self._request(size), self.sheet.name, True)[0]
            )
        return True

    def blanks(self) -> Iterator[list[int]]:
        """The places that wait for a label, again and again until the goal is settled."""
        while UNLABELLED in self.labels or self.draws_more():
            yield [place for place, label in enumerate(self.labels) if label == UNLABELLED]

    def mark_as_a_functions(self) -> None:
        with writing_lock():
            self._enter(
                Draw.of(read_draw(self.record, self.pool.graph), is_labelled_by_function=True)
            )


def _verdicts(ask: Judge, triples: list[Triple]) -> list[int]:
    answers = ask(triples)
    if isinstance(answers, str) or not hasattr(answers, "__iter__"):
        raise InputError(f"ask must return a verdict for each triple, got {shown(answers)}")
    answers = list(answers)
    if len(answers) != len(triples):
        raise InputError(
            f"ask got {len(triples):,} triples, and returned {len(answers):,} verdicts"
        )
    # The text "no" and a probability of 0.1 are both true to Python.
    if odd := [x for x in answers if x is not None and x not in (True, False)]:
        raise InputError(f"each verdict of ask must be True, False or None, got {shown(odd[0])}")
    return [UNSURE if x is None else TRUE if x else FALSE for x in answers]


def _ask_function(session: _Session, ask: Judge) -> None:
    for places in session.blanks():
        if not session.draw.is_labelled_by_function:
            session.mark_as_a_functions()
        try:
            verdicts = _verdicts(ask, session.drawn.names(places))
        except BaseException as error:
            error.add_note(f"To go on from the labels so far, pass sheet={str(session.sheet)!r}.")
            raise
        for place, verdict in zip(places, verdicts, strict=True):
            session.labels[place] = verdict
        session.save()


def _sheet_in_cache() -> Path:
    folder = Path(pooch.os_cache("pacbound")) / "labels"
    folder.mkdir(parents=True, exist_ok=True)
    return Path(tempfile.mkdtemp(dir=folder)) / "labels.csv"


def _begun_draw(sheet: Path | None) -> Path | None:
    return record_path(sheet) if sheet and record_path(sheet).exists() else None


def label(
    candidates: Data,
    ask: Judge,
    *,
    training: Data | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Result:
    """Ask a function for labels until a goal is settled. The limit is no better than its verdicts.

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
    row = int(session.rows[place])
    (triple,) = session.pool.graph.names([row])
    of_all = f" of at most {session.options.budget:,}" if session.options.budget else ""
    console.say("", f"Triple {place + 1:,}{of_all}")
    for role, name in zip(NAME_ROLES, triple, strict=True):
        console.say(f"  {role:<9}" + (f"{readable[name]} ({name})" if name in readable else name))
    console.say(*(f"  {name}: {cells[row]}" for name, cells in evidence.items() if cells[row]))


def _key(next_key: Callable[[], str]) -> str:
    print(f"Is it true? [{_KEYS}] ", end="", flush=True)
    while True:
        try:
            key = next_key().lower()
        except (KeyboardInterrupt, EOFError):
            key = "q"
        if key in {*_ANSWER_KEYS, *_UNDO_KEYS, *_QUIT_KEYS}:
            return key


def _ask_person(
    session: _Session,
    readable: Mapping[str, str],
    evidence: SheetColumns,
    next_key: Callable[[], str],
) -> bool:
    """Whether it came to an end by itself."""
    answered: list[int] = []
    for place, *_ in session.blanks():
        _show(session, place, readable, evidence)
        if (key := _key(next_key)) in _QUIT_KEYS:
            console.say("quit")
            return False
        if key in _ANSWER_KEYS:
            session.labels[place] = _ANSWER_KEYS[key]
            answered.append(place)
        elif answered:
            session.labels[answered.pop()] = UNLABELLED
        session.save()
        console.say(LABEL_WORDS[_ANSWER_KEYS[key]] if key in _ANSWER_KEYS else "undo")
    return True


class _Shown(TrainingFile):
    names: tuple[Path, ...] = ()
    """A table of id and readable name, to show; repeatable."""
    show: str | None = None
    """The pool's other columns to show, as in evidence,source. By default all."""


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
    training = second_graph("training", other_files, reading)
    delivery.spare(graph, training)
    pool = pool_of(graph, SampleOptions(), training, None, None)
    readable, _ = names_for(files.names, graph)
    evidence = other_columns(graph, pool.graph)
    if files.show:
        evidence, _ = carried_columns(graph, pool.graph, column_names(files.show))
    session = _Session(pool, chosen, sheet)
    with sole_use_of(session.sheet):
        with console.progress_bar() as progress:
            notes = session.open(progress)
        console.tell(*notes)
        # Standard output is for the result alone.
        with console.keyboard() as next_key, redirect_stdout(sys.stderr):
            has_ended = _ask_person(session, readable, evidence, next_key)
    if not has_ended:
        done = len(session.labels) - session.labels.count(UNLABELLED)
        return console.say(
            f"{done:,} labels are in {session.sheet}. The same command goes on from there."
        )
    delivery.deliver(session.result())
