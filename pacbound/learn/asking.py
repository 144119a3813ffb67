"""Scoring every entity as the answer to a query, to compute ranks and answer sets.

A query is a triple with its head or its tail missing, and its "side" is the missing end. Importing
this module does not import torch.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from ..claims.ranks import SIDES, Ranks
from ..core.errors import InputError, shown
from ..core.graph import Ids, Mask, Scores
from ..core.model_spec import model_name
from ..core.progress import Progress, silent

if TYPE_CHECKING:
    from .predictor import Predictor

TailFunction = Callable[[str, str, list[str]], ArrayLike]
# The most scores to hold at once. This limits the memory whatever the graph's size.
_SCORES_AT_ONCE = 2**23
_QUERIES_AT_ONCE = 256
Query = tuple[Ids, Ids]  # the given entities, and the relations
Cells = tuple[Ids, Ids]  # rows and columns in a table of scores
ScoreFunction = Callable[[list[tuple[str, str, str]]], ArrayLike]


def checked_scores(answer: ArrayLike, size: int, things: str) -> Scores:
    """Return what a user's function gave as `size` floats, or raise an error if it is not that."""
    rule = f"the function must return a number for each of the {size:,} {things}"
    try:
        # NumPy cannot take a tensor that is on a GPU, in bfloat16 or has a gradient.
        plain = answer.tolist() if hasattr(answer, "detach") else answer  # type: ignore[union-attr]
        scores = np.asarray(plain, dtype=np.float64)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{rule}, got {shown(answer)}: {error}") from None
    if scores.shape not in ((size,), (size, 1)):
        raise InputError(f"{rule}, got shape {scores.shape}")
    return scores.ravel()


class Ranker(Protocol):
    """A model that can score every entity as the answer to a query.

    Its ids are positions in its own lists of names. `sides` are the ends that it can rank.
    """

    @property
    def description(self) -> str: ...

    @property
    def entities(self) -> Sequence[str]: ...

    @property
    def relations(self) -> Sequence[str]: ...

    @property
    def sides(self) -> tuple[str, ...]: ...

    def scores(self, entities: Ids, relations: Ids, side: str) -> Scores:
        """Return the scores with a row per query, and a column per entity as its `side`.

        The queries must be sorted by relation. The caller may overwrite the array.
        """
        ...


class NetworkRanker:
    """A `Ranker` that scores with a trained network's margins, in float64."""

    sides = SIDES

    def __init__(self, predictor: "Predictor") -> None:
        from .predictor import ExactNetwork

        self.network, self.description = ExactNetwork(predictor.model), model_name(predictor.spec)
        self.entities, self.relations = predictor.entities, predictor.relations

    def scores(self, entities: Ids, relations: Ids, side: str) -> Scores:
        """Return each entity's margin as the answer to each query. They are sorted by relation."""
        return self.network.answer_margins(entities, relations, side == "tail")


@dataclass(frozen=True, eq=False)
class FunctionRanker:
    """A `Ranker` that calls a user's function to score the tails. It cannot rank heads."""

    function: TailFunction
    entities: Sequence[str]
    relations: Sequence[str]
    sides = ("tail",)
    description = "a function"

    def scores(self, entities: Ids, relations: Ids, side: str) -> Scores:
        """Return each entity's score as the tail of each query, from the user's function."""
        answers = (
            self.function(self.entities[head], self.relations[relation], list(self.entities))
            for head, relation in zip(entities.tolist(), relations.tolist(), strict=True)
        )
        return np.stack([checked_scores(x, len(self.entities), "tails") for x in answers])


def _places(side: str) -> tuple[int, int]:
    """Return the columns of a triple that hold the given entity and the answer."""
    return (0, 2) if side == "tail" else (2, 0)


class KnownAnswers:
    """The answers that some facts give to each query of one side."""

    def __init__(self, facts: Ids, side: str, entities: int) -> None:
        given, answer = _places(side)
        self.entities = entities
        keys, rows = np.unique(facts[:, 1] * entities + facts[:, given], return_inverse=True)
        # The last row stays empty, for the queries that no fact answers.
        self.keys = np.append(keys, np.iinfo(np.int64).max)
        shape = len(self.keys), entities
        self.table = sparse.csr_array((np.ones(len(facts), bool), (rows, facts[:, answer])), shape)

    def of(self, entities: Ids, relations: Ids) -> Cells:
        """Return the row (the query's index) and the column (the entity) of each known answer."""
        wanted = relations * self.entities + entities
        rows = np.searchsorted(self.keys, wanted)
        found = self.table[np.where(self.keys[rows] == wanted, rows, len(self.keys) - 1)].tocoo()
        return found.row, found.col


def _to_log_shares(scores: Scores, trained: Cells) -> Scores:
    """Turn each row of scores into log softmax probabilities, in place, and return them.

    Answers that are training facts are left out of the softmax. They get −∞, as do NaN scores, and
    the whole of any row whose largest remaining score is not finite.
    """
    scores[trained] = -np.inf
    highest = scores.max(axis=1, keepdims=True)
    if not np.isfinite(highest).all():
        scores[np.isnan(scores)] = -np.inf
        highest = scores.max(axis=1, keepdims=True)
        is_lost = ~np.isfinite(highest[:, 0])
        scores[is_lost], highest[is_lost] = -np.inf, 0
    scores -= highest
    # A row's largest term is 1, so the clip only affects rows that are all −∞.
    scores -= np.log(np.exp(scores).sum(axis=1, keepdims=True).clip(1))
    return scores


def _rank_among(scores: Scores, answers: Ids, *left_out: Cells) -> list[Ids]:
    """Return the true answers' ranks, once for each set of cells to leave out.

    Ties and NaNs are ranked ahead of the true answer. The true answer itself is never left out.
    """
    is_behind = scores < scores[np.arange(len(scores)), answers][:, None]
    whole = scores.shape[1] - np.array([np.count_nonzero(row) for row in is_behind])
    ranks = []
    for rows, columns in left_out:
        was_counted = ~is_behind[rows, columns] & (columns != answers[rows])
        ranks.append(whole - np.bincount(rows[was_counted], minlength=len(scores)))
    return ranks


@dataclass(frozen=True)
class SetRule:
    """The rule that decides which answers belong to a set.

    If `length` is given, a set holds the best `length` answers. Otherwise it holds those whose log
    softmax probability is at least `lowest`. Answers that are training facts are never in it.
    """

    lowest: float = -np.inf
    length: int | None = None

    def members(self, scores: Scores, trained: Cells) -> Mask:
        """Return a mask of the answers in each query's set. This overwrites `scores`."""
        if self.length is None:
            inside = _to_log_shares(scores, trained) >= self.lowest
        else:
            scores[trained] = np.nan  # which sorts last
            last = min(self.length, scores.shape[1])
            best = np.argpartition(-scores, last - 1, axis=1)[:, :last]
            inside = np.zeros(scores.shape, bool)
            np.put_along_axis(inside, best, True, axis=1)
        inside[trained] = False
        return inside


@dataclass(frozen=True, eq=False)
class Asker:
    """Puts the queries of one side to a model, and computes ranks and answer sets from its scores.

    `trained` has the answers that the training facts give, and `known` those of all known facts.
    """

    side: str
    trained: KnownAnswers
    known: KnownAnswers

    @classmethod
    def of(cls, side: str, entities: int, training: Ids, known: Ids) -> "Asker":
        """Build the asker of one side from the training facts and from all known facts."""
        return cls(side, *(KnownAnswers(facts, side, entities) for facts in (training, known)))

    def _pieces(self, ranker: Ranker, facts: Ids) -> Iterator[tuple[Ids, Query, Ids, Scores]]:
        """Yield batches of (rows of `facts`, their queries, true answers, scores of all answers).

        Facts with a name that the model does not know (a negative id) are skipped.
        """
        given, answer = _places(self.side)
        rankable = np.flatnonzero((facts >= 0).all(axis=1))
        rankable = rankable[np.argsort(facts[rankable, 1], kind="stable")]
        step = min(max(_SCORES_AT_ONCE // len(ranker.entities), 1), _QUERIES_AT_ONCE)
        for start in range(0, len(rankable), step):
            rows = rankable[start : start + step]
            queries = facts[rows, given], facts[rows, 1]
            yield rows, queries, facts[rows, answer], ranker.scores(*queries, self.side)

    def filtered_ranks(self, ranker: Ranker, facts: Ids) -> Scores:
        """Return each fact's rank with the other known answers left out, or ∞ if it has none."""
        ranks = np.full(len(facts), np.inf)
        for rows, queries, answers, scores in self._pieces(ranker, facts):
            (ranks[rows],) = _rank_among(scores, answers, self.known.of(*queries))
        return ranks

    def ranks(
        self, ranker: Ranker, facts: Ids, progress: Progress = silent, nudge: float = 0
    ) -> Ranks:
        """Return the ranks and the log softmax probability of each fact's true answer.

        First `nudge` times the query's largest absolute score is added to the true answer's score.
        That shows how far rounding errors could move a rank.
        """
        filtered, fixed = np.full(len(facts), np.inf), np.full(len(facts), np.inf)
        shares, done = np.full(len(facts), -np.inf), 0
        for rows, queries, answers, scores in self._pieces(ranker, facts):
            if nudge:
                scores[np.arange(len(rows)), answers] += nudge * np.abs(scores).max(axis=1)
            known, trained = self.known.of(*queries), self.trained.of(*queries)
            filtered[rows], fixed[rows] = _rank_among(scores, answers, known, trained)
            shares[rows] = _to_log_shares(scores, trained)[np.arange(len(rows)), answers]
            done += len(rows)
            progress(f"Ranking {self.side}s", done, len(facts))
        return Ranks(filtered, fixed, shares)

    def mean_set_sizes(self, ranker: Ranker, facts: Ids, rule: SetRule) -> tuple[float, float]:
        """Return the answer sets' mean size, both with and without the other known answers."""
        whole = others = count = 0
        for _, queries, answers, scores in self._pieces(ranker, facts):
            inside = rule.members(scores, self.trained.of(*queries))
            rows, columns = self.known.of(*queries)
            whole += int(np.count_nonzero(inside))
            others += int(np.count_nonzero(inside[rows, columns] & (columns != answers[rows])))
            count += len(answers)
        return float(whole / max(1, count)), float((whole - others) / max(1, count))

    def answer_set(self, ranker: Ranker, entity: int, relation: int, rule: SetRule) -> Ids:
        """Return the ids of the entities in one query's answer set, best first."""
        query = np.array([entity]), np.array([relation])
        scores = ranker.scores(*query, self.side)
        inside = np.flatnonzero(rule.members(scores.copy(), self.trained.of(*query))[0])
        return inside[np.argsort(-scores[0, inside], kind="stable")]
