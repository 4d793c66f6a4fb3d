"""Parquet, a few megabytes at a time."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import repeat, takewhile

import pyarrow as pa
import pyarrow.parquet as pq

from driftmon.readers.budget import check_columns
from driftmon.readers.errors import CutShortError
from driftmon.readers.streams import run_ahead

MAGIC = b"PAR1"
_BATCH_BYTES = 16 << 20
_MOST_BATCH_ROWS = 1 << 17
_BUFFER_BYTES = 1 << 20
# Stored in fewer bytes a value than this, text is mostly repeats and is cheaper to keep as a dictionary.
_CODED_BYTES = 4
_DICTIONARY_ENCODINGS = {"PLAIN", "PLAIN_DICTIONARY", "RLE", "RLE_DICTIONARY", "BIT_PACKED"}


def read_metadata(source: pa.NativeFile) -> pq.FileMetaData:
    size = source.size()
    if size < 3 * len(MAGIC) or source.read_at(len(MAGIC), size - len(MAGIC)) != MAGIC:
        raise CutShortError("the Parquet file is cut short: it has no footer")
    metadata = pq.read_metadata(source)
    check_columns(metadata.num_columns)
    return metadata


def open_file(source: pa.NativeFile, metadata: pq.FileMetaData, coded: list[int]) -> pq.ParquetFile:
    # As nanoseconds, Spark's old timestamps silently wrap around outside 1677 to 2262.
    return pq.ParquetFile(
        source,
        metadata=metadata,
        read_dictionary=coded,
        buffer_size=_BUFFER_BYTES,
        pre_buffer=False,
        coerce_int96_timestamp_unit="us",
    )


def read_file(source: pa.NativeFile, is_needed: Callable[[str], bool]) -> Iterator[pa.RecordBatch]:
    metadata = read_metadata(source)
    if not metadata.num_row_groups:
        return
    groups = list(map(metadata.row_group, range(metadata.num_row_groups)))
    file = open_file(
        source, metadata, [index for index in range(metadata.num_columns) if _is_coded(groups, index)]
    )
    fields = list(file.schema_arrow)
    names = [field.name for field in fields if field.type.num_fields or is_needed(field.name)]
    # pyarrow takes a dot in a name for a path, and cannot pick one of two columns with the same name.
    can_pick = len(names) < len(fields) == len(set(file.schema_arrow.names)) and not any(
        "." in name for name in names
    )
    row_bytes = max(groups[0].total_byte_size // max(groups[0].num_rows, 1), 8 * metadata.num_columns, 1)
    rows = min(max(_BATCH_BYTES // row_bytes, 64), _MOST_BATCH_ROWS)
    batches = read_batches(file, rows, names if can_pick else None)
    ahead = run_ahead(repeat(partial(next, batches, None)), threads=1)
    yield from takewhile(lambda batch: batch is not None, ahead)


def read_batches(file: pq.ParquetFile, rows: int, names: list[str] | None = None) -> Iterator[pa.RecordBatch]:
    # One row group at a time: given many, pyarrow holds on to memory, and cannot join nested dictionaries.
    for group in range(file.num_row_groups):
        for batch in file.iter_batches(rows, [group], names):
            batch.validate(full=True)
            yield batch


def _is_coded(groups: list[pq.RowGroupMetaData], index: int) -> bool:
    first = groups[0].column(index)
    if first.physical_type != "BYTE_ARRAY" or first.total_uncompressed_size > _CODED_BYTES * first.num_values:
        return False
    return "." not in first.path_in_schema and all(
        set(group.column(index).encodings) <= _DICTIONARY_ENCODINGS for group in groups
    )
