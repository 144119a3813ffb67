"""Build the log for a pool of candidates, whose unseen triples really have no labels."""

from dataclasses import replace

import numpy as np

from ..core.errors import InputError, command, option
from ..core.graph import UNLABELLED, UNSURE, Graph, locate, subset
from ..core.merging import joined, refuse_overlap
from ..core.negatives import with_negatives
from ..core.options import CandidateOptions, learns_from_labels_alone
from ..core.randomness import Stream
from ..core.splits import Split, checked_split, cut_at_random, given_split, in_order, salt_for
from .drawn import Drawn
from .guards import pair_leak, with_pair_test
from .held_back import unused_threshold_share, unused_with
from .labels import has_label
from .log import Log, on_trust, on_word
from .question import under_draw

# A network has a row of weights per entity, and learns little from fewer labels per entity than
# this.
_LABELS_PER_ENTITY = 5


def _support_share(pool: Graph, options: CandidateOptions) -> tuple[float, dict[str, str]]:
    """Return the share of the labels that goes to the support, and the option that this ignores.

    The choice between `threshold_share` and `support_share` depends only on the options and on
    sizes, and so not on what any label says. The ignored option comes with the reason.
    """
    labels = int((pool.labels != UNLABELLED).sum())
    are_few = labels < min(_LABELS_PER_ENTITY * len(pool.entities), len(pool) / 3)
    places_boundary = options.objective == "pool" or (options.objective == "auto" and are_few)
    is_open = "support_share" not in options.model_fields_set and options.protocol == "standard"
    if places_boundary and is_open:
        return options.threshold_share, {}
    return options.support_share, unused_threshold_share()


def _without_labels(graph: Graph) -> Graph:
    """Return the graph with every triple marked unlabelled. Raise an error if any has a label."""
    if labelled := int(has_label(graph).sum()):
        raise InputError(
            f"{graph.name} is to be unlabelled, but {labelled:,} of its rows have labels; move "
            "those to the labelled file"
        )
    return replace(graph, labels=np.full(len(graph), UNLABELLED, np.int8))


def _together(graph: Graph, parts: list[Graph]) -> Graph:
    """Join the parts into one pool that has the graph's name and features.

    Features are stored in the order of the graph's names. So if the graph has features, a part with
    a new entity or relation raises an error.
    """
    names = None
    if graph.entity_features is not None or graph.relation_features is not None:
        names = graph.entities, graph.relations
    pool = joined(graph.name, parts, names)
    if (pool.triples < 0).any():
        raise InputError(
            f"the unlabelled triples use names that {graph.name} lacks, and so have no features; "
            "put them in that file with empty labels, and give the features for the whole file"
        )
    return replace(
        pool, entity_features=graph.entity_features, relation_features=graph.relation_features
    )


def given_pool(graph: Graph, candidates: Graph | None) -> Graph:
    """Return the labelled and the unlabelled triples as one pool, in the order of their names."""
    return in_order(_together(graph, [graph, _without_labels(candidates)]) if candidates else graph)


def given_log(graph: Graph, candidates: Graph | None, options: CandidateOptions) -> Log:
    """Return the log for labelled and unlabelled triples that come without a recorded draw.

    Only the user can vouch that the labelled triples are a uniform sample of both kinds together.
    """
    if candidates:
        refuse_overlap(candidates, graph, "a triple is labelled or unseen, not both; remove them")
    if not graph.negatives:
        raise InputError(
            f"{graph.name} has no false triple, so it cannot be a uniform sample of the "
            f"unlabelled ones; draw one with {command('sample')}, label it, and pass its record "
            f"with {option('draw')}"
        )
    pool = given_pool(graph, candidates)
    share, unused = _support_share(pool, options)
    split = given_split(pool, pool.labels != UNLABELLED, share, options.seed)
    labelled = len(pool) - len(split.unseen)
    description = (
        f"{graph.name}, {labelled:,} labelled triples and {len(split.unseen):,} unlabelled ones"
    )
    if candidates:
        description += f" from {candidates.name}"
    design = on_trust(options.assume_uniform, options.delta)
    unused |= unused_with(graph)
    return with_pair_test(
        Log(pool, description, split, design, pool.notes, unused, support_share=share)
    )


def background_of(graph: Graph, sample: Graph) -> Graph:
    """Return the graph's labelled triples that lie outside the sampled pool."""
    return subset(graph, (locate(graph, sample) < 0) & (graph.labels > UNLABELLED))


def with_background(graph: Graph, sample: Graph, options: CandidateOptions) -> tuple[Graph, Graph]:
    """Return the pool to learn on, and the background: the labelled triples outside the sample.

    The pool has the sample's rows, then the background's, then any generated false triples.
    """
    background = background_of(graph, sample)
    # False triples must be generated without the drawn labels, so hide those labels meanwhile.
    hidden = np.where(sample.labels == UNLABELLED, UNLABELLED, UNSURE).astype(np.int8)
    pool = _together(graph, [replace(sample, labels=hidden), background])
    if background.positives and not background.negatives:
        pool = with_negatives(pool, options.negatives, Stream(options.seed, "negatives"))
    labels = np.concatenate([sample.labels, pool.labels[len(sample) :]])
    return replace(pool, labels=labels), background


def drawn_log(graph: Graph, drawn: Drawn, options: CandidateOptions) -> Log:
    """Return the log of a recorded draw, for a model that is yet to be trained.

    The support is a part of the drawn triples, plus any labelled triples outside the sampled pool.
    """
    sample = drawn.pool
    pool, background = with_background(graph, sample, options)

    is_drawn, unused = sample.labels != UNLABELLED, unused_with(background)
    outside = np.arange(len(sample), len(pool))
    if len(background):
        share = 0 if learns_from_labels_alone(options) else options.threshold_share
        labelled = np.flatnonzero(is_drawn)
        salt = salt_for(labelled)
        set_aside, checked = cut_at_random(labelled, share, options.seed, salt)
        split = Split(np.append(set_aside, outside), checked, np.flatnonzero(~is_drawn), salt)
        split = checked_split(split, graph.name)
        unused["support_share"] = (
            f"the triples of {graph.name} outside the pool are all used for training"
        )
        if not share:
            unused["threshold_share"] = (
                "a model that learns from labels places its own boundary between true and false"
            )
    else:
        share, unused_share = _support_share(pool, options)
        unused |= unused_share
        split = given_split(pool, is_drawn, share, options.seed)
        unused["negatives"] = "the drawn triples are the only labelled ones"
    description = f"{sample.name}, {len(sample):,} triples of which {is_drawn.sum():,} were drawn"
    log = Log(
        pool,
        description,
        split,
        drawn.draw.design(),
        pool.notes,
        unused,
        is_refitted=share > 0,
        files=drawn.files,
        background=outside,
        support_share=None if len(background) else share,
    )
    log = under_draw(log, drawn, options)
    if not len(background):
        return log
    premise = on_word(f"the other triples of {graph.name} do not depend on the draw")
    return log.resting_on(premise).breached_by(pair_leak(log, background))
