"""Several people's labels for one draw. What they disagree on is unsure."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from .._base.errors import shown
from .._base.numbers import share_text
from .._graphs.graph import FALSE, TRUE, UNSURE, Graph, Ids

# A row per file and a column per drawn triple: TRUE, FALSE, or anything else for no answer.
Votes = NDArray[np.int8]
_MOST_LISTED = 100


def joint_labels(votes: Votes) -> NDArray[np.int8]:
    """One person's answer settles what another left unsure."""
    says_yes, says_no = (votes == TRUE).any(axis=0), (votes == FALSE).any(axis=0)
    return np.select([says_yes == says_no, says_yes], [UNSURE, TRUE], FALSE).astype(np.int8)


def fleiss_kappa(yes: Ids, no: Ids) -> float | None:
    """From each triple's votes, two or more. None if all votes are the same."""
    total = yes + no
    agreement = np.mean((yes * (yes - 1) + no * (no - 1)) / (total * (total - 1)))
    share = yes.sum() / total.sum()
    by_chance = share**2 + (1 - share) ** 2
    return None if by_chance == 1 else float((agreement - by_chance) / (1 - by_chance))


def agreement_notes(drawn: Graph, votes: Votes, files: Sequence[str]) -> list[str]:
    yes, no = (votes == TRUE).sum(axis=0), (votes == FALSE).sum(axis=0)
    is_shared, torn = yes + no > 1, np.flatnonzero((yes > 0) & (no > 0))
    if not (shared := int(is_shared.sum())):
        return []
    kappa = fleiss_kappa(yes[is_shared], no[is_shared])
    notes = [
        f"{shared:,} triples have a yes or no in several files. The agreement is "
        f"{share_text(1 - len(torn) / shared)}"
        + ("" if kappa is None else f", and Fleiss' kappa {kappa:.2f}")
        + (f"; the {len(torn):,} on which they disagree count as unsure." if len(torn) else ".")
    ]
    for column in torn[:_MOST_LISTED].tolist():
        sides = (
            f"{word} in {', '.join(np.array(files)[votes[:, column] == label])}"
            for word, label in (("yes", TRUE), ("no", FALSE))
        )
        notes.append(
            f"They disagree on {shown(drawn.names([column])[0], 200)}: {'; '.join(sides)}."
        )
    if len(torn) > _MOST_LISTED:
        notes.append(
            f"{len(torn) - _MOST_LISTED:,} more disagreements are unsure in predictions.csv."
        )
    return notes
