"""What every method is, and the one place where a limit becomes a certificate."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, ClassVar

from .._designs.design import Design
from .._designs.task import Task
from .._formulas.bounds import Bound
from .._settings.spec import ModelSpec
from .certificate import Certificate, Finding, Limit, Observed

if TYPE_CHECKING:  # an audit uses a method too, and imports no torch
    from .._learning.learner import Learner, Trained
    from .._scorers.network import Predictor


class Method(ABC):
    """`designs` lists those under which the method's limit is valid.

    A randomised method covers a predictor that adds noise, and limits its expected error. One
    without a support learns from the very labels that it checks. `own_options` are for it alone.
    """

    name: ClassVar[str]
    designs: ClassVar[tuple[type[Design], ...]]
    is_randomised: ClassVar[bool] = False
    has_support: ClassVar[bool] = True
    own_options: ClassVar[tuple[str, ...]] = ()

    def check_model(self, spec: ModelSpec) -> None:  # noqa: B027
        """Refuse a model that the method cannot certify, before any training."""

    @abstractmethod
    def learn(self, task: Task, learner: "Learner") -> "Trained":
        """The predictor to certify. It may read the labels that the limit pays for."""

    @abstractmethod
    def judge(self, task: Task, predictor: "Predictor") -> Finding:
        """The limit for a finished predictor. `verify` repeats this, so it must learn nothing."""

    def task_for_theorems(self, task: Task, predictor: "Predictor") -> Task:
        """The task as the paper's theorems see it, with any choice that they must pay for."""
        return task

    def ladder(
        self, task: Task, predictor: "Predictor", certificate: Certificate, rungs: dict[str, Bound]
    ) -> dict[str, Bound]:
        """The theorems' rungs, and any of the method's own."""
        return rungs

    def checked_error_remark(self) -> str:
        """Whose error on the checked triples is reported, if not the covered predictor's."""
        return ""

    def best_settled_limit(self, observed: Observed) -> float | None:
        """The limit if every unsure row turned out right, where that is known beforehand."""
        return None

    def explain(self, certificate: Certificate) -> list[tuple[str, str]]:
        """Rows of name and text for the report, on what the limit is made of."""
        return []

    def certificate(self, task: Task, limit: Limit) -> Certificate:
        withheld = task.why_unproven(self.designs)
        on_draw = (
            task.design.evidence if type(task.design) in self.designs else f"NOT MET: {withheld}."
        )
        on_model = (f"NOT MET: {task.breach}.",) if task.breach else task.premises
        return Certificate(
            method=self.name,
            predictor=limit.predictor,
            unseen_limit=limit.unseen_limit,
            unseen_errors=limit.unseen_errors,
            delta=task.delta,
            proven=withheld is None,
            vacuous=limit.unseen_limit >= 1,
            withheld=withheld,
            assumptions=(limit.draw, on_draw, limit.frozen, *on_model, *limit.other_assumptions),
            pool=task.description,
            terms=limit.terms,
            pool_limit=limit.pool_limit,
        )
