"""The quick looks at text, each against a plain way of finding the same."""

import csv
import random
import re
import unicodedata
from functools import partial

import numpy as np
import pyarrow as pa
import pytest

from driftmon.readers import chunks
from driftmon.readers.quoting import in_quotes_at, records_end
from driftmon.readers.scanning import has_pair
from driftmon.readers.spellings import NO_TEXT, tidied
from driftmon.readers.tidiness import quickly_nulled


@pytest.mark.parametrize("length", [0, 1, 2, 4_095, 4_096, 4_097, 8_193, 20_000])
def test_a_pair_is_found_wherever_it_lies(length):
    plain = b'"x5'.ljust(length, b"x")[:length]
    assert not has_pair(plain, b'"', b"0", b"9")
    for place in {0, 4_094, 4_095, 4_096, 8_191, length - 2} & set(range(length - 1)):
        for second in b"/059:":
            data = bytearray(plain)
            data[place : place + 2] = b'"%c' % second
            assert has_pair(data, b'"', b"0", b"9") == bool(re.search(rb'"\d', data))


@pytest.mark.parametrize("seed", range(5))
def test_records_end_where_pythons_csv_reader_ends_them(seed):
    rng = random.Random(seed)
    for _ in range(400):
        lines = ["".join(rng.choices('""";a', k=rng.randrange(7))) + "\n" for _ in range(rng.randint(1, 8))]
        data, ends = "".join(lines).encode(), np.cumsum(list(map(len, lines)))
        # The extra line keeps the end of the text from closing an open quote.
        rows = csv.reader([*lines, "a\n"], delimiter=";")
        closing = {rows.line_num for _ in rows} - {len(lines) + 1}
        expected = [number not in closing for number in range(1, len(lines) + 1)]
        assert in_quotes_at(data, ends - 1, ";").tolist() == expected, data
        assert records_end(data, ";") == (ends[max(closing) - 1] if closing else 0), data


@pytest.mark.parametrize("seed", range(5))
def test_a_files_last_lines_tell_its_last_record_only_if_all_of_it_would_agree(seed, monkeypatch):
    monkeypatch.setattr(chunks, "_TAIL_BYTES", 20)
    rng, find_end, told = random.Random(seed), partial(records_end, delimiter=";"), 0
    for _ in range(1_000):
        data = "".join(rng.choices(['"', '"', ";", "a", "a", "\n", "\r\n"], k=60)).encode()
        if end := chunks._end_by_tail(pa.BufferReader(data), find_end, len(data)):
            assert end == find_end(data), data
            told += 1
    assert told > 300


@pytest.mark.parametrize("odd", [*NO_TEXT, " a", "a\t", "\x1fa", "a\xa0", "e\u0301", "NULLS", "a b", None])
@pytest.mark.parametrize("place", [0, 8_191, 8_192, 9_999])
def test_one_untidy_value_among_many_is_tidied(odd, place):
    values = [f"value {number}" for number in range(10_000)]
    values[place] = odd
    neat = odd and unicodedata.normalize("NFC", odd.strip())
    for text in (pa.array([" ", *values])[1:], pa.array(values).dictionary_encode()):
        tidy = tidied(text, (), is_untidy=False)
        assert tidy[place].as_py() == (None if neat in NO_TEXT else neat)


def test_no_character_that_passes_for_tidy_is_space_or_combines():
    characters = [chr(code) for code in range(0x10000) if not 0xD800 <= code < 0xE000]
    passing = [each for each in characters if quickly_nulled(pa.array([each]), ()) is not None]
    assert {"é", "ж", "中"} <= set(passing)
    parts = (unicodedata.decomposition(each).split() for each in characters)
    followers = {chr(int(part[1], 16)) for part in parts if len(part) == 2 and part[0][0] != "<"}
    assert followers.isdisjoint(passing)
    assert not any(each.isspace() or unicodedata.combining(each) for each in passing)
    assert unicodedata.is_normalized("NFC", "".join(passing))
