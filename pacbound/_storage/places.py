"""Finding a saved result's inputs again, after its project's folder was moved or copied."""

import os
from pathlib import Path


def _guesses(path: Path, folder: Path) -> list[Path]:
    """Where the result's own old place is unknown: the end of the path, near the result."""
    tails = [Path(*path.parts[start:]) for start in range(1, len(path.parts))]
    return [near / tail for tail in tails for near in folder.parents[:2]]


def present_place(path: Path, folder: Path, saved_in: str | None) -> Path:
    """`path` was an input when the result now in `folder` lay in `saved_in`."""
    folder = folder.resolve()
    if not path.is_absolute():
        return path
    if saved_in is None:
        return next((place for place in (path, *_guesses(path, folder)) if place.exists()), path)
    try:
        moved_along = (folder / os.path.relpath(path, saved_in)).resolve()
    except ValueError:  # on another drive
        return path
    return moved_along if moved_along.exists() else path
