"""Read the graphs and build the model specification that a command's flags describe."""

from dataclasses import replace
from pathlib import Path

from ..claims.draw_records import keeps_literals, remembered_reading
from ..core.errors import InputError, inside, option
from ..core.graph import Graph
from ..core.model_spec import ModelSpec
from ..core.records import Options, Size
from ..readers.features import with_features, with_given_features
from ..readers.read_options import options_from
from ..readers.reading import read_graph, read_source
from .flags import Given, flags_of


class FeatureFlags(Options):
    heading = "Features (one-hot unless given)"

    entity_features: Path | None = None
    """The entities' features: a .npy file, or a table with a name and its numbers in each row."""
    relation_features: Path | None = None
    """The relations' features: a .npy file, or a table with a name and its numbers in each row."""
    text_dimension: Size | None = None
    """Compute features of this dimension from the names, with a pretrained text model."""
    descriptions: Path | None = None
    """A table of names and their descriptions, which --text-features encodes with the names."""
    given_features: bool = False
    """Use the features that come with the data."""


class _Preset(Options):
    heading = ModelSpec.heading

    model: str | None = None
    """A preset model: reed-sm, reed-td, or the name of an encoder or decoder, such as rgcn or
    transe."""


class TrainingFile(Options):
    heading = "Other files"

    training: str | None = None
    """The file of triples that the model learnt from."""
    training_columns: str | None = None
    """The role of each column of the --training file, as in head,tail,relation."""
    training_reading: tuple[str, ...] = ()
    """How to read the --training file: a reading flag and its value, as in delimiter=comma;
    repeatable."""


_SPEC_FLAGS = flags_of(ModelSpec, omit="embed last_phi projection_radius")
# The help shows no defaults for these flags, because they depend on the command and the protocol.
MODEL_FLAGS = flags_of(_Preset) | {
    name: replace(flag, shows_default=False) for name, flag in _SPEC_FLAGS.items()
}


def graph_from(data: str, reading: Given, features: Given) -> Graph:
    """Read a graph, and attach the features that the flags ask for."""
    graph, chosen = read_graph(data, reading), FeatureFlags.of(features)
    if chosen.given_features:
        graph = with_given_features(graph)
    files = chosen.entity_features, chosen.relation_features
    return with_features(graph, *files, chosen.text_dimension, chosen.descriptions)


def second_graph(
    name: str, given: Given, reading: Given, draw: Path | None = None, literals: bool = False
) -> Graph | None:
    """Read the file that the flag `name` gives, such as `--training`, or return None without one.

    The file is read with its own reading flags and the main file's `--trim`. Only if that fails are
    the main file's other flags tried too, except for `--columns`.
    """
    data, columns = given.get(name), given.get(f"{name}_columns")
    if data is None:
        for flag in {f"{name}_columns", f"{name}_reading"} & given.keys():
            raise InputError(f"{option(flag)} has no effect without {option(name)}; omit it")
        return None
    own = {**remembered_reading(data, draw), **({"columns": columns} if columns else {})}
    if literals or (draw and keeps_literals(draw)):
        own["literals"] = True
    pairs, trims = given.get(f"{name}_reading", ()), reading.get("trim", False)
    with inside(f"{name}_reading"):
        try:
            graph = read_source(data, options_from(pairs, **{"trim": trims, **own}))
        except InputError:
            graph = read_source(data, options_from(pairs, **{**reading, "columns": None, **own}))
    if (
        "columns" in reading
        and "columns" not in graph.source.reading
        and not graph.source.has_header
    ):
        raise InputError(
            f"--columns is not applied to {data}; give its order with --{name}-columns"
        )
    return graph


def spec_from(model: Given) -> ModelSpec:
    """Return the model specification that the flags give, starting from any `--model` preset."""
    changes = {name: value for name, value in model.items() if name != "model"}
    return ModelSpec.preset(model["model"], **changes) if "model" in model else ModelSpec(**changes)
