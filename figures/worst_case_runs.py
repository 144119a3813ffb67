"""Search for worst cases at the paper's settings, into worst_case.csv. Run it again to resume."""

# ruff: noqa: E402
import sys
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))  # so that a clone measures its own code

import pacbound
from figures.run_tables import RunTable, Seeded
from pacbound.core.records import Record
from pacbound.readers.features import with_given_features

DECODERS, SPLITS = ("td", "sm"), range(3)
# Each data set's width, margin and norm in the paper, and the smaller norms that are tried.
PAPER = {"UMLS-43": (48, 0.75, 12.5), "CoDEx-M": (64, 0.5, 15), "FB15K237": (96, 0.5, 15)}
SMALLER = {"UMLS-43": (3, 4, 5, 6, 8), "CoDEx-M": (4, 6, 8, 10), "FB15K237": (6, 8, 10)}
SMALL_NORM = 4  # on UMLS-43 the worst case has room to rise here


class Setting(Record):
    data: str
    features: bool = False
    split: str
    """fresh or published. With "fixed graph", the graph comes from a support, as in `train`."""
    decoder: str
    norm: float
    layers: int = 2
    aggregator: str = "mean"
    width: int


class Measured(Seeded):
    gap: float
    trivial_bound: float
    """The share of unseen triples, which no gap can exceed."""
    paper_log10_gap: float


RUNS = RunTable(HERE / "worst_case.csv", Setting, Measured)


def centre(data: str, decoder: str, split: str = "fresh", **changes: Any) -> Setting:
    width, _, norm = PAPER[data]
    return Setting.of(
        {"width": width, "norm": norm, **changes}, data=data, decoder=decoder, split=split
    )


def along(factor: str, decoder: str, **changes: Any) -> list[Setting]:
    """Return the settings of the paper's experiment on one factor, with smaller norms too."""
    if factor == "width":
        return [
            centre("FB15K237", decoder, "published", features=True, width=width)
            for width in (64, 96, 128)
        ]
    levels: dict[str, tuple[Any, ...]] = {
        "layers": (1, 2, 3),
        "aggregator": ("mean", "sum"),
        "norm": (*SMALLER["UMLS-43"], 10, 12.5, 15),
    }
    return [
        centre("UMLS-43", decoder, "published", **changes, **{factor: x}) for x in levels[factor]
    ]


def wanted() -> list[tuple[Setting, int]]:
    """Return each setting and seed. A seed draws the first weights, and any fresh split."""
    runs = []
    for decoder in DECODERS:
        settings = [
            x for factor in ("layers", "aggregator", "norm") for x in along(factor, decoder)
        ]
        settings += [
            x for f in ("layers", "aggregator") for x in along(f, decoder, norm=SMALL_NORM)
        ]
        runs += [(x, 0) for x in settings]
        runs += [(centre("UMLS-43", decoder, "fixed graph"), seed) for seed in SPLITS]
    for data, smaller in SMALLER.items():
        for decoder in DECODERS:
            runs += [(centre(data, decoder), seed) for seed in SPLITS]
            runs += [(centre(data, decoder, norm=norm), 0) for norm in smaller]
    return runs + [(x, 0) for decoder in DECODERS for x in along("width", decoder)]


def measure(setting: Setting, seed: int) -> Measured:
    graph = pacbound.read_graph(setting.data)
    run = pacbound.train(
        with_given_features(graph) if setting.features else graph,
        setting.model_dump(exclude={"data", "features", "split"}),
        protocol="standard" if setting.split == "fixed graph" else "paper",
        keep_split=setting.split == "published",
        margin=PAPER[setting.data][1],
        epochs=1,  # the search needs no trained start
        seed=seed,
    )
    bound = {"td": pacbound.td_bound, "sm": pacbound.sm_bound}[setting.decoder]
    rate = 0.002 if setting.features else 0.01  # the paper lowers its rate for the features too
    return Measured(
        seed=seed,
        gap=round(pacbound.worst_case(run, learning_rate=rate).gap, 6),
        trivial_bound=round(1 - run.evidence.train_size / run.evidence.total_size, 6),
        paper_log10_gap=round(bound(pacbound.run_stats(run)).log10_gap, 4),
    )


if __name__ == "__main__":
    RUNS.complete(wanted(), measure, __doc__)
