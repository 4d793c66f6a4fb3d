import asyncio
import json
import logging
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from textwrap import dedent

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from driftmon import Profile
from driftmon.client import Client
from driftmon.histograms.histogram import HOLDS_TIMES, SkippedColumn
from driftmon.remote import RemoteError, call
from driftmon.sending import counter, destination, outbox
from driftmon.sending.destination import persist
from tests.support.daemon import Daemon, free_port, wait_for

NEVER = 3_600
MONITORS = {
    "shapes": {},
    "threads": {},
    "bad": {},
    "lost": {},
    "older": {"segments": ["shop"]},
    "children": {},
    "read": {"read": {"rename": {"amt": "amount"}}, "where": {"version": "v2"}, "time_column": "at"},
    "large": {"where": {"version": "v2"}},
    "panes": {"time_column": "at", "window": "1m"},
}


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """A running daemon with a monitor for each test."""
    monitors = [{"name": name, **settings} for name, settings in MONITORS.items()]
    with Daemon(tmp_path_factory.mktemp("daemon"), *monitors) as daemon:
        yield daemon


def received(daemon, monitor="orders"):
    return Profile.from_bytes(daemon.http.get(f"/api/v1/monitors/{monitor}/profile").content)


def values(profile, column):
    histogram = profile.columns[column]
    return dict(zip(histogram.bounds[0].tolist(), histogram.counts.tolist(), strict=True))


def start_script(source, *arguments, **options):
    return subprocess.Popen(
        [sys.executable, "-c", dedent(source), *map(str, arguments)], text=True, **options
    )


def test_every_shape_counts_as_it_was_when_logged(shared):
    row, array = {"x": 1.0, "inner": {"y": 1}}, np.array([2.0, 2.0])
    frame = pd.DataFrame({"x": [3.0] * 3})
    with Client("shapes", shared.url, interval=NEVER) as client:
        for data in (
            row,
            pa.table({"x": array}),
            frame,
            pl.DataFrame({"x": [4.0] * 4}),
            [{"x": np.float64(5)}] * 5,
        ):
            client.log(data)
        row["x"] = row["inner"]["y"] = array[:] = frame.loc[:, "x"] = -1
    assert values(received(shared, "shapes"), "x") == {1: 1, 2: 2, 3: 3, 4: 4, 5: 5}
    assert values(received(shared, "shapes"), "inner.y") == {1: 1}


def test_threads_and_tasks_that_outrun_the_counting_lose_nothing(shared, monkeypatch):
    monkeypatch.setattr(outbox, "_CHUNK_BYTES", 2_000)
    monkeypatch.setattr(outbox, "_BACKLOG_BYTES", 20_000)
    client = Client("threads", shared.url, interval=0.02)

    async def task(number):
        for _ in range(500):
            client.log({"task": number})
            await asyncio.sleep(0)

    async def tasks(thread):
        await asyncio.gather(*(task(4 * thread + number) for number in range(4)))
        assert client.flush()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda thread: asyncio.run(tasks(thread)), range(4)))
    assert values(received(shared, "threads"), "task") == dict.fromkeys(range(16), 500)
    assert client.close()
    assert not [thread for thread in threading.enumerate() if thread.name == "driftmon-post"]


def test_a_bad_row_costs_no_other(shared, caplog):
    endless = {"secret": "hunter2"}
    endless["self"] = endless
    bad = [None, 7, "text", {"x": lambda: 0}, endless, {"n" * 5_000: 1}]
    with Client("bad", shared.url, interval=NEVER) as client:
        for row in bad:
            client.log({"x": 1.0})
            client.log(row)
        client.log(pa.table({f"c{number}": [1, 2, 3] for number in range(5_001)}))
        client.log({"x": 1.0})
    assert values(received(shared, "bad"), "x") == {1: 7}
    assert client.dropped_rows == 9
    assert len(caplog.records) == 2
    assert "9 rows dropped" in caplog.text
    assert "hunter2" not in caplog.text


def test_rows_are_read_as_the_monitor_reads_them(shared):
    now = datetime.now(UTC)
    with Client("read", shared.url, interval=NEVER) as client:
        for amount, version, at in [(1, "v2", now), (2, "v1", now), (3, "v2", None), (4, "v2", now)]:
            client.log({"amt": amount, "version": version, "at": at})
    assert values(received(shared, "read"), "amount") == {1: 1, 4: 1}
    assert client.dropped_rows == 1


def test_a_first_frame_that_overflows_the_backlog_is_read_as_the_monitor_reads_it(shared, monkeypatch):
    monkeypatch.setattr(outbox, "_CHUNK_BYTES", 100)
    monkeypatch.setattr(outbox, "_BACKLOG_BYTES", 1_000)
    with Client("large", shared.url, interval=NEVER) as client:
        client.log(pa.table({"version": ["v1", "v2"] * 50_000}))
    assert (shared.monitor("large")["rows"], client.dropped_rows) == (50_000, 0)


def test_many_panes_go_in_several_posts(shared, monkeypatch):
    monkeypatch.setattr(counter, "_POSTED_BYTES", 1)
    now = datetime.now(UTC)
    with Client("panes", shared.url, interval=NEVER) as client:
        client.log([{"x": minutes, "at": now - timedelta(minutes=minutes)} for minutes in range(5)])
    assert values(received(shared, "panes"), "x") == dict.fromkeys(range(5), 1)


def test_a_post_whose_answer_is_lost_takes_no_later_row_and_counts_once(shared, monkeypatch):
    def lose_the_answer(url, method, *arguments):
        answer = call(url, method, *arguments)
        if method == "POST":
            raise RemoteError(None, "no answer")
        return answer

    with Client("lost", shared.url, interval=NEVER) as client, monkeypatch.context() as patch:
        patch.setattr(destination, "call", lose_the_answer)
        for x in (1, 2, 3):
            client.log({"x": x})
            assert not client.flush(0)
        assert shared.monitor("lost")["rows"] == 1
    assert values(received(shared, "lost"), "x") == {1: 1, 2: 1, 3: 1}


def test_children_post_their_own_rows_at_exit_and_none_of_the_parents(shared):
    script = """
        import multiprocessing, os, sys
        from concurrent.futures import ProcessPoolExecutor
        from driftmon.client import Client

        client = Client("children", sys.argv[1], interval=3600)
        client.log([{"by": 0}] * 100_000)
        if not (child := os.fork()):
            client.log({"by": 1})
            sys.exit()
        os.waitpid(child, 0)
        for by, method in enumerate(["fork", "spawn"], start=2):
            with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
                list(pool.map(client.log, [{"by": by}] * 10))
    """
    assert start_script(script, shared.url).wait(300) == 0
    assert values(received(shared, "children"), "by") == {0: 100_000, 1: 1, 2: 10, 3: 10}


def test_a_daemon_that_starts_late_gets_every_row_though_few_were_held(daemon, monkeypatch):
    monkeypatch.setattr(outbox, "_CHUNK_BYTES", 1_000)
    monkeypatch.setattr(outbox, "_BACKLOG_BYTES", 20_000)
    with Client("orders", daemon.url, interval=0.05) as client:
        for number in range(5_000):
            client.log({"x": number % 10})
            assert client._outbox.backlog.nbytes <= 20_000
        daemon.start()
        wait_for(lambda: daemon.monitor("orders")["rows"] == 5_000)
    assert values(received(daemon), "x") == dict.fromkeys(range(10), 500)


def test_a_changed_setting_costs_waiting_counts_only_that_column(daemon, monkeypatch):
    def change_settings_first(url, method, *arguments):
        if method == "POST":
            monkeypatch.undo()
            daemon.stop()
            daemon.configure({"name": "orders", "columns": {"zip": {"kind": "category"}}})
            daemon.start()
        return call(url, method, *arguments)

    daemon.start()
    monkeypatch.setattr(destination, "call", change_settings_first)
    with Client("orders", daemon.url, interval=NEVER) as client:
        client.log({"x": 1, "zip": 10115})
        assert client.flush()
        client.log({"x": 2, "zip": 75001})
    profile = received(daemon)
    assert values(profile, "x") == {1: 1, 2: 1}
    assert list(profile.columns["zip"].names.values()) == ["75001"]
    assert (profile.columns["zip"].missing, client.dropped_rows) == (0, 0)


def test_logging_goes_on_while_a_daemon_hangs():
    with socket.create_server(("127.0.0.1", 0)) as server:
        client = Client("orders", f"http://127.0.0.1:{server.getsockname()[1]}", interval=NEVER)
        client.log({"x": 0})
        with server.accept()[0] as connection:
            connection.recv(4_096)
            for number in range(999):
                client.log({"x": number})
            # The client's request is still open: it has neither given up nor sent more.
            connection.setblocking(False)
            with pytest.raises(BlockingIOError):
                connection.recv(1)
    assert not client.close(0)
    assert client.dropped_rows == 1_000


def test_rows_that_were_never_delivered_are_reported(caplog):
    client = Client("orders", f"http://127.0.0.1:{free_port()}", interval=NEVER)
    client.log(pa.table({"x": [1, 2, 3]}))
    assert not client.flush(0)
    assert client.dropped_rows == 0
    assert not client.close(0)
    assert "no answer" in caplog.text
    assert "3 rows dropped" in caplog.text


def test_eight_processes_lose_and_repeat_no_row_when_the_daemon_is_killed_midway(daemon, tmp_path):
    script = """
        import os, sys, time
        from driftmon.client import Client

        url, number, stop = sys.argv[1:]
        client, rows = Client("orders", url, interval=0.05), 0
        while not os.path.exists(stop):
            client.log([{"process": int(number)}] * 7)
            rows += 7
            time.sleep(0.02)
        print(rows)
    """
    stop = tmp_path / "stop"
    daemon.start()
    clients = [start_script(script, daemon.url, number, stop, stdout=subprocess.PIPE) for number in range(8)]
    try:
        wait_for(lambda: received(daemon).rows and len(values(received(daemon), "process")) == 8, 300, 0.3)
        daemon.stop(signal.SIGKILL)
        before = daemon.start().monitor("orders")["rows"]
        wait_for(lambda: daemon.monitor("orders")["rows"] > before)
    finally:
        stop.touch()
    logged = {number: int(client.communicate(timeout=120)[0]) for number, client in enumerate(clients)}
    assert values(received(daemon), "process") == logged
    assert daemon.monitor("orders")["rows"] == sum(logged.values())


def test_persisting_logs_only_the_first_failure(caplog):
    failures = [RemoteError(404, "there is no monitor 'typo'")] * 3

    def attempt():
        if failures:
            raise failures.pop()
        return "sent"

    assert persist(attempt, 60, logging.getLogger("sink")) == "sent"
    assert caplog.text.count("no monitor 'typo'") == 1


def test_a_daemon_is_sent_the_newest_format_that_it_reads(shared, monkeypatch):
    posted = []

    def call_older_daemon(url, method, path, body, *arguments):
        answer = json.loads(call(url, method, path, body, *arguments))
        answer.pop("profile_version", None)
        posted.extend([body] if body else [])
        return json.dumps(answer)

    row = {"x": 1, "shop": "a", "shipped": datetime(2026, 1, 5)}
    with Client("older", shared.url, interval=NEVER) as client:
        client.log(row)
        assert client.flush()
        assert received(shared, "older").columns["shipped"].missing == 0
        monkeypatch.setattr(destination, "call", call_older_daemon)
        client.log(row)
    (body,) = posted
    assert body[6:8] == b"\x01\x00"
    profile = Profile.from_bytes(body)
    for part in profile, profile.segments["shop"]["a"]:
        assert part.columns["shipped"] == SkippedColumn(HOLDS_TIMES)
        assert {slot.role for slot in part.counts.layout.slots} == {"column"}
    assert values(received(shared, "older"), "x") == {1: 2}
