"""DRIFTMON_TEST_SPARK_ROWS=20000000 runs the first test at full size."""

import os
import signal
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import driftmon.spark
from benchmarks.harness import ROOT
from driftmon import DriftmonError, Profile
from driftmon.histograms.panes import PanedProfile
from tests.sending.streaming_query import run_query
from tests.support.daemon import run_cli
from tests.support.needs import need_module, need_program
from tests.support.spark import spark_session, write_partitions

CONFIG = """
monitors:
  - {name: orders, time_column: at, where: {version: v2}, segments: [city], pairs: [[city, amount]]}
"""


@pytest.fixture(autouse=True)
def _needs_spark():
    need_module("pyspark")
    need_program("java")


def orders(rows, seed):
    rng = np.random.default_rng(seed)
    amounts = pa.array(rng.lognormal(3, 1, rows), mask=rng.random(rows) < 0.1)
    return pa.table({"amount": amounts, "city": rng.choice(["Oslo", "Lima", "Pune"], rows)})


def test_spark_counts_what_one_process_does(tmp_path):
    rows = int(os.environ.get("DRIFTMON_TEST_SPARK_ROWS", 160_000))
    files = write_partitions(tmp_path, rows)
    expected = Profile()
    for file in files:
        expected.update(pq.read_table(file))

    config, timed, saved = tmp_path / "config.yaml", tmp_path / "timed.parquet", tmp_path / "timed.dmp"
    config.write_text(CONFIG)
    times = [datetime(2024, 3, 1, tzinfo=UTC) + timedelta(minutes=minute) for minute in range(599)]
    table = (
        orders(600, 0).append_column("at", [[*times, None]]).append_column("version", [["v1", "v2"] * 300])
    )
    pq.write_table(table, timed)
    assert run_cli("profile", timed, "-o", saved, "--config", config).returncode == 0

    with spark_session() as spark:
        frame = spark.read.parquet(*map(str, files))
        assert frame.rdd.getNumPartitions() == 16
        counted = driftmon.spark.profile(frame)
        paned = driftmon.spark.profile_panes(spark.read.parquet(str(timed)).repartition(3), config)
        empty = driftmon.spark.profile(frame.limit(0))
        with pytest.raises(DriftmonError, match=r"driftmon\.spark\.profile"):
            driftmon.compare(frame, frame)

    assert counted.rows == rows
    assert counted == expected
    assert (paned.rows, len(paned.panes), paned.undated.rows) == (300, 10, 1)
    assert paned == PanedProfile.from_bytes(saved.read_bytes())
    assert empty.rows == 0


def test_a_query_killed_between_posting_and_its_checkpoint_counts_each_row_once(tmp_path, daemon):
    incoming, checkpoint = tmp_path / "incoming", tmp_path / "checkpoint"
    incoming.mkdir()
    expected = Profile()
    for seed in range(6):
        pq.write_table(orders(1_000, seed), incoming / f"{seed}.parquet")
        expected.update(orders(1_000, seed))
    daemon.start()

    script = [sys.executable, "-m", "tests.sending.streaming_query", daemon.url, incoming, checkpoint]
    assert subprocess.run(script, cwd=ROOT, start_new_session=True, timeout=900).returncode == -signal.SIGKILL
    assert daemon.monitor("orders")["rows"] == 4_000
    assert not (checkpoint / "commits" / "1").exists()

    sink, repeated = driftmon.spark.Sink("orders", daemon.url), []

    def note_and_post(frame, batch_id):
        repeated.append(batch_id)
        sink(frame, batch_id)

    with spark_session(executors=1) as spark:
        run_query(spark, incoming, checkpoint, note_and_post)
        assert repeated == [1, 2]
        assert Profile.from_bytes(daemon.http.get("/api/v1/monitors/orders/profile").content) == expected

        # A new checkpoint is a new query, though its batch ids are the same.
        run_query(spark, incoming / "0*", tmp_path / "another", sink)
        assert daemon.monitor("orders")["rows"] == 7_000

        with pytest.raises(DriftmonError, match="which streaming query"):
            sink(spark.range(1), 0)
        daemon.stop()
        with pytest.raises(DriftmonError, match="no answer"):
            driftmon.spark.Sink("orders", daemon.url, patience=0).send(spark.range(1), "key")
