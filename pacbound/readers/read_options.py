"""Define the options with which a user describes a file where the reader cannot detect it."""

import codecs
from collections.abc import Sequence
from typing import Any, Literal

from pydantic import field_validator

from ..core.errors import shown
from ..core.graph import FALSE, TRUE, UNLABELLED, UNSURE
from ..core.records import Count, Options

NAME_ROLES = ("head", "relation", "tail")
RANK_ROLES, TYPE_ROLES = ("head_rank", "tail_rank"), ("head_type", "tail_type")
ROLES = (*NAME_ROLES, "score", "label", "negated", "split", *RANK_ROLES, *TYPE_ROLES, "skip")
DELIMITERS = {"tab": "\t", "semicolon": ";", "comma": ",", "pipe": "|", "space": " "}
MEANINGS = {"true": TRUE, "false": FALSE, "unlabelled": UNLABELLED, "unsure": UNSURE}


class ReadOptions(Options):
    """Options for reading a table that is ambiguous. Each field is detected unless given.

    Examples:
        >>> options = pacbound.ReadOptions(columns="head,tail,relation")
        >>> pacbound.read_graph([("oak", "ash", "near")], options).names()
        [('oak', 'near', 'ash')]
    """

    heading = "Reading files (detected unless given)"

    columns: tuple[str, ...] | None = None
    """Each column's role in turn, as in head,tail,relation; or some by name, as in
    head=source.id,label=ok. Also score, split and skip, and negated for a column in which yes
    means that the triple is false."""
    delimiter: str | None = None
    """What separates the columns: tab, comma, semicolon, pipe, space or any one character."""
    encoding: str | None = None
    """The file's text encoding, such as utf-8 or cp1252."""
    header: bool | None = None
    """Whether the first row is a header."""
    quotes: bool | None = None
    """Whether quotation marks only enclose names, as in CSV, and are not part of them."""
    decimal: Literal["point", "comma"] | None = None
    """The scores' decimal mark, point or comma."""
    labels: dict[str, Literal["true", "false", "unlabelled", "unsure"]] | None = None
    """What other spellings of a label mean, as in oui=true,0=unsure."""
    skip_lines: Count = 0
    """How many lines to skip at the top of the file."""
    trim: bool = False
    """Strip spaces from around names."""
    worksheet: str | None = None
    """The name of the worksheet to read, if the file is a workbook."""
    drop_contradictions: bool = False
    """Leave out a triple that is given with different labels."""
    merge_scores: Literal["max", "min", "mean"] | None = None
    """Give a triple that has several scores their max, min or mean."""
    literals: bool | None = None
    """Whether to keep RDF statements whose object is a literal. By default sample, audit, label and
    compare keep them, since those are facts to judge too."""

    @field_validator("columns", mode="before")
    @classmethod
    def _roles(cls, given: Any) -> Any:
        """Normalise and check `columns`: either every role in order, or role=name pairs."""
        if isinstance(given, dict):
            given = [f"{role}={name}" for role, name in given.items()]
        if not isinstance(given, str | list | tuple):
            return given
        parts = [str(x).strip() for x in (given.split(",") if isinstance(given, str) else given)]
        pairs = [part.partition("=") for part in parts]
        roles = [role.strip().lower() for role, _, _ in pairs]
        names = [name.strip() for _, _, name in pairs]
        used = [role.replace("negated", "label") for role in roles if role != "skip"]
        is_whole = all(names) or ("=" not in "".join(parts) and set(NAME_ROLES) <= set(used))
        if not (parts and is_whole and set(used) <= set(ROLES)) or len(set(used)) < len(used):
            raise ValueError(
                "must give every column's role in turn, as in head,tail,relation,skip, or some by "
                f"name, as in head=drug,label=ok. The roles are {', '.join(ROLES)}, and only skip "
                f"may come twice; got {shown(given)}"
            )
        return tuple(f"{x}={y}" if y else x for x, y in zip(roles, names, strict=True))

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, given: str | None) -> str | None:
        """Convert a delimiter's name, such as tab, to its character, and check it."""
        character = given and {**DELIMITERS, "\\t": "\t"}.get(given.lower(), given)
        if character is not None and (len(character) != 1 or character in '"\r\n'):
            raise ValueError(
                f"must be {', '.join(DELIMITERS)} or one character, got {shown(given)}"
            )
        return character

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, given: str | None) -> str | None:
        """Return any given encoding's canonical name, or raise an error if it is unknown."""
        try:
            "".encode(given or "utf-8")
            return given and codecs.lookup(given).name
        except (LookupError, ValueError):
            raise ValueError(f"{shown(given)} is not known; try utf-8 or cp1252") from None

    @field_validator("labels", mode="before")
    @classmethod
    def _pairs(cls, given: Any) -> Any:
        """Convert `labels` to a dict from lower-case spellings to their meanings."""
        if isinstance(given, str):
            if not all("=" in pair for pair in given.split(",")):
                raise ValueError(f"must look like 1=true,0=false; got {shown(given)}")
            given = dict(pair.lower().rsplit("=", 1) for pair in given.split(","))
        if isinstance(given, dict):
            return {str(text).strip().lower(): str(to).strip() for text, to in given.items()}
        return given


def options_from(pairs: Sequence[str], **defaults: Any) -> ReadOptions:
    """Build the options for a file other than the main one, from texts such as quotes=true."""
    parts = [pair.partition("=") for pair in pairs]
    return ReadOptions.of(defaults, **{name.strip().replace("-", "_"): x for name, _, x in parts})


def named_columns(options: ReadOptions) -> list[tuple[str, str]]:
    """Return a (role, column name) pair for each role that the user assigned by name."""
    pairs = (text.partition("=") for text in options.columns or ())
    return [(role, name) for role, _, name in pairs if name]


def roles_in_turn(options: ReadOptions) -> tuple[str, ...] | None:
    """Return the role of every column in order, or None if the user did not list them so."""
    return None if named_columns(options) else options.columns


def for_text_only(reason: str, but: Sequence[str] = ()) -> dict[str, str]:
    """Map each option that only text files or workbooks use to the `reason` it does not apply.

    The options in `but` are left out.
    """
    names = ("delimiter", "encoding", "quotes", "skip_lines", "worksheet")
    return {name: reason for name in names if name not in but}
