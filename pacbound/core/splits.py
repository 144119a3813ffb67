"""Building the pool, and splitting it uniformly into support, checked and unseen triples."""

from dataclasses import dataclass

import numpy as np

from .errors import InputError, option
from .graph import UNLABELLED, Graph, Ids, Mask, canonical_order, noted, subset
from .negatives import Negatives, with_negatives
from .randomness import Stream, salt_of

TRAIN_SHARE = 0.8


@dataclass(frozen=True, eq=False)
class Split:
    """The rows of a pool that are support, checked and unseen triples.

    `salt` is the number that was combined with the seed to choose the support.
    """

    support: Ids
    checked: Ids
    unseen: Ids
    salt: int = 0


def in_order(graph: Graph) -> Graph:
    """Return the graph with its rows sorted by name, in the canonical order."""
    return subset(graph, canonical_order(graph))


def labelled_pool(graph: Graph, negatives: Negatives, seed: int) -> tuple[Graph, str]:
    """Return the labelled triples in canonical order, and a description of them in words.

    If no triple is labelled false, a false one is generated for each true one.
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
    """Return the first `share` of the rows and the rest, each sorted."""
    size = round(share * len(rows))
    return np.sort(rows[:size]), np.sort(rows[size:])


def salt_for(labelled: Ids) -> int:
    """Return a checksum of which rows are labelled, to combine with the seed when splitting them.

    With the seed alone, every sample would be split at the same positions in its order by name, and
    its parts would not be uniform draws.
    """
    return salt_of(labelled.astype("<i8").tobytes())


def cut_at_random(rows: Ids, share: float, seed: int, salt: int = 0) -> tuple[Ids, Ids]:
    """Return a random `share` of the rows and the rest, each sorted."""
    return cut(Stream(seed, "split", salt).shuffled(rows), share)


def checked_split(split: Split, name: str) -> Split:
    """Return the split, or raise an error if one of its three parts is empty."""
    sizes = len(split.support), len(split.checked), len(split.unseen)
    if not all(sizes):
        raise InputError(
            f"{name} is too small: it splits into {sizes[0]} triples to learn from, {sizes[1]} to "
            f"check and {sizes[2]} unseen ones, and each part needs at least one"
        )
    return split


def given_split(graph: Graph, in_train: Mask, support_share: float, seed: int) -> Split:
    """Return a split that keeps the given training triples, and draws the support from them."""
    labelled = np.flatnonzero(in_train)
    salt = salt_for(labelled)
    support, checked = cut_at_random(labelled, support_share, seed, salt)
    split = Split(support, checked, np.flatnonzero(~in_train), salt)
    return checked_split(split, graph.name)


def train_size_of(graph: Graph) -> int:
    """Return the number of training triples: as in the graph's own split, or else the default."""
    share = TRAIN_SHARE if graph.source.in_train is None else float(graph.source.in_train.mean())
    return round(share * len(graph))


def drawn_split(graph: Graph, support_share: float, seed: int) -> Split:
    """Return a uniformly random split of the pool.

    It depends only on the parts' sizes and the seed, never on a label.
    """
    shuffled = Stream(seed, "split").shuffled(np.arange(len(graph)))
    train_size = train_size_of(graph)
    split = Split(*cut(shuffled[:train_size], support_share), np.sort(shuffled[train_size:]))
    return checked_split(split, graph.name)


def refuse_overlapping_parts(graph: Graph, asked: str | None = None) -> None:
    """Raise an error if the graph's published split has a triple in two parts.

    Such repeats are dropped in reading, and without them the split is not the published one.
    `asked` is the option that asked to keep the split, as the message should spell it.
    """
    if graph.source.overlap:
        raise InputError(
            f"{graph.source.overlap}, so its split cannot be kept; omit "
            f"{asked or option('keep_split')}, or remove them from one part"
        )
