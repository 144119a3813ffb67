"""The ReED network: RAMP layers and a decoder."""

import copy
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor, nn

from .architecture import Architecture, GraphInputs
from .boundary import Boundary
from .decoder import Decoder
from .diffusion import Diffusion
from .expansion import Expansion, Slots, families_of
from .layers import Embedding, Site
from .layout import Layout
from .pairs import Batch, MessageGraph
from .weights import Matrices, ReadRows

Encoding = tuple[Tensor | None, Tensor | None]


class ReED(nn.Module):
    """The ReED network, which gives each triple a score f[0] for false and f[1] for true.

    It maps triples of ids, of shape (n, 3), to scores of shape (n, 2).

    Args:
        architecture: The encoder, the decoder and their sizes.
        inputs: The graph along which messages pass, and any features.
        seed: The seed of the random initial weights.

    Examples:
        >>> import torch
        >>> architecture = pacbound.Architecture(decoder="transe", layers=0)
        >>> model = pacbound.ReED(architecture, pacbound.GraphInputs(entities=10, relations=2))
        >>> model(torch.tensor([[0, 1, 2]])).shape
        torch.Size([1, 2])
    """

    entity_inputs: Tensor | None
    relation_inputs: Tensor | None

    def __init__(self, architecture: Architecture, inputs: GraphInputs, seed: int = 0) -> None:
        super().__init__()
        self.layout = layout = Layout(architecture, inputs)
        self.graph = None
        if layout.depth:
            self.graph = MessageGraph(Diffusion.of(inputs, architecture.aggregator))
        for name, features, rows in (
            ("entity_inputs", inputs.entity_features, inputs.entities),
            ("relation_inputs", inputs.relation_features, layout.relation_rows),
        ):
            self.register_buffer(name, _as_rows(features, rows), persistent=False)
        site = Site(
            layout,
            np.random.default_rng(seed),
            self.graph.pairs if self.graph else None,
            layout.entity_width,
            layout.relation_width,
            self.entity_inputs is None,
            self.relation_inputs is None,
        )
        width = architecture.width
        inner = replace(
            site,
            entity_width=width,
            relation_width=width,
            entities_one_hot=False,
            relations_one_hot=False,
        )
        kinds = [layout.encoder.load()] * architecture.layers
        if layout.embeds:
            kinds.insert(0, Embedding)
        self.layers = nn.ModuleList(
            kind(replace(inner if depth else site, phi=layout.activations[depth]))
            for depth, kind in enumerate(kinds)
        )
        self.false_score: Decoder = layout.decoder.load()(inner if kinds else site)
        self.true_score: Decoder = layout.decoder.load()(inner if kinds else site)
        self.boundary: Boundary | None = None

    def batch(self, triples: Tensor | ArrayLike) -> Batch:
        """Check the triples' ids and return a `Batch`, which is cheap to score many times."""
        ids = torch.as_tensor(triples, device=next(self.parameters()).device).long()
        inputs = self.layout.inputs
        if ids.ndim != 2 or ids.shape[1] != 3:
            raise ValueError(f"triples must have shape (n, 3), got {tuple(ids.shape)}")
        limits = ids.new_tensor([inputs.entities, inputs.relations, inputs.entities])
        if bool(((ids < 0) | (ids >= limits)).any()):
            raise ValueError(
                f"ids must lie within {inputs.entities} entities and {inputs.relations} relations"
            )
        return Batch(ids, inputs.entities, inputs.relations)

    def encodings(self) -> list[Encoding]:
        """Return the entity and relation representations (H, R) at the input and after each layer.

        None stands for rows that are one-hot or unused.
        """
        encodings: list[Encoding] = [(self.entity_inputs, self.relation_inputs)]
        for layer in self.layers:
            encodings.append(layer(*encodings[-1], self.graph))
        return encodings

    def forward(self, triples: Tensor | Batch) -> Tensor:
        """Return each triple's scores for false and for true, after any boundary's adjustment."""
        batch = triples if isinstance(triples, Batch) else self.batch(triples)
        encoding = self.encodings()[-1]
        false, true = self.false_score(*encoding, batch), self.true_score(*encoding, batch)
        if self.boundary is not None:
            gains = self.boundary.gains[batch.relations]
            false, true = gains * false, gains * true + self.boundary.offsets_of(batch)
        return torch.stack([false, true], 1)

    def margins(self, batch: Batch, encoding: Encoding | None = None) -> Tensor:
        """Return each triple's margin f[1] − f[0], which is positive if the triple is accepted.

        Pass the last of `encodings()` as `encoding` to avoid running the encoder again.
        """
        encoding = encoding or self.encodings()[-1]
        margins = self.true_score.minus(self.false_score, *encoding, batch)
        if self.boundary is None:
            return margins
        return self.boundary.gains[batch.relations] * margins + self.boundary.offsets_of(batch)

    def matrices(self) -> Iterator[Matrices]:
        """Return an iterator over the groups of the model's own learnable matrices."""
        return (module for module in self.modules() if isinstance(module, Matrices))

    def normalise_(self, norm: float, only_shrink: bool = False) -> None:
        """Rescale every learnable matrix to Frobenius norm `norm`.

        With `only_shrink`, a matrix whose norm is smaller stays as it is.
        """
        for group in self.matrices():
            norms = group.frobenius()
            factors = torch.where(norms > 0, norm / norms, 1)
            group.scale_(factors.clamp(max=1) if only_shrink else factors)

    def exact_copy(self) -> "ReED":
        """Return a float64 copy on the CPU, whose weights need no gradient."""
        duplicate = copy.deepcopy(self, {id(self.layout): self.layout})
        return duplicate.cpu().double().requires_grad_(False)

    def zero_unread_rows_(self) -> None:
        """Set to 0 the rows of matrices on one-hot inputs that no edge reads.

        Those rows change no score, but they count in the norms.
        """
        for group in self.matrices():
            if isinstance(group, ReadRows):
                group.unread_squares.zero_()

    def general_slots(self, encodings: list[Encoding]) -> list[Slots]:
        """Return the general form's matrices for each layer, then for the false and true scores."""
        layers = [layer for layer in self.layers if isinstance(layer, Embedding)]
        slots = [layer.expand(before[1]) for layer, before in zip(layers, encodings, strict=False)]
        return [*slots, self.false_score.expand(), self.true_score.expand()]

    def squared_norms(self, general: bool) -> Tensor:
        """Return the squared Frobenius norms of the general form's matrices, or of the model's."""
        if not general:
            return torch.cat([group.squared_norms() for group in self.matrices()])
        with next(self.parameters()).device:
            families = families_of(self.general_slots(self.encodings()))
            return torch.cat([family.squared_norms() for family in families])

    def largest_norm(self, general: bool) -> Tensor:
        """Return the theorems' s, the largest Frobenius norm, as a differentiable tensor.

        `general` chooses between the general form's matrices and the model's own.
        """
        return self.squared_norms(general).amax().sqrt()

    def expand(self) -> Expansion:
        """Return the matrices of the general ReED that computes the same scores, in float64."""
        exact = self.exact_copy()
        encodings = exact.encodings()
        slots = exact.general_slots(encodings)
        return Expansion(
            slots[:-2],
            slots[-2:],
            [_longest_row(entities) for entities, _ in encodings],
            [_longest_row(relations) for _, relations in encodings],
        )


def _as_rows(features: NDArray[np.floating] | None, rows: int) -> Tensor | None:
    """Return the first `rows` rows of the features as a float32 tensor, or None if absent.

    Raise `ValueError` if there are too few rows.
    """
    if features is None:
        return None
    if features.ndim != 2 or len(features) < rows:
        raise ValueError(f"features need {rows} rows, got shape {features.shape}")
    return torch.tensor(features[:rows], dtype=torch.float32, device="cpu")


def _longest_row(rows: Tensor | None) -> float:
    """Return the largest Euclidean norm of a row, which is 1 for one-hot rows (None)."""
    return 1.0 if rows is None else float(torch.linalg.vector_norm(rows, dim=1).max())
