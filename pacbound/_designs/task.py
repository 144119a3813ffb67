"""What is to be certified: a pool, its split, and the design that chose the checked triples."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from .._base.errors import InputError
from .._certificates.shift import clear_shift
from .._graphs.graph import FALSE, TRUE, Graph, Ids, Mask, fingerprint, translate
from .._graphs.splits import Split
from .._scorers.scorer import Scorer
from .design import Design, Unknown, UsersWord


@dataclass(frozen=True, eq=False)
class Task:
    """`unused` names the options that this task has no use for, each with the reason."""

    pool: Graph
    description: str
    split: Split
    design: Design
    notes: tuple[str, ...]
    unused: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def signs(self) -> Ids:
        """y: 1 for true, −1 for false, and 0 where no answer can count as right."""
        labels = self.pool.labels
        return np.select([labels == TRUE, labels == FALSE], [1, -1], 0)

    @cached_property
    def covered(self) -> Ids:
        """The rows that a certificate speaks of: the checked and the unseen ones."""
        return np.sort(np.concatenate([self.split.checked, self.split.unseen]))

    @cached_property
    def is_checked(self) -> Mask:
        """For each of the covered rows."""
        return np.isin(self.covered, self.split.checked)

    def over(self, entities: Sequence[str], relations: Sequence[str]) -> "Task":
        """The same task, with ids that are positions in a model's lists of names."""
        triples = translate(self.pool, entities, relations)
        if (triples < 0).any():
            raise InputError(f"{self.pool.name} has names that the model does not know")
        pool = replace(self.pool, entities=entities, relations=relations, triples=triples)
        return replace(self, pool=pool)


def data_fingerprint(task: Task) -> str:
    """Of the triples, their labels and any scores, and of which part each is in."""
    pool, parts = task.pool, np.zeros(len(task.pool))
    parts[task.split.checked], parts[task.split.unseen] = 1, 2
    scores = [] if pool.scores is None else [np.nan_to_num(pool.scores), np.isnan(pool.scores)]
    return fingerprint(pool, pool.labels, parts, *scores)


def after_shift_test(task: Task, model: Scorer | None) -> Task:
    """Where uniformity rests on the user's word, a clear shift overrules it.

    `model` must have seen no checked label, or its scores would differ in any split.
    """
    design = task.design
    if not isinstance(design, UsersWord):
        return task
    scores = None if model is None else model.score(task.pool)[task.covered]
    shift = clear_shift(task.is_checked, task.pool.triples[task.covered, 1], scores)
    if shift is None:
        return task
    reason = (
        f"the checked and the unseen triples differ clearly in their {shift}, so the checked ones "
        "are no uniform draw. Draw them with `pacbound sample`"
    )
    return replace(task, design=Unknown(design.delta, design.level, reason))
