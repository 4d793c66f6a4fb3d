import json
import math

import numpy as np
import pyarrow as pa
import pytest
from pytest import approx
from scipy import stats
from scipy.spatial.distance import jensenshannon

import driftmon
from benchmarks.calibration import SHAPES, profile_of
from driftmon.drift.check import Subject
from driftmon.drift.score import score
from driftmon.drift.settings import ScoringSettings
from driftmon.drift.usual import Usual
from driftmon.errors import ConfigError, MismatchError
from tests.drift.reports import column, report, statuses


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_disjoint_values_score_exactly_one():
    result = column(["a"] * 500, ["b"] * 500)
    assert (result["js"], result["status"], result["severity"]) == (1, "drift", "critical")


@pytest.mark.parametrize("order", [1, -1])
def test_a_bin_that_one_side_lacks_keeps_every_measure_finite(order):
    result = column(*[["a"] * 50 + ["b"] * 49 + ["c"], ["a", "b"] * 50][::order])
    assert result["status"] == "ok"
    assert result["js"] == approx(0.00504, abs=1e-5)
    assert result["unseen_ratio"] == (0.01 if order < 0 else 0)
    assert all(math.isfinite(result[key]) for key in ("kl", "cross_entropy", "psi", "hellinger"))


@pytest.mark.parametrize(("value", "other"), [("a", "b"), (1.5, 2.5), (True, False)])
def test_a_constant(value, other):
    result = column([value] * 30, [value] * 20)
    assert (result["entropy"], result["js"], result["status"]) == (0, 0, "ok")
    assert column([value] * 30, [other] * 20)["status"] == "drift"


@pytest.mark.parametrize(
    ("before", "after", "status"), [(None, None, "ok"), (1, None, "drift"), (None, 1, "drift")]
)
def test_a_column_of_nulls_leaves_the_other_scored(before, after, status):
    result = report({"x": [before] * 50, "y": ["a"] * 50}, {"x": [after] * 50, "y": ["a"] * 50})
    assert statuses(result) == {"x": status, "y": "ok"}
    assert result["columns"]["x"]["null_ratio"] == (after is None)
    assert not any(result["schema"].values())


def test_missing_values_are_a_bin():
    result = column(["a", "b"] * 500, ["a", "b"] * 25 + [None] * 950)
    assert (result["js"], result["status"]) == (approx(0.855, abs=5e-4), "drift")
    assert result["summary"] == "95% of values are missing, against 0% in the reference"


def test_batching_changes_no_figure(rng):
    reference, current = (
        pa.table({"x": rng.lognormal(size=50_000)}),
        pa.table({"x": rng.lognormal(size=500_000)}),
    )
    whole = report(reference, current)
    assert statuses(whole) == {"x": "ok"}
    for size in rng.integers(2_000, 300_000, 10):
        profile = driftmon.Profile()
        for batch in current.to_batches(size):
            profile.update(batch)
        assert report(reference, profile) == whole


def test_equal_values_of_other_types_do_not_drift(rng):
    rounded, smooth = rng.normal(20, 1, 5_000).round(1), rng.normal(size=5_000)
    before = {"rounded": rounded, "smooth": smooth.astype(np.float32), "whole": [7] * 5_000}
    after = {"rounded": rounded.astype(np.float32), "smooth": smooth, "whole": [7.0] * 5_000}
    result = report(before, after)
    assert max(each["js"] for each in result["columns"].values()) < 1e-4
    assert not any(result["schema"].values())


def test_large_integers_stay_distinct():
    assert column([4_000_000_000] * 50, [4_000_000_001] * 50)["js"] == 1
    assert column([2**53] * 50, [2**53 + 1] * 50, kind="category")["js"] == 1


@pytest.mark.parametrize("shape", SHAPES)
def test_figures_can_be_checked_from_the_bins(shape, rng):
    result = column(SHAPES[shape](rng, 3_000), SHAPES[shape](rng, 700))
    reference, current = np.array([[each["reference"], each["current"]] for each in result["bins"]]).T
    assert (reference.sum(), current.sum()) == (3_000, 700)
    assert len({each["label"] for each in result["bins"]}) == len(reference)
    assert result["js"] == approx(jensenshannon(reference, current, 2) ** 2)
    assert result["kl"] == approx(stats.entropy(current, np.where(reference, reference, 0.5), base=2))
    assert result["entropy"] == approx(stats.entropy(current, base=2))
    assert result["cross_entropy"] == approx(result["entropy"] + result["kl"])
    assert [sum(each[key] for each in result["bins"]) for key in ("js", "kl")] == approx(
        [result["js"], result["kl"]]
    )


def test_figures_of_numbers_agree_with_the_raw_values(rng):
    before, after = rng.gamma(3, 5, 40_000), rng.gamma(4, 6, 9_000)
    result = column(before, after)
    assert result["mean"] == approx(after.mean(), rel=1e-3)
    assert list(result["quantiles"].values()) == approx(
        np.quantile(after, [0.01, 0.25, 0.5, 0.75, 0.99]), rel=0.01
    )
    assert result["ks"] == approx(stats.ks_2samp(before, after).statistic, abs=0.003)
    assert result["wasserstein"] == approx(stats.wasserstein_distance(before, after), rel=0.01)
    assert result["out_of_range_ratio"] == approx(
        ((after > before.max()) | (after < before.min())).mean(), abs=3e-4
    )


@pytest.mark.parametrize("shape", [stats.norm(), stats.norm(900, 3), stats.uniform(), stats.expon(0, 4)])
def test_differential_entropy_meets_the_closed_form(shape):
    draws = shape.rvs(1_000_000, random_state=1)
    assert column(draws, draws)["differential_entropy"] == approx(shape.entropy() / math.log(2), abs=0.02)


@pytest.mark.parametrize(("share", "has_density"), [(0.1, True), (0.4, False)])
def test_a_heavy_value_among_many_leaves_no_density(share, has_density, rng):
    values = np.where(rng.random(20_000) < share, 0.3, rng.normal(size=20_000))
    assert (column(values, values)["differential_entropy"] is not None) == has_density


@pytest.mark.parametrize("stray", [math.inf, -math.inf])
@pytest.mark.parametrize("rows", [500, 20_000])
def test_an_infinity_leaves_a_median_and_no_mean(rows, stray, rng):
    values = np.append(rng.normal(5, 1, rows), stray)
    result = column(values, values)
    assert (result["mean"], result["quantiles"]["0.5"]) == (None, approx(np.median(values), abs=0.01))


@pytest.mark.parametrize("values", [[1, 1, 2, 3], ["a", "a", "b", "c"]])
def test_discrete_columns_have_normalised_entropy(values):
    result = column(values * 20, values * 20)
    assert (result["normalised_entropy"], result["differential_entropy"]) == (
        approx(1.5 / math.log2(3)),
        None,
    )


def test_a_small_shift_in_a_million_rows_is_not_drift(rng):
    assert column(rng.normal(size=1_000_000), rng.normal(0.03, 1, 1_000_000))["status"] == "ok"


def test_a_shift_shows_through_junk_around_a_narrow_core(rng):
    def coordinates(shift):
        core = rng.normal(40.75 + 0.03 * shift, 0.03, 1_000_000)
        return np.where(rng.random(len(core)) < 0.01, rng.uniform(-180, 180, len(core)), core)

    reference = profile_of({"x": coordinates(0)})
    assert [statuses(report(reference, {"x": coordinates(shift)}))["x"] for shift in (0, 0.4)] == [
        "ok",
        "drift",
    ]


def test_a_shift_shows_in_probabilities_piled_near_one(rng):
    def probabilities(centre):
        logits = np.where(
            rng.random(200_000) < 0.9, rng.normal(centre, 1, 200_000), rng.normal(-5, 8, 200_000)
        )
        return 1 / (1 + np.exp(-logits))

    assert [column(probabilities(12), probabilities(centre))["status"] for centre in (12, 11.5)] == [
        "ok",
        "drift",
    ]


def test_values_too_close_to_tell_apart_are_never_ok(rng):
    def values(shift):
        return np.append(rng.normal(1e6 + shift, 1e-6, 50_000), rng.lognormal(0, 30, 20_000))

    assert column(values(0), values(1e-6))["status"] in ("coarse", "drift")


@pytest.mark.parametrize("shape", ["normal", "skewed", "discrete", "rounded", "5 categories"])
def test_a_column_stuck_for_24_rows_drifts(shape, rng):
    reference = np.asarray(SHAPES[shape](rng, 672))
    result = column(reference, np.sort(reference)[[400] * 24])
    assert result["status"] == "drift"
    assert "to 100% of rows" in result["summary"]


def test_too_few_rows_give_figures_and_no_check():
    result = driftmon.compare({"x": ["a"] * 100}, {"x": ["b"] * 3})
    assert [check for check in result.checks if check.subject.measure == "js"] == []
    assert (statuses(result.to_dict()), result.to_dict()["columns"]["x"]["js"]) == ({"x": "too_few_rows"}, 1)
    empty = report({"x": ["a"] * 100}, driftmon.Profile())
    assert (statuses(empty), empty["schema"]["removed"]) == ({"x": "too_few_rows"}, [])


@pytest.mark.parametrize("rows", [200, 50_000])
def test_ids_are_scored_on_missing_and_repeated_values(rows):
    before, after = ([f"{side}{index}" for index in range(rows)] for side in "ab")
    assert column(before, after)["js"] == 0
    assert "repeats" in column(before, after[: rows // 2] * 2)["summary"]
    assert "20% of values are missing" in column(before, after + [None] * (rows // 4))["summary"]


def test_counters_and_timestamps_are_skipped_unless_configured(rng):
    def table(start):
        rows = np.arange(start, start + 5_000)
        sizes = rng.choice(10**7, 5_000, replace=False) + start * 10**4
        return {"n": rows, "order_id": rows * 17, "created_at": 1.7e9 + rows // 3, "size": sizes}

    expected = {"n": "skipped", "order_id": "skipped", "created_at": "skipped", "size": "drift"}
    assert statuses(report(table(0), table(5_000))) == expected
    assert statuses(report(table(0), table(5_000), columns={"n": {"kind": "number"}}))["n"] == "drift"


def test_schema_changes():
    result = driftmon.compare({"gone": [1] * 50, "turned": [1] * 50}, {"new": [1] * 50, "turned": ["a"] * 50})
    assert result.to_dict()["schema"] == {"added": ["new"], "removed": ["gone"], "retyped": ["turned"]}
    assert statuses(result.to_dict()) == {"gone": "drift", "turned": "drift", "new": "skipped"}
    assert [check.value for check in result.checks if check.subject.measure == "schema"] == [1, 1, 1]
    assert result.summary(Subject("schema", "turned")) == "its kind changed from number to category"


def test_a_rare_field_that_a_window_lacks_raises_no_alert():
    result = driftmon.compare({"x": [1] * 1_000, "rare": [1] * 5 + [None] * 995}, {"x": [1] * 50})
    assert result.to_dict()["schema"]["removed"] == ["rare"]
    assert not any(check.severity for check in result.checks)


def test_a_threshold_for_one_column_leaves_the_others(rng):
    before, after = rng.normal(size=5_000), rng.normal(0.5, 1, 5_000)
    result = report(
        {"x": before, "y": before}, {"x": after, "y": after}, columns={"x": {"alert": {"warning": 0.2}}}
    )
    assert statuses(result) == {"x": "ok", "y": "drift"}
    y = result["columns"]["y"]
    assert (y["threshold"], y["critical_threshold"]) == approx((y["noise"] + 0.01, y["noise"] + 0.045))


def test_usual_variation_and_warming_up(rng):
    sides = [profile_of({"x": rng.normal(centre, 1, 5_000)}) for centre in (0, 1)]
    subject = Subject("js", "x")

    def status(**options):
        return statuses(score(*sides, ScoringSettings(), **options).to_dict())["x"]

    assert status() == "drift"
    assert status(usual={subject: Usual(0.3, 0.9)}) == "ok"
    assert status(usual={subject: Usual(0.3, 0.1)}) == "drift"
    assert status(warming_up={subject}) == "warming_up"
    assert status(adjust=lambda check: check._replace(warning=0.9)) == "ok"


@pytest.mark.parametrize(
    ("measure", "usual", "stray"),
    [
        ("null_ratio", "a", None),
        ("unseen_ratio", "a", "b"),
        ("out_of_range_ratio", 1, 2),
        ("kl", 1, 2),
        ("entropy_change", "a", "b"),
    ],
)
def test_configured_limits(measure, usual, stray):
    sides = [usual] * 1_000, [usual] * 990 + [stray] * 10
    assert column(*sides)["status"] == column(*sides, alert={measure: 0.5})["status"] == "ok"
    assert "above the limit" in column(*sides, alert={measure: 0.005})["summary"]
    result = driftmon.compare({"x": sides[0]}, {"x": sides[1]}, {"alert": {measure: 0.005}})
    assert [check.subject for check in result.checks if check.severity] == [Subject(measure, "x")]


@pytest.mark.parametrize("step", ["columns.fold_categories", "categories.ValueBins.order"])
def test_one_failing_column_stops_no_other(monkeypatch, step):
    monkeypatch.setattr(f"driftmon.drift.{step}", lambda *arguments: 1 / 0)
    table = {"x": ["a"] * 50, "y": [1] * 50}
    assert statuses(report(table, table)) == {"x": "skipped", "y": "ok"}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(60))
def test_awkward_numbers_give_plain_json(seed):
    rng = np.random.default_rng(seed)
    odd = [0, -0.0, 1, 5e-324, 1.7e308, -1.7e308, math.inf, -math.inf, math.nan, 1 - 1e-16]

    def values():
        smooth = rng.normal(size=rng.choice([0, 1, 40, 5_000])) * rng.choice([1e-300, 1, 1e300])
        return np.append(smooth, rng.choice(odd, 3).repeat(rng.choice([1, 30, 2_000], 3)))

    before, after = values(), values()
    result = column(before, after)
    assert 0 <= result["js"] <= 1
    assert "nan" not in json.dumps(result, allow_nan=False)
    assert column(before, before)["js"] == 0


def test_compare_takes_settings_from_a_profile_and_refuses_others():
    counted = profile_of({"x": [1] * 50}, ScoringSettings(columns={"x": {"kind": "category"}}))
    assert driftmon.compare(counted, {"x": [1] * 50}).to_dict()["columns"]["x"]["kind"] == "category"
    with pytest.raises(MismatchError):
        driftmon.compare(counted, {"x": [1] * 50}, {"columns": {"x": {"kind": "number"}}})


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"alert": {"warning": 0.1, "critical": 0.05}}, "must not be below"),
        ({"alert": {"false_alarm_rate": 0}}, "alert.false_alarm_rate"),
        ({"columns": {"x": {"expect": {"a": 0.7, "b": 0.7}}}}, "add up to 1.4"),
        ({"columns": {"x": {"expect": {"a": 0.5}, "kind": "text"}}}, "kind: text"),
    ],
)
def test_bad_settings_name_their_cause(settings, message):
    with pytest.raises(ConfigError, match=message):
        driftmon.compare({"x": [1]}, {"x": [1]}, settings)


def test_one_bin_can_prove_a_change_that_the_noise_of_the_rest_would_hide(rng):
    reference, day = rng.normal(size=672), rng.normal(size=24)
    healthy, broken = column(reference, day), column(reference, np.append(day[6:], [-999] * 6))
    assert (healthy["status"], broken["status"]) == ("ok", "drift")
    assert broken["threshold"] < broken["js"] < healthy["threshold"]


def test_numbered_orders_and_dates_in_digits_are_skipped(rng):
    def table(month):
        numbers, days = month * 10_000 + 3 * np.arange(500), 20240000 + month * 100 + rng.integers(1, 29, 500)
        return {"order_no": numbers, "InvoiceNumber": numbers, "date_key": days, "dt": days, "version": days}

    found = statuses(report(table(3), table(4)))
    assert found.pop("version") == "drift"
    assert set(found.values()) == {"skipped"}


@pytest.mark.parametrize(
    "rewrite",
    [
        lambda values: np.nextafter(values, np.inf),
        lambda values: np.nextafter(values, -np.inf),
        lambda values: [float(f"{value:.15g}") for value in values],
    ],
)
def test_repeated_values_that_differ_by_rounding_are_the_same(rng, rewrite):
    values = rng.choice([-2 / 3, 0.1 + 0.2, 0.3, 1 / 3, 0.99, 1, 1e9 / 7], 1_000)
    result = column(values, rewrite(values))
    assert (result["status"], result["js"], result["out_of_range_ratio"]) == ("ok", 0, 0)
    assert column(values, values * (1 + 1e-12))["status"] == "drift"


def test_times_that_turn_into_text_change_the_schema():
    times = np.arange(50).astype("datetime64[s]")
    assert report({"at": times}, {"at": ["soon"] * 50})["schema"]["retyped"] == ["at"]
    assert report({"at": times}, {"at": [None] * 50})["schema"]["retyped"] == []
