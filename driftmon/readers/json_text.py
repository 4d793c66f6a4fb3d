"""JSON Lines, arrays of objects and single objects.

Arrow's parser is fast but takes only what fits a schema, and would infer one at any cost in memory.
So the schema is learned from records that Python has parsed, within the limits, and a chunk that does not
fit it (a new field, a changed type, NaN) goes through Python as a whole.
"""

import codecs
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import orjson
import pyarrow as pa
import pyarrow.json

from driftmon import limits
from driftmon.errors import InputError
from driftmon.readers import signatures, streams
from driftmon.readers.ahead import run_ahead
from driftmon.readers.arrays import batch_of, single_batch
from driftmon.readers.budget import Budget
from driftmon.readers.chunks import Chunk, last_line_end, split_records
from driftmon.readers.json_documents import Record, locate_record, name_line, parse_documents, parse_records
from driftmon.readers.media import Bytes
from driftmon.readers.records import piece_of_records
from driftmon.readers.rows import Piece
from driftmon.readers.scanning import count_byte

# Below this size, setting Arrow's parser up costs more than Python's parsing.
_SMALL_BYTES = 16 << 10
_SAMPLE_BYTES = 32 << 10
_DOCUMENT_BLOCK_BYTES = 1 << 20
_MOST_VALUES_A_CHUNK = 16 << 20
_SPARSEST = 3
_FIRST_LINE = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:\{[ \t]*[\"}][^\r\n]*(?:\}[ \t]*[\r\n]|\Z)|\{?\Z)")


def is_line_based(head: bytes) -> bool:
    return _FIRST_LINE.match(head) is not None


class _Expected:
    def __init__(self, schema: pa.Schema) -> None:
        self.schema = schema
        self.width = _width(schema)
        self.options = pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="error")


class JsonDecoder:
    """Safe to share between threads: a schema that is lost in a race is only learned again."""

    def __init__(self) -> None:
        self._expected = _Expected(pa.schema([]))

    def lines(self, chunks: Iterable[Chunk], budget: Budget | None = None) -> Iterator[Piece]:
        jobs = (partial(self._decode, chunk, budget or Budget()) for chunk in chunks)
        return run_ahead(jobs, first_alone=not self._expected.width)

    def documents(self, stream: pa.NativeFile, budget: Budget | None = None) -> Iterator[Piece]:
        blocks = codecs.iterdecode(iter(partial(stream.read, _DOCUMENT_BLOCK_BYTES), b""), "utf-8")
        for records, lines in parse_documents(blocks):
            piece = piece_of_records(records, budget or Budget())
            yield piece._replace(locate=partial(name_line, lines))

    def body(self, body: Bytes, budget: Budget) -> Iterator[Piece]:
        signatures.require_text(body)
        if len(body) < _SMALL_BYTES:
            return iter([self._decode(Chunk(bytes(body)), budget)])
        Budget().spend(rows=count_byte(body, b"{"))  # a quick refusal, before any parsing
        stream = pa.BufferReader(body)
        if is_line_based(bytes(body[: streams.HEAD_BYTES])):
            return self.lines(split_records(stream, last_line_end, len(body)), budget)
        return self.documents(stream, budget)

    def bodies(self, bodies: Sequence[bytes], budget: Budget) -> Iterator[Piece]:
        for group in _grouped(bodies):
            objects: list[bytes] = []
            records: list[Record] = []
            for body in group:
                stripped = body.strip()
                if len(body) > streams.CHUNK_BYTES:
                    yield from self.body(body, budget)
                elif stripped[:1] == b"{" and stripped[-1:] == b"}":
                    objects.append(stripped)
                else:
                    signatures.require_text(body)
                    records += parse_records(Chunk(body))
            if records:
                yield piece_of_records(records, budget)
            if objects:
                # `}`, a line end and `{` can follow each other only between records, never inside one.
                # So a body that is not whole by itself cannot be completed by its neighbour.
                yield self._decode(Chunk(b"\n".join([*objects, b""])), budget)

    def parse_unless_sparse(self, chunk: Chunk) -> pa.RecordBatch | None:
        """For a chunk that will be cut up: each part pays for every field of the schema."""
        most_fields = _SPARSEST * count_byte(chunk.data, b":") / chunk.line_ends
        if self._expected.width > most_fields:
            self._expected = _Expected(pa.schema([]))
        batch = self._parse_strictly(chunk)
        return batch if batch is not None and _width(batch.schema) <= most_fields else None

    def _parse_strictly(self, chunk: Chunk) -> pa.RecordBatch | None:
        """With every field of the schema. None if some record does not fit one."""
        batch = self._by_arrow(chunk)
        return self._by_arrow(chunk) if batch is None and self._learn_from_start(chunk) else batch

    def _decode(self, chunk: Chunk, budget: Budget) -> Piece:
        if len(chunk.data) >= _SMALL_BYTES and (batch := self._parse_strictly(chunk)) is not None:
            piece = _piece_of(batch, chunk)
            values = len(batch) * piece.batch.num_columns
            budget.spend(rows=len(batch), values=values, size=batch.get_total_buffer_size())
            return piece
        piece = piece_of_records(parse_records(chunk), budget)
        if len(chunk.data) >= _SMALL_BYTES:
            self._learn(piece)
        return piece._replace(locate=partial(locate_record, chunk))

    def _by_arrow(self, chunk: Chunk) -> pa.RecordBatch | None:
        expected, data = self._expected, chunk.data
        if not _is_dense_enough(data, expected):
            return None
        try:
            table = pyarrow.json.read_json(
                pa.BufferReader(data),
                pyarrow.json.ReadOptions(use_threads=False, block_size=len(data) + 1),
                expected.options,
            )
            table.validate(full=True)
        except pa.ArrowException:
            return None
        return single_batch(table)

    def _learn_from_start(self, chunk: Chunk) -> bool:
        size = chunk.data.find(b"\n", _SAMPLE_BYTES) + 1 or len(chunk.data)
        try:
            return self._learn(piece_of_records(parse_records(Chunk(chunk.data[:size])), Budget()))
        except InputError:
            return False

    def _learn(self, piece: Piece) -> bool:
        known = self._expected.schema
        fields = {field.name: field for field in known}
        for field in piece.batch.schema:
            if field.name not in piece.mixed:
                fields[field.name] = _widened(fields.get(field.name, field), field)
        learned = pa.schema(fields.values())
        self._expected = _Expected(learned if _width(learned) <= limits.COLUMNS else piece.batch.schema)
        return not self._expected.schema.equals(known)


def _piece_of(batch: pa.RecordBatch, chunk: Chunk) -> Piece:
    """Of the rows that Arrow has parsed from this chunk."""
    columns = batch.columns
    if any(column.null_count == len(column) or isinstance(column, pa.StructArray) for column in columns):
        names, columns = _present(batch.schema.names, columns, chunk.data)
        batch = batch_of(columns, names, len(batch))
    return Piece(batch, "json", partial(locate_record, chunk))


def _grouped(bodies: Sequence[bytes]) -> Iterator[Sequence[bytes]]:
    """Runs of about a chunk's size."""
    start = size = 0
    for end, body in enumerate(bodies, 1):
        size += len(body)
        if size >= streams.CHUNK_BYTES or end == len(bodies):
            yield bodies[start:end]
            start, size = end, 0


def _widened(old: pa.Field, new: pa.Field) -> pa.Field:
    if old.equals(new):
        return old
    try:
        return pa.unify_schemas([pa.schema([old]), pa.schema([new])], promote_options="permissive")[0]
    except pa.ArrowException:
        return new


def _width(fields: Iterable[pa.Field]) -> int:
    kinds = [field.type for field in fields]
    return len(kinds) + sum(
        _width(map(kind.field, range(kind.num_fields))) for kind in kinds if kind.num_fields
    )


def _is_dense_enough(data: bytes | bytearray, expected: _Expected) -> bool:
    """Arrow fills in every field of the schema for every object, however few of them the object has."""
    if len(data) // 2 * expected.width <= _MOST_VALUES_A_CHUNK:
        return True
    objects = count_byte(data, b"{")
    if "list<item: struct" in str(expected.schema.types):
        objects += data.count(b"null")
    return objects * expected.width <= _MOST_VALUES_A_CHUNK


def _present(
    names: Sequence[str], columns: Sequence[pa.Array], data: bytes | bytearray
) -> tuple[list[str], list[pa.Array]]:
    """Without the fields that only the schema has, so that one which has gone is seen to have gone."""
    kept = {}
    for name, column in zip(names, columns, strict=True):
        if column.null_count == len(column):
            if orjson.dumps(name) in data or json.dumps(name).encode() in data:
                kept[name] = pa.nulls(len(column))
        elif pa.types.is_struct(column.type):
            inner_names, inner = _present(column.type.names, column.flatten(), data)
            kept[name] = pa.StructArray.from_arrays(inner, inner_names) if inner else pa.nulls(len(column))
        else:
            kept[name] = column
    return list(kept), list(kept.values())
