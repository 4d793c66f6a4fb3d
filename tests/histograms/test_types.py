"""Every Arrow type and every kind of frame is counted, or skipped with a reason."""

import uuid
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from driftmon import limits
from driftmon.errors import InputError, LimitError
from driftmon.histograms.histogram import EmptyColumn, SkippedColumn, SkippedTimes
from driftmon.histograms.profile import Profile
from driftmon.histograms.settings import CountingSettings
from tests.histograms.samples import column_of, named_counts, profile_of, valued_counts

NUMBER_TYPES = [
    *(pa.type_for_alias(f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)),
    *(pa.float16(), pa.float32(), pa.float64()),
    *(pa.decimal32(8, 2), pa.decimal64(12, 8), pa.decimal128(30, 10), pa.decimal256(50, 0)),
]
TEXT_TYPES = [
    pa.string(),
    pa.large_string(),
    pa.string_view(),
    pa.binary(),
    pa.large_binary(),
    pa.binary_view(),
]
ENCODINGS = {"plain": lambda array: array, "dictionary": pc.dictionary_encode, "runs": pc.run_end_encode}


def encoded(values, arrow_type, encoding):
    array = pa.array(values, arrow_type)
    try:
        return ENCODINGS[encoding](array).slice(1)
    except pa.ArrowNotImplementedError:
        return pa.DictionaryArray.from_arrays(pa.array(range(len(array)), pa.uint8()), array).slice(1)


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("arrow_type", NUMBER_TYPES, ids=str)
def test_numbers_of_any_type(arrow_type, encoding):
    array = encoded([5, 70, 70, None, 0], arrow_type, encoding)
    column = column_of(array)
    assert (valued_counts(column), column.missing) == ({0: 1, 70: 2}, 1)
    for kind in "category", "text":
        assert column_of(array, kind=kind) == column_of(["70", "70", None, "0"], kind=kind)


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("arrow_type", [*TEXT_TYPES, pa.binary(2)], ids=str)
def test_text_of_any_type(arrow_type, encoding):
    array = encoded(["no", "ab", "ab", None, " 7"], arrow_type, encoding)
    column = column_of(array)
    assert (named_counts(column), column.missing) == ({"ab": 2, " 7": 1}, 1)
    assert valued_counts(column_of(array, kind="number")) == {7: 1}
    assert named_counts(column_of(array, kind="text")) == {"ab": 2, "7": 1}
    assert set(profile_of({"x": array}, {"segments": ["x"]}).segments["x"]) == {"ab", " 7", "(missing)"}


def test_decimals_equal_the_floats_that_are_spelled_alike():
    spellings = [f"{cents / 100:.2f}" for cents in range(1_000)]
    assert column_of([Decimal(each) for each in spellings]) == column_of([float(each) for each in spellings])


def test_booleans_durations_bytes_and_extensions():
    assert column_of([True, None, False]) == column_of(["true", None, "false"])
    assert column_of(pa.ExtensionArray.from_storage(pa.bool8(), pa.array([2], pa.int8()))) == column_of(
        [True]
    )
    assert valued_counts(column_of([True, False], kind="number")) == {0: 1, 1: 1}
    for unit in "ms", "ns":
        assert valued_counts(column_of(pa.array([timedelta(seconds=1.5)], pa.duration(unit)))) == {1.5: 1}
    assert column_of([b"\xff", b"\xfe"]).distinct == 2
    assert column_of(pa.array([uuid.UUID(int=1).bytes] * 2, pa.uuid())).counts.tolist() == [2]


def test_numbers_as_categories():
    for values in [2**53, 2**53 + 1], pa.array([2**64 - 1, 2**64 - 2], pa.uint64()):
        assert set(named_counts(column_of(values, kind="category"))) == set(
            map(str, pa.array(values).to_pylist())
        )
    column = column_of(pa.array([0.1, -0.0, 0.0, 1e15, np.nan]), kind="category")
    assert (named_counts(column), column.missing) == ({"0.1": 1, "0": 2, "1000000000000000": 1}, 1)
    assert column_of(pa.array([0.1], pa.float32()), kind="category") == column_of(
        [Decimal("0.10")], kind="category"
    )


def test_text_as_numbers():
    column = column_of(
        [" 1.5", "+2", "1e3", ".5", "5.", "-inf", "1e999", "n/a", "", "1,5", "nan"], kind="number"
    )
    assert valued_counts(column) == {-np.inf: 1, 0.5: 1, 1.5: 1, 2: 1, 5: 1, 1_000: 1, np.inf: 1}


@pytest.mark.parametrize(
    ("value", "seconds"), [(datetime(1970, 1, 2), 86_400), (date(1970, 1, 2), 86_400), (time(0, 1), 60)]
)
def test_times_are_skipped_unless_configured(value, seconds):
    assert "times" in column_of([value]).reason
    assert valued_counts(column_of([value], kind="number")) == {seconds: 1}
    assert column_of([value], kind="category").distinct == 1


@pytest.mark.parametrize("beside", [{}, {"tags": [[1]] * 70}])
@pytest.mark.parametrize("nulls", [None, "mask", "encode"])
@pytest.mark.parametrize("value", [datetime(2024, 3, 1), date(2024, 3, 1), time(0, 1)])
def test_missing_times_are_counted_in_each_segment(value, nulls, beside):
    times = pa.array([None, None, None] + [None, value, value, value, value, value, value] * 10)
    times = (times.dictionary_encode(nulls) if nulls else times)[3:]
    profile = profile_of({"x": times, "half": ["a"] * 8 + ["b"] * 62, **beside}, {"segments": ["half"]})
    assert profile.segments["half"]["a"].columns["x"] == SkippedTimes(total=8, missing=2)
    profile.update({"half": ["a"] * 5})
    assert Profile.from_bytes(profile.to_bytes()).columns["x"] == SkippedTimes(total=75, missing=15)


@pytest.mark.parametrize("rule", [{}, {"kind": "number"}, {"kind": "category"}, {"kind": "text"}])
@pytest.mark.parametrize(
    "array",
    [
        pa.UnionArray.from_sparse(pa.array([0], pa.int8()), [pa.array([1]), pa.array(["a"])]),
        pa.array([(1, 2, 3)], pa.month_day_nano_interval()),
    ],
)
def test_what_cannot_be_watched_stops_nothing_else(array, rule):
    counting = {"columns": {"x": rule}, "segments": ["x"], "pairs": [["x", "y"]]}
    profile = profile_of({"x": array, "y": [1]}, counting | {"model": {"prediction": "x", "label": "x"}})
    assert isinstance(profile.columns["x"], SkippedColumn)
    assert profile.kinds() == {"y": "number"}


def test_structs_become_dotted_names():
    rows = pa.array([{"a": 9}, {"a": 1, "b": {"c": "x"}}, None]).slice(1)
    assert profile_of({"s": rows}) == profile_of({"s.a": [1, None], "s.b.c": ["x", None]})


@pytest.mark.parametrize("list_type", [pa.list_, pa.large_list, pa.list_view, pa.large_list_view])
def test_lists_by_their_lengths_and_elements(list_type):
    columns = profile_of(
        {"x": pa.array([[9], [1, 2, None], None, [], [2]], list_type(pa.int8())).slice(1)}
    ).columns
    assert (valued_counts(columns["x.length"]), columns["x.length"].missing) == ({0: 1, 1: 1, 3: 1}, 1)
    assert (valued_counts(columns["x[]"]), columns["x[]"].total, columns["x[]"].missing) == (
        {1: 1, 2: 2},
        4,
        1,
    )


def test_fixed_lists_maps_and_lists_of_lists():
    data = {
        "fixed": pa.array([[9, 9], [1, 2], None], pa.list_(pa.int8(), 2)),
        "map": pa.array([{"z": 9}, {"a": 1, "b": 1}, None], pa.map_(pa.string(), pa.int8())),
        "deep": [[[9]], [[1], [1, 2]], []],
    }
    columns = profile_of(pa.table(data).slice(1)).columns
    assert valued_counts(columns["fixed[]"]) == {1: 1, 2: 1}
    assert named_counts(columns["map[].key"]) == {"a": 1, "b": 1}
    assert valued_counts(columns["map[].value"]) == {1: 2}
    assert valued_counts(columns["deep[][]"]) == {1: 2, 2: 1}


def test_settings_reach_into_nested_columns():
    counting = {"columns": {"s": {"ignore": True}, "codes": {"kind": "category"}}}
    profile = profile_of({"s": [{"a": 1}], "s.flat": [1], "codes": [[1]]}, counting)
    assert profile.kinds() == {"s.flat": "number", "codes.length": "number", "codes[]": "category"}


def test_repeated_and_long_names_stay_apart():
    names = ["a", "a", "a (2)", "n" * 5_000 + "1", "n" * 5_000 + "2"]
    profile = profile_of(pa.table([[number] for number in range(5)], names))
    assert [column.minimum for column in profile.columns.values()] == [0, 1, 2, 3, 4]
    assert max(len(name.encode()) for name in profile.columns) <= limits.NAME_BYTES
    assert Profile.from_bytes(profile.to_bytes()) == profile


def test_nesting_past_the_limit_is_skipped():
    value = 1
    for _ in range(limits.NESTING + 2):
        value = {"a": value}
    (column,) = profile_of({"a": [value]}).columns.values()
    assert "nested" in column.reason


def test_columns_past_the_limit_are_refused_in_one_batch_or_over_several(monkeypatch):
    monkeypatch.setattr(limits, "COLUMNS", 3)
    profile = profile_of({"a": [1], "b": [1]})
    for data in {"c": [1], "d": [1]}, {"a": [{"b": 1, "c": 1, "d": 1, "e": 1}]}:
        with pytest.raises(LimitError, match="more than 3 columns"):
            profile.update(data)
    assert profile == profile_of({"a": [1], "b": [1]})


def test_no_rows_and_no_columns():
    assert profile_of(pa.table({"x": pa.array([], pa.int8())})) == Profile()
    profile = profile_of(pa.record_batch({"x": [1, 2]}).select([]))
    profile.update(pa.record_batch({"x": [1]}).select([]))
    profile.update({"x": [None]})
    assert profile.columns == {"x": EmptyColumn(4)}


def test_small_batches_with_dictionaries_of_their_own():
    profile = Profile()
    for number in range(300):
        profile.update(
            {"x": pa.DictionaryArray.from_arrays(pa.array([0, 1], pa.int8()), [str(number), "all"])}
        )
    assert named_counts(profile.columns["x"]) == {"all": 300} | {str(number): 1 for number in range(300)}


def test_pandas_and_polars():
    data = {"n": [1.5, None], "s": ["a", None], "c": ["x", "y"], "l": [[1], []]}
    expected = profile_of(data)
    assert profile_of(pd.DataFrame(data, index=[7, 3]).astype({"c": "category"})) == expected
    assert profile_of(pd.DataFrame(data).set_index("c")) == expected
    assert profile_of(pl.DataFrame(data).with_columns(pl.col("c").cast(pl.Categorical))) == expected


def test_pandas_columns_that_arrow_refuses():
    frame = pd.DataFrame({0: [1, "a", 1.0, None, np.nan, pd.NA], "big": [2**70] * 6})
    frame["sparse"] = pd.arrays.SparseArray([0, 0, 0, 0, 1, 1])
    columns = profile_of(frame).columns
    assert (named_counts(columns["0"]), columns["0"].missing) == ({"1": 2, "a": 1}, 3)
    assert named_counts(columns["big"]) == {str(2**70): 6}
    assert valued_counts(columns["sparse"]) == {0: 4, 1: 2}


@pytest.mark.parametrize(
    "data", [None, "a.csv", [1], {"x": 1}, {"x": [1], "y": [1, 2]}, pd.Series([1]), pl.Series([1])]
)
def test_what_is_no_table_gets_a_message(data):
    with pytest.raises(InputError):
        Profile().update(data)


def test_the_sample_files_of_arrow_and_parquet(real_data):
    tables = [pq.read_table(path) for path in real_data.glob("parquet-testing/*.parquet")]
    tables += [pa.ipc.open_file(path).read_all() for path in real_data.glob("arrow-testing/*.arrow_file")]
    assert len(tables) > 20
    for table in tables:
        profile, halves = profile_of(table), [table[: len(table) // 2], table[len(table) // 2 :]]
        assert profile == Profile.merge(map(profile_of, halves)) == Profile.from_bytes(profile.to_bytes())
        skipped = [column.reason for column in profile.columns.values() if isinstance(column, SkippedColumn)]
        assert all("times" in reason for reason in skipped)


def test_polars_columns_that_arrow_refuses_stop_nothing_else():
    frame = pl.DataFrame({"wide": pl.Series([7], dtype=pl.Int128), "object": [object()], "x": [1]})
    profile = profile_of(frame)
    assert profile.columns["x"] == column_of([1])
    assert valued_counts(profile.columns["wide"]) == {7: 1}


def test_what_one_batch_cannot_convert_is_still_counted_of_the_next_with_its_schema():
    settings = CountingSettings(columns={"raw": {"kind": "number"}})
    for raw, expected in [(b"1", 1), (b"\xff", None), (b"2", 2)]:
        profile = Profile(settings)
        profile.update(pa.table({"raw": [raw], "n": [7]}))
        assert getattr(profile.columns["raw"], "mean", None) == expected
        assert profile.columns["n"].mean == 7
