"""Recognise the columns' roles from the names that common tools give them in a header."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ..core.errors import InputError, option, shown
from .cells import is_label
from .read_options import NAME_ROLES, ROLES
from .rows import Row

FORMAT_COLUMN, TRAINING_COLUMN = "pacbound_format", "in_training"
_TRAINING_MARKS = (TRAINING_COLUMN, "in_train", "is_train", "is_training")
OWN_COLUMNS = {FORMAT_COLUMN: "version", **dict.fromkeys(_TRAINING_MARKS, TRAINING_COLUMN)}
# Pairs of a role and the name of the column that has it.
Named = Sequence[tuple[str, str]]

# For each role, first the words that can mean nothing else. Then the vague words, which count only
# if no column has one of the first.
_WORDS = {
    "head": ("head subject node1 xindex", "source src from subj sub entity1 e1 lhs start h s"),
    "relation": (
        "relation predicate metaedge",
        "relationship property rel pred relationtype relationshiptype edgetype edge r p type",
    ),
    "tail": ("tail object node2 yindex", "target dst destination to obj entity2 e2 rhs end t o"),
    "score": ("score", "scores confidence probability prob logit margin"),
    "label": ("label", "labels truth istrue correct iscorrect gold groundtruth y"),
    "negated": ("negated", "isnegated negation predicatemodifier"),
    "split": ("split", "datasplit partition subset set"),
    "head_rank": ("headrank",),
    "tail_rank": ("tailrank",),
}
# Each known column name, with its role, its rank and its base word. If several columns fit a role,
# the lowest rank wins. For example, PyKEEN writes both head_label and head_id.
_RANKS = {
    word + ending: (role, (tier, place, rank), word)
    for role, tiers in _WORDS.items()
    for tier, words in enumerate(tiers)
    for rank, word in enumerate(words.split())
    for place, ending in enumerate(("", "label", "name", "entity", "id", "node", "value"))
    if not ending or (role in NAME_ROLES and (len(word) > 2 or ending == "value"))
}
_BOOKKEEPING = {"", "id", "index", "unnamed0", "intraining", "invalidation", "intesting"}
# Pairs of vague words for the head and the tail. Such a word is trusted more if its partner is in
# the header too.
_PAIRED = (
    "source-target source-destination src-dst from-to subj-obj sub-obj entity1-entity2 e1-e2 "
    "lhs-rhs start-end h-t s-o"
)
_PAIRS = [set(pair.split("-")) for pair in _PAIRED.split()]


def plain_name(cell: str) -> str:
    """Reduce a column's name to lower-case letters and digits, without any tool's additions.

    Neo4j writes :START_ID(Person) and score:float, and the export of an annotation task may write
    Input.head. These become startid, score and head. A cell of 80 characters or more gives "".
    """
    short = cell.lower() if len(cell) < 80 else ""
    short = re.sub(r"^\w+\.(?=(head|relation|tail|subject|predicate|object)$)", "", short)
    return re.sub(r"\(.*\)|:(?:int|float|double|boolean|string)$|[\W_]", "", short)


def role_named(cell: str) -> str | None:
    """Return the role that a column of this name might have, or None."""
    return _RANKS.get(plain_name(cell), (None,))[0]


def is_vague(cell: str) -> bool:
    """Return whether a column's name suggests a role but could also mean something else.

    For example, "source" may be the head, or may say where a fact came from.
    """
    return plain_name(cell) in _RANKS and _RANKS[plain_name(cell)][1][0] > 0


def word_of(cell: str) -> str:
    """Return the role word in a column's name, without an ending such as id, or "" if none."""
    return _RANKS.get(plain_name(cell), ("",))[-1]


def is_variant(cell: str) -> bool:
    """Return whether a column's name makes it another form of a name or a score, like tail_id."""
    return word_of(cell) not in ("", plain_name(cell)) or role_named(cell) == "score"


def are_a_pair(head: str, tail: str) -> bool:
    """Return whether two column names belong together, as source and target do."""
    return {word_of(head), word_of(tail)} in _PAIRS


def is_bookkeeping(cell: str) -> bool:
    """Return whether a column's name is empty or is a routine one, such as id or in_training."""
    return plain_name(cell) in _BOOKKEEPING


def names_the_relation(cell: str) -> bool:
    """Return whether a column's name can only mean the relation."""
    return role_named(cell) == "relation" and not is_vague(cell)


def looks_like_header(cells: Sequence[str]) -> bool:
    """Return whether the cells include names for the head, the relation and the tail."""
    # KGTK calls its column of relations "label".
    named = {"relation" if plain_name(cell) == "label" else role_named(cell) for cell in cells}
    return named >= {*NAME_ROLES}


def place_of(name: str, names: Sequence[str]) -> int | None:
    """Return the index of the column called `name`, or None if there is none.

    An exact match is preferred to one that ignores case and surrounding spaces.
    """
    folded = [x.strip().casefold() for x in names]
    if name in names:
        return names.index(name)
    return folded.index(name.casefold()) if name.casefold() in folded else None


@dataclass(frozen=True)
class Columns:
    """The layout of a table: the role of each column, and the line on which the data start.

    A column with the role "empty" must stay empty in every row. `promised_rows` is the number of
    triples that the file announces at its top, if it does. `are_named` is true if the roles came
    from the names in the header. `given` holds the roles that the user assigned by column name.

    `question` is a doubt that the user must settle before the labels are relied on. It is passed on
    to the graph's `Source`.
    """

    roles: tuple[str, ...]
    header: list[str] | None = None
    first_line: int = 1
    notes: tuple[str, ...] = ()
    promised_rows: int | None = None
    is_markdown: bool = False
    are_named: bool = False
    given: Named = ()
    question: str | None = None

    @cached_property
    def names(self) -> list[str]:
        """One name for each role: the header's, or "" where the header has none."""
        return [*(self.header or []), *[""] * len(self.roles)][: len(self.roles)]

    def unread(self) -> list[int]:
        """Return the indices of the columns that have no role and that the user did not name."""
        spoken_of = {place_of(name, self.names) for _, name in self.given}
        return [i for i, role in enumerate(self.roles) if role == "skip" and i not in spoken_of]

    def vague(self) -> list[int]:
        """Return the indices of head, relation and tail columns known only by a vague name."""
        roles = {*NAME_ROLES} - {*dict(self.given)}
        return [i for i, name in enumerate(self.names) if self.roles[i] in roles and is_vague(name)]

    def with_roles(self, changes: dict[int, str], *notes: str) -> "Columns":
        """Return a copy with new roles for the columns at these indices, and with more notes."""
        roles = tuple(changes.get(i, role) for i, role in enumerate(self.roles))
        return replace(self, roles=roles, notes=(*self.notes, *notes))

    def advice(self, changes: dict[int, str]) -> str:
        """Return the option, as text for a message, that would give columns these roles.

        `changes` maps column indices to roles. The other columns keep their roles, except for a
        role that `changes` gives to another column.
        """
        names = [self.names[place].strip() for place in changes]
        can_be_named = (x and "," not in x and place_of(x, self.names) in changes for x in names)
        if self.are_named and all(can_be_named) and len(set(names)) == len(names):
            pairs = [*self.given, *zip(changes.values(), names, strict=True)]
            return option("columns", ",".join(map("=".join, pairs)))
        kept = {*ROLES} - {*changes.values()}
        roles = [changes.get(i, x if x in kept else "skip") for i, x in enumerate(self.roles)]
        has_header = f" and {option('header', True)}" if self.header else ""
        return option("columns", ",".join(roles)) + has_header


def _guess(columns: Columns) -> dict[int, str]:
    """Suggest columns for the missing roles of a triple, for use in an error message.

    The first free columns get the roles in the order head, relation, tail. A vaguely named column
    counts as free, since its role may be a mistake. The result is empty if too few are free.
    """
    names, roles, vague = columns.names, columns.roles, columns.vague()
    free = sorted(vague + [i for i in columns.unread() if not is_bookkeeping(names[i])])
    wanted = [role for role in NAME_ROLES if role not in roles or roles.index(role) in vague]
    return dict(zip(free, wanted, strict=False)) if len(free) >= len(wanted) else {}


def header_of(names: list[str], rows: list[Row], given: Named, place: str) -> Columns:
    """Return the columns with the roles that a header's names give them.

    `rows` are the rows below the header, `given` holds the roles that the user assigned by name,
    and `place` says where the header is, for messages. Raise an error if the head, the relation or
    the tail is missing, or if two columns fit one role equally well.
    """
    roles, plain, twice = ["skip"] * len(names), [plain_name(name) for name in names], {}
    for role, name in given:
        if (column := place_of(name, names)) is None:
            raise InputError(f"{place} has no column {shown(name)}; it has {shown(names, 300)}")
        roles[column], plain[column] = role, ""
    settled = {*roles, *(("label", "negated") if {*roles} & {"label", "negated"} else ())}
    if {"subject", "predicate"} <= {*map(plain_name, names)}:
        # KGX files have a "relation" beside the "predicate". It comes from a second vocabulary, so
        # it is ignored.
        plain = [x if x != "relation" else "" for x in plain]
    # If the header has a complete pair of vague words, ignore those that lack their partner. In
    # from,relation,to,source, "source" is not the head, because there is no "target".
    if paired := {word for pair in _PAIRS if pair <= {*map(word_of, names)} for word in pair}:
        plain = ["" if word_of(x) in set().union(*_PAIRS) - paired else x for x in plain]
    for role in (role for role in _WORDS if role not in settled):
        rivals = sorted((_RANKS[x][1], i) for i, x in enumerate(plain) if role_named(x) == role)
        if len(rivals) > 1 and rivals[0][0] == rivals[1][0]:
            twice[role] = rivals[1][1]
        if rivals:
            roles[rivals[0][1]] = role
    if "relation" not in roles and "label" in plain:
        column = plain.index("label")
        if not all(is_label("".join(cells[column : column + 1])) for _, cells in rows):
            roles[column] = "relation"
    columns = Columns(tuple(roles), names, are_named=True, given=given)
    if missing := " and no ".join(role for role in NAME_ROLES if role not in roles):
        remedy = "add what is missing"
        if guess := _guess(columns):
            remedy += f", or say which columns they are, as in {columns.advice(guess)}"
        raise InputError(
            f"the header of {place}, {shown(names, 200)}, names no {missing}; {remedy}"
        )
    if {"label", "negated"} <= {*roles}:
        twice["label"] = roles.index("negated")
    if twice:
        raise InputError(
            f"{place} has two columns for the {' and the '.join(twice)}; skip one, as in "
            f"{columns.advice(dict.fromkeys(twice.values(), 'skip'))}"
        )
    return columns
