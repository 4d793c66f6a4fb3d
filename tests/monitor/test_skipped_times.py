"""A column of times alerts on its missing values, through an alert's whole life."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pytest

from driftmon.drift.check import Subject
from driftmon.histograms.panes import PanedProfile
from driftmon.monitor.ranges import Ranges
from driftmon.times import HOUR, SECOND
from tests.monitor.feed import MONDAY, Feed
from tests.support.daemon import run_cli


def pane(feed, missing=0.02, rows=500, arrow_type="timestamp[s]", **more):
    seconds = feed.now // SECOND + np.arange(rows)
    times = pa.array(seconds, pa.type_for_alias(arrow_type), mask=feed.rng.random(rows) < missing)
    return feed.pane(feed.table(rows, shipped_at=times, **more))


def warm_feed(**shape):
    feed = Feed(alert={"volume": False})
    assert not any(pane(feed, **shape) for _ in range(20))
    return feed


@pytest.mark.parametrize("missing", [0.6, 1])
@pytest.mark.parametrize("arrow_type", ["timestamp[s]", "int64"])
def test_the_alert_outlasts_a_thin_window_and_a_restart_and_ends_with_the_fault(arrow_type, missing):
    feed = warm_feed(arrow_type=arrow_type)
    assert pane(feed, missing, arrow_type=arrow_type) == {"shipped_at"}
    assert pane(feed, missing, rows=3, arrow_type=arrow_type) == {"shipped_at"}
    feed.restart()
    assert pane(feed, missing, arrow_type=arrow_type) == {"shipped_at"}
    assert pane(feed, arrow_type=arrow_type) == set()
    assert feed.column("shipped_at")["status"] == "skipped"


def test_a_new_share_of_missing_times_can_be_accepted():
    feed = warm_feed()
    assert pane(feed, 0.5) == {"shipped_at"}
    assert feed.monitor.accept(feed.now) == ["shipped_at"]
    assert not any(pane(feed, 0.5) for _ in range(3))
    assert pane(feed, 1) == {"shipped_at"}


@pytest.mark.parametrize(("reference", "arrow_type"), [("file", "timestamp[s]"), ("first", "int64")])
def test_state_that_never_watched_times_learns_how_their_missing_share_varies(reference, arrow_type):
    rng = np.random.default_rng(0)
    if reference == "file":
        instants = MONDAY + np.repeat(np.arange(-24, 0), 500) * HOUR
        missing = rng.random(len(instants)) < np.repeat(rng.uniform(0.1, 0.4, 24), 500)
        times = pa.array(instants // SECOND, pa.timestamp("s"), mask=missing)
        feed = Feed(file=(Feed().table(len(times), shipped_at=times), instants))
    else:
        feed = Feed(reference={"type": "first"})
    for _ in range(30):
        pane(feed, rng.uniform(0.1, 0.4), arrow_type=arrow_type)
    # Take out what such state lacks.
    Ranges(feed.storage, 60).replace(lambda subject: subject == Subject("js", "shipped_at"), {})
    stored = feed.storage.load_record("settings")
    del stored["watches_skipped"]
    feed.storage.save_record("settings", stored)
    feed.restart()
    assert not any(pane(feed, share, arrow_type=arrow_type) for share in (0.1, 0.4, 0.25))
    assert pane(feed, 1, arrow_type=arrow_type) == {"shipped_at"}


def test_replay_alerts_on_other_times_and_not_on_the_time_column(tmp_path):
    hours = np.repeat(np.arange(20), 100)
    instants = MONDAY + hours * HOUR
    table = {
        "at": pa.array(instants, pa.timestamp("us")),
        "shipped": pa.array(instants, pa.timestamp("us"), mask=hours == 19),
    }
    pa.csv.write_csv(pa.table(table), tmp_path / "rows.csv")
    (tmp_path / "config.yaml").write_text("monitors: [{name: test, time_column: at}]")
    result = run_cli("replay", str(tmp_path / "config.yaml"), str(tmp_path / "rows.csv"), "--json")
    *earlier, last = map(json.loads, result.stdout.splitlines())
    assert not any(report["alerts"] for report in earlier)
    assert [alert["column"] for alert in last["alerts"]] == ["shipped"]
    assert "`time_column`" in last["columns"]["at"]["reason"]


def restless_panes(feed, count, **shape):
    return set().union(*(pane(feed, (0.1, 0.4, 0.25)[hour % 3], **shape) for hour in range(count)))


def test_times_that_a_fixed_reference_did_not_count_warm_up_once_accepted(monkeypatch):
    feed = Feed(reference={"type": "first"})
    count = feed.count
    with monkeypatch.context() as patch:
        patch.setattr(feed, "count", lambda *rows: PanedProfile.from_bytes(count(*rows).to_bytes(1)))
        restless_panes(feed, 30)
    assert restless_panes(feed, 1) == set()
    feed.monitor.accept(feed.now, ["shipped_at"])
    assert restless_panes(feed, 8) == set()
    feed.restart()
    assert restless_panes(feed, 16) == set()
    assert pane(feed, 1) == {"shipped_at"}


def test_segments_that_a_fixed_reference_has_no_range_for_warm_up():
    feed = Feed(reference={"type": "first"}, segments=["shop"])
    shape = {"arrow_type": "int64", "rows": 2_000, "shop": ["a", "b"] * 1_000}
    restless_panes(feed, 30, **shape)
    Ranges(feed.storage, 60).replace(
        lambda subject: subject.column == "shipped_at" and subject.segment_by, {}
    )
    feed.restart()
    assert restless_panes(feed, 24, **shape) == set()
    assert len(pane(feed, 1, **shape)) == 3
