"""The `stress` command: run the Lipschitz and perturbation checks on a model.

Importing this module does not import torch.
"""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import typer

from ..cli import console
from ..cli.flags import AsJson, FolderArgument, Given, command_line
from ..core.model_spec import ModelSpec
from ..core.network import models
from ..core.records import Options, Seed
from ..core.writing import PathLike
from ..training.stressing import HoldsAModel, Stressed, stressed


class _Wish(Options):
    seed: Seed = 0
    """The seed of the random perturbations of the weights."""


def stress(
    model: "HoldsAModel | models.ReED | ModelSpec | Mapping[str, Any] | PathLike", seed: int = 0
) -> Stressed:
    """Run the Lipschitz and perturbation checks, over some edges and some random triples.

    Args:
        model: A run, a result, a `ReED` or a saved folder. Or a `ModelSpec`, which is tried with
            fresh weights on a small graph.
        seed: Of the perturbations.

    Returns:
        Whether the network stays within what the proof allows, check by check.

    Examples:
        >>> pacbound.stress(pacbound.ModelSpec.preset("rgcn", width=4)).holds
        True
    """
    return stressed(model, _Wish(seed=seed).seed)


@command_line("stress result", wish=_Wish)
def stress_command(wish: Given, folder: FolderArgument, as_json: AsJson = False) -> None:
    """Run the Lipschitz and perturbation checks on a saved model. Exits with 1 if one fails."""
    found = stress(folder, **wish)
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
