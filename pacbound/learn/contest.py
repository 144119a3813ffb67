"""Choosing how to train: each objective that may suit the data is tried on the support's labels.

The entrants are networks that rank a graph's facts, networks that learn from the unlabelled pool,
and a classifier that learns from labels.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from ..claims.log import Log
from ..core.errors import InputError, option
from ..core.graph import Ids, Scores
from ..core.options import CandidateOptions, learns_from_labels_alone
from .boundary import Features, place_boundary
from .label_free import pool_learners, rankers
from .learner import SEARCHED_SIZES, Choice, Learner, Trained, require_labels, with_own_weights
from .losses import Examples, examples_of, soft_errors
from .predictor import ExactNetwork

# With fewer labels than this, none can be held out to show what learning from them is worth.
_FEWEST_TO_COMPARE = 10
# A classifier with this many times the errors of the best other entrant is not worth tuning.
_HOPELESS = 2


@dataclass(frozen=True, eq=False)
class _Entry:
    """A trained network with its boundary, and its cross-validated margins on the labelled triples.

    No triple's label played a part in its own margin.
    """

    trained: Trained
    held_out_margins: Scores


@dataclass(frozen=True, eq=False)
class _Contest:
    """The data on which the entrants are given boundaries and compared.

    `labelled` is a uniform draw from the `candidates`. No entrant has learnt from these labels.
    """

    learner: Learner
    candidates: Ids
    labelled: Examples

    def entry(self, trained: Trained, facts: Ids) -> _Entry:
        """Return a copy of a trained network with a boundary that is fitted to the labels."""
        model = with_own_weights(trained.predictor.model)
        boundary, margins = place_boundary(Features(model, facts, self.candidates), self.labelled)
        model.boundary = boundary.to(next(model.parameters()).device)
        placed = replace(
            trained,
            predictor=replace(trained.predictor, model=model),
            choice=replace(trained.choice, boundary_labels=len(self.labelled)),
        )
        return _Entry(placed, margins)

    def rankers(self, facts: Ids) -> Iterator[_Entry]:
        """Yield an entry for each network that is trained to rank the facts."""
        return (self.entry(trained, facts) for trained in rankers(self.learner, facts))

    def pool_learners(self, facts: Ids) -> Iterator[_Entry]:
        """Yield an entry for each network that learns the candidates and facts without labels."""
        triples = np.concatenate([self.candidates, facts])
        return (self.entry(trained, triples) for trained in pool_learners(self.learner, triples))

    def best(self, entries: Iterable[_Entry]) -> _Entry:
        """Return the entry whose probabilities have the least squared error (Brier score).

        With few labels this varies less than the number of errors does.
        """
        truth = self.labelled.truth
        return min(
            entries, key=lambda x: np.square(special.expit(x.held_out_margins) - truth).sum()
        )

    def errors(self, margins: Scores) -> float:
        """Return the smoothed number of errors that these margins make on the labelled triples."""
        return soft_errors(margins, self.labelled.truth)

    def own_errors(self, trained: Trained) -> float:
        """Return the smoothed number of errors of a network as it is, with no fitted boundary."""
        return self.errors(ExactNetwork(trained.predictor.model).margins(self.labelled.triples))


def _cautious_rate(errors: float, size: int) -> float:
    """Return the error rate plus its standard error, so that luck on a few labels does not win."""
    rate = (errors + 1) / (size + 2)
    return rate + math.sqrt(rate * (1 - rate) / size)


def _without_facts() -> InputError:
    """Return the error for a ranking objective that has too few true triples to learn from."""
    return InputError(
        f"{option('objective', 'ranking')} needs true triples to learn from, and the training "
        f"data have too few; give a graph of facts, or choose {option('objective', 'pool')}"
    )


def _with_background(contest: _Contest, background: Examples, objective: str) -> Trained:
    """Return the best network for a pool that comes with a background graph of labelled triples.

    The networks learn from that graph or from the unlabelled pool. The pool's labels only place
    their boundaries and choose among them.
    """
    facts, entries = background.triples[background.truth], []
    if objective == "ranking" and not len(facts):
        raise _without_facts()
    if objective != "pool" and len(facts):
        entries.append(contest.best(contest.rankers(facts)))
    if objective == "pool" or (objective == "auto" and len(facts) < len(contest.candidates)):
        entries.append(contest.best(contest.pool_learners(facts)))
    if objective != "auto":
        return entries[0].trained
    return _against_classifier(contest, background, entries)


def _against_classifier(contest: _Contest, background: Examples, entries: list[_Entry]) -> Trained:
    """Train a classifier on the background, and return it unless an entry is clearly better.

    The classifier competes as an entry too, with a boundary fitted to the labels.
    """
    # Real false triples often fool a classifier whatever its settings. So the settings are searched
    # only if the classifier does reasonably well with the default ones.
    learner, labels = contest.learner, len(contest.labelled)
    to_beat = labels * _cautious_rate(
        contest.errors(contest.best(entries).held_out_margins), labels
    )
    classifier = learner.learn(background, choice=Choice())
    if len(background) in SEARCHED_SIZES and contest.own_errors(classifier) < _HOPELESS * to_beat:
        classifier = learner.learn(background)
    winner = contest.best(
        [*entries, contest.entry(classifier, background.triples[background.truth])]
    )
    # A classifier has a boundary of its own, which a few labels must clearly improve upon.
    errors = contest.errors(winner.held_out_margins)
    is_clear = errors + math.sqrt(errors) / 2 < contest.own_errors(classifier)
    return winner.trained if is_clear else classifier


def _from_pool_alone(contest: _Contest, objective: str) -> Trained:
    """Return the best network for a pool that has no background graph.

    The ranking objective learns the true triples in most of the labels, and places its boundary
    with the rest. Otherwise networks learn from the unlabelled pool. Under "auto", with enough
    labels, the best of them is compared with a classifier that learns from the labels.
    """
    learner, labelled = contest.learner, contest.labelled
    if objective == "ranking":
        held, used = learner.held_and_used(labelled)
        if not len(held) or not used.truth.any():
            raise _without_facts()
        contest = replace(contest, labelled=held)
        return contest.best(contest.rankers(used.triples[used.truth])).trained

    winner = contest.best(contest.pool_learners(labelled.triples[:0]))
    if objective == "pool" or len(labelled) < _FEWEST_TO_COMPARE:
        return winner.trained
    choice, errors, size = learner.search(labelled)
    of_winner = _cautious_rate(contest.errors(winner.held_out_margins), len(labelled))
    if of_winner < _cautious_rate(errors, size):
        return winner.trained
    return learner.learn(labelled, choice=choice)


def learn_from_support(log: Log, learner: Learner) -> Trained:
    """Train a model by the objective that the options name, or else by the one that does best.

    The model sees the support's labels, and no checked label. Raise an error if there is no label
    to learn from, or no true triple for the ranking objective.
    """
    options = learner.options
    assert isinstance(options, CandidateOptions)
    own_rows = np.setdiff1d(log.split.support, log.background)
    candidates = log.pool.triples[np.union1d(own_rows, log.covered)]
    contest = _Contest(learner, candidates, examples_of(log.pool, own_rows))
    size = len(contest.labelled)
    # Under "auto", the classifier is trained directly in two cases: if labels are plentiful, as
    # they then teach more than the pool can, and if there are none with which to place a boundary.
    has_many_labels = not len(log.background) and (
        2 * size > len(candidates) or size > SEARCHED_SIZES[-1]
    )
    if learns_from_labels_alone(options) or (
        options.objective == "auto" and (has_many_labels or not size)
    ):
        return learner.learn(examples_of(log.pool, log.split.support))
    require_labels(contest.labelled)
    if len(log.background):
        return _with_background(contest, examples_of(log.pool, log.background), options.objective)
    return _from_pool_alone(contest, options.objective)
