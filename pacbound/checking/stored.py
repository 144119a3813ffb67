"""The evidence behind a saved result: its inputs, its split, its model and its share of δ."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from pydantic import ConfigDict

from ..claims.claim import Claim
from ..claims.draw_records import record_path
from ..claims.log import Basis, Log, data_fingerprint
from ..claims.reasons import Reason, saved_reason
from ..core.errors import InputError, option
from ..core.graph import Graph, Ids
from ..core.options import CandidateOptions, TwoRules
from ..core.randomness import Stream
from ..core.records import OpenShare, Options
from ..core.splits import Split
from ..files.folder import MODEL, PREDICTIONS, RESULT, SavedFolder
from ..readers.odd_rows import DoubtfulHeader
from ..readers.read_options import ReadOptions
from ..readers.reading import read_source

if TYPE_CHECKING:
    from ..learn.predictor import Predictor

Fields = Mapping[str, Any]


class Moved(Options):
    """New paths for a result's inputs, and the roles of the data's columns if those are needed."""

    data: str | None = None
    """Where the result's data are now, if they have moved."""
    unlabelled: str | None = None
    """Where the file of unlabelled triples is now, if it has moved."""
    second: str | None = None
    """Where a comparison's second file is now, if it has moved."""
    draw: Path | None = None
    """Where the draw's record is now, if it has moved."""
    sheets: tuple[Path, ...] = ()
    """Where a filled sheet is now, if it has moved; repeatable."""
    columns: str | None = None
    """The role of each column of the data, as in head,tail,relation, if pacbound asks for them."""


class StoredOptions(CandidateOptions, TwoRules):
    """The saved options of any command. Those that no claim depends on are ignored."""

    model_config = ConfigDict(extra="ignore")

    method: str = "holdout"
    max_error: OpenShare | None = None
    precision: OpenShare | None = None
    split: Literal["test"] | None = None
    ranks: bool = False
    assume_fixed_filter: bool = False


class InputChanged(Exception):
    """An input has changed since the result was saved, so the claims cannot be checked."""


class Checker(ABC):
    """Computes the claims of one kind of result from its evidence, one at a time."""

    @abstractmethod
    def claim(self, name: str, saved: Fields, share: float) -> Claim | None:
        """Return the claim of this name at this share of δ, or None if it cannot be checked."""

    @abstractmethod
    def summaries(self, claims: Mapping[str, Claim]) -> dict[str, Any]:
        """Return the result's other JSON fields, which repeat its claims and measurements."""

    @abstractmethod
    def headline(self, claims: Mapping[str, Claim]) -> Claim | None:
        """Return the claim that the result's statement is about."""

    def joint_statement(self, name: str) -> str | None:
        """Return the name of the set of claims that share δ with this one, or None if none do."""
        return None


@dataclass(frozen=True, eq=False)
class StoredResult:
    """A saved result with the present paths of its inputs. Reading those may add to `notes`."""

    saved: SavedFolder
    moved: Moved
    notes: list[str] = field(default_factory=list)

    @property
    def basis(self) -> Basis:
        return self.saved.provenance.basis

    @cached_property
    def options(self) -> StoredOptions:
        """The saved options, with the present paths of the draw's record and sheets."""
        options = self.saved.record(StoredOptions, self.saved.provenance.options)
        if not options.draw:
            return options
        place = self.saved.present_place
        draw = self.moved.draw or place(record_path(options.draw))
        sheets = self.moved.sheets or tuple(map(place, options.sheets))
        return StoredOptions.of(options, draw=draw, sheets=sheets)

    @cached_property
    def predictor(self) -> "Predictor":
        """Load the saved model, or raise `InputChanged` if its file's checksum differs."""
        if not self.saved.is_unchanged(MODEL):
            raise InputChanged(f"the model has changed: the checksum of {MODEL} differs")
        return self.saved.read_predictor()

    @property
    def intact_predictions(self) -> Path | None:
        """The folder's table of scores or ranks, unless it is gone or has been changed."""
        path, has_checksum = self.saved.path / PREDICTIONS, self.saved.seal.files_sha256
        is_intact = path.is_file() and PREDICTIONS in has_checksum
        return path if is_intact and self.saved.is_unchanged(PREDICTIONS) else None

    def has_file(self, name: str) -> bool:
        """Return whether this input came from a file, or one has been named for it."""
        source = self.saved.provenance.inputs.get(name)
        return source is not None and bool(source.origin or getattr(self.moved, _flag_of(name)))

    def place(self, name: str) -> tuple[str, ReadOptions]:
        """Return where an input is now, and how it was read."""
        source, flag = self.saved.provenance.inputs.get(name), _flag_of(name)
        if source is None:
            raise InputError(f"{self.saved.path / RESULT} is damaged: it names no {name}")
        origin = getattr(self.moved, flag) or str(self.saved.present_place(Path(source.origin)))
        if not self.has_file(name) or (Path(origin).is_absolute() and not Path(origin).exists()):
            was = f"is no longer at {origin}" if source.origin else "came from memory"
            raise InputError(f"the data {was}; name its file with {option(flag)}")
        columns = {"columns": self.moved.columns} if self.moved.columns and flag == "data" else {}
        return origin, self.saved.record(ReadOptions, {**source.options, **columns})

    def is_at_hand(self, name: str) -> bool:
        """Return whether an input can be located, so that it can be read again."""
        try:
            self.place(name)
        except InputError:
            return False
        return True

    def graph(self, name: str) -> Graph:
        """Read the named input again, with its saved reading options."""
        origin, options = self.place(name)
        try:
            return read_source(origin, options)
        except DoubtfulHeader:  # guess, since the data's checksum will expose a wrong guess
            return read_source(origin, ReadOptions.of(options, header=False))

    def split(self, size: int, labelled: Ids | None = None, stream: str = "split") -> Split:
        """Return the result's split of a pool of this size, from its saved seed, salt and sizes.

        The support and the checked triples come from the `labelled` rows. If that is None, the
        whole split is drawn at random, including which triples are unseen.
        """
        basis, rows = self.basis, np.arange(size)
        order = Stream(self.options.seed, stream, basis.salt).shuffled(
            rows if labelled is None else labelled
        )
        known = order[: max(0, size - basis.unseen)] if labelled is None else order
        support, checked = map(np.sort, np.split(known, [max(0, len(known) - basis.checked)]))
        return Split(support, checked, np.delete(rows, known), basis.salt)

    def check_data(self, log: Log) -> None:
        """Raise `InputChanged` if the log's triples, labels, scores or split are not as saved."""
        if data_fingerprint(log) != self.saved.seal.data_sha256:
            raise InputChanged("the data have changed: triples, labels or scores differ")

    def charged(self, log: Log) -> Log:
        """Return the log with the result's saved δ, number of tries and known false rows.

        A saved δ that is smaller than the draw allows is not used, so that an edited δ shows up as
        a difference.
        """
        price = replace(log.design.price, delta=max(log.delta, self.basis.delta))
        known_false = tuple(row for row in self.basis.known_false if row < len(log.pool))
        design = replace(log.design, price=price)
        return replace(log, design=design, tries=self.basis.parts, known_false=known_false)

    @property
    def reason(self) -> Reason | None:
        """The saved reason why the result's main limit was not proven, or None.

        It is taken from the result, since the cause may lie in a file that is gone.
        """
        return saved_reason(self.saved.result.get("certificate", self.saved.result).get("withheld"))


def _flag_of(name: str) -> str:
    """Return the flag that names an input's new place. A table of ranks counts as the data."""
    return "data" if name == "ranks" else name
