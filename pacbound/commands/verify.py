"""Making a saved result again from its data and its model, and comparing the two."""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..claims.claim import claim_fields
from ..claims.draw import read_record, record_path
from ..claims.held_facts import facts_of, own_split
from ..claims.log import Log, Replay, data_fingerprint
from ..claims.ranks import SIDES
from ..core.errors import InputError, option
from ..core.graph import Graph
from ..core.numbers import confidence_text
from ..core.options import DrawOptions, TrainOptions
from ..core.progress import silent
from ..core.records import AnyRecord, Options, plain, public_fields
from ..core.writing import PathLike, check_file, write_file
from ..files.coq_file import UNSEEN_BY_COQ, CoqCheck, coq_failure, coq_text, has_coq, with_holdouts
from ..files.draw_files import counted
from ..files.folder import (
    MODEL,
    PREDICTIONS,
    RESULT,
    SECOND_RANKS,
    WITNESS,
    Provenance,
    SavedFolder,
    Seal,
    open_folder,
)
from ..learn.asking import NetworkRanker
from ..learn.committee import read_witness
from ..readers.odd_rows import DoubtfulHeader
from ..readers.read_options import ReadOptions
from ..readers.reading import read_source
from . import console
from .audit import AuditOptions, audited
from .certify import CertifyOptions, certified, certify_log
from .compare import CompareOptions, compare_answers, compare_ranks
from .flags import AsJson, FolderArgument, Given, command_line
from .ladder import Ladder, ladder_report, saved_ladder
from .rank import RankOptions, ranked_by, ranked_in_table
from .reported import log_of
from .result import Result, ladder_of_result
from .train import Run, ladder_of_run, run_of

if TYPE_CHECKING:
    from ..learn.predictor import Predictor

# What went into a result, and what only training again would give.
_NOT_MADE_AGAIN = {
    *Provenance.model_fields,
    *Seal.model_fields,
    "model",
    "training",
    "epochs",
    "seconds_per_epoch",
}
# A forecast is advice, which may improve, and the sampled rung depends on a machine's arithmetic.
_NEVER_COMPARED = {"needed", "more_labels", "delta_with_more", "fresh_labels", "sampled"}
# All other text is wording, which may improve too.
_TYPED_TEXT = {"name", "better", "method", "estimator", "form", "theorem"}
_NEEDS_THE_MODEL = {
    "answer_sets",
    *(f"{kind}:{side}" for kind in ("sets", "top") for side in SIDES),
}


class Moved(Options):
    """New places for a result's inputs, and the data's columns where they are now asked for."""

    data: str | None = None
    """Where the data are now."""
    unlabelled: str | None = None
    """Where the unlabelled triples are now."""
    second: str | None = None
    """Where a comparison's second file is now."""
    draw: Path | None = None
    """Where the draw's record is now."""
    sheets: tuple[Path, ...] = ()
    """Where a filled sheet is now; repeatable."""
    columns: str | None = None
    """The roles of the data's columns, if pacbound asks for them."""


@dataclass(frozen=True)
class Verification:
    """`statement` is that of the recomputed result, if model and data are unchanged."""

    differences: tuple[str, ...]
    statement: str | None = None
    notes: tuple[str, ...] = ()
    _claims: tuple[dict[str, Any], ...] = ()


class _Changed(Exception):
    """An input is not what it was, so there is nothing to recompute."""


def _differences(saved: Any, fresh: Any, name: str, skipped: Collection[str]) -> Iterator[str]:
    """In numbers, flags and typed facts."""
    if isinstance(saved, dict) and isinstance(fresh, dict):
        for key in saved.keys() - {*skipped, "assumptions", "notes"}:
            yield from _differences(
                saved[key], fresh.get(key), f"{name}.{key}".lstrip("."), skipped
            )
    elif isinstance(saved, list) and isinstance(fresh, list):
        yield from _differences(len(saved), len(fresh), f"the length of {name}", skipped)
        for place, (old, new) in enumerate(zip(saved, fresh, strict=False)):
            yield from _differences(old, new, f"{name}.{place}", skipped)
    elif isinstance(saved, float) and isinstance(fresh, float):
        if not math.isclose(saved, fresh, rel_tol=1e-8, abs_tol=1e-12):
            yield f"{name} is saved as {saved}, but comes to {fresh}"
    elif (
        isinstance(saved, str) and isinstance(fresh, str) and name.split(".")[-1] not in _TYPED_TEXT
    ):
        return
    elif saved != fresh:
        yield f"{name} is saved as {str(saved)[:80]}, but comes to {str(fresh)[:80]}"


@dataclass
class _Again:
    """Repeats each kind of result. On the way it gathers notes, and what cannot be compared."""

    saved: SavedFolder
    moved: Moved
    notes: list[str] = field(default_factory=list)
    skipped: set[str] = field(default_factory=lambda: set(_NEVER_COMPARED))

    @property
    def replay(self) -> Replay:
        return self.saved.provenance.replay

    def options(self, kind: type[AnyRecord]) -> AnyRecord:
        options = self.saved.record(kind, self.saved.provenance.options)
        if not (isinstance(options, DrawOptions) and options.draw):
            return options
        place = self.saved.present_place
        draw = self.moved.draw or place(record_path(options.draw))
        return kind.of(
            options, draw=draw, sheets=self.moved.sheets or tuple(map(place, options.sheets))
        )

    def has_file(self, name: str) -> bool:
        source = self.saved.provenance.inputs.get(name)
        return source is not None and bool(source.origin or getattr(self.moved, _flag_of(name)))

    def place(self, name: str) -> tuple[str, ReadOptions]:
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
        try:
            self.place(name)
        except InputError:
            return False
        return True

    def graph(self, name: str) -> Graph:
        origin, options = self.place(name)
        try:
            return read_source(origin, options)
        except DoubtfulHeader:  # nobody need be asked, since the data's checksum tells
            return read_source(origin, ReadOptions.of(options, header=False))

    def table_of_ranks(self, name: str, copy: str) -> tuple[str | Path, ReadOptions]:
        if self.has_file(name):
            return self.place(name)
        self.notes.append(
            f"The model is not in the folder, so the ranks in {copy} are taken as given."
        )
        return self.saved.path / copy, ReadOptions()

    def check_data(self, log: Log) -> None:
        if data_fingerprint(log) != self.saved.seal.data_sha256:
            raise _Changed("the data have changed: triples, labels or scores differ")

    def predictor(self) -> "Predictor":
        if not self.saved.is_unchanged(MODEL):
            raise _Changed(f"the model has changed: the checksum of {MODEL} differs")
        return self.saved.read_predictor()

    def audit(self) -> dict[str, Any]:
        result = audited(self.graph("data"), self.options(AuditOptions), None, self.replay)
        self.check_data(log_of(result))
        return result.to_dict()

    def certify(self) -> dict[str, Any]:
        return self.certified().to_dict()

    def certified(self) -> Result:
        options, data = self.options(CertifyOptions), self.graph("data")
        predictor = self.predictor()
        candidates = (
            self.graph("unlabelled") if self.saved.provenance.inputs.get("unlabelled") else None
        )
        log = certify_log(data, candidates, options, self.replay)
        self.check_data(log)
        log = counted(log, options.assume_frozen, self.replay)
        log = log.over(predictor.entities, predictor.relations)
        return certified(log, predictor, options, {}, None)

    def rank(self) -> dict[str, Any]:
        options = self.options(RankOptions)
        if not self.saved.provenance.inputs.get("data"):
            self.skipped |= _NEEDS_THE_MODEL
            table = self.table_of_ranks("ranks", PREDICTIONS)
            return ranked_in_table(*table, None, options, self.replay).to_dict()
        held = own_split(facts_of(self.graph("data")), options, options, self.replay.training)
        self.check_data(held.log)
        ranker = NetworkRanker(self.predictor())
        return ranked_by(held, ranker, options, silent, replay=self.replay).to_dict()

    def compare(self) -> dict[str, Any]:
        options = self.options(CompareOptions)
        if options.ranks:
            first, reading = self.table_of_ranks("data", PREDICTIONS)
            second, _ = self.table_of_ranks("second", SECOND_RANKS)
            return compare_ranks((first, second), options, reading, self.replay).to_dict()
        result = compare_answers(self.graph("data"), self.graph("second"), options, self.replay)
        self.check_data(log_of(result))
        return result.to_dict()

    def train(self) -> dict[str, Any]:
        if self.has_file("data"):
            return self.run().to_dict()
        self.notes.append("The data are not at hand, so the measured losses are taken as given.")
        if self.saved.seal.model_sha256:
            self.predictor()
        ladder = saved_ladder(self.saved)
        claims = {claim.name: claim_fields(claim) for claim in ladder_report(ladder).claims}
        fresh = {**ladder.to_dict(), "bounds": plain(dict(ladder)), "claims": claims}
        return {**self.saved.result, **fresh}

    def run(self) -> Run:
        from ..learn.one_run import train_log

        options, predictor = self.options(TrainOptions), self.predictor()
        log = train_log(self.graph("data"), options)
        self.check_data(log)
        run = run_of(log.over(predictor.entities, predictor.relations), predictor, options, None)
        if WITNESS not in self.saved.seal.files_sha256:
            return run
        if not self.saved.is_unchanged(WITNESS):
            raise _Changed(f"the witness has changed: the checksum of {WITNESS} differs")
        return replace(run, _witness=[read_witness(self.saved.path / WITNESS)])

    def later_looks(self, delta: float) -> Iterator[str]:
        if not (record := self.saved.provenance.options.get("draw")):
            return
        draw = read_record(
            record_path(self.moved.draw or self.saved.present_place(record_path(record)))
        )
        joint = draw.looks[-1].joint_delta(draw.price().delta) if draw.looks else draw.price().delta
        if joint > delta:
            yield (
                "The draw has since had more looks or batches. This result and the later ones hold "
                f"together with {confidence_text(joint)} confidence."
            )


def _flag_of(name: str) -> str:
    """A table of ranks stands in place of the data."""
    return "data" if name == "ranks" else name


def ladder_of_folder(folder: PathLike) -> Ladder:
    """A run needs only its folder, unless it has no witness yet. A certificate needs its data."""
    saved = open_folder(folder)
    again, kind = _Again(saved, Moved()), saved.provenance.kind
    if kind not in ("train", "certify"):
        raise InputError(f"{folder} holds a result of {kind}; name one of train or certify")
    if kind == "train" and ("rungs" in saved.result or not again.is_at_hand("data")):
        return saved_ladder(saved)
    if not again.is_at_hand("data"):
        raise InputError(
            f"the data of {folder} came from memory or have moved, so its ladder cannot be made "
            "again; its report.html has the rungs"
        )
    try:
        return (
            ladder_of_run(again.run()) if kind == "train" else ladder_of_result(again.certified())
        )
    except _Changed as change:
        raise InputError(f"{folder} no longer holds: {change}") from None


def verify(folder: PathLike, moved: Moved) -> Verification:
    saved = open_folder(folder)
    again = _Again(saved, moved)
    try:
        fresh = getattr(again, saved.provenance.kind)()
    except _Changed as change:
        return Verification((str(change),))
    findings = {name: x for name, x in saved.result.items() if name not in _NOT_MADE_AGAIN}
    differences = sorted(_differences(findings, fresh, "", again.skipped))
    delta = max((claim["delta"] for claim in fresh["claims"].values()), default=1)
    notes = *again.notes, *saved.seal.caveats, *again.later_looks(delta)
    differences += saved.changed_files()
    claims = tuple(fresh["claims"].values())
    return Verification(tuple(differences), fresh.get("statement"), notes, claims)


def checked_by_coq(found: Verification, path: Path, overwrite: bool) -> CoqCheck:
    if found.differences:
        return CoqCheck(str(path), (), False, "the result is not verified, so nothing was written")
    claims = with_holdouts(found._claims)  # noqa: SLF001 (it is private to this module)
    text = coq_text(claims)
    write_file(path, text, overwrite)
    failure = coq_failure(text)
    return CoqCheck(str(path), tuple(claim["name"] for claim in claims), not failure, failure)


def _coq_lines(coq: CoqCheck) -> list[str]:
    if not coq.claims:
        return []
    limits = "1 limit" if len(coq.claims) == 1 else f"{len(coq.claims):,} limits"
    if not coq.checked:
        return [f"Wrote {limits} to {coq.file}, but it is not checked: {coq.failure}"]
    return [f"Coq has checked the proof of {limits} in {coq.file}. {UNSEEN_BY_COQ}"]


@command_line("verify result --coq result.v", moved=Moved)
def verify_command(
    moved: Given,
    folder: FolderArgument,
    coq: Annotated[
        Path | None,
        typer.Option(
            help="Write its limits as theorems, and have Coq check them.", metavar="FILE.v"
        ),
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace that file.")] = False,
    as_json: AsJson = False,
) -> None:
    """Recompute a saved result. Exits with status 1 if any part of it has changed."""
    if coq:
        if coq.suffix != ".v":  # which also keeps it from replacing an input
            raise InputError(f"{option('coq')} must name a file that ends in .v, got {coq}")
        check_file(coq, overwrite)
    elif overwrite:
        raise InputError(f"{option('overwrite', True)} has no effect without {option('coq')}")
    found = verify(folder, Moved.of(moved))
    check = checked_by_coq(found, coq, overwrite) if coq else None
    console.tell(*found.notes)
    if as_json:
        console.emit(
            {"verified": not found.differences, **public_fields(found), "coq": plain(check)}
        )
    elif found.differences:
        console.say("Not verified:", *(f"- {difference}" for difference in found.differences[:20]))
    else:
        console.say("Verified: the saved result follows from the data.", found.statement or "")
        console.say(*_coq_lines(check) if check else [])
    is_refused = check and not check.checked and has_coq()
    raise typer.Exit(1 if found.differences or is_refused else 0)
