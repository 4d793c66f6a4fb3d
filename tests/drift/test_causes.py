"""Pairs, segments, text and model loss."""

import json

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from sklearn import metrics

import driftmon
from benchmarks.calibration import alarm_rate, logs, orders, predictions
from tests.drift.reports import column, report, statuses

OTHER_MIX = (0.1, 0.1, 0.2, 0.2, 0.4)
PAIR = {"pairs": [["country", "currency"]]}
MODEL = {"model": {"prediction": "p", "label": "label"}}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_shuffling_fires_the_pair_alone(rng):
    current = orders(rng, 2_000)
    result = report(orders(rng, 10_000), current | {"currency": rng.permutation(current["currency"])}, **PAIR)
    assert set(statuses(result).values()) == {"ok"}
    assert result["pairs"][0]["status"] == "drift"
    assert result["pairs"][0]["summary"].startswith('"country" now tells less about "currency"')


def test_a_changed_mix_leaves_the_relation_ok(rng):
    result = report(orders(rng, 10_000), orders(rng, 10_000, OTHER_MIX), **PAIR)
    assert (statuses(result)["currency"], result["pairs"][0]["status"]) == ("drift", "ok")


@pytest.mark.parametrize(
    ("centre", "spread", "unit", "slope", "status"),
    [
        (0, 1, 1, 1, "ok"),
        (1, 1, 1, 1, "ok"),
        (0, 0.5, 1, 1, "ok"),
        (0, 1, 1.6, 1, "ok"),
        (0, 1, 1, -1, "drift"),
    ],
)
def test_a_relation_between_numbers(rng, centre, spread, unit, slope, status):
    a, new = rng.normal(size=20_000), rng.normal(centre, spread, 20_000)
    before = {"a": a, "b": 10 + a + rng.normal(0, 0.5, len(a))}
    after = {"a": new, "b": unit * (10 + slope * new + rng.normal(0, 0.5, len(a)))}
    assert report(before, after, pairs=[["a", "b"]])["pairs"][0]["status"] == status


def test_information_agrees_with_scikit_learn_and_is_corrected_for_chance(rng):
    table = orders(rng, 50_000)
    pair = report(table, table, **PAIR)["pairs"][0]
    expected = metrics.mutual_info_score(table["country"], table["currency"]) / np.log(2)
    entropy = stats.entropy(np.unique(table["currency"], return_counts=True)[1], base=2)
    assert (pair["mutual_information"], pair["conditional_entropy"]) == approx(
        (expected, entropy - expected), abs=1e-3
    )
    unrelated = {name: rng.integers(0, 60, 1_000).astype(str) for name in ("country", "currency")}
    assert metrics.mutual_info_score(*unrelated.values()) > 1
    assert report(unrelated, unrelated, **PAIR)["pairs"][0]["mutual_information"] < 0.08


def test_a_fault_in_a_small_segment_is_seen_and_named(rng):
    current = orders(rng, 10_000)
    current["amount"] -= 10 * (current["country"] == "JP")
    result = report(orders(rng, 50_000), current, segments=["device", "country"])
    assert statuses(result)["amount"] == "ok"
    assert [each["value"] for each in result["segments"] if "drift" in statuses(each).values()] == ["JP"]
    cause = result["causes"][0]
    assert (cause["by"], cause["change"], [each["value"] for each in cause["segments"]]) == (
        "country",
        "within",
        ["JP"],
    )
    assert 'where "country" is "JP": the median fell' in cause["summary"]


def test_a_changed_mix_is_told_from_a_change_within(rng):
    result = report(orders(rng, 20_000), orders(rng, 20_000, OTHER_MIX), segments=["device", "country"])
    cause = next(cause for cause in result["causes"] if cause["column"] == "amount")
    assert (cause["by"], cause["change"], cause["segments"]) == ("country", "mix", [])
    assert '"JP" rose from' in cause["summary"]


def test_a_fault_everywhere_blames_no_segment(rng):
    current = orders(rng, 20_000)
    result = report(orders(rng, 20_000), current | {"amount": current["amount"] + 8}, segments=["device"])
    assert [(each["summary"], each["segments"]) for each in result["causes"]] == [
        ('no value of "device" stands out', [])
    ]


def test_kl_from_the_whole_shows_what_sets_a_segment_apart(rng):
    table = orders(rng, 20_000)
    japan = report(table, table, segments=["country"])["segments"][-1]
    assert (japan["value"], list(japan["kl_from_whole"])) == ("JP", ["currency", "amount", "device"])


def test_a_new_message_rises_in_text(rng):
    result = column(
        logs(rng, 5_000)["line"],
        logs(rng, 1_700)["line"] + ["timeout"] * 300 + ["a timeout"] * 50,
        kind="text",
    )
    assert (result["status"], result["rising"][0]["term"]) == ("drift", "timeout")
    assert result["summary"].startswith('the term "timeout" rose from 0% to 17% of rows')


def test_missing_text_is_not_drowned_out_by_long_rows(rng):
    result = column(logs(rng, 5_000)["line"], logs(rng, 1_700)["line"] + [None] * 300, kind="text")
    assert result["summary"] == "15% of values are missing, against 0% in the reference"


def test_loss_alerts_when_it_rises_and_not_when_it_falls(rng):
    reference = predictions(rng, 20_000)
    worse, better = (report(reference, predictions(rng, 2_000, skill), **MODEL) for skill in (0.4, 3))
    assert (worse["model"]["status"], better["model"]["status"]) == ("drift", "ok")
    assert set(statuses(worse).values()) == {"ok"}
    assert worse["model"]["label_entropy"] == approx(1, abs=0.01)


def test_drift_in_a_column_that_matters_to_the_label_comes_first(rng):
    current = predictions(rng, 5_000)
    current |= {"signal": current["signal"] + 1, "noise": current["noise"] + 3}
    result = report(predictions(rng, 20_000), current, **MODEL)
    assert list(result["columns"])[:2] == ["signal", "noise"]
    assert result["model"]["ranking"][-1] == "noise"


def test_loss_over_several_classes_covers_the_labelled_rows(rng):
    shares, labels = rng.dirichlet([1, 1, 1], 400), rng.choice(list("abc"), 300)
    table = dict(zip("abc", shares.T.copy(), strict=True)) | {"label": labels.tolist() + [None] * 100}
    model = report(table, table, model={"prediction": {name: name for name in "abc"}, "label": "label"})[
        "model"
    ]
    assert model["loss"] == approx(metrics.log_loss(labels, shares[:300]) / np.log(2), abs=1e-6)
    assert (model["labelled_rows"], model["labelled_ratio"]) == (300, 0.75)


@pytest.mark.parametrize(("before", "after", "status"), [("...", "?!", "ok"), ("some words", "?!", "drift")])
def test_text_without_words(before, after, status):
    assert column([before] * 50, [after] * 50, kind="text")["status"] == status


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(40))
def test_awkward_tables_give_plain_json_and_no_failure(seed):
    rng = np.random.default_rng(seed)
    kinds = [
        lambda rows: [None] * rows,
        lambda rows: ["same"] * rows,
        lambda rows: rng.integers(0, 2, rows),
        lambda rows: rng.random(rows),
        lambda rows: rng.choice([np.inf, np.nan, 0, 1], rows),
        lambda rows: rng.integers(0, rng.choice([3, 10**6]), rows).astype(str),
    ]

    def table(rows):
        return {
            name: kinds[kind if rng.random() < 0.8 else rng.integers(6)](rows) for name, kind in usual.items()
        }

    usual = {name: rng.integers(6) for name in ("a", "b", "p", "label", "note")}
    settings = {"pairs": [["a", "b"], ["b", "absent"]], "segments": ["label", "absent"], **MODEL}
    sides = [table(rng.choice([0, 1, 12, 300])) for _ in range(2)]
    result = driftmon.compare(*sides, {**settings, "columns": {"note": {"kind": "text"}}})
    assert "failed" not in json.dumps(result.to_dict(), allow_nan=False)
    assert all(result.summary(check.subject) for check in result.checks)


def test_elements_of_one_list_that_move_together_raise_no_alarm(rng):
    def baskets():
        return {
            "items": [
                [int(item)] * int(size)
                for item, size in zip(rng.integers(0, 8, 100), rng.geometric(0.2, 100), strict=True)
            ]
        }

    assert alarm_rate(baskets, baskets, 15) <= 0.005
    assert statuses(report(baskets(), {"items": [[0, 0, 1, 2]] * 100}))["items[]"] == "drift"
