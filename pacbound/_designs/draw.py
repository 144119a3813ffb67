"""The record of a uniform draw."""

from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from .._base import limits
from .._base.documents import read_stored, stamp, unstamped
from .._base.errors import InputError
from .._base.records import Delta, Record, Seed, Size, record_from_file
from .._base.spelling import option_name
from .._base.writing import PathLike, strict_json
from .._certificates.rounds import level_and_delta
from .._graphs.graph import Graph, Ids, fingerprint
from .._graphs.randomness import Stream
from .._settings.options import DrawOptions
from .design import Design, RecordedDraw, Unknown

FORMAT_VERSION = 1
Rounds = Annotated[Size, Field(le=limits.ROUNDS)]


class DrawnBatch(Record):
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
    rounds: Rounds
    batches: Annotated[tuple[DrawnBatch, ...], Field(min_length=1)]

    @property
    def size(self) -> int:
        return sum(batch.size for batch in self.batches)

    def rows(self) -> Ids:
        """Positions in the pool's canonical order, as they were drawn."""
        stream = Stream(self.seed, "draw", salt=int(self.pool_sha256[:15], 16))
        return stream.shuffled(np.arange(self.pool_size))[: self.size]

    def design(self) -> Design:
        level, delta = level_and_delta(self.delta, self.rounds, [x.size for x in self.batches])
        if delta >= 1:
            reason = "the draw was extended so often that no confidence is left; draw afresh"
            return Unknown(delta, level, reason)
        return RecordedDraw(delta, level)

    def notes(self) -> list[str]:
        delta, planned, notes = self.design().delta, self.batches[0].size, []
        if self.rounds > 1:
            notes.append(f"The draw's {self.rounds} rounds share delta.")
        if delta > self.delta:
            notes.append(
                f"The draw went beyond its plan ({self.rounds} × {planned:,} triples), so delta is "
                f"{delta:g}, not {self.delta:g}."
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
    fields = unstamped(read_stored(path, "draw", FORMAT_VERSION))
    draw = record_from_file(Draw, fields, f"{path} is damaged")
    if (draw.pool_sha256, draw.pool_size) != (fingerprint(pool), len(pool)):
        raise InputError(
            f"{path} records a draw from another pool: {draw.pool_size:,} triples, which are not "
            f"the {len(pool):,} of {pool.name}; pass the file that was sampled, or sample this one"
        )
    if draw.size >= len(pool):
        raise InputError(f"{path} is damaged: it draws {draw.size:,} of {len(pool):,} triples")
    return draw


def draw_of(options: DrawOptions, pool: Graph) -> Draw:
    """The draw that the options name, unless they contradict it."""
    assert options.draw
    draw = read_draw(options.draw, pool)
    if "delta" in options.model_fields_set and options.delta != draw.delta:
        raise InputError(
            f"{option_name('delta')} was fixed at {draw.delta:g} by the draw, got "
            f"{options.delta:g}; omit it"
        )
    return draw
