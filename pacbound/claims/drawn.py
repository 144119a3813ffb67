"""Combine a pool with the labels of its recorded draw, and the assumptions that they need."""

import contextlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.errors import InputError, command, option, option_name, shown
from ..core.graph import (
    UNLABELLED,
    UNSURE,
    Graph,
    Ids,
    Mask,
    Scores,
    locate,
    marked_as_training,
    noted,
    subset,
)
from ..core.merging import refuse_overlap
from ..core.migrate import batches_before
from ..core.options import DrawOptions
from ..core.splits import in_order
from ..readers.context import column_values
from ..stats.walk import Walk
from .draw import Draw, scores_changed
from .draw_records import read_draw, read_record, record_path, sheet_paths
from .guards import refuse_marked
from .kept_pool import with_deleted
from .labels import (
    answers_in_pool,
    answers_of,
    first_answers_in,
    has_label,
    read_sheet,
    refuse_doubtful_labels,
    reversed_rows,
    with_answers,
)
from .log import Assumption, Basis, on_word
from .reasons import Code, Reason

_OLD_SEED = on_word("no earlier draw from this pool had the same seed")
_ONE_FOLDER = on_word("no earlier draw from these triples is in another folder, or was deleted")
_BY_FUNCTION = on_word("the function's verdicts are right", before="A function gave the labels.")


@dataclass(frozen=True, eq=False)
class Drawn:
    """A pool together with its draw, and the labels that came back for the drawn triples.

    `pool` lacks the known facts, and has labels on the drawn rows alone. It keeps any drawn triple
    that has since been deleted, which `is_deleted` marks. `rows` gives each of the pool's rows its
    number in the draw.

    `scores_changed` is None if the draw recorded no scores. `files` are the record and its sheets.
    `answers` are the labels, in the format of `Draw.first_answers`. `batches` is how many batches
    the record had before `as_planned` left any out.
    """

    pool: Graph
    draw: Draw
    scores_changed: bool | None
    files: tuple[Path, ...]
    answers: str
    premises: tuple[Assumption, ...]
    rows: Ids
    is_deleted: Mask
    batches: int

    def places_of(self, rows: Ids) -> Ids:
        """Convert row numbers of the draw to positions in `pool`."""
        return np.searchsorted(self.rows, rows)

    def spread(self, values: NDArray[Any], missing: object) -> NDArray[Any]:
        """Expand one value per row of `pool` to one per row of the draw, filling in `missing`."""
        whole = np.full(self.draw.ever_size, missing, values.dtype)
        whole[self.rows] = values
        return whole

    def as_planned(self) -> "Drawn":
        """Return a copy whose draw is cut back to a planned size, as `Draw.as_planned` does."""
        return replace(self, draw=self.draw.as_planned())

    def counted_places(self) -> Ids:
        """Return the pool's rows whose labels count for a limit."""
        return np.flatnonzero(self.draw.is_drawn()[self.rows])

    def walk(self) -> Walk:
        """Return the state of the draw's walk, given the pool's labels and its deleted triples."""
        labels = self.spread(self.pool.labels, UNLABELLED)
        return self.draw.walk(labels, self.spread(~self.is_deleted, False))

    def present_members(self, group: str) -> Mask:
        """Return which of the draw's rows are in a group at present.

        The pool's grouping column decides where it has a known value, and the record otherwise.
        """
        members, place = self.draw.members(group), self.draw.grouping.group_names.index(group)
        for row, groups in self._present_groups.items():
            members[row] = place in groups
        return members

    @cached_property
    def _present_groups(self) -> dict[int, set[int]]:
        """The groups of each row that has a known value in the pool's grouping column."""
        try:
            values = column_values(self.pool, self.pool, self.draw.by or "")
        except InputError:
            return {}
        group_of = self.draw.grouping.group_of()
        found = zip(self.rows.tolist(), values, strict=True)
        known = {row: {group_of[x] for x in own if x in group_of} for row, own in found}
        return {row: groups for row, groups in known.items() if groups}

    def kept_scores(self) -> Scores:
        """Return the score that the draw recorded for each row of `pool`, or NaN if it had none."""
        return self.draw.kept_scores()[self.rows]

    def breach(self, options: DrawOptions) -> Reason | None:
        """Return why nothing is proven if the draw repeats one with known labels, or else None."""
        if not self.draw.repeats or options.assume_frozen:
            return None
        return Reason(Code.REPEATED_SEED, {"earlier": self.draw.repeats})


def refuse_uneven(options: DrawOptions) -> None:
    """Raise an error if the draw is not uniform. Only an audit can use such a draw."""
    if options.draw and not read_record(record_path(options.draw)).is_uniform:
        raise InputError(
            f"{options.draw} is no uniform draw from one pool: it was made for a precision or by "
            f"groups, or its pool has changed. Use it with {command('audit')}, or draw afresh"
        )


def unused_without_draw(options: DrawOptions) -> dict[str, str]:
    """Return the options that have no effect because no draw was given, each with the reason."""
    words = () if options.draw else ("assume_frozen", "assume_corrections")
    return dict.fromkeys(words, "it applies only to a recorded draw")


def _known_facts(pool: Graph, draw: Draw) -> Mask:
    """Return which rows are known facts, to be left out of the pool.

    If the draw did not leave them out itself, it is still uniform among the other triples.
    """
    return draw.is_left_out() if draw.heeds_training_marks else marked_as_training(pool)


def _answers_in_data(data: Graph, pool: Graph, whole: Draw) -> Graph:
    """Return the rows of `data` that are drawn triples.

    Raise an error if `data` holds a candidate that was not drawn, since that must stay unseen.
    """
    rows = locate(data, pool)
    is_known = _known_facts(pool, whole)
    is_candidate, is_drawn = (rows >= 0) & ~is_known[rows], np.isin(rows, whole.rows())
    undrawn = subset(data, is_candidate & ~is_drawn)
    refuse_overlap(undrawn, pool, "they were not drawn, so they must be unseen; remove them")
    answers = replace(subset(data, is_candidate), notes=())
    if len(answers) == len(data):
        refuse_doubtful_labels(data, "if it is a sheet, put its header back")
    return answers


def _as_it_stood(whole: Draw, is_known: Mask, basis: Basis | None) -> Draw:
    """Return the draw without the batches that came after a saved result."""
    if basis is None:
        return whole
    if basis.batches or whole.changes:
        last = whole.changes[-1] if whole.changes else None
        count = basis.batches or (last.batches + last.takes_one_batch if last else 0)
        changes = whole.changes[: basis.changes] if basis.batches else whole.changes
        return Draw.of(whole, batches=whole.batches[:count], changes=changes)
    sizes = [batch.size for batch in whole.batches]
    count = batches_before(basis.unseen, ~is_known, whole.rows(), sizes)
    return Draw.of(whole, batches=whole.batches[:count])


def _without_reversals(labelled: Graph, draw: Draw) -> Graph:
    """Mark as unsure each label that was reversed after a result was computed from it.

    People tend to recheck only the model's errors. That favours the model, and no share of δ can
    make up for it.
    """
    rows = reversed_rows(labelled, draw)
    if not len(rows):
        return labelled
    labels = labelled.labels.copy()
    labels[rows] = UNSURE
    return noted(
        replace(labelled, labels=labels),
        f"{len(rows):,} labels were reversed after a result was seen, first that of "
        f"{shown(labelled.names(rows[:1])[0])}. They count as unsure, since a second opinion on "
        "the errors alone favours the model. If the new ones are right, "
        f"run {command('audit')} with {option('assume_corrections', True)}.",
    )


def _other_batches(
    named: Sequence[Path], read: Callable[[Iterable[Path]], list[Graph]], given: list[Graph]
) -> list[Graph]:
    """Read the sheets that the record names, as far as the `given` sheets do not replace them.

    If sheets are given, only the filled sheets that share no triple with them are returned.
    """
    if not given:
        return read(filter(Path.exists, named))
    found = []
    for path in dict.fromkeys(named):
        with contextlib.suppress(InputError):  # a given sheet may replace an unreadable one
            (sheet,) = read([path])
            if has_label(sheet).any() and all((locate(sheet, x) < 0).all() for x in given):
                found.append(sheet)
    # If every batch already has a filled sheet, the given sheets replace none of them. They are
    # then used alone, so that a sheet from another draw is noticed.
    return found if len(found) < len(set(named)) else []


def drawn_pool(candidates: Graph, options: DrawOptions, data: Graph | None = None) -> Drawn:
    """Return the pool with its draw's labels so far. The graph `data` may hold some of them."""
    drawn = pool_at_stage(candidates, options, data, None)
    refuse_marked(drawn.pool, "they were not marked when the pool was sampled, so draw afresh")
    return drawn


def pool_at_stage(
    candidates: Graph, options: DrawOptions, data: Graph | None, basis: Basis | None
) -> Drawn:
    """Return the pool with its draw as it stood for a saved result's `basis`, or else as it is."""
    assert options.draw
    pool = in_order(candidates)
    changed = InputError(
        f"{pool.name} has changed since this result; name a copy of the earlier pool with "
        f"{option('data')}"
    )
    whole = read_draw(options.draw, pool, changed if basis else None)
    if "delta" in options.model_fields_set and options.delta != whole.delta:
        raise InputError(
            f"{option_name('delta')} was fixed at {whole.delta:g} by the draw, got "
            f"{options.delta:g}; omit it"
        )
    is_known = _known_facts(pool, whole)
    draw = _as_it_stood(whole, is_known, basis)
    if draw.present_sha256 != whole.present_sha256:
        raise changed
    spelt_as, named = pool if data is None else data, sheet_paths(draw, options.draw)

    def read(paths: Iterable[Path]) -> list[Graph]:
        return [read_sheet(path, spelt_as, options.sheet_reading) for path in dict.fromkeys(paths)]

    sheets = read(options.sheets)
    if not options.sheets or not basis or basis.reads_other_sheets:
        sheets += _other_batches(named, read, sheets)
    is_present = np.ones(len(pool), bool)
    if draw.changes:
        pool, is_present = with_deleted(pool, draw.kept_checksums(), sheets)
        if pool.scores is not None:
            pool = replace(pool, scores=np.where(is_present, pool.scores, draw.kept_scores()))
    own = answers_in_pool(pool, whole)
    others = [own] if data is None else [own, _answers_in_data(data, pool, whole)]
    labelled = with_answers(pool, draw, sheets, others, first_answers_in(draw, ~is_present))
    labelled = noted(labelled, *draw.notes(), *own.notes)
    if cost := draw.cost():
        labelled = noted(labelled, cost)
    answers = answers_of(labelled, draw)
    premises = [_ONE_FOLDER] if draw.seed_was_fresh else [_ONE_FOLDER, _OLD_SEED]
    if not options.assume_corrections:
        labelled = _without_reversals(labelled, draw)
    elif corrected := len(reversed_rows(labelled, draw)):
        premises.append(on_word(f"the {corrected:,} labels reversed after a result are now right"))

    if count := int((is_known & ~draw.is_left_out()).sum()):
        labelled = noted(
            labelled, f"{count:,} triples marked in_training are left out of the pool."
        )
    if draw.is_labelled_by_function:
        premises.append(_BY_FUNCTION)
    rows = np.flatnonzero(~is_known & (is_present | draw.is_drawn()))
    labelled = subset(labelled, rows)
    files = record_path(options.draw), *sheet_paths(whole, options.draw), *options.sheets
    has_changed = scores_changed(draw, pool)
    return Drawn(
        labelled,
        draw,
        has_changed,
        files,
        answers,
        tuple(premises),
        rows,
        ~is_present[rows],
        len(draw.batches),
    )
