"""The changing part of a profile: rows go in, and each pane's counts come out.

Counting has a cost for each column of each batch, so small batches wait and are counted together.
"""

import itertools
import threading
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from driftmon.histograms.blueprint import flat_blueprint
from driftmon.histograms.counting import count_batch
from driftmon.histograms.counts import EMPTY, Counts, merge
from driftmon.histograms.groups import Groups
from driftmon.histograms.histogram import Integers
from driftmon.histograms.leaves import leaves_of, require_few_columns
from driftmon.histograms.plan import Plan
from driftmon.histograms.segments import number_distinct
from driftmon.histograms.threads import cores, map_in_threads

UNDATED = -(1 << 63)
"""The pane of rows that have no time."""


class _Pace(NamedTuple):
    rows_worth_counting: int
    """A shorter batch waits."""
    batch_rows: int
    """How many waiting rows are counted together."""


_PLAIN = _Pace(3 << 13, 1 << 16)
_SEGMENTED = _Pace(1 << 18, 1 << 19)
"""Longer, because each segment of each column has that cost."""
_ROWS_WORTH_A_THREAD = 1 << 13
_BYTES_WORTH_COUNTING = 32 << 20
"""A batch this large does not wait, however short it is."""
_WAITING_BYTES = 64 << 20
_WAITING_BATCHES = 256
_RECENT_BATCHES = 16
"""Joined while they are still in the processor's cache, which more than pays for the extra copy."""
_UNMERGED_PARTS = 8


class Chunk(NamedTuple):
    batch: pa.RecordBatch
    panes: Integers | int
    """The start of each row's pane, or of the one pane of all rows."""
    is_borrowed: bool = True
    """Arrow data can share memory with NumPy arrays that the caller will fill again."""


class Accumulator:
    def __init__(
        self, plan: Plan, threads: int | None = None, counted: Mapping[int, Counts] | None = None
    ) -> None:
        self.plan = plan
        self.threads = max(threads or cores(), 1)
        self._parts = {pane: [counts] for pane, counts in (counted or {}).items() if counts is not EMPTY}
        self.rows = sum(parts[0].rows for parts in self._parts.values())
        self._pace = _SEGMENTED if plan.settings.segments else _PLAIN
        self._lock = threading.Lock()
        self._schema: pa.Schema | None = None
        self._names: set[str] = set()
        self._waiting: list[Chunk] = []
        self._recent: list[Chunk] = []
        self._waiting_rows = self._waiting_bytes = 0

    def add(self, chunk: Chunk) -> None:
        rows = chunk.batch.num_rows
        if not rows:
            return
        with self._lock:
            schema = chunk.batch.schema
            if self._schema is None or not schema.equals(self._schema):
                self._admit(_column_names(chunk.batch, self.plan), schema)
            if rows >= self._pace.rows_worth_counting or 8 * rows * len(self._names) >= _BYTES_WORTH_COUNTING:
                self._count(chunk)
            else:
                self._wait(chunk)
            self.rows += rows

    def add_all(self, chunks: Iterable[Chunk]) -> None:
        """All or nothing, even if `chunks` fails part of the way."""
        chunks = iter(chunks)
        head = list(itertools.islice(chunks, 2))
        if len(head) == 1:
            self.add(head[0])
            return
        trial = Accumulator(self.plan, self.threads)
        for chunk in itertools.chain(head, chunks):
            trial.add(chunk)
        counted = trial.settle()
        with self._lock:
            self._admit(trial._names, self._schema)
            for pane, counts in counted.items():
                self._keep(pane, counts)
            self.rows += trial.rows

    def settle(self) -> dict[int, Counts]:
        """Each pane's counts so far."""
        with self._lock:
            self._flush()
            for parts in self._parts.values():
                if len(parts) > 1:
                    parts[:] = [merge(parts, self.threads)]
            return {pane: parts[0] for pane, parts in self._parts.items()}

    def _admit(self, names: Collection[str], schema: pa.Schema | None) -> None:
        every = self._names.union(names)
        require_few_columns(max(len(every), len(names)))
        self._flush()
        self._names, self._schema = every, schema

    def _wait(self, chunk: Chunk) -> None:
        self._waiting_rows += chunk.batch.num_rows
        if (
            self._waiting_rows >= self._pace.batch_rows
            or self._waiting_bytes >= _WAITING_BYTES
            or len(self._waiting) >= _WAITING_BATCHES
        ):
            self._recent.append(chunk)
            self._flush()
        elif (kept := self._own(chunk)) is not None:
            self._recent.append(Chunk(kept, chunk.panes))
            self._waiting_bytes += kept.get_total_buffer_size()
            if len(self._recent) == _RECENT_BATCHES:
                self._waiting += _joined(self._recent, self.threads)
                self._recent = []
        else:
            self._count(chunk)

    def _own(self, chunk: Chunk) -> pa.RecordBatch | None:
        return _concatenated([chunk.batch], self.threads) if chunk.is_borrowed else chunk.batch

    def _flush(self) -> None:
        waiting, self._waiting, self._recent = self._waiting + self._recent, [], []
        self._waiting_rows = self._waiting_bytes = 0
        for chunk in _joined(waiting, self.threads):
            self._count(chunk)

    def _count(self, chunk: Chunk) -> None:
        batch, starts, _ = chunk
        most = 2 * self._pace.batch_rows
        for first in range(0, batch.num_rows, most):
            rows = batch.slice(first, most) if batch.num_rows > most else batch
            if isinstance(starts, int):
                panes, groups = [starts], Groups(rows.num_rows)
            else:
                panes, codes = number_distinct(starts[first : first + most])
                groups = Groups(rows.num_rows, len(panes), codes)
            known = [self._parts[pane][0] if pane in self._parts else EMPTY for pane in panes]
            for pane, counts in zip(
                panes, count_batch(rows, self.plan, groups, known, self.threads), strict=True
            ):
                self._keep(pane, counts)

    def _keep(self, pane: int, counts: Counts) -> None:
        parts = self._parts.setdefault(pane, [])
        parts.append(counts)
        if len(parts) > _UNMERGED_PARTS:
            parts[:] = [merge(parts, self.threads)]


def _column_names(batch: pa.RecordBatch, plan: Plan) -> Collection[str]:
    blueprint = flat_blueprint(batch, plan)
    return blueprint.positions if blueprint else leaves_of(batch.slice(0, 0))


def _concatenated(batches: list[pa.RecordBatch], threads: int) -> pa.RecordBatch | None:
    """None where Arrow cannot, as for dictionaries whose union is too large for the type of their codes."""
    first = batches[0]
    try:
        if first.num_rows < _ROWS_WORTH_A_THREAD or threads == 1 or not first.num_columns:
            return pa.concat_batches(batches)
        columns = list(zip(*(batch.columns for batch in batches), strict=True))
        return pa.RecordBatch.from_arrays(
            map_in_threads(pa.concat_arrays, columns, threads), schema=first.schema
        )
    except pa.ArrowException:
        return None


def _joined(chunks: list[Chunk], threads: int) -> list[Chunk]:
    if len(chunks) <= 1 or (batch := _concatenated([chunk.batch for chunk in chunks], threads)) is None:
        return chunks
    if all(isinstance(chunk.panes, int) for chunk in chunks) and len({chunk.panes for chunk in chunks}) == 1:
        return [Chunk(batch, chunks[0].panes)]
    return [Chunk(batch, np.concatenate([np.full(each.batch.num_rows, each.panes) for each in chunks]))]
