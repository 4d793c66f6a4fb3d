"""Cutting text into chunks of whole records."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import pyarrow as pa

from driftmon.readers import streams
from driftmon.readers.budget import check_value
from driftmon.readers.scanning import CACHED_BYTES, count_byte

# glibc keeps twice the largest block that was ever freed. Otherwise each chunk gets fresh pages, at a tenth
# of the cost of decoding it. These pages are never touched.
bytes(4 * streams.CHUNK_BYTES)

_TAIL_BYTES = 32 << 10
_OPEN_QUOTE = b'"\n'


@dataclass
class Chunk:
    data: bytes | bytearray
    first_line: int = 1
    is_last: bool = False
    _line_ends: int | None = None

    @property
    def line_ends(self) -> int:
        # `cached_property` would hold one lock for all chunks.
        if self._line_ends is None:
            self._line_ends = count_byte(self.data, b"\n") or count_byte(self.data, b"\r")
        return self._line_ends

    @property
    def is_unfinished(self) -> bool:
        return not self.data.endswith((b"\n", b"\r"))


def last_line_end(data: bytes | bytearray, before: int | None = None) -> int:
    """The offset just past the last line end, or 0. A final CR may be half of a CRLF, so it is none."""
    before = len(data) if before is None else before
    return data.rfind(b"\n", 0, before) + 1 or data.rfind(b"\r", 0, min(before, len(data) - 1)) + 1


def split_records(
    stream: pa.NativeFile, records_end: Callable[[bytearray], int], length: int, line: int = 1
) -> Iterator[Chunk]:
    """At most `length` bytes, as chunks that end where `records_end` says that a record does."""
    if length <= streams.CHUNK_BYTES:
        if whole := streams.read(stream, length):
            yield Chunk(whole, line, is_last=True)
        return
    pending = bytearray()
    is_last = False
    while not is_last:
        wanted = min(streams.CHUNK_BYTES, length)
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
            chunk = Chunk(data, line, is_last)
            line += chunk.line_ends
            yield chunk
        check_value(len(pending), f"line {line}: a record, or a quote that is never closed,")


def whole_records(stream: pa.NativeFile, records_end: Callable[[bytes], int], start: int, most: int) -> int:
    """How many of the `most` bytes from `start` are whole records; the first record's, if that is longer."""
    left, size = stream.size() - start, max(most, 1)
    if left <= 0:
        return 0
    reach = min(most, left)
    if reach > CACHED_BYTES and (end := _end_by_tail(stream, records_end, start + reach)):
        return end - start
    if most > CACHED_BYTES and (first := records_end(stream.read_at(min(CACHED_BYTES, left), start))):
        # A little at a time, since fresh memory for all of it would cost more than the search.
        while step := records_end(stream.read_at(min(CACHED_BYTES, reach - first), start + first)):
            first += step
        return first
    while not (length := records_end(data := stream.read_at(min(size, left), start))) and size < left:
        check_value(size, "a record, or a quote that is never closed,")
        size *= 2
    if length <= most:
        return length
    shortest = bisect_left(range(len(data)), True, key=lambda size: records_end(data[:size]) > 0)
    return records_end(data[:shortest])


def _end_by_tail(stream: pa.NativeFile, records_end: Callable[[bytes], int], before: int) -> int | None:
    """The last record's end, if the last lines give the same whether or not they start within quotes."""
    tail = stream.read_at(_TAIL_BYTES, before - _TAIL_BYTES)
    lines = tail.partition(b"\n")[2]
    end = records_end(lines)
    is_certain = end and records_end(_OPEN_QUOTE + lines) == len(_OPEN_QUOTE) + end
    return before - _TAIL_BYTES + len(tail) - len(lines) + end if is_certain else None
