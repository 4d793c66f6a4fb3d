import io
import json
import os
import threading
from datetime import datetime
from datetime import time as clock

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

from driftmon import Profile, limits
from driftmon.errors import InputError, LimitError
from driftmon.readers import media
from driftmon.readers.errors import CutShortError
from driftmon.readers.files import find_files
from tests.readers.hostile import damaged, parquet_bytes, sound_bodies
from tests.readers.reading import read_location, reader, values
from tests.support.daemon import arrow_bytes


def saved(write, *arguments, **options):
    sink = io.BytesIO()
    write(*arguments, sink, **options)
    return sink.getvalue()


def arrow_file(table, sink):
    with pa.ipc.new_file(sink, table.schema) as writer:
        writer.write_table(table, 100)


def compressed(content, codec):
    return pa.compress(content, codec, asbytes=True) if codec else content


SAVERS = {
    media.ARROW: arrow_bytes,
    "application/vnd.apache.arrow.file": lambda table: saved(arrow_file, table),
    media.PARQUET: lambda table: saved(pq.write_table, table, row_group_size=700),
    media.CSV: lambda table: saved(pyarrow.csv.write_csv, table),
    media.JSON_LINES: lambda table: "\n".join(
        json.dumps(row, default=str) for row in table.to_pylist()
    ).encode(),
    media.JSON: lambda table: json.dumps(table.to_pylist(), default=str).encode(),
}
RNG = np.random.default_rng(0)
TABLE = pa.table(
    {
        "amount": pa.array(RNG.normal(size=2000), mask=RNG.random(2000) < 0.1),
        "count": RNG.integers(0, 2**32, 2000),
        "country": RNG.choice(["DE", "NA", "a,b"], 2000),
        "zip": RNG.choice(["01234", "90210"], 2000),
        "paid": RNG.random(2000) < 0.5,
    }
)


@pytest.mark.parametrize("codec", [None, "gzip", "zstd"])
@pytest.mark.parametrize("media_type", SAVERS)
def test_every_format_as_a_file_with_no_extension_a_pipe_and_a_body(
    read, tmp_path, small_chunks, media_type, codec
):
    content, expected = compressed(SAVERS[media_type](TABLE), codec), TABLE.to_pydict()
    assert values(read(content)) == expected
    assert values(reader().read_body(content, media_type, codec)) == expected
    os.mkfifo(pipe := tmp_path / "pipe")
    writer = threading.Thread(target=pipe.write_bytes, args=[content])
    writer.start()
    assert values(read_location(pipe)) == expected
    writer.join()


@pytest.mark.parametrize("codec", [None, "gzip", "zstd"])
@pytest.mark.parametrize("media_type", [media.ARROW, media.PARQUET, "application/vnd.apache.arrow.file"])
def test_a_half_written_file_is_cut_short(read, media_type, codec):
    content = compressed(SAVERS[media_type](TABLE), codec)
    for size in (9, 50, len(content) // 2, len(content) - 9):
        with pytest.raises(CutShortError):
            read(content[:size])


@pytest.mark.parametrize(("content", "what"), [(b"PK\x03\x04...", "spreadsheet"), (b"Obj\x01...", "Avro")])
def test_a_foreign_format_is_named(read, content, what):
    with pytest.raises(InputError, match=what):
        read(content)


@pytest.mark.parametrize("window_format", SAVERS)
@pytest.mark.parametrize("reference_format", [media.PARQUET, media.CSV, media.JSON_LINES])
def test_reference_and_window_are_read_alike_across_formats(read, reference_format, window_format):
    rows = [
        {"zip": "01234", "size": "XL", "n": 1.5, "note": "fine", "at": datetime(2024, 3, 1)},
        {"zip": "90210", "size": "42", "n": 7.0, "note": "N/A", "at": datetime(2024, 3, 2)},
    ]
    first = reader()
    reference = values(read(SAVERS[reference_format](pa.Table.from_pylist(rows * 20)), using=first))
    restarted = reader(json.loads(json.dumps(first.memory)))
    (window,) = read(SAVERS[window_format](pa.Table.from_pylist(rows[1:] * 20)), using=restarted)
    assert pa.types.is_timestamp(window.batch["at"].type)
    for name in ("zip", "size", "n", "note"):
        assert set(window.batch[name].to_pylist()) == {reference[name][1]}


def test_what_pandas_writes_of_a_parquet_reference_reads_as_it(read):
    frame = pd.DataFrame({"code": ["1", "2", ""], "ok": [True, False, True], "at": [clock(1, 2, 3)] * 3})
    shared = reader()
    reference = values(read(frame.to_parquet(), using=shared))
    assert values(read(frame.to_csv(index=False), using=shared)) == reference


def test_a_typed_format_that_changes_a_type_is_believed(read):
    shared = reader()
    read(saved(pq.write_table, pa.table({"a": [1], "b": ["1"]})), using=shared)
    assert values(read(saved(pq.write_table, pa.table({"a": ["1"], "b": [1]})), using=shared)) == {
        "a": ["1"],
        "b": [1],
    }


def test_a_saved_profiles_kinds_guide_reading(read):
    shared = reader()
    profile = Profile()
    profile.update({"zip": ["10115"], "n": [1], "paid": [False]})
    shared.expect(profile.columns)
    assert values(read("zip,n,paid\n90210,007,True\n", using=shared)) == {
        "zip": ["90210"],
        "n": [7],
        "paid": [True],
    }


def test_memory_is_a_new_object_only_when_it_changes_and_a_refused_body_leaves_none():
    shared = reader(time_column="t")
    empty = shared.memory
    with pytest.raises(InputError):
        shared.read_body(b"t,n\nsoon,1\n", media.CSV)
    assert shared.memory is empty
    shared.read_body(b"t,n\n2024-03-01,1\n", media.CSV)
    settled = shared.memory
    shared.read_body(b"t,n\n2024-03-02,2\n", media.CSV)
    assert shared.memory is settled is not empty


@pytest.mark.parametrize("encoding", [None, "PLAIN", "DELTA_BYTE_ARRAY"])
def test_repetitive_parquet_text_is_a_dictionary_where_its_encoding_allows(read, encoding):
    table = pa.table({"few": ["a", "b"] * 20_000, "many": list(map(str, range(40_000)))})
    rows = read(saved(pq.write_table, table, use_dictionary=not encoding, column_encoding=encoding))
    assert values(rows) == table.to_pydict()
    assert list(map(pa.types.is_dictionary, rows[0].batch.schema.types)) == [
        encoding != "DELTA_BYTE_ARRAY",
        False,
    ]


@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_a_parquet_body_is_charged_for_every_page(monkeypatch, version):
    table = pa.table({"n": np.arange(60_000), "text": [f"{number:0100}" for number in range(60_000)]})
    options = {"row_group_size": 25_000, "data_page_version": version, "compression": "zstd"}
    body = saved(pq.write_table, table, use_dictionary=False, **options)
    groups = pq.read_metadata(pa.BufferReader(body)).to_dict()["row_groups"]
    decoded = sum(chunk["total_uncompressed_size"] for group in groups for chunk in group["columns"])
    monkeypatch.setattr(limits, "DECODED_BYTES", decoded + 200_000)
    assert values(reader().read_body(body, media.PARQUET)) == table.to_pydict()
    monkeypatch.setattr(limits, "DECODED_BYTES", decoded - 1)
    with pytest.raises(LimitError):
        reader().read_body(body, media.PARQUET)


def test_a_damaged_file_gets_a_message(read):
    refused = 0
    for seed in range(500):
        try:
            read(damaged(seed, sound_bodies()).content)
        except InputError:
            refused += 1
    assert 100 < refused < 500


def test_old_spark_timestamps_do_not_wrap_around(read):
    table = pa.table({"at": [datetime(2999, 1, 1)]})
    content = saved(pq.write_table, table, use_deprecated_int96_timestamps=True, store_schema=False)
    assert values(read(content)) == table.to_pydict()


@pytest.mark.parametrize("media_type", SAVERS)
@pytest.mark.parametrize(
    ("where", "keep"),
    [
        ({"country": "NA"}, lambda row: row["country"] == "NA"),
        ({"zip": ["01234", "x"], "paid": "true"}, lambda row: row["zip"] == "01234" and row["paid"]),
        ({"count": [str(TABLE["count"][7]), "1.5"]}, lambda row: row["count"] == TABLE["count"][7].as_py()),
        ({"amount": None}, lambda row: row["amount"] is None),
    ],
)
def test_where_keeps_the_same_rows_in_every_format(read, media_type, where, keep):
    found = values(
        read(SAVERS[media_type](TABLE), where=where, columns={name: {"ignore": True} for name in where})
    )
    expected = pa.Table.from_pylist(list(filter(keep, TABLE.to_pylist()))).drop_columns(list(where))
    assert found == expected.to_pydict()


def test_where_names_near_columns_and_sees_renamed_and_nested_ones(read):
    content = '{"meta": {"version": 2}, "n": 1}\n{"meta": {"version": 3}, "n": 2}\n'
    with pytest.raises(InputError, match=r"no column 'version', which where names.*'meta\.version'"):
        read(content, where={"version": "2"})
    found = values(read(content, where={"version": "2"}, read={"rename": {"meta.version": "version"}}))
    assert found == {"version": [2], "n": [1]}


def test_a_training_set_may_lack_the_time_and_where_columns(tmp_path):
    (tmp_path / "train.csv").write_text("n,region\n1,eu\n2,us\n")
    using = reader(time_column="sent", where={"version": "2", "region": "eu"})
    (rows,) = using.open(find_files(str(tmp_path))[0], optional=("time_column", "where")).rows()
    assert (values([rows]), rows.times) == (
        {"n": [1], "region": ["eu"], "version": [2], "sent": [None]},
        None,
    )


def test_null_values_apply_to_typed_columns():
    batch = pa.record_batch(
        {"a": pa.array([-0.1, 1], pa.float32()), "b": pa.array([200, 1], pa.uint8()), "c": ["?", "x"]}
    )
    found = values([reader(read={"null_values": ["-0.1", "200.0", "?"]}).read_batch(batch)])
    assert found == {"a": [None, 1], "b": [None, 1], "c": [None, "x"]}


@pytest.mark.parametrize("media_type", SAVERS)
def test_rows_count_even_if_every_column_is_ignored(read, media_type):
    rows = read(SAVERS[media_type](TABLE), columns={"*": {"ignore": True}})
    assert (sum(len(batch) for batch, _ in rows), values(rows)) == (2000, {})


@pytest.mark.parametrize("content", ['n,text\n1,"a\nb"\n2,c\n3,"d,\n"\n', '{"n": 1}\n{"n": 2}\n{"n": 3}\n'])
@pytest.mark.parametrize("most", [1, 1000])
def test_a_growing_file_gives_each_row_once(tmp_path, content, most):
    path, shared, position, found = tmp_path / "log", reader(), 0, []
    for size in range(len(content) + 1):
        path.write_text(content[:size])
        (file,) = find_files(str(path))
        end = shared.open(file).records_end(position, most)
        found += shared.open(file).rows(position, end)
        position = end
    assert (values(found)["n"], position) == ([1, 2, 3], len(content))


@pytest.mark.parametrize(
    "content", [b'[{"n": 1}]', compressed(b"n\n1\n", "gzip"), arrow_bytes(TABLE)], ids=len
)
def test_other_files_have_no_record_ends(tmp_path, content):
    (tmp_path / "data").write_bytes(content)
    assert reader().open(find_files(str(tmp_path))[0]).records_end(0, 100) is None


@pytest.mark.parametrize(
    ("columns", "rows", "size"), [(1, 4_000, 30_000), (1, 300, 30_000), (40, 1_000, 500)]
)
def test_a_small_parquet_body_of_long_repeats_takes_little_memory(columns, rows, size):
    repeats = pa.DictionaryArray.from_arrays(np.zeros(rows, np.int32), ["x" * size])
    table = pa.table({f"c{number}": repeats for number in range(columns)})
    body = parquet_bytes(table, store_schema=False, write_statistics=False)
    ((batch, _),) = reader().read_body(body, media.PARQUET)
    assert (len(batch), batch["c0"][-1].as_py()) == (rows, "x" * size)
    assert batch.get_total_buffer_size() < 1 << 20
