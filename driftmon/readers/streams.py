"""A file's bytes as a stream: fetched, peeked at and decompressed."""

import codecs
import io
from typing import NamedTuple

import pyarrow as pa

from driftmon.readers.budget import Budget
from driftmon.readers.files import DataFile
from driftmon.readers.signatures import codec_of, has_magic

CHUNK_BYTES = 4 << 20
HEAD_BYTES = 1 << 20
LEAST_HEAD_BYTES = 64 << 10
"""The digests in stored positions are of this much."""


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
    is_binary = has_magic(bytes(start[:8]))
    return Fetched(bytes(start[: LEAST_HEAD_BYTES if is_binary else HEAD_BYTES]), start if is_small else None)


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


def skip(stream: pa.NativeFile, count: int, seekable: bool) -> None:
    if seekable:
        stream.seek(min(count, stream.size()))
        return
    while count > 0 and (block := read(stream, min(count, CHUNK_BYTES))):
        count -= len(block)
