"""Watched files of other tables than the mixed one, against only decoding them."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.harness import mixed_table
from benchmarks.sources import FORMATS, folder_ratio


def narrow(rows, seed):
    return mixed_table(rows, seed).select(["float0", "float1", "int0", "string0", "string1"])


def wide(rows, seed):
    rng = np.random.default_rng(seed)
    return pa.table({f"column{index}": rng.normal(size=rows // 10).round(4) for index in range(500)})


def nulls(rows, seed):
    table, rng = mixed_table(rows, seed), np.random.default_rng(seed)
    return pa.table(
        {name: pc.if_else(rng.random(rows) < 0.1, None, table[name]) for name in table.column_names}
    )


def text(rows, seed):
    rng = np.random.default_rng(seed)
    ids = [f"{number:032x}" for number in rng.integers(0, 1 << 62, rows)]
    links = [f"https://example.org/café menu/{number}?q=a,b" for number in rng.integers(0, 3_000, rows)]
    table = mixed_table(rows, seed).select(["float0", "int0", "string0"])
    return table.append_column("id", [ids]).append_column("link", [links])


def timed(rows, seed):
    """Each file holds ten minutes, with amounts in cents and a flag."""
    table, rng = mixed_table(rows, seed), np.random.default_rng(seed)
    seconds = 600 * seed + np.sort(rng.integers(0, 600, rows))
    columns = {
        name: pc.round(table[name], 2) if "float" in name else table[name] for name in table.column_names
    }
    return pa.table(
        columns | {"at": np.datetime64("2024-03-01T00:00:00") + seconds, "ok": rng.random(rows) < 0.5}
    )


def run():
    for shape in (narrow, wide, nulls, text, timed):
        settings = {"time_column": "at"} if shape is timed else {}
        for count, rows in [(6, 100_000), (30, 5_000), (200, 200)]:
            tables = [shape(rows, seed) for seed in range(count)]
            for extension in FORMATS:
                yield folder_ratio(shape.__name__, tables, extension, **settings)
