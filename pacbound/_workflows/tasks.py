"""What is to be certified: a pool, its split, and why the checked triples count as uniform."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from .._base.errors import InputError
from .._certificates.shift import clear_shift
from .._graphs.graph import FALSE, TRUE, UNLABELLED, Graph, Ids, Mask, Scores, translate
from .._graphs.randomness import Stream
from .._graphs.splits import TRAIN_SHARE, Split, drawn_split, given_split, labelled_pool
from .settings import TrainOptions

_WITHHELD = (
    "nothing shows that the checked triples are a uniform draw from the pool. Draw them with "
    "`pacbound sample`, or give your word with --assume-uniform"
)


@dataclass(frozen=True)
class Basis:
    """Limits are computed at `level` and hold with probability 1 − `delta`.

    The two differ where a draw has several rounds. `withheld` says why there is no guarantee.
    """

    source: Literal["drawn", "recorded", "assumed", "unknown"]
    level: float
    delta: float
    withheld: str | None = None

    @classmethod
    def on_trust(cls, assume_uniform: bool, delta: float) -> "Basis":
        if assume_uniform:
            return cls("assumed", delta, delta)
        return cls("unknown", delta, delta, _WITHHELD)

    @property
    def is_uniform(self) -> bool:
        return self.withheld is None


@dataclass(frozen=True, eq=False)
class Task:
    pool: Graph
    description: str
    split: Split
    basis: Basis
    notes: tuple[str, ...]

    @property
    def signs(self) -> NDArray[np.int64]:
        """y: 1 for true, −1 for false, and 0 where no answer can count as right."""
        return (self.pool.labels == TRUE).astype(np.int64) - (self.pool.labels == FALSE)

    @cached_property
    def covered(self) -> tuple[Ids, Mask]:
        """The checked and unseen rows together, and which of them are checked."""
        rows = np.sort(np.concatenate([self.split.checked, self.split.unseen]))
        return rows, np.isin(rows, self.split.checked)

    def over(self, entities: Sequence[str], relations: Sequence[str]) -> "Task":
        """The same task, with ids that are positions in a model's lists of names."""
        triples = translate(self.pool, entities, relations)
        if (triples < 0).any():
            raise InputError(f"{self.pool.name} has names that the model does not know")
        return replace(
            self, pool=replace(self.pool, entities=entities, relations=relations, triples=triples)
        )


def after_shift_test(task: Task, scores: Scores | None) -> Task:
    """Where uniformity rests on the user's word, a clear shift overrules it."""
    if task.basis.source != "assumed":
        return task
    rows, is_checked = task.covered
    shift = clear_shift(
        is_checked, task.pool.triples[rows, 1], None if scores is None else scores[rows]
    )
    if shift is None:
        return task
    reason = (
        f"the checked and the unseen triples differ clearly in their {shift}, so the checked ones "
        "are no uniform draw. Draw them with `pacbound sample`"
    )
    return replace(task, basis=replace(task.basis, withheld=reason))


def labelled_task(graph: Graph, options: TrainOptions) -> Task:
    """Every triple has a label, so the unseen ones are merely held back."""
    pool, description = labelled_pool(graph, options.negatives, options.seed)
    keeps = options.keep_split or (options.protocol == "paper" and pool._in_train is not None)
    if not keeps:
        split = drawn_split(pool, options.support_share, options.seed)
        note = f"pacbound drew the split uniformly, from seed {options.seed}"
        given = ", with the sizes of the given one; --keep-split uses that." * (
            pool._in_train is not None
        )
        basis = Basis("drawn", options.delta, options.delta)
        return Task(pool, description, split, basis, (*pool.notes, note + (given or ".")))
    if pool._in_train is None:
        raise InputError(
            f"{graph.name} has no split to keep; omit --keep-split, or give a folder of "
            "train.txt and test.txt"
        )
    split = given_split(pool, pool._in_train, options.support_share, options.seed)
    basis = Basis.on_trust(options.assume_uniform, options.delta)
    if basis.withheld:
        reason = (
            "a published split is seldom a uniform draw. Omit --keep-split, or give your word "
            "with --assume-uniform"
        )
        basis = replace(basis, withheld=reason)
    return Task(pool, description, split, basis, (*pool.notes, "The given split was kept."))


def paper_edges(facts: Ids) -> Ids:
    """The paper's graph is the first half of the true training triples."""
    return facts[: len(facts) // 2]


def paper_task(graph: Graph, options: TrainOptions) -> Task:
    """No support is set aside, and a given split keeps its rows in the order of their files."""
    pool, description = labelled_pool(graph, options.negatives, options.seed)
    if graph._in_train is not None and graph.negatives and (graph.labels > UNLABELLED).all():
        pool, order = graph, np.arange(len(graph))
    else:
        order = Stream(options.seed, "split").shuffled(np.arange(len(pool)))
    if pool._in_train is None:
        in_train = np.arange(len(pool)) < round(TRAIN_SHARE * len(pool))
        basis = Basis("drawn", options.delta, options.delta)
    else:
        in_train = pool._in_train[order]
        basis = Basis.on_trust(options.assume_uniform, options.delta)
    if in_train.all() or not in_train.any():
        raise InputError(f"{graph.name} is too small to split: it has {len(pool)} triples")
    split = Split(order[:0], order[in_train], order[~in_train])
    note = "The paper's protocol builds its graph from training triples: with layers, no guarantee."
    return Task(pool, description, split, basis, (*pool.notes, note))
