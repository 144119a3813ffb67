"""The methods that train a classifier and certify a limit on its error.

Importing this module does not import torch; only using a method does.
"""

from abc import ABC, abstractmethod
from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING, ClassVar

from ..claims.claim import reason_of
from ..claims.classifier import Finding, Predictions, holdout_finding
from ..claims.guards import after_shift_test
from ..claims.log import Log
from ..core.model_spec import ModelSpec
from ..theory.ladder import evidence_of
from ..theory.statistics import Evidence

if TYPE_CHECKING:
    from .learner import Learner, Trained
    from .predictor import Predictor

# Each method's module and class.
METHODS = {
    "holdout": (".methods", "Holdout"),
    "pac-bayes": (".pac_bayes", "PacBayes"),
    "carry-over": (".carry_over", "CarryOver"),
    "self-certified": (".self_certified", "SelfCertified"),
}


class Method(ABC):
    """A way to train a classifier and to certify it.

    If `has_support` is False, no labels are set aside for training: the model learns from the same
    labels on which it is checked.
    """

    has_support: ClassVar[bool] = True

    def check_model(self, spec: ModelSpec) -> None:  # noqa: B027
        """Raise an error, before any training, if the method cannot certify this model."""

    @abstractmethod
    def learn(self, log: Log, learner: "Learner") -> "Trained":
        """Train the predictor to certify.

        It may read checked labels only as far as the method's limit accounts for that.
        """

    @abstractmethod
    def judge(self, log: Log, predictor: "Predictor", seed: int) -> Finding:
        """Return the claims on a finished predictor.

        `verify` repeats this step, so it must not train anything.
        """

    def judged(self, log: Log, predictor: "Predictor", seed: int) -> tuple[Log, Finding]:
        """Return the log, with any doubt that the data raise about it, and the claims.

        If held-back labels contradict the main limit, no claim on the same log is proven.
        """
        from .predictor import support_predictor

        log = after_shift_test(log, support_predictor(predictor).score)
        finding = self.judge(log, predictor, seed)
        tested = finding.error.against(finding.observed.unseen_error)
        if tested.proven == finding.error.proven:
            return log, finding
        log = log.breached_by(reason_of(tested))
        return log, self.judge(log, predictor, seed)

    def log_for_theorems(self, log: Log, predictor: "Predictor") -> Log:
        """Return the log for the paper's theorems, with δ shared over any choice of model."""
        return log

    def for_theorems(
        self, log: Log, predictor: "Predictor", finding: Finding, margin: float
    ) -> tuple[Log, Evidence]:
        """Return the log for the paper's theorems, and the network's losses at this margin."""
        own = self.log_for_theorems(log, predictor)
        margins = finding.predictions.margins if finding.margins is None else finding.margins
        at_their_level = replace(log, tries=own.tries)
        return own, evidence_of(at_their_level, margins, margin, independent_graph=True)


class Holdout(Method):
    """Trains a model on the support, and counts its errors on the checked triples."""

    def learn(self, log: Log, learner: "Learner") -> "Trained":
        """Train a model on the support's labels, and return it."""
        from .contest import learn_from_support

        return learn_from_support(log, learner)

    def judge(self, log: Log, predictor: "Predictor", seed: int) -> Finding:
        """Score the pool, and return the finding with the holdout limit on the unseen error."""
        margins = predictor.score(log.pool)
        return holdout_finding(
            log, Predictions(margins, margins), "the model trained on the support"
        )


def method_named(name: str) -> Method:
    """Import and return the method with this name in `METHODS`."""
    module, kind = METHODS[name]
    return getattr(import_module(module, __package__), kind)()
