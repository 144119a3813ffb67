"""The predictors that learn from the checked labels too: the Gibbs one and the carried-over one."""

import copy
import math
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from .._base.errors import InputError
from .._base.network import models
from .._certificates.gibbs import gibbs_bound
from .._graphs.graph import UNLABELLED, Ids
from .fitting import fast_arithmetic, fit
from .learning import Learner, Trained
from .losses import Examples
from .predictor import ExactNetwork, Predictor, wrong_chance
from .spec import ModelSpec
from .tasks import Task

# The prior's σ, as shares of a typical margin. The choice among them shares δ.
NOISE_SHARES = (0.02, 0.1)
_POSTERIOR_STEPS = 25


def check_linear_decoder(spec: ModelSpec) -> None:
    if spec.decoder != "sm":
        raise InputError(
            f"--method pac-bayes needs the general sm decoder, got {spec.decoder}; "
            "pass --decoder sm, or --method holdout, which takes any model"
        )


def _with_own_weights(model: "models.ReED") -> "models.ReED":
    return copy.deepcopy(model, {id(model.layout): model.layout})


def decoder_difference(model: "models.ReED") -> Tensor:
    """D = Ū¹ − Ū⁰, in which the margin is linear."""
    true, false = (
        next(x.parameters()).detach().cpu() for x in (model.true_score, model.false_score)
    )
    return true.double() - false.double()


def noise_grid(prior: ExactNetwork, triples: Ids) -> list[float]:
    """From the prior and the triples alone, so that no checked label shapes it."""
    spreads = prior.spreads(triples)
    ratios = np.abs(prior.margins(triples))[spreads > 0] / spreads[spreads > 0]
    typical = float(np.median(ratios)) if len(ratios) else 0.0
    return [share * (typical if 0 < typical < math.inf else 1.0) for share in NOISE_SHARES]


def gibbs_terms(predictor: Predictor, task: Task) -> tuple[float, float]:
    """The exact Gibbs error on the checked triples, and the KL from the prior, rounded up."""
    assert predictor._reference
    triples, exact = task.pool.triples[task.split.checked], predictor._exact
    signs = task.signs[task.split.checked]
    chances = wrong_chance(signs * exact.margins(triples), predictor.noise * exact.spreads(triples))
    moved = decoder_difference(predictor.model) - decoder_difference(predictor._reference)
    kl = float(moved.square().sum()) / (2 * predictor.noise**2)
    return min(1.0, float(np.where(signs, chances, 1).mean()) * (1 + 1e-9)), kl * (1 + 1e-9)


def gibbs_limit(task: Task, error: float, kl: float) -> float:
    checked, unseen = len(task.split.checked), len(task.split.unseen)
    level = task.basis.level / len(NOISE_SHARES)
    return gibbs_bound(error, kl, checked, checked + unseen, level).unseen_limit


def _posterior(prior: Predictor, task: Task, noise: float) -> Predictor:
    """Minimise the bound, linearised at the prior, over D = D_0 + σ Z."""
    start = replace(prior, noise=noise, _reference=prior.model)
    error, exact = min(0.99, gibbs_terms(start, task)[0]), prior._exact
    limit = gibbs_limit(task, error, 0)
    per_error = (gibbs_limit(task, error + 1e-4, 0) - limit) / 1e-4
    price = (gibbs_limit(task, error, 1) - limit) / per_error if per_error > 0 else 1.0
    triples = task.pool.triples[task.split.checked]
    batch, signs = exact.model.batch(triples), torch.as_tensor(task.signs[task.split.checked])
    margins, spreads = (torch.as_tensor(x(triples)) for x in (exact.margins, exact.spreads))
    steps = torch.zeros_like(decoder_difference(prior.model), requires_grad=True)
    optimiser = torch.optim.LBFGS(
        [steps], max_iter=_POSTERIOR_STEPS, history_size=5, line_search_fn="strong_wolfe"
    )

    def objective() -> Tensor:
        optimiser.zero_grad()
        moved = margins / noise + models.GeneralSM.match(exact.encoding[0], steps, batch)
        errors = torch.special.ndtr(-signs * moved / spreads.clamp(min=1e-30)).sum()
        total: Tensor = errors + len(signs) * price * steps.square().sum() / 2
        total.backward()
        return total.detach()

    with fast_arithmetic(), torch.enable_grad():
        optimiser.step(objective)
    model = _with_own_weights(prior.model)
    matrices = next(model.true_score.parameters()).detach()
    matrices.add_((noise * steps.detach().nan_to_num(0, 0, 0)).to(matrices))
    return replace(start, model=model)


def gibbs_predictor(prior: Predictor, task: Task) -> Predictor:
    """The encoder stays frozen. The bound holds for every posterior, so the best may be kept."""
    candidates = []
    for noise in noise_grid(prior._exact, task.pool.triples[task.covered[0]]):
        candidates += [
            replace(prior, noise=noise, _reference=prior.model),
            _posterior(prior, task, noise),
        ]
    return min(candidates, key=lambda posterior: gibbs_limit(task, *gibbs_terms(posterior, task)))


def carried_predictor(
    first: Predictor, trained: Trained, learner: Learner, task: Task
) -> Predictor:
    """Go on training with every known label.

    A sample of the unseen triples joins in with the first model's answers, since every
    disagreement with it is paid for.
    """
    pool, split = task.pool, task.split
    known = np.concatenate([split.support, split.checked])
    known = known[pool.labels[known] > UNLABELLED]
    unseen = pool.triples[split.unseen[::2]]
    examples = Examples(
        np.concatenate([pool.triples[known], unseen]),
        np.concatenate([task.signs[known] > 0, first._exact.margins(unseen) > 0]),
    )
    recipe = learner.recipe(len(examples), trained.choice)
    recipe = replace(recipe, epochs=-(-recipe.epochs // 3), learning_rate=recipe.learning_rate / 3)
    model = _with_own_weights(first.model)
    fit(
        learner.loss(model, trained.choice),
        examples,
        recipe,
        learner.spec,
        lambda epoch: learner.progress("Training on all labels", epoch, recipe.epochs),
    )
    return replace(first, model=model, _reference=first.model)
