"""The models that `--model NAME` gives, and the centre of the paper's experiments."""

from collections.abc import Mapping
from typing import Any

from .._base.network import models
from .spec import ModelSpec, changed_spec

PRESETS = {
    "reed-td": ModelSpec(decoder="td"),
    "reed-sm": ModelSpec(decoder="sm"),
    **{
        name: ModelSpec(encoder=name, decoder="distmult")
        for name in models.ENCODERS
        if name != "ramp"
    },
    **{
        name: ModelSpec(encoder="none", decoder=name)
        for name, entry in models.DECODERS.items()
        if name != entry.family
    },
}
PAPER_CENTRE = ModelSpec(decoder="td", layers=2, width=48, norm=12.5)
PAPER_MARGIN, PAPER_EPOCHS = 0.75, 2000
PAPER_RATES = {"td": 2e-4, "sm": 5e-4}
STANDARD_MARGIN = 0.5


def completed(spec: ModelSpec | Mapping[str, Any] | None, protocol: str) -> ModelSpec:
    """Under the paper's protocol, what the user left unset comes from its centre."""
    given = ModelSpec.of(spec)
    if protocol != "paper":
        return given
    return changed_spec(PAPER_CENTRE, given.model_dump(exclude_unset=True))
