"""Check the columns that have no role, since they may change what the other columns mean.

For example, such a column may hold labels. If the meaning is in doubt, the user is asked.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import islice

import pyarrow as pa
from pyarrow import compute

from ..core.errors import InputError, option, shown
from .cells import is_label, is_number, is_verdict
from .headers import Columns, are_a_pair, is_bookkeeping, plain_name, role_named, word_of
from .read_options import NAME_ROLES, TYPE_ROLES
from .rows import SAMPLE_ROWS, Chunk, Table

# A column with more distinct values than the first limit holds free text, names or numbers. One
# with no more than the second may sort the rows into categories.
_MOST_VALUES, _FEW_VALUES = 30, 12
_LONGEST_VERDICT = 3  # in words; a longer value is a sentence
# A sentence that recurs once in this many rows, on average, is a stock phrase and not a quotation.
_ROWS_PER_SENTENCE = 5
_VERDICT_NAMES = re.compile(
    r"(human|expert|manual|gold|is)?(annotation|verdict|judge?ment|assessment|evaluation|valid)"
)
_DENIAL = re.compile(
    r"(fals(e|ch|o)|faux|incorrect|wrong|reject(ed)?|refuted|retracted|invalid|untrue|negated|not)\b"
    r"|deprecated|negative$|✗|❌"
)
_VERDICT_IN_WORDS = re.compile(
    r"^(yes|no)\b|\b((in)?(correct|accurate|valid)|true|false|wrong|(un)?supported|refuted)\b"
)
_PART = re.compile(r"(train(ing)?|val(id(ation)?)?|dev|test(ing)?)([ _-]?(set|data))?(\.\w+)?")
_LABEL_WORDS = {"label", "verdict", "gold", "truth", "human"}
_PREDICTION_WORDS = {"pred", "predicted", "prediction", "model", "llm"}
_ENDS, _TYPE_WORDS = ("head", "tail"), ("type", "kind", "category")
# A name that ends in one of these says where a fact is from, and not whether it is true.
_ORIGINS = re.compile(
    r"id|ids|index|url|uri|date|time|timestamp|year|source|sources|provenance|justification|"
    r"language|lang|sentence|sent|text|author|annotator|dataset|weight|count|rank|checksum"
)


def _words(name: str) -> list[str]:
    """Split a column's name into lower-case words, at punctuation and at camelCase boundaries."""
    parted = re.sub("(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", name)
    return re.findall(r"[^\W_]+", parted.lower())


def _describes_a_name(name: str) -> bool:
    """Return whether a column describes an entity or a relation, and not the whole triple.

    Examples are head_type and source.properties.job.
    """
    first, *more = _words(name) or [""]
    # A column such as relation_status is about the row, so only a few endings count here.
    if role_named(first) == "relation":
        return bool(more) and more[-1] in (*_TYPE_WORDS, "label", "name")
    return bool(more) and (role_named(first) in NAME_ROLES or first in ("x", "y"))


def _is_explained(name: str) -> bool:
    """Return whether a column's name suggests what it is for.

    It may say where a fact came from, be another name for a role, or describe an entity or a
    relation.
    """
    is_origin = any(map(_ORIGINS.fullmatch, _words(name)[-1:]))
    is_a_rival = role_named(name) is not None and plain_name(name) != "type"
    return is_origin or is_a_rival or _describes_a_name(name)


def _sounds_like_verdicts(values: Collection[str]) -> bool:
    """Return whether a column's values seem to say which triples are true or false.

    `values` are its distinct values, in lower case.
    """
    filled = [value for value in values if value]
    labels = sum(map(is_label, filled))
    is_mostly_labels = 2 * labels > len(filled) and any(map(is_verdict, filled))
    is_counting = any(value.isdecimal() and not is_label(value) for value in filled)
    return (is_mostly_labels and not is_counting) or any(map(_DENIAL.match, filled))


class Body:
    """The rows below a header that hold a triple. `sample` holds the first of those rows."""

    def __init__(self, table: Table, columns: Columns) -> None:
        self.table, self.columns = table, columns
        rows = (cells for chunk in self.chunks() for _, cells in chunk.rows())
        self.sample = [*islice(rows, SAMPLE_ROWS)]

    def chunks(self) -> Iterator[Chunk]:
        for chunk in self.table.chunks():
            is_triple = chunk.is_filled(map(self.columns.roles.index, NAME_ROLES))
            yield chunk.where((chunk.lines >= self.columns.first_line) & is_triple)

    def filled(self, place: int) -> list[str]:
        """Return a column's non-blank cells in the sample."""
        return [x for cells in self.sample for x in cells[place : place + 1] if x.strip()]

    def first_values(self, place: int) -> set[str]:
        """Return a column's distinct non-blank values in the sample, in lower case."""
        return {cell.strip().lower() for cell in self.filled(place)}

    def values(self, places: list[int]) -> dict[int, set[str]]:
        """Return the distinct values of each of these columns in all rows, in lower case.

        A column is not read further once it has more than `_MOST_VALUES` of them.
        """
        found: dict[int, set[str]] = {place: set() for place in places}
        for rows in self.chunks() if places else ():
            for place in places:
                text = compute.utf8_lower(compute.utf8_trim_whitespace(rows.column(place)))
                found[place].update(text.unique()[: 2 * _MOST_VALUES].to_pylist())
            if not (places := [x for x in places if len(found[x]) <= _MOST_VALUES]):
                break
        return found

    def name_with_two(self, pairs: Sequence[tuple[int, int]]) -> str | None:
        """Return a name that occurs beside two different values, or None if there is none.

        Each pair holds the index of a column of names and that of a column of values. All pairs are
        pooled, so the two values may come from different pairs.
        """
        pieces = [
            pa.table({"name": rows.column(name), "other": rows.column(other)})
            .group_by(["name", "other"], use_threads=False)
            .aggregate([])
            for rows in self.chunks()
            for name, other in pairs
        ]
        grouped = pa.concat_tables(pieces).group_by("name", use_threads=False)
        counts = grouped.aggregate([("other", "count_distinct")])
        twice = counts.filter(compute.field("other_count_distinct") > 1)["name"]
        return next((name.as_py() for name in twice), None)


def _companions(columns: Columns, endings: Sequence[str]) -> list[int]:
    """Return the indices of two unread columns such as head_id and tail_id, or an empty list.

    The last word of both names must be one of `endings`.
    """
    found: dict[str | None, int] = {}
    for place in columns.unread():
        *start, ending = _words(columns.names[place]) or [""]
        if ending in endings:
            found.setdefault(role_named("".join(start)), place)
    return [found["head"], found["tail"]] if {"head", "tail"} <= found.keys() else []


def _with_distinct_names(columns: Columns, body: Body) -> Columns:
    """Use the columns of ids as head and tail if several entities have the same name.

    If the ids are plain numbers, raise an error that asks the user instead.
    """
    (head, tail), ids = map(columns.roles.index, _ENDS), _companions(columns, ["id"])
    if not ids or {*_ENDS} & {*dict(columns.given)}:
        return columns
    if (name := body.name_with_two([(head, ids[0]), (tail, ids[1])])) is None:
        return columns
    by_id, source = {ids[0]: "head", ids[1]: "tail"}, body.table.name
    # Numeric ids may be counted separately in each column, and then do not identify an entity.
    if all(map(str.isdecimal, body.filled(ids[0]))):
        raise InputError(
            f"{shown(name)} has several ids in {source}. If the ids tell entities apart, pass "
            f"{columns.advice(by_id)}; if not, {columns.advice({head: 'head', tail: 'tail'})}"
        )
    note = f"The entities of {source} go by their ids, since several are called {shown(name)}."
    return columns.with_roles({head: "skip", tail: "skip", **by_id}, note)


def _refuse_typed_ids(columns: Columns, body: Body) -> None:
    """Raise an error if one numeric id has several types, in columns like head_type or type1.

    Each type may then number its own entities, and only the user can say whether it does.
    """
    ends = [*map(columns.roles.index, _ENDS)]
    in_turn = [i for i in columns.unread() if plain_name(columns.names[i]).startswith(_TYPE_WORDS)]
    types = _companions(columns, _TYPE_WORDS) or sorted(in_turn, reverse=ends[0] > ends[1])
    if len(types) != 2 or not all(x.strip().isdecimal() for i in ends for x in body.filled(i)):
        return
    if (name := body.name_with_two([*zip(ends, types, strict=True)])) is not None:
        raise InputError(
            f"the id {shown(name)} has several types in {body.table.name}. If each type numbers "
            f"its own entities, pass {columns.advice(dict(zip(types, TYPE_ROLES, strict=True)))}; "
            f"if not, {columns.advice(dict.fromkeys(types, 'skip'))}"
        )


def _with_split_column(columns: Columns, body: Body) -> Columns:
    """Give the role "split" to a column of values such as train and test, whatever its name.

    Such a column says which triples a model has seen.
    """
    for place in [] if {"split", "version"} & {*columns.roles} else columns.unread():
        values = body.first_values(place)
        # Require train or test, since "valid" alone might be a label.
        is_no_verdict = any(x.startswith(("train", "test")) for x in values)
        if is_no_verdict and all(map(_PART.fullmatch, values)):
            return _read_as("split", place, columns, body)
    return columns


def _read_as(role: str, place: int, columns: Columns, body: Body) -> Columns:
    """Give a column a role, and add a note that says so."""
    column = f"The column {shown(columns.names[place])} of {body.table.name}"
    what = "labels" if role == "label" else role
    return columns.with_roles({place: role}, f"{column} was read as the {what}.")


def _question(columns: Columns, body: Body, doubtful: list[int], values: set[str]) -> str:
    """Return the message that asks the user whether the first doubtful column holds labels.

    `values` are the distinct values of that column.
    """
    place, places = doubtful[0], [*map(columns.roles.index, NAME_ROLES), doubtful[0]]
    rows = [["".join(cells[i : i + 1]) for i in places] for cells in body.sample]
    examples = " and ".join([*{row[-1]: shown(row, 120) for row in rows}.values()][:2])
    doubt = f"the column {shown(columns.names[place])} of {body.table.name} may hold labels"
    doubt += f": {shown(sorted(values)[:6])}, as in {examples}"
    skipping = columns.advice(dict.fromkeys(doubtful, "skip"))
    is_prose = any(len(x.split()) > _LONGEST_VERDICT or "," in x for x in values)
    if is_prose or len(values) > _MOST_VALUES:
        return (
            f"{doubt}. If it says which triples are true, put yes or no in a column called label; "
            f"and if it does not, pass {skipping}"
        )
    # The meanings in the example are only a guess: in many languages the word for no starts with
    # one of the prefixes below.
    words = sorted(value for value in values if not is_label(value))
    pairs = ",".join(f"{x}={'false' if re.match('n|un|in|f|re', x) else 'true'}" for x in words)
    meanings = f" and what each word means, as in {option('labels', pairs)}" if words else ""
    return (
        f"{doubt}. If it says which triples are true, pass {columns.advice({place: 'label'})}"
        f"{meanings}; if yes there means false, {columns.advice({place: 'negated'})}; and if it "
        f"says neither, {skipping}"
    )


def _may_hold_labels(name: str, values: set[str]) -> bool:
    """Return whether a column has few distinct values, and its name or values suggest labels."""
    filled = values - {""}
    is_called_so = {"label", "labels", "verdict"} & {*_words(name)} and not _describes_a_name(name)
    has_few = _VERDICT_NAMES.fullmatch(plain_name(name)) and 2 <= len(filled) <= 4
    seems_so = _sounds_like_verdicts(filled) or has_few or (is_called_so and filled)
    return bool(seems_so) and len(values) <= _MOST_VALUES


def _is_unexplained(name: str, values: set[str], place: int, body: Body) -> bool:
    """Return whether a column seems to judge the rows, or groups them for no known reason."""
    is_short, rows = all(len(x.split()) <= _LONGEST_VERDICT for x in values), len(body.sample)
    most = min(_FEW_VALUES, rows - 1 if is_short else rows // _ROWS_PER_SENTENCE)
    # Fall back on the values of all rows, since the column may be empty in the sample.
    texts = [x.strip().lower() for x in body.filled(place) or values - {""}]
    judging = [text for text in texts if _VERDICT_IN_WORDS.search(text) and text[-1] != "?"]
    is_called_so = bool(texts and {"verdict", "judgement", "judgment"} & {*_words(name)})
    sorts_rows = 2 <= len(values) <= most and not _is_explained(name)
    return sorts_rows or is_called_so or 2 * len(judging) > len(texts)


def _with_verdict_column(columns: Columns, body: Body) -> Columns:
    """Look for labels in the unread columns, since without labels every triple reads as true.

    If only one column is likely to hold labels and it has a name such as "verdict", it is read as
    the labels. Any other likely column raises an error, unless the table has an empty column of
    labels. A lesser doubt is stored as the `question`, which matters only if the triples are taken
    to be true.
    """
    names, roles = [*map(plain_name, columns.names)], columns.roles
    labels = [roles.index("label")] if "label" in roles else []
    if "negated" in roles or (body.filled(labels[0]) if labels else "version" in roles):
        return columns
    # Skip a column such as tail_id, which belongs to the tail. But check one such as "target"
    # beside "tail", which may hold anything.
    spare = {word_of(name) for name in names if role_named(name) in NAME_ROLES}
    spare -= {word_of(names[roles.index(role)]) for role in NAME_ROLES}
    free = [i for i in columns.unread() if names[i] in spare or not role_named(names[i])]
    free = [i for i in free if not is_bookkeeping(names[i])]
    found = body.values(free and free + labels)
    if labels and found.pop(labels[0], None) != {""}:
        return columns
    found = {i: values - {names[i]} for i, values in found.items()}
    # A column with at least two different values is more likely to hold labels than a constant one.
    order = sorted(found, key=lambda place: len(found[place] - {""}) < 2)
    likely = [i for i in order if _may_hold_labels(columns.names[i], found[i])]
    if not labels and len(likely) == 1 and _VERDICT_NAMES.fullmatch(names[likely[0]]):
        return _read_as("label", likely[0], columns, body)
    others = [] if labels else [i for i in order if i not in likely]
    doubtful = likely + [i for i in others if _is_unexplained(columns.names[i], found[i], i, body)]
    question = _question(columns, body, doubtful, found[doubtful[0]]) if doubtful else None
    if likely and not labels:
        raise InputError(question)
    return replace(columns, question=question)


def _refuse_rival_names(columns: Columns, body: Body) -> None:
    """Raise an error if a vaguely named head, relation or tail column may be the wrong one.

    In s,p,o,start,end, either s and o or start and end could be the head and the tail. In
    entity,relation,target,source, the last column is not the head, despite its name. If the names
    of the head and the tail form a pair, columns after the whole triple are not rivals.
    """
    names, roles, rivals = columns.names, columns.roles, dict[str, int]()
    head, relation, tail = places = [*map(roles.index, NAME_ROLES)]
    vague = {roles[i]: i for i in columns.vague()}
    is_paired = are_a_pair(names[head], names[tail])
    for i in columns.unread():
        role = role_named(names[i]) or ""
        end = relation if role == "relation" else max(places) if is_paired else len(names)
        if role in vague and i < end and word_of(names[i]) != word_of(names[vague[role]]):
            rivals.setdefault(role, i)
    breaks_the_pair = is_paired and [*rivals] in (["head"], ["tail"])
    for i in columns.unread():
        is_free = i < tail and names[i] and not (rivals or _is_explained(names[i]))
        if is_free and vague.keys() - {"relation"} and not all(map(is_number, body.filled(i))):
            rivals["tail" if i > relation and "head" not in vague else "head"] = i
    if rivals:
        answers = [{i: x for x, i in rivals.items()}, {i: x for x, i in vague.items()}]
        likelier, other = answers[::-1] if breaks_the_pair else answers
        raise InputError(
            f"the {' and '.join(rivals)} of {body.table.name} may be in "
            f"{shown([names[i] for i in rivals.values()])} or in "
            f"{shown([names[columns.roles.index(role)] for role in rivals])}; pass "
            f"{columns.advice(likelier)}, or {columns.advice(other)}"
        )


def _refuse_rival_labels(columns: Columns, body: Body) -> None:
    """Raise an error if a second column also seems to hold labels, and the two disagree.

    For example, beside a column "gold", the column "label" may hold a model's own predictions.
    """
    names, roles = columns.names, columns.roles
    if "label" not in roles or "version" in roles or "label" in dict(columns.given):
        return
    for i in columns.unread():
        words, own = {*_words(names[i])}, roles.index("label")
        is_called_so = _LABEL_WORDS & words or _VERDICT_NAMES.fullmatch(plain_name(names[i]))
        if (
            (is_called_so or role_named(names[i]) == "label")
            and not (_PREDICTION_WORDS & words or _describes_a_name(names[i]))
            and _sounds_like_verdicts(body.first_values(i))
            and any(body.name_with_two([pair]) is not None for pair in ((own, i), (i, own)))
        ):
            raise InputError(
                f"the columns {shown(names[i])} and {shown(names[own])} of {body.table.name} "
                "both hold labels, and they differ. Name the one that says which triples are "
                f"true: {columns.advice({i: 'label'})}, or {columns.advice({own: 'label'})}"
            )


def with_unread_columns(columns: Columns, table: Table) -> Columns:
    """Check the columns that have no role, and assign any roles that their cells reveal.

    A note lists those that remain unread. Nothing is done unless the roles came from a header.
    """
    if not columns.are_named:
        return columns
    _refuse_rival_names(columns, body := Body(table, columns))
    _refuse_typed_ids(columns := _with_distinct_names(columns, body), body)
    columns = _with_verdict_column(_with_split_column(columns, body), body)
    _refuse_rival_labels(columns, body)
    unread = ", ".join(
        shown(name) if name.strip() else str(place + 1)
        for place, name in enumerate(columns.names)
        if columns.roles[place] in ("skip", "unused") and (name.strip() or body.filled(place))
    )
    note = f"These columns of {table.name} were not read: {unread}."
    return columns.with_roles({}, note) if unread and "version" not in columns.roles else columns
