"""Measure the self-certified networks, into self_certified.csv. Run it again to resume."""

# ruff: noqa: E402
import argparse
import csv
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Parallel, delayed

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))  # so that a clone measures its own code

import pacbound
from pacbound._base.records import Record
from pacbound._base.sheets import sheet_text
from pacbound._base.writing import write_file
from pacbound._graphs.graph import UNLABELLED, locate
from pacbound._graphs.splits import in_order

TABLE = HERE / "self_certified.csv"
SEEDS = range(5)
LABEL_COUNTS = (200, 500, 1500, 4000)
MODEL_FIELDS = {"decoder", "layers", "width", "norm", "aggregator"}
# For each prior, the width about which the paper's four factors are varied.
CENTRAL_WIDTHS = {"zero": 4, "pool": 32}


class Setting(Record):
    """`prior` may also be "holdout", for that method. What is None is left to pacbound."""

    data: str = "UMLS-43"
    prior: str
    labels: int | None = None
    decoder: str | None = None
    layers: int | None = None
    width: int | None = None
    norm: float | None = None
    aggregator: str | None = None


class Measured(Record):
    seed: int
    train_error: float
    pool_error: float
    unseen_error: float
    unseen_limit: float
    pool_limit: float | None = None
    free_bound: float
    log_ratio: float | None = None
    seconds: float


Table = dict[Setting, dict[int, Measured]]


def factors(prior: str) -> dict[str, list[Setting]]:
    """For each factor, its settings from the lowest level to the highest."""
    width = CENTRAL_WIDTHS[prior]
    centre = Setting(prior=prior, decoder="sm", layers=1, width=width, aggregator="mean")
    levels: dict[str, tuple[Any, ...]] = {
        "layers": (1, 2, 3),
        "width": (width // 2, width, 2 * width),
        "norm": (1, 10),
        "aggregator": ("mean", "sum"),
    }
    return {name: [Setting.of(centre, **{name: x}) for x in own] for name, own in levels.items()}


def settings() -> Iterator[Setting]:
    for prior in ("pool", "zero"):
        yield from (Setting(data=data, prior=prior) for data in ("UMLS-43", "FB15K237"))
        yield Setting(prior=prior, decoder="td", layers=1, width=CENTRAL_WIDTHS[prior])
    yield Setting(prior="holdout")
    for prior in ("holdout", "pool", "zero"):
        yield from (Setting(prior=prior, labels=count) for count in LABEL_COUNTS)
    for prior in ("zero", "pool"):
        for series in factors(prior).values():
            yield from series


def measure(setting: Setting, seed: int) -> tuple[Setting, Measured]:
    whole = given = in_order(pacbound.read_graph(setting.data))
    options: dict[str, Any] = {"seed": seed}
    if setting.labels:  # a uniform draw keeps its labels
        keeps = np.random.default_rng(seed).permutation(len(whole)) < setting.labels
        given = replace(whole, labels=np.where(keeps, whole.labels, UNLABELLED))
        options["assume_uniform"] = True
    if setting.prior != "holdout":
        options |= {"method": "self-certified", "prior": setting.prior}
    start = time.perf_counter()
    result = pacbound.certify(
        given, setting.model_dump(include=MODEL_FIELDS, exclude_none=True), options
    )
    seconds, certificate, sizes = time.perf_counter() - start, result.certificate, result.sizes
    assert certificate.proven, certificate.withheld
    unseen = result.part("unseen")
    wrong = int((result.score(unseen) * (2 * whole.labels[locate(unseen, whole)] - 1) <= 0).sum())
    checked_errors, total = certificate.terms["checked_errors"], sizes.checked + sizes.unseen
    return setting, Measured(
        seed=seed,
        train_error=checked_errors / sizes.checked,
        pool_error=(checked_errors + wrong) / total,
        unseen_error=wrong / sizes.unseen,
        unseen_limit=certificate.unseen_limit,
        pool_limit=certificate.pool_limit,
        free_bound=(checked_errors + sizes.unseen) / total,
        log_ratio=certificate.terms.get("log_ratio"),
        seconds=round(seconds, 1),
    )


def read_table(path: Path = TABLE) -> Table:
    table: Table = {}
    for row in csv.DictReader(path.read_text("utf-8").splitlines() if path.exists() else []):
        cells = {name: cell for name, cell in row.items() if cell}
        own = {name: cells.pop(name) for name in Setting.model_fields if name in cells}
        table.setdefault(Setting.of(own), {})[int(cells["seed"])] = Measured.of(cells)
    return table


def write_table(table: Table, path: Path) -> None:
    rows = (
        [*setting.model_dump().values(), *runs[seed].model_dump().values()]
        for setting, runs in table.items()
        for seed in sorted(runs)
    )
    write_file(path, sheet_text([*Setting.model_fields, *Measured.model_fields], rows, "\n"), True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", nargs="?", type=Path, default=TABLE)
    parser.add_argument("--jobs", type=int, default=1, help="runs at a time")
    given = parser.parse_args()
    table = read_table(given.table)
    missing = [
        delayed(measure)(setting, seed)
        for setting in dict.fromkeys(settings())
        for seed in SEEDS
        if seed not in table.get(setting, {})
    ]
    for done, (setting, run) in enumerate(Parallel(given.jobs, return_as="generator")(missing), 1):
        table.setdefault(setting, {})[run.seed] = run
        write_table(table, given.table)
        print(f"{done} of {len(missing)} runs", file=sys.stderr)


if __name__ == "__main__":
    main()
