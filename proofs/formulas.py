"""Prints the calculator's SymPy formulas as Coq definitions, on which the theorems are stated."""

from collections.abc import Iterator, Mapping
from typing import Any

import sympy
from sympy import Expr, Symbol
from sympy.printing.precedence import PRECEDENCE
from sympy.printing.str import StrPrinter

from pacbound.theory import layerwise, theorems, transductive, witness
from pacbound.theory.symbols import symbols
from pacbound.theory.theorems import CHAINS

# The fields of `stats` in Inputs.v that are natural numbers.
_COUNTS = ("layers", "max_dimension", "matrix_count", "parameter_count", "train_size", "total_size")
_FUNCTIONS = {"log": "ln", "Abs": "Rabs", "Max": "Rmax", "Min": "Rmin"}


class _Printer(StrPrinter):
    """`names` has the text of each symbol that is not a field of the statistics `x`."""

    printmethod = "_coq"  # no SymPy class has this, so none prints itself

    def __init__(self, names: Mapping[Symbol, str]) -> None:
        super().__init__()
        self.naturals = {getattr(symbols, field): f"{field} x" for field in _COUNTS}
        self.names = {symbol: f"{field} x" for field, symbol in vars(symbols).items()}
        self.names |= {symbol: f"INR ({text})" for symbol, text in self.naturals.items()}
        self.names |= names

    def applied(self, function: str, *arguments: Expr) -> str:
        return " ".join([function, *(f"({self.doprint(x)})" for x in arguments)])

    def _print_Symbol(self, symbol: Symbol) -> str:
        return self.names[symbol]

    def _print_Function(self, call: Any) -> str:
        name = call.func.__name__
        return self.applied(_FUNCTIONS.get(name, name), *call.args)

    _print_LatticeOp = _print_Function

    def _print_Pow(self, power: Any, rational: bool = False) -> str:
        base, exponent = power.args
        if exponent.is_negative:
            return self.applied("/", base**-exponent)
        if exponent == sympy.S.Half:
            return self.applied("sqrt", base)
        if exponent.is_Integer or exponent in self.naturals:
            count = self.naturals.get(exponent, exponent)
            return f"{self.parenthesize(base, PRECEDENCE['Pow'])} ^ {count}"
        return self.applied("Rpower", base, exponent)

    def _print_Sum(self, total: Any) -> str:
        ((index, first, last),) = total.limits
        if first != 0:
            raise ValueError(f"only a sum from 0 can be printed, not {total}")
        self.naturals[index] = str(index)
        return (
            f"sum_below ({self.naturals[last + 1]}) (fun {index} => {self.doprint(total.function)})"
        )


PRINTED = {
    "ExplicitTD": CHAINS["explicit"]["td"],
    "ExplicitSM": CHAINS["explicit"]["sm"],
    "ByLayers": CHAINS["layerwise"]["td"],  # both decoders have this chain
    "CountingTD": CHAINS["counting"]["td"],
    "CountingSM": CHAINS["counting"]["sm"],
    "ByMargin": CHAINS["explicit"]["margin"],
    "ByWitness": witness.CHAIN,
}


def _module(name: str, inputs: Mapping[Symbol, str], **more: Expr) -> Iterator[str]:
    """Every definition takes the statistics and the other inputs, whether it reads them or not."""
    chain, arguments = PRINTED.get(name, ()), " ".join(inputs.values())
    printer = _Printer({**inputs, **{step.symbol: f"{step.name} x {arguments}" for step in chain}})
    yield f"Module {name}."
    for title, formula in [*((step.name, step.formula) for step in chain), *more.items()]:
        yield f"  Definition {title} (x : stats) ({arguments} : R) : R :="
        yield f"    {printer.doprint(formula)}."
    yield f"End {name}.\n"


def _layerwise() -> Iterator[str]:
    names = {layerwise.norm[slot]: f"slot_norm y {slot.title()}" for slot in layerwise.SLOTS}
    names |= {layerwise.shift[slot]: f"slot_shift y {slot.title()}" for slot in layerwise.SLOTS}
    names |= {layerwise.h: "longest_entity y", layerwise.rho: "longest_relation y"}
    names |= {layerwise.moved_h: "moved_h", layerwise.moved_rho: "moved_r"}
    names |= {layerwise.K: "joint_diffusion y", symbols.lipschitz_phi: "own_lipschitz_phi y"}
    printer = _Printer(names)
    yield "Module Rules."
    for name, rule in layerwise.MOVEMENT.items():
        yield f"  Definition {name} (x : stats) (y : stage) (moved_h moved_r : R) : R :="
        yield f"    {printer.doprint(rule)}."
    yield f"  Definition tolerance (x : stats) : R := {printer.doprint(theorems.TOLERANCE)}."
    yield "End Rules.\n"


def formulas_file() -> str:
    """The text of Formulas.v."""
    norm = {theorems.s: "s"}
    losses = {witness.train_error: "error", symbols.margin_loss: "margin_loss"}
    errors = {transductive.q: "q", transductive.v: "v"}
    budget = {transductive.log_ratio: "log_ratio", transductive.T: "T", transductive.priors: "k"}
    lines = [
        "(** Printed from the calculator's formulas by proofs/formulas.py. *)\n",
        "From Paper Require Export Inputs.\n",
        *_module("ExplicitTD", norm, movement=theorems.SCORE_MOVEMENT),
        *_module("ExplicitSM", norm, movement=theorems.SCORE_MOVEMENT),
        *_module("ByLayers", {theorems.epsilon: "epsilon", theorems.weights_squared: "w2"}),
        *_module("CountingTD", norm),
        *_module("CountingSM", norm),
        *_module("ByMargin", {symbols.kl: "KL"}, tolerance=theorems.TOLERANCE),
        *_module("ByWitness", {**losses, witness.most_errors: "E"}),
        *_module("Divergence", errors, value=transductive.DIVERGENCE),
        *_module("Budget", budget, value=transductive.BUDGET),
        *_layerwise(),
    ]
    return "\n".join(lines)
