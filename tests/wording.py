"""Read codes and numbers out of results and messages, so that a test need not quote a sentence."""

import re

from pacbound.claims.claim import reason_of
from pacbound.report.gate import Gate


def code_of(claim):
    """Return the code of the reason why a claim is not proven, or None if it is proven."""
    reason = reason_of(claim)
    return reason and reason.code


def numbers_in(text):
    """Return the set of numbers in a text as they are written, such as "1,142" and "95%"."""
    return set(re.findall(r"(?<![\w.])\d+(?:[.,]\d+)*%?", text))


def naming(*parts):
    """Return a pattern for `pytest.raises` that matches a message with all these parts.

    They may come in any order, and a number must not be part of a longer one.
    """
    whole = (rf"(?<![\d.,]){x:,}(?![.,]?\d)" if isinstance(x, int) else re.escape(x) for x in parts)
    return "(?s)" + "".join(f"(?=.*{x})" for x in whole)


def verdict_of(found):
    """Return the sentence that a terminal shows for the gate in a command's JSON."""
    return Gate(**found["gate"]).sentence
