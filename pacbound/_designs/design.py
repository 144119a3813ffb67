"""The ways in which checked triples come to be chosen, and the one place that judges them."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import ClassVar

_NO_EVIDENCE = (
    "nothing shows that the checked triples are a uniform draw from the pool. Draw them with "
    "`pacbound sample`, or give your word with --assume-uniform"
)


@dataclass(frozen=True)
class Design:
    """A limit that is computed at `level` holds with probability 1 − `delta`.

    `evidence` says in a sentence why the design is what it claims to be.
    """

    delta: float
    evidence: ClassVar[str]

    @property
    def level(self) -> float:
        return self.delta


class OwnSplit(Design):
    evidence = "That is so: pacbound drew the split itself, without looking at any label."


@dataclass(frozen=True)
class RecordedDraw(Design):
    """A draw may be looked at in several rounds, and each look gets a share of δ."""

    level_per_look: float
    evidence = "That is so: the recorded draw matches this pool."

    @property
    def level(self) -> float:
        return self.level_per_look


class UsersWord(Design):
    evidence = "That rests on your word alone."


@dataclass(frozen=True)
class Unknown(Design):
    """No method is valid. Limits are still shown, as a uniform draw would give them."""

    shown_level: float
    reason: str = _NO_EVIDENCE

    @property
    def level(self) -> float:
        return self.shown_level


# In each, the checked triples are a uniform draw, without replacement, from the pool.
UNIFORM_DESIGNS = (OwnSplit, RecordedDraw, UsersWord)


def on_trust(has_users_word: bool, delta: float, reason: str = _NO_EVIDENCE) -> Design:
    """For a split that pacbound did not draw."""
    return UsersWord(delta) if has_users_word else Unknown(delta, delta, reason)


def why_unproven(design: Design, valid_under: Collection[type[Design]]) -> str | None:
    """None if a limit that is valid under these designs is proven under this one.

    A design must be listed by its own type, so that a new one never inherits a guarantee.
    """
    if type(design) in valid_under:
        return None
    if isinstance(design, Unknown):
        return design.reason
    return f"this limit is not known to hold under the design {type(design).__name__}"
