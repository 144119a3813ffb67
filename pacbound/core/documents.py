"""Detecting a file's text encoding, and reading JSON and TOML files."""

import json
import re
import tomllib
from pathlib import Path
from typing import Any

from . import limits
from .errors import InputError, shown
from .writing import PathLike

_USUAL = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_XML_DECLARATION = re.compile(rb"""<\?xml[^>]*encoding\s*=\s*["']([\w.-]+)""")


def encoding_of(content: bytes) -> str:
    """Return the encoding that an XML file declares, and for any other file the likeliest one."""
    import chardet

    if declared := _XML_DECLARATION.match(content):
        return declared[1].decode()
    found = chardet.detect(
        content, include_encodings=_USUAL, no_match_encoding="utf-8", max_bytes=len(content) or 1
    )
    return (found["encoding"] or "utf-8").lower()


def _no_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Return a JSON object's pairs as a dict. Raise an error if a key has two different values."""
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if fields.setdefault(key, value) is not value and fields[key] != value:
            raise ValueError(f"{shown(key)} is given twice, with different values")
    return fields


def read_document(path: PathLike, limit: int = limits.SETTINGS_BYTES) -> dict[str, Any]:
    """Return the fields of a JSON or TOML file, which may have at most `limit` bytes."""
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
