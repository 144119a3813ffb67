"""Opening a saved folder."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from .._base.errors import InputError
from .._base.writing import PathLike
from .._graphs.data import Triples
from .._graphs.graph import Scores
from .._storage.folder import open_folder

if TYPE_CHECKING:
    from .._scorers.network import Predictor, ReED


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

    @property
    def predictor(self) -> "Predictor":
        """The saved predictor."""
        if self._predictor is None:
            raise InputError(
                "this folder holds an audit or a table of ranks, with no model of its own"
            )
        return self._predictor

    @property
    def model(self) -> "ReED":
        """The predictor's network."""
        return self.predictor.model

    def score(self, triples: Triples, seed: int = 0) -> Scores:
        """The margin of each triple; see `Predictor.score`."""
        return self.predictor.score(triples, seed)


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
    has_model = saved.seal.model_sha256 is not None
    return Saved(saved.fields, saved.read_predictor() if has_model else None)
