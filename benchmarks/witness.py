"""How far the witness's limit lies above the measured gap, on fresh splits of the paper's data."""

import argparse
import logging
import statistics
import sys
import warnings
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

import pacbound
from pacbound.core.graph import TRUE, subset, with_source
from pacbound.core.numbers import gap_text, limit_text, share_text
from pacbound.report.markdown import markdown_table

# The paper's width, norm and margin, and its rates for TD and SM.
CENTRES = {"UMLS-43": (48, 12.5, 0.75, 2e-4, 5e-4), "FB15K237": (96, 15, 0.5, 3e-4, 5e-4)}
PYKEEN = {
    "TransE": {},
    "RotatE": {"embedding_dim": 50},
    "RGCN": {"embedding_dim": 32, "num_layers": 1},
    "TuckER": {"embedding_dim": 32},
    "ConvE": {"embedding_dim": 36, "output_channels": 8},
}


def fresh_split(data: str, seed: int) -> pacbound.Graph:
    graph = pacbound.read_graph(data)
    shuffled = subset(graph, np.random.default_rng(seed).permutation(len(graph)))
    return with_source(shuffled, in_train=np.arange(len(graph)) < 0.8 * len(graph))


def papers_runs(graph: pacbound.Graph, seed: int) -> Iterator[tuple[str, pacbound.Run]]:
    width, norm, margin, *rates = CENTRES[graph.name]
    for decoder, rate in zip(("td", "sm"), rates, strict=True):
        spec = {"decoder": decoder, "width": width, "norm": norm}
        options = {"protocol": "paper", "margin": margin, "learning_rate": rate, "seed": seed}
        yield (
            f"The paper's {decoder.upper()}",
            pacbound.train(graph, spec, options, assume_uniform=True),
        )


def pykeen_runs(graph: pacbound.Graph, seed: int) -> Iterator[tuple[str, pacbound.Run]]:
    from pykeen.models import model_resolver
    from pykeen.training import SLCWATrainingLoop
    from pykeen.triples import TriplesFactory

    facts = TriplesFactory.from_labeled_triples(
        np.array(graph.names(graph.source.in_train & (graph.labels == TRUE))),
        entity_to_id={name: number for number, name in enumerate(graph.entities)},
        relation_to_id={name: number for number, name in enumerate(graph.relations)},
    )
    for name, settings in PYKEEN.items():
        model = model_resolver.make(name, triples_factory=facts, random_seed=seed, **settings)
        loop = SLCWATrainingLoop(model=model, triples_factory=facts, optimizer_kwargs={"lr": 0.02})
        loop.train(facts, num_epochs=30, batch_size=1024, use_tqdm=False, pin_memory=False)
        run = pacbound.import_model(model, graph, "fit", training=facts, assume_uniform=True)
        yield f"PyKEEN's {name}", run


def measured(run: pacbound.Run) -> list[float]:
    ladder = pacbound.bounds(run)
    witness, error = ladder["witness"], ladder.unseen_error
    assert witness.proven and error and error.high is not None
    return [run.gap, witness.gap, witness.gap - run.gap, run.unseen_error, error.high]


def rows(data: str, seeds: int) -> Iterator[list[str]]:
    found = defaultdict(list)
    for seed in range(seeds):
        graph = fresh_split(data, seed)
        for runs in (pykeen_runs, papers_runs):
            for name, run in runs(graph, seed):
                found[name].append(measured(run))
                print(data, seed, name, found[name][-1], file=sys.stderr, flush=True)
    for name, results in found.items():
        gap, proven, slack, error, limit = map(statistics.median, zip(*results, strict=True))
        slacks = f"{slack:.4f} ({max(result[2] for result in results):.4f})"
        errors = f"{limit_text(limit)} ({share_text(error)})"
        yield [data, name, f"{gap:.4f}", gap_text(proven), slacks, errors]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", default="UMLS-43", choices=list(CENTRES))
    parser.add_argument("--seeds", type=int, default=5)
    given = parser.parse_args()
    logging.disable()
    warnings.simplefilter("ignore")
    header = "Data", "Model", "Measured gap", "Proven gap", "Slack (largest)", "Unseen error (true)"
    print(markdown_table(header, rows(given.data, given.seeds)))


if __name__ == "__main__":
    main()
