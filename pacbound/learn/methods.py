"""The ways to train a classifier so that its error can be limited. Only their use needs torch."""

from abc import ABC, abstractmethod
from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING, ClassVar

from ..claims.classifier import Finding, Predictions, holdout_finding
from ..claims.guards import after_shift_test
from ..claims.log import Log
from ..core.model_spec import ModelSpec
from ..theory.ladder import evidence_of
from ..theory.statistics import Evidence

if TYPE_CHECKING:
    from .learner import Learner, Trained
    from .predictor import Predictor

# Each method's file and class.
METHODS = {
    "holdout": (".methods", "Holdout"),
    "pac-bayes": (".pac_bayes", "PacBayes"),
    "carry-over": (".carry_over", "CarryOver"),
    "self-certified": (".self_certified", "SelfCertified"),
}


class Method(ABC):
    """One without a support learns from the very labels that it checks."""

    has_support: ClassVar[bool] = True

    def check_model(self, spec: ModelSpec) -> None:  # noqa: B027
        """Refuse a model that the method cannot certify, before any training."""

    @abstractmethod
    def learn(self, log: Log, learner: "Learner") -> "Trained":
        """The predictor to certify. It may read the labels that the limit pays for."""

    @abstractmethod
    def judge(self, log: Log, predictor: "Predictor", seed: int) -> Finding:
        """The claims on a finished predictor. `verify` repeats this, so it must learn nothing."""

    def judged(self, log: Log, predictor: "Predictor", seed: int) -> tuple[Log, Finding]:
        """Return the claims, and the log with any doubt that the data raise about it.

        If held-back labels contradict the main limit, no claim on the same log is proven.
        """
        from .predictor import support_predictor

        log = after_shift_test(log, support_predictor(predictor).score)
        finding = self.judge(log, predictor, seed)
        tested = finding.error.against(finding.observed.unseen_error)
        if tested.proven == finding.error.proven:
            return log, finding
        log = log.breached_by(tested.withheld)
        return log, self.judge(log, predictor, seed)

    def log_for_theorems(self, log: Log, predictor: "Predictor") -> Log:
        """The log as the paper's theorems see it, with any choice that they must pay for."""
        return log

    def for_theorems(
        self, log: Log, predictor: "Predictor", finding: Finding, margin: float
    ) -> tuple[Log, Evidence]:
        """Return that log, and the network's losses at this margin."""
        own = self.log_for_theorems(log, predictor)
        margins = finding.predictions.margins if finding.margins is None else finding.margins
        at_their_level = replace(log, tries=own.tries)
        return own, evidence_of(at_their_level, margins, margin, independent_graph=True)


class Holdout(Method):
    def learn(self, log: Log, learner: "Learner") -> "Trained":
        from .contest import learn_from_support

        return learn_from_support(log, learner)

    def judge(self, log: Log, predictor: "Predictor", seed: int) -> Finding:
        margins = predictor.score(log.pool)
        return holdout_finding(
            log, Predictions(margins, margins), "the model trained on the support"
        )


def method_named(name: str) -> Method:
    module, kind = METHODS[name]
    method: Method = getattr(import_module(module, __package__), kind)()
    return method
