"""Arrow's stream and file formats."""

from collections.abc import Callable, Iterable, Iterator

import pyarrow as pa

from driftmon.errors import InputError
from driftmon.readers import arrays
from driftmon.readers.errors import CutShortError

FILE_MAGIC = b"ARROW1"
_SMALL_BATCH_ROWS = 4096
_MOST_JOINED = 1024


def read_stream(
    stream: pa.NativeFile, admit: Callable[[pa.RecordBatch], pa.RecordBatch] = lambda batch: batch
) -> Iterator[pa.RecordBatch]:
    try:
        yield from _joined(_validated(admit(batch)) for batch in pa.ipc.open_stream(stream))
    except (OSError, pa.ArrowInvalid) as error:
        if str(error).startswith(("Expected to", "Tried reading schema", "IPC stream ended")):
            raise CutShortError("the Arrow stream is cut short") from None
        raise


def read_file(source: pa.NativeFile) -> Iterator[pa.RecordBatch]:
    size = source.size()
    if size < 2 * len(FILE_MAGIC) or source.read_at(len(FILE_MAGIC), size - len(FILE_MAGIC)) != FILE_MAGIC:
        raise CutShortError("the Arrow file is cut short: it has no footer")
    file = pa.ipc.open_file(source)
    return _joined(_validated(file.get_batch(index)) for index in range(file.num_record_batches))


def _validated(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Kernels trust offsets and dictionary indices, which Arrow's reader does not check."""
    try:
        batch.validate(full=True)
    except pa.ArrowException as error:
        raise InputError(f"the Arrow data is damaged: {str(error)[:300]}") from None
    return batch


def _joined(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Runs of small batches as one, because each batch has a fixed cost further on."""
    run: list[pa.RecordBatch] = []
    rows = 0
    for batch in batches:
        run.append(batch)
        rows += len(batch)
        if rows >= _SMALL_BATCH_ROWS or len(run) >= _MOST_JOINED:
            yield from _join(run)
            run, rows = [], 0
    yield from _join(run)


def _join(run: list[pa.RecordBatch]) -> list[pa.RecordBatch]:
    if len(run) > 1 and len(run[-1]) >= _SMALL_BATCH_ROWS:
        return [*_join(run[:-1]), run[-1]]
    try:
        return (
            [arrays.single_batch(pa.Table.from_batches(run))] if len(run) > 1 and run[0].num_columns else run
        )
    except pa.ArrowException:
        return run
