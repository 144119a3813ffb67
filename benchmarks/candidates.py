"""The limit for a list of candidates of which a few are labelled, as the median of some draws."""

import argparse
import csv
import statistics
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

import pacbound
from pacbound.core.negatives import Negatives
from pacbound.core.numbers import limit_text, share_text
from pacbound.core.splits import labelled_pool
from pacbound.report.markdown import markdown_table

Triple = tuple[str, ...]


@dataclass(frozen=True)
class Case:
    """The graph of facts, which may be empty, and the truth of each candidate."""

    facts: list[Triple]
    truth: dict[Triple, bool]


def published_split(name: str, negatives: Negatives = "uniform", with_graph: bool = True) -> Case:
    """The facts are the true training triples, and the candidates are all the other parts."""
    pool, _ = labelled_pool(pacbound.read_graph(name), negatives, seed=0)
    assert pool.source.in_train is not None
    rows = list(zip(pool.names(), pool.labels == 1, pool.source.in_train & with_graph, strict=True))
    return Case(
        [triple for triple, is_true, in_train in rows if in_train and is_true],
        {triple: bool(is_true) for triple, is_true, in_train in rows if not in_train},
    )


CASES: dict[str, Callable[[], Case]] = {
    "codex-s": partial(published_split, "codex-s"),
    "kinships": partial(published_split, "kinships"),
    "kinships-plausible": partial(published_split, "kinships", "plausible"),
    "nations-plausible": partial(published_split, "nations", "plausible"),
    "UMLS-43-no-graph": partial(published_split, "UMLS-43", with_graph=False),
    "kinships-no-graph": partial(published_split, "kinships", with_graph=False),
}
ROWS = (
    "codex-s:2000",
    "codex-s:300",
    "kinships:2000",
    "kinships-plausible:2000",
    "kinships-plausible:300",
    "nations-plausible:300",
    "UMLS-43-no-graph:509",
    "kinships-no-graph:509",
)


def fill_in(sheet: Path, truth: dict[Triple, bool]) -> None:
    header, *rows = csv.reader(sheet.read_text(encoding="utf-8-sig").splitlines())
    for row in rows:
        row[3] = "yes" if truth[tuple(name.removeprefix("'") for name in row[:3])] else "no"
    with sheet.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])


def one_draw(case: Case, labels: int, seed: int, objective: str) -> tuple[float, float, float]:
    """The limit, the true unseen error and the seconds."""
    with tempfile.TemporaryDirectory() as folder:
        sheet, candidates = Path(folder) / "sample.csv", list(case.truth)
        record = pacbound.sample(candidates, labels, sheet, seed=seed).record
        fill_in(sheet, case.truth)
        start = time.perf_counter()
        result = pacbound.certify(
            case.facts or sheet, unlabelled=candidates, draw=record, objective=objective
        )
        seconds = time.perf_counter() - start
    assert result.certificate.proven
    unseen = result.part("unseen")
    wrong = (result.score(unseen) > 0) != np.array([case.truth[x] for x in unseen.names()])
    return result.certificate.unseen_limit, float(wrong.mean()), seconds


def row(name: str, objectives: list[str], count: int) -> list[str]:
    kind, _, labels = name.partition(":")
    case, cells, slowest = CASES[kind](), [], 0.0
    for objective in objectives:
        draws = [one_draw(case, int(labels), seed, objective) for seed in range(count)]
        limits, errors, seconds = zip(*draws, strict=True)
        limit, error = statistics.median(limits), statistics.median(errors)
        cells.append(f"{limit_text(limit)} ({share_text(error)})")
        slowest = max(slowest, *seconds)
    return [kind, labels, *cells, f"{slowest:.0f} s"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", default=ROWS, metavar="CASE:LABELS")
    parser.add_argument("--objectives", nargs="+", default=["auto", "logistic"])
    parser.add_argument("--draws", type=int, default=5)
    given = parser.parse_args()
    rows = (row(name, given.objectives, given.draws) for name in given.rows)
    print(markdown_table(["Candidates", "Labels", *given.objectives, "Slowest run"], rows))


if __name__ == "__main__":
    main()
