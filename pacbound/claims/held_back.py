"""Build the log for fully labelled data, where the unseen triples' labels are only held back."""

from dataclasses import replace

import numpy as np

from ..core.errors import InputError, option, shown
from ..core.graph import FALSE, TRUE, UNLABELLED, Graph, locate, noted, subset, with_source
from ..core.merging import joined
from ..core.negatives import with_negatives
from ..core.options import LearningOptions
from ..core.randomness import Stream
from ..core.splits import (
    TRAIN_SHARE,
    Split,
    cut_at_random,
    drawn_split,
    given_split,
    in_order,
    labelled_pool,
    refuse_overlapping_parts,
    train_size_of,
)
from .guards import after_label_test, after_shift_test, check_names, with_pair_test
from .log import Design, Log, on_trust, own_draw
from .reasons import Code, Reason


def kept_design(graph: Graph, options: LearningOptions) -> Design:
    """Return the design for keeping the data's own split, which only the user can call uniform.

    If the false triples are generated, the split is not uniform whatever the user says.
    """
    if not graph.negatives:
        return on_trust(False, options.delta, Reason(Code.GENERATED_IN_PAIRS))
    return on_trust(options.assume_uniform, options.delta, Reason(Code.PUBLISHED_SPLIT))


def keeps_split(options: LearningOptions) -> bool:
    """Return whether to keep the data's own split. By default, only the paper's protocol does."""
    return options.protocol == "paper" if options.keep_split is None else options.keep_split


def unused_with(graph: Graph) -> dict[str, str]:
    """Return `negatives` as an unused option, with the reason, if the graph has false triples."""
    return {"negatives": f"{graph.name} has false triples of its own"} if graph.negatives else {}


def unused_threshold_share() -> dict[str, str]:
    """Return `threshold_share` as an unused option, with the reason."""
    return {"threshold_share": f"{option('support_share')} divides the labels here"}


def labelled_log(graph: Graph, options: LearningOptions) -> Log:
    """Return the log for a labelled graph, with its own split or with one that pacbound draws."""
    if options.keep_split:
        refuse_overlapping_parts(graph)
    pool, description = labelled_pool(graph, options.negatives, options.seed)
    in_train = pool.source.in_train
    if in_train is not None and keeps_split(options):
        split = given_split(pool, in_train, options.support_share, options.seed)
        design = kept_design(graph, options)
        note = "The given split was kept."
    elif options.keep_split:
        raise InputError(
            f"{graph.name} has no split to keep; omit {option('keep_split')}, or give a folder "
            "of train.txt and test.txt"
        )
    else:
        split = drawn_split(pool, options.support_share, options.seed)
        design = own_draw(options.delta)
        note = f"pacbound drew the split uniformly, from seed {options.seed}"
        if in_train is not None:
            note += ", with the sizes of the given one; --keep-split uses the given split itself"
        note += "."
    log = Log(pool, description, split, design, (*pool.notes, note), unused_with(graph))
    return with_pair_test(log)


def paper_log(graph: Graph, options: LearningOptions) -> Log:
    """Return the log for the paper's protocol, which sets no support aside.

    A given split keeps its rows in the order of their files, provided that every triple has a label
    and some are false.
    """
    pool, description = labelled_pool(graph, options.negatives, options.seed)
    unused = {
        **unused_with(graph),
        "support_share": "the paper's protocol sets no training triples aside",
    }
    is_whole = graph.negatives > 0 and bool((graph.labels > UNLABELLED).all())
    given = None if options.keep_split is False else pool.source.in_train
    if is_whole and given is not None:
        pool, order = graph, np.arange(len(graph))
    else:
        order = Stream(options.seed, "split").shuffled(np.arange(len(pool)))
    if pool.source.in_train is None:
        unused["keep_split"] = f"{graph.name} has no split to keep"
    if given is None or pool.source.in_train is None:
        in_train = np.arange(len(pool)) < train_size_of(pool)
        design = own_draw(options.delta)
    else:
        in_train = pool.source.in_train[order]
        design = kept_design(graph, options)
    if in_train.all() or not in_train.any():
        raise InputError(f"{graph.name} is too small to split: it has {len(pool)} triples")
    split = Split(support=order[:0], checked=order[in_train], unseen=order[~in_train])
    note = "The paper's protocol builds its graph from training triples, which the theorems forbid."
    return Log(pool, description, split, design, (*pool.notes, note), unused)


def with_training(graph: Graph, training: Graph) -> Graph:
    """Return the triples of both graphs as one, with the training triples marked as such.

    A training triple without a label of its own takes the one that it has in `graph`.
    """
    graph, places = noted(graph, *check_names(training, graph)), locate(training, graph)
    in_data = np.where(places >= 0, graph.labels[places], training.labels)
    is_own = (training.labels > UNLABELLED) & training.source.has_labels
    if len(rows := np.flatnonzero(is_own & (in_data > UNLABELLED) & (in_data != training.labels))):
        raise InputError(
            f"a triple must have one label, but {len(rows):,} training triples have another in "
            f"{graph.name}, first {shown(training.names(rows[:1])[0])}; correct one of the two, "
            "or give the training triples without labels"
        )
    training = replace(training, labels=np.where(is_own, training.labels, in_data))
    if graph.source.in_train is not None:
        # A model that learns from facts alone does not list the false triples of its part.
        facts = np.flatnonzero(graph.source.in_train & (graph.labels == TRUE))
        if graph.negatives and np.array_equal(np.sort(places), facts):
            return graph
    held_back = subset(graph, locate(graph, training) < 0)
    whole = joined(graph.name, [training, held_back])
    return with_source(whole, in_train=np.arange(len(whole)) < len(training))


def _half_made_false(graph: Graph, options: LearningOptions) -> tuple[Graph, str]:
    """Return the pool with up to half of its facts replaced by false triples, and a description.

    Each false triple takes a fact's place in the split. The places are chosen without looking at
    the split, so a uniform draw of the facts is also a uniform draw of the new pool. If false
    triples were added beside their facts instead, the two would be drawn in pairs.
    """
    facts = in_order(subset(graph, graph.labels > UNLABELLED))
    stream = Stream(options.seed, "negatives")
    made = with_negatives(facts, options.negatives, stream)
    false = made.triples[stream.shuffled(np.arange(len(facts), len(made)))][: len(facts) // 2]
    places = stream.shuffled(np.arange(len(facts)))[: len(false)]
    triples, labels = facts.triples.copy(), facts.labels.copy()
    triples[places], labels[places] = false, FALSE
    text = (
        f"{graph.name}, {len(facts) - len(false):,} true triples, and {len(false):,} generated "
        f"{options.negatives} false ones in place of the others"
    )
    return replace(facts, triples=triples, labels=labels), text


def imported_log(graph: Graph, options: LearningOptions) -> Log:
    """Return the log for an imported model, with its training triples as the checked ones."""
    if graph.negatives or not graph.positives:
        pool, description = labelled_pool(graph, options.negatives, options.seed)
    else:
        pool, description = _half_made_false(graph, options)
    rows, in_train = np.arange(len(pool)), pool.source.in_train
    if in_train is None or in_train.all():
        training, unseen = cut_at_random(rows, TRAIN_SHARE, options.seed)
        design = on_trust(False, options.delta, Reason(Code.UNKNOWN_TRAINING_TRIPLES))
    else:
        training, unseen = rows[in_train], rows[~in_train]
        design = on_trust(options.assume_uniform, options.delta, Reason(Code.IMPORTED_SPLIT))
    if not len(training) or not len(unseen):
        raise InputError(f"{graph.name} is too small to split: it has {len(pool)} triples")
    split = Split(rows[:0], training, unseen)
    log = Log(pool, description, split, design, pool.notes, unused_with(graph))
    return replace(after_label_test(after_shift_test(log, None)), files=graph.source.files)
