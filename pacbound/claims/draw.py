"""The record of a draw: its pool, its question, and the triples that it has asked for."""

import base64
import os
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from ..core import limits
from ..core.errors import InputError, command, option
from ..core.graph import Graph, Ids, Mask, Scores, fingerprint
from ..core.migrate import read_stored, stamp
from ..core.numbers import confidence_text
from ..core.randomness import Stream, salt_of
from ..core.records import (
    Count,
    Delta,
    OpenShare,
    Positive,
    Real,
    Record,
    Seed,
    Size,
    record_from_file,
)
from ..core.writing import PathLike, strict_json
from ..stats.rounds import Price, at_any_size, price_of
from ..stats.walk import Labels, Walk
from .kept_pool import CHECKSUM, GROUP, ROW, SCORE, Checksums, unpacked_numbers
from .log import Assumption, Design, unmet

Rounds = Annotated[Size, Field(le=limits.ROUNDS)]
_USUAL_LABELS = 200
# The first pool's share of δ after an addition. Addition j gets 1 / (j (j + 1)) of the rest.
FIRST_SHARE = 0.8


def packed(marks: Mask) -> str:
    """A bit per triple of the pool, as text; empty where none is set."""
    return base64.b64encode(np.packbits(marks).tobytes()).decode() if marks.any() else ""


def unpacked_marks(text: str, size: int) -> Mask:
    if not text:
        return np.zeros(size, bool)
    return np.unpackbits(np.frombuffer(base64.b64decode(text), np.uint8), count=size).astype(bool)


class DrawnBatch(Record):
    """`sheet` is relative to the record's folder.

    A batch is from the first pool or from one addition. It lists its `rows` unless they are simply
    the next of the first pool's order. In a draw by groups, the first `uniform` of its order have
    been drawn once it is added. In a walk, `walked` has the rows whose coins it tossed, and
    `rates` the probability with which each was chosen. Both are packed.
    """

    size: Size
    sheet: str | None
    rows: tuple[Count, ...] = ()
    uniform: Count = 0
    walked: str | None = None
    rates: str = ""


class Change(Record):
    """The pool as it became after so many `batches`. The other fields are of the added triples."""

    pool_sha256: str
    batches: Size
    added: Count
    checksums: str
    scores: str
    left_out: str
    labelled_before: str
    groups: str = ""
    takes_one_batch: bool = False


@dataclass(frozen=True, eq=False)
class Intake:
    """The first pool or one addition, each of which has an order and a plan of its own.

    Attributes:
        number: 0 for the first pool.
        order: The rows that could be drawn, as they come up.
        batches: Those that were drawn from it.
        share: Of δ.
    """

    number: int
    order: Ids
    batches: tuple[DrawnBatch, ...]
    share: float
    delta: float
    rounds: int
    is_open_ended: bool
    is_by_groups: bool

    @property
    def sizes(self) -> list[int]:
        return [batch.size for batch in self.batches]

    @property
    def uniform(self) -> int:
        """How many from the start of its order have been drawn for the whole pool."""
        return self.batches[-1].uniform if self.is_by_groups and self.batches else sum(self.sizes)

    def price(self) -> Price:
        """Return the levels of its limits, before its share."""
        if self.is_open_ended:
            return at_any_size(self.delta, max(1, sum(self.sizes)))
        return price_of(self.delta, self.rounds, self.sizes)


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
    # An earlier record with the same order, whose labels had been filled in.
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
    is_comparison: bool = False
    # Its place in a series of draws from mostly the same triples.
    number: Size = 1
    # Audits write the next three where they can. No limit on the draw's own question needs them.
    has_passed: bool = False
    # A checksum of the first model that `certify` trained on its labels.
    first_model: str = ""
    # For each drawn triple in turn, the first y or n that a result was computed from, or else -.
    first_answers: Annotated[str, Field(pattern="^[yn-]*$")] = ""
    is_labelled_by_function: bool = False
    # If not, its rounds get equal shares of δ, and its breakdown merges no relations.
    pools_evidence: bool = True
    # Its goal, if any: a precision, an error, or a limit for each group of a column.
    precision: OpenShare | None = None
    # For a precision: the labels that its rates are planned for, and the λ of its walk.
    budget: Size | None = None
    bet: Positive | None = None
    require: OpenShare | None = None
    by: str | None = None
    group_names: tuple[str, ...] = ()
    # A triple's number in `groups` is a place in this list, whose entries are places in the names.
    combinations: tuple[tuple[Count, ...], ...] = ()
    # The values of the column that were merged into a group, each with that group's place.
    merged_values: dict[str, Count] = Field(default_factory=dict)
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
        groups = self._first_combinations if self.by else np.zeros(self.ever_size, np.int64)
        if len(groups) != self.ever_size or groups.max() >= max(1, len(self.combinations)):
            raise ValueError("each triple needs a known combination of groups")
        rows, rates = self._walked()
        is_once = len(np.unique(rows)) == len(rows) == len(rates)
        if not is_once or (rows >= self.ever_size).any() or not ((rates > 0) & (rates <= 1)).all():
            raise ValueError("a walk needs one rate, from 0 to 1, for each of its rows")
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
    def parts_of_delta(self) -> int:
        """Draw j of a series is computed at δ / (j (j − 1)), so all together spend under 2δ."""
        return max(1, self.number * (self.number - 1))

    @property
    def delta_of_retry(self) -> float:
        """The level at which the next draw from the same triples would be computed."""
        return self.delta / (self.number * (self.number + 1))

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

    @cached_property
    def intakes(self) -> list[Intake]:
        """The first pool, and each addition that had triples to draw from."""
        is_open, found, start = ~self.is_left_out(), list[Intake](), 0
        for part, size in self.parts():
            rows, start = np.arange(start, start + size), start + size
            if isinstance(part, Change):
                salt = salt_of((part.checksums + part.scores).encode())
                order = Stream(self.seed, "draw", salt).shuffled(rows[is_open[rows]])
            else:
                order = Stream(
                    self.seed, "draw", int(self.pool_sha256[:15], 16) ^ self.salt
                ).shuffled(rows)
            if not len(order := order[is_open[order]]):
                continue
            own = tuple(x for x in self.batches if rows[0] <= (x.rows or [0])[0] <= rows[-1])
            number, may_grow = len(found), not getattr(part, "takes_one_batch", False)
            share = (1 - FIRST_SHARE) / (number * (number + 1)) if number else FIRST_SHARE
            plan = (self.rounds, self.is_open_ended) if may_grow else (1, False)
            found.append(Intake(number, order, own, share, self.delta, *plan, bool(self.by)))
        return found if len(found) > 1 else [replace(x, share=1.0) for x in found]

    def order(self) -> Ids:
        """Return positions in the first pool's canonical order, as they come up."""
        return self.intakes[0].order

    @cached_property
    def _first_combinations(self) -> Ids:
        """For each triple, its combination of groups when it joined the pool."""
        pieces = [unpacked_numbers(part.groups, GROUP) for part, _ in self.parts()]
        return np.concatenate(pieces).astype(np.int64)

    @cached_property
    def strata(self) -> Ids:
        """For each triple, its only group, or −1. Triples of several groups are drawn together."""
        if not self.by:
            return np.zeros(self.ever_size, np.int64)
        only = [own[0] if len(own) == 1 else -1 for own in self.combinations]
        return np.take(only, self._first_combinations)

    def members(self, group: str) -> Mask:
        """Return which triples were in a group when they joined the pool."""
        holds = np.array([self.group_names.index(group) in own for own in self.combinations])
        return holds[self._first_combinations]

    def group_of(self) -> dict[str, int]:
        """Return the place of each known value's group."""
        return {name: place for place, name in enumerate(self.group_names)} | self.merged_values

    def rows(self) -> Ids:
        """As they were drawn."""
        listed = np.array([row for batch in self.batches for row in batch.rows], np.int64)
        if len(listed) == self.size:  # there is no need to shuffle the pool
            return listed
        return np.append(self.order()[: self.size - len(listed)], listed)

    def coins(self, batch: int) -> Scores:
        """Return each triple's number from 0 to 1. That batch chooses it if its rate is higher.

        A changed pool gets new coins. Otherwise, after a record was restored, the old ones would
        come again without the false triples that they had found.
        """
        pool = self.parts()[sum(change.batches <= batch for change in self.changes)][0]
        stream = Stream(self.seed, "walk", int(pool.pool_sha256[:15], 16) ^ self.salt)
        return stream.below(2**53, self.ever_size) / 2**53

    def _walked(self) -> tuple[Ids, Scores]:
        rows = [unpacked_numbers(batch.walked or "", ROW) for batch in self.batches]
        rates = [unpacked_numbers(batch.rates, SCORE) for batch in self.batches]
        return np.concatenate(rows).astype(np.int64), np.concatenate(rates)

    def by_score(self, rows: Ids) -> Ids:
        """Return these rows from the best kept score down. Equal ones keep their order."""
        sign = 1 if self.lower_is_better else -1
        return rows[np.argsort(sign * self.kept_scores()[rows], kind="stable")]

    def walk(self, labels: Labels, is_present: Mask) -> Walk:
        """Return the walk so far, given each triple's label. Ties come in a random order."""
        rows, rates = self._walked()
        ranked = self.by_score(np.concatenate([intake.order for intake in self.intakes]))
        coins = [
            self.coins(number)[unpacked_numbers(batch.walked, ROW)]
            for number, batch in enumerate(self.batches)
            if batch.walked
        ]
        is_chosen = np.concatenate([np.empty(0), *coins]) < rates
        return Walk(rows, rates, is_chosen, self.bet or 1.0, ranked, labels, is_present)

    def is_drawn(self) -> Mask:
        marks = np.zeros(self.ever_size, bool)
        marks[self.rows()] = True
        return marks

    def price(self) -> Price:
        """Return the first pool's levels and the draw's δ."""
        first, *added = self.intakes
        price = first.price()
        return replace(price, delta=max([price.delta, *(x.price().delta for x in added)]))

    def as_planned(self) -> "Draw":
        """Return a plain draw without the triples beyond the last multiple of its first batch.

        Its limit is far tighter than one that must hold at every size.
        """
        planned = self.batches[0].size
        if (
            self.is_open_ended
            or not self.is_uniform
            or not any(x.size % planned for x in self.batches)
        ):
            return self
        return Draw.of(self, batches=self.batches[:1] * (self.size // planned))

    def design(self) -> Design:
        price = self.price()
        if price.delta >= 1:
            reason = "the draw was extended so often that no confidence is left; draw afresh"
            return Design(price, unmet(reason))
        evidence = Assumption("That is so: the recorded draw matches this pool.")
        # No label may decide which relations are merged, by the size at which it stops or a change.
        planned = max(self.batches[0].size * self.rounds, _USUAL_LABELS * self.is_open_ended)
        return Design(
            price, evidence, merges_for=planned * (self.pools_evidence and not self.changes)
        )

    def sampling(self) -> str | None:
        """What the checked triples are a draw from, where that is not simply the pool."""
        if self.is_uniform:
            return None
        if self.precision:
            return "The labelled triples were chosen at random, in the way that the draw records."
        part = "group" if self.by else "part of the pool"
        return f"In each {part}, the triples that count are the first in a uniformly random order."

    def cost(self) -> str:
        """Return in words what leaving the plan costs, or an empty text within it."""
        if self.is_open_ended:
            return ""
        delta, planned, costs = self.as_planned().price().delta, self.batches[0].size, []
        if delta > self.delta:
            costs.append(
                f"The draw goes beyond its plan ({self.rounds} × {planned:,} triples), so its "
                f"confidence is {confidence_text(delta)}, not {confidence_text(self.delta)}."
            )
        if self.is_uniform and (extra := self.size % planned):
            costs.append(
                f"{self.size:,} is no multiple of the first batch, {planned:,}, so an audit counts "
                f"the last {extra:,} triples among the unseen ones; {planned - extra:,} more would "
                "mend that. A fitted threshold, certify and compare count all, for a wider limit."
            )
        elif any(sum(x.sizes) % x.sizes[0] for x in self.intakes):
            costs.append(
                "This size was not planned, so the limit must hold at every size, and is wider."
            )
        return " ".join(costs)

    def caveats(self) -> list[str]:
        """Return what a statement must say of the other statements on the same triples."""
        found = []
        if self.number > 1:
            found.append(
                f"This is draw {self.number:,} from these triples, so it is computed at "
                f"1/{self.parts_of_delta:,} of delta. The chance that any draw of the series "
                f"gives a false limit is at most {min(100, 200 * self.delta):.3g}%."
            )
        if len(self.intakes) > 1 and not self.precision:
            both = min(100, 100 * (2 - FIRST_SHARE) * self.price().delta)
            found.append(
                "The chance that this limit or one from before triples were added is false is at "
                f"most {both:.3g}%."
            )
        return found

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
    if draw.checksums and not draw.is_comparison:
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
    if draw.size >= draw.candidates() + bool(draw.changes):
        raise InputError(f"{path} is damaged: it draws {draw.size:,} of {len(pool):,} triples")
    return draw
