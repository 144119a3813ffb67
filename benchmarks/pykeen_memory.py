"""The peak memory of `rank` with a PyKEEN model, beside that of PyKEEN's own evaluation."""

import argparse
from typing import Any

import numpy as np

import pacbound

from .measuring import alone

_ENTITIES, _RELATIONS, _WIDTH, _CHECKED = 14_541, 237, 200, 500  # the first two are FB15k-237's


def _model_and_split(name: str) -> tuple[Any, Any, Any]:
    """Return an untrained model, which needs as much memory as a trained one, and random facts."""
    from pykeen.models import model_resolver
    from pykeen.triples import TriplesFactory

    rng, rows = np.random.default_rng(0), np.arange(2 * _ENTITIES)
    ids = np.stack([rows % _ENTITIES, rows % _RELATIONS, rng.integers(_ENTITIES, size=len(rows))])
    factory = TriplesFactory.from_labeled_triples(ids.T.astype(str))
    training, test = factory.split(1 - _CHECKED / len(rows), random_state=0)
    model = model_resolver.make(name, triples_factory=training, embedding_dim=_WIDTH, random_seed=0)
    return model, training, test


def by_pacbound(name: str) -> None:
    model, training, test = _model_and_split(name)
    pacbound.rank(test, model, training=training)


def by_pykeen(name: str) -> None:
    from pykeen.evaluation import RankBasedEvaluator

    model, training, test = _model_and_split(name)
    known = training.mapped_triples
    RankBasedEvaluator().evaluate(
        model, test.mapped_triples, additional_filter_triples=known, batch_size=32, use_tqdm=False
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=["TransE"])
    for name in parser.parse_args().models:
        ours, theirs = alone(by_pacbound, name), alone(by_pykeen, name)
        print(
            f"{name}: rank takes {ours.gigabytes:.2f} GB and {ours.seconds:.0f} s, and PyKEEN's "
            f"evaluation {theirs.gigabytes:.2f} GB and {theirs.seconds:.0f} s"
        )


if __name__ == "__main__":
    main()
