import json
from datetime import timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from driftmon.readers import media
from driftmon.readers.durations import read_seconds
from tests.readers.reading import reader, values

RNG = np.random.default_rng(0)
SPANS = [
    timedelta(microseconds=int(count) * unit)
    for unit in (1, 1_000, 10**6, 86_400 * 10**6)
    for count in (0, *RNG.integers(-9_000, 9_000, 50))
]


@pytest.mark.parametrize(
    "spell",
    [
        str,
        lambda span: str(pd.Timedelta(span)),
        lambda span: pd.Timedelta(span).isoformat(),
        lambda span: pl.Series([span]).dt.to_string()[0],
    ],
    ids=["python", "pandas", "pandas iso", "polars"],
)
def test_each_writers_spelling_gives_the_seconds(spell):
    found = read_seconds(pa.array(map(spell, SPANS), pa.string()))
    assert found.to_pylist() == [span.total_seconds() for span in SPANS]


def test_other_text_is_no_duration():
    text = [
        "P",
        "PT",
        "-P",
        "P1M",
        "P1Y",
        "12:30",
        "10:61:00",
        "5",
        "days",
        "PT1.S",
        "9" * 400 + " days",
        None,
    ]
    assert read_seconds(pa.array(text)).to_pylist() == [None] * len(text)


@pytest.mark.parametrize("names", [["P7D", "P30D"], ["P1M", "PT12H"], ["10:00:00", "11:30:00"], ["PT", "PL"]])
def test_names_that_look_like_durations_stay_names(read, names):
    assert values(read("n,plan\n" + "".join(f"1,{name}\n" for name in names)))["plan"] == names


@pytest.mark.parametrize("ticks_a_second", [1, 1_000])
def test_requests_of_one_row_settle_the_unit_and_a_later_change_of_it_shows(ticks_a_second):
    first = reader()
    first.read_batch(pa.record_batch({"took": pa.array([2_000, 3_000, 5_000], pa.duration("ms"))}))

    def post(using, number):
        return values(using.read_body(json.dumps({"took": number}).encode(), media.JSON))["took"]

    assert [post(first, 4 * ticks_a_second) for _ in range(30)] == [[4]] * 30
    restarted = reader(json.loads(json.dumps(first.memory)))
    assert post(restarted, 4_000 * ticks_a_second) == [4_000]
    assert post(restarted, 0.004 * ticks_a_second) == [0.004]
