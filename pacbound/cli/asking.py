"""Asking a person at the terminal for labels, one triple at a time."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
from prompt_toolkit.input import Input

from ..auditing.labelling import Labelling
from ..core.errors import InputError
from ..core.graph import FALSE, TRUE, UNLABELLED, UNSURE
from ..files.label_sheets import SheetColumns
from ..files.sheets import LABEL_WORDS
from ..readers.read_options import NAME_ROLES
from . import console
from .keyboard import next_word

_LABELS = {"yes": TRUE, "no": FALSE, "unsure": UNSURE}
_KEYS = {"y": "yes", "n": "no", "u": "unsure", "?": "unsure", "z": "undo", "q": "quit"}
_WORDS = {**_KEYS, **{word: word for word in _KEYS.values()}}
_QUESTION = "Is it true? [y yes, n no, u unsure, z undo, q quit] "


def _show(
    labelling: Labelling, place: int, readable: Mapping[str, str], evidence: SheetColumns
) -> None:
    """Print one drawn triple, with its readable names and any other columns to show."""
    row = int(labelling.rows[place])
    (triple,) = labelling.pool.graph.names([row])
    of_all = f" of at most {labelling.options.budget:,}" if labelling.options.budget else ""
    console.say("", f"Triple {place + 1:,}{of_all}")
    for role, name in zip(NAME_ROLES, triple, strict=True):
        console.say(f"  {role:<9}" + (f"{readable[name]} ({name})" if name in readable else name))
    console.say(*(f"  {name}: {cells[row]}" for name, cells in evidence.items() if cells[row]))


def _answer(keys: Input, show: Callable[[], None]) -> str:
    """Show a triple, and return the first of the known words that the person types for it."""

    def ask() -> None:
        """Show the triple and print the question."""
        show()
        print(_QUESTION, end="", flush=True)

    def ask_again() -> None:
        """Print that the input was no answer, and repeat the question."""
        print(f"\nThat was no answer. {_QUESTION}", end="", flush=True)

    typed = next_word(keys, ask)
    while typed is not None and typed.strip().lower() not in _WORDS:
        typed = next_word(keys, ask_again)
    return "quit" if typed is None else _WORDS[typed.strip().lower()]


def _save_when_readable(
    labelling: Labelling, answers: Mapping[int, int], expected: int, keys: Input
) -> None:
    """Save answers. If the sheet cannot be read, keep them while the person corrects it."""
    while True:
        try:
            return labelling.save(answers, expected)
        except InputError as error:
            ask = partial(console.say, "", f"Not saved: {error}. Then type y, or q to quit.")
            if (next_word(keys, ask) or "q").lower() in ("q", "quit"):
                raise


def ask_person(
    labelling: Labelling, readable: Mapping[str, str], evidence: SheetColumns, keys: Input
) -> bool:
    """Ask for labels until the goal is settled. Return False if the person quits before."""
    answered: list[tuple[int, int]] = []
    for place, *_ in labelling.blanks():
        word = _answer(keys, partial(_show, labelling, place, readable, evidence))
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
            console.say(f"There is nothing to undo. Correct earlier answers in {labelling.sheet}.")
            continue
        before = labelling.labels.copy()
        before[place] = UNLABELLED
        _save_when_readable(labelling, {place: wanted}, expected, keys)
        if len(lost := np.flatnonzero((before != UNLABELLED) & (labelling.labels == UNLABELLED))):
            labelling.save({row: int(before[row]) for row in lost.tolist()})
            console.say(
                f"{len(lost):,} labels had gone from {labelling.sheet}, as when an older copy is "
                "saved, and were put back. To correct a label, write the new one there."
            )
        if (found := int(labelling.labels[place])) != wanted:
            word = (
                f"Someone has put {LABEL_WORDS[found]!r} in {labelling.sheet}, and that label "
                "stays."
            )
        console.say(word)
    return True
