"""Work out how to call a PyG model when the user passes no `score` function.

Where the call is too uncertain, the user is asked for `score`. A wrong guess would still give
scores, and the bounds would then be about a different model.
"""

import inspect
import re
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from ..core.errors import InputError, shown
from ..core.graph import Graph
from ..readers.objects import class_names
from ..readers.pyg_graphs import own_edges
from .blueprint import frozen_copy

IdScorer = Callable[[Any, Tensor], Tensor]
_GRAPH_ARGUMENTS = ("x", "edge_index", "edge_type", "data")
# The words in an argument's name that tell what it takes. The first role that matches is used.
_ROLES = {
    "relations": "r|rel|rels|relations?|p|pred|predicates?|e?types?",
    "heads": "h|heads?|s|src|sources?|subj?|subjects?",
    "tails": "t|tails?|o|dst|targets?|obj|objects?",
    "triples": "triples?|triplets?|hrt|spo|facts",
    "pairs": "edges?|pairs",
}
_ORDERS = [("triples",), ("pairs", "relations"), ("heads", "relations", "tails")]


def _needs_score(reason: str) -> InputError:
    """Return an error that gives the reason and asks the user to pass `score`."""
    return InputError(
        f"{reason}; pass score=lambda model, triples: ..., which runs the model as you do on an "
        "(n, 3) tensor of head, relation and tail ids"
    )


def message_graph(*given: Any) -> Any:
    """Return a CPU copy of the first PyG `Data` among the arguments, or None if there is none.

    Of a list or a data set, the first item counts. A `HeteroData` raises an error.
    """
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


def _step(model: Any, *names: str) -> Any:
    """Return the first of the named methods or submodules that the model implements, or None."""
    own = (getattr(model, name, None) for name in names)
    missing = nn.Module.forward
    return next((x for x in own if callable(x) and getattr(x, "__func__", x) is not missing), None)


def _arguments(model: Any, names: tuple[str, ...], optional: tuple[str, ...]) -> list[str]:
    """Return the names of a method's required arguments, and of any others listed in `optional`.

    The method is the first of `names` that the model has. One that takes only *args and **kwargs,
    such as GAE's `encode`, just passes them on, so the next of `names` is inspected instead.
    """
    for step in filter(None, (_step(model, name) for name in names)):
        found = inspect.signature(getattr(step, "forward", step)).parameters.values()
        named = [x for x in found if x.kind not in (x.VAR_POSITIONAL, x.VAR_KEYWORD)]
        if named or not found:
            return [x.name for x in named if x.default is x.empty or x.name in optional]
    return []


def _roles(arguments: list[str]) -> tuple[str | None, ...]:
    """Return what each argument takes, judging by its name, or None if the name does not tell."""

    def role(name: str) -> str | None:
        fits = (x for x, words in _ROLES.items() if re.search(f"(?i)(^|_)({words})(_|$)", name))
        return next(fits, None)

    return tuple(map(role, arguments))


def _as_arguments(triples: Tensor, arguments: list[str]) -> list[Tensor]:
    """Split an (n, 3) tensor of triples into the values that the named arguments take."""
    forms = dict(zip(("heads", "relations", "tails"), triples.T, strict=True))
    forms |= {"triples": triples, "pairs": triples[:, [0, 2]].T}
    return [forms[role] for role in _roles(arguments) if role]


def _refuse_held_back_edges(data: Any, graph: Graph) -> None:
    """Raise an error if edge_index contains edges that are held back from training.

    The user's own code would probably leave those out when it passes messages.
    """
    if graph.source.in_train is None or "edge_index" not in data:
        return
    held_back = set(graph.names(~graph.source.in_train))
    if count := sum(tuple(map(str, edge)) in held_back for edge in own_edges(None, data)):
        raise _needs_score(
            f"edge_index has {count:,} held-back edges, along which your own code is unlikely to "
            "pass messages"
        )


def _try_out(model: Any, call: IdScorer, text: str, watch_layers: bool) -> None:
    """Run a guessed call on dummy triples, and raise an error if it fails or gives a wrong shape.

    With `watch_layers`, also raise an error if a layer has more relations than the edge types that
    it receives, which suggests that the user's own code adds edges. `text` describes the call.
    """

    def check_kinds(layer: Any, args: Any, kwargs: Any) -> None:
        """Raise an error if the layer has more relations than the given edge types span."""
        given = inspect.signature(layer.forward).bind(*args, **kwargs).arguments
        kinds = given.get("edge_type")
        if isinstance(kinds, Tensor) and (count := int(kinds.max()) + 1) < layer.num_relations:
            raise _needs_score(
                f"a layer of the model has {layer.num_relations:,} relations and the data's "
                f"edge_type has {count:,}, so your own code seems to add edges, such as inverses"
            )

    for part in model.modules() if watch_layers else ():
        is_layer = "MessagePassing" in class_names(part, "torch_geometric")
        if is_layer and hasattr(part, "num_relations"):
            part.register_forward_pre_hook(check_kinds, with_kwargs=True)
    try:
        scores = call(model, torch.zeros(4, 3, dtype=torch.long))
        if scores.shape not in ((4,), (4, 1)):
            raise ValueError(f"4 triples got scores of shape {tuple(scores.shape)}")
    except InputError:
        raise
    except Exception as error:  # from the user's own code, which may raise anything
        raise _needs_score(f"{text} failed with {shown(error)}") from error


def usual_call(given: Any, data: Any, graph: Graph) -> tuple[IdScorer, str | None]:
    """Return a function that scores triples as PyG's examples do, and that call as text.

    The text is None for PyG's own embedding models, whose call is known and need not be guessed. A
    guessed call is tried on a copy of the model. Raise an error if it fails or cannot be guessed.
    """
    if "KGEModel" in class_names(given, "torch_geometric"):
        return lambda model, triples: model(*triples.T), None
    # Prefer `forward` to the `encoder` submodule, since `forward` may add steps of its own.
    encoders: tuple[str, ...] = "encode", "forward", "encoder"
    decoders = "decode", "decoder"
    if "GAE" in class_names(given, "torch_geometric"):  # whose forward is its encoder's
        encoders = "encode", "encoder"
    orders = [*_ORDERS, ("pairs",)] if len(graph.relations) == 1 else _ORDERS
    own = _arguments(given, ("forward",), _GRAPH_ARGUMENTS)
    if _roles(own) in orders and set(own).isdisjoint(_GRAPH_ARGUMENTS):
        text = f"forward({', '.join(own)})"

        def whole(model: Any, triples: Tensor) -> Any:
            """Return the output of calling the model itself on the triples."""
            return model(*_as_arguments(triples, own))

        _try_out(frozen_copy(given), whole, text, watch_layers=False)
        return whole, text
    if _step(given, *decoders) is None or data is None:
        raise _needs_score(
            "expected a model with encode and decode, and its Data, or a model whose forward "
            "takes heads, relations and tails in that order"
        )
    # Include optional arguments that the data could fill, such as edge_weight. The user's code may
    # or may not pass them, so the check below refuses to guess.
    wanted = _arguments(given, encoders, (*_GRAPH_ARGUMENTS, *data.keys()))
    asked = _arguments(given, decoders, ("edge_index", "edge_type"))[1:]
    encoded = f"encode({', '.join(wanted)})"
    text = f"decode({', '.join([encoded, *asked])})"
    if not set(wanted) <= set(_GRAPH_ARGUMENTS) or _roles(asked) not in orders:
        raise _needs_score(f"cannot tell what to pass in {text}")
    if reads_edges := not {"edge_index", "data"}.isdisjoint(wanted):
        _refuse_held_back_edges(data, graph)
    inputs = {name: data if name == "data" else getattr(data, name, None) for name in wanted}

    def in_two_steps(model: Any, triples: Tensor) -> Any:
        """Encode the graph, and return the decoder's output for the triples."""
        rows = _step(model, *encoders)(**inputs)
        return _step(model, *decoders)(rows, *_as_arguments(triples, asked))

    _try_out(frozen_copy(given), in_two_steps, text, watch_layers=reads_edges)
    return in_two_steps, text
