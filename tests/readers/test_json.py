import json
import math
import random
from datetime import date
from decimal import Decimal

import pytest

from driftmon.errors import InputError, LimitError
from driftmon.readers import json_text
from driftmon.readers.errors import CutShortError
from driftmon.readers.media import JSON, JSON_LINES
from tests.readers.reading import reader, values

RECORDS = [{"a": 1, "user": {"plan": "pro"}, "tags": ["x"]}, {"a": 2.5, "user": None, "tags": []}]
EXPECTED = {"a": [1, 2.5], "user.plan": ["pro", None], "tags": [["x"], []]}


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.mark.parametrize("repeats", [1, 2000])
@pytest.mark.parametrize(
    "save",
    [
        lines,
        json.dumps,
        lambda records: json.dumps(records, indent=2),
        lambda records: "".join(json.dumps(record, indent=2) for record in records),
        lambda records: "\ufeff" + lines(records).replace("\n", "\r\n\r\n").rstrip(),
    ],
)
def test_every_layout_reads_the_same(read, small_chunks, monkeypatch, save, repeats):
    monkeypatch.setattr(json_text, "_DOCUMENT_BLOCK_BYTES", 1001)
    expected = {name: column * repeats for name, column in EXPECTED.items()}
    assert values(read(save(RECORDS * repeats))) == expected
    assert values(reader().read_body(save(RECORDS * repeats).encode(), JSON)) == expected


def test_one_object_is_one_row(read):
    assert values(read('{\n  "a": 1\n}')) == {"a": [1]}


def test_pandas_default_layout_is_not_taken_for_one_row(read):
    with pytest.raises(InputError, match="orient"):
        read('{"a": {"0": 1, "1": 2}, "b": {"0": 3, "1": 4}}')


def test_nan_and_infinity_as_python_writes_them(read):
    found = values(read(lines([{"a": math.nan}, {"a": math.inf}, {"a": -math.inf}] * 2000)))["a"]
    assert math.isnan(found[0]) and found[1:3] == [math.inf, -math.inf]


def test_fields_come_go_and_widen(read, small_chunks):
    rows = read(lines([{"a": 1, "old": 1}] * 5000 + [{"a": 1.5, "late": {"b": "x"}}] * 5000))
    assert values(rows) == {
        "a": [1] * 5000 + [1.5] * 5000,
        "old": [1] * 5000 + [None] * 5000,
        "late.b": [None] * 5000 + ["x"] * 5000,
    }
    assert rows[-1].batch.schema.names == ["a", "late.b"]


def test_numbers_in_quotes_are_numbers_and_codes_are_not(read):
    found = values(read(lines([{"a": "1.5", "b": 1, "zip": "90210"}, {"a": "2", "b": "2", "zip": "10115"}])))
    assert found == {"a": [1.5, 2], "b": [1, 2], "zip": ["90210", "10115"]}


def test_strays_of_any_type_lose_no_row(read, caplog):
    records = [{"n": number, "user": {"age": 3}} for number in range(100)]
    records[50] = {"n": {"error": 1}, "user": "unknown"}
    found = values(read(lines(records)))
    assert found["n"] == [None if number == 50 else number for number in range(100)]
    assert found["user.(value)"][50] == "unknown"
    assert "line 51" in caplog.text


def test_huge_integers_stay_apart(read):
    assert values(read(lines([{"id": 2**63 + 1}, {"id": 2**63 + 2}])))["id"] == [2**63 + 1, 2**63 + 2]


@pytest.mark.parametrize("bad", ['{"a": oops}', '{"a": 1', "[1]", "null", '{"a": 1}}'])
def test_a_bad_line_is_named(read, small_chunks, bad):
    with pytest.raises(InputError, match="line 5001: ") as raised:
        read(lines([{"a": 1}] * 5000) + bad + "\n" + lines([{"a": 1}] * 10))
    assert not isinstance(raised.value, CutShortError)


@pytest.mark.parametrize(
    "whole", [lines(RECORDS).rstrip(), json.dumps(RECORDS), json.dumps(RECORDS, indent=1)]
)
def test_any_cut_is_seen_as_one(read, whole):
    for size in range(2, len(whole)):
        if not whole[:size].rstrip().endswith("]}") or whole.startswith("["):
            with pytest.raises(CutShortError):
                read(whole[:size], name="data.json")


def test_many_bodies_read_as_each_would_alone():
    bodies = [json.dumps({"n": number}, indent=number % 2 or None).encode() for number in range(3000)]
    found = values(reader().read_bodies([*bodies, b'[{"n": -1}, {"n": -2}]', b""], JSON))
    assert sorted(found["n"]) == list(range(-2, 3000))


@pytest.mark.parametrize("padding", [0, 3000])
def test_a_body_is_never_completed_by_its_neighbour(padding):
    whole = '{"a": [{"b": 1}, {"c": "}{"}], "d": {"e": {}}}\n[{"f": 1}, {"f": 2}]\n{"g": 1}'
    shared = reader()

    def is_whole(body):
        try:
            return shared.read_body(body, JSON_LINES) is not None
        except InputError:
            return False

    for cut in range(1, len(whole)):
        for gap in range(3):
            halves = [whole[:cut].encode(), whole[cut + gap :].encode()]
            if not all(map(is_whole, halves)):
                with pytest.raises(InputError):
                    shared.read_bodies([b'{"g": 1}'] * padding + halves, JSON_LINES)


@pytest.mark.parametrize(
    "body",
    [
        b'{"a":' * 40 + b"1" + b"}" * 40,
        b'{"a":' + b"[" * 1_000_000,
        json.dumps(dict.fromkeys(map(str, range(5001)), 1)).encode(),
        lines({str(number): 1} for number in range(200_000)).encode(),
        lines([dict.fromkeys(map(str, range(4000)), 1)]).encode() + b"{}\n" * 1_000_000,
        json.dumps({"a" * 2000: 1}).encode(),
    ],
    ids=["deep", "very deep", "wide", "a new key in each row", "sparse", "long name"],
)
def test_limits_hold(body):
    with pytest.raises(LimitError):
        reader().read_body(body, JSON_LINES)


@pytest.mark.parametrize("seed", range(10))
def test_the_fast_parser_agrees_with_the_standard_one(read, small_chunks, seed):
    rng = random.Random(seed)
    makers = {
        "count": lambda: rng.randrange(-5, 2**40),
        "share": lambda: rng.choice([rng.random(), 1]),
        "word": lambda: rng.choice(["a", 'b"\n', "\u00e9", ""]),
        "flag": lambda: rng.random() < 0.5,
        "items": lambda: [rng.randrange(9) for _ in range(rng.randrange(3))],
    }
    shares = {name: rng.choice([0.001, 0.5, 1]) for name in makers}
    records = [
        {name: make() for name, make in makers.items() if rng.random() < shares[name]} for _ in range(3000)
    ]
    expected = {name: [record.get(name) for record in records] for name in set().union(*records)}
    assert values(read(lines(records))) == expected


def test_records_may_hold_what_json_cannot():
    found = values(reader().read_records([{"day": date(2024, 3, 1), "price": Decimal("1.5"), "raw": b"x"}]))
    assert found == {"day": [date(2024, 3, 1)], "price": [Decimal("1.5")], "raw": [b"x"]}


def test_a_field_that_is_all_null_stays_though_its_name_is_escaped(read):
    line = json.dumps({"größe": None, "n": 1}) + "\n"
    assert list(values(read(line * 2_000))) == ["größe", "n"]
