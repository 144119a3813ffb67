"""A trained PyG model: one of `torch_geometric.nn.kge`, or RGCNConv layers with a decoder."""

import inspect
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from .._base.errors import InputError
from .._graphs.graph import Ids, Scores
from .._readers.objects import class_names
from .assembly import assemble
from .blueprint import Blueprint, DecoderWeights, Rebuilt, distance_of, no_reed, numbered
from .frozen import frozen_copy
from .pyg_tracing import traced_blueprint

ScoreFunction = Callable[[Any, Tensor], Tensor]
_HOW_TO_CALL = (
    "pass score=lambda model, triples: ..., which runs the model on an (n, 3) tensor of head, "
    "relation and tail ids"
)


def is_pyg_model(model: object) -> bool:
    parts = model.modules() if isinstance(model, torch.nn.Module) else ()
    return any(class_names(part, "torch_geometric") for part in parts)


def _kge_blueprint(model: Any, classes: set[str]) -> Blueprint:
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


def _message_graph(*given: Any) -> Any:
    """The first `Data` among them, on the CPU."""
    for data in given:
        first = data[0] if isinstance(data, list | tuple) and data else data
        if "Dataset" in class_names(first, "torch_geometric"):
            first = first[0]
        classes = class_names(first, "torch_geometric")
        if "HeteroData" in classes:
            raise InputError("the model knows its nodes by one id each; pass data.to_homogeneous()")
        if "Data" in classes:
            return first.clone().cpu()
    return None


def _arguments(function: Any) -> list[str]:
    """The names of those that have no default, and of those that a graph can fill."""
    parameters = inspect.signature(getattr(function, "forward", function)).parameters.values()
    named = [x for x in parameters if x.kind not in (x.VAR_POSITIONAL, x.VAR_KEYWORD)]
    return [x.name for x in named if x.default is x.empty or x.name in ("x", "edge_type")]


def _first_of(model: Any, *names: str) -> Any:
    is_gae = "GAE" in class_names(model, "torch_geometric")  # its methods only pass arguments on
    return next((getattr(model, name) for name in names[is_gae:] if hasattr(model, name)), None)


def _as_arguments(triples: Tensor, count: int) -> list[Tensor]:
    forms = {1: [triples], 2: [triples[:, [0, 2]].T, triples[:, 1]], 3: list(triples.T)}
    return forms[count]


def _usual_call(model: Any, data: Any) -> ScoreFunction:
    """For an encoder and a decoder, as in PyG's own examples, or a model that holds its graph."""
    known = {"data": data, **{x: getattr(data, x, None) for x in ("x", "edge_index", "edge_type")}}
    encode = _first_of(model, "encode", "encoder") or model
    decode, own = _first_of(model, "decode", "decoder"), _arguments(model)
    if decode is None and 1 <= len(own) <= 3 and known.keys().isdisjoint(own):
        return lambda _, triples: model(*_as_arguments(triples, len(own)))
    if decode is None or data is None:
        raise InputError(
            f"expected a model with encode and decode, and its Data; for any other, {_HOW_TO_CALL}"
        )
    wanted, count = _arguments(encode), len(_arguments(decode)) - 1
    if not set(wanted) <= set(known) or count not in (1, 2, 3):
        raise InputError(
            f"cannot tell how to call encode({', '.join(wanted)}) and "
            f"decode({', '.join(_arguments(decode))}); {_HOW_TO_CALL}"
        )
    graph = {name: known[name] for name in wanted}
    return lambda _, triples: decode(encode(**graph), *_as_arguments(triples, count))


def _refuse_other_layers(model: Any) -> None:
    for name, part in model.named_modules():
        classes = class_names(part, "torch_geometric")
        if "MessagePassing" in classes and "RGCNConv" not in classes:
            raise no_reed(f"its layer {name} is a {type(part).__name__}, and not an RGCNConv")


def from_pyg(given: Any, data: Any, training: Any, score: ScoreFunction | None) -> Rebuilt:
    _refuse_other_layers(given)
    model, graph = frozen_copy(given), _message_graph(training, data)
    classes = class_names(model, "torch_geometric")
    if "KGEModel" in classes:
        call = score or (lambda _, triples: model(*triples.T))
        blueprint = _kge_blueprint(model, classes)
    else:
        call = score or _usual_call(model, graph)
        blueprint = traced_blueprint(model, lambda ids: call(model, ids), getattr(graph, "x", None))

    def own_scores(ids: Ids) -> Scores:
        return call(model, torch.as_tensor(ids)).numpy().ravel()

    return Rebuilt(assemble(blueprint), blueprint.entities, blueprint.relations, own_scores)
