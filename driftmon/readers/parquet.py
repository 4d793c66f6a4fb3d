"""Parquet, some megabytes at a time.

Nothing here may ask pyarrow for a column chunk's metadata: if that is damaged, pyarrow aborts the process.
"""

import math
from collections.abc import Callable, Iterator, Sequence

import pyarrow as pa
import pyarrow.parquet as pq

from driftmon import limits
from driftmon.readers.ahead import one_ahead
from driftmon.readers.budget import check_columns
from driftmon.readers.errors import CutShortError
from driftmon.readers.validation import validated

MAGIC = b"PAR1"
MOST_BATCH_ROWS = 1 << 17
_BATCH_BYTES = 32 << 20
# What passes through a buffer is copied twice, but each read of an object store is a request.
_BUFFER_BYTES = {pa.BufferReader: 0, pa.OSFile: 1 << 12}
_STORE_BUFFER_BYTES = 1 << 18
_PROBE_ROWS = 4096
_BYTES_WORTH_PROBING = 8 << 20
_VALUES_WORTH_THREADS = 1 << 19
_TEXT_TYPES = (pa.string().id, pa.large_string().id)

Repeats = dict[str, bool]
"""By text column, whether earlier files had it repeat enough to be cheaper as a dictionary."""


def require_footer(source: pa.NativeFile) -> None:
    size = source.size()
    if size < 3 * len(MAGIC) or source.read_at(len(MAGIC), size - len(MAGIC)) != MAGIC:
        raise CutShortError("the Parquet file is cut short: it has no footer")


def open_file(
    source: pa.NativeFile, metadata: pq.FileMetaData | None = None, coded: Sequence[int | str] = ()
) -> pq.ParquetFile:
    file = pq.ParquetFile(
        source,
        metadata=metadata,
        read_dictionary=coded,
        buffer_size=_BUFFER_BYTES.get(type(source), _STORE_BUFFER_BYTES),
        pre_buffer=False,
        # As nanoseconds, Spark's old timestamps silently wrap around outside 1677 to 2262.
        coerce_int96_timestamp_unit="us",
    )
    check_columns(file.metadata.num_columns)
    return file


def read_group(
    file: pq.ParquetFile, group: int, rows: int, names: list[str] | None = None
) -> Iterator[pa.RecordBatch]:
    """Given several row groups at once, pyarrow holds on to memory and cannot join nested dictionaries."""
    return map(validated, file.iter_batches(rows, [group], names, use_threads=_is_large(file.metadata)))


def _is_large(metadata: pq.FileMetaData) -> bool:
    return bool(metadata.num_rows * metadata.num_columns >= _VALUES_WORTH_THREADS)


def read_file(
    source: pa.NativeFile, is_needed: Callable[[str], bool], repeats: Repeats
) -> Iterator[pa.RecordBatch]:
    require_footer(source)
    plain = open_file(source)
    batches = _read_groups(source, plain, is_needed, repeats)
    return one_ahead(batches) if _is_large(plain.metadata) else batches


def _read_groups(
    source: pa.NativeFile, plain: pq.ParquetFile, is_needed: Callable[[str], bool], repeats: Repeats
) -> Iterator[pa.RecordBatch]:
    metadata = plain.metadata
    if not metadata.num_row_groups:
        return
    schema, first = plain.schema_arrow, metadata.row_group(0)
    stored = schema.names
    needed = [
        (name, kind)
        for name, kind in zip(stored, schema.types, strict=True)
        if is_needed(name) or kind.num_fields
    ]
    # pyarrow takes a dot in a name for a path, and cannot pick one of two columns with the same name.
    can_pick = len(set(stored)) == len(stored) and "." not in "".join(stored)
    names = [name for name, _ in needed] if can_pick and len(needed) < len(stored) else None
    texts = [name for name, kind in needed if kind.id in _TEXT_TYPES and can_pick]
    repetitive, text_bytes = _probe(plain, texts, repeats)
    row_bytes = max(first.total_byte_size // max(first.num_rows, 1), 8 * metadata.num_columns, text_bytes, 1)
    rows = _batch_rows(first.num_rows, row_bytes)
    file = open_file(source, metadata, repetitive) if repetitive else plain
    for group in range(metadata.num_row_groups):
        done = 0
        try:
            for batch in read_group(file, group, rows, names):
                if not (group or done):
                    _note_repeats(batch, repetitive, repeats)
                done += len(batch)
                yield batch
        except OSError as error:
            if file is plain or "Not yet implemented" not in str(error):
                raise
            # Some encodings cannot be read as a dictionary.
            file = plain
            for batch in read_group(file, group, rows, names):
                yield batch.slice(min(done, len(batch)))
                done = max(done - len(batch), 0)


def _batch_rows(group_rows: int, row_bytes: int) -> int:
    rows = max(_BATCH_BYTES // row_bytes, 64)
    if rows < group_rows:  # Even batches: a short last one would cost nearly as much as the others.
        rows = math.ceil(group_rows / round(group_rows / rows))
    return min(rows, MOST_BATCH_ROWS)


def _probe(file: pq.ParquetFile, texts: list[str], repeats: Repeats) -> tuple[list[str], int]:
    """The text columns to read as dictionaries, and a row's bytes in the others."""
    first = file.metadata.row_group(0)
    if not texts or first.num_rows <= _PROBE_ROWS:
        return [], 0
    is_small = first.total_byte_size * file.metadata.num_row_groups <= _BYTES_WORTH_PROBING
    if is_small and first.num_rows <= 8 * _PROBE_ROWS:  # Looking would cost more than a wrong guess.
        return texts, 0
    # A wrong guess that text repeats costs a copy of its row group's values for each batch.
    groups = map(file.metadata.row_group, range(file.metadata.num_row_groups))
    may_guess = all(group.total_byte_size <= _BATCH_BYTES for group in groups)
    doubtful = [name for name in texts if not (may_guess and repeats.get(name))]
    batch = next(read_group(file, 0, _PROBE_ROWS, doubtful), None) if doubtful else None
    if batch is None:
        return texts, 0
    rows = min(first.num_rows, MOST_BATCH_ROWS)
    diverse = [
        name
        for name in doubtful
        if not _will_repeat(batch[name], rows, may_guess=may_guess and name not in repeats)
    ]
    return [name for name in texts if name not in diverse], batch.select(diverse).nbytes // _PROBE_ROWS


def _will_repeat(sample: pa.Array, rows: int, may_guess: bool) -> bool:
    present = sample.drop_null()
    distinct = len(present.unique())
    if 2 * distinct < len(sample):
        return True
    # Among n draws from k values, about n^2 / 2k are repeats. A quarter of the rows is few enough for k.
    return may_guess and (len(present) - distinct) * rows > 2 * len(present) ** 2


def _note_repeats(batch: pa.RecordBatch, coded: list[str], repeats: Repeats) -> None:
    if len(repeats) > 2 * limits.COLUMNS:
        repeats.clear()
    for name in coded:
        if isinstance(column := batch[name], pa.DictionaryArray):
            repeats[name] = 2 * len(column.dictionary) < len(column)
