"""Read triples from JSON Lines or a JSON list, where each triple is an object or a list.

The list of triples may also be nested inside other objects.
"""

import json
import re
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
_LISTS_OF_TRIPLES = re.compile(r"(?i)(.*\.)?\w*(triple|triplet|fact)s")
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


def _fields(record: Record) -> Record:
    """Return the fields of a record, and those of the objects inside it under dotted names."""
    inner = ((key, _fields(value)) for key, value in record.items() if isinstance(value, dict))
    return record | {f"{key}.{name}": x for key, own in inner for name, x in own.items()}


def _is_triple(record: Record, named: set[str]) -> bool:
    """Return whether a record's fields describe a triple.

    `named` holds the names of the fields that the user gave as head, relation or tail.
    """
    keys = [*flattened(record)]
    return looks_like_header(keys) or bool(named and named <= set(keys))


def _keys_of_triples(records: list[Record], named: set[str]) -> set[str]:
    """Return the dotted names of the fields that hold a list of triples.

    The triples are objects that name the roles, or rows under a name such as "triples". If there
    are none of those, any top-level list of rows with three names counts.
    """
    # Look at two items, since the first may lack a field.
    return {
        key
        for record in records
        for key, items in _fields(record).items()
        for item in (items[:2] if isinstance(items, list) else ())
        if (isinstance(item, dict) and _is_triple(item, named))
        or (isinstance(item, list) and _LISTS_OF_TRIPLES.fullmatch(key))
    } or {
        key
        for record in records
        for key, items in record.items()
        for item in (items if isinstance(items, list) else ())
        if isinstance(item, list) and len(item) == 3 and not is_number(str(item[0]))
    }


def _listed_triples(
    records: list[tuple[int, Record]], named: set[str], source: str
) -> list[tuple[int, Any]]:
    """Return the triples that are listed inside the records, or the records if there are none.

    Each triple also gets the scalar fields of its record, since one of them may be its label. Rows
    whose order nothing states stay rows, and get those fields as key=value, so that the user is
    asked what they mean.
    """
    keys = _keys_of_triples([record for _, record in records], named)
    if len(keys) > 1:
        listed = " and ".join(sorted(map(shown, keys)))
        raise InputError(f"{source} lists triples under {listed}; keep one of those")
    if not keys:
        return records
    found: list[tuple[int, Any]] = []
    (key,) = keys
    for line, record in records:
        items = _fields(record).get(key) or []
        shared = {name: x for name, x in record.items() if not isinstance(x, dict | list)}
        more = [f"{name}={x}" for name, x in shared.items() if isinstance(x, str | bool)]
        for item in items if isinstance(items, list) else [items]:
            if isinstance(item, dict):
                found.append((line, shared | item))
            elif isinstance(item, list) and not _LISTS_OF_TRIPLES.fullmatch(key):
                found.append((line, item + more))
            elif isinstance(item, list) and len(item) == len(NAME_ROLES):
                found.append((line, shared | dict(zip(NAME_ROLES, item, strict=True))))
            else:
                raise InputError(
                    f"line {line} of {source} lists {shown(item)}, which is not a triple"
                )
    return found


def _table(
    values: list[tuple[int, Any]], options: ReadOptions, source: str
) -> tuple[list[str] | None, list[tuple[int, Any]]]:
    """Convert JSON values to a header and numbered rows. Lists give no header."""
    named = {name for role, name in named_columns(options) if role in NAME_ROLES}
    are_records = values and all(isinstance(value, dict) for _, value in values)
    if are_records and not _is_triple(values[0][1], named):
        values = _listed_triples(values, named, source)
    for line, value in values:
        if not isinstance(value, dict | list) or type(value) is not type(values[0][1]):
            raise InputError(
                f"line {line} of {source} holds {shown(value)}; each triple must be an object, or "
                "each a list"
            )
    if not values or isinstance(values[0][1], list):
        return None, values
    only = values[0][1] if len(values) == 1 else {}
    if only and all(isinstance(x, dict) for x in only.values()) and not _is_triple(only, named):
        raise InputError(
            f"{source} is one JSON object, with the keys {shown([*only])} and no list of triples. "
            "A map of columns, or from each head to its links, is not read. Write an object for "
            "each triple, as pandas does with to_json(orient='records')"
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
    try:
        header, rows = _table(values, options, file.name)
    except RecursionError:
        raise InputError(f"{file.name} nests too deeply") from None
    # JSON can hold an unpaired surrogate, which is not valid UTF-8 and so is replaced.
    texts = ((i, [cell_text(x).encode(errors="replace").decode() for x in row]) for i, row in rows)
    chunks, unused = list(chunks_of(texts)), for_text_only(f"{file.name} is JSON", but=["encoding"])
    return Table(file.name, lambda: chunks, header, file.notes, unused)
