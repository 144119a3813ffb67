"""The two networks against which an epoch is timed. Each maps triples to margins."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from models import Diffusion


def _weights(*shape: int) -> nn.Parameter:
    return nn.Parameter(torch.randn(shape) * 2 / (shape[-2] + shape[-1]) ** 0.5)


class PygRgcn(nn.Module):
    """Two layers of PyG's RGCNConv on one-hot inputs, and a DistMult decoder."""

    def __init__(self, graph: Diffusion, width: int) -> None:
        from torch_geometric.nn import RGCNConv

        super().__init__()
        self.ends = torch.stack([torch.as_tensor(graph.sources), torch.as_tensor(graph.targets)])
        self.kinds = torch.as_tensor(graph.relations)
        self.first = RGCNConv(graph.entities, width, graph.relation_count)
        self.second = RGCNConv(width, width, graph.relation_count)
        self.diagonals = _weights(graph.relation_count // 2, width)

    def forward(self, triples: Tensor) -> Tensor:
        rows = self.second(self.first(None, self.ends, self.kinds).relu(), self.ends, self.kinds)
        heads, relations, tails = triples.T
        margins: Tensor = (rows[heads] * self.diagonals[relations] * rows[tails]).sum(1)
        return margins


class DenseReed(nn.Module):
    """ReED with L = 2 and the TD decoder, projecting every entity under every relation."""

    def __init__(self, graph: Diffusion, width: int) -> None:
        super().__init__()
        count, size = graph.relation_count, graph.entities
        self.places = torch.as_tensor(graph.relations * size + graph.sources)
        self.targets = torch.as_tensor(graph.targets)
        self.shares = 1 / torch.as_tensor(graph.divisors)[:, None]
        self.own = nn.ParameterList([_weights(size, width), _weights(width, width)])
        self.update = nn.ParameterList([_weights(count, width), _weights(width, width)])
        self.entity = nn.ParameterList(
            [_weights(count, size, width), _weights(count, width, width)]
        )
        self.relation = nn.ParameterList(
            [_weights(count, count, width), _weights(count, width, width)]
        )
        self.decoder = nn.ParameterList(_weights(count // 2, width, width) for _ in range(6))

    def _layer(self, own: Tensor, projected: Tensor) -> Tensor:
        messages = projected.flatten(0, 1).index_select(0, self.places) * self.shares
        return functional.leaky_relu(own.index_add(0, self.targets, messages))

    def forward(self, triples: Tensor) -> Tensor:
        # A product with one-hot rows is the matrix itself, so the first layer multiplies nothing.
        shifts = self.relation[0].diagonal(dim1=0, dim2=1).T[:, None]
        rows, kinds = self._layer(self.own[0], self.entity[0] + shifts), self.update[0]
        projected = rows @ self.entity[1] + kinds[:, None] @ self.relation[1]
        rows, kinds = self._layer(rows @ self.own[1], projected), kinds @ self.update[1]
        heads, relations, tails = triples.T
        distances = []
        for head, shift, tail in (list(self.decoder)[:3], list(self.decoder)[3:]):
            left = (rows @ head).flatten(0, 1).index_select(0, relations * len(rows) + heads)
            right = (rows @ tail).flatten(0, 1).index_select(0, relations * len(rows) + tails)
            moved = (kinds[: len(shift), None] @ shift)[:, 0].index_select(0, relations)
            distances.append(torch.linalg.vector_norm(left + moved - right, dim=1))
        margins: Tensor = distances[0] - distances[1]
        return margins

    def normalise_(self, norm: float) -> None:
        for weights in self.parameters():
            matrices = weights.detach()
            matrices.mul_(norm / torch.linalg.matrix_norm(matrices, keepdim=True))
