"""Bodies that are joined, and files that are decoded ahead, read as they would one by one."""

import gc
import gzip
import random
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from driftmon.errors import InputError
from driftmon.readers import media, turns
from driftmon.readers.files import find_files
from tests.readers.reading import read_location, reader, values
from tests.support.daemon import arrow_bytes


def records(rows):
    return Counter(tuple(record.items()) for batch, _ in rows for record in batch.to_pylist())


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("has_header", [True, False])
def test_csv_bodies_hold_the_same_rows_together_as_apart(seed, has_header):
    rng = random.Random(seed)
    notes = {
        "plain": "plain",
        '"a,b"': "a,b",
        '"two\nlines"': "two\nlines",
        '"""hi"""': '"hi"',
        '5" nail': '5" nail',
    }
    bodies, expected = [], Counter()
    for _ in range(40):
        rows = [(rng.randrange(99), rng.choice(list(notes))) for _ in range(rng.randint(1, 3))]
        lines = ["n,note"] * has_header + [f"{number},{note}" for number, note in rows]
        ending = rng.choice(["\n", "\n", "\r\n"])
        bodies.append((ending.join(lines) + rng.choice(["", ending, 2 * ending])).encode())
        expected.update((("n", number), ("note", notes[note])) for number, note in rows)
    using = reader(read={} if has_header else {"names": ["n", "note"], "delimiter": ","})
    assert records(using.read_bodies(bodies, media.CSV)) == expected


def test_csv_bodies_with_one_header_are_one_batch_and_others_stay_apart():
    bodies = [b"n,m\n%d,0\n" % number for number in range(5)] + [b"m,n\n1,5\n", b"m;n\n1;6\n"]
    rows = reader().read_bodies(bodies, media.CSV)
    assert [len(batch) for batch, _ in rows] == [5, 1, 1]
    assert values(rows) == {"n": list(range(7)), "m": [0] * 5 + [1] * 2}


def test_an_open_quote_swallows_no_row_of_the_next_body():
    bodies = [b"n,note\n1,a\n", b'n,note\n2,"open\n', b'n,note\n3,shut"\n', b"n,note\n4,b\n"]
    assert values(reader().read_bodies(bodies, media.CSV))["n"] == [1, 2, 3, 4]


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        ("n;size\n;kg\n1;2,5\n2;3,5\n3;4,5\n", [2.5, 3.5, 4.5]),
        ("n;size\n1;2.5\n2;3.25\n", [2.5, 3.25]),
        ("n;size\n1;2\n2;3\n3;1.234,5\n", [2, 3, 1234.5]),
    ],
)
def test_the_last_files_header_does_not_settle_what_stands_below_it(read, second, expected):
    using = reader()
    read("n;size\n1;0,5\n2;1,5\n3;2,5\n", using=using)
    assert values(read(second, using=using))["size"] == expected


UNLIKE = {
    "units": (None, "n,size\n1,2\n", "n,size\n,kg\n2,3\n3,4\n", [2, 3, 4]),
    "units above text": (None, "n,size\na,2\n", "n,size\n,kg\nb,3\nc,4\n", [2, 3, 4]),
    "decimal mark": (None, "n;size\n0,5;1,234\n", "n;size\n0.5;1.234\n", [1.234, 1.234]),
    "late comma": (None, "size|n\n1|1\n", "size|n\n1.234|1\n2.345|2\n3.456|0,5\n", [1, 1234, 2345, 3456]),
    "late point": (None, "size,n\n1,1\n", 'size,n\n"1,234",1\n"2,345",2\n3,0.5\n', [1, 1234, 2345, 3]),
    "late padding": (None, "n,size\n1,S\n", 'n,size\n2,S\n3,M\n4, "L"\n', ["S", "S", "M", "L"]),
    "NUL": (None, "size,note\n1,a\n", "size,note\n2,b\0\n", [1, 2]),
    "long first row": (None, "size,note\n1,a\n", f"size,note\n2,{'b' * (1 << 20)}\n3,c\n", [1, 2, 3]),
    "BOM": (["size", "n"], "1,1\n", "\ufeff2,2\n", [1, 2]),
    "header": (["size", "n"], "1,1\n", "Size,Count\n2,2\n3,3\n", [1, 2, 3]),
}


@pytest.mark.parametrize("case", UNLIKE)
def test_what_follows_under_the_same_header_is_read_in_its_own_way(tmp_path, case):
    names, *texts, expected = UNLIKE[case]
    settings = {"read": {"names": names}}
    bodies = [text.encode() for text in texts]
    for number, body in enumerate(bodies):
        (tmp_path / f"{number}.csv").write_bytes(body)
    assert values(read_location(tmp_path, **settings))["size"] == expected
    assert values(reader(**settings).read_bodies(bodies, media.CSV))["size"] == expected


def test_a_first_message_with_a_word_for_its_number_is_no_header_of_the_others():
    bodies = [b"unknown,red", *(b"%d,blue" % number for number in range(9))]
    rows = reader(read={"names": ["n", "colour"]}).read_bodies(bodies, media.CSV)
    assert values(rows)["colour"] == ["red", *["blue"] * 9]


def test_a_message_that_passes_for_a_header_is_refused_among_good_ones_too():
    with pytest.raises(InputError, match=r"read\.names"):
        reader().read_bodies([b"colour,size\nred,S", b"blue,L"], media.CSV, need_rows=True)


def test_delimiters_are_detected_by_one_thread_at_a_time(monkeypatch):
    busy = threading.Lock()

    def detect(*_, **__):
        assert busy.acquire(blocking=False)
        threading.Event().wait(0.02)
        busy.release()
        return SimpleNamespace(delimiter=";")

    monkeypatch.setattr("clevercsv.Detector.detect", detect)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: reader().read_body(b"a;b\n1,5;2,5\n3,5;4,5\n", media.CSV), range(4)))


def test_arrow_streams_written_one_after_another_all_count(read):
    tables = [pa.table({"n": [1, 2]}), pa.table({"n": [3]}), pa.table({"n": [4], "m": ["a"]})]
    content = b"".join(map(arrow_bytes, tables))
    expected = {"n": [1, 2, 3, 4], "m": [None, None, None, "a"]}
    assert values(read(content)) == values(reader().read_body(content, media.ARROW)) == expected


def test_small_arrow_bodies_keep_their_own_dictionaries():
    words = [["a", "b"], ["c"], ["b", "d"]]
    bodies = [arrow_bytes(pa.table({"w": pa.array(each).dictionary_encode()})) for each in words]
    assert sorted(values(reader().read_bodies(bodies, media.ARROW))["w"]) == list("abbcd")


@pytest.mark.parametrize("seed", range(5))
def test_a_folder_reads_as_its_files_do_one_by_one(tmp_path, seed):
    rng = random.Random(seed)
    cells = {"zip": ["01234", "10115"], "size": ["1.5", "2"], "Flag": ["true", "False"], "flag": ["true"]}
    for number in range(30):
        names = ["n", *rng.sample(["zip", "size", rng.choice(["Flag", "flag"])], rng.randint(1, 3))]
        row = [str(number), *(rng.choice(cells[name]) for name in names[1:])]
        (tmp_path / f"{number:02}.csv").write_text("\n".join(map(",".join, [names, row, row, []])))
    using = reader()
    one_by_one = [rows for file in find_files(str(tmp_path)) for rows in using.open(file).rows()]
    assert values(read_location(tmp_path)) == values(one_by_one)
    assert values(one_by_one)["n"] == sorted([*range(30)] * 2)


def test_a_bad_file_fails_in_its_turn_and_under_its_name(tmp_path):
    for number in range(8):
        (tmp_path / f"{number}.jsonl").write_text("{nonsense\n" if number == 5 else f'{{"n": {number}}}\n')
    seen = []
    with pytest.raises(InputError, match=r"5\.jsonl: line 1"):
        seen.extend(rows for _, rows in reader().read_files(find_files(str(tmp_path))))
    assert values(seen) == {"n": list(range(5))}


def test_files_that_grow_much_when_decoded_are_not_all_decoded_at_once(tmp_path, monkeypatch):
    monkeypatch.setattr(turns, "_MOST_DECODED_AHEAD", 1 << 20)
    (tmp_path / "0.csv").write_text("n,m\n1,2\n")
    for number in range(1, 8):
        (tmp_path / f"{number}.csv.gz").write_bytes(gzip.compress(b"n,m\n" + b"1,2\n" * 200_000))
    before = pa.total_allocated_bytes()
    held = [pa.total_allocated_bytes() - before for _ in reader().read_files(find_files(str(tmp_path)))]
    assert max(held) < 1.9 * 200_000 * 16


def test_a_file_that_was_decoded_ahead_in_vain_keeps_no_thread(tmp_path):
    pq.write_table(pa.table({"n": pa.repeat(0, 1 << 20)}), tmp_path / "a.parquet")
    before = set(threading.enumerate())
    gc.disable()
    try:
        opened = reader().open(*find_files(str(tmp_path)))
        opened.prepare(None, may_decode=True)
        assert set(threading.enumerate()) - before
        del opened
        assert not set(threading.enumerate()) - before
    finally:
        gc.enable()


def test_long_parquet_text_that_never_repeats_is_not_read_as_a_dictionary(tmp_path):
    pq.write_table(
        pa.table({"note": [f"{n} " + "word " * 400 for n in range(5_000)]}), tmp_path / "a.parquet"
    )
    assert {batch["note"].type for batch, _ in read_location(tmp_path)} == {pa.string()}
