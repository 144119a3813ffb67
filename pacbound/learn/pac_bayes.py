"""The PAC-Bayes method, with a prior that is learnt from the support.

The prior and the posterior add Gaussian noise to the matrices of an SM decoder. The prior is
centred on the model that was trained on the support.
"""

import math
from dataclasses import replace

import numpy as np
import torch
from scipy.special import ndtr
from torch import Tensor

from ..claims.claim import CITED, Estimator, Limits, Quantity, Wording, claim_of, implied_by
from ..claims.classifier import Finding, Predictions, observe, unseen_error
from ..claims.further import FURTHER
from ..claims.log import Log
from ..core.devices import fast_arithmetic
from ..core.errors import InputError, option
from ..core.graph import Ids, Scores
from ..core.model_spec import ModelSpec
from ..core.network import models
from ..theory.gibbs import FIXED_PRIOR, GIBBS_ERROR, gibbs_bound
from .contest import learn_from_support
from .learner import Learner, Trained, with_own_weights
from .methods import Method
from .predictor import ExactNetwork, Predictor

# The values of the prior's σ that are tried, as shares of a typical margin. δ is divided among
# them.
NOISE_SHARES = (0.02, 0.1)
_POSTERIOR_STEPS = 25
_ROUND_UP = 1 + 1e-9


class PacBayes(Method):
    """Certifies the mean error of a network whose SM decoder has Gaussian noise."""

    def check_model(self, spec: ModelSpec) -> None:
        """Raise an error unless the model has the general semantic-matching decoder, `sm`."""
        if spec.decoder != "sm":
            raise InputError(
                f"{option('method', 'pac-bayes')} needs the general sm decoder, got "
                f"{spec.decoder}; "
                f"choose {option('decoder', 'sm')}, or {option('method', 'holdout')}, which takes "
                "any model"
            )

    def learn(self, log: Log, learner: Learner) -> Trained:
        """Train a prior on the support, and return the posterior with the lowest limit."""
        # Set the decoder explicitly, or the learner could choose a model that has no SM decoder.
        prior = learn_from_support(
            log, replace(learner, spec=ModelSpec.of(learner.spec, decoder="sm"))
        )
        return replace(prior, predictor=best_posterior(prior.predictor, log))

    def judge(self, log: Log, predictor: Predictor, seed: int) -> Finding:
        """Return the PAC-Bayes finding on the Gibbs predictor's unseen error.

        It also holds a limit on the error without noise, and answers drawn with `seed`.
        """
        exact, checked, unseen = ExactNetwork(predictor.model), log.split.checked, log.split.unseen
        margins = exact.margins(log.pool.triples)
        deviations = predictor.noise * exact.spreads(log.pool.triples)
        chances = _error_chances(log.signs, margins, deviations)
        kl = _divergence(predictor)
        # How often the noise changes the answer of the network without it.
        disagreement = float(_sign_flip_chances(np.abs(margins), deviations)[unseen].mean())

        def limits(errors: Quantity, level: float) -> Limits:
            """Return the Gibbs limit, with KL, σ and the noise-free limit as its details."""
            high = _gibbs_limit(log, _mean_above(errors.values), kl, level)
            mean_limit = min(1.0, high + disagreement * _ROUND_UP)
            return Limits(
                high=high, details={"kl": kl, "sigma": predictor.noise, "mean_limit": mean_limit}
            )

        estimator = Estimator("pac-bayes", limits, CITED, FIXED_PRIOR, (GIBBS_ERROR,))
        error = claim_of(log, unseen_error(log, chances[checked]), estimator)
        without_noise = implied_by(
            error,
            "error_without_noise",
            "Unseen error without the noise",
            error.details["mean_limit"],
            wording=Wording(family=FURTHER),
        )
        answers = predictor.score(log.pool, seed)
        return Finding(
            "the randomised (Gibbs) predictor, which adds Gaussian noise to the decoder",
            error,
            observe(log, chances[checked], chances[unseen]),
            Predictions(answers, answers),
            more=(without_noise,),
            margins=margins,
            rows=(("Posterior", f"σ = {predictor.noise:.3g}, KL = {kl:.3g}"),),
        )


def _sign_flip_chances(margins: Scores, deviations: Scores) -> Scores:
    """Return the probability Φ(−margin / deviation) that the noise leaves a margin below 0.

    Without noise it is 0 or 1, and it is 1 if the margin is then a tie. It is also 1 for a NaN.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.nan_to_num(ndtr(-margins / deviations), nan=1.0)


def _error_chances(signs: Ids, margins: Scores, deviations: Scores) -> Scores:
    """Return each triple's probability of an error under the noise, or 1 if it has no label."""
    return np.where(signs != 0, _sign_flip_chances(signs * margins, deviations), 1.0)


def _mean_above(chances: Scores) -> float:
    """Return the mean of the probabilities, rounded up but at most 1."""
    return min(1.0, float(chances.mean()) * _ROUND_UP)


def _decoder_difference(model: "models.ReED") -> Tensor:
    """Return D = Ū¹ − Ū⁰, the decoder's matrices for true less those for false.

    The margin is linear in D.
    """
    true = next(model.true_score.parameters()).detach().cpu().double()
    false = next(model.false_score.parameters()).detach().cpu().double()
    return true - false


def _divergence(posterior: Predictor) -> float:
    """Return the posterior's KL divergence from the prior, rounded up."""
    assert posterior.reference
    moved = _decoder_difference(posterior.model) - _decoder_difference(posterior.reference)
    return float(moved.square().sum()) / (2 * posterior.noise**2) * _ROUND_UP


def _checked_error(exact: ExactNetwork, noise: float, log: Log) -> float:
    """Return the exact Gibbs error on the checked triples, rounded up."""
    triples, signs = log.pool.triples[log.split.checked], log.signs[log.split.checked]
    deviations = noise * exact.spreads(triples)
    return _mean_above(_error_chances(signs, exact.margins(triples), deviations))


def _gibbs_limit(log: Log, error: float, kl: float, level: float | None = None) -> float:
    """Return the PAC-Bayes limit on the unseen Gibbs error, with δ divided among the σ tried."""
    share = (level or log.level_for_any_model) / len(NOISE_SHARES)
    return gibbs_bound(error, kl, len(log.split.checked), len(log.covered), share).unseen_limit


def _noise_grid(prior: ExactNetwork, triples: Ids) -> list[float]:
    """Return the values of σ to try, scaled to the prior's median margin per unit of noise.

    They depend on the prior and the triples alone, and on no checked label.
    """
    spreads = prior.spreads(triples)
    ratios = np.abs(prior.margins(triples))[spreads > 0] / spreads[spreads > 0]
    typical = float(np.median(ratios)) if len(ratios) else 0.0
    if not 0 < typical < math.inf:
        typical = 1.0
    return [share * typical for share in NOISE_SHARES]


def _price_of_kl(log: Log, error: float) -> float:
    """Return the rise in checked error that raises the limit as much as one unit of KL does."""
    limit = _gibbs_limit(log, error, 0)
    per_error = (_gibbs_limit(log, error + 1e-4, 0) - limit) / 1e-4
    return (_gibbs_limit(log, error, 1) - limit) / per_error if per_error > 0 else 1.0


def _moved_model(prior: Predictor, exact: ExactNetwork, log: Log) -> "models.ReED":
    """Return the posterior's mean: the prior's network with its decoder moved to lower the bound.

    L-BFGS minimises the bound, linearised at the prior, over Z in D = D_0 + σ Z.
    """
    noise = prior.noise
    price = _price_of_kl(log, min(0.99, _checked_error(exact, noise, log)))
    triples = log.pool.triples[log.split.checked]
    batch, signs = exact.model.batch(triples), torch.as_tensor(log.signs[log.split.checked])
    margins = torch.as_tensor(exact.margins(triples))
    spreads = torch.as_tensor(exact.spreads(triples))
    gains = torch.as_tensor(exact.gains(triples))
    steps = torch.zeros_like(_decoder_difference(prior.model), requires_grad=True)
    optimiser = torch.optim.LBFGS(
        [steps], max_iter=_POSTERIOR_STEPS, history_size=5, line_search_fn="strong_wolfe"
    )

    def objective() -> Tensor:
        """Return the expected errors plus the penalty on the steps, and set the gradients."""
        optimiser.zero_grad()
        moved = margins / noise + gains * models.GeneralSM.match(exact.encoding[0], steps, batch)
        errors = torch.special.ndtr(-signs * moved / spreads.clamp(min=1e-30)).sum()
        total: Tensor = errors + len(signs) * price * steps.square().sum() / 2
        total.backward()
        return total.detach()

    with fast_arithmetic(), torch.enable_grad():
        optimiser.step(objective)
    model = with_own_weights(prior.model)
    matrices = next(model.true_score.parameters()).detach()
    matrices.add_((noise * steps.detach().nan_to_num(0, 0, 0)).to(matrices))
    return model


def best_posterior(support: Predictor, log: Log) -> Predictor:
    """Return the posterior with the lowest limit, among each σ's prior and its optimised version.

    The encoder stays frozen. The bound holds for all posteriors at once, so the best may be kept.
    """
    exact, posteriors = ExactNetwork(support.model), []
    for noise in _noise_grid(exact, log.pool.triples[log.covered]):
        prior = replace(support, noise=noise, reference=support.model)
        posteriors += [prior, replace(prior, model=_moved_model(prior, exact, log))]

    def limit_of(posterior: Predictor) -> float:
        error = _checked_error(ExactNetwork(posterior.model), posterior.noise, log)
        return _gibbs_limit(log, error, _divergence(posterior))

    return min(posteriors, key=limit_of)
