"""Parquet from anyone.

The footer's sizes bind nobody: pyarrow allocates what each page's own header claims. So the footer and the
page headers are read here first, and charged to the budget before anything is decompressed.
"""

import base64
import struct
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.parquet as pq

from driftmon import limits
from driftmon.errors import InputError, LimitError
from driftmon.readers import parquet
from driftmon.readers.budget import Budget, check_columns, check_name, check_nesting
from driftmon.readers.expansion import charge_expansion
from driftmon.readers.media import Bytes
from driftmon.readers.thrift import BINARY, INT32, INT64, LIST, STRUCT, Struct, field, read_struct
from driftmon.readers.untrusted_arrow import charge_schema

# The fields of parquet.thrift's structs, one struct a line.
_SCHEMA, _ROW_GROUPS, _KEY_VALUES = field(2, LIST), field(4, LIST), field(5, LIST)
_ELEMENT_NAME = field(4, BINARY)
_KEY, _VALUE = field(1, BINARY), field(2, BINARY)
_CHUNKS, _ROWS = field(1, LIST), field(3, INT64)
_CHUNK_METADATA = field(3, STRUCT)
_CHUNK_VALUES, _CHUNK_SIZE, _DATA_OFFSET, _DICTIONARY_OFFSET = (
    field(5, INT64),
    field(7, INT64),
    field(9, INT64),
    field(11, INT64),
)
_PAGE_TYPE, _FULL_SIZE, _STORED_SIZE = field(1, INT32), field(2, INT32), field(3, INT32)
_PAGE_VALUES = field(1, INT32)

# By type of page: the header within its header, and that one's encoding.
_PAGES = {
    0: (field(5, STRUCT), field(2, INT32)),
    2: (field(7, STRUCT), field(2, INT32)),
    3: (field(8, STRUCT), field(4, INT32)),
}
_DICTIONARY_PAGE = 2
_DELTA_LENGTH_BYTE_ARRAY, _DELTA_BYTE_ARRAY = 6, 7

_MOST_FOOTER_BYTES = 8 << 20
_PAGE_COST = 4096
# pyarrow reads this far past a column chunk if the footer says that an old Java writer made it.
_OLD_WRITER_SLACK = 100


def read_parquet(body: Bytes, budget: Budget) -> Iterator[pa.RecordBatch]:
    if body[: len(parquet.MAGIC)] != parquet.MAGIC:
        raise InputError("this is not a Parquet file")
    source = pa.BufferReader(body)
    parquet.require_footer(source)
    try:
        groups = _read_footer(body, budget)[_ROW_GROUPS]
        rows = sum(abs(group[_ROWS]) for group in groups)
        budget.spend(rows=rows, size=len(groups) * _PAGE_COST)
        metadata = parquet.read_metadata(source)
        columns = [_Column(metadata.schema.column(index), budget) for index in range(metadata.num_columns)]
        for index, column in enumerate(columns):
            column.charge(body, [group[_CHUNKS][index][_CHUNK_METADATA] for group in groups])
    except (LookupError, TypeError, AttributeError, struct.error):
        raise InputError("the Parquet file is damaged") from None
    file = parquet.open_file(
        source, metadata, [index for index, column in enumerate(columns) if column.is_coded]
    )
    budget.spend(values=rows * sum(map(_fixed_values, file.schema_arrow.types)))
    # Each value of a prefix-coded column can be as long as its page, so take few of those at a time.
    longest_row = sum(column.longest_repeat for column in columns)
    batch_rows = min(max(limits.DECODED_BYTES // 2 // max(longest_row, 1), 1), parquet.MOST_BATCH_ROWS)
    for group in range(metadata.num_row_groups):
        for batch in parquet.read_group(file, group, batch_rows):
            budget.spend(size=_PAGE_COST + (batch.get_total_buffer_size() if longest_row else 0))
            yield charge_expansion(batch, limits.DECODED_BYTES, budget)


def _read_footer(body: Bytes, budget: Budget) -> Struct:
    (size,) = struct.unpack("<I", body[-8:-4])
    if size > len(body) - 8:
        raise LookupError
    if size > _MOST_FOOTER_BYTES:
        raise LimitError(
            f"the Parquet footer is larger than {_MOST_FOOTER_BYTES >> 20} MiB; send it in parts"
        )
    footer, _ = read_struct(bytes(body[-8 - size :]), 0)
    check_columns(len(footer[_SCHEMA]) // 3)  # a list takes three elements
    for element in footer[_SCHEMA]:
        check_name(len(element[_ELEMENT_NAME]))
    for entry in footer.get(_KEY_VALUES, ()):
        if entry[_KEY] == b"ARROW:schema":  # which pyarrow decodes on opening
            message = base64.b64decode(entry[_VALUE], validate=True)
            charge_schema(message[8:] if message.startswith(b"\xff\xff\xff\xff") else message[4:], budget)
    return footer


def _fixed_values(kind: pa.DataType) -> int:
    """How many values pyarrow makes up for a missing list of a fixed size."""
    kind = getattr(kind, "storage_type", kind)
    inner = sum(_fixed_values(kind.field(index).type) for index in range(kind.num_fields))
    return int(kind.list_size * max(inner, 1)) if pa.types.is_fixed_size_list(kind) else inner


class _Column:
    """Charges a column's pages, and works out how it can be read safely."""

    def __init__(self, schema: pq.ColumnSchema, budget: Budget) -> None:
        check_name(len(schema.path.encode()))
        check_nesting(schema.max_definition_level // 2)
        self._schema = schema
        self._budget = budget
        self._longest_page = self._values = 0
        self._encodings: set[int] = set()
        self._has_dictionary = False

    def charge(self, body: Bytes, chunks: list[Struct]) -> None:
        for chunk in chunks:
            self._charge_chunk(body, chunk)
        if self._schema.max_repetition_level:
            self._budget.spend(size=self.longest_repeat * self._values)  # one row can hold them all

    @property
    def is_coded(self) -> bool:
        """Whether it is read as a dictionary, which writes no repeat out."""
        is_delta = self._encodings & {_DELTA_LENGTH_BYTE_ARRAY, _DELTA_BYTE_ARRAY}
        is_text = self._schema.physical_type == "BYTE_ARRAY" and self._schema.logical_type.type in (
            "STRING",
            "NONE",
        )
        return is_text and self._has_dictionary and not is_delta

    @property
    def longest_repeat(self) -> int:
        """How long a value may be that is stored as a reference to another."""
        has_repeats = self._has_dictionary or _DELTA_BYTE_ARRAY in self._encodings
        is_written_out = self._schema.physical_type == "BYTE_ARRAY" and not self.is_coded
        return self._longest_page if has_repeats and is_written_out else 0

    def _charge_chunk(self, body: Bytes, chunk: Struct) -> None:
        position = chunk[_DATA_OFFSET]
        if 0 < chunk.get(_DICTIONARY_OFFSET, 0) < position:
            position = chunk[_DICTIONARY_OFFSET]
        end = position + chunk[_CHUNK_SIZE] + _OLD_WRITER_SLACK
        all_values = self._values + chunk[_CHUNK_VALUES]
        while self._values < all_values and 0 <= position < end:
            header, page = read_struct(body, position)
            self._charge_page(header)
            self._budget.spend(size=page - position)
            position = page + header[_STORED_SIZE]

    def _charge_page(self, header: Struct) -> None:
        inner, encoding = _PAGES[header[_PAGE_TYPE]]
        count, sizes = header[inner][_PAGE_VALUES], (header[_FULL_SIZE], header[_STORED_SIZE])
        if min(sizes) < 0 or not 0 <= header[inner][encoding] < 64:
            raise LookupError
        self._budget.spend(size=max(*sizes, count * self._schema.length) + _PAGE_COST, values=count)
        self._longest_page = max(self._longest_page, *sizes)
        if header[_PAGE_TYPE] == _DICTIONARY_PAGE:
            self._has_dictionary = True
        else:
            self._encodings.add(header[inner][encoding])
            self._values += count
