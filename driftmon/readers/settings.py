"""Settings that decide how bytes become rows."""

import re
from collections import Counter
from datetime import date
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from driftmon.settings import Settings, TimeZone

NUMBER_FORMATS = ("epoch_s", "epoch_ms", "epoch_us", "epoch_ns", "spreadsheet")
_DIRECTIVES = "aAbBdfHImMpSyYzZFT%"


def _listed(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


def _require_character(delimiter: str) -> str:
    delimiter = {"\\t": "\t", "tab": "\t"}.get(delimiter, delimiter)
    if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\0':
        raise ValueError('must be one ASCII character, such as ";" or "\\t"')
    return delimiter


def _require_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise ValueError(f"{name!r} is not an encoding; use a name such as utf-8, cp1252 or utf-16") from None
    return name


def _require_distinct(names: tuple[str, ...]) -> tuple[str, ...]:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"{repeated[0]!r} is there twice")
    return names


def _require_time_format(pattern: str) -> str:
    directives = re.findall("%(.?)", pattern)
    if pattern not in NUMBER_FORMATS and not directives:
        raise ValueError(f'must be a pattern such as "%d/%m/%Y %H:%M", or one of {", ".join(NUMBER_FORMATS)}')
    if unknown := [letter for letter in directives if not letter or letter not in _DIRECTIVES]:
        raise ValueError(f"%{unknown[0]} is not understood; use {' '.join('%' + one for one in _DIRECTIVES)}")
    _require_distinct(tuple(f"%{letter}" for letter in directives if letter != "%"))
    return pattern


def _require_wanted(wanted: object) -> object:
    if isinstance(wanted, list | tuple):
        if not wanted or any(isinstance(value, list | tuple) for value in wanted):
            raise ValueError("must be a value or a list of values")
        return tuple(map(_require_wanted, wanted))
    if isinstance(wanted, date):
        return wanted.isoformat()
    if not isinstance(wanted, str | int | float | None):
        raise ValueError("must be a value or a list of values")
    return wanted


Names = Annotated[tuple[str, ...], BeforeValidator(_listed), AfterValidator(_require_distinct)]


class ReadSettings(Settings):
    null_values: Annotated[tuple[str, ...], BeforeValidator(_listed)] = ()
    delimiter: Annotated[str, AfterValidator(_require_character)] | None = None
    decimal: Literal[".", ","] | None = None
    encoding: Annotated[str, AfterValidator(_require_encoding)] | None = None
    names: Annotated[Names, Field(min_length=1)] | None = None
    header: bool | None = None
    """Whether a delimited file starts with a header. Unset, `names` means that it does not."""
    rename: dict[str, str] = Field(default_factory=dict)


class TimeColumn(Settings):
    columns: Annotated[Names, Field(min_length=1)]
    format: Annotated[str, AfterValidator(_require_time_format)] | None = None
    timezone: TimeZone | None = None

    @model_validator(mode="before")
    @classmethod
    def _expand_short_form(cls, value: object) -> object:
        return {"columns": value} if isinstance(value, str | int | list | tuple) else value


class InputSettings(Settings):
    read: ReadSettings = Field(default_factory=ReadSettings)
    where: dict[str, Annotated[object, AfterValidator(_require_wanted)]] = Field(default_factory=dict)
    time_column: TimeColumn | None = None
