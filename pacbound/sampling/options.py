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
    """Certify as long a top of the list as the labels can, at this precision, such as 90%."""
    require: OpenShare | None = None
    """Label until it is settled whether the error is at most this, such as 5%."""
    seed: Seed | None = None
    """Repeat a draw. By default each one is new."""
    delta: Delta = 0.05
    """The chance that the later limit fails."""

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
    """Spread the labels over the values of this column, or over relation, for a limit on each."""
    budget: Size | None = None
    """For a precision: how many labels you expect to give in all. By default 300."""
    rounds: Rounds = 1
    """How many equal batches you may label. They share delta."""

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
    """Add a batch to this draw's record, or follow its pool through a change."""
    sheets: tuple[Path, ...] = ()
    """To extend a draw for a precision: its filled sheets, if they came back under other names."""
    show: str | tuple[str, ...] | None = None
    """The pool's other columns to put on the sheet, as in evidence,source."""
    overwrite: bool = False
    """Replace an existing sheet, unless it is an input or has labels."""


class LabelOptions(GoalOptions):
    heading = "The goal"

    budget: Size | None = None
    """Stop after this many labels in all. A precision plans its batches for them."""
    sheet: Path | None = None
    """The CSV file that keeps the answers, and from which it resumes. By default labels.csv."""
