"""Counting files, beside only decoding the same bytes with pyarrow on all cores."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import orjson
import pyarrow.csv
import pyarrow.json
import pyarrow.parquet as pq

from benchmarks.harness import Ratio, best_seconds, mixed_table
from driftmon.config import MonitorConfig
from driftmon.loading import count_files, reader_for


def write_json_lines(table, path):
    with path.open("wb") as file:
        for batch in table.to_batches(10_000):
            file.writelines(orjson.dumps(row) + b"\n" for row in batch.to_pylist())


FORMATS = {
    "Parquet": (2_000_000, partial(pq.write_table, row_group_size=1 << 20), pq.read_table),
    "CSV": (1_000_000, pyarrow.csv.write_csv, pyarrow.csv.read_csv),
    "JSON Lines": (500_000, write_json_lines, pyarrow.json.read_json),
}


def count(path, rows):
    monitor = MonitorConfig(name="benchmark")
    assert count_files([str(path)], monitor, reader_for(monitor), paned=False).rows == rows


def run() -> Iterator[Ratio]:
    for name, (rows, write, decode) in FORMATS.items():
        with TemporaryDirectory() as folder:
            path = Path(folder, "rows")
            write(mixed_table(rows), path)
            decoding, counting = best_seconds(partial(decode, path), partial(count, path, rows))
            detail = (
                f"{rows:,} rows, {path.stat().st_size >> 20} MiB: {counting:.2f} s against {decoding:.2f} s"
            )
        yield Ratio(f"{name} file counted / only decoded", decoding / counting, ">= 0.7", detail)
