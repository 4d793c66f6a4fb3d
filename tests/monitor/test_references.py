"""Which history a window is compared with, and what counts as usual."""

from zoneinfo import ZoneInfo

import numpy as np
import pytest

from driftmon.drift.check import Subject
from driftmon.monitor import retention
from driftmon.monitor.ranges import Ranges
from driftmon.times import DAY, HOUR, to_datetime
from tests.monitor.feed import MONDAY, Feed, at


def level(feed, dawn=6):
    local = to_datetime(feed.now).astimezone(ZoneInfo(feed.settings.zone))
    return 2.0 * (local.hour + local.minute / 60 < dawn) - 1.5 * (local.weekday() >= 5)


def live(feed, duration, extra=0, dawn=6):
    """A stream that is different by night and at the weekend, and smaller then too."""
    end, fired = feed.now + duration, []
    while feed.now < end:
        shift = level(feed, dawn)
        fired.append(feed.pane(rows=200 if shift else 600, shift=shift + extra))
    return fired


@pytest.mark.parametrize("start", ["2026-03-09T00:00+01:00", "2026-10-10T14:00+02:00"])
def test_auto_learns_night_and_weekend_and_keeps_them_when_the_clocks_change(start):
    feed = Feed(at(start), window="2h", timezone="Europe/Berlin")
    live(feed, 7 * DAY)
    assert not any(live(feed, 16 * DAY))
    assert live(feed, 40 * HOUR, extra=1) == [{"x"}] * 20
    assert not any(live(feed, 8 * DAY))


def test_auto_is_quiet_by_night_once_it_has_seen_one():
    feed = Feed(MONDAY + 7 * HOUR)
    assert any(live(feed, DAY))
    assert not any(live(feed, 3 * DAY + 11 * HOUR))
    assert feed.pane(rows=600, shift=2) == {"x"}  # What is usual by night is still a fault by day.


def test_a_fault_that_returns_at_the_same_time_fires_again():
    feed = Feed(window="6h")
    feed.panes(32)
    for _ in range(2):
        assert feed.pane(shift=1) == {"x"}
        assert not any(feed.panes(27))


def test_seasons_kept_in_hourly_blocks_raise_no_alert_at_dawn(monkeypatch):
    monkeypatch.setattr(retention, "_MOST_SEASONAL_BLOCKS", 60)
    feed = Feed(window="20m", reference={"type": "seasonal", "period": "1d", "count": 2})
    live(feed, 30 * HOUR + DAY, dawn=6.5)
    assert len(feed.storage.names("pane/")) < 90
    assert not any(live(feed, DAY, dawn=6.5))


def test_daily_windows_are_compared_with_the_same_weekday():
    feed = Feed(window="1d")
    live(feed, 14 * DAY, dawn=0)
    assert not any(live(feed, 28 * DAY, dawn=0))
    assert feed.pane(rows=600, shift=-1.5) == {"x"}


def test_a_moving_reference_warms_up_and_exports_scores_meanwhile():
    feed = Feed()
    feed.pane()
    for _ in range(14):
        assert feed.pane(shift=feed.rng.choice([0, 3])) == set()
        assert feed.column()["status"] == "warming_up"
        assert feed.column()["js"] is not None
    feed.pane()
    assert feed.column()["status"] == "ok"
    assert [score.threshold is None for score in feed.snapshot.history["x"]] == [True] * 14 + [False]


@pytest.mark.parametrize(("kind", "fires"), [("sliding", False), ("auto", False), ("first", True)])
def test_only_a_fixed_reference_sees_a_slow_trend(kind, fires):
    feed = Feed(window="1d", reference={"type": kind} | ({} if kind == "auto" else {"span": "14d"}))
    fired = [feed.pane(shift=day / 100) for day in range(100)]
    assert any(fired) == fires


def test_a_file_without_times_alerts_from_the_first_window_and_never_learns_the_skew():
    feed = Feed(file=Feed(seed=1).table(5000))
    assert feed.panes(40, shift=0.5) == [{"x"}] * 40


def test_a_fixed_reference_learns_what_is_usual_from_its_own_windows():
    rng = np.random.default_rng(3)
    levels = rng.normal(0, 0.4, 60)
    table = {"x": rng.normal(np.repeat(levels[:30], 1000), 1), "y": rng.normal(0, 1, 30_000)}
    dated = Feed(file=(table, np.repeat(np.arange(30) * HOUR, 1000)))
    first = Feed(reference={"type": "first", "span": "30h"})
    assert [first.pane(shift=shift) for shift in levels[:30]] == [set()] * 30
    for feed in dated, first:
        assert sum([bool(feed.pane(shift=shift)) for shift in levels[30:]]) <= 2
        assert feed.pane(shift=3) == {"x"}
    undated = Feed(file=table)
    assert sum([bool(undated.pane(shift=shift)) for shift in levels[30:]]) > 10


def test_the_first_windows_of_a_stable_stream_score_like_the_later_ones():
    feed = Feed(reference={"type": "first", "span": "40h"})
    assert not any(feed.panes(80))
    left_out = [value for value, _ in Ranges(feed.storage, 60).select(bool)[Subject("js", "x")]]
    later = [score.value for score in feed.snapshot.history["x"][-40:]]
    assert len(left_out) == 40
    assert np.mean(left_out) == pytest.approx(np.mean(later), rel=0.2)


def test_the_threshold_can_be_worked_out_by_hand():
    """The example in docs/alerts.md."""

    def table(cards):
        return {"method": ["card"] * cards + ["cash"] * (10_000 - cards)}

    feed = Feed(file=table(5000))
    assert feed.pane(table(7000)) == {"method"}
    column = feed.column("method")
    assert [round(column[key], 4) for key in ("js", "noise", "threshold", "critical_threshold")] == [
        0.0303, 0.0, 0.01, 0.045
    ]  # fmt: skip


@pytest.mark.parametrize("fault", ["missing", "sentinel", "imputed", "new code"])
def test_a_restless_column_is_not_excused_for_breaking(fault):
    feed = Feed(reference={"type": "sliding", "span": "28h"})

    def table():
        share = feed.rng.uniform(0.05, 0.95)
        return {
            "x": feed.rng.normal(feed.rng.normal(), 1, 500),
            "code": feed.rng.choice(["a", "b"], 500, p=[share, 1 - share]),
        }

    assert sum([bool(feed.pane(table())) for _ in range(40)]) <= 1
    name, value = {
        "missing": ("x", np.nan),
        "sentinel": ("x", -999),
        "imputed": ("x", 0.1),
        "new code": ("code", "c"),
    }[fault]
    for _ in range(3):
        broken = table()
        broken[name][:50] = value
        assert feed.pane(broken) == {name}
    assert feed.pane(table()) == set()


@pytest.mark.parametrize("second_level", [0, 3])
def test_what_lay_far_outside_the_first_window_excuses_no_later_outliers(second_level):
    feed = Feed(reference={"type": "sliding", "span": "28h"})

    def values(level, deviation=0.5):
        return feed.rng.normal(level, deviation, 24)

    feed.pane({"x": values(0, deviation=0.05)})
    feed.pane({"x": values(second_level)})
    assert not any(feed.pane({"x": values(feed.rng.normal())}) for _ in range(80))
    # Not one sentinel, which would be caught as a repeated value.
    assert feed.pane({"x": values(0) * np.where(np.arange(24) < 6, 1_000, 1)}) == {"x"}


@pytest.mark.parametrize("second_level", [0, 3])
@pytest.mark.parametrize("arrival", ["accepted", "with no schema alert", "blank at first"])
def test_nor_does_what_lay_far_outside_the_first_window_of_a_later_column(arrival, second_level):
    feed = Feed(reference={"type": "sliding", "span": "28h"}, alert={"schema": arrival == "accepted"})

    def pane(**columns):
        return feed.pane({"y": np.ones(24), **columns})

    for _ in range(5 if arrival == "blank at first" else 20):
        pane(**({"x": [None] * 24} if arrival == "blank at first" else {}))
    pane(x=feed.rng.normal(0, 0.05, 24))
    if arrival == "accepted":
        feed.monitor.accept(feed.now)
    feed.restart()
    pane(x=feed.rng.normal(second_level, 0.5, 24))
    assert sum(bool(pane(x=feed.rng.normal(feed.rng.normal(), 0.5, 24))) for _ in range(80)) <= 1
    assert pane(x=feed.rng.normal(0, 0.5, 24) * np.where(np.arange(24) < 6, 1_000, 1)) == {"x"}


@pytest.mark.parametrize("reference", ["auto", "sliding"])
def test_columns_that_only_ever_grow_are_quiet_until_they_break(reference):
    feed = Feed(reference={"type": reference})

    def counters(hour):
        place = np.arange(300) + 300 * hour
        ticket = place - feed.rng.integers(0, 900, 300)
        return {"odometer": place * 0.37, "visit": place // 7, "ticket": ticket // 2}

    assert not any(feed.pane(counters(hour)) for hour in range(200))
    assert feed.pane(counters(200) | {"odometer": np.full(300, np.nan)}) == {"odometer"}


def test_a_total_change_is_not_excused_by_a_season_of_few_rows():
    feed = Feed(window="6h", alert={"volume": False})
    feed.panes(4, rows=5)
    feed.panes(24)
    assert feed.pane(shift=10) == {"x"}


def test_a_fault_in_the_second_weekend_does_not_spoil_the_third():
    feed = Feed(window="4h")
    live(feed, 12 * DAY, dawn=0)
    assert live(feed, DAY, extra=-3, dawn=0) == [{"x"}] * 6
    assert not any(live(feed, 9 * DAY, dawn=0))


def test_a_breakage_fires_on_through_the_hours_of_an_earlier_one():
    feed = Feed(window="4h")

    def broken():
        table = feed.table()
        table["x"][:150] = -999
        return feed.pane(table)

    feed.panes(20)
    assert [broken() for _ in range(4)] == [{"x"}] * 4
    assert not any(feed.panes(42 - 6))
    assert [broken() for _ in range(6)] == [{"x"}] * 6
    assert not any(feed.panes(50))
