"""The same rows give the same profile, however they are split, ordered or threaded."""

import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from driftmon.errors import InputError, MismatchError
from driftmon.histograms.profile import Profile
from driftmon.histograms.settings import CountingSettings
from tests.histograms.samples import EVERYTHING, SHAPES, named_counts, orders, profile_of, valued_counts


def scattered(table, rng, pieces):
    shuffled = table.take(rng.permutation(len(table)))
    cuts = [0, *np.sort(rng.integers(0, len(table), pieces - 1)), len(table)]
    return [shuffled[start:end] for start, end in pairwise(cuts)]


def assert_any_split_agrees(table, counting, rng, pieces):
    whole = profile_of(table, counting, threads=1)
    parts = scattered(table, rng, pieces)
    streamed, read_often = Profile(counting, threads=int(rng.integers(1, 5))), Profile(counting)
    for part in parts:
        streamed.update(part)
        read_often.update(part)
        assert read_often.nbytes >= 0
    apart = [Profile.from_bytes(profile_of(part, counting).to_bytes()) for part in parts]
    assert streamed == whole
    assert read_often == whole
    assert Profile.merge(apart) == whole
    assert sum(reversed(apart), Profile()) == whole


@pytest.mark.parametrize(("rows", "pieces"), [(40, 9), (700, 4), (3_000, 7), (20_000, 5)])
def test_columns_pairs_segments_text_and_loss_agree_for_any_split(rows, pieces):
    assert_any_split_agrees(orders(rows, seed=rows), EVERYTHING, np.random.default_rng(rows), pieces)


@pytest.mark.parametrize("rows", [2_047, 2_049, 4_100, 150_000])
def test_every_shape_of_numbers_agrees_for_any_split(rows):
    rng = np.random.default_rng(rows)
    table = pa.table({name: shape(rng, rows) for name, shape in SHAPES.items()})
    counting = CountingSettings(pairs=list(pairwise(SHAPES)))
    assert_any_split_agrees(table, counting, rng, 12)


@pytest.mark.parametrize("distinct", [4_096, 4_097, 100_000])
def test_strings_agree_for_any_split_on_either_side_of_the_cap(distinct):
    table = pa.table({"x": [f"{number}-" * (number % 40 + 1) for number in range(distinct)] * 2})
    assert profile_of(table).columns["x"].hashed == (distinct > 4_096)
    assert_any_split_agrees(table, None, np.random.default_rng(0), 30)


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(
    st.lists(st.tuples(st.none() | st.floats(), st.none() | st.text(max_size=20)), min_size=1), st.integers(0)
)
def test_any_values_agree_for_any_split(rows, seed):
    numbers, strings = zip(*rows, strict=True)
    table = pa.table({"a": pa.array(numbers, pa.float64()), "b": pa.array(strings, pa.string())})
    counting = CountingSettings(pairs=[["a", "b"]], segments=["b"], columns={"c": {"kind": "text"}})
    assert_any_split_agrees(table.append_column("c", table["b"]), counting, np.random.default_rng(seed), 3)


def test_thousands_of_parts_merge():
    table = pa.table({"x": np.random.default_rng(0).normal(size=3_000)})
    assert Profile.merge(profile_of(batch) for batch in table.to_batches(3)) == profile_of(table)


def test_different_rows_are_not_equal():
    values = np.random.default_rng(0).normal(size=10_000)
    assert profile_of({"x": values}) != profile_of({"x": np.append(values[1:], 0.123)})
    assert profile_of({"x": ["a"]}) != profile_of({"x": ["b"]})
    assert profile_of({"x": [1]}) != profile_of({"y": [1]})


def test_an_absent_column_is_missing_and_an_all_null_one_has_no_kind():
    parts = [{"x": [1.0, 2.0], "y": [1, 1]}, {"y": [1]}, {"x": pa.nulls(1, pa.string()), "y": [1]}]
    merged = Profile.merge(map(profile_of, parts))
    assert merged == profile_of({"x": [1, 2, None, None], "y": [1] * 4})
    assert profile_of(parts[2]).kinds() == {"y": "number"}


def test_a_column_of_two_kinds_takes_that_of_most_values_in_any_order():
    numbers, strings = profile_of({"x": [1, 1, 2]}), profile_of({"x": ["a"]})
    column = (numbers + strings).columns["x"]
    assert (valued_counts(column), column.retyped, column.missing) == ({1: 2, 2: 1}, 1, 1)
    assert numbers + strings == strings + numbers
    assert named_counts(Profile.merge([strings] * 4 + [numbers]).columns["x"]) == {"a": 4}


def test_a_merge_is_independent_of_its_parts():
    part = profile_of({"x": [1]})
    merged = Profile.merge([part])
    part.update({"x": [2]})
    merged.update({"x": [3]})
    assert valued_counts(part.columns["x"]) == {1: 1, 2: 1}
    assert valued_counts(merged.columns["x"]) == {1: 1, 3: 1}


def test_the_caller_may_reuse_its_buffer():
    buffer, profile = np.zeros(10), Profile()
    for value in range(3):
        buffer[:] = value
        profile.update(pa.record_batch({"x": buffer}))
    assert valued_counts(profile.columns["x"]) == {0: 10, 1: 10, 2: 10}


def test_a_stream_that_fails_counts_nothing():
    batch = pa.record_batch({"x": np.arange(100_000)})

    def failing():
        yield from [batch] * 3
        raise pa.ArrowInvalid("cut short")

    profile = profile_of({"x": [1]})
    with pytest.raises(InputError, match="cut short"):
        profile.update(pa.RecordBatchReader.from_batches(batch.schema, failing()))
    assert profile == profile_of({"x": [1]})


def test_threads_count_at_once_into_their_own_profiles_or_into_one():
    rng = np.random.default_rng(0)
    table = pa.table({name: shape(rng, 200_000) for name, shape in SHAPES.items()})
    parts, shared = scattered(table, rng, 8), Profile()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(shared.update, parts))
        assert shared == Profile.merge(pool.map(profile_of, parts)) == profile_of(table)


def count_in_threads(rows):
    return profile_of({name: np.arange(rows) for name in "abcd"}, threads=2)


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_a_forked_process_counts_in_threads_of_its_own():
    expected = count_in_threads(100_000)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(count_in_threads, [100_000]).get(60) == expected
    assert pickle.loads(pickle.dumps(expected)) == expected


@pytest.mark.parametrize(
    ("other", "reason"),
    [
        ({"columns": {"x*": {"kind": "category"}}}, "column 'x' was counted with `kind: category`"),
        ({"columns": {"x": {"ignore": True}}}, "`ignore: true`"),
        ({"segments": ["x"]}, "segments"),
        ({"pairs": [["x", "y"]]}, "pairs"),
        ({"model": {"prediction": "x", "label": "y"}}, "model"),
    ],
)
def test_other_settings_are_refused_with_the_reason(other, reason):
    data = {"x": [1], "y": [1]}
    assert reason in profile_of(data, other).mismatches(CountingSettings())[0]
    with pytest.raises(MismatchError, match="was counted with"):
        profile_of(data) + profile_of(data, other)


def test_a_setting_for_a_column_that_was_not_seen_is_no_mismatch():
    other = profile_of({"x": [1]}, {"columns": {"y": {"kind": "text"}}})
    assert (profile_of({"x": [1]}) + other).rows == 2


def test_long_segmented_batches_agree_whether_they_wait_or_not():
    rng = np.random.default_rng(0)
    table = pa.table({"by": rng.integers(0, 5, 600_000), "x": rng.normal(size=600_000)})
    table = table.append_column("name", table["by"].cast(pa.string()).dictionary_encode())
    counting = CountingSettings(segments=["by"], pairs=[["x", "name"]])
    streamed = Profile(counting, threads=2)
    for batch in table.to_batches(65_536):
        streamed.update(batch)
    assert streamed == profile_of(table, counting, threads=1)
