"""What a process must know of a monitor to count rows as the monitor would."""

from pydantic import ConfigDict, Field

from driftmon.config import MonitorConfig
from driftmon.histograms.encoding import VERSION
from driftmon.histograms.grid import Grid
from driftmon.histograms.panes import PanedProfile
from driftmon.histograms.settings import CountingSettings
from driftmon.readers.reader import Reader
from driftmon.readers.settings import InputSettings
from driftmon.settings import Settings, Span, TimeZone
from driftmon.times import HOUR


class Recipe(Settings):
    """The answer to `GET /api/v1/monitors/NAME/settings`."""

    # A newer daemon may say more.
    model_config = ConfigDict(extra="ignore")

    counting: CountingSettings = Field(default_factory=CountingSettings)
    input: InputSettings = Field(default_factory=InputSettings)
    every: Span = HOUR
    timezone: TimeZone = "UTC"
    profile_version: int = 1
    """The newest format that the daemon reads."""

    @classmethod
    def of(cls, monitor: MonitorConfig) -> "Recipe":
        reading = InputSettings(**{key: getattr(monitor, key) for key in InputSettings.model_fields})
        return cls.model_construct(
            counting=monitor.counting(),
            input=reading,
            every=monitor.pane,
            timezone=monitor.zone,
            profile_version=VERSION,
        )

    @property
    def grid(self) -> Grid | None:
        return Grid(self.every, self.timezone) if self.input.time_column else None

    def new_reader(self) -> Reader:
        return Reader(self.input, self.counting)

    def new_profile(self) -> PanedProfile:
        # The cores belong to the application, or to Spark's other tasks.
        return PanedProfile(self.counting, self.grid, threads=1)

    def adapt(self, counted: PanedProfile) -> PanedProfile:
        """What the monitor takes of counts made by any recipe. With a time column, that is no undated row."""
        conformed = counted.conformed(self.counting)
        if self.grid is None:
            return conformed
        return PanedProfile.of(self.counting, self.grid, conformed.regridded(self.grid).panes)
