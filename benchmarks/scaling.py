"""Counting away from the daemon: what it costs an application, a Spark job and the daemon."""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil
import pyarrow as pa
import pyarrow.parquet as pq

import driftmon.spark
from benchmarks.harness import Ratio, best_seconds, mixed_table, run_peer
from driftmon import Profile
from driftmon.client import Client
from driftmon.remote import call, monitor_path
from tests.support.daemon import Daemon
from tests.support.spark import spark_session, write_partitions

SENDERS = 8


def cpu_seconds(process):
    """Of a process and all that it started."""
    total = 0.0
    for each in [process, *process.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            total += sum(each.cpu_times()[:4])
    return total


def log_all(daemon, items):
    """Wall seconds in `log`, and CPU seconds of all the client's threads until everything is delivered."""
    with Client("logged", daemon.url) as client:
        client.log(items[0])
        client.flush(120)
        start, cpu_start = time.perf_counter(), time.process_time()
        for item in items:
            client.log(item)
        in_caller = time.perf_counter() - start
        assert client.flush(120) and not client.dropped_rows
        return in_caller, time.process_time() - cpu_start


def client_costs(daemon, folder):
    table = mixed_table(100_000)
    sample = table[:5_000]
    pq.write_table(sample, folder / "rows.parquet")
    whylogs = run_peer("whylogs", "rows", folder / "rows.parquet")["seconds"] / len(sample)
    in_caller, in_all = (seconds / len(table) for seconds in log_all(daemon, table.to_pylist()))
    for name, seconds in [("time in the caller", in_caller), ("CPU of all threads", in_all)]:
        detail = f"{seconds * 1e6:.1f} against {whylogs * 1e6:.0f} us a row"
        yield Ratio(f"logging a dict: {name} against whylogs", seconds / whylogs, "<= 0.1", detail)
    _, in_all = log_all(daemon, table.to_batches(1_000) * 30)
    yield Ratio("logging batches of 1,000 rows: CPU us a row", in_all / (30 * len(table)) * 1e6, "", "")


def absorption(daemon, columns, posts):
    profile = Profile()
    tables = [mixed_table(20_000, seed) for seed in range(columns // 20)]
    profile.update(
        {f"{name}_{seed}": table[name] for seed, table in enumerate(tables) for name in table.column_names}
    )
    body, monitor, process = profile.to_bytes(), f"columns-{columns}", psutil.Process(daemon.process.pid)

    def post(key):
        call(daemon.url, "POST", monitor_path(monitor, "profiles"), body, {"Idempotency-Key": str(key)})

    post("first")
    start, cpu_start = time.perf_counter(), cpu_seconds(process)
    with ThreadPoolExecutor(SENDERS) as pool:
        list(pool.map(post, range(posts)))
    seconds, cpu = time.perf_counter() - start, cpu_seconds(process) - cpu_start
    assert daemon.monitor(monitor)["rows"] == (posts + 1) * profile.rows
    detail = f"{len(body) / 1e3:.0f} kB and {cpu / posts * 1e3:.1f} ms of the daemon's CPU each"
    return Ratio(
        f"durable profiles a second, {columns} columns, {SENDERS} senders", posts / seconds, "", detail
    )


def spark_cost(folder, rows):
    files = write_partitions(folder, rows)

    def do_nothing(batches):
        yield pa.record_batch({"rows": [sum(len(batch) for batch in batches)]})

    def metered(job, costs):
        def run_job():
            start = cpu_seconds(psutil.Process())
            job()
            costs.append((cpu_seconds(psutil.Process()) - start) / rows * 1e6)

        return run_job

    our_cpu, floor_cpu = [], []
    with spark_session(settings={}) as spark:
        frame = spark.read.parquet(*map(str, files))
        ours, floor = best_seconds(
            metered(lambda: driftmon.spark.profile(frame), our_cpu),
            metered(lambda: frame.mapInArrow(do_nothing, "rows long").collect(), floor_cpu),
            repeats=3,
        )
    return Ratio(
        f"Spark profile of {rows:,} rows against an empty mapInArrow",
        ours / floor,
        "<= 1.5",
        f"{ours:.1f} against {floor:.1f} s; CPU {min(our_cpu):.2f} against {min(floor_cpu):.2f} us a row",
    )


def run(spark_rows=4_000_000):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with Daemon(folder, {"name": "logged"}, {"name": "columns-20"}, {"name": "columns-200"}) as daemon:
            yield from client_costs(daemon, folder)
            yield absorption(daemon, columns=20, posts=1_000)
            yield absorption(daemon, columns=200, posts=200)
        yield spark_cost(folder, spark_rows)
