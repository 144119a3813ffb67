"""Read triples from JSON Lines or a JSON list, where each triple is an object or a list.

The list of triples may also be nested inside other objects.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from ..core.errors import InputError, shown
from .cells import is_number
from .frames import cell_text, flattened, records_as_rows
from .headers import looks_like_header
from .read_options import NAME_ROLES, ReadOptions, for_text_only, named_columns
from .rows import Table, chunks_of
from .text_file import TextFile

_START = re.compile(r'\s*(\{\s*"[^"\n]*"\s*:|\[\s*(\[\s*)?[{"])')
# Numbers stay text, since 1.10 may be a name. Arrow would read it as 1.1.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str)
_GAP, _ID = re.compile(r"\s*"), re.compile(r"\d")
_LISTS_OF_TRIPLES = re.compile(r"(?i)\w*(triple|triplet|fact)s")
Record = dict[str, Any]


def json_values(file: TextFile) -> list[tuple[int, Any]]:
    """Parse the file, and return each top-level JSON value with the line on which it starts."""
    text, found, place, line = file.text(), [], 0, 1
    try:
        while (start := _GAP.match(text, place).end()) < len(text):  # type: ignore[union-attr]
            line += text.count("\n", place, start)
            value, place = _DECODER.raw_decode(text, start)
            found.append((line, value))
            line += text.count("\n", start, place)
    except (json.JSONDecodeError, RecursionError) as error:
        line, reason = getattr(error, "lineno", line), getattr(error, "msg", "it nests too deeply")
        raise InputError(f"line {line} of {file.name} is not valid JSON: {reason}") from None
    return found


def _paths_to_triples(record: Record, named: set[str]) -> Iterator[tuple[str, ...]]:
    """Yield each sequence of keys that leads from the record to a list of triples."""
    for key, value in record.items():
        # Look at two items, since the first may lack a field.
        items = value[:2] if isinstance(value, list) else []
        if isinstance(value, dict):
            yield from ((key, *path) for path in _paths_to_triples(value, named))
        elif any(
            _is_triple(item, named)
            if isinstance(item, dict)
            else isinstance(item, list) and _LISTS_OF_TRIPLES.fullmatch(key)
            for item in items
        ):
            yield (key,)


def _is_triple(record: Record, named: set[str]) -> bool:
    """Return whether a record's fields describe a triple.

    `named` holds the names of the fields that the user gave as head, relation or tail.
    """
    keys = [*flattened(record)]
    return looks_like_header(keys) or bool(named and named <= set(keys))


def _unnamed_rows(records: list[tuple[int, Record]]) -> list[tuple[int, Any]]:
    """Return the rows under the one key, whatever its name, that holds lists of three names.

    The result is empty if no key or several keys do. The record's text and Boolean fields are
    appended to each row as key=value, so that the user is asked what they mean.
    """
    found: defaultdict[str, list[tuple[int, Any]]] = defaultdict(list)
    for line, record in records:
        more = [f"{key}={x}" for key, x in record.items() if isinstance(x, str | bool)]
        for key, items in record.items():
            rows = [x for x in items if isinstance(x, list)] if isinstance(items, list) else []
            if any(len(row) == 3 and not is_number(str(row[0])) for row in rows):
                found[key] += [(line, row + more) for row in rows]
    return found.popitem()[1] if len(found) == 1 else []


def _listed_triples(
    records: list[tuple[int, Record]], named: set[str], source: str
) -> list[tuple[int, Any]]:
    """Return the triples that are listed inside the records, or the records if there are none.

    Each triple also gets the scalar fields of its record, since one of them may be its label.
    """
    paths = {path for _, record in records for path in _paths_to_triples(record, named)}
    if len(paths) > 1:
        keys = " and ".join(sorted(shown(".".join(path)) for path in paths))
        raise InputError(f"{source} lists triples under {keys}; keep one of those")
    if not paths:
        return _unnamed_rows(records) or records
    (path,), found = paths, []
    for line, record in records:
        items: Any = record
        for key in path:
            items = items.get(key) if isinstance(items, dict) else None
        shared = {key: x for key, x in record.items() if not isinstance(x, dict | list)}
        for item in items if isinstance(items, list) else [items] if items else []:
            is_row = isinstance(item, list) and len(item) == len(NAME_ROLES)
            if not (is_row or isinstance(item, dict)):
                raise InputError(f"line {line} of {source} lists {shown(item)}, which is no triple")
            found.append(
                (line, shared | (dict(zip(NAME_ROLES, item, strict=True)) if is_row else item))
            )
    return found


def _table(
    values: list[tuple[int, Any]], options: ReadOptions, source: str
) -> tuple[list[str] | None, list[tuple[int, Any]]]:
    """Convert JSON values to a header and numbered rows. Lists give no header."""
    named = {name for role, name in named_columns(options) if role in NAME_ROLES}
    if values and isinstance(values[0][1], dict) and not _is_triple(values[0][1], named):
        values = _listed_triples(values, named, source)
    if not values or isinstance(values[0][1], list):
        return None, values
    only = values[0][1] if len(values) == 1 else {}
    if only and all(isinstance(x, dict) for x in only.values()) and not _is_triple(only, named):
        raise InputError(
            f"{source} is one JSON object, with the keys {shown([*only])} and no list of triples. "
            "A map from each head to its links, such as LlamaIndex's graph store, is not read; "
            "write an object for each triple"
        )
    header, rows = records_as_rows([record for _, record in values], source)
    return header, [(line, row) for (line, _), row in zip(values, rows, strict=True)]


def json_table(file: TextFile, options: ReadOptions) -> Table | None:
    """Return the table in a JSON file, or None if it is not JSON or a delimiter was given."""
    is_named = file.stored.suffix in (".jsonl", ".ndjson", ".json")
    if options.delimiter or not (is_named or _START.match(file.opening)):
        return None
    values = json_values(file)
    items = values[0][1] if len(values) == 1 else None
    if isinstance(items, dict) and len(items) > 1 and all(map(_ID.search, items)):
        # Treat an object whose keys are ids as a list of its values, unless those values are a few
        # long columns.
        sizes = (len(x) for x in items.values() if isinstance(x, dict | list))
        items = [*items.values()] if next(sizes, 0) <= max(5, len(items)) else items
    if isinstance(items, list) and any(isinstance(x, dict | list) for x in items):
        values = list(enumerate(items, 1))
    for line, value in values:
        if not isinstance(value, dict | list) or type(value) is not type(values[0][1]):
            raise InputError(
                f"line {line} of {file.name} holds {shown(value)}; each triple must be an object, "
                "or each a list"
            )
    try:
        header, rows = _table(values, options, file.name)
    except RecursionError:
        raise InputError(f"{file.name} nests too deeply") from None
    # JSON can hold an unpaired surrogate, which is not valid UTF-8 and so is replaced.
    texts = ((i, [cell_text(x).encode(errors="replace").decode() for x in row]) for i, row in rows)
    chunks, unused = list(chunks_of(texts)), for_text_only(f"{file.name} is JSON")
    del unused["encoding"]
    return Table(file.name, lambda: chunks, header, file.notes, unused)
