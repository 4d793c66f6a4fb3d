from collections import Counter

import numpy as np
import pyarrow as pa
import pytest

from driftmon.histograms.align import align_categories
from driftmon.histograms.profile import Profile
from tests.histograms.samples import column_of, named_counts, profile_of


@pytest.mark.parametrize("encode", [lambda array: array, pa.Array.dictionary_encode])
@pytest.mark.parametrize("rows", [5, 20_000])
def test_counts_are_those_of_plain_python(rows, encode):
    rng = np.random.default_rng(0)
    names = [None, "", "\0", "\0\0", *("".join(rng.choice(list("aé日"), size % 38)) for size in range(900))]
    values = [names[index] for index in rng.integers(0, len(names), rows + 3)]
    column = column_of(encode(pa.array(values)).slice(3))
    expected = Counter(values[3:])
    assert column.missing == expected.pop(None, 0)
    assert named_counts(column) == expected


def test_long_values_stay_distinct_and_their_names_are_cut():
    column = column_of(["日" * 100_000 + "a", "日" * 100_000 + "b"])
    assert column.counts.tolist() == [1, 1]
    assert set(column.names.values()) == {"日" * 40 + "…"}


def test_a_key_that_is_not_there_has_no_name():
    column = column_of(["a", "b", "c"])
    assert [column.names.get(key + step) for key in column.keys.tolist() for step in (-1, 1)] == [None] * 6


def test_hashes_spread_evenly_and_estimate_the_distinct_values():
    column = column_of([f"user-{number:012}" for number in range(200_000)])
    expected = 200_000 / 2_048
    assert len(column.keys) == 2_048
    assert ((column.counts - expected) ** 2 / expected).sum() == pytest.approx(2_047, abs=260)
    assert column.distinct == pytest.approx(200_000, rel=0.1)


def test_past_the_cap_only_frequent_values_keep_their_names():
    table = pa.table({"x": [f"id{number}" for number in range(50_000)] + ["guest"] * 900 + ["admin"] * 400})
    for profile in profile_of(table), Profile.merge(map(profile_of, table.to_batches(3_000))):
        assert set(profile.columns["x"].names.values()) == {"guest", "admin"}


def test_exact_sides_align_by_value():
    aligned = align_categories(column_of(["a", "b", "b"]), column_of(["b", "c"]))
    cells = {aligned.name(index): (aligned.reference[index], aligned.current[index]) for index in range(3)}
    assert cells == {"a": (1, 0), "b": (2, 1), "c": (0, 1)}


def test_an_exact_side_is_hashed_to_meet_a_hashed_one():
    ids = [f"id{number}" for number in range(10_000)]
    aligned = align_categories(column_of(ids), column_of(ids[:1_000] + ["new"] * 500))
    risen = np.flatnonzero(aligned.current > aligned.reference)
    assert aligned.hashed
    assert [aligned.name(index) for index in risen] == ["new"]


def tokens(*rows):
    return named_counts(column_of(rows, kind="text"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Ebola: WHO's call, ebola!", "ebola who s call"),
        ("see https://bbc.in/1Ab?x=2 or mail a.b@example.org", "see _link_ or mail _email_"),
        ("Größe ÉTÉ \uff21\uff22\uff23 हिन्दी", "größe été abc हिन्दी"),
        ("埃博拉。", "埃 埃博 博拉 拉"),
        ("コーヒーを飲む", "コーヒー を 飲 む"),
        (" ... ", ""),
    ],
)
def test_tokens(text, expected):
    assert tokens(text, "other") == dict.fromkeys([*expected.split(), "other"], 1)


def test_a_token_counts_once_a_row_and_rows_are_counted_apart():
    column = column_of(pa.array(["cut", "a a b c", "A", "", None]).slice(1), kind="text")
    assert named_counts(column) == {"a": 2, "b": 1, "c": 1}
    assert (column.total, column.missing, column.token_squares, column.token_cubes) == (4, 1, 10, 28)


def test_a_frequent_token_keeps_its_name_in_a_vocabulary_past_the_cap():
    column = column_of(
        [f"word{number} other{number} {'ebola' * (number % 9 == 0)}" for number in range(20_000)], kind="text"
    )
    assert column.hashed
    assert list(column.names.values()) == ["ebola"]
