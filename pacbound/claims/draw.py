"""The record of a uniform draw."""

import base64
import os
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from ..core import limits
from ..core.errors import InputError, command, option
from ..core.graph import Graph, Ids, Mask, Scores, fingerprint
from ..core.migrate import read_stored, stamp
from ..core.numbers import confidence_text
from ..core.randomness import Stream
from ..core.records import Count, Delta, OpenShare, Real, Record, Seed, Size, record_from_file
from ..core.writing import PathLike, strict_json
from ..stats.precision import Tops
from ..stats.rounds import Price, at_any_size, price_of
from .kept_pool import CHECKSUM, SCORE, Checksums, unpacked_numbers
from .log import Assumption, Design, unmet
from .looks import Look

Rounds = Annotated[Size, Field(le=limits.ROUNDS)]
_USUAL_LABELS = 200


def packed(marks: Mask) -> str:
    """A bit per triple of the pool, as text; empty where none is set."""
    return base64.b64encode(np.packbits(marks).tobytes()).decode() if marks.any() else ""


def unpacked_marks(text: str, size: int) -> Mask:
    if not text:
        return np.zeros(size, bool)
    return np.unpackbits(np.frombuffer(base64.b64decode(text), np.uint8), count=size).astype(bool)


class DrawnBatch(Record):
    """`sheet` is relative to the record's folder.

    A batch that is not simply the next of the order lists its `rows`. In a draw by groups, the
    first `uniform` of the order have been drawn once it is added.
    """

    size: Size
    sheet: str | None
    rows: tuple[Count, ...] = ()
    uniform: Count = 0


class Change(Record):
    """The pool as it became after so many `batches`. The other fields are of the added triples."""

    pool_sha256: str
    batches: Size
    added: Count
    checksums: str
    scores: str
    left_out: str
    labelled_before: str


class Draw(Record):
    """The drawn triples are the pool's first, in an order that seed, salt and pool determine."""

    pool_sha256: Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
    pool_size: Size
    scores_sha256: str | None
    seed: Seed
    delta: Delta
    rounds: Rounds
    batches: Annotated[tuple[DrawnBatch, ...], Field(min_length=1)]
    rounded_scores_sha256: str | None = None
    seed_was_fresh: bool = False
    # An earlier record with the same pool and seed, whose labels had been filled in.
    repeats: str | None = None
    # The rule, if it was fixed before any label.
    threshold: Real | None = None
    all_accepted: bool = False
    lower_is_better: bool = False
    # Packed marks: the known facts that could not be drawn, and the rows that had labels already.
    left_out: str = ""
    labelled_before: str = ""
    # If not, the rows that the pool marks as training triples are left out at the audit.
    heeds_training_marks: bool = True
    # From the scores, the rule and the known facts: change one, and an old seed gives a new order.
    salt: Count = 0
    # It is higher than that of every record which was in the folder before.
    ordinal: Count = 0
    # In a draw from disagreements: the training triples on which the two models agree.
    known_agreements: Count = 0
    looks: tuple[Look, ...] = ()
    # For each drawn triple in turn, the first y or n that a result was computed from, or else -.
    first_answers: Annotated[str, Field(pattern="^[yn-]*$")] = ""
    is_labelled_by_function: bool = False
    # If not, its rounds get equal shares of δ, and its breakdown merges no relations.
    pools_evidence: bool = True
    # Its goal, if any: a precision, an error, or a limit for each group of a column.
    precision: OpenShare | None = None
    require: OpenShare | None = None
    by: str | None = None
    group_names: tuple[str, ...] = ()
    changes: tuple[Change, ...] = ()
    # How the pool was read, by the name of its file.
    readings: dict[str, dict[str, Any]] = Field(default_factory=dict)
    # RDF statements whose object is a literal belong to the pool, whatever its file is called.
    keeps_literals: bool = False
    # Packed numbers, one for each triple of the first pool.
    groups: str = ""
    checksums: str = ""
    scores: str = ""

    @model_validator(mode="after")
    def _check_marks(self) -> Self:
        for text in (self.left_out, self.labelled_before):
            if text and len(base64.b64decode(text, validate=True)) != (self.pool_size + 7) // 8:
                raise ValueError("left_out and labelled_before need a bit for each triple")
        for part, size in self.parts():
            for text, kind in ((part.checksums, CHECKSUM), (part.scores, SCORE)):
                if len(unpacked_numbers(text, kind)) not in (0, size):
                    raise ValueError("checksums and scores need a number for each triple")
        listed = [row for batch in self.batches for row in batch.rows]
        if max(listed, default=0) >= self.ever_size or len(set(listed)) < len(listed):
            raise ValueError("a batch lists a row twice, or one that the pool does not have")
        if (self.precision and not self.scores) or bool(self.by) != bool(self.groups):
            raise ValueError("its goal lacks the scores or the groups")
        return self

    def parts(self) -> list[tuple["Draw | Change", int]]:
        """The first pool and each addition, with their sizes. Rows count on through them."""
        return [(self, self.pool_size), *((change, change.added) for change in self.changes)]

    @property
    def ever_size(self) -> int:
        return sum(size for _, size in self.parts())

    @property
    def present_sha256(self) -> str:
        return self.parts()[-1][0].pool_sha256

    @property
    def first_batches(self) -> tuple[DrawnBatch, ...]:
        """Those from before any change."""
        return self.batches[: self.changes[0].batches] if self.changes else self.batches

    @property
    def is_open_ended(self) -> bool:
        """Labelling may stop at any time."""
        return bool(self.precision or self.require)

    @property
    def is_uniform(self) -> bool:
        """Its labels are a uniform draw from the present pool."""
        return not (self.precision or self.by or self.changes)

    @property
    def size(self) -> int:
        return sum(batch.size for batch in self.batches)

    @property
    def has_rule(self) -> bool:
        return self.all_accepted or self.threshold is not None

    @property
    def keeps_its_plan(self) -> bool:
        return bool(self.changes) or not self.cost()

    def is_left_out(self) -> Mask:
        return np.concatenate([unpacked_marks(x.left_out, size) for x, size in self.parts()])

    def was_labelled(self) -> Mask:
        return np.concatenate([unpacked_marks(x.labelled_before, size) for x, size in self.parts()])

    def candidates(self) -> int:
        """How many triples could be drawn."""
        return int((~self.is_left_out()).sum())

    def kept_checksums(self) -> Checksums:
        return np.concatenate([unpacked_numbers(x.checksums, CHECKSUM) for x, _ in self.parts()])

    def kept_scores(self) -> Scores:
        """Each as it was before any label of its part, and NaN where there was none."""
        return np.concatenate(
            [
                unpacked_numbers(x.scores, SCORE) if x.scores else np.full(size, np.nan)
                for x, size in self.parts()
            ]
        )

    def order(self) -> Ids:
        """Positions in the first pool's canonical order, as they come up."""
        stream = Stream(self.seed, "draw", salt=int(self.pool_sha256[:15], 16) ^ self.salt)
        order = stream.shuffled(np.arange(self.pool_size))
        return order[~self.is_left_out()[order]]

    def rows(self) -> Ids:
        """As they were drawn."""
        listed = np.array([row for batch in self.batches for row in batch.rows], np.int64)
        if len(listed) == self.size:  # there is no need to shuffle the pool
            return listed
        return np.append(self.order()[: self.size - len(listed)], listed)

    def ranked(self) -> tuple[Ids, Tops]:
        """For a precision target: the rows from the best score down, and the tops to test."""
        assert self.precision
        rows, scores = np.flatnonzero(~self.is_left_out()), self.kept_scores()
        rows = rows[np.argsort(scores[rows] * (1 if self.lower_is_better else -1), kind="stable")]
        ranks = np.empty(self.pool_size, np.int64)
        ranks[rows] = np.arange(len(rows))
        return rows, Tops(ranks[self.order()], self.precision)

    def has_order_of(self, other: "Draw") -> bool:
        return (self.pool_sha256, self.seed, self.salt) == (
            other.pool_sha256,
            other.seed,
            other.salt,
        )

    def is_drawn(self) -> Mask:
        marks = np.zeros(self.ever_size, bool)
        marks[self.rows()] = True
        return marks

    def price(self, more: int = 0) -> Price:
        """Now, or after a batch of `more`."""
        sizes = [batch.size for batch in self.first_batches]
        if self.is_open_ended:
            return at_any_size(self.delta, sum(sizes) + more)
        return price_of(self.delta, self.rounds, [*sizes, more] if more else sizes)

    def design(self) -> Design:
        price = self.price()
        if price.delta >= 1:
            reason = "the draw was extended so often that no confidence is left; draw afresh"
            return Design(price, unmet(reason))
        evidence = Assumption("That is so: the recorded draw matches this pool.")
        # Groups must be the same at every look, so the size at which it stops cannot decide.
        planned = max(self.batches[0].size * self.rounds, _USUAL_LABELS * self.is_open_ended)
        return Design(price, evidence, merges_for=planned if self.pools_evidence else 0)

    def sampling(self) -> str | None:
        """What the checked triples are a draw from, where that is not simply the pool."""
        if self.is_uniform:
            return None
        part = "top of the list" if self.precision else "group" if self.by else "part of the pool"
        return f"In each {part}, the triples that count are the first in a uniformly random order."

    def cost(self) -> str:
        """In words, what leaving the plan costs. Empty within it."""
        delta, planned, costs = self.price().delta, self.batches[0].size, []
        if delta > self.delta:
            costs.append(
                f"The draw goes beyond its plan ({self.rounds} × {planned:,} triples), so its "
                f"confidence is {confidence_text(delta)}, not {confidence_text(self.delta)}."
            )
        size = sum(batch.size for batch in self.first_batches)
        if size % planned and not self.is_open_ended:
            costs.append(
                f"{size:,} is no multiple of the first batch, {planned:,}, so the limit must "
                f"hold at every size, and is wider; {-size % planned:,} more would mend that."
            )
        return " ".join(costs)

    def notes(self) -> list[str]:
        notes = []
        if self.is_left_out().any():
            known = self.ever_size - self.candidates()
            notes.append(
                f"{known:,} triples that the model was trained on are left out of the pool."
            )
        if self.rounds > 1:
            notes.append(f"The draw's {self.rounds} rounds share delta.")
        return notes

    def to_json(self) -> str:
        return strict_json({**stamp("draw"), **self.model_dump()})


def record_path(path: PathLike) -> Path:
    """A record, or the record that lies beside a first sheet."""
    path = Path(path)
    return path if path.suffix == ".json" or not path.name else path.with_suffix(".draw.json")


def sheet_paths(draw: Draw, record: PathLike) -> list[Path]:
    folder = record_path(record).parent
    return [folder / batch.sheet for batch in draw.batches if batch.sheet]


def scores_fingerprint(pool: Graph) -> str | None:
    return None if pool.scores is None else fingerprint(pool, np.nan_to_num(pool.scores))


def rounded_scores_fingerprint(pool: Graph) -> str | None:
    """The scores' order, and their first seven digits. A trip through pandas keeps both."""
    if pool.scores is None:
        return None
    scores = np.nan_to_num(pool.scores)
    _, ranks = np.unique(scores, return_inverse=True)
    with np.errstate(over="ignore"):
        return fingerprint(pool, ranks, scores.astype(np.float32))


def scores_changed(draw: Draw, pool: Graph) -> bool | None:
    """None where the draw saw no scores."""
    if draw.precision or draw.changes:
        return False  # its limits rest on the scores that it kept
    if draw.scores_sha256 is None:
        return None
    if draw.scores_sha256 == scores_fingerprint(pool):
        return False
    rounded = draw.rounded_scores_sha256
    return rounded is None or rounded != rounded_scores_fingerprint(pool)


def read_record(path: Path) -> Draw:
    _, fields = read_stored(path, "draw")
    return record_from_file(Draw, fields, f"{path} is damaged")


def readings_of(*tables: Graph) -> dict[str, dict[str, Any]]:
    """Two files of one name that were read differently cannot be told apart, and get none."""
    named = [
        (Path(x.source.origin).name, {k: v for k, v in x.source.reading.items() if k != "literals"})
        for x in tables
        if x.source.origin
    ]
    return {
        name: reading
        for name, reading in named
        if reading and all(reading == other for same, other in named if same == name)
    }


def remembered_reading(pool: object, draw: PathLike | None) -> dict[str, Any]:
    """A file of another name may have another layout, so it gets none."""
    if not (draw and isinstance(pool, str | os.PathLike)):
        return {}
    return read_record(record_path(draw)).readings.get(Path(pool).resolve().name, {})


def keeps_literals(draw: PathLike | None) -> bool:
    """Return whether a pool's RDF literals are read: as for its draw, and else by default."""
    return not draw or read_record(record_path(draw)).keeps_literals


def another_pool(draw: Draw, path: Path, pool: Graph) -> InputError:
    advice = "sample this one"
    if draw.checksums and not (draw.precision or draw.by):
        advice = f"keep its labels for this one with {command('sample')} and {option('extend')}"
    return InputError(
        f"{path} records a draw from another pool: {draw.pool_size:,} triples, which are not "
        f"the {len(pool):,} of {pool.name}; pass the file that was sampled, or {advice}. A draw "
        "from two models' disagreements needs both files, and the same thresholds"
    )


def read_draw(path: PathLike, pool: Graph) -> Draw:
    """The record, without what came after the pool last was this one."""
    path = record_path(path)
    whole, checksum = read_record(path), fingerprint(pool)
    draw = whole
    while draw.present_sha256 != checksum and draw.changes:
        batches = draw.batches[: draw.changes[-1].batches]
        draw = Draw.of(draw, changes=draw.changes[:-1], batches=batches)
    if draw.present_sha256 != checksum or (not draw.changes and draw.pool_size != len(pool)):
        raise another_pool(whole, path, pool)
    if draw.size >= draw.candidates():
        raise InputError(f"{path} is damaged: it draws {draw.size:,} of {len(pool):,} triples")
    return draw
