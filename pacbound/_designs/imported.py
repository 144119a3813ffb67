"""The pool and the split of a model that was trained elsewhere."""

from dataclasses import replace

import numpy as np

from .._base.errors import InputError
from .._certificates.rounds import single_look
from .._graphs.graph import FALSE, UNLABELLED, Graph, locate, noted, subset, with_source
from .._graphs.merging import joined
from .._graphs.negatives import with_negatives
from .._graphs.randomness import Stream
from .._graphs.splits import TRAIN_SHARE, Split, cut_at_random, in_order, labelled_pool
from .._settings.options import TrainOptions
from .design import Design, Unknown, on_trust
from .guards import after_shift_test
from .labelled import unused_with
from .task import Task
from .training_data import check_names

_GIVEN_SPLIT = (
    "nothing shows that the training triples are a uniform draw. A published split seldom is, and "
    "PyKEEN's own split() is not, since it keeps every entity in training. If yours is, pass "
    "assume_uniform=True"
)
_NO_SPLIT = (
    "nothing says which triples the model was trained on, so pacbound drew a split, and the "
    "measured gap says nothing of unseen triples. Pass its training triples as training"
)


def with_training(graph: Graph, training: Graph) -> Graph:
    """All triples of both, marked by whether the model learnt from them."""
    graph = noted(graph, *check_names(training, graph))
    held_back = subset(graph, locate(graph, training) < 0)
    whole = joined(graph.name, [training, held_back])
    return with_source(whole, in_train=np.arange(len(whole)) < len(training))


def _half_made_false(graph: Graph, options: TrainOptions) -> tuple[Graph, str]:
    """False triples take the places of facts, and keep those places in the split.

    Which places is decided without the split, so a uniform draw of facts is one of the pool too.
    Added beside their facts, they would be drawn in pairs.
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


def imported_task(graph: Graph, options: TrainOptions) -> Task:
    if graph.negatives or not graph.positives:
        pool, description = labelled_pool(graph, options.negatives, options.seed)
    else:
        pool, description = _half_made_false(graph, options)
    rows, in_train = np.arange(len(pool)), pool.source.in_train
    design: Design
    if in_train is None or in_train.all():
        training, unseen = cut_at_random(rows, TRAIN_SHARE, options.seed)
        design = Unknown(single_look(options.delta), _NO_SPLIT)
    else:
        training, unseen = rows[in_train], rows[~in_train]
        design = on_trust(options.assume_uniform, options.delta, _GIVEN_SPLIT)
    if not len(training) or not len(unseen):
        raise InputError(f"{graph.name} is too small to split: it has {len(pool)} triples")
    split = Split(rows[:0], training, unseen)
    task = Task(pool, description, split, design, pool.notes, unused_with(graph))
    return replace(after_shift_test(task, model=None), files=graph.source.files)
