"""An error names an option in the caller's words: a keyword in Python, a flag in a shell.

Only errors are spelled so. A result's notes are stored, and read the same wherever it was made.
"""

import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Keywords:
    """`function` is the one that takes the keywords, where the caller called another."""

    function: str | None = None


@dataclass(frozen=True)
class Flags:
    """`renamed` holds the options whose flag is not simply their name."""

    renamed: Mapping[str, str] = field(default_factory=dict)


_PLAIN_KEYWORDS = Keywords()
_current: ContextVar[Keywords | Flags] = ContextVar("spelling", default=_PLAIN_KEYWORDS)


def current_spelling() -> Keywords | Flags:
    return _current.get()


@contextmanager
def spelled(spelling: Keywords | Flags) -> Iterator[None]:
    token = _current.set(spelling)
    try:
        yield
    finally:
        _current.reset(token)


def option_name(name: str) -> str:
    """The bare keyword or flag."""
    spelling = current_spelling()
    if isinstance(spelling, Keywords):
        return name
    return "--" + spelling.renamed.get(name, name).replace("_", "-")


def option(name: str, value: object = None) -> str:
    """What the caller should type: `header=False` or --no-header, `width=8` or --width 8."""
    spelling = current_spelling()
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
