"""Check the columns that have no role, since they may change what the other columns mean.

For example, such a column may hold labels. If the meaning is in doubt, the user is asked.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

import pyarrow as pa
from pyarrow import compute

from ..core.errors import InputError, option, shown
from .cells import is_label, is_number, is_verdict
from .headers import (
    Columns,
    are_a_pair,
    is_bookkeeping,
    is_variant,
    plain_name,
    role_named,
    word_of,
)
from .read_options import NAME_ROLES, TYPE_ROLES
from .regular import Body
from .rows import SAMPLE_ROWS, is_blank

# A column with more distinct values than the first limit holds free text, names or numbers. One
# with no more than the second may sort the rows into categories.
_MOST_VALUES, _FEW_VALUES = 30, 12
_SENTENCE = re.compile(r"^(\S+\s+){3}\S")  # a verdict has three words at most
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


def _name_with_two(body: Body, names: Sequence[int], values: Sequence[int]) -> str | None:
    """Return a name that occurs beside two different values, or None if there is none.

    The columns at `names` are paired with those at `values`, and all pairs are pooled.
    """
    pairs = zip(names, values, strict=True)
    pooled = pa.concat_tables(pa.table({"x": body.cells[i], "y": body.cells[j]}) for i, j in pairs)
    counts = pooled.group_by("x", use_threads=False).aggregate([("y", "count_distinct")])
    twice = counts.filter(compute.field("y_count_distinct") > 1)["x"]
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


def _with_distinct_entities(body: Body, columns: Columns) -> Columns:
    """Keep apart the entities that share a name but have different ids or types.

    Where the ids are text, they are used in place of the names. Numbers may be counted separately
    in each column or for each type, so there an error asks the user.
    """
    ends, ids = [*map(columns.roles.index, _ENDS)], _companions(columns, ["id"])
    if ids and not {*_ENDS} & {*dict(columns.given)} and (name := _name_with_two(body, ends, ids)):
        by_id, by_name = dict(zip(ids, _ENDS, strict=True)), dict(zip(ends, _ENDS, strict=True))
        if all(map(str.isdecimal, body.first_values(ids[0]))):
            raise InputError(
                f"{shown(name)} has several ids in {body.table.name}. If the ids tell entities "
                f"apart, pass {columns.advice(by_id)}; if not, {columns.advice(by_name)}"
            )
        return columns.with_roles(
            dict.fromkeys(ends, "skip") | by_id,
            f"The entities of {body.table.name} go by their ids, since several are called "
            f"{shown(name)}.",
        )
    in_turn = [i for i in columns.unread() if plain_name(columns.names[i]).startswith(_TYPE_WORDS)]
    types = _companions(columns, _TYPE_WORDS) or sorted(in_turn, reverse=ends[0] > ends[1])
    are_numbers = all(x.isdecimal() for place in ends for x in body.first_values(place))
    if len(types) == 2 and are_numbers and (name := _name_with_two(body, ends, types)):
        raise InputError(
            f"the id {shown(name)} has several types in {body.table.name}. If each type numbers "
            f"its own entities, pass {columns.advice(dict(zip(types, TYPE_ROLES, strict=True)))}; "
            f"if not, {columns.advice(dict.fromkeys(types, 'skip'))}"
        )
    return columns


def _distinct_values(body: Body, place: int) -> set[str]:
    """Return a column's distinct values in lower case, or just some if there are very many."""
    if len(first := {*body.first_values(place)}) > _MOST_VALUES:
        return first
    return {x.strip().lower() for x in body.cells[place].unique()[:SAMPLE_ROWS].to_pylist()}


def _read_as(role: str, place: int, body: Body, columns: Columns) -> Columns:
    """Give a column a role, and add a note that says so."""
    column = f"The column {shown(columns.names[place])} of {body.table.name}"
    what = "labels" if role == "label" else role
    return columns.with_roles({place: role}, f"{column} was read as the {what}.")


def _with_split_column(body: Body, columns: Columns) -> Columns:
    """Give the role "split" to a column of values such as train and test, whatever its name."""
    for place in [] if {"split", "version"} & {*columns.roles} else columns.unread():
        values = body.first_values(place)
        # Require train or test, since "valid" alone might be a label.
        is_no_verdict = any(x.startswith(("train", "test")) for x in values)
        if is_no_verdict and all(map(_PART.fullmatch, values)):
            return _read_as("split", place, body, columns)
    return columns


def _question(body: Body, columns: Columns, doubtful: list[int]) -> str:
    """Return the message that asks the user whether the first doubtful column holds labels."""
    place, values = doubtful[0], _distinct_values(body, doubtful[0])
    places = [*map(columns.roles.index, NAME_ROLES), place]
    rows = zip(*(body.cells[i][:SAMPLE_ROWS].to_pylist() for i in places), strict=True)
    examples = " and ".join([*{row[-1]: shown([*row], 120) for row in rows}.values()][:2])
    doubt = (
        f"the column {shown(columns.names[place])} of {body.table.name} may hold labels: "
        f"{shown(sorted(values)[:6])}, as in {examples}. If it says which triples are true"
    )
    skipping = columns.advice(dict.fromkeys(doubtful, "skip"))
    if len(values) > _MOST_VALUES or any(_SENTENCE.search(x) or "," in x for x in values):
        return (
            f"{doubt}, put yes or no in a column called label; and if it does not, pass " + skipping
        )
    # The meanings in the example are only a guess: in many languages the word for no starts with
    # one of the prefixes below.
    words = sorted(value for value in values if not is_label(value))
    pairs = ",".join(f"{x}={'false' if re.match('n|un|in|f|re', x) else 'true'}" for x in words)
    meanings = f" and what each word means, as in {option('labels', pairs)}" if words else ""
    return (
        f"{doubt}, pass {columns.advice({place: 'label'})}{meanings}; if yes there means false, "
        f"{columns.advice({place: 'negated'})}; and if it says neither, {skipping}"
    )


def _may_hold_labels(name: str, values: set[str]) -> bool:
    """Return whether a column has few distinct values, and its name or values suggest labels."""
    filled = values - {""}
    is_called_so = {"label", "labels", "verdict"} & {*_words(name)} and not _describes_a_name(name)
    has_few = _VERDICT_NAMES.fullmatch(plain_name(name)) and 2 <= len(filled) <= 4
    seems_so = _sounds_like_verdicts(filled) or has_few or (is_called_so and filled)
    return bool(seems_so) and len(values) <= _MOST_VALUES


def _is_unexplained(name: str, values: set[str], first_values: list[str], rows: int) -> bool:
    """Return whether a column seems to judge the rows, or groups them for no known reason."""
    most = rows // _ROWS_PER_SENTENCE if any(map(_SENTENCE.search, values)) else rows - 1
    texts = first_values or [*values - {""}]
    judging = [text for text in texts if _VERDICT_IN_WORDS.search(text) and text[-1] != "?"]
    is_called_so = bool(texts and {"verdict", "judgement", "judgment"} & {*_words(name)})
    sorts_rows = 2 <= len(values) <= min(most, _FEW_VALUES) and not _is_explained(name)
    return sorts_rows or is_called_so or 2 * len(judging) > len(texts)


def _with_verdict_column(body: Body, columns: Columns) -> Columns:
    """Look for labels in the unread columns, since without labels every triple reads as true.

    If only one column is likely to hold labels and it has a name such as "verdict", it is read as
    the labels. Any other likely column raises an error, unless the table has an empty column of
    labels. A lesser doubt is stored as the `question`, which matters only if the triples are taken
    to be true.
    """
    names, roles, has_label_column = columns.names, columns.roles, "label" in columns.roles
    is_labelled = has_label_column and not is_blank(body.cells[roles.index("label")]).all()
    if is_labelled or "negated" in roles or ("version" in roles and not has_label_column):
        return columns
    free = [i for i in columns.unread() if not (is_bookkeeping(names[i]) or is_variant(names[i]))]
    found = {i: _distinct_values(body, i) for i in free}
    # A column with at least two different values is more likely to hold labels than a constant one.
    free.sort(key=lambda place: len(found[place] - {""}) < 2)
    likely = [i for i in free if _may_hold_labels(names[i], found[i])]
    doubtful = likely + [
        i
        for i in free
        if not (has_label_column or i in likely)
        and _is_unexplained(names[i], found[i], body.first_values(i), len(body.lines))
    ]
    if has_label_column or not likely:
        return replace(columns, question=_question(body, columns, doubtful) if doubtful else None)
    if len(likely) == 1 and _VERDICT_NAMES.fullmatch(plain_name(names[likely[0]])):
        return _read_as("label", likely[0], body, columns)
    raise InputError(_question(body, columns, doubtful))


def _refuse_rival_names(body: Body, columns: Columns) -> None:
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
        if (
            is_free
            and vague.keys() - {"relation"}
            and not all(map(is_number, body.first_values(i)))
        ):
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


def _refuse_rival_labels(body: Body, columns: Columns) -> None:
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
            and _sounds_like_verdicts({*body.first_values(i)})
            and any(_name_with_two(body, [x], [y]) is not None for x, y in ((own, i), (i, own)))
        ):
            raise InputError(
                f"the columns {shown(names[i])} and {shown(names[own])} of {body.table.name} "
                "both hold labels, and they differ. Name the one that says which triples are "
                f"true: {columns.advice({i: 'label'})}, or {columns.advice({own: 'label'})}"
            )


def with_unread_columns(body: Body, columns: Columns) -> Columns:
    """Check the columns that have no role, and assign any roles that their cells reveal.

    A note lists those that remain unread. Nothing is done unless the roles came from a header.
    """
    if not columns.are_named:
        return columns
    _refuse_rival_names(body, columns)
    columns = _with_distinct_entities(body, columns)
    columns = _with_verdict_column(body, _with_split_column(body, columns))
    _refuse_rival_labels(body, columns)
    unread = ", ".join(
        shown(name) if name.strip() else str(place + 1)
        for place, name in enumerate(columns.names)
        if columns.roles[place] in ("skip", "unused") and (name.strip() or body.first_values(place))
    )
    note = f"These columns of {body.table.name} were not read: {unread}."
    return columns.with_roles({}, note) if unread and "version" not in columns.roles else columns
