"""Finding which other draws in a folder a new draw retries, and what they labelled false."""

from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path

import numpy as np

from ..claims.designs import ForRequirement
from ..claims.draw import Draw
from ..claims.draw_records import read_record, sheet_paths
from ..claims.kept_pool import Checksums, checksums, is_among
from ..claims.labels import read_sheet
from ..core.errors import InputError
from ..core.graph import FALSE, Graph, Ids, locate
from .draw_files import has_answers

_RULE = {"threshold", "lower_is_better"}
_QUESTION = _RULE | {
    *("pool_sha256", "rounded_scores_sha256", "left_out", "seed", "all_accepted"),
    *("delta", "rounds", "size"),
}


def records_in(folder: Path) -> dict[Path, Draw]:
    """Return the draws' records in a folder, by path.

    A damaged record is skipped, since the user did not ask about it.
    """

    def readable() -> Iterator[tuple[Path, Draw]]:
        """Yield the path and draw of each record, skipping those that cannot be read."""
        for path in sorted(folder.glob("*.draw.json")):
            try:
                yield path, read_record(path)
            except InputError:
                continue

    return dict(readable())


def _agree(draw: Draw, other: Draw, names: set[str]) -> bool:
    """Return whether two draws have equal values in all the named fields."""
    return all(getattr(draw, name) == getattr(other, name) for name in names)


def _asks_the_same(earlier: Draw, draw: Draw) -> bool:
    """Return whether two draws have the same pool, seed, size, rule and goal."""
    first, second = (x.goal.model_dump(exclude={"bet", "has_passed"}) for x in (earlier, draw))
    return _agree(earlier, draw, _QUESTION) and first == second and not earlier.changes


def _mostly_among(some: Checksums, others: Checksums) -> bool:
    """Return whether more than half of the checksums in `some` are in `others`."""
    return 2 * int(is_among(some, others).sum()) > len(some)


def _is_retried(earlier: Draw, draw: Draw, pool: Checksums) -> bool:
    """Return whether most of an earlier draw's undrawn triples are still in the pool."""
    if not earlier.checksums:
        return earlier.pool_sha256 == draw.pool_sha256
    is_undrawn = ~earlier.is_drawn() & ~earlier.is_left_out()
    return _mostly_among(earlier.kept_checksums()[is_undrawn], pool)


def _ends_series(earlier: Draw, draw: Draw, pool: Checksums) -> bool:
    """Return whether an earlier draw passed its gate, so that retries are counted afresh.

    Its gate must be at least as strict as the new draw's, with the same threshold and on mostly the
    same triples.
    """
    gate = earlier.goal
    if not (isinstance(gate, ForRequirement) and gate.has_passed and draw.require):
        return False
    is_as_strict = gate.require <= draw.require and earlier.delta <= draw.delta
    return (
        is_as_strict
        and _agree(earlier, draw, _RULE)
        and _mostly_among(pool, earlier.kept_checksums())
    )


def numbered(draw: Draw, others: Mapping[Path, Draw], graph: Graph, whole: Graph) -> Draw:
    """Return the new draw with its retry number, its ordinal in the folder and its salt set.

    The salt gives a retry its own random order even if it reuses a seed. `graph` holds the triples
    to draw from, and `whole` all the triples that the draw's question is about. If an unlabelled
    draw has the same seed, size and question, the new one is that same draw and not a retry.
    """
    ordinal = 1 + max((other.ordinal for other in others.values()), default=0)
    for path, other in others.items():
        if _asks_the_same(other, draw) and not has_answers(other, path, graph):
            return Draw.of(draw, ordinal=other.ordinal, number=other.number, salt=other.salt)
    pool = checksums(whole)
    retried = [other for other in others.values() if _is_retried(other, draw, pool)]
    since = max((x.ordinal for x in retried if _ends_series(x, draw, pool)), default=-1)
    number = 1 + max((x.number for x in retried if x.ordinal > since), default=0)
    salt = draw.salt ^ ordinal if retried and not draw.seed_was_fresh else draw.salt
    return Draw.of(draw, ordinal=ordinal, number=number, salt=salt)


def labelled_false_elsewhere(record: Path, pool: Graph) -> Ids:
    """Return the pool's rows that the other draws in a record's folder have labelled false."""
    is_false, of_pool = np.zeros(len(pool), bool), cache(lambda: checksums(pool))
    for path, other in records_in(record.parent).items():
        if path.name == record.name:
            continue
        own = np.zeros(len(pool), bool)
        if other.checksums and "n" in other.first_answers:  # its sheet may have another name now
            answers = zip(other.rows().tolist(), other.first_answers, strict=False)
            rows = [row for row, answer in answers if answer == "n"]
            own = is_among(of_pool(), other.kept_checksums()[rows])
        for sheet_path in dict.fromkeys(sheet_paths(other, path)):
            try:
                sheet = read_sheet(sheet_path, pool)
            except InputError:
                continue
            places = locate(sheet, pool)
            is_answered = (places >= 0) & (sheet.labels >= FALSE)
            own[places[is_answered]] = sheet.labels[is_answered] == FALSE
        is_false |= own
    return np.flatnonzero(is_false)
