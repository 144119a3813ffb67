"""The command that checks a saved result, and has Coq check its limits."""

from pathlib import Path
from typing import Annotated

import typer

from ..checking.stored import Moved
from ..checking.verification import Verification, verify
from ..claims.claim import claim_fields
from ..core.errors import InputError, option
from ..core.records import plain
from ..core.writing import check_file, write_file
from ..files.coq_file import UNSEEN_BY_COQ, CoqCheck, coq_failure, coq_text, has_coq, with_holdouts
from . import console
from .flags import AsJson, FolderArgument, Given, command_line


def checked_by_coq(found: Verification, path: Path, overwrite: bool) -> CoqCheck:
    if found.differences:
        return CoqCheck(str(path), (), False, "the result is not verified, so nothing was written")
    claims = with_holdouts(map(claim_fields, found.claims))
    text = coq_text(claims)
    write_file(path, text, overwrite)
    failure = coq_failure(text)
    return CoqCheck(str(path), tuple(claim["name"] for claim in claims), not failure, failure)


def _coq_lines(coq: CoqCheck) -> list[str]:
    if not coq.claims:
        return []
    limits = "1 limit" if len(coq.claims) == 1 else f"{len(coq.claims):,} limits"
    if not coq.checked:
        return [f"Wrote {limits} to {coq.file}, but it is not checked: {coq.failure}"]
    return [f"Coq has checked the proof of {limits} in {coq.file}. {UNSEEN_BY_COQ}"]


@command_line("verify result --coq result.v", moved=Moved)
def verify_command(
    moved: Given,
    folder: FolderArgument,
    coq: Annotated[
        Path | None,
        typer.Option(
            help="Write its limits as theorems, and have Coq check them.", metavar="FILE.v"
        ),
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace that file.")] = False,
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
        console.emit({"verified": not found.differences, **fields, "coq": plain(check)})
    elif found.differences:
        console.say("Not verified:", *(f"- {difference}" for difference in found.differences[:20]))
    else:
        console.say("Verified: the saved result follows from the data.", found.statement or "")
        if found.not_checked:
            console.say(f"These claims were not checked: {', '.join(found.not_checked)}.")
        console.say(*_coq_lines(check) if check else [])
    is_refused = check and not check.checked and has_coq()
    raise typer.Exit(1 if found.differences or is_refused else 0)
