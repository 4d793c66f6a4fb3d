"""Arrow's stream and file formats."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import pyarrow as pa

from driftmon.readers.errors import CutShortError
from driftmon.readers.streams import read
from driftmon.readers.validation import validated

FILE_MAGIC = b"ARROW1"
MESSAGE_MARK = b"\xff\xff\xff\xff"
_JOINED_ROWS = 8192
_MOST_JOINED = 1024


@contextmanager
def opened(stream: pa.NativeFile) -> Iterator[pa.RecordBatchReader]:
    try:
        yield pa.ipc.open_stream(stream)
    except (OSError, pa.ArrowInvalid) as error:
        if str(error).startswith(("Expected to", "Tried reading schema", "IPC stream ended")):
            raise CutShortError("the Arrow stream is cut short") from None
        raise


def read_streams(source: pa.NativeFile) -> Iterator[pa.RecordBatch]:
    """A stream, and those that were written after it, as by `cat` or by a job that appends."""
    while True:
        with opened(source) as reader:
            yield from map(validated, reader)
        if read(source, len(MESSAGE_MARK)) != MESSAGE_MARK:
            return
        # Arrow takes a first message without its mark for one of an older version, and reads it alike.


def read_file(source: pa.NativeFile) -> Iterator[pa.RecordBatch]:
    size = source.size()
    if size < 2 * len(FILE_MAGIC) or source.read_at(len(FILE_MAGIC), size - len(FILE_MAGIC)) != FILE_MAGIC:
        raise CutShortError("the Arrow file is cut short: it has no footer")
    file = pa.ipc.open_file(source)
    return (validated(file.get_batch(index)) for index in range(file.num_record_batches))


def joined(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Runs of small batches as one, because each batch has a fixed cost further on."""
    run: list[pa.RecordBatch] = []
    rows = 0
    for batch in batches:
        rows += len(batch)
        if run and (
            rows > _JOINED_ROWS or len(run) >= _MOST_JOINED or not batch.schema.equals(run[0].schema)
        ):
            yield from _join(run)
            run, rows = [], len(batch)
        run.append(batch)
        if rows >= _JOINED_ROWS:
            yield from _join(run)
            run, rows = [], 0
    yield from _join(run)


def _join(run: list[pa.RecordBatch]) -> list[pa.RecordBatch]:
    try:
        return [pa.concat_batches(run)] if len(run) > 1 and run[0].num_columns else run
    except pa.ArrowException:  # such as dictionaries that together outgrow their indices
        return run
