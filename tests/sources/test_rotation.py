import gzip
import os
import random
from itertools import count, islice

import pytest

from driftmon.readers.file_reader import FileReader
from tests.sources.folder import Watched

pytestmark = pytest.mark.parametrize("log", ["app.jsonl", "app.csv"])


def rotate(watched, log, new_name, how):
    if how == "rename":
        watched.rename(log, new_name)
    else:
        watched.copy(log, new_name)
    watched.write(log, b"")


@pytest.mark.parametrize("how", ["rename", "copy"])
@pytest.mark.parametrize("compress", [False, True])
@pytest.mark.parametrize("pattern", ["", "{log}"])
@pytest.mark.parametrize("size", [3, 4_000])
def test_rotation_keeps_the_lines_that_were_not_yet_read(watched, log, how, compress, pattern, size):
    watched = Watched(watched.folder, watched.clock, str(watched.folder / pattern.format(log=log)))
    watched.write(log, range(size))
    watched.run()
    watched.append(log, [size])
    rotate(watched, log, f"{log}.1", how)
    watched.append(log, range(size + 1, 3 * size))
    if compress:
        watched.compress(f"{log}.1")
    assert watched.run() == list(range(3 * size))
    assert watched.run(10) == list(range(3 * size))
    assert watched.sink.rejected == []


def test_a_rotated_log_that_is_decompressed_again(watched, log):
    content = watched.write(log, range(20)).read_bytes()
    watched.run()
    watched.rename(log, f"{log}.1")
    watched.compress(f"{log}.1")
    watched.run()
    watched.write(f"{log}.1", content)
    (watched.folder / f"{log}.1.gz").unlink()
    assert watched.run(10) == list(range(20))


def test_logs_rotated_before_the_source_began_are_not_asked_for(watched, log):
    os.utime(watched.write(f"{log}.1", [9]), (1, 1))
    watched.write(log, [0])
    assert Watched(watched.folder, watched.clock, str(watched.folder / log)).run(5) == [0]


@pytest.mark.parametrize("was_read", [False, True])
def test_a_slow_copy_and_a_slow_gzip_are_waited_for(watched, log, was_read):
    content = watched.write(log, range(5_000)).read_bytes()
    watched.run(was_read)
    for size in (5_000, 40_000, len(content)):
        watched.write(f"{log}.1", content[:size])
        watched.run(2)
    watched.write(log, b"")
    watched.run(10)
    packed = gzip.compress(content)
    for size in (5, 5_000, len(packed)):
        watched.write(f"{log}.1.gz", packed[:size])
        watched.run(2)
    (watched.folder / f"{log}.1").unlink()
    assert watched.run(10) == list(range(5_000))
    assert watched.sink.rejected == []


def test_lines_read_between_the_copy_and_the_truncation(watched, log):
    watched.write(log, range(20))
    watched.run()
    watched.copy(log, f"{log}.1")
    watched.append(log, range(20, 25))
    watched.run()
    watched.write(log, [25])
    watched.run(10)
    watched.compress(f"{log}.1")
    assert watched.run(10) == list(range(26))


@pytest.mark.parametrize("how", ["rename", "copy"])
@pytest.mark.parametrize("is_large", [False, True])
def test_rotation_in_the_middle_of_a_read(watched, log, how, is_large, monkeypatch):
    if is_large:  # It is then opened anew for reading, by which time the path holds another file.
        monkeypatch.setattr("driftmon.readers.streams.CHUNK_BYTES", 16)
    watched.write(log, range(20))
    watched.run()
    watched.append(log, range(20, 30))
    rows = FileReader.rows

    def rotate_then_read(*arguments):
        monkeypatch.setattr(FileReader, "rows", rows)
        rotate(watched, log, f"{log}.1", how)
        watched.append(log, range(30, 90))
        return rows(*arguments)

    monkeypatch.setattr(FileReader, "rows", rotate_then_read)
    assert watched.run(10) == list(range(90))
    assert watched.sink.rejected == []


@pytest.mark.parametrize("seed", range(15))
def test_any_mix_of_writing_rotating_and_restarting_counts_each_row_once(watched, log, seed):
    rng = random.Random(seed)
    ids = count()
    rotated = []

    def write():
        watched.append(log, list(islice(ids, rng.choice([1, 2, 10, 300]))))

    def shift_and_rotate():
        for age in reversed(range(len(rotated))):
            watched.rename(f"{log}.{age}{rotated[age]}", f"{log}.{age + 1}{rotated[age]}")
        rotate(watched, log, f"{log}.0", rng.choice(["rename", "copy"]))
        rotated.insert(0, "")

    def compress():
        if "" in rotated:
            age = rotated.index("")
            watched.compress(f"{log}.{age}")
            rotated[age] = ".gz"

    write()
    for _ in range(60):
        rng.choice([write, write, shift_and_rotate, compress, watched.restart, watched.run, watched.run])()
    assert watched.run(10) == list(range(next(ids)))
    assert watched.sink.rejected == []
