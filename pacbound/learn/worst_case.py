"""The search for the network with the largest gap, among all of one architecture and norm limit.

Theorems 4.4 and 4.5 hold for all those networks at once, so neither can be lower than that gap. The
search trains a network to be right on the training triples and wrong on the unseen ones. Compare
Zhang et al. (ICLR 2017), and Nagarajan and Kolter (NeurIPS 2019).
"""

import math

import torch
from torch import Tensor
from torch.nn.functional import softplus

from ..claims.log import Log
from ..core.devices import fast_arithmetic
from ..core.network import models
from ..core.progress import Progress, silent
from .adam import Adam
from .learner import with_own_weights
from .loop import Recipe
from .norm_limit import NormLimit

_TRIPLES_AT_ONCE = 2**17  # this limits the memory; each step still follows the whole gradient
_LARGEST_TYPICAL_SCORE = 4  # as a multiple of the margin γ
_SHRINKING = 0.8


@torch.no_grad()
def _working_scale(model: "models.ReED", batch: "models.Batch", margin: float) -> float:
    """Return the factor on the weights at which random ones give scores of a few times γ at most.

    With the sum aggregator or many layers the scores can be thousands of times the margin γ. Adam
    then finds little, unless the weights and its steps are both made smaller by this factor.
    """
    probe, scale = with_own_weights(model), 1.0
    noise = torch.Generator(batch.triples.device).manual_seed(0)
    for group in probe.matrices():
        norms = group.frobenius()
        group.values.normal_(generator=noise)
        group.scale_((norms / group.frobenius()).nan_to_num())
    while not probe.margins(batch).square().mean().sqrt() <= _LARGEST_TYPICAL_SCORE * margin:
        if model.boundary is not None or scale < 1e-6:  # the offsets do not shrink with the weights
            break
        _scale_weights(probe, _SHRINKING)
        scale *= _SHRINKING
    return scale


def _scale_weights(model: "models.ReED", factor: float) -> None:
    """Multiply the stored values of all the model's matrices by `factor`, in place."""
    for group in model.matrices():
        group.values.detach().mul_(factor)


def worst_network(
    start: "models.ReED",
    log: Log,
    margin: float,
    limit: NormLimit,
    recipe: Recipe,
    progress: Progress = silent,
) -> "models.ReED":
    """Return a copy of `start` with the weights that gave the largest gap in the search.

    The log's ids must be the network's, and all its triples must have labels. The search ends early
    if every training triple reaches the margin and every unseen one is wrong.
    """
    model = with_own_weights(start).requires_grad_(True)
    model.zero_unread_rows_()  # they change no score, but would use up the norm
    device, epochs = next(model.parameters()).device, recipe.epochs
    batches = list(
        map(model.batch, torch.as_tensor(log.pool.triples[log.covered]).split(_TRIPLES_AT_ONCE))
    )
    is_training = torch.as_tensor(log.is_checked, device=device)
    # A triple's "room" is how far its margin lies on the side that widens the gap: right by more
    # than γ for a training triple, and wrong for an unseen one.
    sides = torch.as_tensor(log.signs[log.covered], device=device) * torch.where(is_training, 1, -1)
    needed = margin * is_training
    weights = torch.where(is_training, 1 / len(log.split.checked), 1 / len(log.split.unseen))
    columns = [x.split(_TRIPLES_AT_ONCE) for x in (sides, needed, weights)]
    adam = Adam(model.parameters(), recipe.learning_rate, weight_decay=0)

    def rooms_with_gradient() -> Tensor:
        """Return each signed margin less the one needed, and accumulate the loss's gradient."""
        rooms = []
        for batch, side, need, weight in zip(batches, *columns, strict=True):
            room = side * model.margins(batch) - need
            (weight * softplus(-2 * room / margin)).sum().backward()
            rooms.append(room.detach())
        return torch.cat(rooms)

    # With weights of 0 every score is a tie and so an error, which gives a gap of 0.
    zeros = {name: torch.zeros_like(x) for name, x in model.named_parameters()}
    best_gap, best, is_within_limit = 0.0, model.state_dict() | zeros, True
    with fast_arithmetic(len(log.covered) * model.layout.architecture.width), torch.enable_grad():
        _scale_weights(model, scale := _working_scale(model, batches[0], margin))
        for epoch in range(epochs + 1):
            room = rooms_with_gradient()
            is_wrong = torch.where(is_training, room + margin <= 0, room >= 0)
            gap = float(is_wrong.float().mean() - (room[is_training] <= 0).float().mean())
            if is_within_limit and gap > best_gap:
                best_gap, best = gap, {name: x.clone() for name, x in model.state_dict().items()}
            if epoch == epochs or (is_within_limit and bool((room > 0).all())):
                break
            adam.rate = scale * recipe.learning_rate * (1 + math.cos(math.pi * epoch / epochs)) / 2
            adam.step()
            adam.forget_gradients()
            is_within_limit = limit.enforce(model)
            progress("Searching for the worst case", epoch + 1, epochs)
    adam.forget_gradients()
    model.load_state_dict(best)
    return model
