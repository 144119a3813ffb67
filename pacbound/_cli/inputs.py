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
