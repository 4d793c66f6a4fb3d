"""What every reader yields."""

from typing import NamedTuple

import pyarrow as pa


class Rows(NamedTuple):
    batch: pa.RecordBatch
    times: pa.Array | None = None
    """Each row's time as int64 microseconds, null where it has none; None without a time column."""
