"""The kinds of model that a caller may hand over in place of their scores."""

from collections.abc import Callable
from typing import cast

from .function import from_function
from .pykeen import refuse_without_factory
from .scorer import Scorer


def _from_scorer(model: object) -> Scorer | None:
    """Our own predictors, results and saved folders are scorers already."""
    return cast(Scorer, model) if callable(getattr(model, "score", None)) else None


# Each returns a scorer for the models that it knows, and None for others. The first one wins.
ADAPTERS: tuple[Callable[[object], Scorer | None], ...] = (
    refuse_without_factory,
    _from_scorer,
    from_function,
)


def scorer_of(model: object) -> Scorer | None:
    """None for what is no model, such as an array."""
    for adapt in ADAPTERS:
        if (scorer := adapt(model)) is not None:
            return scorer
    return None
