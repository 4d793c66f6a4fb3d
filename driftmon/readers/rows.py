"""What decoders and readers yield."""

from collections.abc import Callable, Container, Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import Literal, NamedTuple

import pyarrow as pa

from driftmon.readers.arrays import batch_of, filtered

Origin = Literal["typed", "json", "csv"]
"""How much a format says of its values: everything (Arrow, Parquet), something, or nothing."""


class Piece(NamedTuple):
    """Rows as a format holds them, before any setting is applied."""

    batch: pa.RecordBatch
    origin: Origin = "typed"
    locate: Callable[[int], str] = lambda row: f"row {row + 1}"
    """Where a row is in the input, for messages."""
    mixed: Container[str] = ()
    """The text columns of JSON in which some values were bare numbers."""
    may_split: bool = False

    def split(self, rows: Sequence[int]) -> Iterator["Piece"]:
        for start, end in pairwise([0, *rows, len(self.batch)]):
            locate = partial(_locate_from, self.locate, start)
            yield self._replace(batch=self.batch[start:end], locate=locate, may_split=False)


def _locate_from(locate: Callable[[int], str], start: int, row: int) -> str:
    return locate(start + row)


class Rows(NamedTuple):
    batch: pa.RecordBatch
    times: pa.Array | None = None
    """Each row's time as int64 microseconds, null where it has none; None without a time column."""

    def filter(self, keep: pa.Array) -> "Rows":
        if keep.true_count == len(self.batch):
            return self
        columns = [filtered(column, keep) for column in self.batch.columns]
        times = None if self.times is None else self.times.filter(keep)
        return Rows(batch_of(columns, self.batch.schema.names, keep.true_count), times)
