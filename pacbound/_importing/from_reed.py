"""A ReED that the user trained in a loop of their own."""

import copy

import torch

from .._base.errors import InputError
from .._base.network import models
from .._graphs.graph import Graph, Ids, Scores
from .blueprint import Rebuilt
from .frozen import frozen_copy


def from_reed(given: "models.ReED", graph: Graph) -> Rebuilt:
    """Its ids are positions in the graph's names. The copy is a plain ReED, as a saved one is."""
    layout = given.layout
    own = layout.inputs.entities, layout.inputs.relations
    if own != (len(graph.entities), len(graph.relations)):
        raise InputError(
            f"the model has {own[0]:,} entities and {own[1]:,} relations, but {graph.name} has "
            f"{len(graph.entities):,} and {len(graph.relations):,}; pass the graph whose ids it "
            "was trained with"
        )
    frozen, network = frozen_copy(given), models.ReED(layout.architecture, layout.inputs)
    network.boundary = copy.deepcopy(frozen.boundary)
    network.load_state_dict(frozen.state_dict(), strict=False)  # a subclass may have more

    def own_scores(ids: Ids) -> Scores:
        both = frozen(torch.as_tensor(ids))
        margins: Scores = (both[:, 1] - both[:, 0]).numpy()
        return margins

    return Rebuilt(network, graph.entities, graph.relations, own_scores)
