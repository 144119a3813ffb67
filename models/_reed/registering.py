"""The catalogue's entries for user-defined decoders and encoders. This module needs no torch."""

import re
from functools import partial
from typing import Any

from .catalogue import DECODERS, ENCODERS, LIPSCHITZ, DecoderEntry, EncoderEntry
from .custom import Encoder, SemanticDecoder, TranslationalDecoder

_BUILT_IN = {*DECODERS, *ENCODERS, "none", "reed-td", "reed-sm"}


def _no_limit(*_: Any) -> float:
    """Raise an error, since a user-defined model's general form has no known limit on its norms."""
    raise ValueError(
        "nothing limits the matrices of a model of your own before training; train it, and use "
        "run_stats"
    )


def _check_name(name: str, taken: set[str]) -> None:
    """Raise an error if the name is malformed, built in or among those `taken`."""
    if not isinstance(name, str) or not re.fullmatch(r"\w[\w.-]*", name):
        raise ValueError(f"a name has letters, digits, dots and hyphens, got {name!r}")
    if name in _BUILT_IN or name in taken:
        raise ValueError(f"the name {name!r} is taken; choose another")


def _instance(kind: Any, bases: tuple[type, ...]) -> Any:
    """Return an instance of `kind`, after checking that it fully implements one of the `bases`."""
    if not isinstance(kind, type) or not issubclass(kind, bases):
        names = " or ".join(f"pacbound.{base.__name__}" for base in bases)
        raise ValueError(f"expected a subclass of {names}, got {kind!r}")
    if missing := sorted(getattr(kind, "__abstractmethods__", ())):
        raise ValueError(f"{kind.__name__} must define {' and '.join(missing)}")
    return kind()


def decoder_entry(name: str, kind: Any) -> DecoderEntry:
    """Return the catalogue entry for a user's decoder class, after checking it and its name."""
    _check_name(name, set(ENCODERS))
    definition = _instance(kind, (SemanticDecoder, TranslationalDecoder))
    if isinstance(definition, SemanticDecoder):
        return DecoderEntry(
            definition=definition,
            remake=partial(decoder_entry, name, kind),
            location="adapters:CustomSM",
            family="sm",
            own=lambda r: 1,
            general_norm=_no_limit,
        )
    translates = bool(definition.translates)
    return DecoderEntry(
        definition=definition,
        remake=partial(decoder_entry, name, kind),
        location="adapters:CustomTD",
        family="td",
        own=lambda r: 1 + translates,
        general=lambda r: 2 * r + translates,
        general_norm=_no_limit,
        reads_relations=translates,
    )


def encoder_entry(name: str, kind: Any) -> EncoderEntry:
    """Return the catalogue entry for a user's encoder class, after checking it and its name."""
    _check_name(name, set(DECODERS))
    definition = _instance(kind, (Encoder,))
    if definition.phi not in LIPSCHITZ or definition.aggregator not in ("mean", "sum"):
        raise ValueError(
            f"{kind.__name__}.phi must be one of {', '.join(LIPSCHITZ)}, and its aggregator mean "
            f"or sum; got {definition.phi!r} and {definition.aggregator!r}"
        )
    return EncoderEntry(
        definition=definition,
        remake=partial(encoder_entry, name, kind),
        location="adapters:CustomLayer",
        own=lambda r, _: 1,
        general=lambda r: 1 + r,
        general_norm=_no_limit,
        phi=definition.phi,
        aggregator=definition.aggregator,
        reads_relations=False,
        always_embeds=True,
    )
