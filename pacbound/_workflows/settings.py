"""Options for training and certifying."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from .._base.records import Delta, OpenShare, Positive, Record, Seed, Size


class TrainOptions(Record):
    """How to train. Fields left at None follow the protocol.

    The standard protocol chooses its settings on the support alone; the paper's protocol is the
    authors' own. `keep_split` uses a folder's split in place of a uniform draw, and gives proven
    results only with `assume_uniform`.
    """

    protocol: Literal["standard", "paper"] = "standard"
    epochs: Size | None = None
    learning_rate: Annotated[Positive, Field(le=1e30)] | None = None
    margin: Annotated[Positive, Field(ge=1e-12, le=1e30)] | None = None
    batch_size: Size | None = None
    seed: Seed = 0
    delta: Delta = 0.05
    support_share: OpenShare = 0.8
    negatives: Literal["uniform", "plausible"] = "uniform"
    keep_split: bool = False
    assume_uniform: bool = False
    device: str = "cpu"


def check_sheets(sheets: tuple[Path, ...], draw: Path | None) -> None:
    if sheets and not draw:
        raise ValueError("a sheet needs the record of its draw; pass --draw too")


class CertifyOptions(TrainOptions):
    """`draw` is the record that `sample` wrote for the unlabelled triples."""

    method: Literal["holdout", "pac-bayes", "carry-over"] = "holdout"
    draw: Path | None = None
    sheets: tuple[Path, ...] = ()

    @model_validator(mode="after")
    def _check(self) -> Self:
        check_sheets(self.sheets, self.draw)
        return self


def stored_options(options: Record) -> dict[str, Any]:
    """Every field, so that later defaults change nothing, with paths that work from anywhere."""
    fields = options.model_dump(mode="json")
    if fields.get("draw"):
        fields["draw"] = str(Path(fields["draw"]).resolve())
        fields["sheets"] = [str(Path(sheet).resolve()) for sheet in fields["sheets"]]
        del fields["delta"]  # the draw fixes it
    return fields
