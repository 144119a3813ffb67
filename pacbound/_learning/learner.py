"""From labelled examples to a trained network, choosing settings on the support alone."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch

from .._base.errors import InputError
from .._base.network import models
from .._base.progress import Progress, silent
from .._designs.task import Task
from .._graphs.graph import Graph, Ids
from .._graphs.randomness import Stream
from .._graphs.splits import cut
from .._scorers.network import Predictor
from .._settings.options import TrainOptions
from .._settings.protocols import PAPER_EPOCHS, PAPER_RATES, margin_of, paper_edges
from .._settings.spec import ModelSpec, layout_of
from .choice import CANDIDATES, Choice
from .loop import Recipe, fit
from .losses import Examples, HingeLoss, LogisticLoss, Loss, examples_of
from .resources import check_memory, checked_device

STEPS = 200
BATCH_SIZE = 65_536
MOST_EDGES = 250_000
SEARCHED_SIZES = range(100, 100_001)
_VALIDATION_SHARE, _LOOKS, _FEWEST_EPOCHS = 0.2, 4, 15


@dataclass(frozen=True, eq=False)
class Trained:
    predictor: Predictor
    choice: Choice
    seconds_per_epoch: float


def with_own_weights(model: "models.ReED") -> "models.ReED":
    """A copy to train further. It shares the layout, which holds the graph."""
    return copy.deepcopy(model, {id(model.layout): model.layout})


@dataclass(frozen=True, eq=False)
class Learner:
    """Sees the pool's triples, and no labels but those of the examples that it is handed."""

    pool: Graph
    spec: ModelSpec
    options: TrainOptions
    progress: Progress = silent

    def __post_init__(self) -> None:
        blind = replace(self.pool, labels=np.empty(0, np.int8))
        object.__setattr__(self, "pool", blind)

    def recipe(self, size: int, choice: Choice) -> Recipe:
        options = self.options
        if options.protocol == "paper":
            rate = options.learning_rate or PAPER_RATES[models.DECODERS[self.spec.decoder].family]
            return Recipe(options.epochs or PAPER_EPOCHS, rate, options.batch_size, options.seed)
        batch_size = options.batch_size or BATCH_SIZE
        epochs = max(_FEWEST_EPOCHS, math.ceil(STEPS / math.ceil(size / batch_size)))
        rate = options.learning_rate or (0.01 if self.spec.layers else 0.02)
        return Recipe(options.epochs or choice.epochs or epochs, rate, batch_size, options.seed)

    def edges(self, support: Examples, choice: Choice) -> Ids:
        facts = support.triples[support.truth]
        if not self.spec.layers:
            return facts[:0]
        if self.options.protocol == "paper":
            return paper_edges(facts)
        edges = facts if choice.edges == "facts" else self.pool.triples
        rows = Stream(self.options.seed, "learning", salt=3).shuffled(np.arange(len(edges)))
        return edges[np.sort(rows[:MOST_EDGES])]

    def network(self, edges: Ids, recipe: Recipe, size: int) -> "models.ReED":
        layout, device = layout_of(self.spec, self.pool, edges), checked_device(self.options.device)
        check_memory(layout, min(size, recipe.batch_size or size), device)
        return models.ReED(layout.architecture, layout.inputs, self.options.seed).to(device)

    def loss(self, model: "models.ReED", choice: Choice) -> Loss:
        if self.options.protocol == "paper":
            return HingeLoss(model, margin_of(self.options))
        return LogisticLoss(model, self.pool.triples, choice.extra_weight, self.options.seed)

    def run(
        self,
        support: Examples,
        examples: Examples,
        choice: Choice,
        after_epoch: Callable[["models.ReED", int, int], None],
    ) -> Trained:
        recipe = self.recipe(len(examples), choice)
        model = self.network(self.edges(support, choice), recipe, len(examples))
        seconds = fit(
            self.loss(model, choice),
            examples,
            recipe,
            self.spec,
            lambda epoch: after_epoch(model, epoch, recipe.epochs),
        )
        predictor = Predictor(model, self.spec, self.pool.entities, self.pool.relations)
        return Trained(predictor, replace(choice, epochs=recipe.epochs), seconds)

    def choose(self, support: Examples) -> Choice:
        """Train each candidate on most of the support, and count its errors on the rest."""
        if self.options.protocol == "paper" or len(support) not in SEARCHED_SIZES:
            return Choice()
        order = Stream(self.options.seed, "learning").shuffled(np.arange(len(support)))
        held, used = (support[rows] for rows in cut(order, _VALIDATION_SHARE))
        errors: dict[Choice, float] = {}
        for number in range(len(CANDIDATES)):
            errors |= self._try_candidate(number, used, held)
        return min(errors, key=errors.__getitem__)

    def _try_candidate(self, number: int, used: Examples, held: Examples) -> dict[Choice, float]:
        """Its errors at each epoch where training might stop."""
        candidate, errors = CANDIDATES[number], {}

        def look(model: "models.ReED", epoch: int, epochs: int) -> None:
            self.progress("Choosing settings", number * epochs + epoch, len(CANDIDATES) * epochs)
            may_stop = not self.options.epochs and epoch % max(1, epochs // _LOOKS) == 0
            if may_stop or epoch == epochs:
                errors[replace(candidate, epochs=epoch)] = _soft_errors(model, held)

        self.run(used, used, candidate, look)
        return errors

    def learn_from_support(self, task: Task) -> Trained:
        """A model that has seen no checked label."""
        return self.learn(examples_of(task.pool, task.split.support))

    def learn(self, support: Examples, examples: Examples | None = None) -> Trained:
        """The graph and the settings come from `support`, the weights from `examples`."""
        if not len(support):
            raise InputError(
                "no triple of the support is labelled true or false; fill in the labels"
            )
        return self.run(
            support,
            support if examples is None else examples,
            self.choose(support),
            lambda _, epoch, epochs: self.progress("Training", epoch, epochs),
        )


def _soft_errors(model: "models.ReED", held: Examples) -> float:
    """A close call counts as about half an error, which steadies a choice on few triples."""
    with torch.no_grad():
        margins = model.margins(model.batch(held.triples)).cpu()
    signed = margins * torch.as_tensor(np.where(held.truth, 1, -1))
    return float(torch.sigmoid(-4 * signed).nan_to_num(1).sum())
