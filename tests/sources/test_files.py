import gzip
import io
import json
import os
import weakref
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from driftmon.errors import StoreError
from driftmon.readers import turns
from driftmon.readers.file_reader import FileReader
from driftmon.sources.source import UNREAD
from tests.sources.folder import Watched, lines
from tests.support.daemon import arrow_bytes

LOGS = ["app.jsonl", "app.csv"]


def table(ids):
    return pa.table({"id": pa.array(ids, pa.int64()), "note": [f"row {number}" for number in ids]})


def parquet(ids):
    sink = io.BytesIO()
    pq.write_table(table(ids), sink)
    return sink.getvalue()


WHOLE_FILES = {
    "a.parquet": parquet,
    "a.arrows": lambda ids: arrow_bytes(table(ids)),
    "a.json": lambda ids: json.dumps(table(ids).to_pylist(), indent=1).encode(),
    "a.csv.gz": lambda ids: gzip.compress(lines(".csv", ids)),
    "a.jsonl.zst": lambda ids: pa.compress(lines(".jsonl", ids), "zstd", asbytes=True),
}
ALL_FILES = WHOLE_FILES | {name: lambda ids, name=name: lines(name, ids) for name in LOGS}


def upto(count):
    return list(range(count))


@pytest.mark.parametrize("name", ALL_FILES)
def test_a_file_counts_once_though_touched_saved_again_moved_and_deleted(watched, name):
    path = watched.write(name, ALL_FILES[name](range(50)))
    assert watched.run() == upto(50)
    os.utime(path, (1, 1))
    watched.run()
    watched.write(name, path.read_bytes())
    watched.run()
    watched.restart()
    (watched.folder / "done").mkdir()
    watched.rename(name, f"done/{name}")
    watched.run(10)
    watched.copy(f"done/{name}", f"b{name}")
    watched.run(1)
    (watched.folder / "done" / name).unlink()
    watched.run(10)
    (watched.folder / f"b{name}").unlink()
    assert watched.run(10) == upto(50)
    assert watched.sink.rejected == []


@pytest.mark.parametrize("name", ALL_FILES)
def test_a_half_written_file_is_read_as_it_becomes_whole(watched, name):
    content = ALL_FILES[name](range(60))
    for size in [0, 1, 3, 9, len(content) // 2, len(content) - 11, len(content)]:
        watched.write(name, content[:size])
        watched.run(2)
    assert sorted(watched.sink.rows, key=lambda row: row["id"]) == table(range(60)).to_pylist()
    assert watched.sink.rejected == []


@pytest.mark.parametrize("name", ALL_FILES)
@pytest.mark.parametrize("count", [30, 50, 70])
def test_other_content_under_the_same_name_is_new_data(watched, name, count):
    watched.write(name, ALL_FILES[name](range(100, 150)))
    watched.run()
    watched.write(name, ALL_FILES[name](range(150, 150 + count)))
    assert watched.run(5) == list(range(100, 150 + count))


@pytest.mark.parametrize("name", ALL_FILES)
def test_a_file_saved_again_with_more_rows_adds_only_those(watched, name):
    for count in (50, 51, 400, 900):
        content = ALL_FILES[name](range(count))
        for size in (0, 20, 300, len(content)):
            watched.write(name, content[:size])
            watched.run()
        assert watched.sink.ids == upto(count)
        watched.restart()


@pytest.mark.parametrize("name", LOGS)
@pytest.mark.parametrize("line_end", [b"\n", b""])
def test_an_edited_or_trimmed_file_adds_only_what_follows_its_last_counted_rows(watched, name, line_end):
    versions = [
        lines(name, range(50)),
        lines(name, range(50)).replace(b"row 3", b"mended"),
        lines(name, range(55)).replace(b"row 2", b"x"),
        lines(name, range(30, 70)),
    ]
    for content in versions:
        watched.write(name, content[:-1] + line_end)
        watched.run(40, step=2)
    assert watched.sink.ids == upto(70)


@pytest.mark.parametrize("name", ALL_FILES)
def test_rows_that_recur_by_chance_do_not_hide_a_rewritten_file(watched, name):
    for first in (2, 3):
        watched.write(name, ALL_FILES[name]([first] * 300 + [1] * 300))
        watched.run(5)
    assert watched.sink.ids == [1] * 600 + [2] * 300 + [3] * 300


def test_large_files_of_one_size_that_differ_in_one_column_are_told_apart(watched):
    same = {f"column{index}": pa.array(range(2_000)) for index in range(10)}
    more = {f"{name}b": column for name, column in same.items()}
    for first in (0, 2_000):
        watched.write("a.arrows", arrow_bytes(pa.table({**same, "id": range(first, first + 2_000), **more})))
        watched.run()
    assert watched.sink.ids == upto(4_000)


def test_an_arrow_stream_and_a_gzip_file_may_grow(watched):
    with pa.ipc.new_stream(
        str(watched.folder / "a.arrows"), table([]).cast(table([1]).schema).schema
    ) as stream:
        for first in range(0, 60, 20):
            stream.write(table(range(first, first + 10)))
            watched.append("b.jsonl.gz", gzip.compress(lines(".jsonl", range(first + 10, first + 20))))
            assert watched.run() == upto(first + 20)
    assert watched.run() == upto(60)


def test_a_decompressed_file_is_not_counted_again(watched):
    packed = watched.write("a.csv.gz", WHOLE_FILES["a.csv.gz"](range(50)))
    watched.run()
    watched.write("a.csv", range(50))
    watched.run()
    packed.unlink()
    watched.run(10)
    watched.append("a.csv", [50])
    assert watched.run(10) == upto(51)


def test_a_copy_that_stays_beside_its_original_is_a_file_of_its_own(watched):
    for name in "abc":
        watched.write(f"{name}.parquet", parquet(range(20)))
    assert watched.run(5) == sorted(upto(20) * 3)


def test_tiny_files_that_are_alike_by_chance_all_count(watched):
    for number in range(5):
        path = watched.write(f"{number}.json", b'{"id": 1}')
        os.utime(path, (number, number))
        watched.run()
        path.unlink()
    assert watched.sink.ids == [1] * 5


def test_a_tiny_file_that_is_finished_under_another_name(watched):
    os.utime(watched.write("a.csv.tmp", [0]), (1, 1))
    watched.run()
    watched.append("a.csv.tmp", [1])
    watched.rename("a.csv.tmp", "a.csv")
    assert watched.run(5) == [0, 1]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_a_log_in_another_encoding(watched, encoding):
    watched = Watched(watched.folder, watched.clock, read={"encoding": encoding})
    content = "id,note\r\n0,café\r\n1,thé vert\r\n2,fin\r\n".encode(encoding)
    for byte in content:
        watched.append("a.csv", bytes([byte]))
        watched.run(0.5)
    assert [row["note"] for row in watched.sink.rows] == ["café", "thé vert", "fin"]


def test_a_pretty_printed_object_counts_at_once(watched):
    watched.write("a.json", json.dumps({"id": 0, "inner": {"a": 1}}, indent=2).encode())
    assert watched.run() == [0]


@pytest.mark.parametrize("name", LOGS)
def test_a_log_written_a_few_bytes_at_a_time(watched, name):
    content = lines(name, range(12))
    for offset in range(0, len(content), 3):
        watched.append(name, content[offset : offset + 3])
        watched.run(0.5)
    assert watched.sink.rows == table(range(12)).to_pylist()
    assert watched.sink.rejected == []


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_quoted_line_ends_do_not_end_a_row(watched, line_end):
    content = b'id,note\n0,plain\n1,"two\nlines"\n2,"a ""quote""\n3,fake"\n'.replace(b"\n", line_end)
    for byte in content:
        watched.append("a.csv", bytes([byte]))
        watched.run(0.5)
    assert watched.sink.ids == [0, 1, 2]
    assert watched.sink.rows[1]["note"].splitlines() == ["two", "lines"]


def test_a_last_line_that_never_ends_counts_once_the_file_stands_still(watched):
    watched.write("a.csv", b"id,note\n0,zero\n1,one")
    assert watched.run(3) == [0]
    assert watched.sink.lag == 1
    assert watched.run(4) == [0, 1]
    assert (watched.sink.lag, watched.sink.backlog) == (0, [])
    watched.restart()
    for rest in (b" and", b" more\n2,two\n"):
        watched.append("a.csv", rest)
        watched.run()
    assert watched.run(60) == [0, 1, 2]


def test_a_log_gets_longer_to_finish_its_last_line(watched):
    watched.write("a.csv", [0])
    watched.run()
    watched.append("a.csv", b"1,row")
    assert watched.run(20) == [0]
    watched.append("a.csv", b" 1")
    watched.run(35)
    assert watched.sink.rows == table([0, 1]).to_pylist()


def test_half_a_json_line_is_reported_and_read_when_it_goes_on(watched):
    watched.write("a.jsonl", b'{"id": 0}\n{"id": 1')
    assert watched.run(20) == [0]
    assert [reason for reason, _ in watched.sink.rejected] == ["bad_file"]
    watched.append("a.jsonl", b'0}\n{"id": 11}')
    assert watched.run() == [0, 10, 11]


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("a.parquet", lambda content: content[:-20]),
        ("a.parquet", lambda content: b"not parquet at all"),
        ("a.csv.gz", lambda content: content[:-9]),
        ("app.jsonl", lambda content: content.replace(b'{"id": 25,', b"{oops")),
        ("app.csv", lambda content: content.replace(b"25,row", b"25,,,row")),
    ],
)
def test_a_bad_file_is_reported_once_holds_up_no_other_and_is_read_when_mended(watched, name, damage):
    content = ALL_FILES[name](range(20, 40))
    watched.write("0.parquet", parquet(range(10)))
    path = watched.write(name, damage(content))
    watched.write("z.parquet", parquet(range(10, 20)))
    assert watched.run() == upto(20)
    assert watched.run(200, step=2) == upto(20)
    ((reason, message),) = watched.sink.rejected
    assert reason == "bad_file"
    assert message.count(str(path)) == 1
    assert (watched.sink.lag, watched.sink.backlog) == (0, [])
    watched.write(name, content)
    assert watched.run() == upto(40)


@pytest.mark.parametrize("name", LOGS)
def test_a_log_that_goes_on_past_bad_lines_loses_only_those(watched, name):
    watched.write(name, range(10))
    watched.run()
    watched.append(name, lines(name, range(10, 3_000), False) + b"{bad,1,2,3\n" * 2)
    watched.append(name, range(3_000, 3_010))
    assert watched.run() == upto(10)
    watched.append(name, [3_010])
    assert watched.run() == upto(3_011)
    assert [reason for reason, _ in watched.sink.rejected] == ["bad_line"] * 2


def test_a_log_that_does_not_fit_the_settings_is_kept_for_better_ones(watched):
    wrong = Watched(watched.folder, watched.clock, time_column={"columns": ["absent"]})
    for first in range(0, 600, 200):
        wrong.append("a.jsonl", range(first, first + 200))
        assert wrong.run() == []
    assert [reason for reason, _ in wrong.sink.rejected] == ["bad_file"]
    wrong.reading = {}
    wrong.restart()
    assert wrong.run() == upto(600)


def test_rows_that_cannot_be_counted_cost_only_their_file(watched):
    watched.sink.uncountable = {25}
    for first in range(0, 50, 10):
        watched.write(f"{first}.csv", range(first, first + 10))
    assert watched.run(10) == upto(20) + list(range(30, 50))
    assert len(watched.sink.rejected) == 1
    watched.sink.uncountable = set()
    assert watched.run(600, step=20) == upto(50)


def test_a_failed_commit_loses_nothing(watched):
    watched.write("a.csv", range(10))
    watched.run()
    watched.append("a.csv", range(10, 20))
    watched.write("b.csv", range(20, 30))
    watched.sink.is_full = True
    with pytest.raises(StoreError):
        watched.run()
    assert watched.sink.backlog == [UNREAD]
    watched.sink.is_full = False
    assert watched.run() == upto(30)


def test_empty_hidden_and_marker_files_are_left_alone(watched):
    for name in ("_SUCCESS", ".a.csv", "_temporary/0/a.csv", ".staging/a.csv"):
        watched.write(name, lines(".csv", [9]))
    watched.write("empty.csv", b"")
    watched.write("empty.parquet", b"")
    watched.write("header.csv", [])
    watched.write("blank.jsonl", b"\n\n")
    watched.write("none.parquet", parquet([]))
    assert watched.run(20) == []
    assert (watched.sink.rejected, watched.sink.backlog) == ([], [])
    watched.rename(".a.csv", "a.csv")
    watched.append("header.csv", [10])
    assert watched.run() == [9, 10]


def test_a_folder_may_come_later_and_its_partitions_become_columns(watched):
    later = Watched(watched.folder, watched.clock, f"{watched.folder}/not/yet/**/*.csv")
    assert later.run() == []
    later.write("not/yet/country=DE/a.csv", [0])
    later.write("not/yet/country=DE/a.txt", [1])
    later.run()
    assert later.sink.rows == [{"id": 0, "note": "row 0", "country": "DE"}]


def test_a_file_name_that_is_not_utf8(watched):
    watched.write(os.fsdecode(b"caf\xe9.csv"), range(10))
    watched.run()
    watched.restart()
    assert watched.run(5) == upto(10)
    assert all(text.encode() for text in watched.sink.stored.values())


def test_many_files_share_a_commit_and_hold_windows_open_until_read(watched):
    assert watched.sink.backlog == [UNREAD]
    for number in range(1_200):
        watched.write(f"{number}.jsonl", [number])
    watched.source.poll()
    assert (watched.sink.backlog, watched.sink.lag) == ([UNREAD], 700)
    assert watched.run() == upto(1_200)
    assert (watched.sink.backlog, watched.sink.lag) == ([], 0)
    assert watched.sink.commits <= 4
    watched.restart()
    watched.run(5)
    assert watched.sink.commits <= 4


@pytest.fixture(params=[1, turns._FILES_TOGETHER])
def files_together(request, monkeypatch):
    monkeypatch.setattr(turns, "_FILES_TOGETHER", request.param)
    return request.param


@pytest.mark.usefixtures("files_together")
def test_files_that_change_after_they_were_decoded_ahead_count_as_they_then_are(watched, monkeypatch):
    for number in range(6):
        watched.write(f"{number}.csv", range(100 * number, 100 * number + 50))
    prepared = turns._prepared

    def decode_then_append(run, most, _, backoff):
        for opened in prepared(run, most, may_decode=True, backoff=backoff):
            first = 100 * int(Path(opened.file.path).stem)
            watched.append(opened.file.path, range(first + 50, first + 100))
        return run

    monkeypatch.setattr(turns, "_prepared", decode_then_append)
    assert watched.run() == upto(600)


def test_a_commit_of_many_files_keeps_few_of_them_in_memory(watched, monkeypatch, files_together):
    for number in range(100):
        watched.write(f"{number}.csv", range(20 * number, 20 * number + 20))
    alive, most, rows = weakref.WeakSet(), [], FileReader.rows

    def note_and_read(opened, *arguments):
        alive.add(opened)
        most.append(len(alive))
        return rows(opened, *arguments)

    monkeypatch.setattr(FileReader, "rows", note_and_read)
    assert watched.run() == upto(2_000)
    assert max(most) < 19 + files_together


def test_a_long_log_is_committed_piece_by_piece(watched, monkeypatch):
    monkeypatch.setattr("driftmon.sources.pieces.PIECE_BYTES", 1_000)
    watched.write("a.csv", range(2_000))
    for _ in range(3):
        watched.source.poll()
        watched.restart()
    assert 0 < len(watched.sink.ids) < 2_000
    assert watched.run() == upto(2_000)


def test_files_long_gone_are_forgotten(watched):
    old = watched.write("old.csv", range(10))
    watched.write("kept.csv", range(10, 20))
    watched.run()
    old.unlink()
    watched.run(6 * 86_400, step=86_400)
    assert "old.csv" in str(watched.sink.stored)
    watched.run(3 * 86_400, step=86_400)
    assert "old.csv" not in str(watched.sink.stored)
    assert "kept.csv" in str(watched.sink.stored)


@pytest.mark.parametrize(("hidden", "days"), [("data", 30), ("data/inner", 3)])
def test_a_lost_mount_makes_nothing_count_again(watched, hidden, days):
    watched.write("data/a.csv", range(10))
    watched.write("data/inner/b.csv", [10])
    watched.run()
    watched.rename(hidden, ".away")
    watched.run(days * 86_400, step=86_400)
    watched.restart()
    watched.rename(".away", hidden)
    assert watched.run(10) == upto(11)


def test_changes_in_a_folder_too_large_to_list_often_are_still_seen(watched, monkeypatch):
    monkeypatch.setattr("driftmon.sources.watching._BUSY_SHARE", 1e3)
    watched.source._watcher._listings.seconds = lambda share: 0.5 if share == 1e3 else 1e9
    watched.write("a/log.csv", [0])
    watched.run(2)
    watched.append("a/log.csv", [1])
    assert watched.run() == [0, 1]
    (watched.folder / "b/c").mkdir(parents=True)
    watched.run()
    watched.write("b/c/new.csv", [2])
    assert watched.run() == [0, 1, 2]
