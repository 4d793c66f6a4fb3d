"""Parquet from anyone.

The footer's sizes bind nobody: pyarrow allocates what each page's own header claims. So the page headers
are read here first, and charged to the budget before anything is decompressed.
"""

import base64
import re
import struct
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from driftmon import limits
from driftmon.errors import InputError, LimitError
from driftmon.readers import parquet
from driftmon.readers.budget import Budget, check_name, check_nesting
from driftmon.readers.expansion import charge_expansion
from driftmon.readers.untrusted_arrow import charge_schema

# From parquet.thrift: the fields of PageHeader and of the headers within it, and two encodings.
_UNCOMPRESSED_SIZE, _COMPRESSED_SIZE, _DATA_PAGE, _DICTIONARY_PAGE, _DATA_PAGE_V2 = 2, 3, 5, 7, 8
_VALUE_COUNT, _ENCODING, _ENCODING_V2 = 1, 2, 4
_DELTA_LENGTH_BYTE_ARRAY, _DELTA_BYTE_ARRAY = 6, 7
# From Thrift's compact protocol: the types that page headers use.
_BOOLEANS, _INTEGERS, _BINARY, _STRUCT = (1, 2), (4, 5, 6), 8, 12

_MOST_FOOTER_BYTES = 8 << 20
_PAGE_COST = 4096
_MOST_BATCH_ROWS = 1 << 17
# pyarrow reads this far past a column chunk if the footer says that an old Java writer made it.
_OLD_WRITER_SLACK = 100

Fields = dict[int, Any]


def read_parquet(body: bytes | bytearray, budget: Budget) -> Iterator[pa.RecordBatch]:
    source = pa.BufferReader(body)
    try:
        _check_footer(body, budget)
        metadata = parquet.read_metadata(source)
        counts = [metadata.row_group(index).num_rows for index in range(metadata.num_row_groups)]
        budget.spend(rows=sum(map(abs, counts)))
        columns = [_Column(body, metadata, index, budget) for index in range(metadata.num_columns)]
    except (IndexError, KeyError, TypeError, struct.error):
        raise InputError("the Parquet file is damaged") from None
    file = parquet.open_file(
        source, metadata, [index for index, column in enumerate(columns) if column.is_coded]
    )
    budget.spend(values=sum(map(abs, counts)) * sum(map(_fixed_values, file.schema_arrow.types)))
    # Each value of a prefix-coded column can be as long as its page, so take few of those at a time.
    longest_row = sum(column.longest_value for column in columns)
    rows = min(max(limits.DECODED_BYTES // 2 // max(longest_row, 1), 1), _MOST_BATCH_ROWS)
    for batch in parquet.read_batches(file, rows):
        budget.spend(size=_PAGE_COST + (batch.get_total_buffer_size() if longest_row else 0))
        yield charge_expansion(batch, limits.DECODED_BYTES, budget)


def _check_footer(body: bytes | bytearray, budget: Budget) -> None:
    if not body.startswith(parquet.MAGIC):
        raise InputError("this is not a Parquet file")
    if not body.endswith(parquet.MAGIC):
        return
    (size,) = struct.unpack("<I", body[-8:-4])
    if len(body) > size > _MOST_FOOTER_BYTES:
        raise LimitError(
            f"the Parquet footer is larger than {_MOST_FOOTER_BYTES >> 20} MiB; send it in parts"
        )
    # The footer may carry an Arrow schema, which pyarrow decodes on opening.
    for key in re.compile(b"ARROW:schema").finditer(body, max(len(body) - size - 8, 0)):
        thrift = _Thrift(body, key.end() + 1)
        length = thrift.unsigned()
        budget.spend(size=length + _PAGE_COST)
        message = base64.b64decode(body[thrift.position : thrift.position + length], validate=True)
        charge_schema(message[8:] if message.startswith(b"\xff\xff\xff\xff") else message[4:], budget)


def _fixed_values(kind: pa.DataType) -> int:
    """How many values pyarrow makes up for a missing list of a fixed size."""
    kind = getattr(kind, "storage_type", kind)
    inner = sum(_fixed_values(kind.field(index).type) for index in range(kind.num_fields))
    return int(kind.list_size * max(inner, 1)) if pa.types.is_fixed_size_list(kind) else inner


class _Column:
    """Charges a column's pages, and works out how it can be read safely."""

    def __init__(
        self, body: bytes | bytearray, metadata: pq.FileMetaData, index: int, budget: Budget
    ) -> None:
        self._schema = metadata.schema.column(index)
        self._budget = budget
        self._longest_page = self._values = 0
        self._encodings: set[int] = set()
        self._has_dictionary = False
        check_name(len(self._schema.path.encode()))
        check_nesting(self._schema.max_definition_level // 2)
        for group in range(metadata.num_row_groups):
            self._charge_chunk(body, metadata.row_group(group).column(index))
        is_bytes = self._schema.physical_type == "BYTE_ARRAY"
        is_delta = bool(self._encodings & {_DELTA_LENGTH_BYTE_ARRAY, _DELTA_BYTE_ARRAY})
        is_decimal = self._schema.logical_type.type == "DECIMAL"
        self.is_coded = is_bytes and self._has_dictionary and not is_delta and not is_decimal
        can_repeat = (
            is_bytes and not self.is_coded and (self._has_dictionary or _DELTA_BYTE_ARRAY in self._encodings)
        )
        self.longest_value = self._longest_page if can_repeat else 0
        if self._schema.max_repetition_level:
            budget.spend(size=self.longest_value * self._values)  # one row can hold them all

    def _charge_chunk(self, body: bytes | bytearray, chunk: pq.ColumnChunkMetaData) -> None:
        position = chunk.data_page_offset
        if chunk.has_dictionary_page and 0 < chunk.dictionary_page_offset < position:
            position = chunk.dictionary_page_offset
        end, values = position + chunk.total_compressed_size + _OLD_WRITER_SLACK, 0
        self._budget.spend(size=_PAGE_COST // 4)
        while values < chunk.num_values and 0 <= position < end:
            thrift = _Thrift(body, position)
            header = thrift.struct()
            values += self._charge_page(header)
            position = thrift.position + header[_COMPRESSED_SIZE]

    def _charge_page(self, header: Fields) -> int:
        """Returns the number of values, which a dictionary page has none of."""
        pages = [header[field] for field in (_DATA_PAGE, _DATA_PAGE_V2, _DICTIONARY_PAGE) if field in header]
        count, size = sum(page[_VALUE_COUNT] for page in pages), header[_UNCOMPRESSED_SIZE]
        own_header = {0: _DATA_PAGE, 2: _DICTIONARY_PAGE, 3: _DATA_PAGE_V2}.get(header[1])
        if (
            min(count, size, header[_COMPRESSED_SIZE]) < 0
            or len(pages) > 1
            or (pages and own_header not in header)
        ):
            raise KeyError
        size = max(size, header[_COMPRESSED_SIZE])
        self._budget.spend(size=max(size, count * self._schema.length) + _PAGE_COST, values=count)
        self._longest_page = max(self._longest_page, size)
        if _DICTIONARY_PAGE in header or not pages:
            self._has_dictionary |= bool(pages)
            return 0
        self._encodings.add(pages[0][_ENCODING if _DATA_PAGE in header else _ENCODING_V2])
        self._values += count
        return int(count)


class _Thrift:
    """As much of the compact protocol as page headers need."""

    def __init__(self, data: bytes | bytearray, position: int) -> None:
        self._data = data
        self.position = position

    def unsigned(self) -> int:
        number = 0
        for shift in range(0, 70, 7):
            byte = self._byte()
            number |= (byte & 0x7F) << shift
            if byte < 0x80:
                return number
        raise IndexError

    def struct(self, depth: int = 0) -> Fields:
        fields: Fields = {}
        field = 0
        while tag := self._byte():
            field = field + (tag >> 4) if tag >> 4 else self._signed()
            kind = tag & 0x0F
            if field in fields or not 0 < field < 32 or depth > 2:
                raise KeyError
            if kind in _INTEGERS:
                fields[field] = self._signed()
            elif kind == _STRUCT:
                fields[field] = self.struct(depth + 1)
            elif kind == _BINARY or kind in _BOOLEANS:
                length = self.unsigned() if kind == _BINARY else 0
                self.position += length
                fields[field] = None
            else:
                raise KeyError
        return fields

    def _signed(self) -> int:
        number = self.unsigned()
        return (number >> 1) ^ -(number & 1)

    def _byte(self) -> int:
        self.position += 1
        return self._data[self.position - 1]
