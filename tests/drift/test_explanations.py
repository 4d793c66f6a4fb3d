from collections import Counter

import numpy as np
import pytest
from pytest import approx

import driftmon
from driftmon.drift import words
from tests.drift.reports import column, report

EVEN = np.linspace(0, 100, 10_001) + 0.001 * np.sin(np.arange(10_001))


def replaced(values, every, value):
    return np.where(np.arange(len(values)) % every == 0, value, values)


@pytest.mark.parametrize(
    ("before", "after", "summary"),
    [
        (
            EVEN,
            EVEN + 18,
            "18% of values are above the reference's maximum of 100; the median rose from 50 to 68",
        ),
        (EVEN, replaced(EVEN, 20, -999), "the value -999 rose from 0% to 5% of rows"),
        (EVEN, EVEN / 2 + 25, "the middle half of values spans 37.5 to 62.5, against 25 to 75"),
        (EVEN, replaced(EVEN, 5, np.nan), "20% of values are missing, against 0% in the reference"),
        (np.float32([0.1, 0.2] * 50), np.float32([0.1] * 100), "the value 0.1 rose from 50% to 100% of rows"),
        ([0.5] * 100, EVEN + 1, "it was always 0.5, and now 100% of values differ"),
        ([0, 1] * 500, [0] * 800 + [1] * 200, "the value 0 rose from 50% to 80% of rows"),
        (["a", "b"] * 500, ["a", "b"] * 470 + ["c"] * 60, 'the new value "c" makes up 6% of rows'),
        (["a", "b"] * 450 + ["c"] * 100, ["a", "b"] * 500, '"c", which was 10% of rows, is gone'),
        (
            list("abcdefgh") * 50,
            list("AAbcdefghXYZ") * 50,
            '42% of values are not in the reference, such as "A"',
        ),
    ],
)
def test_the_sentence_says_what_changed(before, after, summary):
    assert column(before, after)["summary"].startswith(summary)


def test_a_value_imputed_within_the_range_is_named():
    assert "42 rose from" in column(EVEN, replaced(EVEN, 10, 42))["summary"]


def test_surprises_are_ranked_by_self_information():
    result = column(["a"] * 894 + ["rare"] * 4 + ["gone"] * 102, ["a"] * 900 + ["rare"] * 90 + ["new"] * 10)
    assert [(each["label"], each["change"]) for each in result["surprises"]] == [
        ("new", "new"),
        ("rare", "rare"),
        ("gone", "vanished"),
    ]
    assert result["surprises"][1]["bits"] == approx(-np.log2(0.004), abs=0.01)


def test_a_report_lists_a_bounded_number_of_bins():
    table = {f"c{index}": [f"v{value}" for value in range(1_000)] * 2 for index in range(40)}
    bins = report(table, table)["columns"]["c0"]["bins"]
    assert (len(bins), bins[-1]["label"], sum(each["current"] for each in bins)) == (501, "(other)", 2_000)


def test_the_most_frequent_values_are_listed_and_the_rest_add_up():
    rng = np.random.default_rng(0)
    before, after = ([f"v{value}" for value in rng.geometric(0.02, 2_000)] + [None] * 9 for _ in range(2))
    tables = ({f"c{index}": values for index in range(400)} for values in (before, after))
    result = report(*tables)["columns"]["c0"]
    *named, other, missing = ((each["label"], each["reference"], each["current"]) for each in result["bins"])
    old, new = Counter(filter(None, before)), Counter(filter(None, after))
    assert [was + now for _, was, now in named] == sorted((old + new).values(), reverse=True)[:50]
    assert named == [(name, old.pop(name, 0), new.pop(name, 0)) for name, *_ in named]
    assert (other, missing) == (("(other)", old.total(), new.total()), ("(missing)", 9, 9))
    assert sum(each["js"] for each in result["bins"]) == approx(result["js"])


def test_numbers_get_the_digits_that_tell_them_from_their_neighbours():
    values = [40.7512, 40.7534, 3.14159, 123456.7, 1.23456e-9, np.inf, 3.14159]
    assert words.numbers(values) == ["40.751", "40.753", "3.14", "123457", "1.23e-09", "inf", "3.14"]


@pytest.mark.parametrize(
    ("control", "other", "name"), [("control", "b", "control"), (0, 1, "0"), (True, False, "True")]
)
def test_declared_shares_need_no_reference(control, other, name):
    def status(controls):
        window = {"x": [control] * controls + [other] * (1_000 - controls)}
        return report(driftmon.Profile(), window, columns={"x": {"expect": {name: 0.5}}})["columns"]["x"][
            "status"
        ]

    assert [status(510), status(700), status(1_000), status(0)] == ["ok", "drift", "drift", "drift"]


def test_what_is_not_declared_is_spread_evenly():
    teams = list("abcdefgh") * 125
    result = column(teams, teams, expect={"a": 0.02})
    assert {each["label"]: each["reference"] for each in result["bins"]} == approx(
        {"a": 20} | dict.fromkeys("bcdefgh", 140)
    )
    assert result["summary"] == '"a" makes up 12% of rows, against an expected 2%'


def test_declared_shares_leave_the_missing_share_to_the_reference():
    usual, broken = ["a", "b", None] * 300, ["a", "b"] * 50 + [None] * 800
    assert [column(usual, each, expect={"a": 0.5})["status"] for each in (usual, broken)] == ["ok", "drift"]


def test_declared_shares_hold_among_very_many_values():
    flood = ["a", "b"] * 1_000 + [f"junk {index}" for index in range(8_000)]
    assert column(["a", "b"] * 50, flood, expect={"a": 0.5, "b": 0.5})["status"] == "drift"
    assert [column(EVEN, replaced(EVEN, n, 0), expect={"0": 0.5})["status"] for n in (2, 4)] == [
        "ok",
        "drift",
    ]


def test_names_declared_for_numbers_are_explained():
    assert column(EVEN, EVEN, expect={"a": 0.5})["reason"] == 'it holds numbers, but expect lists "a"'
