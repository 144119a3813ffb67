"""The record of a uniform draw, and the merging of its labels with the pool."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from .._base import limits
from .._base.documents import read_stored, stamp
from .._base.errors import InputError, shown
from .._base.records import Delta, Record, Seed, Size
from .._base.sheets import unguard
from .._base.writing import PathLike, strict_json
from .._certificates.rounds import level_and_delta
from .._graphs.graph import UNLABELLED, UNSURE, Graph, Ids, fingerprint, locate, noted, where
from .._graphs.merging import renamed
from .._graphs.options import ReadOptions
from .._graphs.randomness import Stream
from .._graphs.reading import read_graph
from .tasks import Basis

FORMAT_VERSION = 1


class Batch(Record):
    """`sheet` is relative to the record's folder."""

    size: Size
    sheet: str | None


class Draw(Record):
    """The drawn triples are the first of the pool in an order that seed and pool determine."""

    pool_sha256: Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
    pool_size: Size
    scores_sha256: str | None
    seed: Seed
    delta: Delta
    rounds: Annotated[Size, Field(le=limits.ROUNDS)]
    batches: Annotated[tuple[Batch, ...], Field(min_length=1)]

    @property
    def size(self) -> int:
        return sum(batch.size for batch in self.batches)

    def rows(self) -> Ids:
        """Positions in the pool's canonical order, as they were drawn."""
        stream = Stream(self.seed, "draw", salt=int(self.pool_sha256[:15], 16))
        return stream.shuffled(np.arange(self.pool_size))[: self.size]

    def basis(self) -> Basis:
        level, delta = level_and_delta(self.delta, self.rounds, [x.size for x in self.batches])
        spent = "the draw was extended so often that no confidence is left; draw afresh"
        return Basis("recorded", level, delta, spent if delta >= 1 else None)

    def notes(self) -> list[str]:
        basis, planned = self.basis(), self.batches[0].size
        notes = [f"The draw's {self.rounds} rounds share delta."] * (self.rounds > 1)
        if basis.delta > self.delta:
            notes.append(
                f"The draw went beyond its plan ({self.rounds} × {planned:,} triples), so delta is "
                f"{basis.delta:g}, not {self.delta:g}."
            )
        if self.size % planned:
            notes.append(
                f"{self.size:,} is no multiple of the first batch, {planned:,}, so the limit must "
                f"hold at every size, and is wider; {-self.size % planned:,} more would mend that."
            )
        return notes

    def to_json(self) -> str:
        return strict_json({**stamp("draw", FORMAT_VERSION), **self.model_dump()})


def record_path(path: PathLike) -> Path:
    """A record, or the record that lies beside a first sheet."""
    path = Path(path)
    return path if path.suffix == ".json" or not path.name else path.with_suffix(".draw.json")


def scores_fingerprint(pool: Graph) -> str | None:
    return None if pool.scores is None else fingerprint(pool, np.nan_to_num(pool.scores))


def read_draw(path: PathLike, pool: Graph) -> Draw:
    path = record_path(path)
    fields = read_stored(path, "draw", FORMAT_VERSION)
    try:
        draw = Draw.of(
            {key: value for key, value in fields.items() if not key.startswith("format")}
        )
    except InputError as error:
        raise InputError(f"{path} is damaged: {error}") from None
    if (draw.pool_sha256, draw.pool_size) != (fingerprint(pool), len(pool)):
        raise InputError(
            f"{path} records a draw from another pool: {draw.pool_size:,} triples, which are not "
            f"the {len(pool):,} of {pool.name}; pass the file that was sampled, or sample this one"
        )
    if draw.size >= len(pool):
        raise InputError(f"{path} is damaged: it draws {draw.size:,} of {len(pool):,} triples")
    return draw


def read_sheets(
    draw: Draw, path: PathLike, given: Sequence[PathLike], options: ReadOptions
) -> list[Graph]:
    """The given sheets, or else those that the record names."""
    recorded = [record_path(path).parent / batch.sheet for batch in draw.batches if batch.sheet]
    sheets = [read_graph(x, labels=options.labels) for x in given or filter(Path.exists, recorded)]
    for sheet in sheets:
        if not sheet._has_labels:
            raise InputError(f"{sheet.name} has no label column; keep the header that it came with")
    return sheets


def _sheet_rows(sheet: Graph, pool: Graph) -> Ids:
    """A sheet that lost its format column still has apostrophes before some names."""
    rows = locate(sheet, pool)
    return np.where(rows >= 0, rows, locate(renamed(sheet, unguard, unguard), pool))


def merged(pool: Graph, draw: Draw, sheets: Sequence[Graph]) -> Graph:
    """Labels on the drawn rows alone, where one that is blank or missing becomes unsure."""
    is_drawn = np.zeros(len(pool), bool)
    is_drawn[draw.rows()] = True
    labels, notes = np.full(len(pool), UNSURE, np.int8), draw.notes()
    for sheet in [pool] * pool._has_labels + list(sheets):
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
    return noted(replace(pool, labels=labels, _has_labels=True), *notes)
