"""When windows close: the clock, the watermark, lateness, strays, back-fill and downtime."""

import numpy as np
import pytest

from driftmon.times import DAY, HOUR, MINUTE, SECOND
from tests.monitor.feed import MONDAY, Feed, at

LONG_AGO = at("2011-01-03T00:00Z")


def ends(evaluations, since=MONDAY, unit=HOUR):
    return [(evaluation.window.end - since) / unit for evaluation in evaluations]


def history():
    return Feed(event_time=True, window="1d")


def send_day(feed, day, partition="http", **shape):
    table = feed.table(**{"rows": 300, **shape})
    feed.send(table, LONG_AGO + day * DAY + np.linspace(0, DAY - 1, len(table["x"])).astype(int), partition)


def days(evaluations):
    return ends(evaluations, LONG_AGO, DAY)


def test_a_window_on_arrival_time_closes_at_its_end():
    feed = Feed(window="1s")
    feed.send(feed.table())
    assert feed.wait(SECOND - 1) == []
    assert ends(feed.wait(1), unit=SECOND) == [1]


def test_a_sliding_window_holds_its_last_panes_and_its_reference_ends_where_it_starts():
    feed = Feed(window="1h", every="20m", reference={"type": "sliding", "span": "2h"})
    counts = [100 + number for number in range(60)]
    for number, rows in enumerate(counts, 1):
        feed.pane(rows=rows)
        report = feed.snapshot.report
        assert report["rows"] == sum(counts[:number][-3:])
        assert report["reference_rows"] == sum(counts[:number][-9:-3])


def test_windows_due_during_downtime_are_scored_in_order_and_raise_no_volume_alert():
    feed = Feed()
    feed.panes(20)
    feed.send(feed.table())
    feed.now += 5 * HOUR + MINUTE
    feed.restart()
    first = feed.monitor.tick(feed.now, most=2)
    assert ends(first + feed.wait(0)) == [21, 22, 23, 24, 25]
    assert first[0].report.to_dict()["rows"] == 1000
    assert feed.pane(rows=5000) == feed.pane() == set()
    assert feed.kinds == []


def test_a_long_outage_costs_few_evaluations():
    feed = Feed(window="1s")
    feed.pane()
    assert ends(feed.wait(30 * DAY), unit=SECOND) == [2, 30 * 86_400 + 1]


def test_an_idle_tick_writes_nothing_and_a_delivery_little():
    feed = Feed()
    feed.panes(20)
    before, snapshot = feed.storage.writes, feed.snapshot
    feed.wait(MINUTE)
    assert feed.storage.writes == before
    feed.send(feed.table(10))
    assert feed.storage.writes == before + 2
    assert feed.snapshot.report is snapshot.report
    assert feed.snapshot.checks is snapshot.checks


def test_a_live_window_waits_for_lateness():
    feed = Feed(event_time=True, lateness="5m")
    closed = []
    while not closed:
        feed.send(feed.table(20), feed.now)
        closed = feed.wait(5 * SECOND)
    assert ends(closed) == [1]
    assert 5 * MINUTE <= feed.now - MONDAY - HOUR < 5 * MINUTE + 15 * SECOND


def test_silence_closes_no_window_before_its_end():
    feed = Feed(event_time=True)
    feed.send(feed.table(), feed.now)
    assert feed.wait(HOUR - SECOND) == []
    assert ends(feed.wait(2 * MINUTE)) == [1]


@pytest.mark.parametrize("order", ["sorted", "reversed", "shuffled"])
def test_history_posted_in_any_order_is_scored_once_the_source_is_quiet(order):
    feed, closed = history(), []
    posted = {"sorted": range(30), "reversed": range(29, -1, -1), "shuffled": feed.rng.permutation(30)}[order]
    for day in posted:
        send_day(feed, day, shift=2 * (day == 29))
        closed += feed.wait(SECOND // 4)
    closed += feed.wait(11 * SECOND)
    assert days(closed) == list(range(1, 31))
    assert (feed.firing, feed.snapshot.late_rows) == ({"x"}, 0)


def test_history_that_never_pauses_is_scored_as_it_comes():
    feed, closed = history(), []
    for day in range(30):
        send_day(feed, day)
        closed += feed.wait(SECOND)
    assert days(closed) == list(range(1, len(closed) + 1))
    assert len(closed) > 20


def test_history_can_go_on_after_a_pause():
    feed = history()
    for day in range(5):
        send_day(feed, day)
        assert days(feed.wait(3 * DAY)) == [day + 1]
    assert feed.snapshot.late_rows == 0


def test_history_that_follows_a_first_window_warms_the_monitor_up():
    feed = history()
    send_day(feed, 30, shift=2)
    assert days(feed.wait(MINUTE)) == [31]
    for day in range(30):
        send_day(feed, day)
    assert days(feed.wait(MINUTE)) == list(range(1, 32))
    assert feed.firing == {"x"}


def test_the_slowest_partition_holds_windows_open_until_it_is_idle():
    feed, closed = history(), []
    for day in range(12):
        send_day(feed, day, "fast")
        send_day(feed, min(day, 3), "slow")
        closed += feed.wait(SECOND)
    assert days(closed) == [1, 2, 3]
    assert feed.wait(HOUR, backlog=["slow"]) == feed.wait(HOUR, backlog=["unread"]) == []
    assert days(feed.wait(0)) == list(range(4, 13))


@pytest.mark.parametrize("stray", ["1970-01-01", "2010-06-01", "2011-03-01", "2025-12-31", "2099-01-01"])
def test_a_stray_date_closes_nothing_and_holds_nothing(stray):
    feed, closed = history(), []
    for day in range(9):
        feed.send(feed.table(1), at(f"{stray}T00:00Z"))
        send_day(feed, day, rows=3000)
        closed += feed.wait(MINUTE if day in (5, 6) else SECOND)
    closed += feed.wait(MINUTE)
    assert days(closed) == list(range(1, 10))
    assert feed.snapshot.rows == 9 * 3001
    assert feed.snapshot.future_rows == (9 if stray.startswith("2099") else 0)


def test_a_first_trial_row_from_1970_is_no_baseline():
    feed = Feed(event_time=True, window="1d", reference={"type": "first", "span": "5d"})
    feed.send(feed.table(1), 0)
    feed.wait(MINUTE)
    for day in range(8):
        send_day(feed, day)
    assert len(feed.wait(MINUTE)) < 12
    assert feed.snapshot.report["reference_rows"] == 1500


def test_late_rows_rescore_the_latest_window_and_join_older_panes():
    feed = history()
    for day in range(40):
        send_day(feed, day)
    feed.wait(MINUTE)
    send_day(feed, 39, rows=100, shift=5)
    send_day(feed, 35, rows=50)
    send_day(feed, 0, rows=25)
    assert days(feed.wait(MINUTE)) == [40]
    assert (feed.firing, feed.snapshot.report["rows"], feed.snapshot.late_rows) == ({"x"}, 400, 175)
    assert feed.monitor.retained().rows == 29 * 300 + 150


def test_a_window_that_silence_closed_half_full_raises_no_volume_alert():
    feed = history()
    for day in range(20):
        send_day(feed, day)
    for quarter in range(4):
        feed.send(feed.table(75), LONG_AGO + 20 * DAY + (quarter + 1) * 6 * HOUR - 1)
        feed.wait(HOUR)
    assert feed.kinds == []
    feed.send(feed.table(75), LONG_AGO + 21 * DAY + 6 * HOUR)
    feed.wait(HOUR)
    send_day(feed, 22)
    feed.wait(HOUR)
    assert [(event.kind, event.subject.measure) for event in feed.snapshot.events] == [
        ("firing", "volume"),
        ("resolved", "volume"),
    ]


@pytest.mark.parametrize("wrong", ["0001-01-01T00:00Z", "1970-01-01T00:00Z", "2026-01-05T00:00:30Z"])
def test_a_sender_with_a_stopped_clock_does_not_hold_a_live_feed(wrong):
    feed, closed = Feed(event_time=True, window="1m"), []
    for _ in range(200):
        feed.send(feed.table(20), at(wrong))
        feed.send(feed.table(20), feed.now)
        closed += feed.wait(3 * SECOND)
    assert ends(closed, unit=MINUTE)[-8:] == list(range(1, 9))
    assert feed.snapshot.report["rows"] == 400
