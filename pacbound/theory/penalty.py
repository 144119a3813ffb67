"""The theorems' main term as a training loss. Of its inputs, only s depends on the weights."""

from collections.abc import Callable
from functools import cache
from typing import Any, Literal
from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from ..core.errors import InputError, shown
from ..core.model_spec import STANDARD_MARGIN
from ..core.network import models
from ..core.numbers import mp
from ..core.records import Positive, Record
from .before_training import layout_fields
from .evaluating import Values, inputs_of
from .statistics import Stats
from .symbols import compile_formula
from .theorems import CHAINS, gamma, s, unfold

# Placeholders for fields that `Stats` requires. The norm and the margin are replaced later, and the
# main term does not depend on the two sizes.
_STAND_INS = {"max_norm": 1, "margin": 1, "train_size": 20, "total_size": 40}
# Cached for each layout: finding the k_r takes a pass over the graph, too slow to do at every step.
_KNOWN_INPUTS: "WeakKeyDictionary[models.Layout, dict[str, Values]]" = WeakKeyDictionary()


class _Wish(Record):
    margin: Positive
    form: Literal["paper", "explicit"] | None


@cache
def _main_term(form: str, theorem: str) -> Callable[[Values], Any]:
    """Return a function that computes a theorem's complexity term from its inputs."""
    return compile_formula(unfold(CHAINS[form][theorem], "complexity"))


def _fixed_inputs(layout: "models.Layout", form: str) -> Values:
    """Return the main term's inputs for a layout, with placeholders for s and γ."""
    known = _KNOWN_INPUTS.setdefault(layout, {})
    if form not in known:
        known[form] = inputs_of(Stats.of(_STAND_INS, **layout_fields(layout, form)))
    return known[form]


def _in_high_precision(function: Callable[[Any], Any], argument: Tensor) -> Tensor:
    """Apply a function to a positive number, with its value and derivative computed by mpmath.

    The main term would overflow in ordinary floats. Any other argument gives NaN.
    """
    number = mp.mpf(argument.item())
    if not 0 < number < mp.inf:
        return argument * torch.nan
    slope = float(mp.diff(function, number, relative=True))
    # The second term is 0, and gives the result its gradient.
    return float(function(number)) + slope * (argument - argument.detach())


def bound_penalty(
    model: "models.ReED", margin: float = STANDARD_MARGIN, form: str | None = None
) -> Tensor:
    """Return the natural logarithm of the main term of Theorem 4.4 or 4.5, to add to a loss.

    It is the logarithm of the calculator's `terms["complexity"]`. The weights enter it only through
    s, their largest norm, so at each step only the largest matrix gets a gradient.

    Args:
        model: The network.
        margin: γ. In the paper form it only adds a constant.
        form: "paper" or "explicit". By default the paper's, unless there is no layer: its main
            term is 0 then.

    Returns:
        A number with a gradient, on the model's device. NaN if the weights are 0 or not finite.

    Examples:
        >>> model = pacbound.train("generated", {"width": 4}, epochs=1).model
        >>> (0.01 * pacbound.bound_penalty(model)).backward()
    """
    if not isinstance(model, models.ReED):
        raise InputError(f"expected a ReED, such as a run's model, got {shown(model)}")
    wish, layout = _Wish.of({"margin": margin, "form": form}), model.layout
    chosen = wish.form or ("paper" if layout.depth else "explicit")
    if chosen == "paper" and not layout.depth:
        raise InputError("without a layer the printed main term is 0; pass form='explicit'")
    term = _main_term(chosen, layout.decoder.family)
    inputs = {**_fixed_inputs(layout, chosen), gamma: mp.mpf(wish.margin)}
    largest = model.largest_norm(general=chosen != "paper")
    return _in_high_precision(lambda norm: mp.log(term({**inputs, s: norm})), largest)
