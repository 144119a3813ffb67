"""The `inspect` command: show how a file is read."""

from ..cli import console
from ..cli.flags import AsJson, DataArgument, Given, command_line
from ..readers.read_options import ReadOptions
from ..readers.reading import read_graph


@command_line(
    "inspect facts.csv",
    "columns header delimiter encoding labels worksheet",
    reading=ReadOptions,
)
def inspect_command(reading: Given, data: DataArgument, as_json: AsJson = False) -> None:
    """Show what was read, and what was skipped."""
    graph = read_graph(data, reading)
    counts = {
        "entities": len(graph.entities),
        "relations": len(graph.relations),
        "triples": len(graph),
        "positives": graph.positives,
        "negatives": graph.negatives,
        "unlabelled": len(graph) - graph.positives - graph.negatives,
    }
    first = graph.names(slice(5))
    if as_json:
        extras = {"has_scores": graph.scores is not None, "first_triples": first}
        return console.emit({**counts, **extras, "notes": graph.notes})
    console.say(
        f"{graph.name}: " + ", ".join(f"{count:,} {name}" for name, count in counts.items())
    )
    header, rows = ["Head", "Relation", "Tail"], [list(triple) for triple in first]
    if graph.scores is not None:
        header.append("Score")
        for row, score in zip(rows, graph.scores[:5].tolist(), strict=True):
            row.append(repr(score))
    console.table(header, rows)
    console.say("", *graph.notes or ["Nothing was skipped."])
