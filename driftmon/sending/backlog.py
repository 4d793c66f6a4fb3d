"""Copies of what a client was given, waiting to be counted."""

import pickle
import threading
from collections import deque
from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from driftmon.histograms.frames import batches_of

# What a batch costs beyond its buffers, so that a flood of one-row frames is bounded too.
_BYTES_PER_ARRAY = 256
_SLICE_ROWS = 1 << 16


class Backlog:
    """Thread-safe. Holds copies, so that callers may change or reuse what they logged."""

    def __init__(self) -> None:
        self._entries: deque[tuple[bytes | pa.RecordBatch, int]] = deque()
        self._lock = threading.RLock()
        self.bytes_added = 0
        self.bytes_taken = 0

    @property
    def nbytes(self) -> int:
        return self.bytes_added - self.bytes_taken

    @property
    def rows(self) -> int:
        with self._lock:
            return sum(1 if isinstance(copy, bytes) else len(copy) for copy, _ in self._entries)

    def add_row(self, row: Mapping[str, Any]) -> None:
        # The quickest deep copy there is, of a known size. These bytes never leave the process.
        copy = pickle.dumps(row if type(row) is dict else dict(row))
        self._add(copy, len(copy))

    def add_frame(self, frame: Any) -> None:
        for batch in batches_of(frame):
            for start in range(0, len(batch), _SLICE_ROWS):
                # Arrow shares memory with NumPy and pandas where it can.
                copy = pa.concat_batches([batch.slice(start, _SLICE_ROWS)])
                self._add(copy, copy.get_total_buffer_size() + _BYTES_PER_ARRAY * copy.num_columns)

    def _add(self, copy: bytes | pa.RecordBatch, size: int) -> None:
        with self._lock:
            self._entries.append((copy, size))
            self.bytes_added += size

    def take(self, nbytes: int) -> list[bytes | pa.RecordBatch]:
        """The oldest entries, to about that size."""
        taken = []
        with self._lock:
            end = self.bytes_taken + nbytes
            while self._entries and self.bytes_taken < end:
                copy, size = self._entries.popleft()
                taken.append(copy)
                self.bytes_taken += size
        return taken
