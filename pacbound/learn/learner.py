"""Training a classifier from labels, and choosing its settings on the support."""

import copy
import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import torch

from ..core.devices import check_memory, checked_device, fast_arithmetic
from ..core.errors import InputError
from ..core.graph import Graph, Ids
from ..core.model_spec import (
    PAPER_EPOCHS,
    PAPER_RATES,
    ModelSpec,
    layout_of,
    margin_of,
    paper_edges,
)
from ..core.network import models
from ..core.options import LearningOptions
from ..core.progress import Progress, silent
from ..core.randomness import Stream
from ..core.splits import cut
from .loop import Recipe, Training
from .losses import Examples, HingeLoss, LabelLoss, LogisticLoss, Penalty, soft_errors
from .predictor import Predictor


@dataclass(frozen=True)
class Choice:
    """The training settings that were chosen on the support. They are stored with the result.

    `edges` says along which triples messages pass: the support's true ones ("facts"), or all of the
    pool's, whose labels play no part ("pool"). `extra_weight` is the weight in the loss of the
    corruptions that are added as extra false triples.

    `strength` is the ranking objective's penalty, or the pool objective's weight decay.
    `boundary_labels` is the number of labels that placed the boundary; if it is 0, no boundary was
    fitted. For a self-certified network, `objective` and `strength` are those of its prior, and the
    objective of a zero prior is "bound".
    """

    edges: str = "facts"
    extra_weight: float = 0.05
    epochs: int | None = None
    objective: Literal["logistic", "ranking", "pool", "bound"] = "logistic"
    strength: float | None = None
    boundary_labels: int = 0


# The settings that the search tries. Extra false triples help where the pool's false triples are
# random, and harm where they are hard to tell from true ones.
CANDIDATES = (Choice("facts", 0.3), Choice("facts", 0.05), Choice("pool", 0.02), Choice("pool", 0))


STEPS = 200
BATCH_SIZE = 65_536
MOST_EDGES = 250_000
SEARCHED_SIZES = range(100, 100_001)
_VALIDATION_SHARE, _EVALUATIONS, _FEWEST_EPOCHS = 0.2, 4, 15
# A candidate stays in the search while its errors are within this factor of the best one's. The
# factor is larger at the first evaluation, because some candidates start slowly.
_FIRST_LEEWAY, _LEEWAY = 1.15, 1.05


@dataclass(frozen=True, eq=False)
class Trained:
    """A trained predictor, with the settings that it was trained with and its time per epoch."""

    predictor: Predictor
    choice: Choice
    seconds_per_epoch: float


def require_labels(support: Examples) -> None:
    """Raise an error if there is no labelled example."""
    if not len(support):
        raise InputError("no triple to learn from is labelled true or false; fill in the labels")


def with_own_weights(model: "models.ReED") -> "models.ReED":
    """Return a copy of the model whose weights can be changed without affecting the original.

    The copy shares the layout, which holds the graph.
    """
    return copy.deepcopy(model, {id(model.layout): model.layout})


@dataclass(frozen=True, eq=False)
class Learner:
    """Builds and trains networks on one pool.

    It drops the pool's labels, so it sees no labels but those of the examples that it is handed.
    """

    pool: Graph
    spec: ModelSpec
    options: LearningOptions
    progress: Progress = silent
    penalty: Penalty | None = None

    def __post_init__(self) -> None:
        """Replace the pool by a copy without labels, so that training cannot read them from it."""
        object.__setattr__(self, "pool", replace(self.pool, labels=np.empty(0, np.int8)))

    def recipe(self, size: int, choice: Choice, steps: int = STEPS) -> Recipe:
        """Return the epochs, learning rate and batch size for training on `size` examples.

        Values in the options come first. The standard protocol otherwise aims at `steps` steps.
        """
        options = self.options
        if options.protocol == "paper":
            rate = options.learning_rate or PAPER_RATES[models.DECODERS[self.spec.decoder].family]
            return Recipe(options.epochs or PAPER_EPOCHS, rate, options.batch_size, options.seed)
        batch_size = options.batch_size or BATCH_SIZE
        epochs = max(_FEWEST_EPOCHS, math.ceil(steps / math.ceil(size / batch_size)))
        rate = options.learning_rate or (0.01 if self.spec.layers else 0.02)
        return Recipe(options.epochs or choice.epochs or epochs, rate, batch_size, options.seed)

    def edges(self, support: Examples, choice: Choice) -> Ids:
        """Return the triples along which the encoder passes messages."""
        facts = support.triples[support.truth]
        if self.options.protocol == "paper" and self.spec.layers:
            return paper_edges(facts)
        return self.limited_edges(facts if choice.edges == "facts" else self.pool.triples)

    def limited_edges(self, edges: Ids) -> Ids:
        """Return the edges, or a random sample if they are too many. Without a layer, none."""
        if not self.spec.layers:
            return edges[:0]
        rows = Stream(self.options.seed, "learning", salt=3).shuffled(np.arange(len(edges)))
        return edges[np.sort(rows[:MOST_EDGES])]

    def network(self, edges: Ids, recipe: Recipe, size: int) -> "models.ReED":
        """Build an untrained network on the device, after checking that it fits in memory."""
        layout, device = layout_of(self.spec, self.pool, edges), checked_device(self.options.device)
        check_memory(layout, min(size, recipe.batch_size or size), device)
        return models.ReED(layout.architecture, layout.inputs, self.options.seed).to(device)

    def loss(self, model: "models.ReED", choice: Choice) -> LabelLoss:
        """Return the hinge loss under the paper's protocol, and otherwise the logistic loss."""
        if self.options.protocol == "paper":
            return HingeLoss(model, margin_of(self.options))
        return LogisticLoss(model, self.pool.triples, choice.extra_weight, self.options.seed)

    def start(self, support: Examples, examples: Examples, choice: Choice) -> Training:
        """Set up the training of a new network on `examples`, with its graph from `support`."""
        recipe = self.recipe(len(examples), choice)
        model = self.network(self.edges(support, choice), recipe, len(examples))
        if self.penalty:
            model.zero_unread_rows_()  # no gradient reaches them, so they would keep s large
        return Training(self.loss(model, choice), examples, recipe, self.spec, self.penalty)

    def finish(self, training: Training, choice: Choice, stage: str) -> Trained:
        """Train to the last epoch and return the result. Progress is reported under `stage`."""
        epochs = training.recipe.epochs
        training.run_to(epochs, lambda epoch: self.progress(stage, epoch, epochs))
        predictor = Predictor(training.model, self.spec, self.pool.entities, self.pool.relations)
        return Trained(predictor, replace(choice, epochs=epochs), training.seconds_per_epoch)

    def held_and_used(self, support: Examples) -> tuple[Examples, Examples]:
        """Split the support at random into a fifth for validation and the rest for training."""
        order = Stream(self.options.seed, "learning").shuffled(np.arange(len(support)))
        held, used = cut(order, _VALIDATION_SHARE)
        return support[held], support[used]

    def search(self, support: Examples) -> tuple[Choice, float, int]:
        """Train the candidate settings on most of the support, and return the best on the rest.

        The candidates are evaluated after each quarter of the epochs, and those that lag behind are
        dropped. Unless the options set the epochs, any of these points may be chosen as the last
        epoch. The best settings come with their smoothed number of errors, and the number of
        examples on which those were counted.
        """
        held, used = self.held_and_used(support)
        running = {candidate: self.start(used, used, candidate) for candidate in CANDIDATES}
        epochs = running[CANDIDATES[0]].recipe.epochs
        interval = max(1, epochs // _EVALUATIONS)
        errors: dict[Choice, float] = {}
        lowest = dict.fromkeys(CANDIDATES, math.inf)
        for epoch in [*range(interval, epochs, interval), epochs]:
            for candidate, training in running.items():
                training.run_to(epoch, lambda _: self._tell_search(running.values(), epochs))
                found = _soft_errors(training.model, held)
                lowest[candidate] = min(lowest[candidate], found)
                if epoch == epochs or not self.options.epochs:
                    errors[replace(candidate, epochs=epoch)] = found
            allowed = min(lowest.values()) * (_FIRST_LEEWAY if epoch == interval else _LEEWAY)
            for loser in [candidate for candidate in running if lowest[candidate] > allowed]:
                del running[loser]
        best = min(errors, key=errors.__getitem__)
        return best, errors[best], len(held)

    def _tell_search(self, running: Collection[Training], epochs: int) -> None:
        """Report the search's progress. A candidate that was dropped counts as done."""
        left = sum(epochs - len(training.seconds) for training in running)
        self.progress(
            "Choosing settings", len(CANDIDATES) * epochs - left, len(CANDIDATES) * epochs
        )

    def choose(self, support: Examples) -> Choice:
        """Return the best settings from a search, or the default ones where none is run.

        There is no search under the paper's protocol, or if the support is very small or large.
        """
        if self.options.protocol == "paper" or len(support) not in SEARCHED_SIZES:
            return Choice()
        return self.search(support)[0]

    def learn(
        self, support: Examples, examples: Examples | None = None, choice: Choice | None = None
    ) -> Trained:
        """Train a classifier on `examples`, which are by default the support.

        The graph comes from `support`, and so do the settings unless `choice` gives them. Raise an
        error if the support is empty, the network does not fit in memory, or training diverges.
        """
        require_labels(support)
        choice = choice or self.choose(support)
        training = self.start(support, support if examples is None else examples, choice)
        return self.finish(training, choice, "Training")


def _soft_errors(model: "models.ReED", held: Examples) -> float:
    """Return the model's smoothed number of errors on the held-out examples."""
    with torch.no_grad(), fast_arithmetic():
        return soft_errors(model.margins(model.batch(held.triples)).cpu().numpy(), held.truth)
