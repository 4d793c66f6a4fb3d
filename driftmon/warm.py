"""Compiles every kernel ahead of time, so that no request or evaluation waits for the compiler."""

import io

import pyarrow as pa
import pyarrow.parquet as pq

from driftmon.drift import warm
from driftmon.readers.budget import Budget
from driftmon.readers.quoting import is_in_quotes
from driftmon.readers.scanning import has_pair
from driftmon.readers.spellings import tidied
from driftmon.readers.untrusted_parquet import read_parquet


def warm_up() -> None:
    warm.warm_up()
    pq.write_table(pa.table({"n": [1]}), file := io.BytesIO())
    list(read_parquet(file.getvalue(), Budget()))
    has_pair(b"a", b"a", b"a", b"z")
    is_in_quotes(b'"', 1, ",")
    tidied(pa.array(["a"]), (), is_untidy=False)
