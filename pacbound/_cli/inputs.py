"""From flags to a graph and a model, and early checks of where output will go."""

from pathlib import Path

from .._base.errors import InputError
from .._base.writing import check_file, check_folder
from .._graphs.features import with_features, with_given_features
from .._graphs.graph import Graph
from .._graphs.reading import read_graph
from .._workflows.saving import FILES
from .._workflows.spec import ModelSpec
from .flags import Given


def graph_from(data: str, reading: Given, features: Given) -> Graph:
    graph = read_graph(data, reading)
    if features.get("given_features"):
        graph = with_given_features(graph)
    names = "entity_features", "relation_features", "text_features", "descriptions"
    return with_features(graph, *map(features.get, names))


def second_graph(data: str | None, flag: str, columns: str | None, reading: Given) -> Graph | None:
    """A second file has columns of its own, and takes the other flags only if it needs them."""
    if data is None:
        return None
    shared = {name: value for name, value in reading.items() if name != "columns"}
    try:
        try:
            graph = read_graph(data, columns=columns, trim=shared.get("trim", False))
        except InputError:
            graph = read_graph(data, shared, columns=columns)
    except InputError as error:
        raise InputError(str(error).replace("--columns", f"{flag}-columns")) from None
    if "columns" in reading and not columns and not any("is a header" in x for x in graph.notes):
        raise InputError(f"--columns is not applied to {data}; give its order with {flag}-columns")
    return graph


def spec_from(model: Given) -> ModelSpec:
    changes = {name: value for name, value in model.items() if name != "model"}
    return ModelSpec.preset(model["model"], **changes) if "model" in model else ModelSpec(**changes)


def check_outputs(folder: Path | None, report: Path | None, overwrite: bool) -> None:
    if folder:
        check_folder(folder, overwrite)
    if report:
        check_file(report, overwrite)
    if (
        folder
        and report
        and report.resolve() in (folder.resolve(), *(folder.resolve() / x for x in FILES))
    ):
        raise InputError(f"--out writes {report} itself, and a report too; omit --report")
