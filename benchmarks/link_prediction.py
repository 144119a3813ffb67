"""`rank` on a published split of real size, on one thread: quality, speed and growth."""

import argparse
import sys
import time
import timeit
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import pacbound
from pacbound.claims.held_facts import facts_of, own_split
from pacbound.claims.ranks import SIDES
from pacbound.core.graph import Graph, Ids
from pacbound.core.options import LearningOptions, RankOptions
from pacbound.readers.generated import generated_graph
from pacbound.report.markdown import markdown_table

from .measuring import alone
from .pykeen_setting import PykeenRun

_VALIDATED = 3_000
Scorer = Callable[[Ids, Ids, str], np.ndarray]


def _one_thread() -> None:
    import torch

    torch.set_num_threads(1)


def _ranked(data: str, effort: float, seed: int) -> dict[str, float]:
    _one_thread()
    record = pacbound.rank(data, split="test", effort=effort, seed=seed).to_dict()
    return {**record["observed"], **record["training"]}


def quality(given: argparse.Namespace) -> None:
    """The filtered test MRR, and the time of the whole command."""
    rows = []
    for seed in range(given.seeds):
        found = alone(_ranked, given.data, given.effort, seed)
        metrics = [f"{found.value[name]:.3f}" for name in ("mrr", "hits_at_10", "penalty")]
        rows.append([str(seed), *metrics, f"{found.seconds:.0f} s", f"{found.gigabytes:.1f} GB"])
    print(markdown_table(["Seed", "MRR", "Hits@10", "Penalty", "Time", "Memory"], rows))


def _parts(data: str) -> tuple[Graph, Ids, Ids]:
    """All facts, those for training, and a sample of those for validation."""
    options = RankOptions(split="test")
    log = own_split(facts_of(data), options, options).log
    validation = np.random.default_rng(0).permutation(log.pool.triples[log.split.unseen])
    return log.pool, log.pool.triples[log.split.support], validation[:_VALIDATED]


class OwnRun:
    """The default model with the penalty that is tried first."""

    description, sides = "pacbound", SIDES

    def __init__(self, graph: Graph, training: Ids) -> None:
        from pacbound.learn.learner import Learner
        from pacbound.learn.link_predictor import TableRanker, default_model
        from pacbound.learn.table_plan import TablePlan

        spec = default_model(len(graph.entities), len(training))
        plan = TablePlan.of(Learner(graph, spec, LearningOptions()), len(training))
        self.table = plan.start(training, plan.usual_penalty)
        self.entities, self.relations = graph.entities, graph.relations
        self.scores: Scorer = TableRanker(self.table, graph).scores

    def epoch(self) -> None:
        self.table.epoch()


def _curve(kind: type[OwnRun | PykeenRun], data: str) -> Iterator[tuple[float, float]]:
    """After each epoch, the seconds of training so far and the validation MRR."""
    from pacbound.learn.asking import Asker

    graph, training, validation = _parts(data)
    askers = [Asker.of(side, len(graph.entities), training, graph.triples) for side in SIDES]
    run, seconds = kind(graph, training), 0.0
    while True:
        seconds += timeit.timeit(run.epoch, number=1)
        ranks = np.array([asker.filtered_ranks(run, validation) for asker in askers])
        yield seconds, float(np.mean(1 / ranks))


def _seconds_to(kind: type[OwnRun | PykeenRun], data: str, mrr: float, limit: float) -> float:
    """Between two epochs, the MRR is taken to rise evenly."""
    _one_thread()
    before = 0.0, 0.0
    for seconds, reached in _curve(kind, data):
        print(f"{kind.description}: {reached:.3f} after {seconds:.0f} s", file=sys.stderr)
        if reached >= mrr:
            return float(np.interp(mrr, (before[1], reached), (before[0], seconds)))
        if seconds > limit:
            break
        before = seconds, reached
    return np.inf


def race(given: argparse.Namespace) -> None:
    """The training time to a validation MRR, beside PyKEEN's."""
    own, other = (
        alone(_seconds_to, kind, given.data, given.mrr, given.limit).value
        for kind in (OwnRun, PykeenRun)
    )
    print(f"To an MRR of {given.mrr}: pacbound {own:.1f} s, PyKEEN {other:.1f} s")
    if np.isfinite(own):
        ratio = f"{other / own:.1f}" if np.isfinite(other) else f"over {given.limit / own:.1f}"
        print(f"That is {ratio} times as fast")


def products(given: argparse.Namespace) -> None:
    """The share of an epoch that goes into matrix products, and their rate."""
    import torch

    _one_thread()
    run = OwnRun(*_parts(given.data)[:2])
    run.epoch()

    def profiled(with_flops: bool) -> tuple[float, list[Any]]:
        with torch.profiler.profile(with_flops=with_flops) as profile:
            seconds = timeit.timeit(run.epoch, number=1)
        return seconds, [x for x in profile.key_averages() if x.key in ("aten::mm", "aten::addmm")]

    # Counting the operations slows an epoch down, so another one is timed.
    seconds, timed = profiled(False)
    spent = sum(x.cpu_time_total for x in timed) / 1e6
    rate = sum(x.flops for x in profiled(True)[1]) / spent / 1e9
    print(f"Products take {spent / seconds:.0%} of {seconds:.1f} s, at {rate:.0f} GFLOP/s")
    for kind in dict.fromkeys([run.table.product_type, torch.float32]):
        square = torch.ones(2048, 2048, dtype=kind)
        best = min(timeit.repeat(lambda x=square: x @ x, number=1, repeat=5))  # type: ignore[misc]
        print(f"A plain matmul in {kind} runs at {2 * 2048**3 / best / 1e9:.0f} GFLOP/s")


def _ranked_large(share: float, relations: int) -> tuple[float, float]:
    """The MRR, and the seconds per epoch."""
    _one_thread()
    ticks: list[float] = []

    def progress(stage: str, done: int, total: int) -> None:
        if stage == "Learning to rank":
            ticks.append(time.perf_counter())

    sizes = round(200_000 * share), relations, round(2_000_000 * share)
    ranking = pacbound.rank(generated_graph(*sizes, kinds=20, typed=True), progress=progress)
    return ranking.observed.mrr, float(np.median(np.diff(ticks)))


def large(given: argparse.Namespace) -> None:
    """Generated graphs of up to two million facts, 200,000 entities and 1,000 relations."""
    for share, relations in ((0.1, 100), (0.1, 1_000), (1, 1_000)):
        found = alone(_ranked_large, share, relations)
        print(
            f"{2_000_000 * share:,.0f} facts, {relations:,} relations: {found.value[1]:.1f} s an "
            f"epoch, {found.seconds:.0f} s in all, {found.gigabytes:.1f} GB",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parts = parser.add_subparsers(required=True)
    parsers = {part: parts.add_parser(part.__name__, help=part.__doc__) for part in PARTS}
    for part, own in parsers.items():
        own.set_defaults(part=part)
        if part is not large:
            own.add_argument("data", help="a folder with train, valid and test")
    parsers[quality].add_argument("--effort", type=float, default=1)
    parsers[quality].add_argument("--seeds", type=int, default=3)
    parsers[race].add_argument("--mrr", type=float, default=0.25)
    parsers[race].add_argument("--limit", type=float, default=300, help="seconds for each")
    given = parser.parse_args()
    given.part(given)


PARTS = quality, race, products, large

if __name__ == "__main__":
    main()
