"""How far event time has come: the instant up to which windows may close."""

from collections import deque
from collections.abc import Collection, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from driftmon.monitor.blocks import Block
from driftmon.monitor.settings import MonitorSettings
from driftmon.times import DAY, MINUTE, SECOND

_LONGEST_SETTLING = 5 * SECOND
_MARKS_PER_SETTLING = 8
_YEAR = 366 * DAY


class _Partition:
    def __init__(self) -> None:
        self.heard = 0
        self.marks: deque[tuple[int, int, int]] = deque()
        """When rows arrived, and a low and a high one of the times that they had reached."""


class Watermark:
    """Lives in memory: after a restart, each partition holds the windows open until it has spoken again."""

    def __init__(self, settings: MonitorSettings, now: int) -> None:
        self._lateness = settings.allowed_lateness
        self._idle_after = settings.idle_after
        # A partition stands at the earliest time that it has sent lately, as history may come in any order.
        self.settling = min(_LONGEST_SETTLING, settings.idle_after, settings.pane)
        self._partitions: dict[str, _Partition] = {}
        self._heard = now
        self._pane = settings.pane
        self._standing: tuple[int, int] | None = None
        """The earliest time that was being sent, and since when it has hardly moved."""

    def observe(self, name: str, sample: NDArray[np.int64], open_from: int | None, now: int) -> None:
        """Take note of a delivery's times, in their order of arrival."""
        partition = self._partitions.setdefault(name, _Partition())
        partition.heard = self._heard = now
        # Dates up to 1970 stand in for unknown ones, however many rows carry them.
        sample = sample[sample >= max(open_from or 0, _YEAR)]
        if not len(sample):
            return
        # A low time among the last rows: near the end of a sorted delivery, and the start of a shuffled one.
        last = np.sort(sample[-max(len(sample) // 10, 10) :])
        low, high, marks = int(last[len(last) // 10]), int(last[-1 - len(last) // 10]), partition.marks
        if marks and now - marks[-1][0] < self.settling // _MARKS_PER_SETTLING:
            marks[-1] = marks[-1][0], min(marks[-1][1], low), max(marks[-1][2], high)
        else:
            marks.append((now, low, high))
        self._forget(partition, now)

    def _forget(self, partition: _Partition, now: int) -> None:
        while len(partition.marks) > 1 and partition.marks[1][0] <= now - self.settling:
            partition.marks.popleft()

    def position(self, now: int, backlog: Collection[str], earliest: int) -> int | None:
        """None while every window must stay open. Times before `earliest` are stray, and hold nothing."""
        if any(name not in self._partitions for name in backlog):
            return None
        if not backlog and now - self._heard >= self._idle_after:
            self._partitions.clear()
            return now - self._lateness
        reached = []
        for name, partition in self._partitions.items():
            self._forget(partition, now)
            if partition.marks and (name in backlog or now - partition.heard < self._idle_after):
                if partition.marks[0][0] > now - self.settling:
                    return None
                reached += [time for mark in partition.marks for time in mark[1:] if time >= earliest]
        return min(now, self._slowest(reached, now, bool(backlog))) - self._lateness if reached else None

    def _slowest(self, reached: Sequence[int], now: int, is_catching_up: bool) -> int:
        """The earliest time, unless it comes from a sender whose clock has stopped."""
        slowest = min(reached)
        if is_catching_up or self._standing is None or abs(slowest - self._standing[0]) >= self._pane:
            self._standing = slowest, now
        if now - self._standing[1] > 2 * self._pane + MINUTE:
            return min((time for time in reached if time >= slowest + self._pane), default=slowest)
        return slowest


def without_strays(blocks: Sequence[Block], window: int, is_complete: bool = False) -> Sequence[Block]:
    """Trim from both ends the handfuls of rows that lie far from all others, such as those dated 1970."""
    if not blocks:
        return blocks
    largest = max(block.rows for block in blocks)
    handful = max(largest // 1000, min(10, largest // 10))
    solid = [
        run
        for run in _runs(blocks, window)
        if len(run) >= 3 or sum(blocks[place].rows for place in run) > handful
    ]
    if lasting := [run for run in solid if len(run) >= 3]:
        # A placeholder date can hold many rows. But a lone pane far ahead may be a live feed's first.
        reach = max(_YEAR, 30 * window)
        solid = [run for run in solid if blocks[lasting[0].start].start - blocks[run.start].start < reach]
        if is_complete:
            solid = [run for run in solid if blocks[run.start].end - blocks[lasting[-1].stop - 1].end < reach]
    return blocks[solid[0].start : solid[-1].stop]


def _runs(blocks: Sequence[Block], gap: int) -> Iterator[range]:
    first = 0
    for place in range(1, len(blocks)):
        if blocks[place].start - blocks[place - 1].end > gap:
            yield range(first, place)
            first = place
    yield range(first, len(blocks))
