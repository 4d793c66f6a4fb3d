"""The life of an alert: it starts with a fault, lasts as long, and ends with it."""

import numpy as np
import pytest

from driftmon.drift.check import Check, Subject
from driftmon.errors import InputError
from driftmon.monitor.alerts import Alerts
from driftmon.monitor.storage import MemoryStorage
from driftmon.times import HOUR, MINUTE
from tests.monitor.feed import Feed

QUIET = set()
REFERENCES = {
    "auto": {"reference": {"type": "auto"}},
    "sliding": {"reference": {"type": "sliding", "span": "28h"}},
    "short sliding": {"reference": {"type": "sliding", "span": "10h"}, "alert": {"relearn_after": "never"}},
    "seasonal": {"reference": {"type": "seasonal", "period": "6h", "count": 4}},
    "first": {"reference": {"type": "first", "span": "12h"}},
    "file": {"file": {name: np.random.default_rng(n).normal(0, 1, 9000) for n, name in enumerate("xy", 7)}},
}


@pytest.fixture(params=REFERENCES)
def feed(request):
    feed = Feed(**REFERENCES[request.param])
    assert feed.panes(26) == [QUIET] * 26
    return feed


def sliding(span="28h", **settings):
    feed = Feed(reference={"type": "sliding", "span": span}, **settings)
    assert not any(feed.panes(20 * feed.settings.window // feed.settings.pane))
    return feed


def test_a_lasting_fault_fires_throughout_ends_on_recovery_and_leaves_no_trace(feed):
    onset = feed.now + HOUR
    assert feed.panes(20, shift=1) == [{"x"}] * 20
    assert [alert.since for alert in feed.snapshot.alerts] == [onset]
    assert feed.panes(30) == [QUIET] * 30
    assert abs(feed.column()["reference_mean"]) < 0.1
    assert feed.kinds == ["firing", "resolved"]
    assert feed.pane(shift=0.6) == {"x"}


def test_a_restart_before_every_window_changes_nothing(feed, request):
    restarted = Feed(**REFERENCES[request.node.callspec.params["feed"]])
    restarted.panes(26)
    for shift in [0, 1, 1, 1, 0, 0, 2, 0]:
        assert feed.pane(shift=shift) == restarted.pane(shift=shift)
        restarted.restart()
        assert restarted.snapshot.alerts == feed.snapshot.alerts
        assert restarted.snapshot.report == feed.snapshot.report
        assert restarted.snapshot.events == feed.snapshot.events
        assert dict(restarted.snapshot.history) == dict(feed.snapshot.history)


def test_accept_makes_the_present_normal_and_undo_brings_the_alert_back(feed):
    feed.panes(3, shift=1)
    (alert,) = feed.snapshot.alerts
    assert feed.monitor.accept(feed.now) == ["x"]
    assert (feed.firing, feed.column()["status"], feed.snapshot.accepted) == (QUIET, "ok", ["x"])
    feed.restart()
    assert feed.panes(8, shift=1) == [QUIET] * 8
    assert feed.monitor.undo_accept(feed.now) == ["x"]
    assert [(again.subject, again.since) for again in feed.snapshot.alerts] == [(alert.subject, alert.since)]
    assert feed.kinds == ["firing", "accepted", "resolved", "undone", "firing"]
    assert feed.panes(3, shift=1) + feed.panes(8) == [{"x"}] * 3 + [QUIET] * 8


def test_after_accept_the_old_normal_is_drift(feed):
    feed.panes(2, shift=1)
    feed.monitor.accept(feed.now, ["x"])
    assert feed.panes(2, shift=1) + feed.panes(2) == [QUIET] * 2 + [{"x"}] * 2


@pytest.mark.parametrize("change", ["added", "removed", "retyped"])
def test_a_schema_change_fires_until_it_is_accepted(feed, change):
    def changed():
        table = feed.table()
        if change == "removed":
            return {"x": table["x"]}
        return table | {"z" if change == "added" else "y": feed.rng.choice(["a", "b"], 1000)}

    name = "z" if change == "added" else "y"
    for _ in range(8):
        assert f"schema:{name}" in feed.pane(changed())
        assert feed.snapshot.report["schema"][change] == [name]
    assert feed.monitor.accept(feed.now) == [name]
    assert feed.firing == QUIET
    assert [feed.pane(changed()) for _ in range(26)] == [QUIET] * 26


def test_a_column_that_comes_and_goes_leaves_no_alert(feed):
    assert feed.pane(z=np.arange(1000) % 3) == {"schema:z"}
    assert feed.panes(26) == [QUIET] * 26


def test_accepting_a_change_that_came_half_way_through_a_window():
    feed = sliding()
    feed.send(feed.table(500))
    assert feed.pane(rows=500, shift=3) == {"x"}
    feed.send(feed.table(50, shift=3))
    feed.monitor.accept(feed.now)
    assert feed.panes(5, shift=3) + feed.panes(1) == [QUIET] * 5 + [{"x"}]


def test_overlapping_windows_fire_recover_and_accept():
    feed = sliding(window="1h", every="15m")
    assert feed.panes(12, shift=2)[1:] == [{"x"}] * 11
    assert feed.panes(12)[3:] == [QUIET] * 9
    feed.panes(2, shift=2)
    feed.monitor.accept(feed.now)
    assert feed.panes(12, shift=2) == [QUIET] * 12
    assert feed.column()["status"] == "ok"


def test_accept_refuses_what_it_cannot_do():
    feed = sliding()
    for call, columns, message in [
        (feed.monitor.accept, [], "nothing to accept"),
        (feed.monitor.accept, ["z"], "'z' is not among"),
        (feed.monitor.undo_accept, [], "nothing to undo"),
        (feed.monitor.undo_accept, ["x"], "'x' is not among"),
    ]:
        with pytest.raises(InputError, match=message):
            call(feed.now, columns)


@pytest.mark.parametrize(("settings", "lasts"), [({}, 16), ({"relearn_after": "5h"}, 5)])
def test_a_change_is_relearned(settings, lasts):
    feed = sliding("16h", alert=settings)
    assert feed.panes(30, shift=1) == [{"x"}] * lasts + [QUIET] * (30 - lasts)
    assert feed.kinds == ["firing", "relearned", "resolved"]
    assert feed.pane(shift=2) == {"x"}


def test_for_holds_an_alert_pending_for_one_column():
    feed = sliding(columns={"x": {"alert": {"for": "2h"}}})
    both = [{"x": feed.rng.normal(1, 1, 1000), "y": feed.rng.normal(1, 1, 1000)} for _ in range(5)]
    assert [feed.pane(table) for table in both[:2]] == [{"y"}] * 2
    assert feed.pane() == QUIET
    assert [feed.pane(table) for table in both[2:]] == [{"y"}, {"y"}, {"x", "y"}]


def test_a_window_that_cannot_be_scored_changes_no_alert():
    feed = sliding(alert={"volume": False, "stalled_after": "never"})
    feed.pane(shift=1)
    alerts = feed.snapshot.alerts
    assert [feed.pane(rows=rows) for rows in (3, 0, 0, 0)] == [{"x"}] * 4
    assert (feed.snapshot.alerts, feed.snapshot.window_rows) == (alerts, 0)
    assert feed.pane() == QUIET


def run_line(values):
    alerts, subject, kinds = Alerts(MemoryStorage(), "test", MINUTE, lambda _: 0), Subject("js", "x"), []
    for number, value in enumerate(values):
        check = alerts.easing(number * MINUTE)(Check(subject, value, 1.0, 2.0))
        kinds.append([(event.kind, event.severity) for event in alerts.update(number * MINUTE, [check], str)])
    return kinds


def test_a_score_at_the_line_does_not_flap():
    assert run_line([1.05, 0.95, 0.9, 1.02, 0.8, 1.1, 0.2]) == [
        [("firing", "warning")], [], [], [], [], [], [("resolved", None)]
    ]  # fmt: skip
    assert run_line([2.1, 1.9, 2.1, 1.8, 2.2])[1:] == [[]] * 4


def test_a_score_that_stays_just_under_the_line_ends_the_alert():
    assert run_line([1.5, 0.9, 0.9, 0.9, 0.9, 0.9])[4] == [("resolved", None)]


def test_report_checks_and_alerts_agree_near_the_line():
    feed = sliding()
    for _ in range(40):
        firing = feed.pane(shift=feed.rng.uniform(0.1, 0.45))
        column, snapshot = feed.column(), feed.snapshot
        (check,) = (check for check in snapshot.checks if check.subject == Subject("js", "x"))
        assert ("x" in firing) == (column["status"] == "drift") == (column["js"] > column["threshold"])
        assert (check.value, check.warning) == (column["js"], column["threshold"])
    assert {"firing", "resolved"} <= set(feed.kinds)


def test_segments_pairs_and_limits_share_the_machinery():
    feed = Feed(segments=["by"], pairs=[["x", "y"]], columns={"y": {"alert": {"null_ratio": 0.01}}})

    def table(change=None):
        table = feed.table(4000, by=np.where(np.arange(4000) < 200, "small", "large"))
        if change == "segment":
            table["x"][:200] += 1.5
        if change == "pair":
            table["y"] = table["x"].copy()
        if change == "nulls":
            table["y"][-50:] = np.nan
        return table

    assert not any(feed.pane(table()) for _ in range(16))
    for change, name in [("segment", "x:by:small"), ("pair", "relation:x:y"), ("nulls", "null_ratio:y")]:
        assert [feed.pane(table(change)) for _ in range(3)] == [{name}] * 3
        assert feed.pane(table()) == QUIET


def test_declared_shares_need_no_warm_up_and_are_never_learned():
    feed = Feed(reference={"type": "sliding", "span": "5h"}, columns={"arm": {"expect": {"a": 0.5}}})
    assert feed.panes(25, arm=np.where(np.arange(1000) < 700, "a", "b")) == [{"arm"}] * 25
