"""The catalogue of encoders, decoders and activations.

An entry holds what is needed to compute a bound before any training. That must work without torch,
so this module must not import it.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any, Literal, Protocol

from .custom import Definition, checked_shapes

# The Lipschitz constant of each activation, rounded up. Each activation acts elementwise and maps
# 0 to 0, which the layer-by-layer limit on the norms of the representations requires.
LIPSCHITZ = {
    "identity": 1.0,
    "relu": 1.0,
    "leaky-relu": 1.0,
    "tanh": 1.0,
    "elu": 1.0,
    "gelu": 1.129,
    "silu": 1.1,
}


class Variant(Protocol):
    """The fields of an architecture on which an entry's matrix counts and norms may depend."""

    @property
    def bases(self) -> int | None: ...

    @property
    def layers(self) -> int: ...


@dataclass(frozen=True, kw_only=True)
class _Entry:
    """The fields that the entries of encoders and decoders share."""

    location: str
    # Returns a limit on the Frobenius norms of the general form's matrices, given the limit s on
    # those of the model's own matrices, and the width d.
    general_norm: Callable[[float, int, Variant], float] = lambda s, d, _: s
    # Only a user-defined entry has these two: the user's object, and a function that builds the
    # same entry again.
    definition: Definition | None = None
    remake: Callable[[], Any] | None = None

    @property
    def is_custom(self) -> bool:
        """Whether a user defined this encoder or decoder."""
        return self.definition is not None

    def __reduce__(self) -> str | tuple[Any, ...]:
        """Pickle a user-defined entry as its `remake`, since its lambdas cannot be pickled."""
        return (self.remake, ()) if self.remake else super().__reduce__()

    def load(self) -> Any:
        """Import the class that `location` names as "module:class", to be called with a `Site`."""
        module, name = self.location.split(":")
        kind = getattr(import_module(f".{module}", __package__), name)
        return partial(kind, definition=self.definition) if self.is_custom else kind

    def own_shapes(self, count: int, width: int) -> list[tuple[int, int, int]]:
        """Return the (count, rows, columns) of each group of user-defined matrices.

        A built-in entry has none. The count that `own` gives leaves these matrices out.
        """
        if self.definition is None:
            return []
        return list(checked_shapes(self.definition, count, width).values())


@dataclass(frozen=True, kw_only=True)
class EncoderEntry(_Entry):
    """The catalogue's description of an encoder.

    `own` and `general` count one layer's matrices, in the model's own form and in the general form.
    They take the number of kinds of edge (the relations, their inverses and the self-loop), and
    leave out U_0, the matrix that updates the relation representations.
    """

    own: Callable[[int, Variant], int]
    general: Callable[[int], int]
    phi: str
    aggregator: str
    mean_per_relation: bool = False
    reads_relations: bool = True
    mixes_inputs: bool = False
    always_embeds: bool = False
    relation_is_factor: bool = False


@dataclass(frozen=True, kw_only=True)
class DecoderEntry(_Entry):
    """The catalogue's description of a decoder.

    `own` and `general` count the matrices of one of the network's two scores, in the model's own
    form and in the general form. They take the number of relations.
    """

    family: Literal["td", "sm"]
    own: Callable[[int], int] = lambda r: 1 + r
    general: Callable[[int], int] = lambda r: r
    reads_relations: bool = False
    width_multiple: int = 1


def _compgcn(name: str, **more: Any) -> EncoderEntry:
    """Return the catalogue entry of the CompGCN encoder whose class has this name."""
    return EncoderEntry(
        location=f"compgcn:{name}",
        own=lambda r, _: 4,
        phi="tanh",
        aggregator="sum",
        mixes_inputs=True,
        **more,
    )


ENCODERS = {
    "ramp": EncoderEntry(
        location="layers:Ramp",
        own=lambda r, _: 1 + 2 * r,
        general=lambda r: 1 + 2 * r,
        phi="leaky-relu",
        aggregator="mean",
    ),
    "rgcn": EncoderEntry(
        location="layers:RGCN",
        own=lambda r, a: 2 + a.bases if a.bases else 1 + r,
        general=lambda r: 1 + r,
        general_norm=lambda s, d, a: max(s, math.sqrt(a.bases) * s**2) if a.bases else s,
        phi="relu",
        aggregator="mean",
        mean_per_relation=True,
        reads_relations=False,
    ),
    "wgcn": EncoderEntry(
        location="layers:WGCN",
        own=lambda r, _: 2,
        general=lambda r: 1 + r,
        general_norm=lambda s, d, _: max(s, s**2),
        phi="tanh",
        aggregator="sum",
        reads_relations=False,
    ),
    "compgcn-sub": _compgcn("Subtraction", general=lambda r: 4),
    # In the next two, W_r is a product with the relation's representation, whose norm after
    # l layers is at most s^l.
    "compgcn-mult": _compgcn(
        "Multiplication",
        relation_is_factor=True,
        general=lambda r: 1 + r,
        general_norm=lambda s, d, a: s * max(1, s) ** a.layers,
    ),
    "compgcn-corr": _compgcn(
        "Correlation",
        relation_is_factor=True,
        general=lambda r: 1 + r,
        general_norm=lambda s, d, a: math.sqrt(d) * s * max(1, s) ** a.layers,
    ),
}


def _translational(name: str, **more: Any) -> DecoderEntry:
    """Return the catalogue entry of the translational decoder whose class has this name."""
    return DecoderEntry(location=f"translational:{name}", family="td", **more)


def _semantic(name: str, **more: Any) -> DecoderEntry:
    """Return a semantic-matching decoder's catalogue entry, with s³ as the default general norm."""
    more.setdefault("general_norm", lambda s, d, _: s**3)
    return DecoderEntry(location=f"semantic:{name}", family="sm", **more)


DECODERS = {
    "td": _translational(
        "GeneralTD", own=lambda r: 3 * r, general=lambda r: 3 * r, reads_relations=True
    ),
    "transe": _translational("TransE", own=lambda r: 2, general=lambda r: 2, reads_relations=True),
    "transh": _translational(
        "TransH", own=lambda r: 2 + r, general=lambda r: 1 + r, reads_relations=True
    ),
    "transr": _translational(
        "TransR",
        own=lambda r: 2 + r,
        general=lambda r: 1 + r,
        general_norm=lambda s, d, _: max(s, s**2),
        reads_relations=True,
    ),
    "rotate": _translational("RotatE", general=lambda r: 1 + r, width_multiple=2),
    "pairre": _translational(
        "PairRE",
        own=lambda r: 1 + 2 * r,
        general=lambda r: 2 * r,
        general_norm=lambda s, d, _: s**2,
    ),
    "sm": _semantic("GeneralSM", own=lambda r: r, general_norm=lambda s, d, _: s),
    "rescal": _semantic("RESCAL"),
    "distmult": _semantic("DistMult"),
    "hole": _semantic("HolE", general_norm=lambda s, d, _: math.sqrt(d) * s**3),
    "complex": _semantic("ComplEx", width_multiple=2),
    "analogy": _semantic("ANALOGY", width_multiple=4),
    "simple": _semantic("SimplE", width_multiple=2),
    "quate": _semantic("QuatE", general_norm=lambda s, d, _: s**2, width_multiple=4),
}
