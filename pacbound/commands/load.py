"""Load a saved result and its model from a folder."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ..claims.learnt import Learnt
from ..core.errors import InputError
from ..core.graph import TRUE, Graph, Scores, Triples
from ..core.writing import PathLike
from ..files.folder import ANSWER_SETS, NO_MODEL, SavedFolder, open_folder
from ..learn.answer_sets import AnswerSets

if TYPE_CHECKING:
    from ..learn.predictor import Predictor, ReED


@dataclass(frozen=True, eq=False)
class Saved:
    """A saved result, and its model if it has one.

    Attributes:
        result: The stored JSON.

    Examples:
        >>> pacbound.train("generated", {"width": 4}, epochs=1).save("run")
        >>> saved = pacbound.load("run")
        >>> saved.result["kind"], saved.predictor.spec.width
        ('train', 4)
    """

    result: Mapping[str, Any] = field(repr=False)
    _predictor: "Predictor | None"
    _sets: AnswerSets | None = field(default=None, repr=False)

    @property
    def predictor(self) -> "Predictor":
        """The saved predictor."""
        if self._predictor is None:
            raise InputError(NO_MODEL)
        return self._predictor

    @property
    def model(self) -> "ReED":
        """The predictor's network."""
        return self.predictor.model

    def score(self, triples: Triples, seed: int = 0) -> Scores:
        """Return the margin of each triple; see `Predictor.score`."""
        return self.predictor.score(triples, seed)

    def answers(
        self, head: str | None, relation: str, tail: str | None = None, *, coverage: float = 0.9
    ) -> list[str]:
        """Return a saved ranking's certified set of answers; see `Ranking.answers`."""
        if self._sets is None:
            raise InputError(
                "this folder holds no answer sets; save a ranking whose model pacbound trains"
            )
        return self._sets.answers(head, relation, tail, coverage)


def _answer_sets(saved: SavedFolder, predictor: "Predictor") -> AnswerSets | None:
    """Read the folder's answer sets, or return None if it has none."""
    from ..files.model_file import read_answer_sets

    if ANSWER_SETS not in saved.seal.files_sha256:
        return None
    saved.refuse_changed(ANSWER_SETS)
    withheld = saved.result["certificate"]["withheld"]
    return read_answer_sets(saved.path / ANSWER_SETS, predictor, withheld)


def _learnt_in_folder(saved: SavedFolder, predictor: "Predictor") -> Learnt:
    """Return the training triples from the folder's answer sets, or an empty record without any.

    This is for a saved model that has no record of its own training triples.
    """
    sets = _answer_sets(saved, predictor)
    if sets is None:
        return Learnt()
    labels = np.full(len(sets.training), TRUE, np.int8)
    facts = Graph("", predictor.entities, predictor.relations, sets.training, labels)
    return Learnt.of(facts, np.arange(len(facts)))


def load(folder: PathLike) -> Saved:
    """Open a saved result. Nothing in it is run as code.

    Args:
        folder: What `save` or `--out` wrote.

    Returns:
        The result with its model.

    Examples:
        >>> pacbound.certify("generated", {"width": 4}, epochs=1).save("certified")
        >>> pacbound.load("certified").score([("kind0-0", "rule1", "kind3-2")]).shape
        (1,)
    """
    saved = open_folder(folder)
    if saved.seal.model_sha256 is None:
        return Saved(saved.stored, None)
    predictor = saved.read_predictor()
    if not len(predictor.learnt.labelled):
        predictor = replace(predictor, learnt=_learnt_in_folder(saved, predictor))
    return Saved(saved.stored, predictor, _answer_sets(saved, predictor))
