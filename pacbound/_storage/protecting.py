"""What not even `overwrite` may replace: an input, a draw's record, or a sheet with labels."""

from collections.abc import Iterable
from pathlib import Path

from .._base.errors import InputError
from .._base.writing import PathLike
from .sheets import is_filled_sheet


def refuse_inputs(outputs: Iterable[PathLike], inputs: Iterable[PathLike]) -> None:
    existing = [Path(path) for path in inputs if Path(path).exists()]
    for output in map(Path, outputs):
        if output.exists() and any(output.samefile(path) for path in existing):
            raise InputError(f"{output} is an input, and is never replaced; choose another name")


def protect(outputs: Iterable[PathLike], inputs: Iterable[PathLike]) -> None:
    paths = [Path(path) for path in outputs]
    refuse_inputs(paths, inputs)
    for path in paths:
        if path.is_file() and (path.name.endswith(".draw.json") or is_filled_sheet(path)):
            raise InputError(
                f"{path} holds a draw or its labels, and is never replaced; choose another name"
            )
