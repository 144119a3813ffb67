"""The callback through which long jobs report their progress."""

from collections.abc import Callable

# Called with the stage's name, the steps done and the steps in all.
Progress = Callable[[str, int, int], None]
RUNS = "Runs"  # the one stage of a sweep


def silent(stage: str, done: int, total: int) -> None:
    """Ignore a progress report."""
