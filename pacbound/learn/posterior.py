"""Training a Gaussian posterior over the weights, to minimise the bound on one draw from it."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import sympy
import torch
from torch import Tensor, nn

from ..core.devices import fast_arithmetic
from ..core.network import models
from ..core.options import LearningOptions
from ..core.randomness import Stream
from ..theory import transductive
from ..theory.gaussians import Gaussian
from ..theory.gibbs import GibbsBound, gibbs_bound
from ..theory.theorems import N, m
from .learner import with_own_weights
from .loop import diverged, hold_to_norm
from .losses import Examples
from .predictor import flat_weights, set_weights, shaped_like
from .priors import Prior

_KL = sympy.lambdify(
    [transductive.shift, transductive.log_scale], transductive.KL, [{"exp": torch.exp}]
)
_RATES = {
    goal: sympy.lambdify([transductive.q, transductive.v, m, N], rate, "math")
    for goal, rate in transductive.EXCHANGE_RATES.items()
}
# In the smoothed error, a right answer whose margin is this share of the mean absolute margin
# counts as about a quarter of an error.
_SOFTNESS = 0.1
_STEPS_PER_RATE, _DRAWS_PER_ESTIMATE = 25, 8


@dataclass(frozen=True)
class Schedule:
    """The settings for training a posterior.

    `goal` names the error whose limit is minimised: "unseen" or "pool". `first_log_scale` is the
    starting value of ln(σ/σ₀), the posterior's deviation over the prior's.

    `warm_up` is the share of the steps over which the KL term is phased in and the smoothed error
    is sharpened. Without that, a network that has learnt nothing yet falls back to its prior.
    """

    goal: str
    steps: int
    learning_rate: float
    batch_size: int
    warm_up: float = 0.0
    first_log_scale: float = 0.0


FROM_ZERO = Schedule("pool", 1500, 0.1, 8192, warm_up=0.5, first_log_scale=-1)
FROM_POOL = Schedule("unseen", 200, 0.05, 65_536)


@dataclass(frozen=True)
class Stakes:
    """The bound's fixed inputs: the numbers of checked and of all triples, and δ as `level`.

    Checked triples without a label count as errors.
    """

    checked: int
    total: int
    level: float

    def bound(self, error: float, divergence: float) -> GibbsBound:
        """Return the PAC-Bayes limits for this checked error and KL divergence."""
        return gibbs_bound(error, max(0, divergence), self.checked, self.total, self.level)

    def exchange_rate(self, goal: str, error: float, divergence: float) -> float:
        """Return how many nats of KL raise the goal's limit as much as one unit of error does.

        This comes from the bound's slopes. A vacuous bound is flat, so the error and the limit are
        first clipped to a range in which there are slopes.
        """
        error = min(max(error, 1 / (2 * self.checked + 2)), 0.45)
        unseen = min(self.bound(error, divergence).unseen_limit, 0.9)
        return float(_RATES[goal](error, unseen, self.checked, self.total))


@dataclass(frozen=True, eq=False)
class Posterior:
    """A trained distribution of weights, with its prior.

    `expected_limit` is the goal's limit at the mean error and the mean log ratio (the KL). It
    serves to choose among posteriors, and is no guarantee.
    """

    prior: Prior
    weights: Gaussian
    expected_limit: float
    epochs: int


class _Margins(nn.Module):
    """A wrapper that lets `torch.func.functional_call` compute the margins with other weights."""

    def __init__(self, model: "models.ReED") -> None:
        super().__init__()
        self.model = model

    def forward(self, batch: "models.Batch") -> Tensor:
        """Return the wrapped model's margin, f[1] − f[0], for each triple of the batch."""
        return self.model.margins(batch)


class _Distribution:
    """The posterior while it is trained: an independent Gaussian for each weight.

    Its parameters are relative to the prior's deviations, so that one learning rate suits every
    weight.
    """

    def __init__(self, prior: Prior, first_log_scale: float, seed: int) -> None:
        self.prior, self.model = prior, with_own_weights(prior.centre)
        self.centre = flat_weights(prior.centre)
        self.shifts = ((prior.start - self.centre) / prior.deviations).requires_grad_()
        self.log_scales = torch.full_like(self.centre, first_log_scale, requires_grad=True)
        self.generator = torch.Generator().manual_seed(seed)

    def divergence(self) -> Tensor:
        """Return the KL divergence from the prior."""
        return _KL(self.shifts, self.log_scales).sum()

    def means(self) -> Tensor:
        """Return each weight's mean, as one flat vector."""
        return self.centre + self.prior.deviations * self.shifts

    def deviations(self) -> Tensor:
        """Return each weight's standard deviation, as one flat vector."""
        return self.prior.deviations * self.log_scales.exp()

    def drawn_margins(self, batch: "models.Batch") -> Tensor:
        """Draw one set of weights, and return the batch's margins under it, with gradients."""
        noise = torch.randn(len(self.centre), generator=self.generator).to(self.centre.device)
        drawn = shaped_like(self.model, self.means() + self.deviations() * noise)
        weights = {f"model.{name}": values for name, values in drawn.items()}
        return torch.func.functional_call(_Margins(self.model), weights, (batch,))

    @torch.no_grad()
    def normalise_means(self) -> None:
        """Rescale or clip the mean weights to the spec's norm, if it sets one."""
        spec = self.prior.spec
        if spec.norm:
            set_weights(self.model, self.means())
            hold_to_norm(self.model, spec)
            self.shifts.copy_((flat_weights(self.model) - self.centre) / self.prior.deviations)


def _signed_batches(
    model: "models.ReED", examples: Examples, size: int, seed: int
) -> list[tuple["models.Batch", Tensor]]:
    """Shuffle the examples into batches, each with its signs: 1 for true and −1 for false."""
    order = Stream(seed, "learning", salt=6).shuffled(np.arange(len(examples)))
    batches = []
    for rows in np.array_split(order, math.ceil(len(order) / size)):
        batch = model.batch(examples.triples[rows])
        signs = torch.as_tensor(np.where(examples.truth[rows], 1, -1), device=batch.triples.device)
        batches.append((batch, signs))
    return batches


def _smooth_error(signed: Tensor, softness: float) -> Tensor:
    """Return a differentiable stand-in for the 0-1 error of these signed margins.

    Like the 0-1 error, it does not change when all margins are scaled by one positive factor.
    """
    return torch.sigmoid(-signed / (softness * signed.abs().mean().clamp(min=1e-30))).mean()


def trained_posterior(
    prior: Prior,
    examples: Examples,
    stakes: Stakes,
    schedule: Schedule,
    options: LearningOptions,
    after_step: Callable[[int, int], None],
) -> Posterior:
    """Train a posterior for this prior by gradient descent on the bound.

    Each step draws one network. The loss is its smoothed error, weighted by the bound's exchange
    rate, plus the KL divergence. Raise an error if training diverges.
    """
    law = _Distribution(prior, schedule.first_log_scale, options.seed)
    batch_size = options.batch_size or schedule.batch_size
    batches = _signed_batches(law.model, examples, batch_size, options.seed)
    epochs = options.epochs or math.ceil(schedule.steps / len(batches))
    steps, rate = epochs * len(batches), options.learning_rate or schedule.learning_rate
    # Gradients are in nats. With so large an eps, a weight that hardly matters hardly moves, where
    # plain Adam would let it wander and run up the KL.
    optimiser = torch.optim.Adam([law.shifts, law.log_scales], rate, eps=1, fused=True)
    labelled_share, exchange = len(examples) / stakes.checked, 0.0

    def error_of(signed: Tensor) -> float:
        return 1 - labelled_share * int((signed > 0).sum()) / len(signed)

    numbers = len(examples) // len(batches) * law.model.layout.architecture.width
    with fast_arithmetic(numbers), torch.enable_grad():
        for step in range(steps):
            batch, signs = batches[step % len(batches)]
            signed, divergence = signs * law.drawn_margins(batch), law.divergence()
            if not (signed.sum() + divergence).isfinite():
                raise diverged(step // len(batches) + 1, rate)
            if step % _STEPS_PER_RATE == 0:
                exchange = stakes.exchange_rate(schedule.goal, error_of(signed), divergence.item())
            warmth = min(1, (step + 1) / (schedule.warm_up * steps)) if schedule.warm_up else 1
            smooth_error = _smooth_error(signed, _SOFTNESS * (6 - 5 * warmth))
            optimiser.param_groups[0]["lr"] = rate * min(1, 2 * (1 - step / steps))
            optimiser.zero_grad()
            (exchange * labelled_share * smooth_error + warmth * divergence).backward()
            optimiser.step()
            law.normalise_means()
            after_step(step + 1, steps)

    with fast_arithmetic(), torch.no_grad():
        draws = batches * math.ceil(_DRAWS_PER_ESTIMATE / len(batches))
        error = float(np.mean([error_of(signs * law.drawn_margins(x)) for x, signs in draws]))
        weights = Gaussian(law.means().cpu().numpy(), law.deviations().cpu().numpy())
        bound = stakes.bound(error, law.divergence().item())
    limit = bound.full_limit if schedule.goal == "pool" else bound.unseen_limit
    return Posterior(prior, weights, limit, epochs)
