"""Build a draw's record from the user's request: its first batch, and each later one."""

import json
import secrets
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..claims.designs import ByGroups, ForComparison, ForPrecision, ForRequirement, Goal, Plain
from ..claims.draw import (
    Draw,
    DrawnBatch,
    rounded_scores_fingerprint,
    scores_changed,
    scores_fingerprint,
)
from ..claims.draw_records import another_pool, read_draw, read_record
from ..claims.drawn import drawn_pool
from ..claims.kept_pool import CHECKSUM, SCORE, checksums, packed, packed_numbers
from ..claims.labels import has_label
from ..core.errors import InputError, command, option, option_name
from ..core.graph import Graph, Ids, Mask, fingerprint, places_in, subset
from ..core.options import DrawOptions
from ..core.randomness import salt_of
from ..core.records import refuse_unused
from ..files.draw_series import numbered, records_in
from ..readers.context import column_values
from ..sampling.walking import BUDGET, usual_size, with_first_batch, with_next_batch
from ..stats.sequential import labels_to_go
from ..stats.walk_planning import pilot_size
from .next_batch import batch_from, fresh_equivalent, with_batch, with_change, with_groups
from .options import SampleOptions
from .outlook import has_lost_too_many
from .pool import Pool

_SEED_BITS = 48  # small enough for spreadsheets and JSON readers, large enough not to repeat
_NEW_WALK = (
    "This starts a walk down the list: labels are now drawn from the best score downwards, and "
    "the earlier ones count as known. The certified list is shorter than the earlier one until "
    "the labels have come as far, so keep the facts that you have."
)
_OTHER_SCORES = (
    "The scores have changed since the first batch. If the model has learnt from its labels, more "
    "of this draw cannot certify it: draw afresh before you label."
)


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
        f"{option_name('size')} is missing: say how many triples to draw; {command('plan')} says "
        "how many you need"
    )


def _refuse_unused_goals(pool: Pool, request: SampleOptions) -> None:
    """Raise an error if an option was given that has no effect on this kind of draw."""
    unused = {"sheets": "the first batch needs no labels"}
    if not request.precision:
        unused["budget"] = f"it only plans the batches of a draw with {option('precision')}"
    if request.precision or request.require:
        unused |= {
            "rounds": "with a precision or a requirement you may stop at any time",
            "by": "the draw has another goal, a precision or a requirement",
        }
    if pool.known_agreements is not None:
        unused |= dict.fromkeys(("precision", "require", "by"), "the draw is to compare two models")
    refuse_unused(request, unused)


def _goal(pool: Pool, request: SampleOptions, size: int) -> Goal:
    """Return the record of the design that the request asks for, with a first batch of `size`."""
    if pool.known_agreements is not None:
        return ForComparison(known_agreements=pool.known_agreements)
    if request.precision:
        return ForPrecision(precision=request.precision, budget=max(request.budget or BUDGET, size))
    if request.by:
        values = column_values(pool.source, pool.graph, request.by)
        goal, groups = with_groups(ByGroups(by=request.by), values, pool.is_known, size)
        return ByGroups.of(goal, groups=groups)
    return ForRequirement(require=request.require) if request.require else Plain()


def first_draw(pool: Pool, request: SampleOptions, sheet: str, folder: Path) -> Draw:
    """Return a new draw with its first batch. Call it under the folder's writing lock."""
    _refuse_unused_goals(pool, request)
    graph, batch = pool.graph, DrawnBatch(size=_first_size(pool, request), sheet=sheet)
    _refuse_whole_pool(batch.size, pool)
    scores, left_out = rounded_scores_fingerprint(graph), packed(pool.is_known)
    rule = request.threshold, request.all_accepted, request.lower_is_better
    # A comparison needs no salt: a corrected model has other disagreements, and so a new order.
    is_of_one_model = pool.known_agreements is None
    has_salt = is_of_one_model and (scores or left_out)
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
        seed=secrets.randbits(_SEED_BITS) if request.seed is None else request.seed,
        salt=salt_of(json.dumps([scores, left_out, *rule]).encode()) if has_salt else 0,
        scores=packed_numbers(graph.scores, SCORE) if is_of_one_model else "",
        delta=request.delta,
        rounds=request.rounds,
        threshold=request.threshold,
        all_accepted=request.all_accepted or bool(request.precision),
        lower_is_better=request.lower_is_better,
        goal=_goal(pool, request, batch.size),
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
        raise InputError(
            f"{sheet} is an earlier batch of this draw; choose another name with {option('out')}"
        )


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
    is_comparison = isinstance(earlier.goal, ForComparison) or pool.known_agreements is not None
    if is_comparison or not earlier.checksums:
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
    is_gone = ~np.isin(np.arange(earlier.ever_size), rows) & ~earlier.is_left_out()
    if draw.require and has_lost_too_many(int((is_gone & ~earlier.is_drawn()).sum()), draw):
        notes.append(
            "So many unlabelled triples were deleted that further batches would not help. If this "
            "batch does not meet the requirement, you will need a fresh draw, so it is safer to "
            "make one now."
        )
    fresh, asked = fresh_equivalent(draw, graph), draw.size - earlier.size
    if fresh <= max(asked, earlier.batches[0].size / 4):
        notes.append(
            f"A fresh draw would now be cheaper: about {fresh:,} labels would give as tight a "
            "limit, if a tenth of the triples are wrong."
        )
    return draw, notes


def _with_precision_batch(
    earlier: Draw, record: Path, pool: Pool, request: SampleOptions, sheet: str
) -> tuple[Draw, list[str]]:
    """Return a draw for a precision with its next batch, planned from its labels, and any notes."""
    so_far = drawn_pool(pool.graph, DrawOptions(draw=record, sheets=request.sheets))
    unlabelled = int(so_far.walk().is_open.sum())
    usual = usual_size(earlier.with_goal(budget=request.budget or earlier.walk_plan.budget))
    size = request.size or max(1, min(usual, unlabelled - 1))
    _refuse_whole_pool(pool.size - unlabelled + size, pool)
    notes = [] if earlier.walk_plan.budget else [_NEW_WALK]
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
            f"{gone:,} of the drawn triples have been deleted. They cannot be labelled, so they "
            "count as unsure; after many deletions a fresh draw gives a tighter limit."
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
