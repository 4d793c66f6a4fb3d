from datetime import datetime, time
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from driftmon.histograms.grid import Grid
from driftmon.times import DAY, HOUR, MINUTE, WEEK, from_datetime, to_datetime
from tests.monitor.feed import at

ZONES = [
    "UTC",
    "Europe/Berlin",
    "America/Havana",
    "Asia/Kathmandu",
    "Australia/Lord_Howe",
    "Pacific/Kiritimati",
]


def instants():
    rng = np.random.default_rng(0)
    changes = [
        "2026-03-08",
        "2026-03-29",
        "2026-04-04",
        "2026-10-03",
        "2026-10-25",
        "2026-11-01",
        "1970-01-01",
    ]
    return np.concatenate([at(f"{day}T00:00Z") + rng.integers(-DAY, 2 * DAY, 40) for day in changes])


@pytest.mark.parametrize("zone", ZONES)
@pytest.mark.parametrize("every", [5 * MINUTE, HOUR, 90 * MINUTE, 2 * HOUR, DAY, WEEK])
def test_panes_tile_time(zone, every):
    grid, times = Grid(every, zone), instants()
    starts = grid.floor_all(times).tolist()
    for instant, start in zip(times.tolist(), starts, strict=True):
        assert grid.floor(instant) == start <= instant < grid.step(start)
        assert grid.step(grid.step(start, 3), -3) == start


@pytest.mark.parametrize("zone", ZONES)
def test_a_day_starts_at_local_midnight(zone):
    for instant in instants().tolist():
        date = to_datetime(instant).astimezone(ZoneInfo(zone)).date()
        assert Grid(DAY, zone).floor(instant) == from_datetime(datetime.combine(date, time(), ZoneInfo(zone)))


def test_hours_weeks_and_earlier_days_follow_the_clock():
    assert Grid(HOUR, "Asia/Kolkata").floor(at("2026-05-01T10:45+05:30")) == at("2026-05-01T10:00+05:30")
    assert Grid(WEEK).floor(at("2026-01-08T10:00Z")) == at("2026-01-05T00:00Z")
    assert Grid(HOUR, "Europe/Berlin").earlier(at("2026-03-29T09:00+02:00"), DAY) == at(
        "2026-03-28T09:00+01:00"
    )


def test_times_beyond_the_calendar_have_panes():
    times = np.array([-(2**62), 2**62])
    assert (times - Grid(DAY, "Europe/Berlin").floor_all(times) < DAY).all()
