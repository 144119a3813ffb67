"""Read a person's answer from the terminal, without mistaking a stray key for an answer."""

import sys
import time
from collections.abc import Callable

from prompt_toolkit.input import Input, create_input
from prompt_toolkit.keys import Keys

from ..core.errors import InputError, command

# Keys that follow each other more quickly than this are one word.
PAUSE_SECONDS = 0.7
# Wait longer after u. Otherwise a slowly typed "undo" or "unsure" would be two answers, u and n.
PAUSE_AFTER_U_SECONDS = 2.5
_POLL_SECONDS = 0.01


def terminal_keys() -> Input:
    """Return the terminal's keyboard. Raise an error if standard input is no terminal."""
    if sys.stdin is None or not sys.stdin.isatty():
        raise InputError(f"label needs a terminal; without one, use {command('sample')}")
    return create_input()


def _pause_after(word: str) -> float:
    """Return how many seconds without a key end this word."""
    return PAUSE_AFTER_U_SECONDS if word[0] in "uU" else PAUSE_SECONDS


def next_word(keys: Input, ask: Callable[[], None]) -> str | None:
    """Call `ask`, and return what is typed after it, up to Enter or a pause.

    Keys that were typed before the question are thrown away. Ctrl-C, Ctrl-D and a closed terminal
    give None.
    """
    with keys.raw_mode():
        while keys.read_keys() or keys.flush_keys():
            pass
        ask()
        word, last_key = "", time.monotonic()
        while not (word and time.monotonic() - last_key > _pause_after(word)):
            time.sleep(_POLL_SECONDS)
            for press in keys.read_keys():
                if press.key in (Keys.ControlC, Keys.ControlD):
                    return None
                if press.key == Keys.Backspace:
                    word, last_key = word[:-1], time.monotonic()
                elif press.key not in (Keys.ControlM, Keys.ControlJ):
                    word, last_key = word + press.data, time.monotonic()
                elif word:
                    return word
            if keys.closed:
                return None
    return word
