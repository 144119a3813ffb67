"""PAC-Bayes with a learnt prior: Gaussian noise on an SM decoder, around the support's model."""

import math
from dataclasses import replace

import numpy as np
import torch
from scipy.special import ndtr
from torch import Tensor

from .._base.arithmetic import fast_arithmetic
from .._base.errors import InputError
from .._base.network import models
from .._base.numbers import confidence_text, limit_text
from .._base.spelling import option
from .._certificates.gibbs import FIXED_PRIOR, GIBBS_ERROR, gibbs_bound
from .._certificates.holdout import RIGHT_LABELS, UNIFORM_DRAW
from .._designs.design import UNIFORM_DESIGNS
from .._designs.task import Task
from .._graphs.graph import Ids, Scores
from .._learning.contest import learn_from_support
from .._learning.learner import Learner, Trained, with_own_weights
from .._scorers.network import ExactNetwork, Predictor
from .._settings.spec import ModelSpec
from .certificate import Certificate, Finding, Limit
from .method import Method
from .observing import observe

# The prior's σ, as shares of a typical margin. The choice among them shares δ.
NOISE_SHARES = (0.02, 0.1)
_POSTERIOR_STEPS = 25
_ROUND_UP = 1 + 1e-9


class PacBayes(Method):
    name = "pac-bayes"
    designs = UNIFORM_DESIGNS
    is_randomised = True

    def check_model(self, spec: ModelSpec) -> None:
        if spec.decoder != "sm":
            raise InputError(
                f"{option('method', self.name)} needs the general sm decoder, got {spec.decoder}; "
                f"choose {option('decoder', 'sm')}, or {option('method', 'holdout')}, which takes "
                "any model"
            )

    def learn(self, task: Task, learner: Learner) -> Trained:
        # Naming the decoder keeps the learner from choosing a model without it.
        prior = learn_from_support(
            task, replace(learner, spec=ModelSpec.of(learner.spec, decoder="sm"))
        )
        return replace(prior, predictor=best_posterior(prior.predictor, task))

    def judge(self, task: Task, predictor: Predictor) -> Finding:
        exact, checked, unseen = (
            ExactNetwork(predictor.model),
            task.split.checked,
            task.split.unseen,
        )
        margins = exact.margins(task.pool.triples)
        deviations = predictor.noise * exact.spreads(task.pool.triples)
        chances = _error_chances(task.signs, margins, deviations)
        kl = _divergence(predictor)
        unseen_limit = _gibbs_limit(task, _mean_above(chances[checked]), kl)
        # How often the noise changes the answer of the network without it.
        disagreement = float(_sign_flip_chances(np.abs(margins), deviations)[unseen].mean())
        limit = Limit(
            predictor="the randomised (Gibbs) predictor, which adds Gaussian noise to the decoder",
            unseen_limit=unseen_limit,
            unseen_errors=None,
            draw=UNIFORM_DRAW,
            frozen=FIXED_PRIOR,
            other_assumptions=(RIGHT_LABELS, GIBBS_ERROR),
            terms={
                "kl": kl,
                "sigma": predictor.noise,
                "mean_limit": min(1.0, unseen_limit + disagreement * _ROUND_UP),
            },
        )
        return Finding(limit, observe(task, chances[checked], chances[unseen]), margins)

    def explain(self, certificate: Certificate) -> list[tuple[str, str]]:
        terms = certificate.terms
        without_noise = f"at most {limit_text(terms['mean_limit'])} error, "
        if certificate.proven:
            without_noise += f"with {confidence_text(certificate.delta)} confidence"
        else:
            without_noise += "not guaranteed"
        return [
            ("Posterior", f"σ = {terms['sigma']:.3g}, KL = {terms['kl']:.3g}"),
            ("Without the noise", without_noise),
        ]


def _sign_flip_chances(margins: Scores, deviations: Scores) -> Scores:
    """Φ(−margin / deviation). Without noise it is 0 or 1, and for a tie or NaN it is 1."""
    with np.errstate(divide="ignore", invalid="ignore"):
        chances: Scores = np.nan_to_num(ndtr(-margins / deviations), nan=1.0)
    return chances


def _error_chances(signs: Ids, margins: Scores, deviations: Scores) -> Scores:
    """A triple without a label is an error for sure."""
    return np.where(signs != 0, _sign_flip_chances(signs * margins, deviations), 1.0)


def _mean_above(chances: Scores) -> float:
    return min(1.0, float(chances.mean()) * _ROUND_UP)


def _decoder_difference(model: "models.ReED") -> Tensor:
    """D = Ū¹ − Ū⁰, in which the margin is linear."""
    true = next(model.true_score.parameters()).detach().cpu().double()
    false = next(model.false_score.parameters()).detach().cpu().double()
    return true - false


def _divergence(posterior: Predictor) -> float:
    """The KL from the prior, rounded up."""
    assert posterior.reference
    moved = _decoder_difference(posterior.model) - _decoder_difference(posterior.reference)
    return float(moved.square().sum()) / (2 * posterior.noise**2) * _ROUND_UP


def _checked_error(exact: ExactNetwork, noise: float, task: Task) -> float:
    """The exact Gibbs error on the checked triples, rounded up."""
    triples, signs = task.pool.triples[task.split.checked], task.signs[task.split.checked]
    deviations = noise * exact.spreads(triples)
    return _mean_above(_error_chances(signs, exact.margins(triples), deviations))


def _gibbs_limit(task: Task, error: float, kl: float) -> float:
    level = task.level_for_any_model / len(NOISE_SHARES)
    return gibbs_bound(error, kl, len(task.split.checked), len(task.covered), level).unseen_limit


def _noise_grid(prior: ExactNetwork, triples: Ids) -> list[float]:
    """From the prior and the triples alone, so that no checked label shapes it."""
    spreads = prior.spreads(triples)
    ratios = np.abs(prior.margins(triples))[spreads > 0] / spreads[spreads > 0]
    typical = float(np.median(ratios)) if len(ratios) else 0.0
    if not 0 < typical < math.inf:
        typical = 1.0
    return [share * typical for share in NOISE_SHARES]


def _price_of_kl(task: Task, error: float) -> float:
    """How much checked error raises the limit as far as one unit of KL does."""
    limit = _gibbs_limit(task, error, 0)
    per_error = (_gibbs_limit(task, error + 1e-4, 0) - limit) / 1e-4
    return (_gibbs_limit(task, error, 1) - limit) / per_error if per_error > 0 else 1.0


def _moved_model(prior: Predictor, exact: ExactNetwork, task: Task) -> "models.ReED":
    """Minimise the bound, linearised at the prior, over D = D_0 + σ Z."""
    noise = prior.noise
    price = _price_of_kl(task, min(0.99, _checked_error(exact, noise, task)))
    triples = task.pool.triples[task.split.checked]
    batch, signs = exact.model.batch(triples), torch.as_tensor(task.signs[task.split.checked])
    margins = torch.as_tensor(exact.margins(triples))
    spreads = torch.as_tensor(exact.spreads(triples))
    gains = torch.as_tensor(exact.gains(triples))
    steps = torch.zeros_like(_decoder_difference(prior.model), requires_grad=True)
    optimiser = torch.optim.LBFGS(
        [steps], max_iter=_POSTERIOR_STEPS, history_size=5, line_search_fn="strong_wolfe"
    )

    def objective() -> Tensor:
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


def best_posterior(support: Predictor, task: Task) -> Predictor:
    """The encoder stays frozen. The bound holds for every posterior, so the best may be kept."""
    exact, posteriors = ExactNetwork(support.model), []
    for noise in _noise_grid(exact, task.pool.triples[task.covered]):
        prior = replace(support, noise=noise, reference=support.model)
        posteriors += [prior, replace(prior, model=_moved_model(prior, exact, task))]

    def limit_of(posterior: Predictor) -> float:
        error = _checked_error(ExactNetwork(posterior.model), posterior.noise, task)
        return _gibbs_limit(task, error, _divergence(posterior))

    return min(posteriors, key=limit_of)
