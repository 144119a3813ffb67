"""A made-up pool whose truth is known, and a curator who labels it."""

import csv
from dataclasses import dataclass, replace

import numpy as np

import pacbound
from pacbound.claims.classifier import Predictions, holdout_finding
from pacbound.claims.log import Log, own_draw
from pacbound.claims.subsets import with_confident_subset
from pacbound.core.splits import Split


@dataclass(frozen=True)
class World:
    """Triple i is (h<i>, r, t<i>). The model accepts a score above 0."""

    truth: np.ndarray
    scores: np.ndarray

    @classmethod
    def of(cls, size=1_500, noise=0.8):
        rng = np.random.default_rng(size)
        truth = rng.random(size) < 0.7
        return cls(truth, np.where(truth, 1, -1) + noise * rng.normal(size=size))

    @classmethod
    def with_few_accepted(cls, size=8_000):
        """One triple in fifty is accepted, and a third of those are false. The rest is right."""
        rng, is_accepted = np.random.default_rng(0), np.arange(size) % 50 == 0
        truth = is_accepted & (rng.random(size) < 2 / 3)
        return cls(truth, np.where(is_accepted, 1, -1) * rng.uniform(0.1, 1, size))

    def triples(self, rows=slice(None)):
        return [(f"h{i}", "r", f"t{i}") for i in np.arange(len(self.truth))[rows]]

    def pool(self, **columns):
        """Its columns may be changed, added, or left out with None."""
        heads, relations, tails = zip(*self.triples(), strict=True)
        table = {
            "head": heads,
            "relation": relations,
            "tail": tails,
            "score": self.scores,
            **columns,
        }
        return pacbound.read_graph({name: x for name, x in table.items() if x is not None})

    def csv(self, path, **columns):
        table = {"score": self.scores, **columns}
        cells = zip(self.triples(), *(np.asarray(x).tolist() for x in table.values()), strict=True)
        with open(path, "w", newline="") as file:
            rows = [(*triple, *rest) for triple, *rest in cells]
            csv.writer(file).writerows([("head", "relation", "tail", *table), *rows])
        return path

    def fill(self, drawn):
        """Label a batch rightly, and return its rows."""
        rows = rows_of(drawn.triples)
        with open(drawn.sheet, "w", newline="") as file:
            labelled = [
                (*x, "yes" if self.truth[i] else "no", 1)
                for x, i in zip(drawn.triples, rows, strict=True)
            ]
            csv.writer(file).writerows(
                [("head", "relation", "tail", "label", "pacbound_format"), *labelled]
            )
        return rows

    def memorised(self, rows):
        """The scores of a model that has learnt these labels, and nothing else."""
        scores = self.scores.copy()
        scores[rows] = np.abs(scores[rows]) * np.where(self.truth[rows], 1, -1)
        return scores

    def unseen_errors(self, result):
        unseen = result.part("unseen")
        truth = self.truth[rows_of(unseen.names())]
        if result.threshold is None:
            return int((~truth).sum())
        return int(((unseen.scores > result.threshold) != truth).sum())


def rows_of(triples):
    return np.array([int(head[1:]) for head, _, _ in triples])


def rescored(pool, scores):
    """Quicker than reading the pool again."""
    return replace(pool, scores=scores)


def log_with(is_checked, is_wrong, delta, relations=None):
    """A uniform draw whose labels make a model that accepts every triple wrong just there."""
    rows = np.arange(len(is_checked))
    relations = np.zeros_like(rows) if relations is None else relations
    labels = np.where(is_checked, ~is_wrong, -1).astype(np.int8)
    triples = np.stack([rows, relations, rows], axis=1)
    pool = pacbound.Graph("pool", [str(row) for row in rows], "abcde", triples, labels)
    split = Split(rows[:0], rows[is_checked], rows[~is_checked])
    return Log(pool, "", split, own_draw(delta), ())


def answering(log, margins):
    """The same errors, for a model with these margins."""
    labels = log.pool.labels
    labels = np.where((labels >= 0) & (margins < 0), 1 - labels, labels).astype(np.int8)
    return replace(log, pool=replace(log.pool, labels=labels)), Predictions(margins, margins)


def largest_subset(log, confidence, max_error):
    predictions = Predictions(np.ones(len(confidence)), confidence, accepts_all=True)
    finding = with_confident_subset(log, holdout_finding(log, predictions, ""), max_error)
    return next(iter(finding.more), None)
