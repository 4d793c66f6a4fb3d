"""How long counts are kept, and how finely. Memory and disk level off once the oldest are being forgotten."""

from driftmon.histograms.grid import Grid
from driftmon.monitor.blocks import Blocks
from driftmon.monitor.settings import AutoReference, MonitorSettings
from driftmon.monitor.windows import RECENT_WINDOWS, Interval, Windows
from driftmon.times import DAY, HOUR, MINUTE, WEEK

_BLOCK_LENGTHS = (MINUTE, 5 * MINUTE, HOUR, DAY)
# A season reads a few short stretches of its past, and needs their edges. A sliding reference reads it all.
_MOST_SEASONAL_BLOCKS = 10_000
_MOST_SLIDING_BLOCKS = 750
_BUDGET_BYTES = 768 << 20
_FINE_PANES = 60


class Retention:
    def __init__(self, settings: MonitorSettings, windows: Windows, blocks: Blocks) -> None:
        self._windows = windows
        self._blocks = blocks
        self._may_shorten = isinstance(settings.reference, AutoReference)
        self._span = max(windows.span, RECENT_WINDOWS * windows.length)
        grid = windows.grid
        coarser = (Grid(length, grid.zone) for length in _BLOCK_LENGTHS if length > grid.every)
        shortest = min((season.period for season in windows.seasons), default=self._span)
        self._grids = [grid, *(coarse for coarse in coarser if coarse.every * 6 <= shortest)]
        self._fine_panes = min(RECENT_WINDOWS * windows.panes, max(windows.panes, _FINE_PANES))
        self._block_bytes = 1

    def apply(self, window: Interval, window_bytes: int, needed_from: int | None) -> int:
        """Compact and forget behind the latest window. Returns the instant before which nothing is kept."""
        self._block_bytes = max(self._block_bytes, window_bytes)
        affordable = _BUDGET_BYTES // self._block_bytes
        most = min(affordable, _MOST_SEASONAL_BLOCKS if self._windows.seasons else _MOST_SLIDING_BLOCKS)
        coarse = next((grid for grid in self._grids if self._span // grid.every <= most), self._grids[-1])
        span = self._span
        if self._may_shorten and self._windows.seasons:
            weeks = max(1, affordable * coarse.every // WEEK)
            span = min(span, max(weeks * WEEK, self._windows.recent))
        horizon = self._windows.before(window, span).start
        if needed_from is not None:
            horizon = min(horizon, needed_from)
        self._blocks.forget(horizon)
        if coarse != self._windows.grid:
            self._blocks.compact(self._windows.grid.step(window.start, -self._fine_panes), coarse)
        return horizon
