"""One case of the calculator."""

from dataclasses import dataclass
from typing import Any

from .._formulas.bounds import Bound
from .._formulas.stats import Stats
from .._settings.spec import ModelSpec


@dataclass(frozen=True)
class Case:
    """`stats` and `bounds` are by form. `varied` holds the settings in which the cases differ."""

    varied: dict[str, Any]
    stats: dict[str, Stats]
    bounds: dict[str, Bound]
    spec: ModelSpec | None = None

    def to_dict(self) -> dict[str, Any]:
        return {
            "varied": self.varied,
            "model": self.spec.model_dump() if self.spec else None,
            "stats": {form: stats.model_dump() for form, stats in self.stats.items()},
            "bounds": {form: bound.to_dict() for form, bound in self.bounds.items()},
        }
