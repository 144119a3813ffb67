"""The self-certified method: a network is trained and certified on the same labels."""

import math
import time
from dataclasses import replace
from fractions import Fraction

import numpy as np
import torch

from ..claims.claim import (
    BY_ALGEBRA,
    Claim,
    Estimator,
    Limits,
    Quantity,
    claim_of,
)
from ..claims.classifier import Finding, Predictions, errors_of, observe, unseen_error
from ..claims.further import pool_error
from ..claims.log import Log
from ..claims.reasons import Code, Reason
from ..core.errors import InputError, option
from ..core.numbers import mp
from ..core.options import CandidateOptions
from ..core.randomness import Stream
from ..stats.holdout import share_above
from ..theory import transductive
from ..theory.bounds import Bound
from ..theory.gaussians import Gaussian, log_ratio_above
from ..theory.gibbs import gibbs_bound, normaliser
from ..theory.theorems import N, delta, m
from .learner import Learner, Trained, require_labels, with_own_weights
from .losses import examples_of
from .methods import Method
from .posterior import FROM_POOL, FROM_ZERO, Posterior, Stakes, trained_posterior
from .predictor import Lineage, Predictor, flat_weights, set_weights
from .priors import Prior, pool_priors, zero_priors

_FIXED_PRIORS = "Every prior that was tried was fixed without the checked triples' labels."
_ONE_DRAW = "The network was drawn once. The confidence is over that draw too."
# This stands in for a log ratio that is not finite. It makes the bound vacuous for any pool.
_HOPELESS_RATIO = 1e300


class SelfCertified(Method):
    """Learns a distribution of networks from every label, and certifies one draw from it."""

    has_support = False

    def learn(self, log: Log, learner: Learner) -> Trained:
        """Train a posterior from each prior, and return a network drawn from the best of them.

        The best has the lowest expected limit. Raise an error if no checked triple is labelled.
        """
        options, start = learner.options, time.perf_counter()
        assert isinstance(options, CandidateOptions)
        labelled = examples_of(log.pool, log.split.checked)
        require_labels(labelled)
        priors, considered = priors_of(log, learner, options.prior)
        level = log.level_for_any_model / considered
        stakes = Stakes(len(log.split.checked), len(log.covered), level)
        posteriors = [
            trained_posterior(
                prior,
                labelled,
                stakes,
                FROM_ZERO if options.prior == "zero" else FROM_POOL,
                options,
                lambda step, steps: learner.progress("Minimising the bound", step, steps),
            )
            for prior in priors
        ]
        # Choose the posterior first, and draw once. The bound covers a single draw, and not the
        # best of several drawn networks.
        best = min(posteriors, key=lambda posterior: posterior.expected_limit)
        predictor = drawn_predictor(best, considered, log, options.seed)
        seconds = (time.perf_counter() - start) / best.epochs
        return Trained(predictor, replace(best.prior.choice, epochs=best.epochs), seconds)

    def judge(self, log: Log, predictor: Predictor, seed: int) -> Finding:
        """Return the finding that limits the drawn network's unseen error, pool error and gap."""
        margins, split = predictor.score(log.pool), log.split
        errors, ratio, priors = errors_of(log, margins), *_log_ratio_and_priors(predictor)
        error = claim_of(log, unseen_error(log, errors[split.checked]), _one_draw(ratio, priors))
        on_pool = pool_error(error, error.details["pool_limit"])
        observed = observe(log, errors[split.checked], errors[split.unseen])
        return Finding(
            "one network, drawn from a distribution that learnt from every label",
            error,
            replace(observed, settled_limit=None),
            Predictions(margins, margins),
            more=(on_pool, _gap_bound(log, error)),
            rows=(
                (
                    "Complexity terms",
                    f"log ratio of posterior to prior {ratio:,.1f}, choice among {priors:,} priors",
                ),
            ),
            remark=", on labels that it learnt from",
        )

    def log_for_theorems(self, log: Log, predictor: Predictor) -> Log:
        """Return the log with δ divided among the priors, for the paper's theorems.

        The theorems need a fixed architecture, and here the labels chose among a few. They do not
        cover learnt offsets, so for a network with a boundary they are not proven.
        """
        assert predictor.lineage
        log = replace(log, tries=log.tries * predictor.lineage.priors)
        return (
            log
            if predictor.model.boundary is None
            else log.breached_by(Reason(Code.LEARNT_OFFSETS))
        )


def _one_draw(ratio: float, priors: int) -> Estimator:
    """Return the estimator that limits the unseen errors of one network drawn from a posterior.

    `ratio` is ln(posterior density / prior density) at its weights, and δ is divided among `priors`
    priors.
    """

    def limits(errors: Quantity, level: float) -> Limits:
        """Return the drawn network's limit on unseen errors, with the pool's as a detail."""
        wrong, checked, unseen = int(errors.values.sum()), len(errors.values), errors.unseen or 0
        share = share_above(wrong, checked)
        bound = gibbs_bound(share, max(0.0, ratio), checked, checked + unseen, level / priors)
        most = math.floor(Fraction(bound.unseen_limit) * unseen)  # errors come in whole numbers
        details = {"checked_errors": wrong, "log_ratio": ratio, "priors": priors}
        details["pool_limit"] = bound.full_limit
        return Limits(high=share_above(most, unseen), most=most, details=details)

    return Estimator(transductive.FORM, limits, BY_ALGEBRA, _FIXED_PRIORS, (_ONE_DRAW,))


def priors_of(log: Log, learner: Learner, kind: str) -> tuple[list[Prior], int]:
    """Return the priors to train from: zero priors if `kind` is "zero", and else pool priors.

    They come with the number of priors that were considered, among all of which δ is divided.
    """
    outside = examples_of(log.pool, log.background)
    facts, candidates = outside.triples[outside.truth], log.pool.triples[log.covered]
    if kind == "zero":
        return zero_priors(learner, np.concatenate([candidates, facts]))
    return pool_priors(learner, facts, candidates, examples_of(log.pool, log.split.checked))


def drawn_predictor(posterior: Posterior, priors: int, log: Log, seed: int) -> Predictor:
    """Draw one network from the posterior, and return it with what `verify` needs to check it."""
    prior = posterior.prior
    rng = np.random.default_rng(Stream(seed, "network").below(2**63, 2))
    model = with_own_weights(prior.centre)
    set_weights(model, torch.from_numpy(posterior.weights.draw(rng)))
    lineage = Lineage(posterior.weights, prior.deviations.cpu().numpy(), priors)
    names = log.pool.entities, log.pool.relations
    return Predictor(model, prior.spec, *names, reference=prior.centre, lineage=lineage)


def _log_ratio_and_priors(predictor: Predictor) -> tuple[float, int]:
    """Return the log ratio of posterior to prior at the drawn weights, and the count of priors.

    The ratio is rounded up. Raise an error if another method made the predictor.
    """
    lineage, centre = predictor.lineage, predictor.reference
    if lineage is None or centre is None:
        raise InputError(f"this model was not made by {option('method', transductive.FORM)}")
    prior = Gaussian(flat_weights(centre).cpu().numpy(), lineage.prior_deviations)
    ratio = log_ratio_above(flat_weights(predictor.model).cpu().numpy(), lineage.posterior, prior)
    return min(ratio, _HOPELESS_RATIO), lineage.priors


def _gap_bound(log: Log, error: Claim) -> Bound:
    """Restate the claim on the network's error as a bound on its gap, for the table of bounds."""
    details, checked, total = error.details, len(log.split.checked), len(log.covered)
    values = {
        m: checked,
        N: total,
        delta: log.level_for_any_model,
        transductive.T: normaliser(checked, total),
        transductive.priors: details["priors"],
        transductive.log_ratio: details["log_ratio"],
        transductive.q: mp.mpf(details["checked_errors"]) / checked,
        transductive.p: details["pool_limit"],
    }
    inputs = {symbol: mp.mpf(value) for symbol, value in values.items()}
    return transductive.drawn_network_bound(inputs, error)
