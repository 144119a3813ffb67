"""The error for bad input, and the message for a missing extra."""

import importlib
import importlib.util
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
