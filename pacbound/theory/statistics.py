"""The statistics of a model and its data that the theorems take as inputs."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator
from sympy import Expr, Rational, Symbol

from ..core import limits
from ..core.records import Count, Delta, NonNegative, Options, Positive, Real, Record, Share, Size
from .symbols import symbols

SMALLEST_PART = 20


def sizes_suffice(train_size: int, total_size: int) -> bool:
    """Return whether there are the 20 training and 20 unseen triples that the theorems need."""
    return SMALLEST_PART <= train_size <= total_size - SMALLEST_PART


class SampleStats(Options):
    """The statistics of a sample: m of N triples, drawn uniformly without replacement."""

    heading = "Statistics"

    train_size: Size
    """m, the number of training triples: at least 20."""
    total_size: Annotated[Size, Field(le=limits.BOUND_POOL_SIZE)]
    """N, the number of training and unseen triples together: at least m + 20."""
    delta: Delta = 0.05
    """δ, the chance that the bound fails."""
    margin_loss: Share | None = None
    """L_γ, the margin loss on the training triples. Without it, whether a bound is vacuous is
    judged for the best case."""

    @model_validator(mode="after")
    def _check_sizes(self) -> Self:
        """Raise an error unless there are at least 20 training triples and 20 others."""
        if self.total_size < 2 * SMALLEST_PART:
            raise ValueError(f"the theorems need total_size >= 40, got {self.total_size}")
        if not sizes_suffice(self.train_size, self.total_size):
            raise ValueError(
                "the theorems need 20 <= train_size <= total_size - 20, "
                f"got train_size {self.train_size} of {self.total_size}"
            )
        return self


class MarginStats(SampleStats):
    """The inputs of Theorem 4.3: a sample, and the posterior's KL divergence from the prior."""

    kl: NonNegative


class Stats(SampleStats):
    """What Theorems 4.4 and 4.5 need to know of a model and its data.

    Examples:
        >>> stats = pacbound.Stats(
        ...     layers=2, max_dimension=133, matrix_count=610, max_norm=12.5,
        ...     diffusion_norms=[20.3], margin=0.75, train_size=10174, total_size=12732,
        ... )
        >>> pacbound.Stats.of(stats, layers=3).layers
        3
    """

    layers: Annotated[Count, Field(le=limits.BOUND_LAYERS)]
    """L, the number of message-passing layers."""
    max_dimension: Size
    """d, the largest dimension of any matrix, including that of the input features."""
    matrix_count: Size
    """N_w, the number of learnable matrices."""
    max_norm: Positive
    """s, the largest Frobenius norm of any learnable matrix."""
    diffusion_norms: tuple[NonNegative, ...]
    """Σ k_r, the sum over the relations of the infinity norms of their diffusion matrices. In
    Python or a file, it may also be the list of those norms."""
    margin: Positive
    """γ, the margin of the theorems' margin loss."""
    entity_norm: Positive = 1.0
    """The spectral norm of the entity features; 1 for one-hot ones."""
    relation_norm: NonNegative = 1.0
    """The spectral norm of the relation features; 1 for one-hot ones."""
    lipschitz_phi: Positive = 1.0
    """C_φ, the Lipschitz constant of the outer activation."""
    lipschitz_rho: Positive = 1.0
    """C_ρ, the Lipschitz constant of the activation after aggregation."""
    lipschitz_psi: Positive = 1.0
    """C_ψ, the Lipschitz constant of the activation before projection."""
    parameter_count: Size | None = None
    """M, the number of free entries in the model's matrices when it is written as a ReED. Only the
    counting form uses it. By default N_w d², which is never too few."""
    independent_graph: bool = False
    """The message-passing graph was built without the training triples."""
    own_matrices: bool = False
    """The numbers describe a named model's factors, not its general form, so no bound from them is
    proven."""
    uniform: bool = True
    """The training triples are a uniform draw from the pool. If not, no bound is proven."""
    lipschitz_distance: Positive = 1.0
    """C_dist, the Lipschitz constant of a TD decoder's distance: 1 for the Euclidean norm, and the
    square root of the decoder's width for the L1 norm."""
    decoder: Literal["td", "sm"] | None = None
    """td or sm, if the numbers describe a model. Only its own theorem is proven."""

    @model_validator(mode="after")
    def _check_diffusion(self) -> Self:
        """Raise an error if the model has layers but no diffusion norms are given."""
        if self.layers and not self.diffusion_norms:
            raise ValueError(
                f"diffusion_norms is empty, but {self.layers} layers need k_r; "
                "give each relation's, or their sum"
            )
        return self

    def substitutions(self) -> dict[Symbol, Expr]:
        """Map each of `symbolic.symbols` to its value as an exact fraction, for SymPy's `subs`."""
        numbers = {
            name: value
            for name, value in self
            if isinstance(value, int | float) and not isinstance(value, bool)
        }
        values = {getattr(symbols, name): Rational(x) for name, x in numbers.items()}
        values[symbols.parameter_count] = Rational(parameters_of(self))
        values[symbols.diffusion_norms] = sum(map(Rational, self.diffusion_norms), Rational(0))
        return values


def parameters_of(stats: Stats) -> int:
    """Return M, the number of free parameters: `parameter_count` if given, and otherwise N_w d²."""
    return stats.parameter_count or stats.matrix_count * stats.max_dimension**2


class Evidence(Record):
    """What the theorems need to know of a run, beside its weights.

    Attributes:
        train_size: m, the training triples outside the support.
        total_size: N, which counts those m triples and the unseen ones.
        margin: γ.
        margin_loss: L_γ on the m triples.
        train_error: L_0, the 0-1 error, on the m triples.
        delta: The chance that a bound fails.
        independent_graph: Whether the message-passing graph was built without the m triples.
        uniform: Whether the m triples are a uniform draw. For a split that pacbound did not make,
            this is assumed, not checked.
        measured_gap: The error on all N triples less the margin loss, where their labels are known.

    Examples:
        >>> evidence = pacbound.train("generated", {"width": 4}, epochs=1).evidence
        >>> evidence.uniform, evidence.train_size < evidence.total_size
        (True, True)
    """

    train_size: Count
    total_size: Count
    margin: Positive
    margin_loss: Share
    train_error: Share
    delta: Delta
    independent_graph: bool
    uniform: bool
    measured_gap: Real | None = None
