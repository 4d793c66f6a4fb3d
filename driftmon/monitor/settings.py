"""Settings of a monitor's windows and reference."""

from typing import Annotated, Literal

from pydantic import Field, ValidationInfo, field_validator

from driftmon.drift.settings import ScoringSettings
from driftmon.settings import Duration, Location, Settings, Span, TimeZone
from driftmon.times import DAY, HOUR, MINUTE, SECOND, WEEK, format_duration

SHORTEST_PANE = SECOND // 10
LONGEST_WINDOW = 366 * DAY
MOST_PANES = 10_080
"""In one window: a week of minutes."""


class AutoReference(Settings):
    type: Literal["auto"] = "auto"


class SlidingReference(Settings):
    type: Literal["sliding"]
    span: Span = WEEK


class SeasonalReference(Settings):
    type: Literal["seasonal"]
    period: Span = WEEK
    count: int = Field(default=4, ge=1, le=100)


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
    lateness: Duration | None = None
    idle_after: Span = 10 * SECOND
    timezone: TimeZone | None = None
    reference: ReferenceSettings = Field(default_factory=AutoReference)

    @field_validator("window", "every")
    @classmethod
    def _require_workable_length(cls, length: int | None) -> int | None:
        if length is not None and not SHORTEST_PANE <= length <= LONGEST_WINDOW:
            raise ValueError(
                f"must be from {format_duration(SHORTEST_PANE)} to {format_duration(LONGEST_WINDOW)}"
            )
        return length

    @field_validator("every")
    @classmethod
    def _require_whole_panes(cls, every: int | None, info: ValidationInfo) -> int | None:
        window = info.data.get("window")
        if every and window and window % every:
            raise ValueError(f"must divide the window, which is {format_duration(window)}")
        if every and window and window // every > MOST_PANES:
            raise ValueError(f"must not cut the window into more than {MOST_PANES:,} panes")
        return every

    @field_validator("reference")
    @classmethod
    def _require_fitting_reference(
        cls, reference: ReferenceSettings, info: ValidationInfo
    ) -> ReferenceSettings:
        if "window" not in info.data or "every" not in info.data:
            return reference
        window = info.data["window"]
        pane = info.data["every"] or window
        if isinstance(reference, SeasonalReference) and (
            reference.period < window or reference.period % pane
        ):
            raise ValueError(
                f"period must be no shorter than the window, and a multiple of {format_duration(pane)}"
            )
        if isinstance(reference, SlidingReference) and reference.span < pane:
            raise ValueError(f"span must be at least {format_duration(pane)}")
        return reference

    @property
    def allowed_lateness(self) -> int:
        return min(MINUTE, self.window) if self.lateness is None else self.lateness

    @property
    def pane(self) -> int:
        return self.every or self.window

    @property
    def zone(self) -> str:
        """The zone whose clock panes and seasons follow."""
        return self.timezone or "UTC"

    @property
    def on_event_time(self) -> bool:
        """Whether rows bring their own times. The configuration knows the time column, and overrides it."""
        return False
