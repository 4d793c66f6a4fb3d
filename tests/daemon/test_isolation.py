"""One part that fails or is busy holds up no other."""

import threading
from contextlib import closing

import pytest

from driftmon.config import Config
from driftmon.daemon.service import Daemon
from driftmon.monitor.monitor import Monitor
from driftmon.sources.files import FileSource
from driftmon.store.database import Store
from tests.support.daemon import wait_for


@pytest.fixture
def daemon(tmp_path):
    with closing(Store(tmp_path / "state")) as store, closing(Daemon(store, "")) as daemon:
        yield daemon


def watch(daemon, folder, *names):
    monitors = []
    for name in names:
        (folder / f"{name}.jsonl").write_text('{"x": 1}\n' * 50)
        source = {"type": "files", "path": str(folder / f"{name}.jsonl")}
        monitors.append({"name": name, "window": "1s", "sources": [source]})
    daemon.apply(Config(monitors=monitors))


def test_a_monitor_that_cannot_score_shows_and_stops_no_other(daemon, tmp_path, monkeypatch):
    tick = Monitor.tick

    def failing_tick(monitor, *arguments):
        if monitor.snapshot().name == "broken":
            raise ZeroDivisionError("a bug")
        return tick(monitor, *arguments)

    monkeypatch.setattr(Monitor, "tick", failing_tick)
    watch(daemon, tmp_path, "broken", "healthy")
    wait_for(lambda: daemon.status().monitors["healthy"].snapshot.report)
    broken = daemon.status().monitors["broken"]
    assert (broken.error, broken.snapshot.rows) == ("ZeroDivisionError: a bug", 50)
    assert b'driftmon_evaluation_up{monitor="broken"} 0.0' in daemon.exporter.render(None)[0]


def test_a_failing_source_shows_and_is_tried_again(daemon, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(FileSource, "poll", lambda _: open(tmp_path))  # noqa: PTH123, SIM115
        watch(daemon, tmp_path, "orders")
        assert "Is a directory" in wait_for(lambda: daemon.status().monitors["orders"].sources[0].error)
    wait_for(lambda: daemon.status().monitors["orders"].snapshot.rows == 50)
    wait_for(lambda: daemon.status().monitors["orders"].sources[0].error is None)


def test_a_scrape_does_not_wait_for_scoring(daemon, tmp_path, monkeypatch):
    scoring, release = threading.Event(), threading.Event()

    def stuck_tick(*_):
        scoring.set()
        release.wait(60)
        scoring.clear()
        return []

    monkeypatch.setattr(Monitor, "tick", stuck_tick)
    watch(daemon, tmp_path, "orders")
    assert scoring.wait(60)
    scrape, _ = daemon.exporter.render(None)
    assert scoring.is_set() and b'driftmon_rows_total{monitor="orders"}' in scrape
    release.set()
