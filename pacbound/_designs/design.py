"""The ways in which checked triples come to be chosen."""

from dataclasses import dataclass
from typing import ClassVar

from .._certificates.rounds import Price, single_look

_NO_EVIDENCE = (
    "nothing shows that the checked triples are a uniform draw from the pool. Draw them with "
    "`pacbound sample`, or give your word with --assume-uniform"
)


@dataclass(frozen=True)
class Design:
    """`price` says at which level to compute a limit, and with which δ it then holds.

    `evidence` says in a sentence why the design is what it claims to be.
    """

    price: Price
    evidence: ClassVar[str]


class OwnSplit(Design):
    evidence = "That is so: pacbound drew the split itself, without looking at any label."


class RecordedDraw(Design):
    evidence = "That is so: the recorded draw matches this pool."


class UsersWord(Design):
    evidence = "That rests on your word alone."


@dataclass(frozen=True)
class Unknown(Design):
    """No method is valid. Limits are still shown, as a uniform draw would give them."""

    reason: str = _NO_EVIDENCE


# In each, the checked triples are a uniform draw, without replacement, from the pool.
UNIFORM_DESIGNS = (OwnSplit, RecordedDraw, UsersWord)


def on_trust(has_users_word: bool, delta: float, reason: str = _NO_EVIDENCE) -> Design:
    """For a split that pacbound did not draw."""
    price = single_look(delta)
    return UsersWord(price) if has_users_word else Unknown(price, reason)
