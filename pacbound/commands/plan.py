"""The `plan` command: forecast how many labels a target needs, using `stats.planning`."""

from dataclasses import asdict

from ..cli import console
from ..cli.flags import AsJson, Given, command_line
from ..core.errors import InputError
from ..core.numbers import confidence_text, limit_text, share_text
from ..stats.planning import MOST_LABELS, Plan, PlanOptions, plan_for

_GUESSES = (0, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3)


def _show_reach(plans: list[Plan], as_json: bool) -> None:
    """Print the limit that a fixed number of labels is likely to give, for each guessed error."""
    first = plans[0]
    if as_json:
        return console.emit(asdict(first) if len(plans) == 1 else {"plans": [*map(asdict, plans)]})
    console.say(
        f"With {first.labels:,} labels and {confidence_text(first.delta)} confidence, the chance "
        f"of a limit as low as in the table is about {first.chance:.0%} or better.",
        "This is a forecast, not a guarantee.",
        "Next: `pacbound sample` draws the triples to label.",
    )
    rows = [
        [share_text(x.expected_error), f"{x.allowed_errors:,}", limit_text(x.target)] for x in plans
    ]
    console.table(["True error", "Errors found, at most", "Limit"], rows, right=range(3))


def _what_to_label(found: Plan, wish: PlanOptions) -> str:
    """Return the start of the sentence that says how many triples to label, and for what."""
    assert found.labels
    target = share_text(found.target) + (" of the whole pool" if wish.whole_pool else "")
    if wish.precision:
        precision = share_text(wish.precision)
        return (
            f"Allow for {found.labels:,} labels, to certify a list with that error at a precision "
            f"of {precision}"
        )
    if wish.require:
        return (
            f"Allow for {found.labels:,} labels; fewer may be enough. They certify an error of at "
            f"most {target}"
        )
    batches = f", in {wish.rounds} batches of {found.labels // wish.rounds:,}" * (wish.rounds > 1)
    each = " in each group" * (wish.groups > 1)
    return (
        f"Label {found.labels:,} triples{batches}. If at most {found.allowed_errors:,} are errors"
        f"{each}, they certify {target}{each}"
    )


@command_line("plan --target 5% --expected-error 2% --pool-size 5000", wish=PlanOptions)
def plan_command(wish: Given, as_json: AsJson = False) -> None:
    """Say how many labels a target needs, or what a given number of labels will show."""
    if "labels" in wish:
        guesses = [wish.pop("expected_error")] if "expected_error" in wish else _GUESSES
        return _show_reach(
            [plan_for(PlanOptions.of(wish, expected_error=x)) for x in guesses], as_json
        )
    if "expected_error" not in wish or not wish.keys() & {"target", "require", "precision"}:
        raise InputError(
            "give the target and a guess of the true error, as in --target 5% --expected-error "
            "2%, or --labels 300"
        )
    chosen = PlanOptions.of(wish)
    found = plan_for(chosen)
    if as_json:
        return console.emit(asdict(found))
    target, guess = share_text(found.target), share_text(found.expected_error)
    if found.labels is None:
        most = (
            "short of the whole pool"
            if found.pool_size and found.pool_size <= MOST_LABELS
            else f"of up to {MOST_LABELS:,}"
        )
        return console.say(
            f"No sample {most} is likely to certify an error of {target} when the true error is "
            f"{guess}. Allow a larger error, or certify only the best-scored triples with "
            "`pacbound sample --precision`."
        )
    console.say(
        f"{_what_to_label(found, chosen)} with {confidence_text(found.delta)} confidence.",
        f"At a true error of {guess}, the chance of that is about {found.chance:.0%} or better. "
        "This is a forecast, not a guarantee.",
        "Next: `pacbound sample` draws the triples to label.",
    )
