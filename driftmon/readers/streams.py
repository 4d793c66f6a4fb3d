"""Streams of bytes: what they hold, and their compression."""

import codecs
import io
import re
from typing import NamedTuple

import pyarrow as pa

from driftmon.errors import InputError
from driftmon.readers.budget import Budget
from driftmon.readers.errors import CutShortError
from driftmon.readers.files import DataFile
from driftmon.readers.media import Bytes, Format

CHUNK_BYTES = 4 << 20
HEAD_BYTES = 1 << 20
LEAST_HEAD_BYTES = 64 << 10
"""The digests in stored positions are of this much."""
_CODECS = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd"}
_MAGIC: dict[bytes, Format] = {b"PAR1": "parquet", b"ARROW1": "arrow", b"\xff\xff\xff\xff": "arrow"}
# With the bytes that follow a magic, lest a column that is named PAR1 pass for one.
_BINARY_STARTS = (b"PAR1\x15", b"ARROW1\0\0", b"\xff\xff\xff\xff")
_FOREIGN = {
    rb"PK\x03\x04": "a zip archive or a spreadsheet",
    rb"\xd0\xcf\x11\xe0": "a spreadsheet",
    rb"BZh\d1AY|\xfd7zXZ|\x04\x22\x4d\x18": "compressed, but not with gzip or zstd",
    rb"\x89DMP\r\n": "a saved profile, which holds no rows",
    rb"Obj\x01": "an Avro file",
    rb"SQLite format 3\x00": "a database",
}
_FOREIGN_START = re.compile(b"|".join(b"(%b)" % signature for signature in _FOREIGN))
_EXTENSION = re.compile(r"\.(parquet|arrow|arrows|feather|csv|tsv|json|jsonl|ndjson)(\.gz|\.zst)?$", re.I)
_JSON_START = re.compile(rb'(\xef\xbb\xbf)?\s*(\{\s*(["}]|$)|\[\s*([{\]]|$))')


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


def require_text(body: Bytes) -> None:
    """Of a body that was said to be CSV or JSON."""
    head = bytes(body[:16])
    if codec_of(head):
        raise InputError("the body is compressed; say so in the Content-Encoding header")
    if head.startswith(_BINARY_STARTS):
        name = str(binary_format(head, "")).title()
        raise InputError(f"this is {name}, not text; say so in the Content-Type, or the format of its source")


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
    if (foreign := _FOREIGN_START.match(head)) and foreign.lastindex:
        description = list(_FOREIGN.values())[foreign.lastindex - 1]
        raise InputError(f"this is {description}; save it as Parquet, Arrow, CSV or JSON")
    if (extension := _extension(name)) in ("parquet", "arrow", "arrows", "feather"):
        failure = CutShortError if any(magic.startswith(head) for magic in _MAGIC) else InputError
        raise failure(f"does not start as .{extension} files do")
    return None


def text_format(head: bytes, name: str) -> Format:
    extension = _extension(name)
    is_json = "json" in extension or (extension not in ("csv", "tsv") and _JSON_START.match(head))
    return "json" if is_json else "csv"


def is_named_as_text(name: str) -> bool:
    """And not as compressed."""
    return name.lower().endswith((".csv", ".tsv", ".json", ".jsonl", ".ndjson"))


def _extension(name: str) -> str:
    found = _EXTENSION.search(name[-16:])
    return found[1].lower() if found else ""


def skip(stream: pa.NativeFile, count: int, seekable: bool) -> None:
    if seekable:
        stream.seek(min(count, stream.size()))
        return
    while count > 0 and (block := read(stream, min(count, CHUNK_BYTES))):
        count -= len(block)
