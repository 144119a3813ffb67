"""Reading JSON and TOML: users' settings, and the records that pacbound stores."""

import json
import re
import tomllib
from pathlib import Path
from typing import Any

from . import limits
from .decoding import encoding_of
from .errors import InputError, shown
from .version import VERSION
from .writing import PathLike


def _no_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if fields.setdefault(key, value) is not value and fields[key] != value:
            raise ValueError(f"{shown(key)} is given twice, with different values")
    return fields


def read_document(path: PathLike, limit: int = limits.SETTINGS_BYTES) -> dict[str, Any]:
    path = Path(path)
    try:
        with path.open("rb") as file:
            raw = file.read(min(limit, max(path.stat().st_size, limits.SETTINGS_BYTES)) + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if len(raw) > limit:
        raise InputError(f"{path} is larger than the limit of {limit:,} bytes for such a file")
    text = raw.decode(encoding_of(raw), errors="replace")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    is_json = path.suffix.lower() == ".json" or text.lstrip().startswith("{")
    try:
        fields = json.loads(text, object_pairs_hook=_no_repeats) if is_json else tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid {'JSON' if is_json else 'TOML'}: {error}") from None
    if not isinstance(fields, dict):
        raise InputError(f"{path} must hold one object of named fields, got {shown(fields)}")
    return fields


def check_version(found: object, newest: int, source: object) -> None:
    if isinstance(found, str) and (whole := re.fullmatch(r"([0-9]{1,9})([.,]0*)?", found.strip())):
        found = int(whole[1])  # a spreadsheet or pandas may have made it 1.0
    if not isinstance(found, int) or isinstance(found, bool) or found < 1:
        raise InputError(f"{source} has no valid format_version, got {shown(found)}")
    if found > newest:
        raise InputError(
            f"{source} has format version {found}, from a newer pacbound; "
            f"pacbound {VERSION} reads up to version {newest}, so upgrade to open it"
        )


def stamp(kind: str, version: int) -> dict[str, Any]:
    return {"format": f"pacbound-{kind}", "format_version": version}


def unstamped(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if key not in ("format", "format_version")}


def check_stamp(fields: dict[str, Any], kind: str, newest: int, source: object) -> None:
    if fields.get("format") != f"pacbound-{kind}":
        raise InputError(f"{source} is not a pacbound {kind} file")
    check_version(fields.get("format_version"), newest, source)


def read_stored(path: PathLike, kind: str, newest: int) -> dict[str, Any]:
    fields = read_document(path, limits.RECORD_BYTES)
    check_stamp(fields, kind, newest, path)
    return fields
