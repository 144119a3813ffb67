"""N-Triples and Turtle, through pyoxigraph."""

import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any

from .._base.errors import InputError, import_extra
from .._graphs.graph import Graph, noted, with_source
from .columns import Columns, Row
from .options import NAME_ROLES, ReadOptions
from .table import graph_from_rows
from .text_file import TextFile

_STATEMENT = re.compile(r"(<[^<>\s]*+>|_:\S++)\s++<[^<>\s]*+>\s++\S.*\.$")
_DIRECTIVE = re.compile(r"@?(prefix\s++\S*:|base)\s*<", re.IGNORECASE)


def _syntax_of(file: TextFile) -> str | None:
    suffixes = [suffix.lower() for suffix in file.path.suffixes if suffix.lower() != ".gz"]
    if by_name := {".nt": "N_TRIPLES", ".ttl": "TURTLE"}.get("".join(suffixes[-1:])):
        return by_name
    lines = (line.strip() for line in islice(file.lines(), 100))
    first = next((line for line in lines if line and not line.startswith("#")), "")
    if _DIRECTIVE.match(first):
        return "TURTLE"
    return "N_TRIPLES" if _STATEMENT.match(first) else None


class _Utf8(io.RawIOBase):
    """The file's text as UTF-8, whatever it was stored in."""

    def __init__(self, file: TextFile) -> None:
        self.lines, self.pending = file.lines(), bytearray()

    def readinto(self, target: Any) -> int:
        while len(self.pending) < len(target) and (line := next(self.lines, None)) is not None:
            self.pending += line.encode()
        size = min(len(target), len(self.pending))
        target[:size] = self.pending[:size]
        del self.pending[:size]
        return size


def read_rdf(file: TextFile, options: ReadOptions) -> Graph | None:
    """None for another format, or where the caller describes the file as a table."""
    syntax = None if options.delimiter or options.columns else _syntax_of(file)
    if syntax is None:
        return None
    oxigraph = import_extra("pyoxigraph", "rdf", f"reading {file.path}")
    skipped: Counter[str] = Counter()
    blanks: dict[str, str] = {}

    def name(term: Any) -> str:
        if isinstance(term, oxigraph.NamedNode):
            return str(term.value)
        # The parser names Turtle's anonymous nodes at random, and a result must be repeatable.
        stable = f"_:{term.value}" if syntax == "N_TRIPLES" else f"_:b{len(blanks)}"
        return blanks.setdefault(term.value, stable)

    def rows() -> Iterator[Row]:
        statements = oxigraph.parse(_Utf8(file), getattr(oxigraph.RdfFormat, syntax))
        for number, statement in enumerate(statements, 1):
            terms = statement.subject, statement.predicate, statement.object
            if isinstance(terms[2], oxigraph.NamedNode | oxigraph.BlankNode):
                yield number, [name(term) for term in terms]
            else:
                skipped["literal" if isinstance(terms[2], oxigraph.Literal) else "triple"] += 1

    try:
        graph = graph_from_rows(
            rows(), Columns(NAME_ROLES, 1, counts_lines=False), ReadOptions(), str(file.path)
        )
    except SyntaxError as error:
        raise InputError(
            f"line {error.lineno} of {file.path} is not valid RDF: {error.msg}"
        ) from None
    notes = [
        f"Statements of {file.path} skipped because their object is a {kind}: {n:,}."
        for kind, n in skipped.items()
    ]
    unused = dict.fromkeys(ReadOptions.model_fields.keys() - {"encoding"}, f"{file.path} is RDF")
    return noted(with_source(graph, unused=unused), *notes, *file.notes)
