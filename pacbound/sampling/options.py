"""The options of `sample` and `label`: a draw's goal, its size and its sheet."""

from pathlib import Path
from typing import Any, Self

from pydantic import model_validator

from ..claims.draw import Rounds
from ..core.errors import option
from ..core.options import RuleOptions, TwoRules
from ..core.records import Delta, OpenShare, Seed, Size


class GoalOptions(RuleOptions):
    """The settings that the first batch fixes for the whole draw."""

    heading = "The draw"

    precision: OpenShare | None = None
    """Certify as many of the best-scored triples as the labels allow, at this precision, such as
    90%."""
    require: OpenShare | None = None
    """Label until it is settled whether the error is at most this, such as 5%."""
    seed: Seed | None = None
    """The seed of the draw, to repeat an earlier one. By default each draw is new."""
    delta: Delta = 0.05
    """The chance that the limit from these labels fails: 0.05 gives 95% confidence."""

    @model_validator(mode="after")
    def _one_goal(self) -> Self:
        """Raise an error if `precision` is given together with `require` or `threshold`."""
        if self.precision and self.require:
            raise ValueError(f"choose {option('precision')} or {option('require')}, not both")
        if self.precision and self.threshold is not None:
            raise ValueError(f"{option('precision')} finds the cutoff; omit {option('threshold')}")
        return self


class Request(GoalOptions, TwoRules):
    heading = GoalOptions.heading

    by: str | None = None
    """Group the triples by this column, or by relation, and spread the labels so that each group
    gets a limit."""
    budget: Size | None = None
    """With --precision: how many labels you expect to give in all. By default 300."""
    rounds: Rounds = 1
    """How many equal batches you may label, with a result after each. Delta is divided among
    them."""

    def fixed(self) -> dict[str, Any]:
        """Return the options that the user gave and that a draw's record stores."""
        names = Request.model_fields.keys() - {"second_threshold", "budget"}
        return self.model_dump(include=names, exclude_unset=True, exclude_none=True)


class SampleOptions(Request):
    heading = "The sheet"

    size: Size | None = None
    """How many triples to draw."""
    out: Path = Path("sample.csv")
    """The sheet to label: .csv or .xlsx. A new record goes beside it."""
    extend: Path | None = None
    """The record of an earlier draw, to add a batch to it or to keep its labels after the pool has
    changed. Name the new batch's sheet with --out."""
    sheets: tuple[Path, ...] = ()
    """When you extend a draw that was made with --precision: a filled sheet that is not where the
    draw wrote it; repeatable."""
    show: str | tuple[str, ...] | None = None
    """The pool's other columns to put on the sheet, as in evidence,source."""
    overwrite: bool = False
    """Replace an existing sheet, unless it is an input or has labels."""


class LabelOptions(GoalOptions):
    heading = "The goal"

    budget: Size | None = None
    """Stop after this many labels in all. With --precision, the batches are planned for this
    number."""
    sheet: Path | None = None
    """The CSV file that keeps the answers, and from which a later run resumes. By default
    labels.csv."""
