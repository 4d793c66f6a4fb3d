from collections import Counter as Tally
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pytest

from driftmon import Profile
from driftmon.config import MonitorConfig
from driftmon.sending import counter
from driftmon.sending.backlog import Backlog
from driftmon.sending.recipe import Recipe

START = datetime(2024, 3, 1, tzinfo=UTC)


class Counting:
    def __init__(self):
        self.dropped = Tally()
        self.counter = counter.Counter(lambda rows, reason: self.dropped.update({str(reason): rows}))

    def follow(self, **settings):
        """Through JSON, as the daemon tells it."""
        told = Recipe.of(MonitorConfig(name="orders", **settings)).model_dump_json(exclude_unset=True)
        self.counter.follow(Recipe.model_validate_json(told))

    def count(self, *logged):
        backlog = Backlog()
        for data in logged:
            (backlog.add_row if isinstance(data, dict) else backlog.add_frame)(data)
        self.counter.count(backlog.take(1 << 30))


def hourly(hours):
    return [{"x": hour, "at": START + timedelta(hours=hour)} for hour in range(hours)]


@pytest.mark.parametrize("seed", range(5))
def test_any_mix_of_rows_and_frames_counts_as_the_whole_table(seed):
    rng = np.random.default_rng(seed)
    numbers = pa.array(rng.normal(size=5_000), mask=rng.random(5_000) < 0.1)
    table = pa.table({"x": numbers, "name": rng.choice(["a", "b", "c"], 5_000)})
    cuts = [0, *sorted(rng.integers(0, 5_000, 30)), 5_000]
    parts = [table[start:end] for start, end in pairwise(cuts)]
    counting, expected = Counting(), Profile()
    counting.count(*(data for part in parts for data in (part.to_pylist() if rng.random() < 0.5 else [part])))
    expected.update(table)
    assert counting.counter.take().total() == expected


def test_rules_for_columns_survive_the_trip():
    counting = Counting()
    counting.follow(columns={"debug_*": {"ignore": True}, "debug_id": {"kind": "category"}})
    counting.count({"x": 1, "debug_id": 7})
    assert list(counting.counter.take().total().columns) == ["x"]


def test_counts_made_by_a_wrong_guess_are_dropped_not_posted():
    counting = Counting()
    counting.count({"version": "v1"})
    counting.follow(where={"version": "v2"})
    assert (counting.counter.rows, counting.dropped.total()) == (0, 1)


@pytest.mark.parametrize(("window", "panes", "dropped"), [("2h", 2, 0), ("10m", 0, 4)])
def test_waiting_panes_follow_a_new_length_if_they_fit_into_it(window, panes, dropped):
    counting = Counting()
    counting.follow(time_column="at", window="1h")
    counting.count(*hourly(4))
    counting.follow(time_column="at", window=window)
    assert (len(counting.counter.take().panes), counting.dropped.total()) == (panes, dropped)


def test_waiting_panes_are_bounded(monkeypatch):
    monkeypatch.setattr(counter, "_KEPT_BYTES", 2_000)
    counting = Counting()
    counting.follow(time_column="at")
    counting.count(*hourly(500))
    counting.counter.trim()
    kept = counting.counter.take()
    assert 0 < kept.nbytes <= 2_000
    assert kept.rows + counting.dropped.total() == 500
