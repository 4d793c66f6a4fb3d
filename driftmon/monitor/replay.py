"""Runs counted history through a monitor, as if each pane had arrived on time."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from driftmon.drift.check import Check
from driftmon.drift.report import Report
from driftmon.histograms.grid import Grid
from driftmon.histograms.panes import PanedProfile
from driftmon.monitor.blocks import Block
from driftmon.monitor.monitor import Monitor
from driftmon.monitor.references import FixedReference
from driftmon.monitor.schedule import count_windows
from driftmon.monitor.settings import MonitorSettings
from driftmon.monitor.snapshot import Alert, Event
from driftmon.monitor.storage import MemoryStorage
from driftmon.monitor.watermark import without_strays
from driftmon.monitor.windows import CALENDAR, Interval


class Step(NamedTuple):
    window: Interval
    report: Report
    alerts: Sequence[Alert]
    """All that stand once the window is judged."""
    events: Sequence[Event]
    """All since the window before."""
    checks: Sequence[Check]
    """Those of the report that are not warming up."""


class _ClockSettings(MonitorSettings):
    dated_by: tuple[str, ...]

    @property
    def time_columns(self) -> tuple[str, ...]:
        return self.dated_by


class Replay:
    """Iterate over it, once, for every window in order.

    `newest` is the latest time of any row. With it, history that stops half way through its last window is
    not taken for a fall in volume.
    """

    def __init__(
        self,
        counted: PanedProfile,
        settings: MonitorSettings,
        reference: FixedReference | None = None,
        newest: int | None = None,
    ) -> None:
        self._counting = settings.counting()
        self._grid = grid = Grid(settings.pane, settings.zone)
        self._panes = dict(counted.regridded(grid).panes)
        self._newest = newest
        blocks = [Block(start, grid.step(start), pane.rows, ()) for start, pane in self._panes.items()]
        self._blocks = without_strays(
            [block for block in blocks if block.start in CALENDAR], settings.window, True
        )
        self.stray_rows = sum(block.rows for block in blocks) - sum(block.rows for block in self._blocks)
        self.windows = count_windows(self._blocks, grid.every)
        """About how many there are, for a progress bar."""
        # All rows are counted already, so there is no watermark to wait for: the clock alone closes windows.
        keys = {key: getattr(settings, key) for key in MonitorSettings.model_fields}
        keys |= {"timezone": settings.zone, "dated_by": settings.time_columns}
        by_the_clock = _ClockSettings.model_construct(**keys)
        start = self._blocks[0].start if self._blocks else 0
        self.monitor = Monitor(by_the_clock, MemoryStorage(), start, reference)
        self._events: list[Event] = []
        self.monitor.listener = lambda events: self._events.extend(events)

    def __iter__(self) -> Iterator[Step]:
        for block in self._blocks:
            yield from self._wait_until(block.start)
            is_last = block is self._blocks[-1] and self._newest is not None
            pane = PanedProfile.of(self._counting, self._grid, {block.start: self._panes.pop(block.start)})
            self.monitor.add(pane, block.start, {"": np.array([self._newest])} if is_last else None)
        if self._blocks:
            yield from self._wait_until(self._blocks[-1].end)

    def _wait_until(self, instant: int) -> Iterator[Step]:
        while (due := self.monitor.next_window_end(instant)) is not None:
            for evaluation in self.monitor.tick(due):
                events, self._events = self._events, []
                yield Step(
                    evaluation.window, evaluation.report, self.monitor.alerts, events, evaluation.checks
                )
