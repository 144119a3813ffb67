"""The records of a draw's possible designs. Each holds what only that design needs.

A pool that changes is no design of its own: a draw of any design records a `Change` for it.
"""

from typing import Annotated, Literal

from pydantic import Field

from ..core.records import Count, OpenShare, Positive, Record, Size


class Plain(Record):
    """A uniform draw of a planned size."""

    kind: Literal["plain"] = "plain"


class ForRequirement(Record):
    """A uniform draw that goes on until it is settled whether the error is at most `require`.

    `has_passed` is noted when an audit meets the requirement. No limit depends on it.
    """

    kind: Literal["requirement"] = "requirement"
    require: OpenShare
    has_passed: bool = False


class ForPrecision(Record):
    """A walk down the list, to certify as long a top of it as possible at this `precision`.

    `budget` is the number of labels that the walk's rates are planned for, and `bet` is its λ. Each
    is None until the walk needs it.
    """

    kind: Literal["precision"] = "precision"
    precision: OpenShare
    budget: Size | None = None
    bet: Positive | None = None


class ByGroups(Record):
    """A draw that spreads its labels over the values of the column `by`, for a limit on each.

    Attributes:
        group_names: The groups. Each is one value of the column, or several rare ones.
        merged_values: The values that were merged into a group, each with that group's index.
        combinations: Each combination of groups that occurs, as indices into `group_names`.
        groups: Packed numbers: for each triple of the first pool, an index into `combinations`.
    """

    kind: Literal["groups"] = "groups"
    by: str
    group_names: tuple[str, ...] = ()
    merged_values: dict[str, Count] = Field(default_factory=dict)
    combinations: tuple[tuple[Count, ...], ...] = ()
    groups: str = ""

    def group_of(self) -> dict[str, int]:
        """Return a map from each known value of the column to the index of its group."""
        return {name: place for place, name in enumerate(self.group_names)} | self.merged_values


class ForComparison(Record):
    """A uniform draw from the triples on which two models disagree.

    `known_agreements` is the number of training triples on which they agree.
    """

    kind: Literal["comparison"] = "comparison"
    known_agreements: Count = 0


Goal = Annotated[
    Plain | ForRequirement | ForPrecision | ByGroups | ForComparison, Field(discriminator="kind")
]
