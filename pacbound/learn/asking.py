"""Asking a model for every answer to a query: its ranks, and its sets' members. No torch."""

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
# Scores that are held at once, which bounds the memory whatever the graph's size.
_SCORES_AT_ONCE = 2**23
_QUERIES_AT_ONCE = 256
Query = tuple[Ids, Ids]  # the given entities, and the relations
Cells = tuple[Ids, Ids]  # rows and columns in a table of scores
ScoreFunction = Callable[[list[tuple[str, str, str]]], ArrayLike]


def checked_scores(answer: ArrayLike, size: int, things: str) -> Scores:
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
    """Its ids are positions in its own lists of names. `sides` are the ends that it can rank."""

    @property
    def description(self) -> str: ...

    @property
    def entities(self) -> Sequence[str]: ...

    @property
    def relations(self) -> Sequence[str]: ...

    @property
    def sides(self) -> tuple[str, ...]: ...

    def scores(self, entities: Ids, relations: Ids, side: str) -> Scores:
        """A row per query, and a column for each entity at the `side` that is asked for.

        The caller may overwrite them.
        """
        ...


class NetworkRanker:
    sides = SIDES

    def __init__(self, predictor: "Predictor") -> None:
        from .predictor import ExactNetwork

        self.network, self.description = ExactNetwork(predictor.model), model_name(predictor.spec)
        self.entities, self.relations = predictor.entities, predictor.relations

    def scores(self, entities: Ids, relations: Ids, side: str) -> Scores:
        return self.network.answer_margins(entities, relations, side == "tail")


@dataclass(frozen=True, eq=False)
class FunctionRanker:
    function: TailFunction
    entities: Sequence[str]
    relations: Sequence[str]
    sides = ("tail",)
    description = "a function"

    def scores(self, entities: Ids, relations: Ids, side: str) -> Scores:
        answers = (
            self.function(self.entities[head], self.relations[relation], list(self.entities))
            for head, relation in zip(entities.tolist(), relations.tolist(), strict=True)
        )
        return np.stack([checked_scores(x, len(self.entities), "tails") for x in answers])


def _places(side: str) -> tuple[int, int]:
    """In a triple: of the entity that is given, and of the answer."""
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
        wanted = relations * self.entities + entities
        rows = np.searchsorted(self.keys, wanted)
        found = self.table[np.where(self.keys[rows] == wanted, rows, len(self.keys) - 1)].tocoo()
        return found.row, found.col


def _to_log_shares(scores: Scores, trained: Cells) -> Scores:
    """In place: the softmax over the answers that are not training facts. Where it fails, −∞."""
    scores[trained] = -np.inf
    highest = scores.max(axis=1, keepdims=True)
    if not np.isfinite(highest).all():
        scores[np.isnan(scores)] = -np.inf
        highest = scores.max(axis=1, keepdims=True)
        is_lost = ~np.isfinite(highest[:, 0])
        scores[is_lost], highest[is_lost] = -np.inf, 0
    scores -= highest
    # A row's largest term is 1, unless the row is lost.
    scores -= np.log(np.exp(scores).sum(axis=1, keepdims=True).clip(1))
    return scores


def _rank_among(scores: Scores, answers: Ids, *left_out: Cells) -> list[Ids]:
    """One rank for each set of cells to leave out. Ties and NaNs go ahead of the true answer."""
    is_behind = scores < scores[np.arange(len(scores)), answers][:, None]
    whole = scores.shape[1] - np.array([np.count_nonzero(row) for row in is_behind])
    ranks = []
    for rows, columns in left_out:
        was_counted = ~is_behind[rows, columns] & (columns != answers[rows])
        ranks.append(whole - np.bincount(rows[was_counted], minlength=len(scores)))
    return ranks


@dataclass(frozen=True)
class SetRule:
    """A set holds the open answers whose log share reaches `lowest`, or the best `length`."""

    lowest: float = -np.inf
    length: int | None = None

    def members(self, scores: Scores, trained: Cells) -> Mask:
        """It overwrites the scores."""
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
    """Puts the queries of one side to a model."""

    side: str
    trained: KnownAnswers
    known: KnownAnswers

    @classmethod
    def of(cls, side: str, entities: int, training: Ids, known: Ids) -> "Asker":
        return cls(side, *(KnownAnswers(facts, side, entities) for facts in (training, known)))

    def _pieces(self, ranker: Ranker, facts: Ids) -> Iterator[tuple[Ids, Query, Ids, Scores]]:
        """Rows of `facts`, their queries, their true answers, and the scores of all answers."""
        given, answer = _places(self.side)
        rankable = np.flatnonzero((facts >= 0).all(axis=1))
        rankable = rankable[np.argsort(facts[rankable, 1], kind="stable")]
        step = min(max(_SCORES_AT_ONCE // len(ranker.entities), 1), _QUERIES_AT_ONCE)
        for start in range(0, len(rankable), step):
            rows = rankable[start : start + step]
            queries = facts[rows, given], facts[rows, 1]
            yield rows, queries, facts[rows, answer], ranker.scores(*queries, self.side)

    def filtered_ranks(self, ranker: Ranker, facts: Ids) -> Scores:
        ranks = np.full(len(facts), np.inf)
        for rows, queries, answers, scores in self._pieces(ranker, facts):
            (ranks[rows],) = _rank_among(scores, answers, self.known.of(*queries))
        return ranks

    def ranks(
        self, ranker: Ranker, facts: Ids, progress: Progress = silent, nudge: float = 0
    ) -> Ranks:
        """Rank each fact's answer, after adding `nudge` times the query's largest score to it."""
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
        """Of the answer sets: as they are, and without the other known answers."""
        whole = others = count = 0
        for _, queries, answers, scores in self._pieces(ranker, facts):
            inside = rule.members(scores, self.trained.of(*queries))
            rows, columns = self.known.of(*queries)
            whole += int(np.count_nonzero(inside))
            others += int(np.count_nonzero(inside[rows, columns] & (columns != answers[rows])))
            count += len(answers)
        return float(whole / max(1, count)), float((whole - others) / max(1, count))

    def answer_set(self, ranker: Ranker, entity: int, relation: int, rule: SetRule) -> Ids:
        """The best first."""
        query = np.array([entity]), np.array([relation])
        scores = ranker.scores(*query, self.side)
        inside = np.flatnonzero(rule.members(scores.copy(), self.trained.of(*query))[0])
        return inside[np.argsort(-scores[0, inside], kind="stable")]
