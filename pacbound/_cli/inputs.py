"""From flags to a graph and a model."""

from collections.abc import Mapping

from .._base.errors import InputError
from .._base.records import Record, unused_settings
from .._base.spelling import Flags, spelled
from .._graphs.graph import Graph
from .._readers.features import with_features, with_given_features
from .._readers.reading import read_graph
from .._settings.spec import ModelSpec
from . import console
from .flags import SPELLING, Given


def tell_unused(options: Record, reasons: Mapping[str, str]) -> None:
    """Scripts pass one set of flags for many files, so a flag without effect is only noted."""
    console.tell(*(f"{sentence}." for sentence in unused_settings(options, reasons).values()))


def graph_from(data: str, reading: Given, features: Given) -> Graph:
    graph = read_graph(data, reading)
    if features.get("given_features"):
        graph = with_given_features(graph)
    names = "entity_features", "relation_features", "text_features", "descriptions"
    return with_features(graph, *map(features.get, names))


def second_graph(data: str | None, name: str, columns: str | None, reading: Given) -> Graph | None:
    """A second file has columns of its own, and takes the other flags only if it needs them."""
    if data is None:
        return None
    with spelled(Flags({**SPELLING.renamed, "columns": f"{name}_columns"})):
        try:
            graph = read_graph(data, {"columns": columns, "trim": reading.get("trim", False)})
        except InputError:
            graph = read_graph(data, {**reading, "columns": columns})
    if "columns" in reading and not columns and not graph.source.has_header:
        raise InputError(
            f"--columns is not applied to {data}; give its order with --{name}-columns"
        )
    return graph


def spec_from(model: Given) -> ModelSpec:
    changes = {name: value for name, value in model.items() if name != "model"}
    return ModelSpec.preset(model["model"], **changes) if "model" in model else ModelSpec(**changes)
