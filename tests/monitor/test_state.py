"""What is kept: exact counts, a level size, and all that stays valid when the settings change."""

import os
from contextlib import suppress

import numpy as np
import pytest
from pydantic import ValidationError

from benchmarks.soak import Stream, counted
from driftmon import limits
from driftmon.errors import InputError
from driftmon.histograms.profile import Profile
from driftmon.monitor.settings import MonitorSettings
from driftmon.times import HOUR, MINUTE, SECOND
from tests.monitor.feed import Feed

QUIET = set()


def warmed(**settings):
    feed = Feed(**{"reference": {"type": "sliding", "span": "28h"}, **settings})
    feed.panes(20)
    return feed


@pytest.mark.parametrize("seed", range(2))
def test_every_row_is_kept_once_through_restarts_folding_and_compaction(seed):
    feed = Feed(
        event_time=True, seed=seed, window="10s", every="5s", reference={"type": "sliding", "span": "1d"}
    )
    start, expected = feed.now, Profile()
    for _ in range(400):
        table = feed.table(feed.rng.integers(1, 30), shift=feed.rng.choice([0, 0, 0, 3]))
        late = feed.rng.random() < 0.2
        feed.send(table, feed.rng.integers(start, feed.now + 1) if late else feed.now)
        expected.update(table)
        feed.wait(int(feed.rng.choice([0, 0, 5, 20])) * SECOND)
        if feed.rng.random() < 0.03:
            feed.restart()
    assert feed.monitor.retained() == expected
    assert feed.snapshot.rows == expected.rows
    assert len(feed.storage.names("pane/")) < 250


def test_many_small_deliveries_are_folded():
    feed = Feed()
    for _ in range(300):
        feed.send(feed.table(2))
    assert len(feed.storage.names("pane/")) < 48
    feed.wait(HOUR)
    assert (len(feed.storage.names("pane/")), feed.snapshot.report["rows"]) == (1, 600)


def test_a_firing_alert_outlives_a_change_of_thresholds_and_ends_if_it_no_longer_holds():
    feed = warmed()
    feed.panes(2, shift=1)
    (alert,) = feed.snapshot.alerts
    feed.restart(alert={"warning": 0.02})
    assert [again.since for again in feed.snapshot.alerts] == [alert.since]
    feed.restart(alert={"warning": 0.5})
    assert (feed.firing, feed.column()["status"]) == (QUIET, "ok")


def test_the_alerts_of_what_is_no_longer_watched_go_away():
    feed = warmed(columns={"y": {"alert": {"null_ratio": 0.01}}})
    table = feed.table(rows=3000, shift=1)
    table["y"][:45] = np.nan
    assert feed.pane(table) == {"x", "null_ratio:y", "volume"}
    feed.restart(columns={"x": {"ignore": True}}, alert={"volume": False})
    assert feed.firing == QUIET
    assert {check.subject.column for check in feed.snapshot.checks} == {"y", ""}
    assert list(feed.snapshot.report["columns"]) == ["y"]
    assert not any(feed.panes(3))


@pytest.mark.parametrize("reference", [{"type": "sliding", "span": "28h"}, {"type": "first", "span": "8h"}])
@pytest.mark.parametrize("before", [{}, {"z*": {"ignore": True}}])
def test_a_changed_column_starts_again_and_the_others_carry_on(reference, before):
    feed = Feed(reference=reference, columns=before)
    codes = np.arange(1000) % 7
    feed.panes(20, zip=codes)
    feed.send(feed.table(500, zip=codes[:500]))
    feed.restart(columns={"z*": {"kind": "category"}})
    assert feed.pane(rows=500, shift=4, zip=codes[:500]) == {"x"}
    assert not any(feed.panes(18, zip=codes))
    assert [event.subject.column for event in feed.snapshot.events if event.kind == "restarted"] == ["zip"]
    assert (feed.column("zip")["kind"], feed.column("zip")["status"]) == ("category", "ok")
    assert feed.pane(zip=codes % 3) == {"zip"}


def test_new_segments_and_pairs_warm_up_while_columns_carry_on():
    feed = Feed(reference={"type": "sliding", "span": "28h"})
    sides = np.array(["a", "b"] * 500)
    feed.panes(20, side=sides)
    feed.restart(segments=["side"], pairs=[["x", "y"]])
    assert feed.pane(shift=1, side=sides) == {"x"}
    assert not any(feed.panes(20, side=sides))
    assert feed.pane(shift=1, side=sides) == {"x", "x:side:a", "x:side:b"}


@pytest.mark.parametrize("change", [{"window": "2h"}, {"window": "20m"}, {"timezone": "Asia/Kolkata"}])
def test_another_window_keeps_the_rows_and_warms_up_again(change):
    feed = warmed()
    feed.send(feed.table())
    feed.wait(10 * MINUTE)
    feed.restart(**change)
    assert feed.monitor.retained().rows == 21_000
    assert feed.kinds == ["restarted"]
    assert not any(feed.panes(18))
    assert feed.pane(shift=1) == {"x"}


def test_finer_panes_of_the_same_window_keep_the_alert():
    feed = warmed()
    feed.panes(2, shift=1)
    (alert,) = feed.snapshot.alerts
    feed.restart(every="30m")
    assert feed.panes(4, rows=500, shift=1)[1:] == [{"x"}] * 3
    assert [again.since for again in feed.snapshot.alerts] == [alert.since]


def test_a_swapped_file_takes_effect_at_once():
    feed = Feed(file=Feed(seed=1).table(5000))
    assert feed.pane(shift=1) == {"x"}
    digest = feed.snapshot.reference["digest"]
    old = feed.file
    feed.restart(file=feed.table(5000, shift=1))
    assert (feed.firing, feed.kinds) == (QUIET, ["firing", "reference", "resolved"])
    assert feed.snapshot.reference["digest"] != digest
    feed.restart(file=old)
    assert feed.firing == {"x"}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"window": "1h", "every": "7m"}, "must divide the window"),
        ({"window": "1h", "every": "2h"}, "must divide the window"),
        ({"window": "30d", "every": "1s"}, "more than 10,080 panes"),
        ({"window": "1ms"}, "must be from"),
        ({"window": "2d", "reference": {"type": "seasonal", "period": "1d"}}, "no shorter than the window"),
        ({"window": "1d", "reference": {"type": "sliding", "span": "1h"}}, "at least 1d"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, message):
    with pytest.raises(ValidationError, match=message):
        MonitorSettings(name="test", **settings)


def test_what_is_stored_levels_off(tmp_path):
    stream = Stream(tmp_path, 2, rows=300, window="1d", reference={"type": "sliding", "span": "10d"})
    fault, sizes = counted(np.random.default_rng(1), 2, 300, shift=2), []
    for _ in range(3):
        for number in range(101):
            stream.deliver(fault if number == 50 else None)
            stream.tick()
        kept = [name for name in stream.storage.names("") if not name.startswith("event/")]
        sizes.append((len(kept), stream.monitor.retained().rows))
    stream.store.close()
    assert sizes[2] == pytest.approx(sizes[1], rel=0.02)
    assert [event.kind for event in stream.monitor.snapshot().events] == [
        "firing",
        "firing",
        "resolved",
        "resolved",
    ] * 3


def test_a_fixed_reference_and_what_was_accepted_outlive_a_change_of_window():
    feed = Feed(reference={"type": "first", "span": "5h"})
    feed.panes(6)
    feed.panes(2, shift=1)
    feed.monitor.accept(feed.now)
    feed.restart(window="2h")
    assert not any(feed.panes(3, shift=1))
    assert feed.pane({"x": feed.table(shift=1)["x"], "y": feed.table(shift=1)["x"]}) == {"y"}


def test_columns_past_the_limit_are_left_out_and_their_rows_counted(monkeypatch):
    monkeypatch.setattr(limits, "COLUMNS", 5)
    feed = Feed()
    for number in range(10):
        feed.send(feed.table(10) | {f"key{number}": np.ones(10)})
    assert list(feed.monitor.retained().columns) == ["x", "y", "key0", "key1", "key2"]
    assert (feed.monitor.retained().columns["x"].total, feed.snapshot.crowded_rows) == (100, 70)


@pytest.mark.parametrize("seed", range(60 if os.environ.get("DRIFTMON_LONG") else 4))
def test_any_order_of_calls_leaves_a_state_that_a_restart_reproduces(seed):
    rng = np.random.default_rng(seed)
    changes = [
        {"reference": {"type": "auto"}},
        {"reference": {"type": "sliding", "span": "6h"}},
        {"reference": {"type": "first", "span": "3h"}},
        {"reference": {"type": "seasonal", "period": "4h", "count": 2}},
        {"file": Feed(seed=1).table()},
        {"window": "2h", "every": "1h"},
        {"window": "1h", "every": "30m"},
        {"columns": {"y": {"ignore": True}}},
        {"columns": {}, "segments": ["side"]},
        {"alert": {"for": "1h", "relearn_after": "3h"}},
    ]
    feed, shift = Feed(event_time=seed % 2, seed=seed, **changes[seed % 5]), 0
    for _ in range(120):
        shift = rng.choice([0, 2, 4]) if rng.random() < 0.15 else shift
        rows = rng.choice([200, 200, 200, 200, 3, 900])
        feed.send(
            feed.table(rows, shift, side=np.arange(rows) % 2),
            feed.now - HOUR * rng.poisson(0.1) if seed % 2 else None,
        )
        feed.wait(int(rng.choice([30, 60, 60, 60, 200])) * MINUTE)
        luck = rng.random()
        if luck < 0.15:
            with suppress(InputError):
                (feed.monitor.accept if luck < 0.1 else feed.monitor.undo_accept)(feed.now)
        elif luck < 0.18:
            feed.restart(**changes[rng.integers(len(changes))])
        elif luck < 0.3 and not feed.snapshot.late_rows:
            before = feed.snapshot
            feed.restart()
            assert (feed.snapshot.alerts, feed.snapshot.events) == (before.alerts, before.events)
        failing = {check.subject for check in feed.snapshot.checks if check.severity}
        passing = {check.subject for check in feed.snapshot.checks} - failing
        alerting = {alert.subject for alert in feed.snapshot.alerts}
        assert failing <= alerting
        assert not passing & alerting


def test_a_segment_added_to_a_dated_file_gets_its_usual_range():
    rng = np.random.default_rng(0)
    sides = np.array(["a", "b"] * 500)
    table = {"x": rng.normal(np.repeat(rng.normal(0, 0.5, 20), 1000), 1), "side": np.tile(sides, 20)}
    feed = Feed(file=(table, np.repeat(np.arange(20) * HOUR, 1000)))
    feed.restart(segments=["side"])
    assert feed.pane({"x": rng.normal(0.6, 1, 1000), "side": sides}) == QUIET
