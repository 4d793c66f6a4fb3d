"""Compiles every kernel ahead of time, so that no request or evaluation waits for the compiler."""

import io

import pyarrow as pa
import pyarrow.parquet as pq

from driftmon.drift import warm
from driftmon.readers.budget import Budget
from driftmon.readers.untrusted_parquet import read_parquet


def warm_up() -> None:
    warm.warm_up()
    pq.write_table(pa.table({"n": [1]}), file := io.BytesIO())
    list(read_parquet(file.getvalue(), Budget()))
