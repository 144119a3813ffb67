"""The labels that came back for a draw. Only what was filled in for the draw counts."""

import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..core.errors import InputError, inside, option, shown
from ..core.graph import (
    FALSE,
    TRUE,
    UNLABELLED,
    UNSURE,
    Graph,
    Ids,
    Mask,
    locate,
    noted,
    subset,
    where,
    with_source,
)
from ..core.merging import renamed
from ..core.numbers import share_text
from ..core.spreadsheet import unguard
from ..readers.filled_sheets import KEEP_HEADER, read_filled_sheet
from ..readers.read_options import options_from
from ..readers.regular import LEFT_OUT
from .draw import Draw

# A row per file and a column per drawn triple: TRUE, FALSE, or anything else for no answer.
Votes = NDArray[np.int8]
Labels = NDArray[np.int8]
_MOST_LISTED = 100


def joint_labels(votes: Votes) -> NDArray[np.int8]:
    """One person's answer settles what another left unsure."""
    says_yes, says_no = (votes == TRUE).any(axis=0), (votes == FALSE).any(axis=0)
    return np.select([says_yes == says_no, says_yes], [UNSURE, TRUE], FALSE).astype(np.int8)


def fleiss_kappa(yes: Ids, no: Ids) -> float | None:
    """From each triple's votes, two or more. None if all votes are the same."""
    total = yes + no
    agreement = np.mean((yes * (yes - 1) + no * (no - 1)) / (total * (total - 1)))
    share = yes.sum() / total.sum()
    by_chance = share**2 + (1 - share) ** 2
    return None if by_chance == 1 else float((agreement - by_chance) / (1 - by_chance))


def agreement_notes(drawn: Graph, votes: Votes, files: Sequence[str]) -> list[str]:
    yes, no = (votes == TRUE).sum(axis=0), (votes == FALSE).sum(axis=0)
    is_shared, torn = yes + no > 1, np.flatnonzero((yes > 0) & (no > 0))
    if not (shared := int(is_shared.sum())):
        return []
    kappa = fleiss_kappa(yes[is_shared], no[is_shared])
    notes = [
        f"{shared:,} triples have a yes or no in several files. The agreement is "
        f"{share_text(1 - len(torn) / shared)}"
        + ("" if kappa is None else f", and Fleiss' kappa {kappa:.2f}")
        + (f"; the {len(torn):,} on which they disagree count as unsure." if len(torn) else ".")
    ]
    for column in torn[:_MOST_LISTED].tolist():
        sides = (
            f"{word} in {', '.join(np.array(files)[votes[:, column] == label])}"
            for word, label in (("yes", TRUE), ("no", FALSE))
        )
        notes.append(
            f"They disagree on {shown(drawn.names([column])[0], 200)}: {'; '.join(sides)}."
        )
    if len(torn) > _MOST_LISTED:
        notes.append(
            f"{len(torn) - _MOST_LISTED:,} more disagreements are unsure in predictions.csv."
        )
    return notes


_LETTERS = {TRUE: "y", FALSE: "n"}


def refuse_doubtful_labels(table: Graph, remedy: str) -> None:
    if table.source.labels_are_doubtful:
        raise InputError(
            f"{table.name} has no header, and its last column is 1 in every row: that may be a "
            f"score or a sheet's format number, and no label; {remedy}"
        )


def read_sheet(path: Path, data: Graph, reading: Sequence[str] = ()) -> Graph:
    """Unless its own `reading` says otherwise, it spells labels as `data` does."""
    with inside("sheet_reading"):
        options = options_from(reading, labels=data.source.reading.get("labels"))
        sheet = read_filled_sheet(path, options)
    if not sheet.source.has_labels:
        raise InputError(
            sheet.source.question or f"{sheet.name} has no label column; {KEEP_HEADER}"
        )
    refuse_doubtful_labels(sheet, KEEP_HEADER)
    return sheet


def has_label(table: Graph) -> Mask:
    """Without a label column every triple reads as true, though nobody said so."""
    return (table.labels != UNLABELLED) & table.source.has_labels


def answers_in_pool(pool: Graph, draw: Draw) -> Graph:
    """The pool with those of its own labels that were filled in for the draw, and no others.

    A column of a judge's verdicts, or of anything else, is known by two signs: it was there
    before the draw, or it pays no heed to which triples were drawn.
    """
    is_drawn, labelled, before = draw.is_drawn(), has_label(pool), draw.was_labelled()
    was_replaced = (before & ~is_drawn).any() and not (labelled & ~is_drawn).any()
    is_new = labelled if was_replaced else labelled & ~before
    inside, outside = int((is_new & is_drawn).sum()), int((is_new & ~is_drawn).sum())
    follows_draw = outside <= inside and 2 * outside < int((~is_drawn).sum())
    counts = is_new & follows_draw
    answers = replace(
        pool, labels=np.where(counts, pool.labels, UNLABELLED).astype(np.int8), notes=()
    )
    if unused := int((labelled & ~counts).sum()):
        note = (
            f"{unused:,} labels in {pool.name} go unused: they were there before the draw, or "
            "were given also to triples that were not drawn."
        )
        return noted(answers, note)
    return answers


def _likeness(triple: Sequence[str]) -> tuple[str, ...]:
    """What is left of its names, whatever is done to spaces, apostrophes and Unicode forms."""
    names = (unicodedata.normalize("NFC", name) for name in triple)
    return tuple(" ".join(name.strip().lstrip("'").split()) for name in names)


def sheet_rows(sheet: Graph, pool: Graph, is_drawn: Mask) -> Ids:
    """Return each row's place in the pool, or −1. A respelt row may match one drawn triple."""
    rows = locate(sheet, pool)
    if (rows < 0).any():  # a sheet that lost its format column still has its apostrophes
        rows = np.where(rows >= 0, rows, locate(renamed(sheet, unguard, unguard), pool))
    if len(lost := np.flatnonzero(rows < 0)):
        alike: dict[tuple[str, ...], int] = {}
        for row, triple in zip(
            np.flatnonzero(is_drawn).tolist(), pool.names(is_drawn), strict=True
        ):
            alike[_likeness(triple)] = -1 if _likeness(triple) in alike else row
        rows[lost] = [alike.get(_likeness(triple), -1) for triple in sheet.names(lost)]
    return rows


def _refuse_unfilled(pool: Graph, sheets: Sequence[Graph], is_drawn: Mask, came_back: Mask) -> None:
    """A blank sheet is harmless only where its triples' labels came another way."""
    for sheet in sheets:
        rows = sheet_rows(sheet, pool, is_drawn)
        rows = rows[(rows >= 0) & is_drawn[rows]]
        if len(rows) and not came_back[rows].any():
            if sheet.source.question:
                raise InputError(f"the label column is empty, and {sheet.source.question}")
            raise InputError(
                f"{sheet.name} has no label at all; fill in the labels with yes, no or unsure and "
                f"save it under that name, or pass the filled copy with {option('sheets')}"
                + _on_own_labels(pool)
            )
    if came_back.any():
        return
    if sheets:
        raise InputError(
            f"{sheets[0].name} has no label for any drawn triple, so it seems to belong to "
            "another draw; pass the record that was written with it. One that was replaced is "
            "kept beside the new one, with -replaced in its name"
        )
    raise InputError(
        f"the sheet that the draw names is not beside its record; pass it with {option('sheets')}"
        + _on_own_labels(pool)
    )


def _on_own_labels(pool: Graph) -> str:
    if not has_label(pool).any():
        return ""
    return f". The labels in {pool.name} were not filled in for this draw, so they do not count"


def with_answers(
    pool: Graph, draw: Draw, sheets: Sequence[Graph], other_answers: Sequence[Graph], kept: Labels
) -> Graph:
    """Labels on the drawn rows alone, where one that is blank or missing becomes unsure.

    `kept` has labels for the rows on which nothing else has a yes or a no.
    """
    is_drawn, came_back = draw.is_drawn(), kept != UNLABELLED
    tables = [table for table in (*other_answers, *sheets) if (table.labels != UNLABELLED).any()]
    # Where each drawn row of the pool stands among the drawn ones.
    places, notes = np.cumsum(is_drawn) - 1, []
    votes = np.full((len(tables), int(is_drawn.sum())), UNSURE, np.int8)
    for own, table in zip(votes, tables, strict=True):
        rows = sheet_rows(table, pool, is_drawn)
        in_draw, answered = (rows >= 0) & is_drawn[rows], table.labels > UNLABELLED
        came_back[rows[in_draw & (table.labels != UNLABELLED)]] = True
        yes, no = (places[rows[in_draw & (table.labels == label)]] for label in (TRUE, FALSE))
        own[yes], own[no], own[np.intersect1d(yes, no)] = TRUE, FALSE, UNSURE
        if len(stray := np.flatnonzero(answered & ~in_draw)):
            notes.append(
                f"{len(stray):,} labels are for triples that were not drawn, and go unused; the "
                f"first is on {where(table, int(stray[0]))}."
            )
    _refuse_unfilled(pool, sheets, is_drawn, came_back)
    notes += [note for sheet in sheets for note in sheet.notes if note.startswith(LEFT_OUT)]
    labels = np.full(len(pool), UNLABELLED, np.int8)
    labels[is_drawn] = joint_labels(votes)
    is_silent = is_drawn & (kept != UNLABELLED)
    is_silent[is_drawn] &= (votes < FALSE).all(axis=0)
    labels[is_silent] = kept[is_silent]
    notes += agreement_notes(subset(pool, is_drawn), votes, [table.name for table in tables])
    return noted(with_source(replace(pool, labels=labels), has_labels=True), *notes)


def answers_of(pool: Graph, draw: Draw) -> str:
    """As in `Draw.first_answers`."""
    return "".join(_LETTERS.get(label, "-") for label in pool.labels[draw.rows()].tolist())


def first_answers_in(draw: Draw, wanted: Mask) -> Labels:
    """The label of a deleted row may have gone with it. The record has it, if a result used it."""
    labels = np.full(len(wanted), UNLABELLED, np.int8)
    if wanted.any():
        for label, letter in _LETTERS.items():
            pairs = zip(draw.rows().tolist(), draw.first_answers, strict=False)
            labels[[row for row, answer in pairs if answer == letter and wanted[row]]] = label
    return labels


def reversed_rows(pool: Graph, draw: Draw) -> Ids:
    """Where a yes has become a no since a result was computed from it, or a no a yes."""
    then_and_now = zip(draw.first_answers, answers_of(pool, draw), strict=False)
    return draw.rows()[[i for i, pair in enumerate(then_and_now) if set(pair) == {"y", "n"}]]
