"""The calculator's own expressions, by name."""

from typing import Any

from pacbound._formulas.theorems import CHAINS, step

from .solver import plain


def formula(name: str, theorem: str = "td", form: str = "explicit") -> Any:
    """One step, in terms of the inputs and of the earlier steps' symbols."""
    return plain(step(CHAINS[form][theorem], name).formula)
