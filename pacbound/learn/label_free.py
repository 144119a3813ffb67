"""Training without labels: to rank a graph's facts, or to tell the pool from its corruptions."""

import math
from collections.abc import Iterator
from dataclasses import replace

from ..core.graph import Ids
from ..core.model_spec import ModelSpec
from ..core.network import models
from .learner import Choice, Learner, Trained
from .loop import Recipe, Training
from .losses import PoolLoss
from .ranking_loss import RankingLoss, Sides, check_room
from .table_plan import PENALTIES, STAGE, TablePlan, suits_a_table

# The model that is trained to rank if the user names none.
RANKER = ModelSpec(encoder="none", decoder="complex", width=128)
# The penalties and weight decays to choose from. Too much of either flattens every score, at a
# point that varies with the graph. TD decoders get smaller penalties, since a distance grows more
# slowly with its embeddings than a product does.
RANKING_PENALTIES = {"sm": (0.06, 0.02), "td": (0.01, 0.002)}
POOL_DECAYS = (4.0, 2.0, 8.0)

_MOST_QUERIES_PER_STEP = 4096
_FEWEST_RANKING_EPOCHS, _QUERIES_IN_ALL = 3, 2_000_000
_POOL_STEPS = 100


def trained_to_rank(
    learner: Learner,
    facts: Ids,
    penalty: float,
    most_epochs: int = 14,
    steps_per_epoch: int = 12,
    longer: float = 1,
) -> Trained:
    """Train a network of any architecture to rank the facts.

    A large graph gets fewer epochs, and more steps in each. `longer` multiplies the number of
    epochs, unless the options set that number.
    """
    options, sides = learner.options, Sides(facts, len(learner.pool.entities))
    queries = len(sides.queries)
    epochs = min(max(_QUERIES_IN_ALL // queries, _FEWEST_RANKING_EPOCHS), most_epochs)
    per_step = min(math.ceil(queries / steps_per_epoch), _MOST_QUERIES_PER_STEP)
    recipe = Recipe(
        options.epochs or round(longer * epochs),
        options.learning_rate or (0.02 if learner.spec.layers else 0.05),
        options.batch_size or per_step,
        options.seed,
        cools=True,
    )
    model = learner.network(learner.limited_edges(facts), recipe, len(facts))
    check_room(model, sides, recipe)
    loss = RankingLoss(model, sides, penalty, options.seed)
    choice = Choice("facts", 0, objective="ranking", strength=penalty)
    return learner.finish(Training(loss, sides.queries, recipe, learner.spec), choice, STAGE)


def rankers(learner: Learner, facts: Ids) -> Iterator[Trained]:
    """Yield a network that is trained to rank the facts, for each of two penalties."""
    if not learner.spec.model_fields_set:
        learner = replace(learner, spec=RANKER)
    if suits_a_table(learner):
        plan = TablePlan.of(learner, len(facts))
        usual = PENALTIES.index(plan.usual_penalty)
        return (plan.train(facts, penalty) for penalty in PENALTIES[usual : usual + 2])
    penalties = RANKING_PENALTIES[models.DECODERS[learner.spec.decoder].family]
    return (trained_to_rank(learner, facts, penalty) for penalty in penalties)


def pool_learners(learner: Learner, triples: Ids) -> Iterator[Trained]:
    """Yield a network that tells `triples` from corruptions of them, for each weight decay.

    `triples` are the pool's, and any facts from outside it. The encoder passes its messages along
    them too.
    """
    for decay in POOL_DECAYS:
        choice = Choice("pool", 0, objective="pool", strength=decay)
        recipe = replace(learner.recipe(len(triples), choice, _POOL_STEPS), cools=True)
        model = learner.network(learner.limited_edges(triples), recipe, len(triples))
        loss = PoolLoss(model, decay, learner.options.seed)
        training = Training(loss, triples, recipe, learner.spec)
        yield learner.finish(training, choice, "Learning from the pool")
