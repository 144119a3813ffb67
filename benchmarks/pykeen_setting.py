"""The fastest way that we found to train a PyKEEN model on a graph of CoDEx-M's size.

Sampled negatives stall at an MRR of 0.13, DistMult's epoch takes several times as long, and with
Adam, a narrower model or no penalty the MRR is lower after the same time.
"""

from functools import partial

import numpy as np

from pacbound.claims.ranks import SIDES
from pacbound.core.graph import Graph, Ids, Scores


class PykeenRun:
    """ComplEx with inverse relations, each query scored against all entities."""

    description, sides = "PyKEEN", SIDES

    def __init__(self, graph: Graph, training: Ids) -> None:
        import torch
        from pykeen.models import ComplEx
        from pykeen.training import LCWATrainingLoop
        from pykeen.triples import CoreTriplesFactory

        self.entities, self.relations, self.epochs = graph.entities, graph.relations, 0
        sizes = len(graph.entities), len(graph.relations)
        self.factory = CoreTriplesFactory.create(
            torch.as_tensor(training), *sizes, create_inverse_triples=True
        )
        small = partial(torch.nn.init.normal_, std=0.001)
        self.model = ComplEx(
            triples_factory=self.factory,
            embedding_dim=64,
            loss="crossentropy",
            entity_initializer=small,
            relation_initializer=small,
            regularizer="lp",
            regularizer_kwargs={"weight": 0.01, "p": 3.0, "normalize": False},
            random_seed=0,
        )
        self.loop = LCWATrainingLoop(
            model=self.model,
            triples_factory=self.factory,
            optimizer="adagrad",
            optimizer_kwargs={"lr": 0.3},
            automatic_memory_optimization=False,
        )

    def epoch(self) -> None:
        self.epochs += 1
        self.loop.train(
            self.factory,
            num_epochs=self.epochs,
            batch_size=256,
            continue_training=self.epochs > 1,
            use_tqdm=False,
        )

    def scores(self, entities: Ids, relations: Ids, side: str) -> Scores:
        import torch

        columns = [entities, relations] if side == "tail" else [relations, entities]
        predict = self.model.predict_t if side == "tail" else self.model.predict_h
        with torch.no_grad():
            scores: Scores = predict(torch.as_tensor(np.stack(columns, axis=1))).numpy()
        return scores
