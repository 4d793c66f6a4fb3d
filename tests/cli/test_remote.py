import json
import os
import sqlite3
import stat
import threading
from contextlib import closing, contextmanager
from datetime import datetime
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.daemon import Daemon, free_port, run_cli, wait_for

ENVIRONMENT = os.environ | {"DRIFTMON_TOKEN": "sesame", "COLUMNS": "80"}
EARLIER_COPY = b"SQLite format 3\0 an earlier copy"


def ask(url, *arguments, environment=ENVIRONMENT):
    return run_cli(*arguments, "--url", url, env=environment)


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    folder = tmp_path_factory.mktemp("daemon")
    random = np.random.default_rng(0)
    pq.write_table(pa.table({"amount": random.normal(size=5_000)}), folder / "reference.parquet")
    monitor = {
        "name": "orders",
        "window": "1s",
        "lateness": "0s",
        "reference": {"type": "file", "path": "reference.parquet"},
        "alert": {"volume": False, "stalled_after": "never"},
    }
    with Daemon(folder, monitor, {"name": "idle"}, token="sesame") as daemon:
        daemon.http.headers["Authorization"] = "Bearer sesame"
        daemon.post("orders", pa.table({"amount": random.normal(3, size=2_000)}))
        wait_for(lambda: daemon.monitor("orders")["alerts"])
        yield daemon


@contextmanager
def server_that_sends(body, length):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Length", str(length))
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def test_status_accept_and_undo(daemon):
    (alert, *_) = daemon.monitor("orders")["alerts"]
    summary, since = alert["summary"], datetime.fromisoformat(alert["since"])
    overview, detail = (ask(daemon.url, "status", *name).stdout for name in ([], ["orders"]))
    assert [line.split()[:2] for line in overview.splitlines()[1:3]] == [
        ["orders", "critical"],
        ["idle", "waiting"],
    ]
    for output in (overview, detail):
        assert summary[1:] in " ".join(output.split())
        assert f"amount  since {since:%Y-%m-%d %H:%M:%S} UTC" in output
        assert max(map(len, output.splitlines())) <= 80
    assert "critical  amount" in detail.partition("Latest events")[2]
    assert "No window has been scored yet" in ask(daemon.url, "status", "idle").stdout
    assert json.loads(ask(daemon.url, "status", "orders", "--json").stdout)["rows"] == 2_000

    assert "Accepted as the new normal: amount" in ask(daemon.url, "accept", "orders", "amount").stdout
    assert daemon.monitor("orders")["alerts"] == []
    assert "earlier normal: amount" in ask(daemon.url, "accept", "orders", "--undo").stdout
    assert "undone" in [event["kind"] for event in daemon.monitor("orders")["events"]]


def test_a_backup_is_private_and_whole(daemon, tmp_path):
    file = tmp_path / "copy.db"
    file.write_bytes(EARLIER_COPY)
    assert ask(daemon.url, "backup", file).returncode == 0
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert list(tmp_path.iterdir()) == [file]
    with closing(sqlite3.connect(file)) as database:
        assert database.execute("pragma integrity_check").fetchall() == [("ok",)]
        assert database.execute("select count(*) from sqlite_master").fetchone()[0] > 0


@pytest.mark.parametrize(
    ("body", "length", "cause"),
    [
        (b"SQLite format 3\0 and no more", 4_096, "before the backup was complete"),
        (b"hello", 5, "not a driftmon"),
    ],
)
def test_a_failed_backup_leaves_the_earlier_one(tmp_path, body, length, cause):
    file = tmp_path / "copy.db"
    file.write_bytes(EARLIER_COPY)
    with server_that_sends(body, length) as url:
        result = ask(url, "backup", file)
    assert result.returncode == 2
    assert cause in result.stderr
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [EARLIER_COPY]


def test_a_backup_replaces_neither_data_nor_the_running_state(daemon, tmp_path):
    data = tmp_path / "today.csv"
    data.write_text("amount\n1\n")
    state = daemon.state_dir / "driftmon.db"
    for file, cause in ((data, "is not a backup"), (state, "is a database in use")):
        before = file.stat().st_ino
        result = ask(daemon.url, "backup", file)
        assert result.returncode == 2
        assert cause in result.stderr
        assert file.stat().st_ino == before


def test_status_tells_why_nothing_is_counted(tmp_path):
    with Daemon(tmp_path, {"name": "orders"}, {"name": "idle"}) as daemon:
        for _ in range(2):
            daemon.http.post(
                "/api/v1/monitors/orders/rows", content="{", headers={"Content-Type": "application/json"}
            )
        for arguments in (["status"], ["status", "orders"]):
            assert ask(daemon.url, *arguments).stdout.count("Rejected   2 bad_input since") == 1
        assert "Rejected" not in ask(daemon.url, "status", "idle").stdout


def test_mistakes_are_named(daemon, tmp_path):
    with server_that_sends(b"<html>", 6) as stranger:
        results = {
            "not a driftmon daemon": ask(stranger, "status"),
            "no answer": ask(f"http://127.0.0.1:{free_port()}", "status"),
            "DRIFTMON_TOKEN": ask(
                daemon.url, "status", environment=ENVIRONMENT | {"DRIFTMON_TOKEN": "wrong"}
            ),
            "ordres": ask(daemon.url, "status", "ordres"),
            "amuont": ask(daemon.url, "accept", "orders", "amuont"),
            "cannot write": ask(daemon.url, "backup", tmp_path / "absent" / "copy.db"),
            "not a file": ask(daemon.url, "backup", tmp_path),
        }
    for cause, result in results.items():
        assert (result.returncode, result.stdout) == (2, "")
        assert cause in result.stderr
        assert "Traceback" not in result.stderr
