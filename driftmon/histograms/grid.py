"""Panes of time, aligned to a zone's clock.

Panes of an hour or less all have one length, so the hour that is repeated in autumn has panes of its own.
Longer ones follow the wall clock: a day runs from midnight to midnight, be that 23, 24 or 25 hours.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from driftmon.times import DAY, HOUR, WEEK, from_datetime, to_datetime

_FIRST_MONDAY = 4 * DAY
_MICROSECOND = timedelta(microseconds=1)
# A zone's offset is looked up at the nearest instant that `datetime` can hold.
_EARLIEST, _LATEST = -719_000 * DAY, 2_932_000 * DAY


@dataclass(frozen=True)
class Grid:
    every: int
    zone: str = "UTC"

    def floor(self, instant: int) -> int:
        """The start of the pane that holds `instant`."""
        return self._start(self._index(instant))

    def floor_all(self, instants: NDArray[np.int64]) -> NDArray[np.int64]:
        if self._is_even:
            return (instants - self._origin) // self.every * self.every + self._origin
        # Python runs once for each stretch that has rows, not for each row, nor for the gap to a stray date.
        stretches = (np.unique(instants // self.every) * self.every).tolist()
        indexes = {self._index(start) + ahead for start in stretches for ahead in range(3)}
        starts = np.array([self._start(index) for index in sorted(indexes)], dtype=np.int64)
        return starts[np.searchsorted(starts, instants, side="right") - 1]

    def step(self, start: int, panes: int = 1) -> int:
        """The start of the pane that many after (or before) the one that holds `start`."""
        return self._start(self._index(start) + panes)

    def earlier(self, instant: int, duration: int) -> int:
        """Go back by a duration. Whole days keep the time of day, across a change of the clocks too."""
        if duration % DAY or self.zone == "UTC":
            return instant - duration
        return self._from_wall(self._to_wall(instant) - duration)

    @cached_property
    def _is_even(self) -> bool:
        return self.every <= HOUR or self.zone == "UTC"

    @cached_property
    def _usual_offset(self) -> int:
        winter = from_datetime(datetime(2025, 1, 1, tzinfo=ZoneInfo("UTC")))
        return self._to_wall(winter) - winter

    @cached_property
    def _origin(self) -> int:
        if self.every % WEEK == 0:
            return _FIRST_MONDAY
        return -self._usual_offset % self.every if self._is_even else 0

    def _index(self, instant: int) -> int:
        if self._is_even:
            return (instant - self._origin) // self.every
        index = (self._to_wall(instant) - self._origin) // self.every
        while self._start(index + 1) <= instant:
            index += 1
        while self._start(index) > instant:
            index -= 1
        return index

    def _start(self, index: int) -> int:
        start = index * self.every + self._origin
        return start if self._is_even else self._from_wall(start)

    def _to_wall(self, instant: int) -> int:
        return instant + _offset(_moment(instant).astimezone(ZoneInfo(self.zone)))

    def _from_wall(self, wall: int) -> int:
        return wall - _offset(_moment(wall).replace(tzinfo=ZoneInfo(self.zone)))


def _moment(instant: int) -> datetime:
    return to_datetime(min(max(instant, _EARLIEST), _LATEST))


def _offset(moment: datetime) -> int:
    return (moment.utcoffset() or timedelta()) // _MICROSECOND
