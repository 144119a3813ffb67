"""How far labels go under each goal, through the public functions, as medians over seeds."""

import argparse
import statistics
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit

import pacbound
from benchmarks.candidates import Triple, fill_in
from pacbound.core.graph import Scores, subset
from pacbound.report.markdown import markdown_table

# A list's size, and the chance that a triple is false, from its place between 0 and 1.
SHAPES: dict[str, tuple[int, Callable[[Scores], Scores]]] = {
    "Gets worse gradually": (5_000, lambda x: expit(7 * x - 4.5)),
    "Good for a third, then false": (8_000, lambda x: 0.01 + 0.9 * expit(25 * (x - 0.3))),
    "Gets worse slowly": (4_000, lambda x: 0.01 + 0.25 * x),
    "5% false throughout": (5_000, lambda x: 0.03 + 0.04 * x),
    "Good for an eighth": (10_000, lambda x: 0.015 + 0.8 * expit(40 * (x - 0.12))),
    "Good for 2%": (20_000, lambda x: 0.02 + 0.93 * expit(600 * (x - 0.02))),
    "Its top 2% is poor": (6_000, lambda x: np.where(x < 0.02, 0.4, expit(6 * x - 5))),
    "1% false throughout": (5_000, lambda x: np.full(len(x), 0.01)),
    "99.6% true for a sixth": (6_000, lambda x: 0.004 + 0.9 * expit(80 * (x - 0.19))),
}
PRECISIONS = {"99.6% true for a sixth": 0.95}


@dataclass(frozen=True)
class Pool:
    graph: pacbound.Graph
    truth: dict[Triple, bool]

    @classmethod
    def of(cls, is_true: Sequence[bool], groups: Sequence[int] | None = None) -> "Pool":
        """The best score comes first."""
        size = len(is_true)
        relations = [0] * size if groups is None else groups
        triples = [(f"h{i}", f"r{group}", "t") for i, group in enumerate(relations)]
        graph = replace(pacbound.read_graph(triples), scores=-np.arange(size, dtype=float))
        return cls(graph, dict(zip(triples, map(bool, is_true), strict=True)))

    def best_cutoff(self, precision: float) -> int:
        assert self.graph.scores is not None
        ranked = self.graph.names(np.argsort(-self.graph.scores))
        shares = np.cumsum([self.truth[x] for x in ranked]) / np.arange(1, len(ranked) + 1)
        return int(np.flatnonzero(shares >= precision).max(initial=-1)) + 1


def flat(size: int, error: float) -> list[bool]:
    return (np.random.default_rng(0).permutation(size) >= error * size).tolist()


def batches(pool: Pool, folder: str, **first: Any) -> Callable[[int | None], Path]:
    """A function that draws and labels the next batch, and returns the draw's record."""
    records: list[Path] = []

    def add(size: int | None) -> Path:
        options = {"extend": records[0]} if records else first
        drawn = pacbound.sample(pool.graph, size, Path(folder, f"{len(records)}.csv"), **options)
        fill_in(drawn.sheet, pool.truth)
        records.append(drawn.record)
        return drawn.record

    return add


def one_sheet(pool: Pool, size: int, **options: Any) -> pacbound.Result:
    with tempfile.TemporaryDirectory() as folder:
        return pacbound.audit(pool.graph, draw=batches(pool, folder, **options)(size))


def walked(pool: Pool, precision: float, seed: int, budget: int, stops: Sequence[int]) -> list[int]:
    """Return the number of facts after each of these numbers of labels, in the usual batches."""
    counts = []
    with tempfile.TemporaryDirectory() as folder:
        add = batches(pool, folder, precision=precision, budget=budget, seed=seed)
        for labels in (0, *range(100, stops[-1] + 1, 50)):
            record = add(None)
            if labels in stops:
                result = pacbound.audit(pool.graph, draw=record)
                assert result.sizes.checked == labels
                counts.append(len(result.accepted()))
    return counts


def precision_row(name: str, pool: Pool, precision: float, seeds: int, goes_on: bool) -> list[str]:
    """With `goes_on`, a last column has the walk for 300 labels after 700 more."""
    runs = []
    for seed in range(seeds):
        first, *extended = walked(pool, precision, seed, 300, (300, 1_000)[: 1 + goes_on])
        single = len(one_sheet(pool, 300, precision=precision, seed=seed).accepted())
        planned = walked(pool, precision, seed, 1_000, [1_000])
        runs.append([first, *planned, single, pool.best_cutoff(precision), *extended])
    medians = map(statistics.median, zip(*runs, strict=True))
    return [name, f"{precision:.0%}", *(f"{count:,.0f}" for count in medians)]


_COLUMNS = "List", "Precision", "300 labels", "1,000 labels", "One sheet of 300", "Best cutoff"


def on_shapes(seeds: int) -> str:
    def pool_of(size: int, error: Callable[[Scores], Scores]) -> Pool:
        return Pool.of(
            (np.random.default_rng(0).random(size) >= error(np.arange(size) / size)).tolist()
        )

    rows = (
        precision_row(name, pool_of(*shape), PRECISIONS.get(name, 0.9), seeds, goes_on=False)
        for name, shape in SHAPES.items()
    )
    return markdown_table(_COLUMNS, rows)


def on_table(path: Path, truth: str, seeds: int) -> str:
    """`truth` is the column with the true labels, or a graph that has them, such as codex-s."""
    if truth in path.read_text("utf-8").partition("\n")[0].split(","):
        graph = labelled = pacbound.read_graph(path, columns=f"label={truth}")
    else:
        graph, labelled = pacbound.read_graph(path), pacbound.read_graph(truth)
    known: dict[Triple, bool] = dict(
        zip(labelled.names(), (labelled.labels == 1).tolist(), strict=True)
    )
    pool = Pool(replace(pacbound.read_graph(graph.names()), scores=graph.scores), known)
    rows = (precision_row(path.stem, pool, x, seeds, goes_on=True) for x in (0.9, 0.95))
    return markdown_table((*_COLUMNS, "300, then 700 more"), rows)


def until_done(seeds: int) -> str:
    def labels(pool: Pool, seed: int) -> int:
        with tempfile.TemporaryDirectory() as folder:
            add, size = batches(pool, folder, require=0.1, seed=seed), None
            while size != 0:
                result = pacbound.audit(pool.graph, draw=add(size))
                size = result.next_batch
        return result.sizes.checked

    rows = []
    for error in (0.01, 0.02, 0.05, 0.2):
        pool = Pool.of(flat(5_000, error))
        planned = (pacbound.plan(0.1, error, 5_000, rounds=x).labels for x in (1, 10))
        counts = statistics.median(labels(pool, seed) for seed in range(seeds)), *planned
        rows.append([f"{error:.0%}", *(f"{x:,.0f}" if x else "" for x in counts)])
    return markdown_table(("True error", "Until settled", "One planned round", "Ten"), rows)


def after_growth(seeds: int) -> str:
    grown, found = Pool.of(flat(5_500, 0.1)), []
    first = subset(grown.graph, slice(5_000))
    for seed in range(seeds):
        with tempfile.TemporaryDirectory() as folder:
            old = pacbound.sample(first, 300, Path(folder, "old.csv"), seed=seed, all_accepted=True)
            new = pacbound.sample(grown.graph, out=Path(folder, "new.csv"), extend=old.record)
            for drawn in (old, new):
                fill_in(drawn.sheet, grown.truth)
            kept = pacbound.audit(grown.graph, draw=old.record)
        fresh = one_sheet(grown, 300, seed=seed, all_accepted=True)
        found.append((len(new.triples), *(x.certificate.unseen_limit for x in (kept, fresh))))
    labels, *limits = map(statistics.median, zip(*found, strict=True))
    header = "New labels", "Limit", "With 300 fresh labels"
    return markdown_table(header, [[f"{labels:.0f}", *(f"{x:.1%}" for x in limits)]])


def by_groups(seeds: int) -> str:
    """Ten relations, each half as large as the one before."""
    groups = np.repeat(np.arange(10), 25_600 // 2 ** np.arange(10))
    pool, rows = Pool.of(flat(len(groups), 0.05), groups.tolist()), []
    for name, goal in (("Uniform", {}), ("By relation", {"by": "relation"})):
        found = []
        for seed in range(seeds):
            result = one_sheet(pool, 500, seed=seed, all_accepted=True, **goal)
            assert result.breakdown
            parts = result.groups or result.breakdown.relations
            worst = max(part.unseen_limit for part in parts)
            found.append((len(parts), worst, result.certificate.unseen_limit))
        count, *limits = map(statistics.median, zip(*found, strict=True))
        rows.append([name, f"{count:.0f}", *(f"{x:.1%}" for x in limits)])
    return markdown_table(("Draw", "Groups", "Widest limit of one", "Limit of all"), rows)


TABLES = {"shapes": on_shapes, "require": until_done, "growth": after_growth, "groups": by_groups}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", help=f"{', '.join(TABLES)}, or a CSV file of scored candidates")
    parser.add_argument("--truth", default="truth", help="its column of true labels, or a graph")
    parser.add_argument("--seeds", type=int, default=30)
    given = parser.parse_args()
    if given.table in TABLES:
        print(TABLES[given.table](given.seeds))
    else:
        print(on_table(Path(given.table), given.truth, given.seeds))


if __name__ == "__main__":
    main()
