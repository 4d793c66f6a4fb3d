"""Digests by which a file is known again after it has grown, moved or been compressed."""

import hashlib
import zlib
from collections.abc import Callable
from itertools import accumulate

import numpy as np
import pyarrow as pa

from driftmon.readers.files import DataFile
from driftmon.readers.streams import LEAST_HEAD_BYTES, Fetched, open_content, read, skip

HEAD_LINES = 8
_SAMPLE_BYTES = LEAST_HEAD_BYTES
_LOCAL_PROBES = 64
_STORE_PROBES = 4  # Each is a request.
_SEAM_VALUES = 200
_TAIL_LINES = 8
_SEARCH_BYTES = 16 << 20


class Fingerprints:
    """An open file, and digests of its beginnings. Use as a context manager."""

    def __init__(self, file: DataFile, fetched: Fetched | None = None) -> None:
        self.file = file
        self._probes = _LOCAL_PROBES if file.filesystem is None else _STORE_PROBES
        content = open_content(file, fetched)
        self.is_compressed = content.codec is not None
        whole = fetched and fetched.whole
        self._held = memoryview(whole or (b"" if self.is_compressed else content.head))
        self.start = content.head[:_SAMPLE_BYTES]
        """The first bytes, decompressed."""
        self._stored = file.open() if self.is_compressed else content.stream
        self._digests: dict[int, str | None] = {}
        self._heads: dict[int, list[str]] = {}

    def __enter__(self) -> "Fingerprints":
        return self

    def __exit__(self, *_: object) -> None:
        self._stored.close()

    def read(self, offset: int, count: int) -> bytes:
        if offset + count <= len(self._held):
            return bytes(self._held[offset : offset + count])
        return bytes(self._stored.read_at(count, min(offset, self._stored.size())))

    def heads(self, length: int | None = None) -> list[str]:
        """Digests of the first line, the first two, and so on, within the first `length` bytes."""
        if len(start := self.start[:length]) not in self._heads:
            lines = start.removesuffix(b"\n").split(b"\n", HEAD_LINES)[:HEAD_LINES]
            sums = accumulate(lines, lambda crc, line: zlib.crc32(line.rstrip(b"\r"), crc + 1), initial=0)
            self._heads[len(start)] = [f"{crc:x}" for crc in sums][1:]
        return self._heads[len(start)]

    def digest(self, length: int) -> str | None:
        """Of the first `length` bytes as they are stored; None if there are fewer."""
        if length not in self._digests:
            self._digests[length] = self._sample(self.read, length)
        return self._digests[length]

    def decompressed_digest(self, length: int) -> str | None:
        """What `digest` gave before the file was compressed."""
        with open_content(self.file).stream as stream:
            reached = 0

            def read_on(offset: int, count: int) -> bytes:
                nonlocal reached
                skip(stream, offset - reached, seekable=False)
                reached = offset + count
                return read(stream, count)

            return self._sample(read_on, length)

    def tail(self, length: int) -> str:
        """`BYTES:DIGEST` of the last lines within `length`; empty if they could recur by chance."""
        offset = max(length - _SAMPLE_BYTES, 0)
        lines = self.read(offset, length - offset).rsplit(b"\n", _TAIL_LINES + 1)[1:]
        if len(set(lines[:-1])) < _TAIL_LINES:
            return ""
        text = b"\n".join(lines)
        return f"{len(text)}:{_hash(text)}"

    def find_tail(self, tail: str) -> int | None:
        """The offset just past the lines that `tail` stands for, wherever they are now."""
        size = int(tail.partition(":")[0])
        for offset in range(0, self._stored.size(), _SEARCH_BYTES):
            block = self.read(offset, _SEARCH_BYTES + _SAMPLE_BYTES)
            starts = np.flatnonzero(np.frombuffer(block, np.uint8) == ord("\n")) + 1
            # The tail has that many line ends, and perhaps a last line without one.
            ends_within = np.searchsorted(starts, starts + size, side="right") - np.arange(1, len(starts) + 1)
            for start in starts[ends_within == _TAIL_LINES].tolist():
                if tail == f"{size}:{_hash(block[start : start + size])}":
                    return int(offset + start + size)
        return None

    def _sample(self, read: Callable[[int, int], bytes], length: int) -> str | None:
        """Hash all of a short stretch, and evenly spaced probes of a long one, from its start to its end."""
        if length <= _SAMPLE_BYTES:
            count, offsets = length, [0]
        else:
            count = _SAMPLE_BYTES // self._probes
            offsets = [(length - count) * probe // (self._probes - 1) for probe in range(self._probes)]
        sample = b"".join(read(offset, count) for offset in offsets)
        if len(sample) < count * len(offsets):
            return None
        return _hash(b"%d:%b" % (length, sample))


def seam_of(batch: pa.RecordBatch, rows: int | None = None) -> str:
    """`ROWS:DIGEST` of a batch's last rows, in whatever format; empty if they could recur by chance."""
    rows = rows or min(batch.num_rows, max(_SEAM_VALUES // max(batch.num_columns, 1), 2))
    columns = [
        column.dictionary_decode() if pa.types.is_dictionary(column.type) else column
        for column in batch.slice(batch.num_rows - rows).columns
    ]
    if rows > 1 and all(column.slice(1).equals(column.slice(0, rows - 1)) for column in columns):
        return ""
    text = "".join(column.to_string(window=rows, skip_new_lines=True) for column in columns)
    return f"{rows}:{_hash(text.encode())}"


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:20]
