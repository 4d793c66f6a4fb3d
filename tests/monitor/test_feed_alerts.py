"""The alerts on the feed itself: its volume, and its stopping."""

import pytest

from driftmon.times import DAY, HOUR, MINUTE, SECOND
from tests.monitor.feed import Feed

VOLUME, STALLED = {"volume"}, {"stalled"}


@pytest.mark.parametrize("rows", [400, 2500])
def test_volume_fires_for_as_long_as_it_is_wrong(rows):
    feed = Feed()
    assert not any(feed.panes(20))
    assert feed.panes(30, rows=rows) == [VOLUME] * 30
    assert not any(feed.panes(30))


@pytest.mark.parametrize(("mean", "spread"), [(3, 0), (30, 0), (300, 0.2)])
def test_chance_and_usual_variation_raise_no_volume_alert(mean, spread):
    feed = Feed(window="4h", alert={"stalled_after": "never"})
    counts = feed.rng.poisson(mean * feed.rng.lognormal(0, spread, 200))
    assert sum(["volume" in feed.pane(rows=rows) for rows in counts]) <= 1


def test_a_feed_of_irregular_bursts_soon_stops_alerting():
    feed = Feed()
    fired = [feed.pane(rows=500 * (feed.rng.random() < 0.15)) for _ in range(500)]
    assert sum(map(bool, fired[150:])) <= 7


def test_volume_can_be_accepted_and_undone():
    feed = Feed()
    feed.panes(30)
    feed.panes(2, rows=300)
    alerts = feed.snapshot.alerts
    assert feed.monitor.accept(feed.now) == ["(volume)"]
    feed.restart()
    assert not any(feed.panes(25, rows=300))
    feed.monitor.undo_accept(feed.now)
    assert [alert.since for alert in feed.snapshot.alerts] == [alerts[0].since]
    assert feed.panes(2, rows=300) + feed.panes(2) == [VOLUME, VOLUME, set(), set()]


def test_a_new_volume_is_relearned():
    feed = Feed(alert={"relearn_after": "4h"})
    feed.panes(30)
    assert feed.panes(30, rows=3000) == [VOLUME] * 4 + [set()] * 26


def test_a_feed_that_never_starts_stalls():
    feed = Feed(window="1s")
    assert [(check.subject.measure, check.severity) for check in feed.snapshot.checks] == [("stalled", None)]
    feed.wait(9 * SECOND)
    assert feed.firing == set()
    feed.wait(2 * SECOND)
    alerts = feed.snapshot.alerts
    feed.restart()
    assert (feed.firing, feed.snapshot.alerts, feed.snapshot.checks[0].severity) == (
        STALLED,
        alerts,
        "warning",
    )
    feed.send(feed.table())
    assert (feed.firing, feed.snapshot.checks[0].severity) == (set(), None)


def test_stalled_after_is_exact():
    feed = Feed(alert={"stalled_after": "5m"})
    for _ in range(5):
        feed.send(feed.table())
        feed.wait(5 * MINUTE)
        assert feed.firing == set()
        feed.wait(SECOND)
        assert feed.firing == STALLED


def test_office_hours_are_learned_and_a_silent_morning_fires():
    feed = Feed()

    def work(days, broken=False):
        hours = [(day, hour) for day in range(days) for hour in range(24)]
        return [feed.pane(rows=200 * (day % 7 < 5 and 8 <= hour < 18 and not broken)) for day, hour in hours]

    assert not any(work(21)[7 * 24 + 8 :])
    fired = work(1, broken=True)
    assert not any(fired[:8])
    assert "volume" in fired[8]
    assert "stalled" in fired[11]


def test_a_daily_batch_of_hourly_windows_is_no_stall_after_the_first():
    feed = Feed(event_time=True)
    for day in range(6):
        feed.send(feed.table(2400), feed.now - DAY + feed.rng.integers(0, DAY, 2400))
        fired = set()
        for _ in range(24):
            feed.wait(HOUR)
            fired |= feed.firing
        assert fired == (set() if day else STALLED)
    assert feed.snapshot.late_rows == 0


def test_a_trickle_stalls_only_when_its_silence_is_beyond_chance():
    feed = Feed()
    feed.panes(10, rows=1)
    assert not any(feed.pane(rows=feed.rng.poisson(0.5)) for _ in range(150))
    feed.panes(12, rows=1)
    assert feed.panes(20, rows=0)[-1] == STALLED
