"""The record of a draw: its pool, its rule and goal, and the triples that were drawn."""

import base64
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from ..core import limits
from ..core.graph import Graph, Ids, Mask, Scores, fingerprint
from ..core.migrate import stamp
from ..core.numbers import confidence_text
from ..core.randomness import Stream, salt_of
from ..core.records import (
    Count,
    Delta,
    Real,
    Record,
    Seed,
    Size,
)
from ..core.writing import strict_json
from ..stats.rounds import Price, at_any_size, price_of
from ..stats.walk import Labels, Walk
from .designs import ByGroups, ForPrecision, ForRequirement, Goal, Plain
from .kept_pool import CHECKSUM, GROUP, ROW, SCORE, Checksums, unpacked_marks, unpacked_numbers
from .log import Assumption, Design, unmet
from .reasons import Code, Reason

Rounds = Annotated[Size, Field(le=limits.ROUNDS)]
_USUAL_LABELS = 200
# The first pool's share of δ once triples have been added. Addition j gets 1 / (j (j + 1)) of the
# rest.
FIRST_SHARE = 0.8


class DrawnBatch(Record):
    """One batch of triples that were drawn for labelling.

    `sheet` is the path of the batch's sheet, relative to the record's folder.

    A batch comes from the first pool or from one addition. It lists its `rows`, unless they are
    simply the next ones in the first pool's random order. In a draw by groups, `uniform` is how
    many triples from the start of that pool's or addition's order are drawn, counting this batch.

    In a walk (see `stats.walk`), `walked` holds the rows for which this batch tossed a coin, and
    `rates` holds each row's probability of being chosen. Both are stored as packed numbers.
    """

    size: Size
    sheet: str | None
    rows: tuple[Count, ...] = ()
    uniform: Count = 0
    walked: str | None = None
    rates: str = ""


class Change(Record):
    """A change to the pool, made when the draw had this many `batches`.

    `pool_sha256` is the checksum of the whole pool after the change. The fields from `added`
    onwards describe only the added triples.
    """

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
    """The first pool or one later addition, each with its own random order and plan of batches.

    Attributes:
        number: 0 for the first pool, and 1, 2, … for the additions.
        order: The rows that could be drawn, in their random order.
        batches: The batches that were drawn from it.
        share: Its share of δ.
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
        """Return the size of each batch."""
        return [batch.size for batch in self.batches]

    @property
    def uniform(self) -> int:
        """How many triples from the start of the order were drawn without regard to groups."""
        return self.batches[-1].uniform if self.is_by_groups and self.batches else sum(self.sizes)

    def price(self) -> Price:
        """Return the levels at which its limits are computed, before multiplying by `share`."""
        if self.is_open_ended:
            return at_any_size(self.delta, max(1, sum(self.sizes)))
        return price_of(self.delta, self.rounds, self.sizes)


class Draw(Record):
    """The saved record of a draw.

    The seed, the salt and the pool determine a random order of the pool. In a plain draw, the drawn
    triples are the first ones in that order.
    """

    pool_sha256: Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
    pool_size: Size
    scores_sha256: str | None
    seed: Seed
    delta: Delta
    rounds: Rounds
    batches: Annotated[tuple[DrawnBatch, ...], Field(min_length=1)]
    rounded_scores_sha256: str | None = None
    seed_was_fresh: bool = False
    # The name of an earlier record that had the same order, and whose labels had been filled in.
    repeats: str | None = None
    # The rule for accepting a triple, if it was fixed before any label was seen.
    threshold: Real | None = None
    all_accepted: bool = False
    lower_is_better: bool = False
    # Packed masks: the known facts, which could not be drawn, and the rows that already had labels.
    left_out: str = ""
    labelled_before: str = ""
    # Whether the draw left out the rows that the pool marks as training triples. If it did not, the
    # audit leaves them out.
    heeds_training_marks: bool = True
    # Computed from the scores, the rule and the known facts, so that the same seed gives a new
    # order if one of them changes.
    salt: Count = 0
    # Orders the records in a folder by age: it is higher than that of every earlier one.
    ordinal: Count = 0
    # The draw's place in a series of draws from mostly the same triples.
    number: Size = 1
    # The next two fields are written when a result is computed, if the record can be written. No
    # limit for the draw's own rule and goal depends on them.
    # A checksum of the first model that `certify` trained on the draw's labels.
    first_model: str = ""
    # One letter per drawn triple, in order: the first label (y or n) that a result was computed
    # from, or - if there was none.
    first_answers: Annotated[str, Field(pattern="^[yn-]*$")] = ""
    is_labelled_by_function: bool = False
    # If false, the rounds get equal shares of δ, and the breakdown merges no relations.
    pools_evidence: bool = True
    goal: Goal = Plain()
    changes: tuple[Change, ...] = ()
    # The options with which the pool was read, keyed by the name of its file.
    readings: dict[str, dict[str, Any]] = Field(default_factory=dict)
    # Whether RDF statements with a literal object belong to the pool, whatever its file is called.
    keeps_literals: bool = False
    # Packed numbers, one for each triple of the first pool.
    checksums: str = ""
    scores: str = ""

    @model_validator(mode="after")
    def _check_marks(self) -> Self:
        """Raise an error if the packed fields, the batches and the goal do not fit together."""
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
        if self.precision and not self.scores:
            raise ValueError("a draw for a precision needs the scores")
        if self.by:
            numbers, known = self._first_combinations, len(self.grouping.combinations)
            if len(numbers) != self.ever_size or numbers.max() >= known:
                raise ValueError("each triple needs a known combination of groups")
        rows, rates = self._walked()
        is_once = len(np.unique(rows)) == len(rows) == len(rates)
        if not is_once or (rows >= self.ever_size).any() or not ((rates > 0) & (rates <= 1)).all():
            raise ValueError("a walk needs one rate, from 0 to 1, for each of its rows")
        return self

    @property
    def precision(self) -> float | None:
        """The precision that the draw is for, or None if it has another design."""
        return self.goal.precision if isinstance(self.goal, ForPrecision) else None

    @property
    def require(self) -> float | None:
        """The highest error that the draw is to certify, or None if it has another design."""
        return self.goal.require if isinstance(self.goal, ForRequirement) else None

    @property
    def by(self) -> str | None:
        """The column that the draw is grouped by, or None if it has another design."""
        return self.goal.by if isinstance(self.goal, ByGroups) else None

    @property
    def grouping(self) -> ByGroups:
        """The record of the draw's groups, which names none if it has another design."""
        return self.goal if isinstance(self.goal, ByGroups) else ByGroups(by="")

    @property
    def walk_plan(self) -> ForPrecision:
        """The record of a draw for a precision. Only such a draw has one."""
        assert isinstance(self.goal, ForPrecision)
        return self.goal

    def with_goal(self, **changes: Any) -> "Draw":
        """Return the draw with these fields of its design's record changed."""
        return Draw.of(self, goal=self.goal.of(self.goal, **changes))

    def parts(self) -> list[tuple["Draw | Change", int]]:
        """Return the first pool and each addition, with their sizes.

        Rows are numbered consecutively through all of these parts.
        """
        return [(self, self.pool_size), *((change, change.added) for change in self.changes)]

    @property
    def ever_size(self) -> int:
        """The number of rows in the first pool and all additions, including deleted triples."""
        return sum(size for _, size in self.parts())

    @property
    def present_sha256(self) -> str:
        """The checksum of the pool after its latest change."""
        return self.parts()[-1][0].pool_sha256

    @property
    def is_open_ended(self) -> bool:
        """Whether labelling may stop at any time."""
        return bool(self.precision or self.require)

    @property
    def is_uniform(self) -> bool:
        """Whether the labelled triples are a uniform draw from the present pool."""
        return not (self.precision or self.by or self.changes)

    @property
    def size(self) -> int:
        """Return the number of triples drawn in all batches together."""
        return sum(batch.size for batch in self.batches)

    @property
    def has_rule(self) -> bool:
        """Return whether the draw records a threshold, or that every triple is accepted."""
        return self.all_accepted or self.threshold is not None

    @property
    def parts_of_delta(self) -> int:
        """The number by which δ is divided because this draw is a retry, or 1 for a first draw.

        Draw j > 1 of a series is computed at δ / (j (j − 1)), so the series spends less than 2δ.
        """
        return max(1, self.number * (self.number - 1))

    @property
    def delta_of_retry(self) -> float:
        """The level at which the next draw from the same triples would be computed."""
        return self.delta / (self.number * (self.number + 1))

    def is_left_out(self) -> Mask:
        """Return which rows were known facts, and so could not be drawn."""
        return np.concatenate([unpacked_marks(x.left_out, size) for x, size in self.parts()])

    def was_labelled(self) -> Mask:
        """Return which rows already had a label when they joined the pool."""
        return np.concatenate([unpacked_marks(x.labelled_before, size) for x, size in self.parts()])

    def candidates(self) -> int:
        """Return how many triples could be drawn."""
        return int((~self.is_left_out()).sum())

    def kept_checksums(self) -> Checksums:
        """Return the recorded checksums of the triples, joined over all parts of the pool."""
        return np.concatenate([unpacked_numbers(x.checksums, CHECKSUM) for x, _ in self.parts()])

    def kept_scores(self) -> Scores:
        """Return each triple's score as recorded when it joined the pool, or NaN if it had none.

        Each score was thus recorded before any triple of the same part was labelled for the draw.
        """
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
        """Return the first pool's drawable rows in their random order.

        A row is a position in the pool's canonical order.
        """
        return self.intakes[0].order

    @cached_property
    def _first_combinations(self) -> Ids:
        """For each triple, its combination of groups when it joined the pool."""
        texts = [self.grouping.groups, *(change.groups for change in self.changes)]
        return np.concatenate([unpacked_numbers(text, GROUP) for text in texts]).astype(np.int64)

    @cached_property
    def strata(self) -> Ids:
        """For each triple, the index of its only group, or else −1.

        The triples that belong to several groups are thus drawn together, as one stratum.
        """
        if not self.by:
            return np.zeros(self.ever_size, np.int64)
        only = [own[0] if len(own) == 1 else -1 for own in self.grouping.combinations]
        return np.take(only, self._first_combinations)

    def members(self, group: str) -> Mask:
        """Return which triples were in a group when they joined the pool."""
        place = self.grouping.group_names.index(group)
        holds = np.array([place in own for own in self.grouping.combinations])
        return holds[self._first_combinations]

    def rows(self) -> Ids:
        """Return the drawn rows, in the order in which they were drawn."""
        listed = np.array([row for batch in self.batches for row in batch.rows], np.int64)
        if len(listed) == self.size:  # there is no need to shuffle the pool
            return listed
        return np.append(self.order()[: self.size - len(listed)], listed)

    def coins(self, batch: int) -> Scores:
        """Return a uniform random number from 0 to 1 for each triple, for this batch of a walk.

        The batch chooses a triple if its rate is higher than its number.

        A changed pool gets new numbers. Otherwise, if someone restored an old copy of the record,
        the same numbers would be used again on a pool without the false triples that they had
        found.
        """
        pool = self.parts()[sum(change.batches <= batch for change in self.changes)][0]
        stream = Stream(self.seed, "walk", int(pool.pool_sha256[:15], 16) ^ self.salt)
        return stream.below(2**53, self.ever_size) / 2**53

    def _walked(self) -> tuple[Ids, Scores]:
        """Return the rows for which the walk has tossed a coin, and the rate of each."""
        rows = [unpacked_numbers(batch.walked or "", ROW) for batch in self.batches]
        rates = [unpacked_numbers(batch.rates, SCORE) for batch in self.batches]
        return np.concatenate(rows).astype(np.int64), np.concatenate(rates)

    def by_score(self, rows: Ids) -> Ids:
        """Return these rows sorted by recorded score, best first. Ties keep their order."""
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
        return Walk(rows, rates, is_chosen, self.walk_plan.bet or 1.0, ranked, labels, is_present)

    def is_drawn(self) -> Mask:
        """Return a mask of the drawn triples among all that were ever in the pool."""
        marks = np.zeros(self.ever_size, bool)
        marks[self.rows()] = True
        return marks

    def price(self) -> Price:
        """Return the first pool's levels, with the largest δ that it or any addition has spent."""
        first, *added = self.intakes
        price = first.price()
        return replace(price, delta=max([price.delta, *(x.price().delta for x in added)]))

    def as_planned(self) -> "Draw":
        """Return the draw cut back to a whole multiple of its first batch's size.

        The limit at such a planned size is far tighter than one that must hold at every size. A
        draw that is open-ended or not uniform is returned unchanged.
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
        """Return the draw's `Design`, which proves nothing if extensions have raised δ to 1."""
        price = self.price()
        if price.delta >= 1:
            return Design(price, unmet(Reason(Code.NO_CONFIDENCE_LEFT)))
        evidence = Assumption("Checked: the recorded draw matches this pool.")
        # The labels must not decide which relations are merged, and they may have decided when the
        # draw stopped or the pool changed. So use the planned size, and merge none after a change.
        planned = max(self.batches[0].size * self.rounds, _USUAL_LABELS * self.is_open_ended)
        return Design(
            price, evidence, merges_for=planned * (self.pools_evidence and not self.changes)
        )

    def sampling(self) -> str | None:
        """Return a sentence on how the triples were sampled, or None for a plain uniform draw."""
        if self.is_uniform:
            return None
        if self.precision:
            return "The labelled triples were chosen at random, in the way that the draw records."
        part = "group" if self.by else "part of the pool"
        return f"In each {part}, the triples that count are the first in a uniformly random order."

    def cost(self) -> str:
        """Return sentences on what departing from the planned sizes costs, or an empty string."""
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
                f"{self.size:,} is not a multiple of the first batch, {planned:,}, so an audit "
                f"counts the last {extra:,} triples among the unseen ones; {planned - extra:,} "
                "more would make them count. An audit that fits its threshold uses them all, as "
                "do certify and compare, but the limit is then wider."
            )
        elif any(sum(x.sizes) % x.sizes[0] for x in self.intakes):
            costs.append(
                "This size was not planned, so the limit must hold at every size, and is wider."
            )
        return " ".join(costs)

    def caveats(self) -> list[str]:
        """Return sentences on the chance that this limit or an earlier, related one is false."""
        found = []
        if self.number > 1:
            found.append(
                f"This is draw {self.number:,} from these triples, so its limit is computed at "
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
        """Return a sentence on any training triples left out, and one if several rounds share δ."""
        notes = []
        if self.is_left_out().any():
            known = self.ever_size - self.candidates()
            notes.append(
                f"{known:,} triples that the model was trained on are left out of the pool."
            )
        if self.rounds > 1:
            notes.append(
                f"The draw's {self.rounds} rounds share delta, so the limit holds whichever round "
                "you stop at."
            )
        return notes

    def to_json(self) -> str:
        """Return the draw as JSON text, stamped with its format."""
        return strict_json({**stamp("draw"), **self.model_dump()})


def scores_fingerprint(pool: Graph) -> str | None:
    """Return a hash of the pool's triples and scores (NaN as 0), or None if it has no scores."""
    return None if pool.scores is None else fingerprint(pool, np.nan_to_num(pool.scores))


def rounded_scores_fingerprint(pool: Graph) -> str | None:
    """Return a checksum of the scores' ranks and their first seven digits, or None without scores.

    Unlike the exact scores, both survive being read and written by pandas.
    """
    if pool.scores is None:
        return None
    scores = np.nan_to_num(pool.scores)
    _, ranks = np.unique(scores, return_inverse=True)
    with np.errstate(over="ignore"):
        return fingerprint(pool, ranks, scores.astype(np.float32))


def scores_changed(draw: Draw, pool: Graph) -> bool | None:
    """Return whether the pool's scores differ from the draw's, or None if the draw had no scores.

    A draw with a precision or a changed pool always gives False.
    """
    if draw.precision or draw.changes:
        return False  # its limits use the scores in the record, not the pool's
    if draw.scores_sha256 is None:
        return None
    if draw.scores_sha256 == scores_fingerprint(pool):
        return False
    rounded = draw.rounded_scores_sha256
    return rounded is None or rounded != rounded_scores_fingerprint(pool)
