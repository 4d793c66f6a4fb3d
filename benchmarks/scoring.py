"""Scoring time: by columns, by rows, with the full report, and beside whylogs' drift scores."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.harness import Ratio, best_seconds, mixed_table, run_peer
from driftmon import Profile
from driftmon.drift.score import score
from driftmon.drift.settings import ScoringSettings

ROWS = 5_000


def wide_tables(columns, rows):
    """A reference and a window, each of mixed tables side by side."""
    return [
        pa.table(
            {
                f"{name}_{copy}": column
                for copy in range(columns // 20)
                for table in [mixed_table(rows, seed=2 * copy + side)]
                for name, column in zip(table.column_names, table.columns, strict=True)
            }
        )
        for side in range(2)
    ]


def scoring_job(tables, packed=True):
    profiles, settings = [Profile(), Profile()], ScoringSettings()
    for profile, table in zip(profiles, tables, strict=True):
        profile.update(table)
    if not packed:
        return lambda: score(*profiles, settings)
    # A fresh copy has unpacked none of its columns, like a window that was just merged.
    return lambda: score(*(Profile.merge([profile]) for profile in profiles), settings)


def run() -> Iterator[Ratio]:
    narrow, wide = best_seconds(*(scoring_job(wide_tables(columns, ROWS)) for columns in (100, 2_000)))
    detail = f"{wide / 2_000 * 1e6:.0f} us against {narrow / 100 * 1e6:.0f} us"
    yield Ratio("scoring a column among 2,000 over among 100", wide / narrow / 20, "<= 1.5", detail)

    few, many = best_seconds(
        *(scoring_job(wide_tables(20, rows)) for rows in (10_000, 1_000_000)), repeats=20
    )
    detail = f"{many * 1e3:.2f} ms against {few * 1e3:.2f} ms"
    yield Ratio("scoring a million rows over ten thousand", many / few, "<= 1.5", detail)

    tables = wide_tables(1_000, ROWS)
    job = scoring_job(tables)
    in_memory = scoring_job(tables, packed=False)
    ours, unpacked, with_report = best_seconds(job, in_memory, lambda: job().to_dict(), repeats=3)
    detail = f"{with_report:.3f} s against {ours:.3f} s"
    yield Ratio("the full report of 1,000 columns over its verdicts", with_report / ours, "", detail)

    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in ("reference.parquet", "current.parquet")]
        for table, path in zip(tables, paths, strict=True):
            pq.write_table(table, path)
        theirs = run_peer("whylogs", "score", *paths)["seconds"]
    detail = f"{ours:.3f} s against {theirs:.2f} s; {unpacked:.3f} s once unpacked"
    yield Ratio("scoring 1,000 columns, times whylogs", theirs / ours, ">= 20", detail)
