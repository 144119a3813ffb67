"""Frozen, validated records, whose errors give the rule, the value and a remedy."""

import contextlib
import difflib
import math
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from .errors import InputError, Keywords, option, option_name, shown, spelled


def _not_a_flag(value: Any) -> Any:
    """Raise an error if the value is a bool, which would otherwise pass as the number 0 or 1."""
    if isinstance(value, bool):
        raise ValueError(f"must be a number, got {value}")
    return value


def from_percent(value: Any) -> Any:
    """Convert a text such as "2%" to 0.02, and return any other value unchanged."""
    if isinstance(value, str) and value.strip().endswith("%"):
        with contextlib.suppress(ValueError):
            return float(f"{value.strip()[:-1]}e-2")
    return value


def _check_delta(delta: float) -> float:
    """Return δ, or raise an error unless it is at least 1e-200 and below 1."""
    if not 0 < delta < 1:
        raise ValueError(f"must be between 0 and 1, got {delta:g}; for 95% confidence pass 0.05")
    if delta < 1e-200:  # δ is divided into shares, which must not underflow to 0
        raise ValueError(f"must be at least 1e-200, got {delta:g}")
    return delta


Whole = Annotated[int, BeforeValidator(_not_a_flag)]
Real = Annotated[float, BeforeValidator(_not_a_flag)]
Count = Annotated[Whole, Field(ge=0)]
Size = Annotated[Whole, Field(ge=1)]
Seed = Annotated[Whole, Field(ge=0, lt=2**63)]
Positive = Annotated[Real, Field(gt=0)]
NonNegative = Annotated[Real, Field(ge=0)]
IN_PERCENT = BeforeValidator(from_percent)
Share = Annotated[Real, IN_PERCENT, Field(ge=0, le=1)]
OpenShare = Annotated[Real, IN_PERCENT, Field(gt=0, lt=1)]
Delta = Annotated[Real, IN_PERCENT, AfterValidator(_check_delta)]


class Record(BaseModel):
    """A frozen pydantic model that raises `InputError` for an invalid or unknown field."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def __init__(self, **fields: Any) -> None:
        try:
            super().__init__(**fields)
        except ValidationError as error:
            problems = [self._describe(problem) for problem in error.errors()[:8]]
            raise InputError("; ".join(problems)) from None

    @classmethod
    def _describe(cls, problem: Any) -> str:
        """Return the message for one of pydantic's validation errors."""
        field = ".".join(str(part) for part in problem["loc"])
        if problem["type"] == "missing":
            return f"{field} is missing"
        if problem["type"] == "extra_forbidden":
            close = difflib.get_close_matches(field.lower(), cls.model_fields, n=1)
            remedy = (
                f"did you mean {close[0]}?" if close else f"known: {', '.join(cls.model_fields)}"
            )
            return f"{shown(field)} is not a known setting ({remedy})"
        subject = option_name(field) if field else ""  # a rule on several fields has no subject
        if problem["type"] == "value_error":
            return f"{subject} {problem['ctx']['error']}".strip()
        rule = problem["msg"].replace("Input should", "must", 1)
        return f"{subject} {rule}, got {shown(problem['input'])}"

    @classmethod
    def of(cls, given: "Record | Mapping[str, Any] | None" = None, /, **changes: Any) -> Self:
        """Return a record made from another record, a mapping or None, with `changes` applied."""
        if isinstance(given, cls) and not changes:
            return given
        if isinstance(given, Record):
            given = {name: getattr(given, name) for name in given.model_fields_set}
        if not isinstance(given, Mapping | None):
            raise InputError(f"expected {cls.__name__} or a dict of its fields, got {shown(given)}")
        fields = {str(key): value for key, value in (given or {}).items()}
        return cls(**{**fields, **changes})


AnyRecord = TypeVar("AnyRecord", bound=Record)


def record_from_file(kind: type[AnyRecord], fields: Mapping[str, Any], place: str) -> AnyRecord:
    """Return a record made from a file's fields. Any error message starts with `place`.

    The message names the file's keys, not flags, even on the command line.
    """
    try:
        with spelled(Keywords()):
            return kind.of(fields)
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


class Options(Record):
    """Settings that a user may choose. The command line makes flags and help from the fields."""

    model_config = ConfigDict(use_attribute_docstrings=True)
    heading: ClassVar[str] = "Options"


def refuse_unused(options: Record, reasons: Mapping[str, str]) -> None:
    """Raise an error if an option that would have no effect is set to other than its default.

    `reasons` maps each such option to why it has no effect. The rule is the same however the option
    was given.
    """
    for name, reason in reasons.items():
        if getattr(options, name) != type(options).model_fields[name].default:
            raise InputError(f"{option(name)} has no effect, since {reason}; omit it")


def plain(value: Any) -> Any:
    """Return the value converted for strict JSON. A number that is not finite becomes None.

    A dataclass becomes a dict of its public fields, unless it has a `to_dict` of its own.
    """
    if hasattr(value, "to_dict"):
        return value.to_dict()
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json")
    if is_dataclass(value):
        return public_fields(value)
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    return str(value) if isinstance(value, Path) else value


def public_fields(record: Any) -> dict[str, Any]:
    """Return a dataclass's public fields as a dict for strict JSON."""
    names = (field.name for field in fields(record) if not field.name.startswith("_"))
    return {name: plain(getattr(record, name)) for name in names}
