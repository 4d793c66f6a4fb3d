"""Tiny text files are parsed together, and each reads as it would alone."""

import json
import random
from functools import partial
from operator import call

import pytest

from driftmon.errors import InputError
from driftmon.readers import decoding, turns
from driftmon.readers.files import find_files
from driftmon.readers.turns import in_turn
from tests.readers.reading import reader

CSV_HABITS = [
    lambda lines: [*lines[:2], "", *lines[2:]],
    lambda lines: [*lines[:2], ",,,", *lines[2:]],
    lambda lines: [*lines[:2], lines[0], *lines[2:]],
    lambda lines: ["Daily export", *lines],
    lambda lines: [*lines, '1,2.5,"two\nlines",true'],
    lambda lines: [*lines, '1,2.5,5" nail,true'],
    lambda lines: [*lines, "1,2.5,old,true\r2,3.5,mac,false", ""],
    lambda lines: [*lines, "1,unknown,stray,true"],
    lambda lines: [*lines, "1,2.5, padded ,maybe"],
    lambda lines: [*lines, "1,2.5"],
    lambda lines: [*lines, *lines[1:] * 4, "Total,99.5,,"],
    lambda lines: [lines[0], *(f"{n},1.5,{'' if n < 4 else n},true" for n in range(30))],
    lambda lines: [line.replace(",", ";").replace(".", ",") for line in lines],
    lambda lines: [f"{line},{at or 'more'}" for at, line in enumerate(lines)],
    lambda lines: lines[:1],
]
JSON_HABITS = [
    lambda lines: [*lines, ""],
    lambda lines: [*lines, '{"id": 1}{"id": 2}'],
    lambda lines: [*lines, '{"id": 1}{"id": 2}', '{"id":', "3}"],
    lambda lines: ['{"id": 1}', '{"id": 2, "note": null}'],
    lambda lines: [*lines, '{"id": 1, "more": {"deep": 2}}'],
    lambda lines: [*lines, '{"id": 1, "amount": "unknown"}'],
    lambda lines: [*lines, '{"id": 1, "amount": NaN}'],
    lambda lines: [*lines, '{"id": }'],
    lambda lines: ['{"id": {"0": 1, "1": 2}}'],
]


def write_files(folder, kind, seed):
    rng = random.Random(seed)
    for number in range(120):
        rows = [
            {"id": 100 * number + at, "amount": at + 0.25, "note": rng.choice("abc"), "ok": at % 2 == 0}
            for at in range(rng.randint(2, 9) if number else 40)
        ]
        lines = list(map(json.dumps, rows))
        if kind == "csv":
            lines = [",".join(map(str, cells)) for cells in [rows[0], *map(dict.values, rows)]]
        if number and rng.random() < 0.04:
            lines = rng.choice(CSV_HABITS if kind == "csv" else JSON_HABITS)(lines)
        ending = rng.choice(["\n", "\n", "\r\n"])
        text = ending.join(lines) + ("" if rng.random() < 0.02 else ending)
        (folder / f"{number:03}.{kind}").write_bytes(text.encode())
    return find_files(str(folder))


def outcome(opened, most):
    try:
        batches = [rows.batch for rows in opened.rows(0, most and opened.records_end(0, most))]
    except InputError as error:
        return str(error)
    return [
        {name: "NaN" if value != value else value for name, value in row.items()}
        for batch in batches
        for row in batch.to_pylist()
    ]


@pytest.fixture
def joined(monkeypatch):
    """The pieces that came of parsing together. With no threads, the same ones in each run."""
    monkeypatch.setattr(turns, "run_ahead", partial(map, call))
    pieces, parse = [], decoding.parse_together
    monkeypatch.setattr(decoding, "parse_together", lambda *a: (pieces.append(p) or p for p in parse(*a)))
    return pieces


def assert_read_as_alone(files, most):
    together, alone = reader(), reader()
    outcomes = [outcome(opened, most) for opened in in_turn(map(together.open, files), most)]
    assert outcomes == [outcome(alone.open(file), most) for file in files]


@pytest.mark.parametrize("most", [None, 1 << 20])
@pytest.mark.parametrize("kind", ["csv", "jsonl"])
def test_each_file_gives_the_rows_or_the_error_that_it_gives_alone(tmp_path, joined, kind, most):
    for seed in range(20):
        assert_read_as_alone(write_files(tmp_path, kind, seed), most)
    assert len(joined) > 600


@pytest.mark.parametrize("kind", ["csv", "jsonl"])
def test_so_it_does_on_threads(tmp_path, kind):
    for seed in range(20, 28):
        assert_read_as_alone(write_files(tmp_path, kind, seed), 1 << 20)


def test_a_stray_is_reported_under_its_own_file_and_line(tmp_path, joined, caplog):
    for number in range(6):
        days = ["2024-03-01", "2024-03-02", "soon" if number == 4 else "2024-03-03"]
        (tmp_path / f"{number}.csv").write_text("Title\n" + "".join(f"{day},1\n" for day in ["day", *days]))
    using = reader(read={"names": ["day", "n"], "header": True})
    assert sum(len(rows.batch) for _, rows in using.read_files(find_files(str(tmp_path)))) == 18
    assert len(joined) == 5
    assert (
        "4.csv: column 'day' has 1 unreadable value, counted as missing; the first is in line 5"
        in caplog.text
    )


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ({"id": 1.5}, {"id": 2**60 + 1}),
        ({"id": 1.5}, {"id": 12_345_678_901}),
        ({"ids": [{"id": 1.5}]}, {"ids": [{"id": 2**60 + 1}]}),
        ({"id": 1, "user": {"id": 2}}, {"user": {"id": 2}}),
        ({"id": 1, "user": {"id": 2, "age": 3}}, {"id": 1, "user": {"age": 3}}),
        ({"click": 1, "type": "click"}, {"type": "click"}),
        ({"größe": 1, "n": 1}, {"größe": None, "n": 1}),
        ({"items": [{"a": 1, "b": 2}]}, {"items": [{"a": 1}]}),
        ({"items": [{"a": 1}]}, {"items": []}),
        ({"id": 1}, {}),
    ],
)
def test_json_takes_neither_types_nor_fields_from_its_neighbours(tmp_path, joined, earlier, later):
    for number in range(60):
        record = earlier if 0 < number < 30 else later
        (tmp_path / f"{number:02}.jsonl").write_text(f"{json.dumps(record)}\n" * (3 if number < 59 else 2000))
    files, alone = find_files(str(tmp_path)), reader()
    together = [rows.batch for _, rows in reader().read_files(files)]
    assert together == [rows.batch for file in files for rows in alone.open(file).rows()]
    assert joined


@pytest.mark.usefixtures("joined")
def test_files_that_cannot_be_joined_are_decoded_ahead_and_seldom_tried(tmp_path, monkeypatch):
    attempts, parse = [], decoding.parse_together
    monkeypatch.setattr(decoding, "parse_together", lambda *given: attempts.append(1) or parse(*given))
    for number in range(481):
        (tmp_path / f"{number:03}.csv").write_text('id,note\n1,"two\nlines"\n2,one\n')
    ahead = []
    for opened in in_turn(map(reader().open, find_files(str(tmp_path)))):
        ahead.append(opened._begun is not None)
        assert sum(len(rows.batch) for rows in opened.rows()) == 2
    assert all(ahead[1:])
    assert len(attempts) < 15


def test_json_files_with_few_fields_in_common_are_not_joined(tmp_path, joined):
    for number in range(100):
        (tmp_path / f"{number:03}.jsonl").write_text(f'{{"field{number % 20}": 1}}\n' * 3)
    assert sum(len(rows.batch) for _, rows in reader().read_files(find_files(str(tmp_path)))) == 300
    assert len(joined) < 24
