"""The labels that came back for a draw."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .._base.errors import InputError, shown
from .._base.sheets import unguard
from .._graphs.graph import UNLABELLED, UNSURE, Graph, Ids, locate, noted, where, with_source
from .._graphs.merging import renamed
from .._readers.options import ReadOptions
from .._readers.reading import as_graph
from .._settings.options import DrawOptions
from .draw import Draw, record_path, scores_fingerprint


def read_sheets(draw: Draw, options: DrawOptions, data: Graph) -> list[Graph]:
    """The given sheets, or else those that the record names. They spell labels as `data` does."""
    assert options.draw
    folder = record_path(options.draw).parent
    recorded = [folder / batch.sheet for batch in draw.batches if batch.sheet]
    paths = options.sheets or [path for path in recorded if path.exists()]
    reading = ReadOptions(labels=data.source.reading.get("labels"))
    sheets = [as_graph(path, reading) for path in paths]
    for sheet in sheets:
        if not sheet.source.has_labels:
            raise InputError(f"{sheet.name} has no label column; keep the header that it came with")
    return sheets


def _sheet_rows(sheet: Graph, pool: Graph) -> Ids:
    """A sheet that lost its format column still has apostrophes before some names."""
    rows = locate(sheet, pool)
    return np.where(rows >= 0, rows, locate(renamed(sheet, unguard, unguard), pool))


def with_answers(pool: Graph, draw: Draw, sheets: Sequence[Graph]) -> Graph:
    """Labels on the drawn rows alone, where one that is blank or missing becomes unsure."""
    is_drawn = np.zeros(len(pool), bool)
    is_drawn[draw.rows()] = True
    labels, notes = np.full(len(pool), UNSURE, np.int8), draw.notes()
    if pool.source.has_labels:
        sheets = [pool, *sheets]
    for sheet in sheets:
        rows = _sheet_rows(sheet, pool)
        answered = sheet.labels > UNLABELLED
        counts = answered & (rows >= 0) & is_drawn[rows]
        earlier = labels[rows]
        if len(clash := np.flatnonzero(counts & (earlier != UNSURE) & (earlier != sheet.labels))):
            raise InputError(
                f"{where(sheet, int(clash[0]))} labels {shown(sheet.names(clash[:1])[0])} "
                "otherwise than an earlier file does; settle which is right"
            )
        labels[rows[counts]] = sheet.labels[counts]
        if len(stray := np.flatnonzero(answered & ~counts)):
            notes.append(
                f"{len(stray):,} labels are for triples that were not drawn, and go unused; the "
                f"first is on {where(sheet, int(stray[0]))}."
            )
    if draw.scores_sha256 and scores_fingerprint(pool) not in (None, draw.scores_sha256):
        notes.append(
            "The scores have changed since the draw. The limit holds only if the new model has "
            "not seen the drawn labels."
        )
    labels[~is_drawn] = UNLABELLED
    return noted(with_source(replace(pool, labels=labels), has_labels=True), *notes)
