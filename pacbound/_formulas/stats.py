"""The numbers that the theorems take."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from .._base import limits
from .._base.records import Count, Delta, NonNegative, Positive, Record, Share, Size

SMALLEST_PART = 20


def sizes_suffice(train_size: int, total_size: int) -> bool:
    return SMALLEST_PART <= train_size <= total_size - SMALLEST_PART


class Sample(Record):
    """m of N triples, drawn uniformly without replacement."""

    train_size: Size
    total_size: Annotated[Size, Field(le=10**18)]
    delta: Delta = 0.05
    margin_loss: Share | None = None

    @model_validator(mode="after")
    def _check_sizes(self) -> Self:
        if self.total_size < 2 * SMALLEST_PART:
            raise ValueError(f"the theorems need total_size >= 40, got {self.total_size}")
        if not sizes_suffice(self.train_size, self.total_size):
            raise ValueError(
                "the theorems need 20 <= train_size <= total_size - 20, "
                f"got train_size {self.train_size} of {self.total_size}"
            )
        return self


class MarginStats(Sample):
    kl: NonNegative


class Stats(Sample):
    """What Theorems 4.4 and 4.5 need to know of a model and its data.

    `max_dimension` is d, and counts the inputs. `matrix_count` is N_w, and `max_norm` is s, the
    largest Frobenius norm. `diffusion_norms` lists k_r, or holds their sum. `margin_loss` is
    L_γ(train); without it, `vacuous` takes the best case. `independent_graph` says that the graph
    was built without the training triples. `own_matrices` says that the numbers describe a named
    model's factors, not its general form, so that no bound from them is proven.
    """

    layers: Annotated[Count, Field(le=limits.BOUND_LAYERS)]
    max_dimension: Size
    matrix_count: Size
    max_norm: Positive
    diffusion_norms: tuple[NonNegative, ...]
    margin: Positive
    entity_norm: Positive = 1.0
    relation_norm: NonNegative = 1.0
    lipschitz_phi: Positive = 1.0
    lipschitz_rho: Positive = 1.0
    lipschitz_psi: Positive = 1.0
    independent_graph: bool = False
    own_matrices: bool = False

    @model_validator(mode="after")
    def _check_diffusion(self) -> Self:
        if self.layers and not self.diffusion_norms:
            raise ValueError(
                f"diffusion_norms is empty, but {self.layers} layers need k_r; "
                "give each relation's, or their sum"
            )
        return self
