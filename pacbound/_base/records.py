"""Frozen, validated records whose errors give rule, value and remedy."""

import difflib
from collections.abc import Collection, Mapping
from typing import Annotated, Any, Self, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from .errors import InputError, shown
from .spelling import Keywords, option, option_name, spelled


def _not_a_flag(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"must be a number, got {value}")
    return value


def _check_delta(delta: float) -> float:
    if not 0 < delta < 1:
        raise ValueError(f"must be between 0 and 1, got {delta:g}; for 95% confidence pass 0.05")
    if delta < 1e-200:  # its shares must not round to 0
        raise ValueError(f"must be at least 1e-200, got {delta:g}")
    return delta


Whole = Annotated[int, BeforeValidator(_not_a_flag)]
Real = Annotated[float, BeforeValidator(_not_a_flag)]
Count = Annotated[Whole, Field(ge=0)]
Size = Annotated[Whole, Field(ge=1)]
Seed = Annotated[Whole, Field(ge=0, lt=2**63)]
Positive = Annotated[Real, Field(gt=0)]
NonNegative = Annotated[Real, Field(ge=0)]
Share = Annotated[Real, Field(ge=0, le=1)]
OpenShare = Annotated[Real, Field(gt=0, lt=1)]
Delta = Annotated[Real, AfterValidator(_check_delta)]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def __init__(self, **fields: Any) -> None:
        try:
            super().__init__(**fields)
        except ValidationError as error:
            problems = [self._describe(problem) for problem in error.errors()[:8]]
            raise InputError("; ".join(problems)) from None

    @classmethod
    def _describe(cls, problem: Any) -> str:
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
        """From a record, a mapping or nothing, with some fields changed."""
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
    """An error starts with `place`, and names the file's own keys even in a shell."""
    try:
        with spelled(Keywords()):
            return kind.of(fields)
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def unused_settings(options: Record, reasons: Mapping[str, str]) -> dict[str, str]:
    """For each setting that was changed from its default to no effect, a sentence on why."""
    defaults = type(options).model_fields
    return {
        name: f"{option(name)} has no effect, since {reason}"
        for name, reason in reasons.items()
        if getattr(options, name) != defaults[name].default
    }


def refuse_unused(options: Record, keywords: Collection[str], reasons: Mapping[str, str]) -> None:
    """Only keywords are refused. A record of options may serve many calls, each using a part."""
    for name, sentence in unused_settings(options, reasons).items():
        if name in keywords:
            raise InputError(f"{sentence}; omit it")
