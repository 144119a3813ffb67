"""Score a PyTorch Geometric (PyG) model, or rebuild it as a ReED.

PyG's layers are connected by the user's own code. To find out what that code does, the model is run
once while each layer's inputs and outputs are recorded.
"""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..core.errors import InputError
from ..core.graph import Graph, Ids, Scores
from ..core.network import models
from ..learn.asking import checked_scores
from ..readers.objects import class_names
from ..readers.pyg_graphs import ONLY_RELATION
from .assembly import assemble
from .blueprint import (
    Blueprint,
    DecoderWeights,
    EncoderWeights,
    LayerWeights,
    Rebuilt,
    activations_between,
    agree,
    block_diagonal,
    distance_of,
    frozen_copy,
    no_reed,
    numbered,
)
from .pyg_calls import IdScorer

Score = Callable[[Tensor], Tensor]
_TRIED_TRIPLES = 200


@dataclass(frozen=True, eq=False)
class _Call:
    """The record of one call of a layer, with its input `before` and its output `after`.

    `messages` has a (source, kind, target) row for each edge. `before` is None for one-hot inputs.
    """

    name: str
    layer: Any
    before: Tensor | None
    messages: Tensor
    after: Tensor


def _watched_calls(model: Any, score: Score) -> list[_Call]:
    """Run the model once, and return a record of each call of an RGCNConv layer, in order.

    Raise `NoReed` if no such layer runs, or if one takes a bipartite graph or a sparse matrix.
    """
    calls, names = [], {part: name for name, part in model.named_modules()}

    def record(layer: Any, args: Any, kwargs: Any, after: Tensor) -> None:
        """Append the layer's call to `calls`, or raise an error if its input is unsupported."""
        given = inspect.signature(layer.forward).bind(*args, **kwargs).arguments
        before, ends, kinds = given["x"], given["edge_index"], given.get("edge_type")
        if isinstance(before, tuple) or kinds is None or not isinstance(ends, Tensor):
            raise no_reed(f"{names[layer]} takes a bipartite graph or a sparse matrix")
        if before is not None and not before.is_floating_point():
            before = None  # the nodes' ids, which stand for one-hot rows
        sources, targets = ends if layer.flow == "source_to_target" else ends.flip(0)
        messages = torch.stack([sources, kinds, targets], 1)
        # Copy the input and the output, since a later step may change them in place.
        own_before = None if before is None else before.clone()
        calls.append(_Call(names[layer], layer, own_before, messages, after.clone()))

    layers = [part for part in names if "RGCNConv" in class_names(part, "torch_geometric")]
    hooks = [layer.register_forward_hook(record, with_kwargs=True) for layer in layers]
    score(torch.zeros(2, 3, dtype=torch.long))
    for hook in hooks:
        hook.remove()
    if not calls:
        raise no_reed("no RGCNConv layer ran when it was asked for a score")
    return calls


def _layer_weights(layer: Any) -> LayerWeights:
    """Return an RGCNConv layer's weights, with W_0 = 0 if it has no root matrix."""
    own = layer.root
    if own is None:
        own = torch.zeros(layer.in_channels_l, layer.out_channels)
    matrices = block_diagonal(layer.weight) if layer.num_blocks else layer.weight
    return LayerWeights(own, layer.bias, matrices, layer.comp)


def _message_weights(calls: list[_Call]) -> Tensor:
    """Return the weight of each message: 1 for a sum, and 1 / count for a mean.

    The count is that of the messages with the same kind and target. Raise `NoReed` unless all
    layers use the same graph and the same aggregator, which must be the mean or the sum.
    """
    first = calls[0]
    for call in calls:
        if call.layer.aggr not in ("mean", "add", "sum"):
            raise no_reed(f"{call.name} aggregates by {call.layer.aggr}, not by mean or sum")
        if not torch.equal(call.messages, first.messages) or call.layer.aggr != first.layer.aggr:
            raise no_reed(f"{call.name} has another graph or aggregator than {first.name}")
    if first.layer.aggr != "mean":
        return torch.ones(len(first.messages))
    _, group, sizes = first.messages[:, 1:].unique(dim=0, return_inverse=True, return_counts=True)
    return 1 / sizes[group].double()


def _inner_activations(calls: list[_Call]) -> list[str]:
    """Return the activations that turn every layer's output into the next layer's input.

    Raise `NoReed` if no single activation does so for all layers.
    """
    seen: list[tuple[Tensor, Tensor]] = []
    for earlier, later in pairwise(calls):
        seen.append((earlier.after, later.before if later.before is not None else torch.empty(0)))
        if not activations_between(seen):
            raise no_reed(
                f"what happens between {earlier.name} and {later.name} is not one activation, the "
                f"same throughout, of {', '.join(models.LIPSCHITZ)}"
            )
    return activations_between(seen)


def _possible_decoders(model: Any, calls: list[_Call]) -> Iterator[DecoderWeights]:
    """Yield each decoder whose relation weights could be a parameter outside the layers.

    Only a parameter's shape is looked at. `_last_steps` tests the candidates.
    """
    width = calls[-1].after.shape[1]
    in_layers = {id(weights) for call in calls for weights in call.layer.parameters()}
    for weights in model.parameters():
        if id(weights) in in_layers:
            continue
        if weights.shape[1:] == (width, width):
            yield DecoderWeights("rescal", {"cores": weights})
        if weights.shape[1:] == (width,):
            yield DecoderWeights("distmult", {"cores": weights})
            for distance in ("l1", "l2"):
                yield DecoderWeights("transe", {"relation_table": weights}, distance)
            if width % 2 == 0:
                yield DecoderWeights("complex", {"cores": weights})


def _last_steps(model: Any, calls: list[_Call], score: Score) -> tuple[str, DecoderWeights]:
    """Return the last activation and the decoder that reproduce the model's scores.

    Every combination is tried on random triples of the first relation. Raise `NoReed` if none fits.
    """
    entities = len(calls[-1].after)
    ends = torch.randint(entities, (_TRIED_TRIPLES, 2), generator=torch.Generator().manual_seed(0))
    own = score(torch.stack([ends[:, 0], torch.zeros_like(ends[:, 0]), ends[:, 1]], 1)).flatten()
    # A candidate decoder gets only the sampled entities' rows, so the triples are renumbered.
    places = torch.arange(2 * _TRIED_TRIPLES).view(-1, 2)
    triples = torch.stack([places[:, 0], torch.zeros_like(places[:, 0]), places[:, 1]], 1)
    for decoder in _possible_decoders(model, calls):
        first = {name: weights[:1] for name, weights in decoder.groups.items()}
        alone = DecoderWeights(decoder.name, first, decoder.distance)
        for name in models.LIPSCHITZ:
            rows = models.activation(name)(calls[-1].after[ends.flatten()])
            network = assemble(Blueprint(numbered(len(rows)), ["0"], rows, alone))
            if agree(own, network(triples)[:, 1]):
                return name, decoder
    raise no_reed(
        f"what follows {calls[-1].name} is not an activation and a DistMult, ComplEx, RESCAL or "
        "TransE decoder, without a sigmoid"
    )


def traced_blueprint(model: Any, score: Score, features: Tensor | None) -> Blueprint:
    """Return the blueprint of a model with RGCNConv layers, found by running the model.

    Raise `NoReed` if the model is not a ReED, and `InputError` if it has too many kinds of edge.
    """
    calls = _watched_calls(model, score)
    weights, inner = _message_weights(calls), _inner_activations(calls)
    last_phi, decoder = _last_steps(model, calls, score)
    relations, first = len(next(iter(decoder.groups.values()))), calls[0]
    kinds = max(call.layer.num_relations for call in calls)
    if kinds > 2 * relations + 1:
        raise InputError(
            f"the layers have {kinds:,} kinds of edge, and a ReED with the decoder's {relations:,} "
            f"relations has {2 * relations + 1:,} at most"
        )
    encoder = EncoderWeights(
        [_layer_weights(call.layer) for call in calls],
        inner[0] if len(calls) > 1 else last_phi,
        last_phi,
        first.messages,
        weights,
        edges=first.messages[first.messages[:, 1] < relations],
    )
    rows = first.before
    are_features = (
        rows is not None and features is not None and torch.equal(rows, features.to(rows))
    )
    names = numbered(len(first.after)), numbered(relations)
    return Blueprint(*names, rows, decoder, encoder, are_features)


def is_pyg_model(model: object) -> bool:
    """Return whether this is a torch module that is or contains one of PyG's modules."""
    parts = model.modules() if isinstance(model, torch.nn.Module) else ()
    return any(class_names(part, "torch_geometric") for part in parts)


def _kge_blueprint(model: Any, classes: set[str]) -> Blueprint:
    """Return the blueprint of PyG's TransE, DistMult, ComplEx or RotatE, or raise `NoReed`."""
    rows, of_relations = model.node_emb.weight, model.rel_emb.weight
    if classes & {"ComplEx", "RotatE"}:
        rows = torch.cat([rows, model.node_emb_im.weight], dim=1)
    if "TransE" in classes:
        rows = functional.normalize(rows, p=model.p_norm)
        groups = {"relation_table": of_relations}
        decoder = DecoderWeights("transe", groups, distance_of(model.p_norm))
    elif "DistMult" in classes:
        decoder = DecoderWeights("distmult", {"cores": of_relations})
    elif "ComplEx" in classes:
        cores = torch.cat([of_relations, model.rel_emb_im.weight], dim=1)
        decoder = DecoderWeights("complex", {"cores": cores})
    elif "RotatE" in classes:
        rotations = torch.cat([of_relations.cos(), of_relations.sin()], dim=1)
        decoder = DecoderWeights("rotate", {"rotations": rotations}, offset=model.margin)
    else:
        raise no_reed(f"{type(model).__name__} is not TransE, DistMult, ComplEx or RotatE")
    return Blueprint(numbered(model.num_nodes), numbered(model.num_relations), rows, decoder)


def _refuse_other_layers(model: Any) -> None:
    """Raise `NoReed` if the model has a message-passing layer other than RGCNConv."""
    for name, part in model.named_modules():
        classes = class_names(part, "torch_geometric")
        if "MessagePassing" in classes and "RGCNConv" not in classes:
            raise no_reed(f"its layer {name} is a {type(part).__name__}, and not an RGCNConv")


def _relation_names(count: int, graph: Graph) -> list[str]:
    """Return the name of each relation id. Data without edge_type have only relation 0."""
    names = numbered(count)
    return [ONLY_RELATION, *names[1:]] if list(graph.relations) == [ONLY_RELATION] else names


def pyg_margins(given: Any, call: IdScorer, pool: Graph) -> Scores:
    """Score the pool with a PyG model, which need not be a ReED.

    The pool's names must be the model's ids, written as decimal numbers, or an error is raised.
    """
    relations = ["0"] if list(pool.relations) == [ONLY_RELATION] else pool.relations
    if not all(name.isdecimal() for name in (*pool.entities, *relations)):
        raise InputError("a PyG model knows its triples by id alone; pass its Data")
    entity_ids, relation_ids = (np.array(list(map(int, x))) for x in (pool.entities, relations))
    heads, middles, tails = pool.triples.T
    ids = np.stack([entity_ids[heads], relation_ids[middles], entity_ids[tails]], axis=1)
    return checked_scores(call(frozen_copy(given), torch.as_tensor(ids)), len(ids), "triples")


def from_pyg(given: Any, call: IdScorer, features: Tensor | None, graph: Graph) -> Rebuilt:
    """Rebuild a PyG model as a ReED, or raise `NoReed`. `features` are the x of its `Data`."""
    _refuse_other_layers(given)
    model = frozen_copy(given)
    classes = class_names(model, "torch_geometric")
    if "KGEModel" in classes:
        blueprint = _kge_blueprint(model, classes)
    else:
        blueprint = traced_blueprint(model, lambda ids: call(model, ids), features)

    def own_scores(ids: Ids) -> Scores:
        return call(model, torch.as_tensor(ids)).numpy().ravel()

    relations = _relation_names(len(blueprint.relations), graph)
    return Rebuilt(assemble(blueprint), blueprint.entities, relations, own_scores)
