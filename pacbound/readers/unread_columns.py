"""A column without a role may change what the others mean. Where it may, the user is asked."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import islice

import pyarrow as pa
from pyarrow import compute

from ..core.errors import InputError, option, shown
from .cells import is_label, is_number, is_verdict
from .headers import Header, are_a_pair, is_bookkeeping, is_vague, plain_name, role_named, word_of
from .read_options import NAME_ROLES
from .rows import SAMPLE_ROWS, Chunk, Table

_MOST_VALUES, _FEW_VALUES = 30, 12  # a column with more is free text, a name or a number
_LONGEST_VERDICT = 3  # words; a longer one is a sentence
_ROWS_PER_SENTENCE = 5  # one that comes so often is a stock phrase, and no quotation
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
_TYPE_WORDS = ("type", "kind", "category")
# A name that ends in one of these says where a fact is from, and not whether it is true.
_ORIGINS = re.compile(
    r"id|ids|index|url|uri|date|time|timestamp|year|source|sources|provenance|justification|"
    r"language|lang|sentence|sent|text|author|annotator|dataset|weight|count|rank|checksum"
)


def _words(name: str) -> list[str]:
    return re.findall(
        r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", name).lower()
    )


def _describes_a_name(name: str) -> bool:
    """As head_type and source.properties.job do."""
    first, *more = _words(name) or [""]
    if role_named(first) == "relation":  # each row has its own relation_status
        return bool(more) and more[-1] in (*_TYPE_WORDS, "label", "name")
    return bool(more) and (role_named(first) in NAME_ROLES or first in ("x", "y"))


def _is_explained(name: str) -> bool:
    is_origin = any(map(_ORIGINS.fullmatch, _words(name)[-1:]))
    is_a_rival = role_named(name) is not None and plain_name(name) != "type"
    return is_origin or is_a_rival or _describes_a_name(name)


def _sounds_like_verdicts(values: Collection[str]) -> bool:
    """`values` are a column's distinct ones, in lower case."""
    filled = [value for value in values if value]
    labels = sum(map(is_label, filled))
    is_mostly_labels = 2 * labels > len(filled) and any(map(is_verdict, filled))
    is_counting = any(value.isdecimal() and not is_label(value) for value in filled)
    return (is_mostly_labels and not is_counting) or any(map(_DENIAL.match, filled))


class Body:
    """The rows below a header that hold a triple. `sample` has the first of them."""

    def __init__(self, table: Table, first_line: int, roles: Sequence[str]) -> None:
        self.table, self.first_line, self.roles = table, first_line, roles
        rows = (cells for chunk in self.chunks() for _, cells in chunk.rows())
        self.sample = [*islice(rows, SAMPLE_ROWS)]

    def chunks(self) -> Iterator[Chunk]:
        for chunk in self.table.chunks():
            is_triple = chunk.is_filled(map(self.roles.index, NAME_ROLES))
            yield chunk.where((chunk.lines >= self.first_line) & is_triple)

    def filled(self, place: int) -> list[str]:
        return [x for cells in self.sample for x in cells[place : place + 1] if x.strip()]

    def first_values(self, place: int) -> set[str]:
        """The distinct ones in the sample, in lower case."""
        return {cell.strip().lower() for cell in self.filled(place)}

    def values(self, places: list[int]) -> dict[int, set[str]]:
        """Each column's distinct ones in lower case, until it is clear that they are many."""
        found: dict[int, set[str]] = {place: set() for place in places}
        for rows in self.chunks() if places else ():
            for place in places:
                text = compute.utf8_lower(compute.utf8_trim_whitespace(rows.column(place)))
                found[place].update(text.unique()[: 2 * _MOST_VALUES].to_pylist())
            if not (places := [x for x in places if len(found[x]) <= _MOST_VALUES]):
                break
        return found

    def name_with_two(self, pairs: Sequence[tuple[int, int]]) -> str | None:
        """A cell of the pairs' first columns that stands beside different ones in their second."""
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


def _companions(header: Header, endings: Sequence[str]) -> list[tuple[int, int]]:
    """Pair the head's and the tail's columns with ones such as head_id and tail_id, or neither."""
    found: dict[str | None, int] = {}
    for place in header.unread():
        *start, ending = _words(header.names[place]) or [""]
        if ending in endings:
            found.setdefault(role_named("".join(start)), place)
    pairs = [(header.roles.index(role), found[role]) for role in ("head", "tail") if role in found]
    return pairs if len(pairs) == 2 else []


def _types_in_turn(header: Header) -> list[tuple[int, int]]:
    """Two columns such as type1 and type2, for the ends in their order. Both, or none."""
    ends = sorted(map(header.roles.index, ("head", "tail")))
    types = [i for i in header.unread() if plain_name(header.names[i]).startswith(_TYPE_WORDS)]
    pairs = list(zip(ends, types, strict=True)) if len(types) == 2 else []
    return sorted(pairs, key=lambda pair: header.roles[pair[0]])


def _with_distinct_names(header: Header, body: Body) -> tuple[Header, list[str]]:
    """Two entities may share a label, or a number within their types. With any note."""
    source, notes = body.table.name, []
    ends_are_given = {"head", "tail"} & {role for role, _ in header.given}
    by_id = [] if ends_are_given else _companions(header, ["id"])
    if by_id and (name := body.name_with_two(by_id)) is not None:
        (head, head_id), (tail, tail_id) = by_id
        if all(map(str.isdecimal, body.filled(head_id))):  # each column may count on its own
            raise InputError(
                f"{shown(name)} has several ids in {source}. If the ids tell entities apart, pass "
                f"{header.advice({head_id: 'head', tail_id: 'tail'})}; if the names do, "
                f"{header.advice({head: 'head', tail: 'tail'})}"
            )
        header = header.with_roles({head: "skip", tail: "skip", head_id: "head", tail_id: "tail"})
        notes.append(
            f"The entities of {source} go by their ids, since several are called {shown(name)}."
        )
    typed = _companions(header, _TYPE_WORDS) or _types_in_turn(header)
    are_numbers = all(x.strip().isdecimal() for place, _ in typed for x in body.filled(place))
    if typed and are_numbers and (name := body.name_with_two(typed)) is not None:
        (_, of_head), (_, of_tail) = typed
        raise InputError(
            f"the id {shown(name)} has several types in {source}. If each type numbers its own "
            f"entities, pass {header.advice({of_head: 'head_type', of_tail: 'tail_type'})}; if "
            f"not, {header.advice({of_head: 'skip', of_tail: 'skip'})}"
        )
    return header, notes


def _with_split_column(header: Header, body: Body) -> tuple[Header, list[str]]:
    """Whatever it is called, a column of train and test says what a model has seen."""
    if "split" in header.roles or "version" in header.roles:
        return header, []
    for place in header.unread():
        values = body.first_values(place)
        is_no_verdict = any(x.startswith(("train", "test")) for x in values)  # valid might be one
        if is_no_verdict and all(map(_PART.fullmatch, values)):
            column = f"The column {shown(header.names[place])} of {body.table.name}"
            return header.with_roles({place: "split"}), [f"{column} was read as the split."]
    return header, []


def _question(header: Header, body: Body, doubtful: list[int], values: set[str]) -> str:
    """About the first of the doubtful columns, whose `values` these are."""
    place, places = doubtful[0], [*map(header.roles.index, NAME_ROLES), doubtful[0]]
    rows = [["".join(cells[i : i + 1]) for i in places] for cells in body.sample]
    examples = " and ".join([*{row[-1]: shown(row, 120) for row in rows}.values()][:2])
    doubt = f"the column {shown(header.names[place])} of {body.table.name} may hold labels"
    doubt += f": {shown(sorted(values)[:6])}, as in {examples}"
    skipping = header.advice(dict.fromkeys(doubtful, "skip"))
    if len(values) > _MOST_VALUES or any(
        len(x.split()) > _LONGEST_VERDICT or "," in x for x in values
    ):
        return (
            f"{doubt}. If it says which triples are true, put yes or no in a column called label; "
            f"and if it does not, pass {skipping}"
        )
    # The example is only a guess: in many languages the word for no starts with one of these.
    words = sorted(value for value in values if not is_label(value))
    pairs = ",".join(f"{x}={'false' if re.match('n|un|in|f|re', x) else 'true'}" for x in words)
    meanings = f" and what each word means, as in {option('labels', pairs)}" if words else ""
    return (
        f"{doubt}. If it says which triples are true, pass {header.advice({place: 'label'})}"
        f"{meanings}; if yes there means false, {header.advice({place: 'negated'})}; and if it "
        f"says neither, {skipping}"
    )


def _may_hold_labels(name: str, values: set[str]) -> bool:
    filled = values - {""}
    if len(values) > _MOST_VALUES:
        return False
    is_called_so = {"label", "labels", "verdict"} & {*_words(name)} and not _describes_a_name(name)
    has_few = _VERDICT_NAMES.fullmatch(plain_name(name)) and 2 <= len(filled) <= 4
    return bool(_sounds_like_verdicts(filled) or has_few or (is_called_so and filled))


def _is_unexplained(name: str, values: set[str], place: int, body: Body) -> bool:
    """Tell whether a column sorts the rows into a few kinds for no known reason, or judges them."""
    is_short, rows = all(len(x.split()) <= _LONGEST_VERDICT for x in values), len(body.sample)
    most = min(_FEW_VALUES, rows - 1 if is_short else rows // _ROWS_PER_SENTENCE)
    texts = [x.strip().lower() for x in body.filled(place) or values - {""}]  # it may start empty
    judging = [text for text in texts if _VERDICT_IN_WORDS.search(text) and text[-1] != "?"]
    is_called_so = bool(texts and {"verdict", "judgement", "judgment"} & {*_words(name)})
    sorts_rows = 2 <= len(values) <= most and not _is_explained(name)
    return sorts_rows or is_called_so or 2 * len(judging) > len(texts)


def _values_of_unread(header: Header, body: Body, label: int | None) -> dict[int, set[str]]:
    """Nothing, if the label column turns out to hold any."""
    names = {i: plain_name(header.names[i]) for i in header.unread()}
    in_use = {word_of(header.names[header.roles.index(role)]) for role in NAME_ROLES}

    def is_free(name: str) -> bool:
        """tail_id belongs to tail, but a target beside a tail may be anything."""
        is_spare_word = role_named(name) in NAME_ROLES and name in {word_of(name)} - in_use
        return is_spare_word or not (role_named(name) or is_bookkeeping(name))

    wanted = [place for place, name in names.items() if is_free(name)]
    found = body.values(wanted if label is None or not wanted else [*wanted, label])
    if label is not None and found.pop(label, None) != {""}:
        return {}
    return {place: values - {names[place]} for place, values in found.items()}


def _with_verdict_column(header: Header, body: Body) -> tuple[Header, list[str], str | None]:
    """Without labels every triple reads as true, so no other column may say otherwise.

    Returns the header with a label column if one is plain to see, any note, and any question
    that only matters where the triples are taken for facts. A graver doubt is refused at once.
    """
    names, roles = header.names, header.roles
    label = roles.index("label") if "label" in roles else None
    if "negated" in roles or ("version" in roles if label is None else body.filled(label)):
        return header, [], None
    found = _values_of_unread(header, body, label)
    # A column with two kinds of verdict is likelier than one that always says the same.
    order = sorted(found, key=lambda place: len(found[place] - {""}) < 2)
    doubtful = [place for place in order if _may_hold_labels(names[place], found[place])]
    is_grave = bool(doubtful) and label is None
    if is_grave and len(doubtful) == 1 and _VERDICT_NAMES.fullmatch(plain_name(names[doubtful[0]])):
        note = (
            f"The column {shown(names[doubtful[0]])} of {body.table.name} was read as the labels."
        )
        return header.with_roles({doubtful[0]: "label"}), [note], None
    if label is None:
        others = [place for place in order if place not in doubtful]
        doubtful += [x for x in others if _is_unexplained(names[x], found[x], x, body)]
    question = _question(header, body, doubtful, found[doubtful[0]]) if doubtful else None
    if is_grave:
        raise InputError(question)
    return header, [], question


def _refuse_rival_names(header: Header, body: Body) -> None:
    """Ask where a vaguely named column of the triple may be the wrong one.

    In s,p,o,start,end two pairs could be the ends, and in entity,relation,target,source the last
    column is not the head. What follows a whole triple with paired ends is no rival.
    """
    names, given, rivals = header.names, dict(header.given), dict[str, int]()
    head, relation, tail = places = [*map(header.roles.index, NAME_ROLES)]
    vague = {header.roles[i]: i for i in places if is_vague(names[i])}
    vague = {role: i for role, i in vague.items() if role not in given}
    is_paired = are_a_pair(names[head], names[tail])
    for i in header.unread():
        if (role := role_named(names[i])) in vague and word_of(names[i]) != word_of(
            names[vague[role]]
        ):
            if i < (relation if role == "relation" else max(places) if is_paired else len(names)):
                rivals.setdefault(role, i)
    breaks_the_pair = is_paired and [*rivals] in (["head"], ["tail"])
    for i in header.unread():
        is_free = i < tail and names[i] and not (rivals or _is_explained(names[i]))
        if is_free and vague.keys() - {"relation"} and not all(map(is_number, body.filled(i))):
            rivals["tail" if i > relation and "head" not in vague else "head"] = i
    if rivals:
        answers = [{i: x for x, i in rivals.items()}, {i: x for x, i in vague.items()}]
        likelier, other = answers[::-1] if breaks_the_pair else answers
        raise InputError(
            f"the {' and '.join(rivals)} of {body.table.name} may be in "
            f"{shown([names[i] for i in rivals.values()])} or in "
            f"{shown([names[header.roles.index(role)] for role in rivals])}; pass "
            f"{header.advice(likelier)}, or {header.advice(other)}"
        )


def _refuse_rival_labels(header: Header, body: Body) -> None:
    """Beside gold or human_label, a plain label may be a model's own guess."""
    if "label" not in header.roles or "version" in header.roles or "label" in dict(header.given):
        return
    own = header.roles.index("label")
    for place in header.unread():
        name, words = header.names[place], {*_words(header.names[place])}
        is_called_so = _LABEL_WORDS & words or _VERDICT_NAMES.fullmatch(plain_name(name))
        if _PREDICTION_WORDS & words or _describes_a_name(name):
            continue
        if not (is_called_so or role_named(name) == "label") or not _sounds_like_verdicts(
            body.first_values(place)
        ):
            continue
        if any(body.name_with_two([pair]) is not None for pair in ((own, place), (place, own))):
            raise InputError(
                f"the columns {shown(name)} and {shown(header.names[own])} of "
                f"{body.table.name} both hold labels, and they differ. Name the one that says "
                f"which triples are true: {header.advice({place: 'label'})}, or "
                f"{header.advice({own: 'label'})}"
            )


def checked_header(header: Header, body: Body) -> tuple[Header, list[str], str | None]:
    """Return the header with any roles that the cells show, with notes, and with any question."""
    _refuse_rival_names(header, body)
    header, on_names = _with_distinct_names(header, body)
    header, on_split = _with_split_column(header, body)
    header, on_labels, question = _with_verdict_column(header, body)
    _refuse_rival_labels(header, body)
    return header, [*on_names, *on_split, *on_labels], question
