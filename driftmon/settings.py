"""What the settings types of every package are made of."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, TypeVar
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, PlainSerializer, ValidationInfo

from driftmon.times import format_duration, parse_duration

_Rule = TypeVar("_Rule")


class Settings(BaseModel):
    # Validators are built on first use: most commands need few of them, and building all slows start-up.
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, coerce_numbers_to_str=True)


def rules_for(column: str, rules: Mapping[str, _Rule]) -> list[_Rule]:
    """The `columns:` entries that apply to a column, weakest first: globs in order, then its name."""
    globs = [rule for pattern, rule in rules.items() if pattern != column and fnmatchcase(column, pattern)]
    return [*globs, rules[column]] if column in rules else globs


def _require_length(duration: int) -> int:
    if duration <= 0:
        raise ValueError("must be longer than zero")
    return duration


def _require_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(f"{name!r} is not a time zone; use a name such as UTC or Europe/Rome") from None
    return name


def _anchor(location: str, info: ValidationInfo) -> str:
    if "://" in location or not info.context:
        return location
    return str(info.context["folder"] / Path(location).expanduser())


Duration = Annotated[int, BeforeValidator(parse_duration), PlainSerializer(format_duration)]
"""Written as text such as `5m`; held as microseconds."""

Span = Annotated[Duration, AfterValidator(_require_length)]
TimeZone = Annotated[str, AfterValidator(_require_zone)]

Location = Annotated[str, AfterValidator(_anchor)]
"""A path, glob or object-store URI. A relative one starts at the configuration file's folder."""
