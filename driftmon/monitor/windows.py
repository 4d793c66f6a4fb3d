"""A monitor's windows, and the stretches of history that each is compared with."""

from typing import NamedTuple

from driftmon.histograms.grid import Grid
from driftmon.monitor.settings import AutoReference, MonitorSettings, SeasonalReference, SlidingReference
from driftmon.times import DAY, WEEK

WARM_UP_WINDOWS = 14
RECENT_WINDOWS = 28
CALENDAR = range(-350_000 * DAY, 2_500_000 * DAY)
"""About the years 1000 to 9000. A window around a placeholder such as 0001-01-01 could not be named."""


class Interval(NamedTuple):
    start: int
    end: int


class Season(NamedTuple):
    """The same time in each of several earlier periods."""

    period: int
    repeats: int


SEASONS = (Season(WEEK, 4), Season(DAY, 7))


class Windows:
    def __init__(self, settings: MonitorSettings) -> None:
        self.grid = Grid(settings.pane, settings.zone)
        self.length = settings.window
        self.panes = settings.window // settings.pane
        self.natural_seasons = [season for season in SEASONS if season.period > self.length]
        # What a moving reference draws on, the longest pattern first. A fixed one draws on neither.
        self.seasons: list[Season] = []
        self.recent = 0
        match settings.reference:
            case AutoReference():
                self.seasons, self.recent = self.natural_seasons, RECENT_WINDOWS * self.length
            case SeasonalReference(period=period, count=count):
                self.seasons = [Season(period, count)]
            case SlidingReference(span=span):
                self.recent = span
        self.span = max([self.recent, *(season.period * season.repeats for season in self.seasons)])
        self._relearn_after = settings.alert.relearn_after

    def outlasted(self, onset: int, end: int, default: int) -> bool:
        """Whether a change first seen at `onset` is the new normal by `end`. A default of 0 is never."""
        after = self._relearn_after or default
        return after != "never" and after > 0 and onset <= self.grid.earlier(end, after)

    def ending(self, end: int) -> Interval:
        return Interval(self.grid.step(end, -self.panes), end)

    def slots(self, window: Interval, season: Season) -> list[Interval]:
        """The window's own time in earlier periods, the latest first."""
        slots = []
        for back in range(season.period, season.period * season.repeats + 1, season.period):
            start = self.grid.earlier(window.start, back)
            end = self.grid.step(start, self.panes) + start - self.grid.floor(start)
            slots.append(Interval(start, min(end, window.start)))
        return slots

    def before(self, window: Interval, span: int) -> Interval:
        return Interval(self.grid.earlier(window.start, span), window.start)

    def within(self, stretch: Interval, most: int) -> list[Interval]:
        """The last whole windows of a stretch that do not overlap, the earliest first."""
        found = [self.ending(stretch.end)]
        while len(found) <= most and found[-1].start >= stretch.start:
            found.append(self.ending(found[-1].start))
        return found[-2::-1] if len(found) > 1 else []
