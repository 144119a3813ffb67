"""The error for bad input, and helpers that name an option as a keyword or as a flag.

A message uses keywords for a caller in Python, and flags on the command line. Only errors adapt in
this way: a result's notes are saved, so they must read the same wherever the result was made.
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
    """Bad input that the caller can correct. The message gives the rule, the value and a remedy.

    Examples:
        >>> try:
        ...     pacbound.holdout_bound(errors=1, checked=20, delta=95)
        ... except pacbound.InputError as error:
        ...     print(error)
        delta must be between 0 and 1, got 95; for 95% confidence pass 0.05
    """


def require_extra(module: str, extra: str, purpose: str) -> None:
    """Raise an error that says which extra to install, if an optional module is missing."""
    if importlib.util.find_spec(module) is None:
        raise InputError(
            f"{purpose} needs the {extra} extra; in pacbound's folder run pip install '.[{extra}]'"
        )


def import_extra(module: str, extra: str, purpose: str) -> Any:
    """Import an optional module, or raise an error that says which extra to install."""
    require_extra(module, extra, purpose)
    return importlib.import_module(module)


def shown(value: object, length: int = 80) -> str:
    """Return a user's value for a message: quoted, shortened, and with control codes escaped."""
    text = repr(value)
    return text if len(text) <= length else text[: length - 1] + "…"


@dataclass(frozen=True)
class Keywords:
    """The spelling of options as Python keywords, such as `width=8`.

    `function` names the function that takes the keywords, if it is not the one that the user
    called.
    """

    function: str | None = None


@dataclass(frozen=True)
class Flags:
    """The spelling of options as command-line flags, such as `--width 8`.

    `renamed` gives the flag's name for each option whose flag differs from its own name.
    """

    renamed: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Inside:
    """The spelling of options that are passed as name=value pairs inside another option.

    `holder` is that other option, and `outer` its own spelling. An example is `--sheet-reading
    quotes=true`.
    """

    holder: str
    outer: Keywords | Flags


Spelling = Keywords | Flags | Inside
_PLAIN_KEYWORDS = Keywords()
_current: ContextVar[Spelling] = ContextVar("spelling", default=_PLAIN_KEYWORDS)


def current_spelling() -> Spelling:
    """Return the way in which messages spell options and commands in the current context."""
    return _current.get()


@contextmanager
def spelled(spelling: Spelling) -> Iterator[None]:
    """Make error messages use this spelling of options within the `with` block."""
    token = _current.set(spelling)
    try:
        yield
    finally:
        _current.reset(token)


@contextmanager
def inside(holder: str) -> Iterator[None]:
    """Make error messages spell options as name=value pairs of the option `holder`."""
    outer = current_spelling()
    with spelled(Inside(holder, outer.outer if isinstance(outer, Inside) else outer)):
        yield


def option_name(name: str) -> str:
    """Return an option's keyword or flag in the current spelling, without a value."""
    spelling = current_spelling()
    if not isinstance(spelling, Flags):
        return name
    return "--" + spelling.renamed.get(name, name).replace("_", "-")


def option(name: str, value: object = None) -> str:
    """Return what the user should type to set an option, in the current spelling.

    Examples are `header=False` or --no-header, and `width=8` or --width 8.
    """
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
    """Return a command's name for a message: `pacbound NAME` in a shell, else `pacbound.NAME`."""
    return f"`pacbound {name}`" if isinstance(current_spelling(), Flags) else f"`pacbound.{name}`"
