"""The error for bad input. It names an option as the caller would: as a keyword, or as a flag.

Only errors are spelled so. A result's notes are stored, and read the same wherever it was made.
"""

import importlib
import importlib.util
import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any


class InputError(ValueError):
    """Something that the caller can correct. The message gives rule, value and remedy.

    Examples:
        >>> try:
        ...     pacbound.holdout_bound(errors=1, checked=20, delta=95)
        ... except pacbound.InputError as error:
        ...     print(error)
        delta must be between 0 and 1, got 95; for 95% confidence pass 0.05
    """


def require_extra(module: str, extra: str, purpose: str) -> None:
    if importlib.util.find_spec(module) is None:
        raise InputError(
            f"{purpose} needs the {extra} extra; in pacbound's folder run pip install '.[{extra}]'"
        )


def import_extra(module: str, extra: str, purpose: str) -> Any:
    require_extra(module, extra, purpose)
    return importlib.import_module(module)


def shown(value: object, length: int = 80) -> str:
    """A user's value for a message: quoted, with control characters escaped, and short."""
    text = repr(value)
    return text if len(text) <= length else text[: length - 1] + "…"


@dataclass(frozen=True)
class Keywords:
    """`function` is the one that takes the keywords, where the caller called another."""

    function: str | None = None


@dataclass(frozen=True)
class Flags:
    """`renamed` holds the options whose flag is not simply their name."""

    renamed: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Inside:
    """For options that are given as pairs of name and value, in the one called `holder`."""

    holder: str
    outer: Keywords | Flags


Spelling = Keywords | Flags | Inside
_PLAIN_KEYWORDS = Keywords()
_current: ContextVar[Spelling] = ContextVar("spelling", default=_PLAIN_KEYWORDS)


def current_spelling() -> Spelling:
    return _current.get()


@contextmanager
def spelled(spelling: Spelling) -> Iterator[None]:
    token = _current.set(spelling)
    try:
        yield
    finally:
        _current.reset(token)


@contextmanager
def inside(holder: str) -> Iterator[None]:
    outer = current_spelling()
    with spelled(Inside(holder, outer.outer if isinstance(outer, Inside) else outer)):
        yield


def option_name(name: str) -> str:
    """The bare keyword or flag."""
    spelling = current_spelling()
    if not isinstance(spelling, Flags):
        return name
    return "--" + spelling.renamed.get(name, name).replace("_", "-")


def option(name: str, value: object = None) -> str:
    """What the caller should type: `header=False` or --no-header, `width=8` or --width 8."""
    spelling = current_spelling()
    if isinstance(spelling, Inside):
        text = str(value).lower() if isinstance(value, bool) else "…" if value is None else value
        with spelled(spelling.outer):
            is_typed = isinstance(spelling.outer, Flags)
            return option(spelling.holder, f"{name}={text}" if is_typed else (f"{name}={text}",))
    if isinstance(spelling, Flags):
        flag = option_name(name)
        if value is False:
            return f"--no-{flag.removeprefix('--')}"
        return flag if value is None or value is True else f"{flag} {shlex.quote(str(value))}"
    if spelling.function:
        return f"`{spelling.function}(…, {name}={'…' if value is None else repr(value)})`"
    return f"`{name}`" if value is None else f"`{name}={value!r}`"


def command(name: str) -> str:
    """A command, or the function of the same name."""
    return f"`pacbound {name}`" if isinstance(current_spelling(), Flags) else f"`pacbound.{name}`"
