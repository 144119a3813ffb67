"""Where two columns could have one role, as source and subj could, the user is asked."""

from ..core.errors import InputError, shown
from .cells import is_number
from .headers import Header, are_a_pair, is_vague, role_named, word_of
from .read_options import NAME_ROLES
from .unread_columns import Body, is_called_a_label, is_explained, sounds_like_verdicts


def _open_roles(header: Header) -> dict[str, int]:
    """The columns of the triple that only a vague name speaks for."""
    places = {role: header.roles.index(role) for role in NAME_ROLES}
    given = dict(header.given)
    return {
        role: i for role, i in places.items() if is_vague(header.names[i]) and role not in given
    }


def _first_rival(header: Header, role: str, before: int) -> int | None:
    """An unread column with another word for this role."""
    own_word = word_of(header.names[header.roles.index(role)])
    for place in header.unread():
        name = header.names[place]
        if place < before and role_named(name) == role and word_of(name) != own_word:
            return place
    return None


def refuse_named_rivals(header: Header, body: Body) -> None:
    """In s,p,o,start,end two pairs could be the ends. What follows a whole triple is no rival."""
    names, rivals, taken = header.names, {}, {}
    head, relation, tail = map(header.roles.index, NAME_ROLES)
    is_paired = are_a_pair(names[head], names[tail])
    last = max(head, relation, tail) if is_paired else len(names)
    for role, own in _open_roles(header).items():
        rival = _first_rival(header, role, before=own if role == "relation" else last)
        if rival is not None:
            rivals[rival], taken[own] = role, role
    if not rivals:
        return
    breaks_the_pair = is_paired and [*rivals.values()] in (["head"], ["tail"])
    likelier, other = (taken, rivals) if breaks_the_pair else (rivals, taken)
    first, second = (" and ".join(shown(names[i]) for i in x) for x in (likelier, other))
    raise InputError(
        f"the {' and '.join(rivals.values())} of {body.table.name} may be {first}, or {second}, "
        f"as in {shown(body.sample[0], 200)}; pass {header.advice(likelier)}, or "
        f"{header.advice(other)}"
    )


def refuse_unexplained_rivals(header: Header, body: Body) -> None:
    """In entity,relation,target,source the last column is not the head."""
    open_roles = _open_roles(header)
    if "head" not in open_roles and "tail" not in open_roles:
        return
    for place in header.unread():
        name, is_text = header.names[place], not all(map(is_number, body.filled(place)))
        if place < header.roles.index("tail") and is_text and name and not is_explained(name):
            is_late = place > header.roles.index("relation")
            role = "tail" if is_late and "head" not in open_roles else "head"
            raise InputError(
                f"the {role} of {body.table.name} may be {shown(name)} or "
                f"{shown(header.names[header.roles.index(role)])}, as in "
                f"{shown(body.sample[0], 200)}; pass {header.advice({place: role})}, or "
                f"{header.advice({place: 'skip'})}"
            )


def refuse_rival_labels(header: Header, body: Body) -> None:
    """Beside gold or human_label, a plain label may be a model's own guess."""
    if "label" not in header.roles or "version" in header.roles or "label" in dict(header.given):
        return
    own = header.roles.index("label")
    for place in header.unread():
        name = header.names[place]
        if not (is_called_a_label(name) and sounds_like_verdicts(body.first_values(place))):
            continue
        if any(body.name_with_two([pair]) is not None for pair in ((own, place), (place, own))):
            raise InputError(
                f"the columns {shown(name)} and {shown(header.names[own])} of "
                f"{body.table.name} both hold labels, and they differ. Name the one that says "
                f"which triples are true: {header.advice({place: 'label'})}, or "
                f"{header.advice({own: 'label'})}"
            )
