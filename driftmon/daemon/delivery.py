"""Rows counted on their way to a monitor, outside its lock."""

from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from driftmon import limits
from driftmon.config import MonitorConfig
from driftmon.errors import LimitError, MismatchError
from driftmon.histograms.grid import Grid
from driftmon.histograms.panes import PanedProfile
from driftmon.monitor.roster import column_names
from driftmon.readers.budget import check_columns
from driftmon.readers.rows import Rows

_TIMES_KEPT = 1_024


class Delivery:
    def __init__(self, config: MonitorConfig) -> None:
        self._config = config
        self._grid = Grid(config.pane, config.zone)
        self._rows = PanedProfile(config, self._grid)
        self._profiles: list[PanedProfile] = []
        self._times: defaultdict[str, list[NDArray[np.int64]]] = defaultdict(list)
        self.rows_without_time = 0

    def add_rows(self, partition: str, rows: Rows) -> None:
        batch, times = rows
        if times is not None:
            if times.null_count:
                self.rows_without_time += times.null_count
                batch, times = batch.filter(times.is_valid()), times.drop_null()
            self._times[partition].append(_thin(times.to_numpy()))
        self._rows.adopt(batch, times)

    def add_profile(self, encoded: bytes) -> None:
        posted = PanedProfile.from_bytes(encoded)
        _check_panes(posted)
        check_columns(len(column_names(posted)))
        if reasons := posted.mismatches(self._config):
            raise MismatchError(f"the profile was counted under other settings: {'; '.join(reasons)}")
        if not self._config.on_event_time:
            posted = posted.without_times()
        elif posted.undated.rows:
            raise MismatchError(
                f"{posted.undated.rows} rows of the profile have no time, which this monitor needs"
            )
        self._profiles.append(posted.regridded(self._grid))

    def check_as_request(self) -> None:
        """A file may span any number of panes, but a request may not."""
        if self._config.on_event_time:
            _check_panes(self._rows)

    def counted(self) -> PanedProfile:
        return PanedProfile.merge([self._rows, *self._profiles]) if self._profiles else self._rows

    def times(self) -> dict[str, NDArray[np.int64]]:
        return {partition: _thin(np.concatenate(parts)) for partition, parts in self._times.items()}


def _check_panes(counted: PanedProfile) -> None:
    if len(counted.panes) > limits.REQUEST_PANES:
        raise LimitError(f"the rows fall into more than {limits.REQUEST_PANES:,} panes; send them in parts")


def _thin(times: NDArray[np.int64]) -> NDArray[np.int64]:
    return times[:: len(times) // _TIMES_KEPT + 1].copy()
