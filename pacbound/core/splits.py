"""The pool, and its uniform split into support, checked and unseen triples."""

from dataclasses import dataclass

import numpy as np

from .errors import InputError, option
from .graph import UNLABELLED, Graph, Ids, Mask, canonical_order, noted, subset
from .negatives import Negatives, with_negatives
from .randomness import Stream, salt_of

TRAIN_SHARE = 0.8


@dataclass(frozen=True, eq=False)
class Split:
    """Rows of a pool. `salt` went into the choice of the support, beside the seed."""

    support: Ids
    checked: Ids
    unseen: Ids
    salt: int = 0


def in_order(graph: Graph) -> Graph:
    return subset(graph, canonical_order(graph))


def labelled_pool(graph: Graph, negatives: Negatives, seed: int) -> tuple[Graph, str]:
    """The labelled triples in canonical order, and the words that say what they are.

    Where none is false, a false one is generated for each.
    """
    labelled = graph.labels > UNLABELLED
    if not graph.positives:
        raise InputError(f"{graph.name} has no true triple, so there is nothing to learn from")
    if not labelled.all():
        note = f"{int((~labelled).sum()):,} triples without a label are left out of the pool."
        graph = noted(graph, note)
    if graph.negatives:
        text = f"{graph.positives:,} true and {graph.negatives:,} false triples as given"
    else:
        graph = with_negatives(graph, negatives, Stream(seed, "negatives"))
        text = (
            f"{graph.positives:,} true and {graph.negatives:,} generated {negatives} false triples"
        )
    return in_order(subset(graph, graph.labels > UNLABELLED)), f"{graph.name}, {text}"


def cut(rows: Ids, share: float) -> tuple[Ids, Ids]:
    size = round(share * len(rows))
    return np.sort(rows[:size]), np.sort(rows[size:])


def salt_for(labelled: Ids) -> int:
    """Return a number that depends on which rows are labelled, to go into a cut beside the seed.

    By the seed alone, every sample would be cut at the same places in the order of its names, and
    its parts would be no uniform draws.
    """
    return salt_of(labelled.astype("<i8").tobytes())


def cut_at_random(rows: Ids, share: float, seed: int, salt: int = 0) -> tuple[Ids, Ids]:
    return cut(Stream(seed, "split", salt).shuffled(rows), share)


def checked_split(split: Split, name: str) -> Split:
    sizes = len(split.support), len(split.checked), len(split.unseen)
    if not all(sizes):
        raise InputError(
            f"{name} is too small: it splits into {sizes[0]} support, {sizes[1]} checked and "
            f"{sizes[2]} unseen triples, and each part needs at least one"
        )
    return split


def given_split(graph: Graph, in_train: Mask, support_share: float, seed: int) -> Split:
    """The training triples are given; only the support is drawn from among them."""
    labelled = np.flatnonzero(in_train)
    salt = salt_for(labelled)
    support, checked = cut_at_random(labelled, support_share, seed, salt)
    split = Split(support, checked, np.flatnonzero(~in_train), salt)
    return checked_split(split, graph.name)


def train_size_of(graph: Graph) -> int:
    """That of its given split, if it has one."""
    share = TRAIN_SHARE if graph.source.in_train is None else float(graph.source.in_train.mean())
    return round(share * len(graph))


def drawn_split(graph: Graph, support_share: float, seed: int) -> Split:
    """Depends on the pool's size and the seed alone, never on a label."""
    shuffled = Stream(seed, "split").shuffled(np.arange(len(graph)))
    train_size = train_size_of(graph)
    split = Split(*cut(shuffled[:train_size], support_share), np.sort(shuffled[train_size:]))
    return checked_split(split, graph.name)


def refuse_overlapping_parts(graph: Graph, asked: str | None = None) -> None:
    """Without the triples that it has twice, a split is no longer the published one."""
    if graph.source.overlap:
        raise InputError(
            f"{graph.source.overlap}, so its split cannot be kept; omit "
            f"{asked or option('keep_split')}, or remove them from one part"
        )
