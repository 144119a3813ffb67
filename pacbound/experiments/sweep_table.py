"""A sweep's table of results: a row per run, with its settings, losses, gap and bounds."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from ..core.errors import InputError, shown
from ..core.migrate import LATER_SWEEP_COLUMNS, NEWEST, check_version, sweep_row
from ..core.records import Count, Positive, Real, Record, Seed, Share, Size, record_from_file
from ..core.spreadsheet import sheet_text, unguard
from ..core.writing import PathLike, write_file


class RunSettings(Record):
    """The settings of one run under the paper's protocol.

    The defaults are the paper's central setting on UMLS-43, around which it varies each factor.
    """

    data: Annotated[str, Field(min_length=1)]
    features: Literal["none", "given"] = "none"
    encoder: str = "ramp"
    decoder: str = "td"
    layers: Count = 2
    width: Size = 48
    aggregator: Literal["mean", "sum"] = "mean"
    bases: Size | None = None
    blocks: Size | None = None
    norm: Positive = 12.5
    normalise: Literal["exact", "clip", "none"] = "exact"
    entity_radius: Positive | None = None
    margin: Positive = 0.75
    learning_rate: Positive = 2e-4
    epochs: Size = 2000
    seed: Seed = 0

    @property
    def key(self) -> tuple[Any, ...]:
        """The settings as a tuple to sort by, with 0 in place of None."""
        return tuple(getattr(self, name) or 0 for name in RunSettings.model_fields)


class RunResult(RunSettings):
    """A row of a sweep's table: one run's settings, and what it measured.

    Attributes:
        data: The graph.
        features: "none", or "given" for the features that come with the graph.
        encoder: The encoder. This and the next nine attributes are as in `ModelSpec`.
        decoder: The decoder.
        layers: The number of layers, L.
        width: The hidden size.
        aggregator: "mean" or "sum".
        bases: The number of bases of an R-GCN.
        blocks: The number of blocks of an R-GCN.
        norm: The Frobenius norm s to which the weight matrices are held.
        normalise: "exact" or "clip"; or "none", which leaves the weights free of `norm`.
        entity_radius: The length to which entity representations are clipped.
        margin: The margin γ.
        learning_rate: Adam's learning rate.
        epochs: The number of epochs.
        seed: The run's random seed.
        margin_loss: The margin loss L_γ on the training triples.
        train_error: The 0-1 error on the training triples.
        full_loss: The 0-1 error on the pool.
        gap: The error on the pool less the margin loss.
        paper_log10_gap: log10 of the bound as the paper prints it.
        explicit_log10_gap: log10 of the bound with proven constants.
        layerwise_log10_gap: log10 of the bound with the network's own norms.
        counting_log10_gap: log10 of the bound that counts rounded networks. This and the
            following attributes are None in a row of format version 1.
        witness_gap: The witness bound, not as a logarithm. It is proven only for a uniform split.
        largest_norm: The largest norm s, as measured on the trained network.
        parameter_count: The number of the model's own weights.
        log10_spectral_product: log10 of the product of the largest spectral norms of each layer
            and of the decoder.

    Examples:
        >>> (row,) = pacbound.sweep({"data": "generated", "epochs": 1, "width": 4}).results
        >>> row.width, row.gap < 10**row.paper_log10_gap
        (4, True)
    """

    margin_loss: Share
    train_error: Share
    full_loss: Share
    gap: Real
    paper_log10_gap: Real
    explicit_log10_gap: Real
    layerwise_log10_gap: Real
    counting_log10_gap: Real | None = None
    witness_gap: Real | None = None
    largest_norm: Real | None = None
    parameter_count: Count | None = None
    log10_spectral_product: Real | None = None

    @property
    def plain_gap(self) -> float:
        """The gap in 0-1 error: the error on the pool less that on the training triples."""
        return self.full_loss - self.train_error


_COLUMNS = ("format_version", *RunResult.model_fields)


def _header_fault(header: Sequence[str]) -> str | None:
    """Return what is wrong with a table's header, or None if nothing is.

    An unknown column is a fault, because a sweep rewrites its table and would lose that column.
    """
    needed = [name for name in _COLUMNS if name not in LATER_SWEEP_COLUMNS]
    if len(header) == 1 and all(name in header[0] for name in needed):
        return "its columns must be separated by commas; save it with commas as the separator"
    if missing := [name for name in needed if name not in header]:
        return f"its first line lacks the column {missing[0]}; choose another file"
    if unknown := [name for name in header if name not in _COLUMNS]:
        return (
            f"it has the extra column {shown(unknown[0])}; keep that in a copy, and remove it here"
        )
    return None


def read_results(path: PathLike) -> list[RunResult]:
    """Return the rows of a sweep's CSV table. Raise an error if the file is not such a table."""
    try:
        with Path(path).open(encoding="utf-8-sig", newline="") as file:
            reader = csv.DictReader(file)
            if fault := _header_fault(reader.fieldnames or ()):
                version = next(reader, {}).get("format_version")
                check_version(version or 1, "sweep table", path)
                raise InputError(f"{path} is not a table from pacbound sweep: {fault}")
            rows = (row for row in reader if any(str(x or "").strip() for x in row.values()))
            return [_parse(row, f"line {reader.line_num} of {path}") for row in rows]
    except (OSError, UnicodeDecodeError, csv.Error) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from None


def _parse(row: dict[Any, Any], place: str) -> RunResult:
    """Convert one CSV row into a result. `place` names the line in error messages."""
    version = row.pop("format_version")
    check_version(version, "sweep table", place)
    if None in row or None in row.values():  # how DictReader marks a row too long or too short
        raise InputError(f"{place} must have one cell for each column")
    return record_from_file(RunResult, {**sweep_row(row), "data": unguard(row["data"])}, place)


def write_results(path: PathLike, results: Iterable[RunResult]) -> None:
    """Write the results as a CSV table, replacing any file at the path.

    The rows are sorted by settings, so the file does not depend on the order in which runs finish.
    """
    ordered = sorted(results, key=lambda result: result.key)
    columns = {name: [getattr(result, name) for result in ordered] for name in _COLUMNS[1:]}
    text = sheet_text({_COLUMNS[0]: [NEWEST["sweep table"]] * len(ordered), **columns}, "\n")
    write_file(path, text, overwrite=True)
