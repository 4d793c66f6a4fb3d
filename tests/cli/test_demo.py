import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager

import httpx
import numpy as np
import pytest

import driftmon
from driftmon.cli import demo_stream
from driftmon.config import MonitorConfig
from driftmon.web.pages.digest import best_causes
from tests.support.daemon import free_port, run_cli, wait_for


@contextmanager
def running_demo(folder, **environment):
    address = f"127.0.0.1:{free_port()}"
    (folder / "temporary").mkdir()
    environment = os.environ | {"TMPDIR": str(folder / "temporary"), **environment}
    with (folder / "out").open("w") as out, (folder / "errors").open("w") as errors:
        command = [sys.executable, "-m", "driftmon", "demo", "--listen", address]
        process = subprocess.Popen(command, stdout=out, stderr=errors, env=environment, cwd=folder)
    try:
        wait_for(lambda: address in (folder / "out").read_text() or process.poll() is not None, timeout=240)
        yield process, f"http://{address}"
    finally:
        process.kill()
        process.wait()


def assert_clean_stop(process, how, folder):
    process.send_signal(how)
    assert process.wait(60) == 0
    assert list((folder / "temporary").iterdir()) == []
    assert len((folder / "errors").read_text().splitlines()) == 1


def test_the_demo_is_quiet_then_fires_says_why_and_stops_on_ctrl_c(tmp_path):
    with running_demo(tmp_path) as (process, url):
        wait_for(lambda: "Cause:" in (tmp_path / "out").read_text(), timeout=120)
        quiet, _, loud = (tmp_path / "out").read_text().partition(demo_stream.INCIDENTS[0].story)
        assert "No drift" in quiet
        assert "critical" not in quiet
        assert "warning" not in quiet
        assert "amount" in loud
        assert "android" in loud
        metrics = httpx.get(f"{url}/metrics", trust_env=False).text.splitlines()
        assert any(line.startswith("driftmon_alert_firing") and float(line.split()[-1]) for line in metrics)
        assert_clean_stop(process, signal.SIGINT, tmp_path)


def test_the_demo_takes_a_token_and_stops_on_sigterm(tmp_path):
    with running_demo(tmp_path, DRIFTMON_TOKEN="sesame") as (process, url):
        with httpx.Client(base_url=url, trust_env=False) as client:
            assert client.get("/").status_code == 401
            wait_for(lambda: client.get("/api/v1/monitors/checkout", auth=("", "sesame")).json()["rows"])
        assert_clean_stop(process, signal.SIGTERM, tmp_path)


def test_a_taken_port_and_a_missing_token_are_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        busy = run_cli("demo", "--listen", f"127.0.0.1:{taken.getsockname()[1]}")
    exposed = run_cli("demo", "--listen", "0.0.0.0:0", env=os.environ | {"DRIFTMON_TOKEN": ""})
    assert (busy.returncode, exposed.returncode) == (2, 2)
    assert "in use; choose another" in busy.stderr
    assert "DRIFTMON_TOKEN is required" in exposed.stderr


def test_each_incident_is_followed_by_a_recovery():
    told = [demo_stream.incident_at(seconds) for seconds in range(600)]
    changes = [after for before, after in zip(["start", *told], told, strict=False) if before != after]
    first, second, third = demo_stream.INCIDENTS
    assert changes == [None, first, None, second, None, third, None, first]


@pytest.mark.parametrize(
    ("incident", "subjects", "cause"),
    [
        (None, set(), None),
        (0, {"amount", "fraud_score", "note", "loss"}, ("amount", "android")),
        (1, {"relation"}, None),
        (2, {"account_age_days"}, ("account_age_days", "JP")),
    ],
)
def test_each_incident_is_found_for_what_it_is(incident, subjects, cause):
    random = np.random.default_rng(0)
    settings = MonitorConfig.model_validate(demo_stream.MONITORS[0])
    reference = demo_stream.checkout(random, 60_000)
    rows = demo_stream.ROWS_A_SECOND * demo_stream.WINDOW_SECONDS
    spoilt = None if incident is None else demo_stream.INCIDENTS[incident]
    report = driftmon.compare(reference, demo_stream.checkout(random, rows, spoilt), settings)
    failed = [check.subject for check in report.checks if check.severity and not check.subject.segment_by]
    assert {subject.column if subject.measure == "js" else subject.measure for subject in failed} == subjects
    if cause:
        assert best_causes(report.to_dict())[cause[0]]["segments"][0]["value"] == cause[1]
