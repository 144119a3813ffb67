"""Training a `Table`, with default settings that depend only on the sizes of graph and model."""

import math
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from torch import Tensor

from ..core.devices import check_memory, checked_device
from ..core.graph import Ids
from ..core.model_spec import layout_of
from ..core.network import models
from .complex_table import Settings, Table, write_into
from .learner import Choice, Learner, Trained
from .loop import diverged
from .predictor import Predictor

# The penalties to choose from, each about 2.5 times the last. Too little lets a table memorise, and
# too much flattens every score.
PENALTIES = (0.002, 0.005, 0.013, 0.032, 0.08, 0.2, 0.5)
_FEW_ENTITIES, _FOR_FEW, _FOR_MANY = 5_000, 0.013, 0.08
# A graph of `_FACTS` facts gets `_EPOCHS` epochs, and a smaller one gets more. A table up to
# `_WIDTH` wide gets about `_RIVALS` sampled answers, and a wider one gets more.
_FACTS, _EPOCHS = 100_000, 17
_WIDTH, _RIVALS = 128, 512
_MOST_EPOCHS, _FEWEST_STEPS, _LARGEST_BATCH = 60, 10, 1_000
_RATE = 0.2
STAGE = "Learning to rank"


def suits_a_table(learner: Learner) -> bool:
    """Return whether the model is a plain ComplEx, and so can be trained as a `Table`.

    Only that model has no weights but a row for each entity and relation.
    """
    spec = learner.spec
    is_plain = not (spec.layers or spec.norm or spec.entity_radius)
    return spec.decoder == "complex" and is_plain and learner.pool.entity_features is None


def _rivals(width: int) -> int:
    """Return how many answers a step samples for each place of a fact.

    With the spare column for the true answer, they come to a multiple of 64.
    """
    more = max(width / _WIDTH, 1) ** (1 / 3)
    return 64 * round(_RIVALS * more / 64) - 1  # products run best on a round number of columns


@dataclass(eq=False)
class TablePlan:
    """The settings and the number of epochs with which to train a `Table`.

    `usual_penalty` is the penalty to try first. `seconds` collects the time of each epoch.
    """

    learner: Learner
    settings: Settings
    epochs: int
    usual_penalty: float
    seconds: list[float] = field(default_factory=list)

    @classmethod
    def of(cls, learner: Learner, facts: int, longer: float = 1) -> "TablePlan":
        """Return the plan for this number of facts, after checking that it fits in memory.

        `longer` multiplies the number of epochs, unless the options set that number.
        """
        options, width = learner.options, learner.spec.width
        batch_size = options.batch_size or min(math.ceil(facts / _FEWEST_STEPS), _LARGEST_BATCH)
        rate = options.learning_rate or _RATE
        settings = Settings(width, _rivals(width), batch_size, rate, options.seed)
        epochs = round(longer * min(_EPOCHS * (_FACTS / facts) ** 0.3, _MOST_EPOCHS))
        penalty = _FOR_FEW if len(learner.pool.entities) <= _FEW_ENTITIES else _FOR_MANY
        plan = cls(learner, settings, options.epochs or epochs, penalty)
        rows = min(batch_size, facts)
        device = checked_device(options.device)
        check_memory(plan.layout, 4 * rows, device, other_numbers=3 * rows * settings.rivals)
        return plan

    @property
    def layout(self) -> "models.Layout":
        """Return the layout of the learner's model on its pool, with no edges for messages."""
        return layout_of(self.learner.spec, self.learner.pool, self.learner.pool.triples[:0])

    def start(self, facts: Ids, penalty: float) -> Table:
        """Return a new, untrained table for these facts."""
        pool, device = self.learner.pool, checked_device(self.learner.options.device)
        table = Table(len(pool.entities), len(pool.relations), self.settings, penalty, device)
        table.learn_from(facts)
        return table

    def run(self, table: Table, epochs: int, after_epoch: Callable[[], None]) -> None:
        """Train the table for `epochs` more epochs. Raise an error if it diverges."""
        for _ in range(epochs):
            start = time.perf_counter()
            if not table.epoch():
                raise diverged(table.epochs, self.settings.learning_rate)
            self.seconds.append(time.perf_counter() - start)
            after_epoch()

    def trained(self, rows: Tensor, penalty: float, epochs: int) -> Trained:
        """Convert a table's rows into a network, and return it with its training settings."""
        layout, learner = self.layout, self.learner
        model = models.ReED(layout.architecture, layout.inputs).to(rows.device)
        write_into(model, rows)
        predictor = Predictor(model, learner.spec, learner.pool.entities, learner.pool.relations)
        choice = Choice("facts", 0, epochs, "ranking", penalty)
        return Trained(predictor, choice, statistics.median(self.seconds))

    def train(self, facts: Ids, penalty: float) -> Trained:
        """Train a new table on all the facts for all the epochs, with no validation."""
        table, tell = self.start(facts, penalty), self.learner.progress
        self.run(table, self.epochs, lambda: tell(STAGE, table.epochs, self.epochs))
        return self.trained(table.mean, penalty, self.epochs)
