"""The holdout: a frozen model's errors on the checked triples limit those on the unseen ones."""

from typing import TYPE_CHECKING

from .._certificates.subsets import Breakdown, break_down
from .._designs.design import UNIFORM_DESIGNS
from .._designs.task import Task
from .._graphs.graph import Scores
from .._scorers.rules import AcceptAll
from .._scorers.scorer import Scorer
from .certificate import Finding, Limit, Observed
from .method import Method
from .observing import checks_of, errors_of, estimate_of, holdout_of, observe

if TYPE_CHECKING:
    from .._learning.learner import Learner, Trained


class Holdout(Method):
    """It takes any scorer. `covers` says in words which one it is."""

    name = "holdout"
    designs = UNIFORM_DESIGNS

    def __init__(self, covers: str = "the model trained on the support") -> None:
        self.covers = covers

    def learn(self, task: Task, learner: "Learner") -> "Trained":
        from .._learning.contest import learn_from_support  # an audit imports no torch

        return learn_from_support(task, learner)

    def judge(self, task: Task, predictor: Scorer) -> Finding:
        margins = predictor.score(task.pool)
        errors = errors_of(task, margins)
        checked_errors = errors[task.split.checked]
        bound = holdout_of(task, int(checked_errors.sum()))
        draw, frozen, *others = bound.assumptions
        terms: dict[str, int | float] = {"checked_errors": bound.errors}
        return Finding(
            Limit(
                self.covers,
                bound.unseen_limit,
                bound.unseen_errors,
                draw,
                frozen,
                tuple(others),
                terms,
            ),
            observe(task, checked_errors, errors[task.split.unseen]),
            margins,
            _breakdown(task, margins, has_two_answers=not isinstance(predictor, AcceptAll)),
            estimate_of(task, margins),
        )

    def best_settled_limit(self, observed: Observed) -> float | None:
        return observed.settled_limit


def _breakdown(task: Task, margins: Scores, has_two_answers: bool) -> Breakdown | None:
    if not len(task.split.unseen):
        return None
    return break_down(
        checks_of(task, margins),
        margins[task.covered] if has_two_answers else None,
        (task.pool.relations, task.pool.triples[task.covered, 1]),
        task.holdout_level,
    )
