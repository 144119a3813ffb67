"""Separate the facts on which a ranking is checked from those that its model learns from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..core.errors import InputError, option
from ..core.graph import TRUE, Graph, Ids, fingerprint, noted, subset, translate
from ..core.merging import joined
from ..core.options import RankingPace, TriedOptions
from ..core.splits import TRAIN_SHARE, Split, cut_at_random, in_order, refuse_overlapping_parts
from ..readers.reading import as_graph
from .guards import after_parts_test, check_names, refuse_marked, refuse_trained, spelt_alike
from .log import Design, Log, on_trust, on_word, tries_premise
from .reasons import Code, Reason

# Each checked fact is ranked against every entity, which is slow. Checking more facts than this
# would narrow a limit on the MRR by less than 0.005.
MOST_CHECKED = 20_000
_SOURCE = (
    "The limits are on the true facts that the model did not learn from, among the same entities. "
    "The checked facts are a uniform draw from those, and count among them."
)
_TYPICAL = on_word(
    "the data are a uniform sample of all true facts",
    after="The facts that a graph lacks are often harder than those that it has.",
)
_UNTUNED = on_word(
    "the model was neither trained nor tuned on the checked facts",
    after="A model counts as tuned on its validation part.",
)
_SEEN = "the model has seen them, so take them out of the checked facts"


@dataclass(frozen=True, eq=False)
class HeldFacts:
    """The training and checked facts of a ranking task.

    The log's support holds the training facts. Its unseen rows are only used to filter the ranks.
    `factory` is PyKEEN's triples factory, if the training facts came in one.
    """

    log: Log
    factory: Any = None

    def ids(self, entities: Sequence[str], relations: Sequence[str]) -> tuple[Ids, Ids, Ids]:
        """Return the training facts, the checked facts and all facts, in a model's ids.

        A name that the model does not know has the id −1. A fact with such a name stays among the
        checked facts, but is dropped from the other two arrays.
        """
        ids, split = translate(self.log.pool, entities, relations), self.log.split
        training = ids[split.support]
        return (
            training[(training >= 0).all(axis=1)],
            ids[split.checked],
            ids[(ids >= 0).all(axis=1)],
        )

    def training_checksum(self) -> int:
        """Return a checksum of the training facts, in nine digits so that spreadsheets keep it."""
        digest = fingerprint(subset(self.log.pool, self.log.split.support))
        return 10**8 + int(digest, 16) % (9 * 10**8)


def _is_factory(data: object) -> bool:
    """Return whether the object looks like a PyKEEN triples factory."""
    return hasattr(data, "mapped_triples")


def facts_of(data: Any, name: str | None = None) -> Graph:
    """Return the true triples of any data that `read_graph` accepts, which must have some."""
    graph = as_graph(data)
    if name:
        graph = replace(graph, name=name)
    if not graph.positives:
        raise InputError(f"{graph.name} has no true triple, so there is nothing to rank")
    if others := len(graph) - graph.positives:
        graph = noted(graph, f"{others:,} triples that are not labelled true are left out.")
    return subset(graph, graph.labels == TRUE)


def _task(pool: Graph, split: Split, design: Design, options: TriedOptions) -> Log:
    """Return the log of a ranking task, with the assumptions that every such task has."""
    description = f"{pool.name}, {len(split.checked):,} checked facts"
    if len(split.support):
        description += f" beside {len(split.support):,} for training"
    log = Log(pool, description, split, design, pool.notes, tries=options.tries)
    premises = _TYPICAL, tries_premise(options.tries, "model and seed")
    return replace(log, sampling=_SOURCE, premises=premises, files=pool.source.files)


def _drawn_split(pool: Graph, seed: int) -> Split:
    """Split the pool at random into training and checked rows, capping the number checked."""
    rows = np.arange(len(pool))
    size = max(round(TRAIN_SHARE * len(pool)), len(pool) - MOST_CHECKED)
    return Split(*cut_at_random(rows, size / len(pool), seed), rows[:0])


def published_split(pool: Graph, pace: RankingPace) -> Split:
    """Return the data's own split, with the training part as the support.

    If `pace.split` is set, the test part is checked and the validation part becomes the unseen
    rows. Otherwise everything outside the training part is checked.
    """
    in_train, is_tuned_on = pool.source.in_train, pool.source.in_validation
    asked = option("split", "test") if pace.split else option("keep_split")
    if in_train is None:
        raise InputError(f"{pool.name} has no split to keep; omit {asked}")
    refuse_overlapping_parts(pool, asked)
    if not pace.split:
        is_tuned_on = np.zeros(len(pool), bool)
    elif is_tuned_on is None:
        raise InputError(
            f"{pool.name} has no test part; add one, or check its validation part with "
            f"{option('keep_split', True)} in place of {asked}"
        )
    support, checked = np.flatnonzero(in_train), np.flatnonzero(~in_train & ~is_tuned_on)
    return Split(support, checked, np.flatnonzero(is_tuned_on))


def own_split(graph: Graph, options: TriedOptions, pace: RankingPace) -> HeldFacts:
    """Split the facts for a model that pacbound is to train.

    If a published test part is checked, the log's unseen rows are the published validation part.
    """
    pool = in_order(graph)
    if pace.split or pace.keep_split:
        split, doubt = published_split(pool, pace), Reason(Code.GIVEN_CHECKED_FACTS)
    else:
        split, doubt = _drawn_split(pool, pace.seed), Reason(Code.FACTS_BEYOND_THE_DATA)
        held = f"{len(split.checked):,} facts, drawn uniformly"
        pool = noted(pool, f"pacbound held back {held} from seed {pace.seed}.")
    if not len(split.support) or not len(split.checked):
        raise InputError(f"{pool.name} is too small to split: it has {len(pool)} facts")
    design = on_trust(options.assume_uniform, options.delta, doubt)
    log = _task(pool, split, design, options)
    return HeldFacts(after_parts_test(log) if pace.split or pace.keep_split else log)


def checked_facts_log(
    checked: Graph, training: Graph | None, others: Graph | None, options: TriedOptions
) -> Log:
    """Return the log for checking the ranking of a model that is already trained.

    The checked facts come first in the pool, and keep their order. `others` only filter the ranks.
    """
    refuse_marked(checked, "take them out of the checked facts")
    if training is not None:
        checked = noted(checked, *check_names(*spelt_alike(training, checked)))
        refuse_trained(checked, training, _SEEN)
    parts = [part for part in (checked, training, others) if part is not None]
    pool = joined(checked.name, parts)
    rows = np.split(np.arange(len(pool)), np.cumsum([len(checked), len(training or ())]))
    design = on_trust(options.assume_uniform, options.delta, Reason(Code.GIVEN_CHECKED_FACTS))
    log = _task(pool, Split(rows[1], rows[0], rows[2]), design, options).resting_on(_UNTUNED)
    unused = dict.fromkeys(RankingPace.model_fields, "nothing is trained")
    if others is not None:  # the checked facts are a published test part in any case
        del unused["split"]
    return replace(log, unused=unused)


def for_given_model(data: Any, training: Any, options: TriedOptions) -> HeldFacts:
    """Return the checked and the training facts for a model that is already trained.

    `data` is a PyKEEN dataset, a published split, or the checked facts with `training` beside them.
    The parts of a dataset or a split are tested for signs that they are not a uniform draw.
    """
    held = _given_facts(data, training, options)
    if training is not None and not hasattr(data, "testing"):
        return held
    log, split = after_parts_test(held.log), held.log.split
    if isinstance(data, list | tuple) and len(split.checked) > len(split.support):
        log = log.breached_by(Reason(Code.PARTS_SWAPPED, {"option": option("training")}))
    return replace(held, log=log)


def _given_facts(data: Any, training: Any, options: TriedOptions) -> HeldFacts:
    """Read the facts for `for_given_model`, without testing whether the split is uniform."""
    if hasattr(data, "testing") and training is None:
        name, validation = type(data).__name__, data.validation
        checked, learnt = (
            facts_of(data.testing, name),
            facts_of(data.training, f"{name}'s training"),
        )
        others = None if validation is None else facts_of(validation)
        return HeldFacts(checked_facts_log(checked, learnt, others, options), data.training)
    graph = facts_of(getattr(data, "testing", data))
    if training is not None:
        log = checked_facts_log(graph, facts_of(training), None, options)
        return HeldFacts(log, training if _is_factory(training) else None)
    in_train = graph.source.in_train
    if in_train is None:
        raise InputError(
            f"a trained model is checked on facts that it has not seen; give those as the data, "
            f"and its training facts with {option('training')}"
        )
    learnt = replace(subset(graph, in_train), notes=())
    # A model is tuned on its validation part, so that part is only used to filter the ranks.
    is_tuned_on = graph.source.in_validation
    if is_tuned_on is None or (in_train | is_tuned_on).all():
        raise InputError(
            f"a trained model is checked on a test part, and {graph.name} has none; give facts "
            f"that it was not tuned on as the data, and its own with {option('training')}"
        )
    others = replace(subset(graph, is_tuned_on), notes=())
    return HeldFacts(
        checked_facts_log(subset(graph, ~in_train & ~is_tuned_on), learnt, others, options),
        data[0] if isinstance(data, list | tuple) and _is_factory(data[0]) else None,
    )
