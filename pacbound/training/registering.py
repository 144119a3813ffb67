"""Add a user's own decoder or encoder to the catalogue of models."""

from collections.abc import Callable
from typing import Any

import torch

from ..core.errors import InputError
from ..core.model_spec import (
    PRESETS,
    Encoder,
    ModelSpec,
    SemanticDecoder,
    TranslationalDecoder,
    architecture_of,
)
from ..core.network import models
from .stressing import small_inputs


def _try_out(spec: ModelSpec, kind: type) -> None:
    """Build and run a small model, so that a mistake in the user's class shows before any run.

    Raise an error if two calls give different scores, since random matrices have no bound.
    """
    model = models.ReED(architecture_of(ModelSpec.of(spec, width=24)), small_inputs())
    triples = torch.as_tensor(model.layout.inputs.edges)
    if not torch.equal(model(triples).nan_to_num(), model(triples).nan_to_num()):
        raise ValueError(
            f"{kind.__name__}.matrices gives other matrices at each call, so they have no bound; "
            "leave out dropout and other noise"
        )


def _register(
    catalogue: dict[str, Any],
    name: str,
    kind: type,
    entry_of: Callable[[str, type], Any],
    fields: dict[str, str],
) -> ModelSpec:
    """Add a class to a catalogue and return its new preset. Undo the addition if its test fails."""
    before = dict(catalogue)
    try:
        catalogue[name] = entry_of(name, kind)
        spec = ModelSpec.of(fields)
        _try_out(spec, kind)
    except Exception as error:
        catalogue.clear()
        catalogue.update(before)
        if isinstance(error, ValueError):
            raise InputError(str(error)) from error
        raise
    PRESETS[name] = spec
    return spec


def register_decoder(name: str, decoder: type[SemanticDecoder | TranslationalDecoder]) -> ModelSpec:
    """Make your own decoder a choice in every `ModelSpec`, for the rest of this process.

    Register it again before you load a model that uses it: a saved model holds no code.

    Args:
        name: What to call it. A name that you have used before gets the new class.
        decoder: A subclass of `SemanticDecoder` or `TranslationalDecoder`.

    Returns:
        Its preset: the decoder alone.

    Examples:
        >>> class Skew(pacbound.SemanticDecoder):
        ...     def shapes(self, relations, width):
        ...         return {"cores": (relations, width, width)}
        ...     def matrices(self, cores):
        ...         return cores - cores.mT
        >>> spec = pacbound.register_decoder("skew", Skew)
        >>> pacbound.layerwise_bound(pacbound.train("generated", spec, epochs=1)).proven
        True
    """
    fields = {"encoder": "none", "decoder": name}
    return _register(models.DECODERS, name, decoder, models.decoder_entry, fields)


def register_encoder(name: str, encoder: type[Encoder]) -> ModelSpec:
    """Make your own encoder a choice in every `ModelSpec`, for the rest of this process.

    Args:
        name: What to call it. A name that you have used before gets the new class.
        encoder: A subclass of `Encoder`.

    Returns:
        Its preset: one layer, with the DistMult decoder.

    Examples:
        >>> class Shared(pacbound.Encoder):
        ...     def shapes(self, kinds, width):
        ...         return {"gains": (kinds, 1, 1), "mix": (1, width, width)}
        ...     def matrices(self, gains, mix):
        ...         return gains * mix
        >>> pacbound.register_encoder("shared", Shared).decoder
        'distmult'
    """
    fields = {"encoder": name, "decoder": "distmult"}
    return _register(models.ENCODERS, name, encoder, models.encoder_entry, fields)
