"""The torch modules that run a user-defined decoder or encoder."""

import math

from torch import Tensor, nn

from .custom import Definition, checked_shapes
from .expansion import Family, Slot, Slots
from .layers import Layer, Site
from .pairs import Pairs
from .semantic import MappedSM
from .translational import NamedTD
from .weights import Matrices


class _OwnWeights(nn.Module):
    """The learnable weights that a user-defined decoder or encoder declares in its `shapes`.

    `count` is the number of relations or kinds of edge, and `results` is the number of tensors that
    the definition's `matrices` must return.
    """

    def __init__(self, site: Site, definition: Definition, count: int, results: int) -> None:
        super().__init__()
        self.definition, self.results = definition, results
        self.shape = (count, site.width, site.width)
        shapes = checked_shapes(definition, count, site.width)
        self.names = list(shapes)
        self.groups = nn.ModuleList(
            Matrices(site.rng, number, (rows, columns), 0.3 if rows == 1 else 1 / math.sqrt(rows))
            for number, rows, columns in shapes.values()
        )

    def forward(self) -> list[Tensor]:
        """Return the tensors that the definition makes from the weights, and check their shapes."""
        weights = dict(zip(self.names, self.parameters(), strict=True))
        made = self.definition.matrices(**weights)
        parts = list(made) if isinstance(made, tuple | list) else [made]
        found = [tuple(x.shape) if isinstance(x, Tensor) else type(x).__name__ for x in parts]
        if found != [self.shape] * self.results:
            wanted = "a tensor" if self.results == 1 else "two tensors"
            raise ValueError(
                f"{type(self.definition).__name__}.matrices must give {wanted} of shape "
                f"{self.shape}, got {' and '.join(map(str, found))}"
            )
        return parts


def _mapped(rows: Tensor, matrices: Tensor, pairs: Pairs) -> Tensor:
    """Multiply each pair's row by its relation's matrix, in the dtype and device of the rows."""
    return pairs.times(rows, matrices.to(rows).contiguous())


def _family(table: Tensor, matrices: Tensor, both_sides: bool = False) -> Family:
    """Return the matrices T M_r, or T M_r Tᵀ with `both_sides`, for the entity table T."""
    return Family.factored(table, matrices.to(table).__getitem__, len(matrices), both_sides)


class CustomSM(MappedSM):
    """The decoder that runs a user's `SemanticDecoder`."""

    def __init__(self, site: Site, definition: Definition) -> None:
        super().__init__(site)
        self.own_weights = _OwnWeights(site, definition, self.relation_count, results=1)

    def map_heads(self, rows: Tensor, pairs: Pairs) -> Tensor:
        """Return each head's row times the custom decoder's matrix for its relation."""
        return _mapped(rows, self.own_weights()[0], pairs)

    def map_tails(self, rows: Tensor, pairs: Pairs) -> Tensor:
        """Return each tail's row times the transpose of the custom matrix for its relation."""
        return _mapped(rows, self.own_weights()[0].mT, pairs)

    def expand(self) -> Slots:
        """Return the general form's bilinear slot: T_ent M_r T_entᵀ for each custom matrix M_r."""
        return {"bilinear": Slot(_family(self.embed(None), self.own_weights()[0], True))}


class CustomTD(NamedTD):
    """The decoder that runs a user's `TranslationalDecoder`."""

    def __init__(self, site: Site, definition: Definition) -> None:
        super().__init__(site)
        self.own_weights = _OwnWeights(site, definition, self.relation_count, results=2)

    def map_heads(self, rows: Tensor, pairs: Pairs) -> Tensor:
        """Return each head's row times the custom decoder's head matrix for its relation."""
        return _mapped(rows, self.own_weights()[0], pairs)

    def map_tails(self, rows: Tensor, pairs: Pairs) -> Tensor:
        """Return each tail's row times the custom decoder's tail matrix for its relation."""
        return _mapped(rows, self.own_weights()[1], pairs)

    def families(self) -> tuple[Family, Family]:
        """Return T_ent times each custom head matrix, and T_ent times each custom tail matrix."""
        table, (of_heads, of_tails) = self.embed(None), self.own_weights()
        return _family(table, of_heads), _family(table, of_tails)


class CustomLayer(Layer):
    """The layer that runs a user's `Encoder`."""

    def __init__(self, site: Site, definition: Definition) -> None:
        super().__init__(site)
        self.own_weights = _OwnWeights(site, definition, site.layout.relation_rows, results=1)

    def messages(
        self, own: Tensor, entities: Tensor | None, relations: Tensor | None, pairs: Pairs
    ) -> Tensor:
        """Return each pair's entity row times the custom layer's matrix for its relation."""
        assert entities is not None  # the inputs are embedded first
        return _mapped(entities.index_select(0, pairs.entities), self.own_weights()[0], pairs)

    def message_slots(self, relations: Tensor | None) -> Slots:
        """Return the custom layer's matrices as the general form's W_r; there is no U_r."""
        return {"entity": Slot(Family.stacked(self.own_weights()[0].to(self.own.values)))}
