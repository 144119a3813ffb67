"""The base classes of a user-defined decoder or encoder. This module needs no torch.

A subclass only says how the matrices of the general ReED are made from its weights. So whatever it
computes, the model is a ReED and the theorems hold for it.
"""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, ClassVar

if TYPE_CHECKING:
    from torch import Tensor

Shapes = dict[str, tuple[int, int, int]]


class SemanticDecoder(ABC):
    """Your own decoder with the score e_h B_r e_tᵀ, where pacbound learns the rows e.

    Examples:
        >>> class Symmetric(pacbound.SemanticDecoder):
        ...     def shapes(self, relations, width):
        ...         return {"cores": (relations, width, width)}
        ...     def matrices(self, cores):
        ...         return cores + cores.mT
        >>> spec = pacbound.register_decoder("symmetric", Symmetric)
    """

    @abstractmethod
    def shapes(self, relations: int, width: int) -> Shapes:
        """Return a dict of name: (count, rows, columns) for each group of learnable matrices."""

    @abstractmethod
    def matrices(self, **weights: "Tensor") -> "Tensor":
        """Return B_r, of shape (relations, width, width), computed from the weights alone."""


class TranslationalDecoder(ABC):
    """Your own decoder with the score −‖e_h A_r + t_r − e_t B_r‖, where pacbound learns e and t.

    Attributes:
        translates: Set it to False to leave t_r out.

    Examples:
        >>> class Projecting(pacbound.TranslationalDecoder):
        ...     def shapes(self, relations, width):
        ...         return {"maps": (relations, width, width)}
        ...     def matrices(self, maps):
        ...         return maps, maps.mT
        >>> spec = pacbound.register_decoder("projecting", Projecting)
    """

    translates: ClassVar[bool] = True

    @abstractmethod
    def shapes(self, relations: int, width: int) -> Shapes:
        """Return a dict of name: (count, rows, columns) for each group of learnable matrices."""

    @abstractmethod
    def matrices(self, **weights: "Tensor") -> tuple["Tensor", "Tensor"]:
        """Return A_r and B_r, each of shape (relations, width, width), from the weights alone."""


class Encoder(ABC):
    """Your own layer φ(H W_0 + Σ_r S_r H W_r), where pacbound learns W_0 and embeds the inputs.

    Attributes:
        phi: The name of its default activation.
        aggregator: Its default aggregator, "mean" or "sum".

    Examples:
        >>> class Diagonal(pacbound.Encoder):
        ...     def shapes(self, kinds, width):
        ...         return {"scales": (kinds, 1, width)}
        ...     def matrices(self, scales):
        ...         return scales[:, 0].diag_embed()
        >>> spec = pacbound.register_encoder("diagonal", Diagonal)
    """

    phi: ClassVar[str] = "relu"
    aggregator: ClassVar[str] = "mean"

    @abstractmethod
    def shapes(self, kinds: int, width: int) -> Shapes:
        """Return a dict of name: (count, rows, columns) for each group of learnable matrices.

        `kinds` is the number of kinds of edge: the relations, their inverses and the self-loop.
        """

    @abstractmethod
    def matrices(self, **weights: "Tensor") -> "Tensor":
        """Return W_r, of shape (kinds, width, width), computed from the weights alone."""


Definition = SemanticDecoder | TranslationalDecoder | Encoder


def checked_shapes(definition: Definition, count: int, width: int) -> Shapes:
    """Return the shapes that a definition declares, or raise an error if they are malformed."""
    shapes = definition.shapes(count, width)
    is_valid = isinstance(shapes, dict) and all(
        isinstance(name, str)
        and name.isidentifier()
        and isinstance(shape, tuple | list)
        and len(shape) == 3
        and all(isinstance(size, int) and size > 0 for size in shape)
        for name, shape in shapes.items()
    )
    if not is_valid:
        raise ValueError(
            f"{type(definition).__name__}.shapes must give a dict of name: (count, rows, columns), "
            f"got {shapes!r}"
        )
    return shapes
