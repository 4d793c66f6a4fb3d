"""Arrow data from anyone.

A few bytes can claim gigabytes, and pyarrow takes no limit. So each message's metadata is read here first:
what decoding would allocate is charged to the budget before pyarrow sees any of it.
"""

import struct
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

import pyarrow as pa

from driftmon import limits
from driftmon.errors import InputError, LimitError
from driftmon.readers import arrow_ipc
from driftmon.readers.budget import Budget, check_columns, check_name, check_nesting
from driftmon.readers.errors import CutShortError
from driftmon.readers.expansion import charge_expansion
from driftmon.readers.media import Bytes
from driftmon.readers.validation import is_plain, validated

# From Arrow's Message.fbs and Schema.fbs: the members of two unions, and the slots of tables.
_SCHEMA, _DICTIONARY_BATCH, _RECORD_BATCH = 1, 2, 3
_TIMESTAMP = 10
_MESSAGE_HEADER_TYPE, _MESSAGE_HEADER, _MESSAGE_BODY_LENGTH, _MESSAGE_METADATA = 1, 2, 3, 4
_SCHEMA_FIELDS, _SCHEMA_METADATA = 1, 2
_FIELD_NAME, _FIELD_TYPE_TYPE, _FIELD_TYPE, _FIELD_CHILDREN, _FIELD_METADATA = 0, 2, 3, 5, 6
_BATCH_LENGTH, _BATCH_NODES, _BATCH_BUFFERS, _BATCH_COMPRESSION = 0, 1, 2, 3
_DICTIONARY_DATA = _TIMESTAMP_ZONE = 1

_CONTINUATION = -1
_read_int32 = struct.Struct("<i").unpack_from
_MOST_CACHED_BYTES = 1 << 18
_MOST_JOINED_BYTES = 32 << 10
# What a message or a metadata entry, and a buffer, count for however empty: each costs time and memory.
_OBJECT_BYTES = 4096
_BUFFER_BYTES = 32


class _Table:
    """A FlatBuffers table. Reading out of bounds raises `struct.error`."""

    def __init__(self, data: bytes, pointer: int) -> None:
        self._data = data
        self._start = pointer + struct.unpack_from("<I", data, pointer)[0]
        index = self._start - struct.unpack_from("<i", data, self._start)[0]
        if index < 0:
            raise struct.error
        slots = min(struct.unpack_from("<H", data, index)[0] // 2 - 2, 8)
        self._slots = struct.unpack_from(f"<{slots}H", data, index + 4)

    def find(self, slot: int) -> int:
        """Where a field is; 0 if it is absent."""
        offset = self._slots[slot] if slot < len(self._slots) else 0
        return int(offset and self._start + offset)

    def number(self, slot: int, code: str) -> int:
        position = self.find(slot)
        return int(position and struct.unpack_from(code, self._data, position)[0])

    def table(self, slot: int) -> "_Table":
        if not self.find(slot):
            raise struct.error
        return _Table(self._data, self.find(slot))

    def vector(self, slot: int) -> tuple[int, int]:
        """Where the elements of a vector or a string are, and how many."""
        if not (pointer := self.find(slot)):
            return 0, 0
        start = pointer + struct.unpack_from("<I", self._data, pointer)[0]
        return start + 4, struct.unpack_from("<I", self._data, start)[0]

    def tables(self, slot: int) -> Iterator["_Table"]:
        start, count = self.vector(slot)
        return (_Table(self._data, start + 4 * index) for index in range(count))

    def pairs(self, slot: int, most: int) -> tuple[int, ...]:
        """A vector of structs of two lengths or offsets, flattened. A negative one comes out huge."""
        start, count = self.vector(slot)
        if count > most:
            raise LimitError("a batch has too many buffers")
        return struct.unpack_from(f"<{2 * count}Q", self._data, start)


class _Stream(NamedTuple):
    whole: memoryview
    """Without the mark of its end."""
    schema: bytes
    """Its first message."""
    overhead: int
    """What that message is charged."""
    has_dictionaries: bool
    largest: int
    """The size of the largest message's buffers, once decompressed."""


def read_arrow(bodies: Iterable[Bytes], budget: Budget) -> Iterator[pa.RecordBatch]:
    """Small streams with one schema are read as one, since opening a stream costs more than a few rows."""
    streams: list[_Stream] = []
    try:
        for body in bodies:
            _charge_body(memoryview(body), budget, streams)
    except (struct.error, OverflowError):
        raise InputError("this is not an Arrow stream, or it is damaged") from None
    for _, alike in groupby(streams, _kinship):
        first, *others = alike
        parts = [first.whole, *(other.whole[len(first.schema) :] for other in others)]
        source = pa.BufferReader(b"".join(parts) if others else first.whole)
        largest = max(stream.largest for stream in (first, *others))
        with arrow_ipc.opened(source) as reader:
            if largest <= limits.VALUE_BYTES and is_plain(reader.schema):
                table = validated(reader.read_all())
                yield from (table.combine_chunks() if others else table).to_batches()
            else:
                # Nothing may read a batch, not even to validate it, before its views are known to be sane.
                yield from (validated(charge_expansion(batch, largest, budget)) for batch in reader)


def _kinship(stream: _Stream) -> object:
    # A stream that lacks a dictionary must not get its neighbour's.
    is_alone = stream.has_dictionaries or not 0 < len(stream.whole) <= _MOST_JOINED_BYTES
    return id(stream) if is_alone else stream.schema


def _charge_body(body: memoryview, budget: Budget, streams: list[_Stream]) -> None:
    """Add the body's streams to those before it."""
    magic = arrow_ipc.FILE_MAGIC
    if is_file := body[: len(magic)] == magic:
        # A file is a stream between a magic and a footer. The footer could point anywhere, so it is unused.
        if body[-len(magic) :] != magic:
            raise CutShortError("the Arrow file is cut short: it has no footer")
        body = body[max(bytes(body[:68]).find(arrow_ipc.MESSAGE_MARK), 8) :]
    while True:
        stream, end = _charge_stream(body, budget, streams[-1] if streams else None)
        streams.append(stream)
        body = body[end:]
        if is_file or body[:4] != arrow_ipc.MESSAGE_MARK:
            return


class _Claim(NamedTuple):
    """What a message says that it holds."""

    kind: int
    body_length: int
    overhead: int
    size: int = 0
    values: int = 0
    rows: int = 0
    compressed: tuple[int, ...] = ()
    """The offset and length of each buffer in turn, if they are compressed."""


def charge_schema(message: bytes, budget: Budget) -> None:
    budget.spend(size=_claim_of(message).overhead)


def _charge_stream(view: memoryview, budget: Budget, previous: _Stream | None) -> tuple[_Stream, int]:
    """The stream that the bytes start with, and where it ends."""
    position = length = largest = dictionaries = 0
    schema, overhead, has_dictionaries = b"", 0, False
    if previous and bytes(view[: len(previous.schema)]) == previous.schema:
        schema, overhead = previous.schema, previous.overhead
        position = length = len(schema)
        budget.spend(size=overhead)
    while position < len(view):
        start, position = _find_metadata(view, position)
        if start == position:
            break
        claim = _claim_of(bytes(view[start:position]))
        body, position = position, _within(view, position + claim.body_length)
        size = _decompressed_size(view[body:position], claim.compressed) if claim.compressed else claim.size
        if claim.kind == _DICTIONARY_BATCH:
            dictionaries, has_dictionaries = dictionaries + size, True
        # Dictionaries are validated again with each batch, and copied with each addition to them.
        budget.spend(size=claim.overhead + size + dictionaries // 8, values=claim.values, rows=claim.rows)
        largest, length = max(largest, size, dictionaries), position
        if not schema and claim.kind == _SCHEMA:
            schema, overhead = bytes(view[:position]), claim.overhead
        elif not schema:
            raise struct.error
    return _Stream(view[:length], schema, overhead, has_dictionaries, largest), position


def _find_metadata(view: memoryview, position: int) -> tuple[int, int]:
    """Where the metadata of the message at a position starts and ends."""
    start = _within(view, position + 4)
    (length,) = _read_int32(view, position)
    if length == _CONTINUATION:
        start = _within(view, position + 8)
        (length,) = _read_int32(view, position + 4)
    elif position == 0 and length > len(view):
        raise struct.error
    if length < 0:
        raise struct.error
    return start, _within(view, start + length)


def _within(view: memoryview, end: int) -> int:
    if end > len(view):
        raise CutShortError("the Arrow stream is cut short")
    return end


def _decompressed_size(body: memoryview, buffers: tuple[int, ...]) -> int:
    # A compressed buffer starts with its full length, or with -1 if it was left as it is.
    return sum(
        max(struct.unpack_from("<q", body, offset)[0], length)
        for offset, length in zip(buffers[::2], buffers[1::2], strict=True)
        if length
    )


def _claim_of(metadata: bytes) -> _Claim:
    return (_read_cached_claim if len(metadata) <= _MOST_CACHED_BYTES else _read_claim)(metadata)


def _read_claim(metadata: bytes) -> _Claim:
    message = _Table(metadata, 0)
    kind, header = message.number(_MESSAGE_HEADER_TYPE, "<B"), message.table(_MESSAGE_HEADER)
    body_length = message.number(_MESSAGE_BODY_LENGTH, "<Q")
    overhead = _OBJECT_BYTES + _metadata_size(message, _MESSAGE_METADATA)
    if kind == _SCHEMA:
        return _Claim(kind, body_length, overhead + _schema_size(header))
    if kind not in (_DICTIONARY_BATCH, _RECORD_BATCH):
        raise struct.error
    batch = header if kind == _RECORD_BATCH else header.table(_DICTIONARY_DATA)
    nodes = batch.pairs(_BATCH_NODES, 2 * limits.COLUMNS)
    buffers = batch.pairs(_BATCH_BUFFERS, 20 * limits.COLUMNS)
    return _Claim(
        kind,
        body_length,
        overhead + (len(nodes) + len(buffers)) * _BUFFER_BYTES,
        size=sum(buffers[1::2]),
        values=sum(nodes[::2]),
        rows=batch.number(_BATCH_LENGTH, "<Q") if kind == _RECORD_BATCH else 0,
        compressed=buffers if batch.find(_BATCH_COMPRESSION) else (),
    )


_read_cached_claim = lru_cache(maxsize=32)(_read_claim)


def _schema_size(schema: _Table) -> int:
    """Fields can share their children, names and metadata, so a small schema can describe a vast one."""
    budget, count = Budget(), 0
    size = _metadata_size(schema, _SCHEMA_METADATA)
    pending = [(schema.tables(_SCHEMA_FIELDS), 0)]
    while pending:
        fields, depth = pending.pop()
        for field in fields:
            count += 1
            check_columns(count)
            check_nesting(depth)
            check_name(field.vector(_FIELD_NAME)[1])
            if field.number(_FIELD_TYPE_TYPE, "<B") == _TIMESTAMP:
                check_name(field.table(_FIELD_TYPE).vector(_TIMESTAMP_ZONE)[1])
            extra = _metadata_size(field, _FIELD_METADATA)
            budget.spend(size=extra)
            size += extra
            pending.append((field.tables(_FIELD_CHILDREN), depth + 1))
    return size


def _metadata_size(table: _Table, slot: int) -> int:
    if not table.find(slot):
        return 0
    check_columns(table.vector(slot)[1])
    return sum(_OBJECT_BYTES + entry.vector(0)[1] + entry.vector(1)[1] for entry in table.tables(slot))
