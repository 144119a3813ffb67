"""What a statement rests on."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Assumption:
    """`is_met` is false where pacbound knows, or must suppose, that it does not hold."""

    text: str
    is_met: bool = True


def all_met(assumptions: Iterable[Assumption]) -> bool:
    return all(assumption.is_met for assumption in assumptions)


def texts_of(assumptions: Iterable[Assumption]) -> tuple[str, ...]:
    return tuple(assumption.text for assumption in assumptions)
