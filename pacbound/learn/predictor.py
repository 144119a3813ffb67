"""Scoring triples with a trained network, and reading or writing its weights as one flat vector."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor

from ..claims.learnt import Learnt
from ..core.devices import fast_arithmetic
from ..core.errors import InputError, shown
from ..core.graph import Graph, Ids, Scores, Triples, is_data_frame, positions, translate
from ..core.model_spec import ModelSpec
from ..core.network import models
from ..readers.objects import rows_or_same
from ..theory.gaussians import Gaussian, Weights


@dataclass(frozen=True, eq=False)
class Lineage:
    """The distributions behind a network that was drawn at random.

    It was drawn from `posterior`. The prior has `prior_deviations` and is centred on the
    predictor's `reference`. `priors` is the number of priors among which it was chosen.
    """

    posterior: Gaussian
    prior_deviations: Weights
    priors: int


def weight_groups(model: "models.ReED") -> dict[str, Tensor]:
    """Return the model's parameters and any boundary's offsets by name, sharing their memory."""
    groups = {name: weights.detach() for name, weights in model.named_parameters()}
    if model.boundary is not None:
        groups["boundary.offsets"] = model.boundary.offsets
    return groups


def flat_weights(model: "models.ReED") -> Tensor:
    """Return the weights as one vector: the matrices, then any boundary's offsets."""
    return torch.cat([group.flatten() for group in weight_groups(model).values()])


def shaped_like(model: "models.ReED", flat: Tensor) -> dict[str, Tensor]:
    """Split a flat vector of weights into tensors with the model's names and shapes."""
    groups = weight_groups(model)
    pieces = flat.split([group.numel() for group in groups.values()])
    return {
        name: piece.view(group.shape)
        for (name, group), piece in zip(groups.items(), pieces, strict=True)
    }


def set_weights(model: "models.ReED", flat: Tensor) -> None:
    """Overwrite the model's weights with those of a flat vector."""
    groups = weight_groups(model)
    for name, values in shaped_like(model, flat.detach()).items():
        groups[name].copy_(values)


if TYPE_CHECKING:
    from models import ReED as ReED
else:
    ReED = models.ReED

_CHUNK_ROWS = 100_000
_PLACES = ("head", "relation", "tail")


class ExactNetwork:
    """A frozen network in float64, so that no answer depends on a machine or a batch."""

    def __init__(self, model: ReED) -> None:
        self.model = model.exact_copy()
        with fast_arithmetic():
            self.encoding = self.model.encodings()[-1]
        self._device = next(model.parameters()).device

    @cached_property
    def _where_it_trained(self) -> tuple[ReED, "models.Encoding"]:
        """The float64 model and its encoding: on the GPU if it came from CUDA, else on the CPU.

        Not every other kind of device has float64.
        """
        if self._device.type != "cuda":
            return self.model, self.encoding
        model = self.model.exact_copy().to(self._device)
        return model, model.encodings()[-1]

    def margins(self, triples: Ids) -> Scores:
        """Return each triple's margin f[1] − f[0], computed in pieces to limit memory."""
        if not len(triples):
            return np.empty(0)
        pieces = np.array_split(triples, len(triples) // _CHUNK_ROWS + 1)
        model, encoding = self._where_it_trained
        with fast_arithmetic():
            parts = [model.margins(model.batch(x), encoding) for x in pieces]
        return torch.cat(parts).cpu().numpy()

    def answer_margins(self, entities: Ids, relations: Ids, ask_tails: bool) -> Scores:
        """Return the margins with a row per query, and a column per entity as its answer.

        The queries must be sorted by relation.
        """
        model, inputs = self.model, self.model.layout.inputs
        if model.boundary is not None:  # its offsets belong to whole triples
            columns = np.broadcast_arrays(
                entities[:, None], relations[:, None], np.arange(inputs.entities)
            )
            triples = np.stack(columns if ask_tails else columns[::-1], axis=2)
            return self.margins(triples.reshape(-1, 3)).reshape(len(entities), -1)
        given, asked = torch.as_tensor(entities), torch.as_tensor(relations)
        queries = models.Queries.sorted_by_relation(
            given, asked, inputs.relations, ask_tails, inputs.entities
        )
        with fast_arithmetic():
            true = model.true_score.answers(*self.encoding, queries)
            false = model.false_score.answers(*self.encoding, queries)
        return true.scores.sub_(false.scores).numpy()

    def gains(self, triples: Ids) -> Scores:
        """Return the factor by which the boundary multiplies each triple's scores, or else 1."""
        if self.model.boundary is None:
            return np.ones(len(triples))
        return self.model.boundary.gains.numpy()[triples[:, 1]]

    def spreads(self, triples: Ids) -> Scores:
        """Return the standard deviation of each SM margin under unit Gaussian noise on D.

        D is the decoder's matrix for true less that for false. The deviation is |gain| ‖H[h]‖
        ‖H[t]‖, where H holds the entities' encodings.
        """
        entities, _ = self.encoding
        spreads: Scores = np.abs(self.gains(triples))
        if entities is not None:  # one-hot rows have length 1
            lengths = torch.linalg.vector_norm(entities, dim=1).numpy()
            spreads *= lengths[triples[:, 0]] * lengths[triples[:, 2]]
        return spreads


@dataclass(frozen=True, eq=False)
class Predictor:
    """A trained network that scores triples by name.

    Attributes:
        model: The network, an ordinary nn.Module on ids.
        spec: Its encoder, decoder and sizes.
        entities: The entities' names, in order of id.
        relations: The relations' names, in order of id.
        noise: The standard deviation σ of the noise on the decoder. If it is above 0, this is the
            randomised predictor of a PAC-Bayes certificate.
        reference: The network trained on the support alone, if `model` was trained on from it with
            the checked labels too. For a self-certified network, the centre of its prior.
        lineage: For a self-certified network, what `verify` needs. Its fields are not public.
        learnt: Checksums of the triples that it was trained or tuned on. They are not public.

    Examples:
        >>> predictor = pacbound.train("generated", {"width": 4}, epochs=1).predictor
        >>> predictor.score([("kind0-0", "rule1", "kind3-2")]).shape
        (1,)
    """

    model: ReED = field(repr=False)
    spec: ModelSpec
    entities: Sequence[str] = field(repr=False)
    relations: Sequence[str] = field(repr=False)
    noise: float = 0.0
    reference: ReED | None = field(default=None, repr=False)
    lineage: Lineage | None = field(default=None, repr=False)
    learnt: Learnt = field(default_factory=Learnt, repr=False)

    @cached_property
    def _exact(self) -> ExactNetwork:
        return ExactNetwork(self.model)

    def _ids(self, triples: Triples) -> Ids:
        """Translate named triples into the model's ids. Raise an error for an unknown name."""
        if isinstance(triples, Graph):
            ids = translate(triples, self.entities, self.relations)
            if (ids < 0).any():
                raise _unknown_name(ids, triples.names())
            return ids
        rows = _named_rows(rows_or_same(triples))
        known = self.entities, self.relations, self.entities
        columns = [positions([row[place] for row in rows], known[place]) for place in range(3)]
        ids = np.stack(columns, axis=1)
        if (ids < 0).any():
            raise _unknown_name(ids, rows)
        return ids

    def score(self, triples: Triples, seed: int = 0) -> Scores:
        """Score triples by name.

        Args:
            triples: Rows of head, relation and tail, a data frame of them, a `Graph`, or another
                library's graph, in its own order.
            seed: The seed from which a randomised predictor draws its noise.

        Returns:
            A margin per triple: above 0 means true.
        """
        ids = self._ids(triples)
        margins = self._exact.margins(ids)
        if not self.noise:
            return margins
        draws = np.random.default_rng(seed).standard_normal(len(ids))
        return margins + self.noise * self._exact.spreads(ids) * draws


def support_predictor(predictor: Predictor) -> Predictor:
    """Return the predictor's `reference` network, which has seen no checked label.

    A predictor without a reference is returned as it is.
    """
    if predictor.reference is None:
        return predictor
    return Predictor(predictor.reference, predictor.spec, predictor.entities, predictor.relations)


def _unknown_name(ids: Ids, rows: Sequence[Sequence[str]]) -> InputError:
    """Return the error that reports the first name that the model does not know."""
    row, place = np.argwhere(ids < 0)[0]
    return InputError(
        f"the model does not know the {'relation' if place == 1 else 'entity'} "
        f"{shown(rows[row][place])} of triple {row + 1}; it scores the names that it was "
        "trained with, so pass new ones to certify as unlabelled triples"
    )


def _named_rows(triples: Any) -> list[list[str]]:
    """Return a data frame or an iterable of triples as rows of three strings.

    Raise an error for an item that is not a triple.
    """
    if is_data_frame(triples):
        frame: Any = triples
        has_named_columns = set(_PLACES) <= set(frame.columns)
        triples = (frame[list(_PLACES)] if has_named_columns else frame).to_numpy()
    rows = list(triples) if isinstance(triples, Iterable) else [triples]
    for row in rows:
        if isinstance(row, str) or not hasattr(row, "__len__") or len(row) != 3:
            raise InputError(
                f"expected a list of (head, relation, tail), got the item {shown(row)}"
            )
    return [[str(name) for name in row] for row in rows]
