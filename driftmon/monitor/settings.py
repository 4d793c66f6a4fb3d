"""Settings of a monitor's windows and reference."""

from typing import Annotated, Literal

from pydantic import Field

from driftmon.drift.settings import ScoringSettings
from driftmon.settings import Duration, Location, Settings, Span, TimeZone
from driftmon.times import DAY, HOUR, MINUTE, WEEK


class AutoReference(Settings):
    type: Literal["auto"] = "auto"


class SlidingReference(Settings):
    type: Literal["sliding"]
    span: Span = WEEK


class SeasonalReference(Settings):
    type: Literal["seasonal"]
    period: Span = WEEK
    count: int = 4


class FirstReference(Settings):
    type: Literal["first"]
    span: Span = DAY


class FileReference(Settings):
    type: Literal["file"]
    path: Location


ReferenceSettings = Annotated[
    AutoReference | SlidingReference | SeasonalReference | FirstReference | FileReference,
    Field(discriminator="type"),
]


class MonitorSettings(ScoringSettings):
    name: str
    window: Span = HOUR
    every: Span | None = None
    lateness: Duration = MINUTE
    idle_after: Span | None = None
    timezone: TimeZone | None = None
    reference: ReferenceSettings = Field(default_factory=AutoReference)

    @property
    def pane(self) -> int:
        return self.every or self.window

    @property
    def zone(self) -> str:
        """The zone whose clock panes and seasons follow."""
        return self.timezone or "UTC"

    @property
    def on_event_time(self) -> bool:
        """Whether rows bring their own times. The configuration, which knows the time column, overrides it."""
        return False
