"""A command's outputs: check their paths before the work, then write and print the result."""

import contextlib
from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import typer

from ..core.errors import InputError
from ..core.graph import Graph
from ..core.records import Options
from ..core.writing import check_file, check_folder, write_file
from ..files.folder import REPORT, replaced_files
from ..files.sheets import accepted_sheet, protect
from ..report.gate import Gate, Requirements, requirement_from
from ..report.markdown import NO_RESULT, is_summary, summary
from ..report.text import Report, answer_only, brief_tables, brief_together_text, word_text
from ..results.result import Result, gate_for, log_of, report_of
from . import console
from .flags import Given, flags_of


class Outputs(Options):
    heading = "Output"

    out: Path | None = None
    """Save the result in this folder."""
    report: Path | None = None
    """Write the HTML report to this file."""
    markdown: Path | None = None
    """Write a short summary, as for a pull request, to this file."""
    accepted: Path | None = None
    """Write the facts that you can add to your graph to this CSV file."""
    require: tuple[str, ...] = ()
    """Exit with status 1 unless a proven limit is at least this good. Give a share such as 5% for
    the main limit, or NAME=0.8 for another; repeatable."""
    overwrite: bool = False
    """Replace existing output."""
    details: bool = False
    """Print the further limits, the measurements and every assumption."""
    as_json: bool = False
    """Print one JSON object."""

    def files(self) -> dict[str, Path]:
        """Return the single files that were asked for, by the name of their option."""
        named = {"report": self.report, "markdown": self.markdown, "accepted": self.accepted}
        return {name: path for name, path in named.items() if path}


def _void_earlier_summary(
    context: typer.Context, parameter: typer.CallbackParam, value: Any
) -> Any:
    """Replace an earlier Markdown summary with a "no result" text, if `--overwrite` is given.

    This runs while the flags are parsed, before anything can fail. Otherwise a failed run would
    leave the earlier run's "Met" in place, where it could be taken for this run's.
    """
    given = {**context.params, parameter.name: value}
    if given.get("overwrite") and given.get("markdown"):
        path = Path(given["markdown"])
        with contextlib.suppress(OSError, InputError):  # `Delivery.checked` reports the cause
            if path.is_file() and is_summary(path.read_text("utf-8", "replace")):
                write_file(path, NO_RESULT, overwrite=True)
    return value


CLASSIFIER_OUTPUTS = {
    name: replace(flag, on_parsing=_void_earlier_summary)
    if name in ("markdown", "overwrite")
    else flag
    for name, flag in flags_of(Outputs).items()
}
OUTPUTS = {name: flag for name, flag in CLASSIFIER_OUTPUTS.items() if name != "accepted"}


def _show_tables(report: Report) -> None:
    """Print a report's tables of limits."""
    for table in brief_tables(report):
        console.table(table.header, table.rows, table.numbers)
        console.say(*filter(None, [table.caption]))


def show_report(report: Report) -> None:
    """Print a report's statement and assumptions, and then its tables and scope."""
    console.say(*report.paragraphs)
    if report.assumptions:
        console.say("", "Assumptions:", *(f"- {text}" for text in report.assumptions))
    _show_tables(report)
    if closing := [*filter(None, [brief_together_text(report), report.scope])]:
        console.say("", *closing)


def _next_steps(report: Report, outputs: Outputs) -> str:
    """Return the line that says where to find more."""
    page = outputs.report or (outputs.out and outputs.out / REPORT)
    more = f"{page} and --details have" if page else "--details or --report FILE.html gives"
    steps = f"{more} the other limits and assumptions."
    if report.selects_facts and not outputs.accepted:
        steps = f"--accepted FILE.csv writes the facts to add. {steps}"
    return f"Next: {steps}"


@dataclass(frozen=True)
class Delivery:
    """Where a command's result is to be written, and the requirements that it must meet."""

    outputs: Outputs
    requirements: Requirements

    @classmethod
    def checked(cls, given: Given, claim_names: Collection[str]) -> "Delivery":
        """Return the delivery for these flags, after checking its paths and requirements.

        `claim_names` are the claims that a requirement may name.
        """
        outputs, taken = Outputs.of(given), {}
        requirements = [requirement_from(text, claim_names) for text in outputs.require]
        if outputs.out:
            check_folder(outputs.out, outputs.overwrite)
            folder = outputs.out.resolve()
            taken = dict.fromkeys([folder, *replaced_files(folder)], "out")
        if outputs.accepted and outputs.accepted.suffix.lower() != ".csv":
            raise InputError(f"--accepted writes CSV, so name a .csv file, got {outputs.accepted}")
        for name, path in outputs.files().items():
            check_file(path, outputs.overwrite)
            if (other := taken.setdefault(path.resolve(), name)) != name:
                raise InputError(f"--{other} writes {path} itself; omit --{name}")
        return cls(outputs, requirements)

    def _spare_files(self, inputs: Iterable[Path]) -> None:
        """Raise an error if an output would replace one of these input files."""
        out = self.outputs.out
        protect([*(replaced_files(out) if out else []), *self.outputs.files().values()], inputs)

    def spare(self, *graphs: Graph | None) -> None:
        """Raise an error if an output would replace a file that one of these graphs was read from.

        `deliver` checks this too, but only after the work is done.
        """
        self._spare_files(path for graph in graphs if graph for path in graph.source.files)

    def _write(self, result: Result, report: Report, gate: Gate | None) -> None:
        """Write the files that were asked for, leaving out `--accepted` if a requirement fails."""
        outputs, overwrite = self.outputs, self.outputs.overwrite
        if outputs.out:
            result.save(outputs.out, overwrite)
            console.tell(f"Saved in {outputs.out}.")
        if outputs.report:
            result.report(outputs.report, overwrite)
        if outputs.accepted and gate and not gate.met:
            earlier = (
                " The file of that name is an earlier one." if outputs.accepted.exists() else ""
            )
            console.tell(f"{outputs.accepted} is not written: the requirement is not met.{earlier}")
        elif outputs.accepted and report.accepted is not None:
            write_file(outputs.accepted, accepted_sheet(report.accepted), overwrite)
            console.tell(f"{len(report.accepted):,} facts to add are in {outputs.accepted}.")
        if outputs.markdown:
            write_file(outputs.markdown, summary(report, gate), overwrite)

    def _show(self, report: Report) -> None:
        """Print the full report if details are asked for, else the answer and the next steps."""
        if self.outputs.details:
            return show_report(report)
        console.say(*report.paragraphs, "", *filter(None, [word_text(report)]))
        console.say(_next_steps(report, self.outputs))
        _show_tables(answer_only(report))

    def deliver(self, result: Result) -> None:
        """Write and print the result, and exit with status 1 if it does not meet a requirement.

        The result is printed even if writing fails, so that a full disk does not lose the answer.
        """
        self._spare_files(log_of(result).files)
        report = report_of(result)
        if self.outputs.accepted:
            report = replace(report, highlights=report.on_accepted)
        requirements = [*self.requirements]
        if report.required and (self.outputs.accepted or not requirements):
            requirements = [*dict.fromkeys([*requirements, (None, report.required)])]
        # A requirement on the model's error also applies to the file of accepted facts.
        if self.outputs.accepted:
            requirements += [("accepted", x) for name, x in requirements if name in (None, "error")]
        gate = gate_for(result, requirements) if requirements else None
        console.tell(*report.notes)
        try:
            self._write(result, report, gate)
        finally:
            if self.outputs.as_json:
                console.emit(result.to_dict() | ({"gate": asdict(gate)} if gate else {}))
            else:
                self._show(report)
                console.say(*(["", gate.sentence] if gate else []))
        if gate and not gate.met:
            raise typer.Exit(1)
