"""Streams of bytes: what they hold, their compression, and cutting text into chunks of whole records."""

import codecs
import io
import re
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from driftmon.errors import InputError
from driftmon.readers.budget import Budget, check_value
from driftmon.readers.errors import CutShortError
from driftmon.readers.files import DataFile
from driftmon.readers.media import Bytes, Format

CHUNK_BYTES = 4 << 20
HEAD_BYTES = 1 << 20
_BINARY_HEAD_BYTES = 64 << 10
_CACHED_BYTES = 512 << 10
_MOST_THREADS = 8
_CODECS = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd"}
_MAGIC: dict[bytes, Format] = {b"PAR1": "parquet", b"ARROW1": "arrow", b"\xff\xff\xff\xff": "arrow"}
_FOREIGN = {
    rb"PK\x03\x04": "a zip archive or a spreadsheet",
    rb"\xd0\xcf\x11\xe0": "a spreadsheet",
    rb"BZh\d1AY|\xfd7zXZ|\x04\x22\x4d\x18": "compressed, but not with gzip or zstd",
    rb"\x89DMP\r\n": "a saved profile, which holds no rows",
    rb"Obj\x01": "an Avro file",
    rb"SQLite format 3\x00": "a database",
}
_EXTENSION = re.compile(r"\.(parquet|arrow|arrows|feather|csv|tsv|json|jsonl|ndjson)(\.gz|\.zst)?$", re.I)
_JSON_START = re.compile(rb'(\xef\xbb\xbf)?\s*(\{\s*(["}]|$)|\[\s*([{\]]|$))')

_Result = TypeVar("_Result")

# glibc keeps twice the largest block that was ever freed. Otherwise each chunk gets fresh pages, at a tenth
# of the cost of decoding it. These pages are never touched.
bytes(4 * CHUNK_BYTES)


class Chunk(NamedTuple):
    data: bytes | bytearray
    first_line: int
    line_ends: int
    is_last: bool = False

    @property
    def is_unfinished(self) -> bool:
        return not self.data.endswith((b"\n", b"\r"))


def read(stream: pa.NativeFile, size: int) -> bytes:
    """Not `stream.read`, which leaks `size` bytes each time it fails, as on damaged compressed data."""
    return bytes(stream.read_buffer(size))


class _Rejoined:
    """A stream that cannot seek, with the bytes already taken from it put back in front."""

    closed = False

    def __init__(self, head: bytes, rest: pa.NativeFile) -> None:
        self._head, self._rest = io.BytesIO(head), rest

    def read(self, size: int) -> bytes:
        start = self._head.read(size)
        return start + read(self._rest, size - len(start))

    def close(self) -> None:
        self._rest.close()
        self.closed = True


def peek(stream: pa.NativeFile, seekable: bool) -> tuple[bytes, pa.NativeFile]:
    """The first bytes, and a stream that still starts with them."""
    head = read(stream, min(HEAD_BYTES, stream.size()) if seekable else HEAD_BYTES)
    if not seekable:
        return head, pa.PythonFile(_Rejoined(head, stream), mode="r")
    stream.seek(0)
    return head, stream


def codec_of(head: bytes) -> str | None:
    return next((codec for magic, codec in _CODECS.items() if head.startswith(magic)), None)


class Content(NamedTuple):
    """A file's bytes, decompressed."""

    stream: pa.NativeFile
    head: bytes
    codec: str | None
    seekable: bool


class Fetched(NamedTuple):
    """A file's first bytes as they are stored, or all of a small one, for those who would each fetch them."""

    head: bytes
    whole: pa.Buffer | None


def fetch(file: DataFile) -> Fetched:
    with file.open() as stream:
        is_small = stream.size() <= CHUNK_BYTES
        start = stream.read_buffer(stream.size() if is_small else HEAD_BYTES)
    # Only text is told by more than its first few bytes.
    is_binary = bytes(start[:8]).startswith(tuple(_MAGIC))
    return Fetched(
        bytes(start[: _BINARY_HEAD_BYTES if is_binary else HEAD_BYTES]), start if is_small else None
    )


def open_content(file: DataFile, fetched: Fetched | None = None) -> Content:
    seekable = file.size is not None
    if fetched is None:
        head, stream = peek(file.open(), seekable)
    else:
        head, stream = fetched.head, file.open() if fetched.whole is None else pa.BufferReader(fetched.whole)
    if codec := codec_of(head):
        head, stream = peek(pa.CompressedInputStream(stream, codec), seekable=False)
    return Content(stream, head, codec, seekable and not codec)


def read_all(stream: pa.NativeFile) -> bytearray:
    """All of a stream, unless that is past the limit."""
    whole, budget = bytearray(), Budget()
    while block := read(stream, CHUNK_BYTES):
        budget.spend(size=len(block))
        whole += block
    return whole


def is_utf8(encoding: str | None) -> bool:
    return encoding is None or codecs.lookup(encoding).name in ("utf-8", "utf-8-sig")


def binary_format(head: bytes, name: str) -> Format | None:
    """Parquet or Arrow by its first bytes; None for text."""
    for magic, found in _MAGIC.items():
        if head.startswith(magic):
            return found
    for signature, description in _FOREIGN.items():
        if re.match(signature, head):
            raise InputError(f"this is {description}; save it as Parquet, Arrow, CSV or JSON")
    if (extension := _extension(name)) in ("parquet", "arrow", "arrows", "feather"):
        failure = CutShortError if any(magic.startswith(head) for magic in _MAGIC) else InputError
        raise failure(f"does not start as .{extension} files do")
    return None


def text_format(head: bytes, name: str) -> Format:
    extension = _extension(name)
    is_json = "json" in extension or (extension not in ("csv", "tsv") and _JSON_START.match(head))
    return "json" if is_json else "csv"


def _extension(name: str) -> str:
    found = _EXTENSION.search(name)
    return found[1].lower() if found else ""


def skip(stream: pa.NativeFile, count: int, seekable: bool) -> None:
    if seekable:
        stream.seek(min(count, stream.size()))
        return
    while count > 0 and (block := read(stream, min(count, CHUNK_BYTES))):
        count -= len(block)


def last_line_end(data: bytes | bytearray, before: int | None = None) -> int:
    """The offset just past the last line end, or 0. A final CR may be half of a CRLF, so it is none."""
    before = len(data) if before is None else before
    return data.rfind(b"\n", 0, before) + 1 or data.rfind(b"\r", 0, min(before, len(data) - 1)) + 1


def count_byte(data: Bytes, byte: bytes) -> int:
    if len(data) < 4096:
        return bytes(data).count(byte)
    # Several times faster than `count`, in blocks that stay in the cache.
    codes = np.frombuffer(data, np.uint8)
    blocks = (codes[start : start + _CACHED_BYTES] for start in range(0, len(codes), _CACHED_BYTES))
    return sum(int(np.count_nonzero(block == ord(byte))) for block in blocks)


def chunk_of(data: bytes | bytearray, first_line: int = 1, is_last: bool = False) -> Chunk:
    return Chunk(data, first_line, count_byte(data, b"\n") or count_byte(data, b"\r"), is_last)


def split_records(
    stream: pa.NativeFile, records_end: Callable[[bytearray], int], length: int, line: int = 1
) -> Iterator[Chunk]:
    """At most `length` bytes, as chunks that end where `records_end` says that a record does."""
    if length <= CHUNK_BYTES:
        if whole := read(stream, length):
            yield chunk_of(whole, line, is_last=True)
        return
    pending = bytearray()
    is_last = False
    while not is_last:
        wanted = min(CHUNK_BYTES, length)
        data = bytearray(len(pending) + wanted)
        data[: len(pending)] = pending
        received = stream.readinto(memoryview(data)[len(pending) :]) if wanted else 0
        del data[len(pending) + received :]
        length -= received
        is_last = received < wanted or not length
        cut = len(data) if is_last else records_end(data)
        pending = data[cut:]
        del data[cut:]
        if data:
            chunk = chunk_of(data, line, is_last)
            yield chunk
            line += chunk.line_ends
        check_value(len(pending), f"line {line}: a record, or a quote that is never closed,")


def thread_count() -> int:
    return int(min(pa.cpu_count(), _MOST_THREADS))


def run_ahead(
    jobs: Iterable[Callable[[], _Result]], threads: int | None = None, first_alone: bool = True
) -> Iterator[_Result]:
    """The jobs' results in order. Later jobs run on other threads while the caller works on a result.

    The first may run alone, where what it shows decides how the others are set up.
    """
    jobs = iter(jobs)
    for job in islice(jobs, first_alone):
        yield job()
    if len(following := list(islice(jobs, 2))) < 2:
        yield from (job() for job in following)
        return
    threads = threads or thread_count()
    running: deque[Future[_Result]] = deque()
    with ThreadPoolExecutor(threads, "decode") as pool:
        for job in chain(emptying(following), jobs):
            running.append(pool.submit(job))
            if len(running) > threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def emptying(items: list[_Result]) -> Iterator[_Result]:
    """Keeps none alive once it has been handed on."""
    while items:
        yield items.pop(0)


def whole_records(stream: pa.NativeFile, records_end: Callable[[bytes], int], start: int, most: int) -> int:
    """How many of the `most` bytes from `start` are whole records; the first record's, if that is longer."""
    left, size = stream.size() - start, max(most, 1)
    if left <= 0:
        return 0
    if most > _CACHED_BYTES and (first := records_end(stream.read_at(min(_CACHED_BYTES, left), start))):
        # A little at a time, since fresh memory for all of it would cost more than the search.
        size = min(most, left)
        while step := records_end(stream.read_at(min(_CACHED_BYTES, size - first), start + first)):
            first += step
        return first
    while not (length := records_end(data := stream.read_at(min(size, left), start))) and size < left:
        check_value(size, "a record, or a quote that is never closed,")
        size *= 2
    if length <= most:
        return length
    shortest = bisect_left(range(len(data)), True, key=lambda size: records_end(data[:size]) > 0)
    return records_end(data[:shortest])
