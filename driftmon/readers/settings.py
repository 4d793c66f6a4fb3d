"""Settings that decide how bytes become rows."""

from pydantic import Field

from driftmon.settings import Settings, TimeZone


class ReadSettings(Settings):
    null_values: tuple[str, ...] = ()
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    names: tuple[str, ...] | None = None
    rename: dict[str, str] = Field(default_factory=dict)


class TimeColumn(Settings):
    columns: tuple[str, ...]
    format: str | None = None
    timezone: TimeZone | None = None


class InputSettings(Settings):
    read: ReadSettings = Field(default_factory=ReadSettings)
    where: dict[str, object] = Field(default_factory=dict)
    time_column: TimeColumn | None = None
