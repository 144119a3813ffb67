"""A self-certified network: it learns from every training label, and is certified on those."""

import math
import time
from dataclasses import replace
from fractions import Fraction

import numpy as np
import torch

from .._base.assumptions import Assumption
from .._base.errors import InputError
from .._base.numbers import confidence_text, limit_text
from .._base.spelling import option
from .._certificates.gaussians import Gaussian, log_ratio_above
from .._certificates.gibbs import gibbs_bound
from .._certificates.holdout import RIGHT_LABELS, UNIFORM_DRAW, share_above
from .._certificates.normaliser import normaliser
from .._designs.design import UNIFORM_DESIGNS
from .._designs.task import Task
from .._formulas import transductive
from .._formulas.bounds import Bound
from .._formulas.numerics import mp
from .._formulas.theorems import N, delta, m
from .._graphs.randomness import Stream
from .._learning.learner import Learner, Trained, require_labels, with_own_weights
from .._learning.losses import examples_of
from .._learning.posterior import FROM_POOL, FROM_ZERO, Posterior, Stakes, trained_posterior
from .._learning.priors import Shortlist, pool_priors, zero_priors
from .._scorers.network import Predictor
from .._scorers.weights import Lineage, flat_weights, set_weights
from .certificate import Certificate, Finding, Limit
from .method import Method
from .observing import errors_of, observe
from .registry import CertifyOptions

_FIXED_PRIORS = "Every prior that was tried was fixed without the checked triples' labels."
_ONE_DRAW = "The network was drawn once. The confidence is over that draw too."
_LEARNT_OFFSETS = "NOT MET: the theorems do not cover offsets that were learnt from these labels."
# Far beyond what any pool could pay for. It stands in for a log ratio that is not finite.
_HOPELESS_RATIO = 1e300


class SelfCertified(Method):
    name = "self-certified"
    designs = UNIFORM_DESIGNS
    has_support = False
    own_options = ("prior",)

    def learn(self, task: Task, learner: Learner) -> Trained:
        options, start = learner.options, time.perf_counter()
        assert isinstance(options, CertifyOptions)
        labelled = examples_of(task.pool, task.split.checked)
        require_labels(labelled)
        shortlist = priors_of(task, learner, options.prior)
        level = task.level_for_any_model / shortlist.count
        stakes = Stakes(len(task.split.checked), len(task.covered), level)
        posteriors = [
            trained_posterior(
                prior,
                labelled,
                stakes,
                FROM_ZERO if options.prior == "zero" else FROM_POOL,
                options,
                lambda step, steps: learner.progress("Minimising the bound", step, steps),
            )
            for prior in shortlist.priors
        ]
        # The choice comes before the draw: choosing among drawn networks would be a second look.
        best = min(posteriors, key=lambda posterior: posterior.expected_limit)
        predictor = drawn_predictor(best, shortlist.count, task, options.seed)
        seconds = (time.perf_counter() - start) / best.epochs
        return Trained(predictor, replace(best.prior.choice, epochs=best.epochs), seconds)

    def judge(self, task: Task, predictor: Predictor) -> Finding:
        margins, split = predictor.score(task.pool), task.split
        errors, ratio, priors = errors_of(task, margins), *_log_ratio_and_priors(predictor)
        wrong, checked, unseen = (
            int(errors[split.checked].sum()),
            len(split.checked),
            len(split.unseen),
        )
        bound = gibbs_bound(
            share_above(wrong, checked),
            max(0.0, ratio),
            checked,
            checked + unseen,
            task.level_for_any_model / priors,
        )
        most = math.floor(Fraction(bound.unseen_limit) * unseen)  # errors come in whole numbers
        limit = Limit(
            predictor="one network, drawn from a distribution that learnt from every label",
            unseen_limit=share_above(most, unseen),
            unseen_errors=most,
            draw=UNIFORM_DRAW,
            frozen=_FIXED_PRIORS,
            other_assumptions=(RIGHT_LABELS, _ONE_DRAW),
            terms={"checked_errors": wrong, "log_ratio": ratio, "priors": priors},
            pool_limit=bound.full_limit,
        )
        observed = observe(task, errors[split.checked], errors[split.unseen])
        return Finding(limit, replace(observed, settled_limit=None), margins)

    def task_for_theorems(self, task: Task, predictor: Predictor) -> Task:
        """The theorems need the architecture fixed, and here the labels chose among a few."""
        assert predictor.lineage
        return replace(task, tries=task.tries * predictor.lineage.priors)

    def ladder(
        self, task: Task, predictor: Predictor, certificate: Certificate, rungs: dict[str, Bound]
    ) -> dict[str, Bound]:
        if predictor.model.boundary is not None:
            rungs = {
                form: replace(rung, proven=False, assumptions=(*rung.assumptions, _LEARNT_OFFSETS))
                for form, rung in rungs.items()
            }
        return {**rungs, transductive.FORM: _rung(task, certificate)}

    def checked_error_remark(self) -> str:
        return ", on labels that it learnt from"

    def explain(self, certificate: Certificate) -> list[tuple[str, str]]:
        assert certificate.pool_limit is not None
        terms, on_pool = certificate.terms, f"at most {limit_text(certificate.pool_limit)} error, "
        if certificate.proven:
            on_pool += f"with the same {confidence_text(certificate.delta)} confidence"
        else:
            on_pool += "not guaranteed"
        paid = f"log ratio {terms['log_ratio']:,.1f}, choice among {terms['priors']:,} priors"
        return [("Checked and unseen", on_pool), ("Paid for", paid)]


def priors_of(task: Task, learner: Learner, kind: str) -> Shortlist:
    outside = examples_of(task.pool, task.background)
    facts, candidates = outside.triples[outside.truth], task.pool.triples[task.covered]
    if kind == "zero":
        return zero_priors(learner, np.concatenate([candidates, facts]))
    return pool_priors(learner, facts, candidates, examples_of(task.pool, task.split.checked))


def drawn_predictor(posterior: Posterior, priors: int, task: Task, seed: int) -> Predictor:
    prior = posterior.prior
    rng = np.random.default_rng(Stream(seed, "network").below(2**63, 2))
    model = with_own_weights(prior.centre)
    set_weights(model, torch.from_numpy(posterior.weights.draw(rng)))
    lineage = Lineage(posterior.weights, prior.deviations.cpu().numpy(), priors)
    names = task.pool.entities, task.pool.relations
    return Predictor(model, prior.spec, *names, reference=prior.centre, lineage=lineage)


def _log_ratio_and_priors(predictor: Predictor) -> tuple[float, int]:
    lineage, centre = predictor.lineage, predictor.reference
    if lineage is None or centre is None:
        raise InputError(f"this model was not made by {option('method', SelfCertified.name)}")
    prior = Gaussian(flat_weights(centre).cpu().numpy(), lineage.prior_deviations)
    ratio = log_ratio_above(flat_weights(predictor.model).cpu().numpy(), lineage.posterior, prior)
    return min(ratio, _HOPELESS_RATIO), lineage.priors


def _rung(task: Task, certificate: Certificate) -> Bound:
    terms, checked, total = certificate.terms, len(task.split.checked), len(task.covered)
    assert certificate.pool_limit is not None
    values = {
        m: checked,
        N: total,
        delta: task.level_for_any_model,
        transductive.T: normaliser(checked, total),
        transductive.priors: terms["priors"],
        transductive.log_ratio: terms["log_ratio"],
        transductive.q: mp.mpf(terms["checked_errors"]) / checked,
        transductive.p: certificate.pool_limit,
    }
    assumptions = [Assumption(text, certificate.proven) for text in certificate.assumptions]
    inputs = {symbol: mp.mpf(value) for symbol, value in values.items()}
    return transductive.drawn_network_bound(inputs, certificate.delta, assumptions)
