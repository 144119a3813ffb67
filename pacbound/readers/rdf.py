"""Read N-Triples, N-Quads, Turtle, TriG, RDF/XML and JSON-LD, using pyoxigraph."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from ..core.errors import InputError, shown
from .read_options import NAME_ROLES, ReadOptions
from .rows import Row, Table, chunks_of
from .text_file import TextFile

# The N-Quads parser also reads N-Triples, and the TriG parser also reads Turtle.
_BY_SUFFIX = {
    ".nt": "N_QUADS",
    ".nq": "N_QUADS",
    ".ttl": "TRIG",
    ".trig": "TRIG",
    ".jsonld": "JSON_LD",
}
_XML_ROOT = re.compile(r"(?s)\s*(?=<[?!]|<[\w:]+\s[^>]*xmlns|<rdf:RDF).*?<([A-Za-z][\w:.-]*)[\s>]")
_LINKED_DATA = re.compile(r'[\s[]*\{\s*"@(context|graph|id)"')
_BY_START = {
    "TRIG": re.compile(r"@?(prefix\s++\S*:|base)\s*<", re.IGNORECASE),
    "N_QUADS": re.compile(r"(<[^<>\s]*+>|_:\S++)\s++<[^<>\s]*+>\s++\S.*\.$"),
}
# The parser needs a base for relative IRIs. This one is removed again afterwards, so that no name
# depends on where the file is.
_BASE = "pacbound:/"


def _syntax_of(file: TextFile) -> str | None:
    """Return pyoxigraph's name for the file's RDF syntax, or None if the file is not RDF.

    Raise an error for XML that is not RDF/XML.
    """
    opening = file.opening[:100_000]
    if root := _XML_ROOT.match(re.sub(r"(?s)<!--.*?(-->|$)", "<!>", opening)):
        if "22-rdf-syntax-ns" in opening:
            return "RDF_XML"
        kind = "GraphML" if root[1] == "graphml" else f"XML with the root {shown(root[1])}"
        raise InputError(
            f"{file.name} is {kind}, and of XML only RDF/XML is read; export a table of head, "
            "relation and tail. In Python, pacbound also takes a graph that NetworkX has read"
        )
    if _LINKED_DATA.match(opening):
        return "JSON_LD"
    lines = (line.strip() for line in opening.split("\n", 100)[:100])
    first = next((line for line in lines if line and not line.startswith("#")), "")
    by_start = next((name for name, start in _BY_START.items() if start.match(first)), None)
    return _BY_SUFFIX.get(file.stored.suffix, by_start)


def literal_name(term: Any) -> str:
    """Return the name of an RDFLib literal, which is the same as if it were read from a file."""
    import pyoxigraph as oxigraph

    kind = term.datatype and oxigraph.NamedNode(str(term.datatype))
    return str(oxigraph.Literal(str(term), datatype=kind, language=term.language))


def _rows(file: TextFile, syntax: str, keeps_literals: bool, counts: Counter[str]) -> Iterator[Row]:
    """Yield the RDF statements as numbered rows of names.

    `counts` is updated with the statements that were skipped because their object is a "literal" or
    a "triple", and under "named" with the kept ones that are in a named graph.
    """
    import pyoxigraph as oxigraph

    blanks: dict[str, str] = {}

    def name(term: Any) -> str:
        """Return an RDF term's name, and remember the name given to a new blank node."""
        if isinstance(term, oxigraph.NamedNode):
            return str(term.value).removeprefix(_BASE) or "<>"
        if isinstance(term, oxigraph.Literal):
            return str(term)  # as N-Triples writes it, so that it is never taken for an IRI
        # The parser names anonymous nodes at random, and a result must be repeatable.
        stable = f"_:{term.value}" if syntax == "N_QUADS" else f"_:b{len(blanks)}"
        return blanks.setdefault(term.value, stable)

    text = file.text()
    # The text is already decoded, and the parser refuses a declared encoding other than UTF-8.
    if syntax == "RDF_XML":
        text = re.sub(r"""^(<\?xml[^>]*?)encoding\s*=\s*["'][^"']*["']""", r"\1", text)
    kept = oxigraph.NamedNode, oxigraph.BlankNode, *[oxigraph.Literal] * keeps_literals
    form = getattr(oxigraph.RdfFormat, syntax)
    for number, statement in enumerate(oxigraph.parse(text, form, base_iri=_BASE, lenient=True), 1):
        terms = statement.subject, statement.predicate, statement.object
        if isinstance(terms[2], kept):
            counts["named"] += not isinstance(statement.graph_name, oxigraph.DefaultGraph)
            yield number, [name(term) for term in terms]
        else:
            counts["literal" if isinstance(terms[2], oxigraph.Literal) else "triple"] += 1


def rdf_table(file: TextFile, options: ReadOptions) -> Table | None:
    """Return the statements of an RDF file as a table, or None if the file is not RDF.

    Also return None if the options give a delimiter or columns, which says that it is a table.
    """
    syntax = None if options.delimiter or options.columns else _syntax_of(file)
    if syntax is None:
        return None
    counts: Counter[str] = Counter()
    try:
        chunks = list(chunks_of(_rows(file, syntax, bool(options.literals), counts)))
    except SyntaxError as error:
        place = f"line {error.lineno} of {file.name}" if error.lineno else file.name
        kind = {"RDF_XML": "RDF/XML", "JSON_LD": "JSON-LD"}.get(syntax, "RDF")
        raise InputError(f"{place} is not valid {kind}: {error.msg}") from None
    in_named_graphs = counts.pop("named", 0)
    notes = [
        f"Statements of {file.name} skipped because their object is a {kind}: {n:,}."
        for kind, n in counts.items()
    ]
    if not chunks:
        raise InputError(" ".join([f"{file.name} holds no triples between two resources.", *notes]))
    if in_named_graphs:
        notes.append(f"The named graphs of {file.name} were read as one.")
    unused = dict.fromkeys(
        ReadOptions.model_fields.keys() - {"encoding", "literals"}, f"{file.name} is RDF"
    )
    notes += file.notes
    return Table(file.name, lambda: chunks, [*NAME_ROLES], (*notes,), unused, counts_lines=False)
