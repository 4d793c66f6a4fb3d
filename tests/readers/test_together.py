"""Bodies that are joined, and files that are decoded ahead, read as they would one by one."""

import random
from collections import Counter

import pyarrow as pa
import pytest

from driftmon.errors import InputError
from driftmon.readers import media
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
