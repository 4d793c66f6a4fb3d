"""Parquet from anyone.

The footer's sizes bind nobody: pyarrow allocates what each page's own header claims. So the footer and the
page headers are read here first, and charged to the budget before anything is decompressed.
"""

import base64
import struct
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from driftmon import limits
from driftmon.errors import InputError, LimitError
from driftmon.histograms.histogram import Integers
from driftmon.readers import parquet
from driftmon.readers.budget import Budget, check_columns, check_name, check_nesting
from driftmon.readers.expansion import charge_expansion
from driftmon.readers.media import Bytes
from driftmon.readers.parquet_pages import (
    DELTA_BYTE_ARRAY,
    DELTA_LENGTH_BYTE_ARRAY,
    PAGE_COST,
    PAGES,
    add_up_pages,
)
from driftmon.readers.scanning import codes_of
from driftmon.readers.thrift import ABSENT, BINARY, INT64, LENGTH_BITS, LIST, STRUCT, TOP, field, scan
from driftmon.readers.untrusted_arrow import charge_schema

# From parquet.thrift: each of the footer's lists, and the fields that are wanted of its items.
_SCHEMA, _ROW_GROUPS, _KEY_VALUES = (field(TOP, number, LIST) for number in (2, 4, 5))
_CHUNKS = field(_ROW_GROUPS, 1, LIST)
_WANTED = {
    _SCHEMA: np.array([field(_SCHEMA, 4, BINARY)]),  # name
    _ROW_GROUPS: np.array([field(_ROW_GROUPS, 3, INT64)]),  # rows
    _KEY_VALUES: np.array([field(_KEY_VALUES, number, BINARY) for number in (1, 2)]),
    _CHUNKS: np.array([field(field(_CHUNKS, 3, STRUCT), number, INT64) for number in (5, 7, 9, 11)]),
}

_MOST_FOOTER_BYTES = 8 << 20
_ITEM_COST = 512
_USUAL_ITEMS = 256
_FEW_VALUES = 1 << 12
_MOST_GROWTH, _MOST_WRITTEN_OUT = 256, 64 << 20


def read_parquet(body: Bytes, budget: Budget) -> Iterator[pa.RecordBatch]:
    if body[: len(parquet.MAGIC)] != parquet.MAGIC:
        raise InputError("this is not a Parquet file")
    source = pa.BufferReader(body)
    parquet.require_footer(source)
    try:
        footer = _footer(body)
        _check_schema(footer, budget)
        groups = _items(footer, _ROW_GROUPS, budget)[:, 0].tolist()
        rows = sum(map(abs, groups))
        budget.spend(rows=rows, size=len(groups) * PAGE_COST)
        file = parquet.open_file(source)
        metadata = file.metadata
        columns = _charge_columns(body, _items(footer, _CHUNKS, budget), metadata, budget)
    except (LookupError, struct.error):
        raise InputError("the Parquet file is damaged") from None
    if coded := [index for index, column in enumerate(columns) if column.is_coded]:
        file = parquet.open_file(source, metadata, coded)
    budget.spend(values=rows * sum(map(_fixed_values, file.schema_arrow.types)))
    # Each value of a prefix-coded column can be as long as its page, so take few of those at a time.
    longest_row = sum(column.longest_repeat for column in columns)
    batch_rows = min(max(limits.DECODED_BYTES // 2 // max(longest_row, 1), 1), parquet.MOST_BATCH_ROWS)
    for group in range(metadata.num_row_groups):
        for batch in parquet.read_group(file, group, batch_rows):
            size = batch.get_total_buffer_size()
            budget.spend(size=PAGE_COST + (size if longest_row else 0))
            yield charge_expansion(batch, size, budget)


def _footer(body: Bytes) -> bytes:
    (size,) = struct.unpack("<I", body[-8:-4])
    if size > len(body) - 8:
        raise LookupError
    if size > _MOST_FOOTER_BYTES:
        raise LimitError(
            f"the Parquet footer is larger than {_MOST_FOOTER_BYTES >> 20} MiB; send it in parts"
        )
    return bytes(body[-8 - size : -8])


def _items(footer: bytes, owner: int, budget: Budget) -> Integers:
    data, wanted = codes_of(footer), _WANTED[owner]
    table = np.full((_USUAL_ITEMS, len(wanted) + 1), ABSENT)
    count, _ = scan(data, 0, owner, wanted, table)
    budget.spend(size=count * _ITEM_COST)
    if count > len(table):
        table = np.full((count, len(wanted) + 1), ABSENT)
        scan(data, 0, owner, wanted, table)
    return table[:count]


def _check_schema(footer: bytes, budget: Budget) -> None:
    def text(value: int) -> bytes:
        start, length = divmod(max(value, 0), 1 << LENGTH_BITS)
        return footer[start : start + length]

    names = _items(footer, _SCHEMA, budget)[:, 0]
    check_columns(len(names) // 3)  # a list takes three elements
    check_name(int((names % (1 << LENGTH_BITS)).max(initial=0)))
    for key, value, _ in _items(footer, _KEY_VALUES, budget).tolist():
        if text(key) == b"ARROW:schema":  # which pyarrow decodes on opening
            message = base64.b64decode(text(value), validate=True)
            charge_schema(message[8:] if message.startswith(b"\xff\xff\xff\xff") else message[4:], budget)


def _fixed_values(kind: pa.DataType) -> int:
    """How many values pyarrow makes up for a missing list of a fixed size."""
    kind = getattr(kind, "storage_type", kind)
    inner = sum(_fixed_values(kind.field(index).type) for index in range(kind.num_fields))
    return int(kind.list_size * max(inner, 1)) if pa.types.is_fixed_size_list(kind) else inner


class _Column(NamedTuple):
    """How a column can be read safely."""

    is_coded: bool
    """Whether it is read as a dictionary, which writes no repeat out."""
    longest_repeat: int
    """How long a value may be that is stored as a reference to another."""


def _charge_columns(
    body: Bytes, chunks: Integers, metadata: pq.FileMetaData, budget: Budget
) -> list[_Column]:
    schemas = list(map(metadata.schema.column, range(metadata.num_columns)))
    chunks = chunks[chunks[:, -1] < len(schemas)]
    if len(chunks) != len(schemas) * metadata.num_row_groups:
        raise LookupError
    pages = np.zeros(len(schemas), PAGES)
    pages["width"] = [schema.length for schema in schemas]
    size, values = add_up_pages(codes_of(body), chunks, pages, limits.DECODED_BYTES)
    budget.spend(size=size, values=values)
    texts = sum(schema.physical_type == "BYTE_ARRAY" for schema in schemas)
    room = min(_MOST_GROWTH * len(body), _MOST_WRITTEN_OUT) // max(texts, 1)
    return [_charge_column(schema, found, room, budget) for schema, found in zip(schemas, pages, strict=True)]


def _charge_column(schema: pq.ColumnSchema, pages: np.void, room: int, budget: Budget) -> _Column:
    """`room` is what its repeats may take if they are written out by choice."""
    check_name(len(schema.path.encode()))
    check_nesting(schema.max_definition_level // 2)
    if schema.physical_type != "BYTE_ARRAY":
        return _Column(False, 0)
    encodings, dictionaries = pages["encodings"], pages["dictionaries"]
    is_delta = encodings & (DELTA_LENGTH_BYTE_ARRAY | DELTA_BYTE_ARRAY)
    # Short repeats in a few rows are quicker to write out than to join as dictionaries.
    is_slight = pages["values"] <= _FEW_VALUES and pages["values"] * pages["longest"] <= room
    is_worth_coding = dictionaries and (schema.max_repetition_level or not is_slight)
    if is_worth_coding and not is_delta and schema.logical_type.type in ("STRING", "NONE"):
        return _Column(True, 0)
    longest_repeat = int(pages["longest"]) if dictionaries or encodings & DELTA_BYTE_ARRAY else 0
    if schema.max_repetition_level:
        budget.spend(size=longest_repeat * int(pages["values"]))  # one row can hold them all
    return _Column(False, longest_repeat)
