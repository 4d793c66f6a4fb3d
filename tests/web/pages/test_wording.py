import numpy as np
import pytest

from driftmon.drift.check import Subject
from driftmon.monitor.snapshot import Alert, Event, Score
from driftmon.web.pages import charts, digest, wording
from driftmon.web.pages.episodes import episodes, folded

AMOUNT = Subject("js", "amount")
IN_GERMANY = Subject("js", "amount", "", "country", "DE")


@pytest.mark.parametrize(
    ("share", "text"),
    [(None, "-"), (0, "0%"), (1e-6, "<0.1%"), (0.125, "12.5%"), (0.99999, ">99.9%"), (1, "100%")],
)
def test_only_none_and_all_read_as_such(share, text):
    assert wording.percent(share) == text


@pytest.mark.parametrize(
    ("start", "end", "zone", "text"),
    [
        ("2026-03-01T00:00Z", "2026-03-02T00:00Z", "UTC", "2026-03-01"),
        ("2026-03-01T00:00Z", "2026-03-08T00:00Z", "UTC", "2026-03-01 to 2026-03-07"),
        ("2026-03-28T23:00Z", "2026-03-29T22:00Z", "Europe/Rome", "2026-03-29"),
        ("2026-03-01T23:00Z", "2026-03-02T00:00Z", "UTC", "2026-03-01 23:00 to 2026-03-02 00:00"),
        ("2026-03-01T10:00:00Z", "2026-03-01T10:00:06Z", "UTC", "2026-03-01 10:00:00 to 10:00:06"),
    ],
)
def test_periods(start, end, zone, text):
    assert wording.period(wording.instant_of(start), wording.instant_of(end), zone) == text


def test_a_fault_is_told_once_and_the_most_urgent_first():
    alerts = [
        Alert(Subject("js", "age"), "pending", "critical", 0, ""),
        Alert(Subject("js", "zip", "", "country", "FR"), "firing", "warning", 0, ""),
        Alert(IN_GERMANY, "firing", "critical", 0, ""),
        Alert(AMOUNT, "firing", "critical", 0, ""),
    ]
    told = [(topic.title, topic.segments) for topic in digest.topics(alerts, None)]
    assert told == [("amount", 1), ("zip in country = FR", 0), ("age", 0)]


def test_episodes_last_from_firing_to_resolved_and_fold_their_segments():
    found = episodes(
        [
            Event(1, "firing", AMOUNT, "", "warning"),
            Event(1, "firing", IN_GERMANY, "", "warning"),
            Event(2, "reference", None, ""),
            Event(3, "firing", AMOUNT, "", "critical"),
            Event(5, "resolved", AMOUNT, ""),
        ]
    )
    covered = [[instant for instant in range(7) if each.covers(instant)] for each in found]
    assert covered == [[1, 2, 3, 4], [1, 2, 3, 4, 5, 6]]
    assert [(each.alert.subject, each.alert.severity, each.segments) for each in folded(found)] == [
        (AMOUNT, "critical", 1)
    ]


@pytest.mark.parametrize("seed", range(20))
def test_a_long_history_keeps_its_one_alert_above_the_line(seed):
    random = np.random.default_rng(seed)
    values = random.random(random.integers(1, 5_000)) * 0.01
    values[random.integers(len(values))] = 10 ** random.uniform(-1.9, 0)
    chart = charts.trend([Score(end, value, 0.011) for end, value in enumerate(values)], "UTC")
    line_height = float(chart.threshold.rpartition(",")[2])
    assert [dot.score.value for dot in chart.dots if dot.y < line_height] == [values.max()]
    assert all(0 <= dot.x <= 100 and 0 <= dot.y <= 100 for dot in chart.dots)
    assert len(chart.dots) <= 240


def test_windows_that_were_warming_up_have_no_threshold_to_pass():
    chart = charts.trend([Score(0, 0.9, None), Score(1, 0.1, 0.5), Score(2, 0.6, 0.5)], "UTC")
    assert [dot.over for dot in chart.dots] == [False, False, True]
    assert chart.threshold == "50.0,50.0 100.0,50.0"


def test_bars_are_shares_of_each_side():
    bins = [
        {"label": "a", "reference": 900, "current": 10, "js": 0.1, "kl": 0},
        {"label": "b", "reference": 100, "current": 30, "js": 0.3, "kl": 0},
    ]
    chart = charts.overlay(bins)
    assert [(bar.reference_size, bar.size) for bar in chart.bars] == [(90, 25), (10, 75)]
    assert [(bar.label, round(bar.js_share, 2)) for bar in chart.movers] == [("b", 0.75), ("a", 0.25)]
