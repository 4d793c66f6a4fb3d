"""Settings that decide how profiles are scored and when a score alerts."""

from collections.abc import Mapping
from typing import Literal

from pydantic import Field

from driftmon.histograms.settings import ColumnCounting, CountingSettings
from driftmon.settings import Duration, Settings, Span


class ColumnAlertSettings(Settings):
    warning: float = 0.01
    critical: float = 0.045
    hold: Duration = Field(default=0, alias="for")
    kl: float | None = None
    entropy_change: float | None = None
    null_ratio: float | None = None
    unseen_ratio: float | None = None
    out_of_range_ratio: float | None = None


class AlertSettings(ColumnAlertSettings):
    false_alarm_rate: float = 0.001
    relearn_after: Span | Literal["never"] | None = None
    stalled_after: Span | Literal["never"] | None = None
    volume: bool = True
    schema_change: bool = Field(default=True, alias="schema")


class ColumnSettings(ColumnCounting):
    expect: Mapping[str, float] | None = None
    alert: ColumnAlertSettings | None = None


class ScoringSettings(CountingSettings):
    columns: Mapping[str, ColumnSettings] = {}
    alert: AlertSettings = Field(default_factory=AlertSettings)
