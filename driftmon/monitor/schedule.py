"""Which window is due, from the stored progress and the clock. A scheduler's run is only a wake-up."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from driftmon.histograms.profile import Profile
from driftmon.monitor.blocks import Block, Blocks
from driftmon.monitor.settings import MonitorSettings
from driftmon.monitor.storage import Record, Storage
from driftmon.monitor.watermark import Watermark, without_strays
from driftmon.monitor.windows import CALENDAR, Interval, Windows
from driftmon.times import DAY

# A longer run of empty windows is passed over, so that years between two dates cost nothing.
_MOST_EMPTY_PANES = 1_000
_FEWEST_BACKFILLED_ROWS = 10


@dataclass
class Progress:
    """All that a delivery changes besides its counts."""

    created: int
    rows: int = 0
    late_rows: int = 0
    future_rows: int = 0
    crowded_rows: int = 0
    first_row: int | None = None
    last_row: int | None = None
    last_evaluation: int | None = None
    closed: int | None = None
    """The end of the latest window that was scored."""
    window_rows: int | None = None
    volume_owed: bool = False
    """Whether that window's number of rows is still to be judged, since more may come."""
    horizon: int | None = None
    """No rows from before this instant are kept."""
    changed: int | None = None
    """When late rows first fell in the latest window, if it has not been scored since."""
    backfilled: int | None = None
    """When rows last came for panes that had been passed as empty."""
    newest: int | None = None
    """The latest event time seen."""


def count_windows(blocks: Sequence[Block], pane: int) -> int:
    gaps = (round((later.start - earlier.end) / pane) for earlier, later in pairwise(blocks))
    return len(blocks) + sum(gap if gap <= _MOST_EMPTY_PANES else 1 for gap in gaps)


class Schedule:
    def __init__(
        self, settings: MonitorSettings, storage: Storage, windows: Windows, blocks: Blocks, now: int
    ) -> None:
        self._settings, self._windows, self._blocks = settings, windows, blocks
        self._grid = windows.grid
        self._record = Record(storage, "progress")
        self.progress = Progress(**(self._record.value or {"created": now}))
        self._watermark = Watermark(settings, now)
        self._trusted: Sequence[Block] | None = None

    @property
    def past(self) -> Interval:
        return Interval(CALENDAR.start, self.progress.closed or CALENDAR.start)

    def save(self) -> None:
        self._record.save(dict(vars(self.progress)))

    def file(self, panes: Mapping[int, Profile], now: int) -> None:
        """Keep a delivery's panes, but for those too old or too far ahead."""
        progress = self.progress
        # Far enough ahead for a clock that is set to the wrong zone.
        furthest = now + max(DAY, self._windows.length)
        backfilled = 0
        for start, profile in panes.items():
            progress.rows += profile.rows
            if start > furthest:
                progress.future_rows += profile.rows
                continue
            if start < CALENDAR.start:
                progress.late_rows += profile.rows
                continue
            if progress.closed is not None and start < progress.closed:
                progress.late_rows += profile.rows
                if progress.horizon is not None and start < progress.horizon:
                    continue
                if start >= self._windows.ending(progress.closed).start:
                    progress.changed = progress.changed or now
                elif not self._blocks.overlapping(Interval(start, start + 1)):
                    backfilled += profile.rows
            self._blocks.add(start, profile)
        if backfilled >= _FEWEST_BACKFILLED_ROWS or (backfilled and progress.backfilled):
            progress.backfilled = now
        self._trusted = None

    def observe(self, times: Mapping[str, NDArray[np.int64]], now: int) -> None:
        for name, sample in times.items():
            sample = sample[sample <= now + DAY]
            self._watermark.observe(name, sample, self.progress.closed, now)
            if len(sample):
                newest = int(sample.max())
                self.progress.newest = max(newest, self.progress.newest or newest)

    def trusted(self) -> Sequence[Block]:
        """The blocks from the latest window on, without strays at either end."""
        if self._trusted is None:
            closed = self.progress.closed
            if not self._settings.on_event_time:
                self._trusted = self._blocks.all
            elif closed is None:
                self._trusted = without_strays(self._blocks.all, self._windows.length)
            else:
                first = max(len(self._blocks.all) - len(self._blocks.after(closed)) - self._windows.panes, 0)
                self._trusted = without_strays(self._blocks.all[first:], self._windows.length)
        return self._trusted

    def last_rows(self, length: int) -> int | None:
        """The rows in the data's last stretch of this length. None if no earlier ones are kept."""
        if (
            not (trusted := self.trusted())
            or (start := trusted[-1].end - length) <= self._blocks.all[0].start
        ):
            return None
        return sum(block.rows for block in self._blocks.overlapping(Interval(start, trusted[-1].end)))

    def closable(self, now: int, backlog: Collection[str]) -> int | None:
        """The instant by which a window must end to be scored now."""
        if not self._settings.on_event_time:
            return now
        if not (trusted := self.trusted()):
            return None
        position = self._watermark.position(now, backlog, trusted[0].start)
        # Silence closes nothing beyond the data: the next batch may well hold rows for the time in between.
        return None if position is None else min(position, trusted[-1].end)

    def next_due(self, closable: int | None) -> Interval | None:
        closed = self.progress.closed
        if closable is None:
            return None
        if closed is None:
            trusted = self.trusted()
            end = self._grid.step(trusted[0].start) if trusted else None
        else:
            end = self._grid.step(closed)
            if end <= closable and not self._blocks.overlapping(self._windows.ending(closed)):
                end = self._after_emptiness(end, closable)
        return self._windows.ending(end) if end is not None and end <= closable else None

    def _after_emptiness(self, end: int, closable: int) -> int:
        ahead = self._blocks.overlapping(Interval(self._grid.step(end, -1), closable))
        target = min(self._grid.floor(closable), self._grid.step(ahead[0].start) if ahead else closable)
        return target if target - end > _MOST_EMPTY_PANES * self._grid.every else end

    def close(self, window: Interval, rows: int, now: int) -> None:
        progress = self.progress
        progress.closed, progress.window_rows = window.end, rows
        progress.last_evaluation, progress.changed = now, None

    def regrid(self) -> None:
        """Carry on with other panes. The more distant past keeps its blocks, whatever their length."""
        if self.progress.closed is None:
            self._blocks.refile(list(self._blocks.all))
        else:
            self.progress.closed = self._grid.floor(self.progress.closed)
            self._blocks.refile(self._blocks.after(self._windows.ending(self.progress.closed).start))

    def wants_rescoring(self, now: int) -> bool:
        changed = self.progress.changed
        return changed is not None and now - changed >= self._watermark.settling

    def wants_rewinding(self, now: int) -> bool:
        backfilled = self.progress.backfilled
        return backfilled is not None and now - backfilled >= self._settings.idle_after

    def rewind(self) -> None:
        self.progress.closed = self.progress.changed = self._trusted = None

    def may_lack_rows(self, window: Interval) -> bool:
        """Whether a window was closed by silence while its rows had not yet reached its end."""
        newest = self.progress.newest
        if newest is None or newest == self._grid.floor(newest):
            return False
        return newest < window.end - min(self._windows.length // 10, self._grid.every // 2)

    def next_evaluation(self, now: int) -> int:
        lateness = self._settings.allowed_lateness if self._settings.on_event_time else 0
        return self._grid.step(now - lateness) + lateness
