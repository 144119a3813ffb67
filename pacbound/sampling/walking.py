"""Choose the batches of a draw for a precision: a small pilot, then the walk down the list."""

from dataclasses import replace

import numpy as np

from ..claims.draw import Draw, DrawnBatch
from ..claims.drawn import Drawn
from ..claims.kept_pool import ROW, SCORE, packed_numbers
from ..core.graph import UNLABELLED, UNSURE, Ids, Scores
from ..stats.walk import Walk
from ..stats.walk_planning import Planner, by_relation, fixed_rate, pilot_places, pilot_size

BUDGET, BATCH = 300, 50


def usual_size(draw: Draw) -> int:
    """Return the default size of the next batch.

    The batch after the pilot brings the total to 100 labels, or to the budget if that is less.
    """
    if (left := (draw.walk_plan.budget or 0) - draw.size) <= 0:
        return BATCH
    return min(left, 2 * BATCH - draw.size if draw.size <= BATCH else BATCH)


def labels_to_plan(draw: Draw, size: int) -> int:
    """Return how many more labels to plan the walk for, which is at least `size`.

    It is the rest of the budget. Once the budget is spent, it is half of the labels so far.
    """
    budget = draw.walk_plan.budget
    left = budget - draw.size if budget else BUDGET
    return max(size, left if left > 0 else draw.size // 2)


def planner_for(drawn: Drawn, precision: float, labels: int) -> Planner | None:
    """Return a planner for `labels` more labels, or None if the walk is at the end of the list.

    If the draw has no λ yet, the planner's walk gets the best one.
    """
    draw = drawn.draw
    walk = by_relation(drawn.walk(), drawn.spread(drawn.pool.triples[:, 1], 0))
    planner = Planner(walk, precision, draw.delta / draw.parts_of_delta, draw.size + labels)
    if not len(planner.ahead):
        return None
    if draw.walk_plan.bet:
        return planner
    return replace(planner, walk=replace(walk, bet=planner.best_bet(labels)))


def _continue_walk(
    draw: Draw, walk: Walk, rates: Scores, size: int, sheet: str, pilot: Ids | None = None
) -> DrawnBatch:
    """Return the next batch, by tossing the coins of the triples ahead until `size` are chosen.

    If the list ends before that, the last triples that were passed over fill the batch. The rows of
    `pilot` are added to it.
    """
    ahead = walk.ahead()
    is_chosen = draw.coins(len(draw.batches))[ahead] < rates
    count = np.searchsorted(np.cumsum(is_chosen), size) + 1 if size else 0
    ahead, rates, is_chosen = ahead[:count], rates[:count], is_chosen[:count]
    passed: Ids = np.append(walk.rows[walk.is_open[walk.rows]], ahead[~is_chosen])
    rows = np.append(ahead[is_chosen], passed[::-1])[:size]
    rows = rows if pilot is None else np.append(rows, pilot)
    # The rows are sorted by name, so that their order tells the labeller nothing of their scores.
    return DrawnBatch(
        size=len(rows),
        sheet=sheet,
        rows=tuple(np.sort(rows).tolist()),
        walked=packed_numbers(ahead, ROW),
        rates=packed_numbers(rates, SCORE),
    )


def with_first_batch(draw: Draw, size: int, sheet: str) -> Draw:
    """Return a new draw with its first batch: the pilot, and then a walk at a fixed rate.

    The walk gets whatever labels of the batch the pilot leaves. A batch that takes the whole budget
    has no pilot, since there are no later batches to plan.
    """
    precision, budget = draw.walk_plan.precision, draw.walk_plan.budget or BUDGET
    walk = draw.walk(np.full(draw.pool_size, UNLABELLED, np.int8), ~draw.is_left_out())
    count = min(size, pilot_size(budget)) if size < budget else 0
    shift = draw.order()[0] / draw.pool_size  # random, and independent of the walk's coins
    pilot = walk.ranked[pilot_places(len(walk.ranked), count, shift)]
    walk.labels[pilot] = UNSURE
    rate, bet = fixed_rate(len(walk.ranked), budget - count, precision)
    batch = _continue_walk(draw, walk, np.full(len(walk.ahead()), rate), size - count, sheet, pilot)
    return Draw.of(draw, batches=[batch]).with_goal(bet=bet if batch.walked else None)


def with_next_batch(drawn: Drawn, size: int, budget: int | None, sheet: str) -> Draw:
    """Return the draw with one more batch of the walk, at rates planned from the labels so far."""
    plan = drawn.draw.walk_plan
    draw = drawn.draw.with_goal(budget=budget or plan.budget or drawn.draw.size + BUDGET)
    labels = labels_to_plan(draw, size)
    planner = planner_for(drawn, plan.precision, labels)
    walk = planner.walk if planner else drawn.walk()
    batch = _continue_walk(
        draw, walk, planner.best_rates(labels) if planner else np.empty(0), size, sheet
    )
    return Draw.of(draw, batches=(*draw.batches, batch)).with_goal(bet=walk.bet)
