"""The commands that look at what is there: inspect, verify and stress."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from .._readers.reading import read_graph
from . import console, flags
from .flags import AsJson, Data, Given, flag, with_flags

Folder = Annotated[Path, typer.Argument(help="A folder that --out wrote.", metavar="DIR")]
_MOVED = {
    "data": flag(str, "Where the data are now."),
    "columns": flag(str, "Their columns' roles, if pacbound asks for them."),
    "unlabelled": flag(str, "Where the unlabelled triples are now."),
    **flags.DRAW,
}


@with_flags(reading=flags.READING)
def inspect(reading: Given, data: Data, as_json: AsJson = False) -> None:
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


@with_flags(moved=_MOVED)
def verify(moved: Given, folder: Folder, as_json: AsJson = False) -> None:
    """Recompute a saved certificate. Exits with status 1 if any part of it has changed."""
    from .._workflows.verify import Moved, verify

    found = verify(folder, Moved.of(moved))
    console.tell(*found.notes)
    if as_json:
        console.emit({"verified": not found.differences, **asdict(found)})
    elif found.differences:
        console.say("Not verified:", *(f"- {difference}" for difference in found.differences[:20]))
    else:
        console.say("Verified: the saved result follows from the data.", found.statement or "")
    raise typer.Exit(1 if found.differences else 0)


def stress(
    folder: Folder,
    seed: Annotated[int, typer.Option(min=0, max=2**63 - 1, help="Of the perturbations.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Run the Lipschitz and perturbation checks on a saved model. Exits with 1 if one fails."""
    from .._workflows.stress import stress

    found = stress(folder, seed)
    checks, holds = found.checks, found.holds
    if as_json:
        rows = [{**asdict(check), "slack": check.slack, "holds": check.holds} for check in checks]
        console.emit({"holds": holds, "checks": rows})
    else:
        console.say(
            f"{'Every check holds' if holds else 'A check fails'}. These are tests, not proofs."
        )
        cells = [
            [
                x.name,
                f"{x.measured:.3g}",
                f"{x.allowed:.3g}",
                f"{x.slack:.3g}×" if x.slack else "",
                "yes" if x.holds else "NO",
            ]
            for x in checks
        ]
        console.table(["Check", "Measured", "Allowed", "Slack", "Holds"], cells, [1, 2, 3])
    raise typer.Exit(0 if holds else 1)
