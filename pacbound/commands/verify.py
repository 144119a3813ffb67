"""The `verify` command: check a saved result against its data, and optionally with Coq."""

from pathlib import Path
from typing import Annotated

import typer

from ..checking.by_coq import CoqCheck, checked_by_coq
from ..checking.stored import Moved
from ..checking.verification import verify
from ..cli import console
from ..cli.flags import AsJson, FolderArgument, Given, command_line
from ..core.errors import InputError, option
from ..core.writing import check_file
from ..report.coq_file import UNSEEN_BY_COQ


def _coq_lines(coq: CoqCheck) -> list[str]:
    """Return the lines that report what was written for Coq, and whether Coq checked it."""
    if not coq.file:
        return [f"Nothing was written for Coq to check: {coq.failure}."]
    limits = "the main limit"
    if len(coq.claims) > 1:
        limits += f" and {len(coq.claims) - 1:,} more"
    if coq.failure:
        lines = [f"Wrote {limits} to {coq.file}, but it is not checked. {coq.failure}"]
    else:
        where = f'Read the theorem "headline" at the end of {coq.file}.'
        lines = [f"Coq has checked {limits}. {where} {UNSEEN_BY_COQ}"]
    if not Path(coq.file).stem.isidentifier():
        lines.append(
            "To run Coq on the file yourself, rename it with only letters, digits and underscores."
        )
    if coq.left_out:
        lines.append(f"These claims are not in that file: {', '.join(coq.left_out)}.")
    return lines


@command_line("verify result --coq result.v", moved=Moved)
def verify_command(
    moved: Given,
    folder: FolderArgument,
    coq: Annotated[
        Path | None,
        typer.Option(
            help="Write the result's limits to this .v file as theorems, and have Coq check them.",
            metavar="FILE.v",
        ),
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace the --coq file if it exists.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Check a saved result against its data. Exits with status 1 if any part has changed."""
    if coq:
        if coq.suffix != ".v":  # which also keeps it from replacing an input
            raise InputError(f"{option('coq')} must name a file that ends in .v, got {coq}")
        check_file(coq, overwrite)
    elif overwrite:
        raise InputError(f"{option('overwrite', True)} has no effect without {option('coq')}")
    found = verify(folder, Moved.of(moved))
    check = checked_by_coq(found, coq, overwrite) if coq else None
    console.tell(*found.notes)
    if as_json:
        names = "differences", "statement", "notes", "not_checked"
        fields = {name: getattr(found, name) for name in names}
        console.emit(
            {"verified": not found.differences, **fields, "coq": check and check.to_dict()}
        )
    elif found.differences:
        console.say("Not verified:", *(f"- {difference}" for difference in found.differences[:20]))
    else:
        console.say("Verified: the saved result follows from the data.", found.statement or "")
        if found.not_checked:
            console.say(f"These claims were not checked: {', '.join(found.not_checked)}.")
        console.say(*_coq_lines(check) if check else [])
    raise typer.Exit(1 if found.differences or (check and check.is_rejected) else 0)
