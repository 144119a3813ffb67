"""Record the steps from a sample to a claim's printed limits, for `verify --coq` to check.

The type `triples` in coq/Results.v says what these sets mean. A `Stratum` or a `PassedOver` is
`Unlabelled` there, a `Union` is `Both`, and a `Subset` is a `Part`. A triple is *marked* if it is
of the kind that is counted, which is nearly always "wrong".
"""

from dataclasses import dataclass, replace
from typing import Literal


@dataclass(frozen=True)
class Stratum:
    """The `size` unlabelled triples of a uniformly sampled set, of which at most `most` are marked.

    Of the set's `checked` triples, at least `sure` and at most `errors` are marked. `name`
    distinguishes it from other strata, and `method` names the sampling method in coq/Results.v.
    """

    name: str
    checked: int
    errors: int
    size: int
    level: float
    most: int
    method: Literal["Once", "AtWill", "AnySize"] = "Once"
    sure: int = 0


@dataclass(frozen=True)
class PassedOver:
    """The triples that a walk has not chosen for a label. At most `most` of them are false."""

    bet: float
    level: float
    lowest_rate: float
    error_rates: tuple[float, ...]
    size: int
    most: int


@dataclass(frozen=True)
class Unknown:
    """Triples of which nothing is known."""

    size: int


@dataclass(frozen=True)
class Unmarked:
    """Triples that are known not to be marked."""

    size: int


@dataclass(frozen=True)
class Union:
    """Several sets of triples together."""

    sets: tuple["Triples", ...]

    @property
    def size(self) -> int:
        """Return the sum of the sizes of the sets."""
        return sum(triples.size for triples in self.sets)


@dataclass(frozen=True)
class Subset:
    """Any `size` triples of `whole`, given that `known` marked triples lie in the rest of it."""

    size: int
    known: int
    whole: "Triples"


@dataclass(frozen=True)
class Differing:
    """The same triples as `first`, with the errors of a model that disagrees on some of them."""

    disagreements: int
    ties: int
    first: "Triples"

    @property
    def size(self) -> int:
        return self.first.size


Source = Stratum | PassedOver
Triples = Source | Unknown | Unmarked | Union | Subset | Differing


@dataclass(frozen=True)
class Derivation:
    """Inequalities that hold of the number of marked triples in a set.

    Attributes:
        paid_by: The name of the claim whose share of δ it rests on.
        inequalities: The inequalities as text. In them, the name in `counted` stands for the number
            of marked triples, and {low} and {high} stand for the claim's limits as they are
            printed.
        rivals: The strata among which this one was chosen, and which share δ with it.
    """

    paid_by: str
    triples: Triples
    inequalities: tuple[str, ...]
    counted: str = "wrong"
    rivals: tuple[Source, ...] = ()


def at_most(paid_by: str, triples: Triples, most: int) -> Derivation:
    """Return the derivation of an upper limit on the wrong triples, as a count and as a share."""
    share = [f"wrong / {triples.size} <= {{high}}"] if triples.size else []
    return Derivation(paid_by, triples, (f"wrong <= {most}", *share))


def at_any_size(triples: Triples, factor: float) -> Triples:
    """Restate a holdout limit as one that holds at every size, at `factor` times its level."""
    if isinstance(triples, Differing):
        return replace(triples, first=at_any_size(triples.first, factor))
    assert isinstance(triples, Stratum)
    return replace(triples, method="AnySize", level=factor * triples.level)


def sources_of(triples: Triples) -> list[Source]:
    """Return the strata and walks whose limits a set relies on."""
    match triples:
        case Stratum() | PassedOver():
            return [triples]
        case Union():
            return [source for part in triples.sets for source in sources_of(part)]
        case Subset():
            return sources_of(triples.whole)
        case Differing():
            return sources_of(triples.first)
    return []
