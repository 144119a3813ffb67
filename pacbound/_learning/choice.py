"""What the standard protocol settles on the support. It is stored with the result."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Choice:
    """Messages pass along the support's true triples ("facts") or along all of the pool's, whose
    labels play no part ("pool"). `extra_weight` is that of the extra false triples.

    `strength` is the ranking objective's penalty, or the pool objective's weight decay.
    `boundary_labels` placed the boundary; with none, the network has only its own. For a
    self-certified network, `objective` and `strength` are its prior's, or "bound" for a zero prior.
    """

    edges: str = "facts"
    extra_weight: float = 0.05
    epochs: int | None = None
    objective: Literal["logistic", "ranking", "pool", "bound"] = "logistic"
    strength: float | None = None
    boundary_labels: int = 0


# Extra false triples help where the pool's are random, and harm where they are hard.
CANDIDATES = (Choice("facts", 0.3), Choice("facts", 0.05), Choice("pool", 0.02), Choice("pool", 0))
