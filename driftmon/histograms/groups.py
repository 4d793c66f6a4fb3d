"""Rows sorted into groups, such as panes or segments, so that one kernel call counts them all."""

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
        self._order: Integers | None = None
        self._bounds = np.zeros(count + 1, np.int64)
        if self.codes is None:
            self._bounds[1] = rows
        else:
            self._order = _sort_rows(self.codes.astype(np.int64), self._bounds)
        self.addresses = (0 if self._order is None else self._order.ctypes.data, self._bounds.ctypes.data)
        """The `order` and `bounds` of a job."""

    def of_elements(self, rows: Integers) -> "Groups":
        """The same groups, for values that each belong to one of these rows."""
        return Groups(len(rows), self.count, None if self.codes is None else self.codes[rows])

    def sizes(self) -> list[int]:
        return list((self._bounds[1:] - self._bounds[:-1]).tolist())

    def sums(self, values: Any) -> list[int]:
        running = np.zeros(len(values) + 1, np.int64)
        np.cumsum(values if self._order is None else values[self._order], out=running[1:])
        return list(np.diff(running[self._bounds]).tolist())


@kernel
def _sort_rows(codes: Integers, bounds: Integers) -> Integers:
    """Row numbers by group. `bounds` comes as zeros and leaves as each group's start, then the last one's end."""
    for code in codes:
        bounds[unsigned(code + 1)] += 1
    start = 0
    for group in range(1, len(bounds)):
        bounds[group], start = start, start + bounds[group]
    order = np.empty(len(codes), np.int64)
    for row in range(len(codes)):
        following = unsigned(codes[row] + 1)
        order[unsigned(bounds[following])] = row
        bounds[following] += 1
    return order
