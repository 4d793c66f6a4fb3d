"""Parquet text that repeats more, or less, than it did in earlier files."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from driftmon.readers import parquet
from tests.readers.reading import read_location, values


def first_batches(folder, *columns):
    """Of each file, once all have read back whole."""
    for number, notes in enumerate(columns):
        pq.write_table(pa.table({"note": notes, "file": [number] * len(notes)}), folder / f"{number}.parquet")
    rows = read_location(folder)
    assert values(rows)["note"] == [note for notes in columns for note in notes]
    return list({batch["file"][0].as_py(): batch["note"] for batch, _ in reversed(rows)}.values())[::-1]


def notes(distinct, rows=60_000):
    return [f"note {at % distinct}" for at in range(rows)]


def test_a_wrong_guess_that_text_repeats_is_not_made_for_ever(tmp_path, monkeypatch):
    monkeypatch.setattr("driftmon.readers.turns._MOST_BYTES_AHEAD", 0)
    found = first_batches(tmp_path, notes(9), notes(60_000), notes(60_000), notes(9))
    assert [pa.types.is_dictionary(batch.type) for batch in found] == [True, True, False, True]


def test_a_large_row_group_is_looked_at_whatever_came_before(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "_BATCH_BYTES", 1 << 19)
    found = first_batches(tmp_path, notes(9), notes(60_000))
    assert [pa.types.is_dictionary(batch.type) for batch in found] == [True, False]


@pytest.mark.parametrize("rows", [6_000, 60_000])
def test_ids_that_turn_into_one_long_text_are_not_spelled_out(tmp_path, rows):
    _, repeated = first_batches(tmp_path, notes(rows, rows), ["error " * 100] * rows)
    assert repeated.nbytes < 10 * rows
