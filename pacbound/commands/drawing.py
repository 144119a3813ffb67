"""Build a draw's record from the user's request: its first batch, and each later one."""

import json
import secrets
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import model_validator

from ..claims.draw import (
    Draw,
    DrawnBatch,
    Rounds,
    another_pool,
    packed,
    read_draw,
    read_record,
    rounded_scores_fingerprint,
    scores_changed,
    scores_fingerprint,
)
from ..claims.drawn import drawn_pool
from ..claims.kept_pool import CHECKSUM, GROUP, SCORE, checksums, packed_numbers
from ..claims.labels import has_label
from ..core.errors import InputError, command, option, option_name
from ..core.graph import Data, Graph, Ids, Mask, fingerprint, places_in, subset
from ..core.options import DrawOptions, RuleOptions, TwoRules
from ..core.randomness import salt_of
from ..core.records import Delta, OpenShare, Seed, Size, refuse_unused
from ..files.draw_series import numbered, records_in
from ..readers.context import column_values
from ..sampling.next_batch import (
    batch_from,
    fresh_equivalent,
    grouping,
    with_batch,
    with_change,
)
from ..sampling.walking import BUDGET, usual_size, with_first_batch, with_next_batch
from ..stats.sequential import labels_to_go
from ..stats.walk_planning import pilot_size

_SEED_BITS = 48  # small enough for spreadsheets and JSON readers, large enough not to repeat
_NEW_WALK = (
    "This starts a walk down the list, in which the earlier labels are known triples. Its list is "
    "shorter than the earlier one until it has come as far, so keep the facts that you have."
)
_OTHER_SCORES = (
    "The scores have changed since the first batch. If the model has learnt from its labels, more "
    "of this draw cannot certify it: draw afresh before you label."
)


class Goal(RuleOptions):
    """The settings that the first batch fixes for the whole draw."""

    heading = "The draw"

    precision: OpenShare | None = None
    """Certify as long a top of the list as the labels can, at this precision, such as 90%."""
    require: OpenShare | None = None
    """Label until it is settled whether the error is at most this, such as 5%."""
    seed: Seed | None = None
    """Repeat a draw. By default each one is new."""
    delta: Delta = 0.05
    """The chance that the later limit fails."""

    @model_validator(mode="after")
    def _one_goal(self) -> Self:
        if self.precision and self.require:
            raise ValueError(f"choose {option('precision')} or {option('require')}, not both")
        if self.precision and self.threshold is not None:
            raise ValueError(f"{option('precision')} finds the cutoff; omit {option('threshold')}")
        return self


class Request(Goal, TwoRules):
    heading = Goal.heading

    by: str | None = None
    """Spread the labels over the values of this column, or over relation, for a limit on each."""
    budget: Size | None = None
    """For a precision: how many labels you expect to give in all. By default 300."""
    rounds: Rounds = 1
    """How many equal batches you may label. They share delta."""

    def fixed(self) -> dict[str, Any]:
        """Return the options that the user gave and that a draw's record stores."""
        names = Request.model_fields.keys() - {"second_threshold", "budget"}
        return self.model_dump(include=names, exclude_unset=True, exclude_none=True)


class SampleOptions(Request):
    heading = "The sheet"

    size: Size | None = None
    """How many triples to draw."""
    out: Path = Path("sample.csv")
    """The sheet to label: .csv or .xlsx. A new record goes beside it."""
    extend: Path | None = None
    """Add a batch to this draw's record, or follow its pool through a change."""
    sheets: tuple[Path, ...] = ()
    """To extend a draw for a precision: its filled sheets, if they came back under other names."""
    show: str | tuple[str, ...] | None = None
    """The pool's other columns to put on the sheet, as in evidence,source."""
    overwrite: bool = False
    """Replace an existing sheet, unless it is an input or has labels."""


@dataclass(frozen=True, eq=False)
class Pool:
    """The triples to draw from, with how they were read and which are training triples.

    `graph` is in canonical order. `source` is what it was read from, and `readings` has the reading
    options by file name. `is_known` marks the triples that the model was trained on.

    When two models are compared, `graph` holds only their disagreements. `answered` then holds all
    the triples that the models answer, and `known_agreements` counts the training triples on which
    they agree. Otherwise both are None.
    """

    graph: Graph
    source: Data
    readings: dict[str, dict[str, Any]]
    is_known: Mask
    known_agreements: int | None = None
    training: Graph | None = None
    keeps_literals: bool = False
    answered: Graph | None = None

    @property
    def size(self) -> int:
        """The number of triples that the model was not trained on."""
        return int((~self.is_known).sum())


def fresh_seed() -> int:
    return secrets.randbits(_SEED_BITS)


def _refuse_whole_pool(size: int, pool: Pool) -> None:
    """Raise an error if a draw of this size would leave no triple unseen."""
    if size >= pool.size:
        kind = "triples that the model was not trained on" if pool.is_known.any() else "triples"
        raise InputError(
            f"a draw of {size:,} leaves none of the {pool.size:,} {kind} unseen; "
            "draw fewer, or label them all and count the errors"
        )


def _first_size(pool: Pool, request: SampleOptions) -> int:
    """Return the size of the first batch: the one given, or else one that suits the goal."""
    if request.size:
        return request.size
    if request.precision:
        return max(1, min(pilot_size(request.budget or BUDGET), pool.size - 1))
    if request.require:
        return max(1, labels_to_go(np.empty(0, bool), pool.size, request.require, request.delta))
    raise InputError(
        f"{option_name('size')} is missing: say how many triples to draw; {command('plan')} helps"
    )


def _refuse_unused_goals(pool: Pool, request: SampleOptions) -> None:
    """Raise an error if an option was given that has no effect on this kind of draw."""
    unused = {"sheets": "the first batch needs no labels"}
    if not request.precision:
        unused["budget"] = f"it plans the batches of a {option('precision')}"
    if request.precision or request.require:
        unused |= {"rounds": "you may stop at any time", "by": "the draw has another goal"}
    if pool.known_agreements is not None:
        unused |= dict.fromkeys(("precision", "require", "by"), "the draw is to compare two models")
    refuse_unused(request, unused)


def first_draw(pool: Pool, request: SampleOptions, sheet: str, folder: Path) -> Draw:
    """Return a new draw with its first batch. Call it under the folder's writing lock."""
    _refuse_unused_goals(pool, request)
    graph, batch = pool.graph, DrawnBatch(size=_first_size(pool, request), sheet=sheet)
    _refuse_whole_pool(batch.size, pool)
    scores, left_out = rounded_scores_fingerprint(graph), packed(pool.is_known)
    rule = request.threshold, request.all_accepted, request.lower_is_better
    more: dict[str, object] = {"known_agreements": pool.known_agreements, "is_comparison": True}
    # A comparison needs no salt: a corrected model has other disagreements, and so a new order.
    if pool.known_agreements is None:
        salt = salt_of(json.dumps([scores, left_out, *rule]).encode()) if scores or left_out else 0
        more = {"salt": salt, "scores": packed_numbers(graph.scores, SCORE)}
    if request.by:
        values = column_values(pool.source, graph, request.by)
        groups, listed = grouping(values, pool.is_known, batch.size)
        more |= {"groups": packed_numbers(groups, GROUP), **listed}
    if request.precision:
        more |= {"all_accepted": True, "budget": max(request.budget or BUDGET, batch.size)}
    draw = Draw(
        pool_sha256=fingerprint(graph),
        pool_size=len(graph),
        scores_sha256=scores_fingerprint(graph),
        rounded_scores_sha256=scores,
        seed_was_fresh=request.seed is None,
        batches=(batch,),
        left_out=left_out,
        labelled_before=packed(has_label(graph)),
        checksums=packed_numbers(checksums(graph), CHECKSUM),
        readings=pool.readings,
        keeps_literals=pool.keeps_literals,
        **{
            "seed": fresh_seed(),
            "delta": request.delta,
            "rounds": request.rounds,
            **request.fixed(),
            **more,
        },
    )
    draw = numbered(draw, records_in(folder), graph, pool.answered or graph)
    if draw.precision:
        return with_first_batch(draw, batch.size, sheet)
    undrawn = replace(draw.intakes[0], batches=())
    return Draw.of(draw, batches=batch_from(draw, undrawn, batch.size, sheet))


def refuse_other_settings(earlier: Draw, request: SampleOptions, sheet: str | None) -> None:
    """Raise an error if the request conflicts with the draw that it extends.

    It may not change a setting that the first batch fixed, give an option that has no effect, or
    reuse the name of an earlier sheet.
    """
    for name, value in request.fixed().items():
        if value != getattr(earlier, name):
            raise InputError(
                f"{option_name(name)} was fixed at {getattr(earlier, name)} by the first draw; "
                "omit it"
            )
    if not earlier.precision:
        reason = "this draw's next batch does not depend on its labels"
        refuse_unused(request, dict.fromkeys(("sheets", "budget"), reason))
    if sheet in [batch.sheet for batch in earlier.batches]:
        raise InputError(f"{sheet} is an earlier batch of this draw; choose another name")


def _refuse_other_training(earlier: Draw, is_known: Mask, rows: Ids | slice) -> None:
    """Raise an error if the model now has training triples that the draw did not leave out."""
    if earlier.heeds_training_marks and (is_known & ~earlier.is_left_out()[rows]).any():
        raise InputError(
            "the model's training triples are not those that the first draw left out, so it is "
            "another model; draw afresh"
        )


def _after_pool_change(
    earlier: Draw, record: Path, pool: Pool, size: int | None, sheet: str
) -> tuple[Draw, list[str]]:
    """Return the draw updated for a pool that has gained or lost triples, and notes on that."""
    graph = pool.graph
    if not earlier.checksums or earlier.is_comparison or pool.known_agreements is not None:
        raise another_pool(earlier, record, graph)
    rows = places_in(checksums(graph), earlier.kept_checksums())
    if not (kept := int((rows >= 0).sum())):
        raise InputError(f"{graph.name} has no triple of the pool of {record}; sample it afresh")
    _refuse_other_training(earlier, pool.is_known[rows >= 0], rows[rows >= 0])
    values = column_values(pool.source, graph, earlier.by) if earlier.by else ()
    draw = with_change(earlier, graph, pool.is_known, values, size, sheet)
    notes = [
        f"The pool has changed: {len(graph) - kept:,} triples are new, and "
        f"{earlier.ever_size - kept:,} earlier ones are gone in all. The labels so far still count."
    ]
    if draw.precision:
        return draw, notes
    fresh, asked = fresh_equivalent(draw, graph), draw.size - earlier.size
    if fresh <= max(asked, earlier.batches[0].size / 4):
        notes.append(
            f"A fresh draw has become the better buy: about {fresh:,} labels would give as tight a "
            "limit, if a tenth is wrong."
        )
    return draw, notes


def _with_precision_batch(
    earlier: Draw, record: Path, pool: Pool, request: SampleOptions, sheet: str
) -> tuple[Draw, list[str]]:
    """Return a draw for a precision with its next batch, planned from its labels, and any notes."""
    so_far = drawn_pool(pool.graph, DrawOptions(draw=record, sheets=request.sheets))
    unlabelled = int(so_far.walk().is_open.sum())
    usual = usual_size(Draw.of(earlier, budget=request.budget or earlier.budget))
    size = request.size or max(1, min(usual, unlabelled - 1))
    _refuse_whole_pool(pool.size - unlabelled + size, pool)
    notes = [] if earlier.budget else [_NEW_WALK]
    return with_next_batch(so_far, size, request.budget, sheet), notes


def extended(
    record: Path, pool: Pool, request: SampleOptions, sheet: str, may_share_sheet: bool = False
) -> tuple[Draw, list[str]]:
    """Return the draw with a further batch, or after a change of its pool, and any notes."""
    earlier, graph = read_record(record), pool.graph
    refuse_other_settings(earlier, request, None if may_share_sheet else sheet)
    if earlier.present_sha256 != fingerprint(graph):
        return _after_pool_change(earlier, record, pool, request.size, sheet)
    earlier = read_draw(record, graph)
    rows = places_in(checksums(graph), earlier.kept_checksums()) if earlier.changes else slice(None)
    _refuse_other_training(earlier, pool.is_known, rows)
    if earlier.precision:
        return _with_precision_batch(earlier, record, pool, request, sheet)
    if not earlier.changes:
        _refuse_whole_pool(earlier.size + (request.size or earlier.batches[0].size), pool)
    draw = with_batch(earlier, request.size, sheet)
    if not (~draw.is_drawn() & ~draw.is_left_out())[rows].any():
        _refuse_whole_pool(pool.size, pool)
    notes = [_OTHER_SCORES] if graph.scores is not None and scores_changed(earlier, graph) else []
    if gone := draw.size - earlier.size - len(batch_of(draw, graph, sheet)):
        notes.append(
            f"{gone:,} of the triples that came up have been deleted. They cannot be labelled, so "
            "they count as unsure; after many deletions a fresh draw gives a tighter limit."
        )
    return draw, notes


def batch_of(draw: Draw, graph: Graph, sheet: str) -> Graph:
    """Return the triples that were drawn for a sheet and are still in the pool.

    There are none if the pool has only lost triples, since that draws no new batch.
    """
    size = sum(batch.size for batch in draw.batches if batch.sheet == sheet)
    rows = draw.rows()[draw.size - size :]
    if draw.changes:
        rows = places_in(draw.kept_checksums()[rows], checksums(graph))
    return subset(graph, rows[rows >= 0])
