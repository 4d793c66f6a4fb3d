"""The public data sets, read beside pandas and pyarrow."""

import csv

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import driftmon
from driftmon.config import MonitorConfig
from driftmon.loading import count_files, reader_for
from driftmon.readers import media
from driftmon.readers.errors import NoHeaderError
from tests.readers.reading import read_location, reader, times, values

TWEET_TIME = "%a %b %d %H:%M:%S %z %Y"
ADULT = [f"column{number}" for number in range(15)]
# By file: driftmon's settings, pandas' options, and the time as pandas works it out.
TABLES = {
    "bike-sharing/hour.csv": (
        {"time_column": ["dteday", "hr"]},
        {},
        lambda frame: pd.to_datetime(frame.dteday) + pd.to_timedelta(frame.hr, "h"),
    ),
    "air-quality/AirQualityUCI.csv": (
        {"time_column": ["Date", "Time"], "read": {"null_values": ["-200"]}},
        {"sep": ";", "decimal": ",", "na_values": [-200], "usecols": range(15)},
        lambda frame: pd.to_datetime(frame.Date + frame.Time, format="%d/%m/%Y%H.%M.%S"),
    ),
    "nyc-taxi/yellowTaxiData.csv": (
        {"time_column": "tpepPickupDateTime"},
        {},
        lambda frame: pd.to_datetime(frame.tpepPickupDateTime),
    ),
    "nyc-taxi/greenTaxiData.csv": ({}, {}, None),
    "elec2/elec.csv": ({}, {}, None),
    "adult/adult.data": ({"read": {"names": ADULT}}, {"names": ADULT, "skipinitialspace": True}, None),
    "headlines/bbchealth.txt": (
        {"time_column": "sent", "read": {"names": ["id", "sent", "text"]}},
        {"names": ["id", "sent", "text"], "sep": "|", "quoting": csv.QUOTE_NONE, "dtype": str},
        lambda frame: pd.to_datetime(frame.sent, format=TWEET_TIME),
    ),
}


def samples(real_data):
    return [path for path in sorted(real_data.glob("*-testing/*")) if path.name != "LICENSE.txt"]


@pytest.mark.parametrize("name", TABLES)
def test_text_files_read_as_pandas_reads_them(real_data, name):
    settings, options, find_times = TABLES[name]
    frame = pd.read_csv(real_data / name, **options).dropna(how="all")
    rows = read_location(real_data / name, **settings)
    found = values(rows)
    assert list(found) == list(frame.columns)
    for field in rows[0].batch.schema:
        if pa.types.is_floating(field.type):
            np.testing.assert_array_equal(
                np.array(found[field.name], float), frame[field.name].to_numpy(float)
            )
        elif not pa.types.is_timestamp(field.type):
            assert found[field.name] == [
                None if pd.isna(text) else text.strip() for text in frame[field.name]
            ]
    if find_times:
        assert times(rows) == find_times(frame).dt.as_unit("us").astype("int64").tolist()


@pytest.mark.parametrize("name", ["adult/adult.data", "headlines/bbchealth.txt"])
def test_files_without_a_header_say_so(real_data, name):
    with pytest.raises(NoHeaderError, match=r"read\.names"):
        read_location(real_data / name)


def test_format_samples_count_as_pyarrows_own_tables_do(real_data):
    for path in samples(real_data):
        if path.suffix == ".parquet":
            table, media_type = pq.read_table(path), media.PARQUET
        else:
            opened = (pa.ipc.open_stream if path.suffix == ".stream" else pa.ipc.open_file)(path)
            table, media_type = opened.read_all(), media.ARROW
        expected = driftmon.Profile()
        expected.update(table)
        for rows in (read_location(path), reader().read_body(path.read_bytes(), media_type)):
            found = driftmon.Profile()
            for batch, _ in rows:
                found.update(batch)
            assert found.rows == len(table), path.name
            report = driftmon.compare(expected, found).to_dict()["columns"]
            # The one difference: text that spells dates is skipped.
            assert {column["js"] for name, column in report.items() if name != "date_string_col"} <= {
                0,
                None,
            }, path.name
            assert expected.kinds().keys() - found.kinds().keys() <= {"date_string_col"}, path.name


def test_no_file_drifts_against_itself(real_data):
    settings = {real_data / name: {"read": given.get("read", {})} for name, (given, _, _) in TABLES.items()}
    for path in [*settings, *samples(real_data)]:
        monitor = MonitorConfig(name="itself", **settings.get(path, {}))
        shared = reader_for(monitor)
        first, second = (count_files([str(path)], monitor, shared, paned=False).total() for _ in range(2))
        assert first == second, path.name
        report = driftmon.compare(first, second).to_dict()
        assert "drift" not in {column["status"] for column in report["columns"].values()}, path.name
        assert not any(report["schema"].values()), path.name
