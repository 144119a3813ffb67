"""Training without labels: to rank a graph's facts, or to tell the pool from its corruptions."""

import math
from collections.abc import Iterator
from dataclasses import replace

from ..core.graph import Ids
from ..core.model_spec import ModelSpec
from ..core.network import models
from .learner import Choice, Learner, Trained
from .loop import Recipe, fit
from .losses import Loss, PoolLoss
from .predictor import Predictor
from .ranking_loss import RankingLoss, Sides, check_room
from .table_plan import PENALTIES, TablePlan, suits_a_table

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


def _trained(
    learner: Learner, loss: Loss[Ids], rows: Ids, recipe: Recipe, choice: Choice
) -> Trained:
    """Train the loss's model to the end with progress reports, and return it as a `Trained`."""
    stage = "Learning to rank" if choice.objective == "ranking" else "Learning from the pool"
    seconds = fit(
        loss,
        rows,
        recipe,
        learner.spec,
        lambda epoch: learner.progress(stage, epoch, recipe.epochs),
    )
    predictor = Predictor(loss.model, learner.spec, learner.pool.entities, learner.pool.relations)
    return Trained(predictor, replace(choice, epochs=recipe.epochs), seconds)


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
    return _trained(learner, loss, sides.queries, recipe, choice)


def trained_on_pool(learner: Learner, triples: Ids, weight_decay: float) -> Trained:
    """Train a network to tell `triples` from corruptions of them.

    `triples` are the pool's, and any facts from outside it. The encoder passes its messages along
    them too.
    """
    choice = Choice("pool", 0, objective="pool", strength=weight_decay)
    recipe = replace(learner.recipe(len(triples), choice, _POOL_STEPS), cools=True)
    model = learner.network(learner.limited_edges(triples), recipe, len(triples))
    loss = PoolLoss(model, weight_decay, learner.options.seed)
    return _trained(learner, loss, triples, recipe, choice)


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
    """Yield a network that is trained on the unlabelled triples, for each weight decay."""
    for decay in POOL_DECAYS:
        yield trained_on_pool(learner, triples, decay)
