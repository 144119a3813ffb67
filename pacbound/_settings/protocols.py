"""What each protocol takes where the user says nothing."""

from collections.abc import Mapping
from typing import Any

from .._graphs.graph import Ids
from .options import TrainOptions
from .spec import ModelSpec, changed_spec

PAPER_CENTRE = ModelSpec(decoder="td", layers=2, width=48, norm=12.5)
PAPER_MARGIN, PAPER_EPOCHS = 0.75, 2000
PAPER_RATES = {"td": 2e-4, "sm": 5e-4}
STANDARD_MARGIN = 0.5


def completed_spec(spec: ModelSpec | Mapping[str, Any] | None, protocol: str) -> ModelSpec:
    """Under the paper's protocol, what the user left unset comes from its centre."""
    given = ModelSpec.of(spec)
    if protocol != "paper":
        return given
    return changed_spec(PAPER_CENTRE, given.model_dump(exclude_unset=True))


def margin_of(options: TrainOptions) -> float:
    return options.margin or (PAPER_MARGIN if options.protocol == "paper" else STANDARD_MARGIN)


def paper_edges(facts: Ids) -> Ids:
    """The paper's graph is the first half of the true training triples."""
    return facts[: len(facts) // 2]
