import json
import random
import time
from datetime import UTC, date, datetime, timedelta
from datetime import time as clock

import pyarrow as pa
import pytest

from driftmon.errors import InputError
from driftmon.readers.dates import from_epoch
from driftmon.readers.errors import AmbiguousError
from driftmon.readers.media import CSV, JSON_LINES
from driftmon.times import HOUR, from_datetime
from tests.readers.reading import instant, read_location, reader, times, values

MOMENT = instant("2024-03-13 23:30:00")


def table(*cells):
    return "t;n\n" + "".join(f"{cell};1\n" for cell in cells)


@pytest.mark.parametrize(
    "cell",
    [
        "2024-03-13 23:30:00",
        "2024-03-13T23:30:00.000000000Z",
        "2024-03-14T00:30:00+01:00",
        "2024-03-13 18:30:00 -0500",
        "2024-03-13 23:30:00 UTC",
        "2024-03-13 23:30:00,000",
        "2024/03/13 23:30",
        "13/03/2024 23.30.00",
        "3/13/24 11:30 PM",
        "13.03.2024 23:30",
        "13 Mar 2024 23:30",
        "13-MAR-24 23:30",
        "March 13, 2024, 11:30 pm",
        "Wed, 13 Mar 2024 23:30:00 GMT",
        "Wed Mar 13 23:30:00 +0000 2024",
        "20240313T233000Z",
        "20240313233000",
        "1710372600",
        "1710372600.0",
        "1710372600000",
        "1710372600000000",
        "1710372600000000000",
    ],
)
def test_spellings_of_one_moment(read, cell):
    rows = read(table(cell, "", cell), time_column="t")
    assert times(rows) == [MOMENT, None, MOMENT]
    assert pa.types.is_timestamp(rows[0].batch["t"].type)


@pytest.mark.parametrize(
    "pattern", ["%d/%m/%Y %H.%M.%S", "%m-%d-%y %I:%M:%S %p", "%a %d %B %Y (%T.%f)", "%Y%m%d%H%M%S", "%F %T%z"]
)
def test_formats_agree_with_strftime(read, pattern):
    rng = random.Random(0)
    moments = [datetime(1990, 1, 1, tzinfo=UTC) + timedelta(seconds=rng.randrange(2**31)) for _ in range(300)]
    rows = read(
        table(*(moment.strftime(pattern) for moment in moments)),
        time_column={"columns": "t", "format": pattern},
    )
    assert times(rows) == list(map(from_datetime, moments))


@pytest.mark.parametrize(
    "columns",
    [
        {"t": pa.array([MOMENT * 1000], pa.timestamp("ns"))},
        {"t": pa.array([MOMENT // 10**6], pa.timestamp("s", "Asia/Tokyo"))},
        {"t": pa.array([MOMENT // 10**6], pa.uint32())},
        {"t": pa.array(["2024-03-13T23:30"]).dictionary_encode()},
        {"day": [date(2024, 3, 13)], "clock": [clock(23, 30)]},
        {"day": [datetime(2024, 3, 13)], "hour": [23.0], "minute": [30]},
        {"day": ["13/03/2024"], "clock": ["23.30.00"]},
        {"year": [2024], "month": [3], "day": [13], "hour": [23], "minute": [30]},
    ],
)
def test_typed_and_split_times(columns):
    assert times([reader(time_column=list(columns)).read_batch(pa.record_batch(columns))]) == [MOMENT]


def test_a_part_of_the_time_stays_a_column_if_it_is_configured(read):
    (rows,) = read("day,hr\n2011-01-01,5\n", time_column=["day", "hr"], segments=["hr"])
    assert (times([rows]), rows.batch["hr"].to_pylist()) == ([instant("2011-01-01 05:00")], [5])


@pytest.mark.parametrize("zone", ["Pacific/Auckland", "America/Los_Angeles"])
def test_the_machines_zone_plays_no_part(read, monkeypatch, zone):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", zone)
        time.tzset()
        found = times(read(table("2024-03-13 23:30", "13/03/2024 23:30"), time_column="t"))
    time.tzset()
    assert found == [MOMENT, MOMENT]


def test_a_zone_holds_across_its_changes_and_yields_to_an_offset(read):
    cells = ["2024-01-01 12:00", "2024-03-31 02:30", "2024-10-27 02:30", "2024-07-01 12:00Z"]
    found = times(read(table(*cells), time_column={"columns": "t", "timezone": "Europe/Rome"}))
    expected = ["2024-01-01 11:00", "2024-03-31 01:00", "2024-10-27 00:30", "2024-07-01 12:00"]
    assert found == list(map(instant, expected))


def test_json_offsets_are_not_shifted_again():
    body = (json.dumps({"t": "2024-03-14T00:30:00+01:00"}) + "\n") * 2000
    using = reader(time_column={"columns": "t", "timezone": "Asia/Tokyo"})
    assert set(times(using.read_body(body.encode(), JSON_LINES))) == {MOMENT}


@pytest.mark.parametrize(("telling", "first"), [("13/04/2024", "2024-04-03"), ("04/13/2024", "2024-03-04")])
def test_one_telling_row_anywhere_settles_the_column(read, small_chunks, telling, first):
    content = table(*["03/04/2024"] * 9000, telling)
    expected = [instant(first)] * 9000 + [instant("2024-04-13")]
    assert times(read(content, time_column="t")) == expected
    assert times(reader(time_column="t").read_body(content.encode(), CSV)) == expected


def test_another_file_of_the_folder_can_tell(tmp_path):
    for day in ("03", "13"):
        (tmp_path / f"{day}.csv").write_text(table(f"{day}/04/2024"))
    assert times(read_location(tmp_path, time_column="t")) == [instant("2024-04-03"), instant("2024-04-13")]


def test_the_order_is_remembered_across_a_restart(read):
    before = reader(time_column="t")
    read(table("13/04/2024"), using=before)
    after = reader(json.loads(json.dumps(before.memory)), time_column="t")
    assert times(read(table("03/05/2024"), using=after)) == [instant("2024-05-03")]


def test_with_no_telling_row_the_format_is_asked_for_but_only_of_the_time_column(read):
    content = table("04/04/2024", "03/04/2024")
    with pytest.raises(AmbiguousError, match=r"line 3: '03/04/2024' in column 't'.*time_column\.format"):
        read(content, time_column="t")
    assert pa.types.is_timestamp(read(content)[0].batch["t"].type)


def test_two_orders_in_one_column_are_refused(read):
    with pytest.raises(InputError, match="line 3: '04/13/2024'"):
        read(table("13/04/2024", "04/13/2024"), time_column="t")


def test_a_stray_or_impossible_time_is_missing(read):
    cells = ["2024-03-13 23:30"] * 3 + ["soon", "2023-02-30", "9999-12-31"]
    assert times(read(table(*cells), time_column="t")) == [MOMENT] * 3 + [None] * 3


@pytest.mark.parametrize("cell", ["soon", "45364.5"])
def test_a_column_of_no_times_asks_for_the_format(read, cell):
    with pytest.raises(InputError, match=rf"line 2: '{cell}'.*time_column\.format"):
        read(table(cell), time_column="t")


def test_small_numbers_are_times_once_their_unit_is_given(read):
    assert times(read(table(3600), time_column={"columns": "t", "format": "epoch_s"})) == [HOUR]
    found = times(read(table(45364.5), time_column={"columns": "t", "format": "spreadsheet"}))
    assert found == [instant("2024-03-13 12:00")]


def test_a_missing_time_column_lists_near_names(read):
    with pytest.raises(InputError, match=r"no column 'created', which time_column names.*'created_at'"):
        read("created_at,n\n2024-03-13,1\n", time_column="created")


def test_versions_and_addresses_are_not_dates(read):
    (rows,) = read("version,address\n1.2.10,10.1.20.12\n1.3.11,10.1.20.13\n")
    assert rows.batch.schema.types == [pa.string()] * 2


@pytest.mark.parametrize("never", ["9999-12-31", "0001-01-01T00:00:00Z", "31/12/9999 23:59:59.9999"])
def test_a_date_that_means_never_is_no_more_missing_in_text_than_in_parquet(never):
    body = table(*["2024-03-13"] * 5, never, "", "99/99/9999").encode()
    read = values(reader().read_body(body, CSV))["t"]
    assert [value is None for value in read] == [False] * 6 + [True] * 2
    measured = values(reader(columns={"t": {"kind": "number"}}).read_body(body, CSV))["t"]
    assert measured[5] is None


@pytest.mark.parametrize("seed", range(20))
def test_epoch_counts_give_the_same_instants_in_a_column_as_each_beside_a_null(seed):
    rng = random.Random(seed)
    for unit in (None, "s", "ms", "us", "ns"):
        size = 10 ** rng.randrange(19)
        counts = [rng.choice([1, 1, 1, -1]) * rng.randrange(size // 2, 9 * size) for _ in range(3)]
        alone = [from_epoch(pa.array([count, None]), unit)[0].as_py() for count in counts]
        assert from_epoch(pa.array(counts), unit).to_pylist() == alone


@pytest.mark.parametrize("cell", ["45364.979166666664", "1710372600", "1710372600000"])
def test_dates_that_are_saved_again_as_numbers_are_still_those_times(read, cell):
    using = reader()
    spelled = values(read(table("2024-03-13 23:30:00", ""), using=using))
    assert values(read(table(cell, ""), using=using)) == spelled


@pytest.mark.parametrize("cells", [("0", "0"), ("45364", "7"), ("45364", "900000")])
def test_other_numbers_where_dates_were_are_a_change(read, cells):
    using = reader()
    read(table("2024-03-13"), using=using)
    assert values(read(table(*cells), using=using))["t"] == list(cells)
