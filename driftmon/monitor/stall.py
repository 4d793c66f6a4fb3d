"""Whether the feed has stopped, or never started. Goes by the wall clock, whatever times the rows carry."""

from collections.abc import Callable

import numpy as np

from driftmon.drift.check import Check, Subject
from driftmon.monitor.alerts import Alerts
from driftmon.monitor.settings import MonitorSettings
from driftmon.monitor.snapshot import Event
from driftmon.monitor.storage import Series, Storage
from driftmon.monitor.windows import RECENT_WINDOWS, SEASONS, Windows
from driftmon.times import MINUTE, SECOND, format_instant

STALLED = Subject("stalled")
_SHORTEST_SILENCE = 10 * SECOND
_LONGEST_GRACE = 5 * MINUTE
_MOST_SILENCES = 200
_HABIT_TIMES = 3
_HABIT_MARGIN = 1.5
_SAMPLES = 256
# Of ten rows at chance times, all fall in the earlier half of a stretch once in a thousand.
_TELLING_ROWS = 10


class Stall:
    """Unless `stalled_after` is set, a silence must be unusual for its time, and longer than chance."""

    def __init__(
        self,
        settings: MonitorSettings,
        storage: Storage,
        windows: Windows,
        now: int,
        last_rows: Callable[[int], int | None],
    ) -> None:
        """`last_rows` counts the rows in the last stretch of some length, if the kept ones reach so far."""
        self._last_rows = last_rows
        self._grid = windows.grid
        self._configured = settings.alert.stalled_after
        self._shortest = max(2 * windows.length, _SHORTEST_SILENCE)
        self._longest_by_chance = RECENT_WINDOWS * windows.length
        self._started = now
        self._silences = Series(storage, "silence")
        """By its end: a silence's start, and how much of it came at times that were not usually silent."""
        self.alerts = Alerts(storage, "stalled", 0, lambda _: 0)
        self._limit = self._find_limit()
        self._next_look = now + min(self._limit, _LONGEST_GRACE)
        self.check: Check | None = None

    def _find_limit(self) -> int:
        if isinstance(self._configured, int):
            return self._configured
        lengths = sorted(unusual for _, unusual in self._silences.records.values())
        habit = lengths[-_HABIT_TIMES] * _HABIT_MARGIN if len(lengths) >= _HABIT_TIMES else 0
        return max(self._shortest, int(habit))

    def resume(self, silent_since: int, now: int) -> list[Event]:
        """Show the state that a restart has found."""
        if self._configured == "never":
            return self.alerts.withdraw(lambda _: True, now, "No longer checked.")
        self._set_check(max(now - silent_since, self._limit + 1) if self.alerts.standing else 0)
        return []

    def hear(self, first_row: int, last_row: int | None, now: int) -> list[Event]:
        """Rows have arrived."""
        if self._configured == "never":
            return []
        if last_row is not None and now - last_row > self._shortest and last_row >= self._started:
            self._silences.put(now, [last_row, self._unusual(first_row, last_row, now)])
            oldest = now - max(
                self._shortest * _MOST_SILENCES, *(period * count for period, count in SEASONS)
            )
            self._silences.drop(end for end in self._silences.records if end < oldest)
            self._silences.keep_last(_MOST_SILENCES)
            self._limit = self._find_limit()
        elif not self.alerts.standing:
            return []
        events = self.alerts.update(now, [self._set_check(0)], str)
        return [event._replace(summary="Rows are arriving again.") for event in events]

    def look(self, created: int, first_row: int | None, last_row: int | None, now: int) -> list[Event]:
        since = created if last_row is None else last_row
        if (
            self._configured == "never"
            or self.alerts.standing
            or now < self._next_look
            or now - since <= self._limit
        ):
            return []
        silence = (
            now - since if first_row is None or self._configured else self._unusual(first_row, since, now)
        )
        if silence <= self._limit:
            self._next_look = now + min(self._limit - silence, MINUTE)
            return []
        if not self._configured and self._may_be_chance(now - since):
            self._next_look = now + min(self._limit, MINUTE)
            return []
        when = format_instant(since // SECOND * SECOND)
        summary = f"No row has arrived since {'the monitor began, at ' if last_row is None else ''}{when}."
        return self.alerts.update(now, [self._set_check(silence)], lambda _: summary)

    def _may_be_chance(self, silence: int) -> bool:
        rows = self._last_rows(silence)
        return rows is not None and rows < _TELLING_ROWS and silence < self._longest_by_chance

    def _set_check(self, silence: int) -> Check:
        self.check = Check(STALLED, silence / SECOND, self._limit / SECOND)
        return self.check

    def _unusual(self, first_row: int, start: int, end: int) -> int:
        """The part of a silence at times that were not silent in most earlier weeks, or else on most days."""
        if not self._silences.records:
            return end - start
        ends = np.array(list(self._silences.records))
        starts = np.array([*(began for began, _ in self._silences.records.values()), end])
        known_from = max(first_row, starts[0] if len(ends) >= _MOST_SILENCES else first_row)
        instants = np.linspace(start, end, _SAMPLES).astype(np.int64)
        usual = np.zeros(_SAMPLES, bool)
        for period, count in SEASONS:
            shifts = [end - self._grid.earlier(end, period * back) for back in range(1, count + 1)]
            earlier = instants - np.array(shifts)[:, None]
            known = (earlier >= known_from) & (earlier < start)
            silent = known & (starts[np.searchsorted(ends, earlier)] <= earlier)
            usual |= 2 * silent.sum(axis=0) > known.sum(axis=0)
        return int((end - start) * (1 - usual.mean()))
