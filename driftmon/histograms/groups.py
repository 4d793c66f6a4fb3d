"""Rows sorted into groups, such as panes or segments, so that one kernel call counts them all."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from driftmon.histograms.histogram import Integers
from driftmon.histograms.kernel import kernel
from driftmon.histograms.machine import unsigned


class Groups:
    def __init__(self, rows: int, count: int = 1, codes: Integers | None = None) -> None:
        """`codes` gives each row's group, from 0 to `count` - 1."""
        self.count = count
        self.codes = codes if count > 1 else None
        self._sorting: Integers | None = None
        self._bounds = np.zeros(count + 1, np.int64)
        if self.codes is None:
            self._bounds[1] = rows
        else:
            self._sorting = _sort_rows(self.codes, self._bounds)
        sorting = (0, 0) if self._sorting is None else (each.ctypes.data for each in self._sorting)
        self.addresses = (self._bounds.ctypes.data, *sorting)
        """Of the groups' bounds, each row's place and each place's row; the last two 0 for a single group."""

    def of_elements(self, rows: Integers) -> "Groups":
        """The same groups, for values that each belong to one of these rows."""
        return Groups(len(rows), self.count, None if self.codes is None else self.codes[rows])

    def sizes(self) -> list[int]:
        return list((self._bounds[1:] - self._bounds[:-1]).tolist())

    def sums(self, values: Any) -> list[int]:
        running = np.zeros(len(values) + 1, np.int64)
        np.cumsum(values if self._sorting is None else values[self._sorting[1]], out=running[1:])
        return list(np.diff(running[self._bounds]).tolist())

    def tally(self, classes: Integers, count: int) -> Iterator[tuple[int, int, int]]:
        """Each group and class below `count` that occur together, and how often. Class -1 is left out."""
        cells = classes if self.codes is None else self.codes * count + classes
        occupied, rows = np.unique(cells[classes >= 0], return_counts=True)
        return zip((occupied // count).tolist(), (occupied % count).tolist(), rows.tolist(), strict=True)


@kernel
def _sort_rows(codes: Integers, bounds: Integers) -> Integers:
    """Each row's place and each place's row. `bounds`, all zeros, gets each group's start, then the end."""
    for code in codes:
        bounds[unsigned(code + 1)] += 1
    start = 0
    for group in range(1, len(bounds)):
        bounds[group], start = start, start + bounds[group]
    sorting = np.empty((2, len(codes)), np.int64)
    for row in range(len(codes)):
        following = unsigned(codes[row] + 1)
        place = bounds[following]
        sorting[0, row], sorting[1, unsigned(place)], bounds[following] = place, row, place + 1
    return sorting
