"""`Profile.update` beside a loop of fast-histogram and `pyarrow.compute.value_counts`, and beside whylogs.

The loop is given each column's range beforehand and does not merge its value counts. Our time includes the
merging and the flush of waiting batches that reading the profile sets off.
"""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from fast_histogram import histogram1d

from benchmarks.harness import Ratio, best_seconds, mixed_table, run_peer
from driftmon.histograms.profile import Profile
from driftmon.histograms.settings import CountingSettings
from driftmon.histograms.warm import warm_up

ROWS = 1 << 20
LARGE, SMALL = 65_536, 500
BINS = 100
WITH_CAUSES = CountingSettings(
    segments=["string1"],
    pairs=[
        ("float0", "float1"),
        ("float2", "string2"),
        ("int0", "int1"),
        ("int0", "string0"),
        ("string0", "string1"),
    ],
)


def count(batches, settings=None):
    profile = Profile(settings)
    for batch in batches:
        profile.update(batch)
    return profile.nbytes


def count_apart(batches):
    for batch in batches:
        count([batch])


def plain_loop(batches, ranges):
    totals = np.zeros((len(ranges), BINS))
    for batch in batches:
        for total, limits, column in zip(totals, ranges, batch.columns, strict=True):
            if limits:
                total += histogram1d(column.to_numpy(zero_copy_only=False), BINS, limits)
            else:
                pc.value_counts(column)


def range_of(column):
    if pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
        return pc.min(column).as_py(), pc.max(column).as_py() + 1
    return None


def against_loop(name, table, batch_rows, goal="", ours=count):
    batches, ranges = table.to_batches(batch_rows), [range_of(column) for column in table.columns]
    mine, loop = best_seconds(partial(ours, batches), partial(plain_loop, batches, ranges))
    millions = table.num_rows * table.num_columns / 1e6
    detail = f"{millions / mine:,.0f} against {millions / loop:,.0f} million values a second"
    return Ratio(f"Counting {name}, {batch_rows:,}-row batches / plain loop", loop / mine, goal, detail)


def changed(table, change, prefix=""):
    return pa.table(
        {
            name: change(column.combine_chunks()) if name.startswith(prefix) else column
            for name, column in zip(table.column_names, table.columns, strict=True)
        }
    )


def variants(table):
    rng = np.random.default_rng(1)
    yield "10% nulls", changed(table, lambda array: pc.if_else(rng.random(len(array)) < 0.1, None, array))
    yield "long strings", changed(table, lambda array: pc.binary_repeat(array, 15), "string")
    yield "dictionaries", changed(table, pc.dictionary_encode, "string")
    yield (
        "unique strings",
        changed(table, lambda array: pa.array(rng.permutation(len(array))).cast("str"), "string"),
    )
    yield "sorted columns", changed(table, lambda array: array.sort())
    yield "constant columns", changed(table, lambda array: pa.repeat(array[0], len(array)))
    yield "5 columns", table.select(["float0", "float1", "float2", "int1", "string1"])


def widened(table, columns):
    """Each copy of a column holds other rows, so that none is read from the processor's cache."""
    copies = columns // table.num_columns
    rows = table.num_rows // copies
    return pa.table(
        {
            f"{name}_{copy}": table[name].slice(copy * rows, rows)
            for copy in range(copies)
            for name in table.column_names
        }
    )


def against_whylogs(table):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "mixed.parquet"
        pq.write_table(table, path)
        theirs = run_peer("whylogs", "count", path)["seconds"]
    (mine,) = best_seconds(partial(count, table.to_batches(LARGE)))
    return Ratio(
        "Counting the mixed table / whylogs", theirs / mine, ">= 100", f"{mine:.3f} s against {theirs:.1f} s"
    )


def with_causes(table):
    batches = table.to_batches(LARGE)
    plain, full = best_seconds(partial(count, batches), partial(count, batches, WITH_CAUSES))
    name = "Counting with 20 segments and 5 pairs / without"
    return Ratio(name, plain / full, ">= 0.25", f"{full:.3f} s against {plain:.3f} s")


def run():
    warm_up()
    table = mixed_table(ROWS)
    yield against_loop("the mixed table", table, LARGE, ">= 2")
    yield against_loop("the mixed table", table, SMALL, ">= 2")
    yield with_causes(table)
    for name, variant in variants(table):
        yield against_loop(name, variant, LARGE)
    wide = widened(mixed_table(2 * ROWS), 2_000)
    yield against_loop("2,000 columns", wide, wide.num_rows)
    yield against_loop("2,000 columns", wide, SMALL)
    yield against_loop("a fresh pane for each batch", table, LARGE, ours=count_apart)
    yield against_loop("a fresh pane for each batch", table[:LARGE], SMALL, ours=count_apart)
    yield against_whylogs(table)
