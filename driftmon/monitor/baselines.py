"""The fixed references, `file` and `first`, and the usual ranges that their own windows give."""

from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from random import Random

from driftmon.drift.check import Check
from driftmon.histograms.grid import Grid
from driftmon.histograms.panes import PanedProfile
from driftmon.histograms.profile import Profile
from driftmon.monitor.blocks import Blocks
from driftmon.monitor.ranges import Samples, left_out_samples
from driftmon.monitor.storage import Record, Storage
from driftmon.monitor.windows import Interval

_MOST_WINDOWS = 60
_TRIAL_ROWS = 100

ChecksOf = Callable[[Profile, Profile], Iterable[Check]]


def file_samples(counted: PanedProfile, blocks: Blocks, by_window: Grid, checks_of: ChecksOf) -> Samples:
    groups = groupby(sorted(counted.panes), key=by_window.floor)
    windows = [blocks.merger.combine(counted.panes[start] for start in starts) for _, starts in groups]
    chosen = _spread(len(windows))
    others = (window for place, window in enumerate(windows) if place not in chosen)
    rest = blocks.merger.combine([counted.undated, *others])
    return left_out_samples([windows[place] for place in chosen], rest, checks_of)


def _spread(count: int) -> Sequence[int]:
    """Some of that many places. A fixed stride could fall in step with the day or the week."""
    return sorted(Random(0).sample(range(count), min(count, _MOST_WINDOWS)))


class FirstBaseline:
    """The rows of the monitor's first span."""

    def __init__(self, storage: Storage, blocks: Blocks, span: int) -> None:
        self._record = Record(storage, "first")
        self._blocks = blocks
        self._span = span

    @property
    def is_complete(self) -> bool:
        return bool(self._record.value and self._record.value["complete"])

    @property
    def needed_from(self) -> int | None:
        return self._record.value["start"] if self._record.value and not self.is_complete else None

    def profile(self, window: Interval) -> Profile:
        if self.is_complete:
            return self._blocks.merger.load("first-profile")
        return self._blocks.merged(
            self._blocks.overlapping(Interval(self._record.value["start"], window.start))
        )

    def learn(self, window: Interval, rows: int, by_window: Grid, checks_of: ChecksOf) -> Samples | None:
        """Complete the baseline if its span has passed, and then return its windows' samples."""
        if self.is_complete:
            return None
        start = self.needed_from
        if start is None:
            start = self._begin(window)
        if window.start < (end := by_window.earlier(start, -self._span)):
            return None
        blocks = self._blocks.overlapping(Interval(start, end))
        if sum(block.rows for block in blocks) < min(_TRIAL_ROWS, rows / 10):
            self._begin(window)  # A trial row, sent long before the feed began, is no baseline.
            return None
        self._blocks.merger.save("first-profile", self._blocks.merged(blocks))
        self._record.save({"start": start, "complete": True})
        groups = [list(group) for _, group in groupby(blocks, key=lambda block: by_window.floor(block.start))]
        chosen = _spread(len(groups))
        rest = self._blocks.merged(
            block for place, group in enumerate(groups) if place not in chosen for block in group
        )
        return left_out_samples([self._blocks.merged(groups[place]) for place in chosen], rest, checks_of)

    def _begin(self, window: Interval) -> int:
        start = self._blocks.overlapping(window)[0].start
        self._record.save({"start": start, "complete": False})
        return start

    def clear(self) -> None:
        if self.is_complete:
            self._blocks.merger.delete("first-profile")
        self._record.save(None)
