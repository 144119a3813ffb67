"""The groups of options that several commands share. A field's docstring is its flag's help."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from . import limits
from .errors import option
from .records import Delta, NonNegative, OpenShare, Options, Positive, Real, Seed, Size


class ClaimOptions(Options):
    """The options that every guarantee takes."""

    heading = "The guarantee"

    delta: Delta = 0.05
    """The chance that a limit fails. A draw has its own."""
    assume_uniform: bool = False
    """Assume that triples which pacbound did not draw are a uniform sample."""


class TriedOptions(ClaimOptions):
    """The options for a guarantee on a model that may be one of several tries."""

    tries: Annotated[Size, Field(le=limits.TRIES)] = 1
    """How many rules, models or seeds you fixed before any label. They share delta."""
    name: str | None = None
    """What the report calls the model."""


class DrawOptions(TriedOptions):
    """The options for a guarantee whose labels may come from a recorded draw."""

    heading = "A recorded draw"

    draw: Path | None = None
    """The record that `sample` wrote."""
    sheets: tuple[Path, ...] = ()
    """Filled sheets that came back under other names; one for each person."""
    sheet_reading: tuple[str, ...] = ()
    """A reading flag for the sheets, as in quotes=true; repeatable."""
    assume_frozen: bool = False
    """Assume that a model which the draw did not record and its threshold were made without the
    drawn labels."""
    assume_corrections: bool = False
    """Assume that labels which were reversed after a result are now right."""

    @model_validator(mode="after")
    def _sheets_need_their_draw(self) -> Self:
        """Raise an error if sheets, or options for reading them, are given without a draw."""
        if (self.sheets or self.sheet_reading) and not self.draw:
            raise ValueError(f"a sheet needs the record of its draw; pass {option('draw')} too")
        return self


class PaceOptions(Options):
    """The basic options for training: its length, step size, device, seed and split."""

    heading = "Training"

    epochs: Size | None = None
    """Train exactly this many."""
    learning_rate: Annotated[Positive, Field(le=1e30)] | None = None
    """The optimiser's rate."""
    batch_size: Size | None = None
    """Triples per step."""
    device: str = "cpu"
    """Where to train, such as cpu or cuda."""
    seed: Seed = 0
    """Of every random choice."""
    keep_split: bool | None = None
    """Use a folder's own split in place of a uniform draw. By default only the paper's protocol
    does."""


class RankingPace(PaceOptions):
    """The options for training a ranking model."""

    split: Literal["test"] | None = None
    """test takes a published split as papers do: learn from train, stop by valid, check test, and
    filter by all three."""
    effort: Annotated[Positive, Field(ge=1, le=limits.EFFORT)] = 1
    """Train about this many times as long, for a better model."""

    @model_validator(mode="after")
    def _one_split(self) -> Self:
        """Raise an error if both `split` and `keep_split` are given."""
        if self.split and self.keep_split is not None:
            raise ValueError(
                f"choose {option('split', 'test')} or {option('keep_split', self.keep_split)}, "
                "not both"
            )
        return self


class LearningOptions(PaceOptions, ClaimOptions):
    """The options for training a classifier and making a guarantee on it."""

    protocol: Literal["standard", "paper"] = "standard"
    """The standard one chooses its settings on the support alone; paper is the authors'."""
    margin: Annotated[Positive, Field(ge=1e-12, le=1e30)] | None = None
    """γ, the theorems' margin."""
    support_share: OpenShare = 0.8
    """The share of the training triples from which the model is chosen."""
    negatives: Literal["uniform", "plausible"] = "uniform"
    """How to generate false triples where the data have none."""


class TrainOptions(LearningOptions):
    """How to train. Fields left at None follow the protocol.

    Examples:
        >>> options = pacbound.TrainOptions(protocol="paper", epochs=2)
        >>> pacbound.train("generated", {"width": 4}, options).epochs
        2
    """

    penalty: Annotated[NonNegative, Field(le=1e6)] = 0.0
    """Add this multiple of the bound's logarithm, `bound_penalty`, to the loss."""
    worst_case: bool = False
    """Also search for the network with the largest gap, at the same limit on the norm."""


class CandidateOptions(LearningOptions, DrawOptions):
    """The options for training where the unseen triples may have no labels at all."""

    objective: Literal["auto", "logistic", "ranking", "pool"] = "auto"
    """Learn from labels (logistic), from facts alone (ranking) or from the pool's triples (pool).
    With auto the support's labels choose."""
    threshold_share: OpenShare = 0.25
    """The share of a draw that places the boundary between true and false, and is not checked."""
    prior: Literal["pool", "zero"] = "pool"
    """Of a self-certified network: pool is learnt without labels, and zero is the paper's."""

    @model_validator(mode="after")
    def _the_paper_has_one_objective(self) -> Self:
        """Raise an error if an objective is chosen together with the paper's protocol."""
        if self.protocol == "paper" and self.objective != "auto":
            raise ValueError(
                f"{option('protocol', 'paper')} has its own loss; omit {option('objective')}"
            )
        return self


def learns_from_labels_alone(options: CandidateOptions) -> bool:
    """Return whether the options allow only an objective that trains directly on labels.

    Such a network needs no further labels to place its boundary between true and false, so none are
    set aside for that.
    """
    return options.protocol == "paper" or options.objective == "logistic"


class RuleOptions(Options):
    """The options that turn a model's scores into accepted and rejected triples."""

    heading = "Which triples count as accepted"

    threshold: Real | None = None
    """Scores above it are accepted."""
    all_accepted: bool = False
    """Every triple is accepted, as in a top-k list."""
    lower_is_better: bool = False
    """The scores are distances or ranks: those below the threshold are accepted."""

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        """Raise an error if both `threshold` and `all_accepted` are given."""
        if self.all_accepted and self.threshold is not None:
            raise ValueError(f"choose {option('threshold')} or {option('all_accepted')}, not both")
        return self


class TwoRules(RuleOptions):
    """The options that say which triples each of two compared models accepts."""

    second_threshold: Real | None = None
    """The second model's threshold, if its scores are on another scale."""

    @model_validator(mode="after")
    def _lists_have_no_threshold(self) -> Self:
        """Raise an error if both `second_threshold` and `all_accepted` are given."""
        if self.all_accepted and self.second_threshold is not None:
            raise ValueError(
                f"choose {option('second_threshold')} or {option('all_accepted')}, not both"
            )
        return self


def names_no_rule(options: RuleOptions) -> bool:
    """Return whether the options give neither a threshold nor `all_accepted`."""
    return options.threshold is None and not options.all_accepted


class CompareOptions(TwoRules, DrawOptions):
    """The options for comparing two models, by their answers or by their ranks."""

    heading = "Tables of ranks"

    ranks: bool = False
    """The two files are tables of ranks, as `rank --ranks` takes."""
    assume_fixed_filter: bool = False
    """Assume that the same training facts, and no others, filtered both tables."""


class RankOptions(RankingPace, TriedOptions):
    """How to certify a ranking. Without `assume_uniform` nothing is proven.

    Examples:
        >>> options = pacbound.RankOptions(epochs=1, assume_uniform=True)
        >>> pacbound.rank("generated", options=options).certificate.proven
        True
    """
