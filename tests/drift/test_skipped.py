"""Times and counters are watched for missing values, and for nothing else."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import driftmon
from driftmon.config import MonitorConfig
from driftmon.drift.breakage import signs_of_breakage
from driftmon.drift.settings import ScoringSettings
from tests.drift.reports import column, report, statuses
from tests.histograms.samples import profile_of

ROWS = 1_000
FORMS = {
    "timestamp": (pa.timestamp("s"), 1_700_000_000),
    "date": (pa.date32(), 19_000),
    "time of day": (pa.time32("s"), 0),
    "seconds since 1970": (pa.float64(), 1_700_000_000),
    "counter": (pa.int64(), 0),
}


def shipments(batch, missing=0.02, form="timestamp", where=True):
    arrow_type, first = FORMS[form]
    rng, row = np.random.default_rng(batch), np.arange(ROWS)
    values = pa.array(first + batch * 5 * ROWS + row, mask=(rng.random(ROWS) < missing) & where)
    storage = pa.int32() if arrow_type.bit_width == 32 else pa.int64()
    return {"shipped_at": values.cast(storage).cast(arrow_type), "depot": np.where(row < 500, "a", "b")}


@pytest.mark.parametrize("form", FORMS)
def test_values_that_move_on_stay_skipped(form):
    result = driftmon.compare(shipments(0, form=form), shipments(1, form=form), {"alert": {"kl": 0}})
    shipped = result.to_dict()["columns"]["shipped_at"]
    assert (shipped["status"], shipped["js"], shipped["threshold"]) == ("skipped", None, None)
    assert shipped["null_ratio"] == shipments(1)["shipped_at"].null_count / ROWS
    assert not any(check.severity for check in result.checks)


@pytest.mark.parametrize("missing", [0.3, 1])
@pytest.mark.parametrize("form", FORMS)
def test_missing_values_drift_as_in_any_other_column(form, missing):
    before, after = shipments(0, form=form), shipments(1, missing, form)
    shipped = report(before, after)["columns"]["shipped_at"]
    flags = column(
        *(
            [True if each else None for each in side["shipped_at"].is_valid().to_pylist()]
            for side in (before, after)
        )
    )
    assert shipped["severity"] == "critical"
    assert (shipped["js"], shipped["summary"]) == (pytest.approx(flags["js"]), flags["summary"])
    assert shipped["mean"] is None


def test_times_that_come_as_bare_nulls_drift():
    assert (
        statuses(report(shipments(0), shipments(1) | {"shipped_at": [None] * ROWS}))["shipped_at"] == "drift"
    )


def test_a_limit_on_missing_values_holds_for_times():
    result = report(shipments(0), shipments(1), alert={"null_ratio": 0.005})
    assert "above the limit of 0.5%" in result["columns"]["shipped_at"]["summary"]


@pytest.mark.parametrize("form", ["timestamp", "seconds since 1970"])
def test_the_segment_that_lost_its_times_is_named(form):
    after = shipments(1, 0.8, form, where=np.arange(ROWS) < 500)
    result = report(shipments(0, 0, form), after, segments=["depot"])
    assert {each["value"]: statuses(each) for each in result["segments"]} == {
        "a": {"shipped_at": "drift"},
        "b": {},
    }
    assert [each["value"] for each in result["causes"][0]["segments"]] == ["a"]


def test_timestamps_far_past_the_reference_are_no_sign_of_breakage():
    before, after = (profile_of(shipments(batch, batch / 10, "seconds since 1970")) for batch in (0, 5))
    assert [sign.subject.measure for sign in signs_of_breakage(before, after, ScoringSettings())] == [
        "missing"
    ]


def test_times_in_a_profile_of_version_1_raise_no_alert():
    # Saved from shipments(0), when the missing values of times were not counted.
    old = driftmon.Profile.from_bytes(Path(__file__).with_name("shipments_version_1.dmp").read_bytes())
    new = profile_of(shipments(1))
    for sides in (old, new), (new, old), (old + new, new), (new, new + old):
        result = driftmon.compare(*sides)
        assert not any(check.severity for check in result.checks)
        assert "version 1" in result.to_dict()["columns"]["shipped_at"]["reason"]


@pytest.mark.parametrize("form", ["timestamp", "seconds since 1970"])
@pytest.mark.parametrize("missing", [0, 1])
def test_the_time_column_is_neither_watched_nor_said_to_need_a_kind(form, missing):
    monitor = MonitorConfig(name="test", time_column="shipped_at", alert={"null_ratio": 0.1})
    result = driftmon.compare(shipments(0, missing, form), shipments(1, 0.5, form), monitor)
    assert not any(check.severity for check in result.checks)
    reason = result.to_dict()["columns"]["shipped_at"]["reason"]
    assert "`time_column`" in reason
    assert "kind" not in reason
