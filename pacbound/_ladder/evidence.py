"""The sample to which the theorems apply, and a network's losses on it."""

import numpy as np

from .._base.records import Count, Delta, Positive, Record, Share
from .._designs.design import UNIFORM_DESIGNS
from .._designs.task import Task
from .._graphs.graph import Scores

THEOREM_DESIGNS = UNIFORM_DESIGNS


class Evidence(Record):
    """What the theorems need to know of a run, beside its weights.

    Attributes:
        train_size: m, the training triples outside the support.
        total_size: N, those and the unseen ones.
        margin: γ.
        margin_loss: L_γ on the m triples.
        train_error: L_0 on them.
        delta: The chance that a bound fails.
        independent_graph: The message-passing graph was built without them.
        uniform: They are a uniform draw, by pacbound's own split or on your word.

    Examples:
        >>> evidence = pacbound.train("generated", {"width": 4}, epochs=1).evidence
        >>> evidence.uniform, evidence.train_size < evidence.total_size
        (True, True)
    """

    train_size: Count
    total_size: Count
    margin: Positive
    margin_loss: Share
    train_error: Share
    delta: Delta
    independent_graph: bool
    uniform: bool


def evidence_of(task: Task, margins: Scores, margin: float, independent_graph: bool) -> Evidence:
    """From the network's margins on the whole pool. A tie or NaN is an error."""
    signed = (margins * task.signs)[task.split.checked]
    return Evidence(
        train_size=len(signed),
        total_size=len(task.covered),
        margin=margin,
        margin_loss=float(np.mean(~(signed > margin))),
        train_error=float(np.mean(~(signed > 0))),
        delta=task.level_for_any_model,
        independent_graph=independent_graph,
        uniform=task.why_unproven(THEOREM_DESIGNS) is None,
    )
