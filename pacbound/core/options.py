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
    """The chance that a limit fails: 0.05 gives 95% confidence. A recorded draw keeps the value
    that it was made with."""
    assume_uniform: bool = False
    """Assume that triples which pacbound did not draw are a uniform sample."""


class TriedOptions(ClaimOptions):
    """The options for a guarantee on a model that may be one of several tries."""

    tries: Annotated[Size, Field(le=limits.TRIES)] = 1
    """How many thresholds, models or seeds you try, all fixed before any label was seen. Delta is
    divided among them, so that you may keep the best."""
    name: str | None = None
    """What the report calls the model."""


class DrawOptions(TriedOptions):
    """The options for a guarantee whose labels may come from a recorded draw."""

    heading = "A recorded draw"

    draw: Path | None = None
    """The record of the draw: the .draw.json file that `pacbound sample` wrote."""
    sheets: tuple[Path, ...] = ()
    """A filled sheet that is not where the draw wrote it; repeat this for each person's copy."""
    sheet_reading: tuple[str, ...] = ()
    """How to read the filled sheets: a reading flag and its value, as in quotes=true;
    repeatable."""
    assume_frozen: bool = False
    """Assume that the model and its threshold were made without the drawn labels, where the draw's
    record cannot show it."""
    assume_corrections: bool = False
    """Assume that labels which were reversed after a result was seen are now right. Otherwise they
    count as unsure."""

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
    """Train for exactly this many epochs."""
    learning_rate: Annotated[Positive, Field(le=1e30)] | None = None
    """The optimiser's learning rate."""
    batch_size: Size | None = None
    """The number of triples in each training step."""
    device: str = "cpu"
    """Where to train, such as cpu or cuda."""
    seed: Seed = 0
    """The seed of every random choice, such as the split and the initial weights."""
    keep_split: bool | None = None
    """Use the data's own training and test split in place of a uniform draw. By default only the
    paper's protocol does."""


class RankingPace(PaceOptions):
    """The options for training a ranking model."""

    split: Literal["test"] | None = None
    """Give test to use a published split as papers do: learn from the training part, stop by the
    validation part, check the test part, and filter by all three."""
    effort: Annotated[Positive, Field(ge=1, le=limits.EFFORT)] = 1
    """Train about this many times as long as usual, for a better model."""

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
    """How to train: standard chooses its settings on a part of the training triples (see
    --support-share), and paper follows the authors' experiments."""
    margin: Annotated[Positive, Field(ge=1e-12, le=1e30)] | None = None
    """γ, the margin of the theorems' margin loss."""
    support_share: OpenShare = 0.8
    """The share of the training triples from which the model is chosen, called the support. The
    others are used to check it."""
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
    """Add this multiple of the bound's logarithm (`pacbound.bound_penalty`) to the training
    loss."""
    worst_case: bool = False
    """Also search for the network with the largest gap, at the same limit on the norm."""


class CandidateOptions(LearningOptions, DrawOptions):
    """The options for training where the unseen triples may have no labels at all."""

    objective: Literal["auto", "logistic", "ranking", "pool"] = "auto"
    """What the model learns from: true and false labels (logistic), true facts alone (ranking), or
    the pool's triples without their labels (pool). With auto, the labels that are not held back
    decide."""
    threshold_share: OpenShare = 0.25
    """The share of the drawn labels that is used to place the boundary between true and false. The
    limit is computed from the others."""
    prior: Literal["pool", "zero"] = "pool"
    """The prior for --method self-certified: pool is learnt from the triples without their labels,
    and zero is the paper's, centred on zero weights."""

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
    """The model accepts the triples whose score is above this."""
    all_accepted: bool = False
    """The model accepts every triple in the file, as in a top-k list."""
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
    """The two files are tables of ranks, like those that `pacbound rank --ranks` takes."""
    assume_fixed_filter: bool = False
    """Assume that both tables of ranks were filtered by the same training facts, and by no
    others."""


class RankOptions(RankingPace, TriedOptions):
    """How to certify a ranking. Without `assume_uniform` nothing is proven.

    Examples:
        >>> options = pacbound.RankOptions(epochs=1, assume_uniform=True)
        >>> pacbound.rank("generated", options=options).certificate.proven
        True
    """
