"""The calculator's flags for its question and its output, and the printing of its answers."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from ..core.errors import InputError, option
from ..core.records import IN_PERCENT, Options, Positive
from ..core.writing import write_file
from ..report import calculations
from ..report.statements import has_statement, theorem_latex
from ..results.ladder import Ladder, ladder_gaps, ladder_report
from ..theory.before_training import Case
from ..theory.bounds import THEOREMS, Bound
from ..theory.solving import Solution, solve
from ..theory.theorems import STATS_FORMS
from . import console
from .delivery import show_report


class Question(Options):
    heading = "What to compute"

    form: Literal["paper", "explicit", "counting"] | None = None
    """Show only this form of the theorem: paper (as printed), explicit (with its constants worked
    out) or counting (from the number of parameters). --solve takes paper by default."""
    solve: str | None = None
    """Find the value of this statistic at which the bound equals --gap: for example max_norm,
    layers, max_dimension, train_size, or sample_size, which grows the training set and the pool
    together."""
    gap: Annotated[Positive, IN_PERCENT] | None = None
    """The bound on the gap that --solve aims for. By default, one that is just not vacuous."""

    @property
    def forms(self) -> Sequence[str]:
        """The forms of the theorem to compute."""
        if self.form or self.solve:
            return [self.form or "paper"]
        return STATS_FORMS


class BoundOutputs(Options):
    heading = "Output"

    latex: bool = False
    """Print LaTeX: the theorem with its numbers, a table if a flag lists several values, or both
    for a saved run."""
    plot: Path | None = None
    """Draw the bounds in this PNG, PDF or SVG file. If one flag lists several values, they are
    drawn against those."""
    overwrite: bool = False
    """Replace existing output."""
    as_json: bool = False
    """Print one JSON object."""


def _solved(cases: list[Case], asked: Question) -> tuple[Case, Solution]:
    """Solve for the statistic that `--solve` names. Return the resulting case and the solution."""
    if len(cases) > 1:
        raise InputError(f"{option('solve')} takes one case; give single values, not lists")
    ((form, stats),) = cases[0].stats.items()
    decoder = "td" if cases[0].bounds[form].theorem == THEOREMS["td"] else "sm"
    found = solve(stats, asked.solve or "", asked.gap, form, decoder)
    return Case({}, {form: found.stats}, {form: found.bound}), found


def _show(cases: list[Case]) -> None:
    """Print the answer and its assumptions, and then one case's terms or a comparison."""
    case = cases[0]
    if len(cases) > 1:
        console.say("Bounds on the gap between the error on the pool and the training margin loss.")
        console.table(*calculations.comparison(cases))
    else:
        console.say(*calculations.headlines(case))
    stated = (x for case in cases for bound in case.bounds.values() for x in bound.assumptions)
    console.say("", "Assumptions:", *(f"- {x}" for x in dict.fromkeys(stated)))
    console.say("Next: --latex prints this for a paper, and --plot FILE.png draws it.")
    if len(cases) == 1:
        forms, numbers = list(case.bounds), range(1, len(case.bounds) + 1)
        console.table(["Statistic", *forms], calculations.stat_rows(case), numbers)
        console.table(["Term", *forms], calculations.term_rows(case), numbers)
        console.table(["The gap is multiplied by", *forms], calculations.driver_rows(case), numbers)


def _theorems(found: Iterable[Bound]) -> str:
    """Return the LaTeX statements of those bounds that have one."""
    return "\n".join(theorem_latex(bound) for bound in found if has_statement(bound))


def _deliver(
    chosen: BoundOutputs, fields: dict[str, Any], latex: str, show: Callable[[], None]
) -> None:
    """Print the output as JSON, as LaTeX, or else as text by calling `show`."""
    if chosen.as_json:
        console.emit({**fields, "latex": latex} if chosen.latex else fields)
    elif chosen.latex:
        print(latex)
    else:
        show()


def deliver_cases(cases: list[Case], asked: Question, chosen: BoundOutputs) -> None:
    """Print the cases in the chosen format, after solving for a statistic if that was asked."""
    fields, answer = cases[0].to_dict(), []
    if len(cases) > 1:
        fields["comparison"] = [case.to_dict() for case in cases]
    if asked.solve:
        at_solution, found = _solved(cases, asked)
        answer = [calculations.solution_text(found, asked.gap)]
        own = {name: getattr(found, name) for name in ("field", "value", "is_at_limit")}
        fields["solved"] = {**own, "statement": answer[0], **at_solution.to_dict()}
        cases = [at_solution]

    def show() -> None:
        """Print the solved answer with its assumptions, or the cases if there is none."""
        if not answer:
            return _show(cases)
        (bound,) = cases[0].bounds.values()
        console.say(*answer, "", "Assumptions:", *(f"- {x}" for x in bound.assumptions))

    if len(cases) > 1:
        return _deliver(chosen, fields, calculations.comparison_latex(cases), show)
    _deliver(chosen, fields, _theorems(cases[0].bounds.values()) if chosen.latex else "", show)


def deliver_ladder(ladder: Ladder, chosen: BoundOutputs) -> None:
    """Print a model's table of bounds, and plot it if that was asked."""
    report = ladder_report(ladder)
    if chosen.plot:
        from ..report.plots import ladder_figure, picture_bytes

        figure = ladder_figure(report.subject, ladder_gaps(ladder))
        write_file(chosen.plot, picture_bytes(figure, chosen.plot), chosen.overwrite)
    latex = f"{ladder.latex}\n\n{_theorems(ladder.values())}" if chosen.latex else ""
    _deliver(chosen, ladder.to_dict(), latex, lambda: show_report(report))
