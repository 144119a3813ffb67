"""The calculator's own expressions, chain by chain."""

from dataclasses import dataclass
from typing import Any

from pacbound.theory.symbols import with_powers
from pacbound.theory.theorems import CHAINS, Chain, step

PROVEN_FORMS = tuple(form for form in CHAINS if form != "paper")


@dataclass(frozen=True)
class Formulas:
    """Called with a step's name, it gives the formula in the inputs and the earlier symbols."""

    form: str
    theorem: str

    @property
    def chain(self) -> Chain:
        return CHAINS[self.form][self.theorem]

    def __call__(self, name: str) -> Any:
        return with_powers(step(self.chain, name).formula)

    def __str__(self) -> str:
        return f"{self.form}-{self.theorem}"


def all_chains() -> list[Formulas]:
    return [Formulas(form, theorem) for form in PROVEN_FORMS for theorem in CHAINS[form]]
