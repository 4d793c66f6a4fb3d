"""Reading files one after another, while other threads decode the next ones."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, groupby, islice

from driftmon.readers import signatures
from driftmon.readers.ahead import jobs_ahead, run_ahead
from driftmon.readers.file_reader import FileReader
from driftmon.readers.files import DataFile

# A larger file keeps every core busy by itself.
_MOST_BYTES_AHEAD = 16 << 20
_MOST_DECODED_AHEAD = 256 << 20
"""By all threads together."""
_TINY_BYTES = 128 << 10
_FILES_TOGETHER = 24
_MOST_RUNS_SKIPPED = 16


def in_turn(readers: Iterable[FileReader], most: int | None = None) -> Iterator[FileReader]:
    """Each is prepared to be read whole, or up to `records_end(0, most)`."""
    forecast, backoff = _Forecast(), _Backoff()
    jobs = (partial(_prepared, run, most, forecast.is_small(run), backoff) for run in _in_runs(readers))
    for reader in chain.from_iterable(run_ahead(jobs)):
        yield reader
        forecast.learn(reader)


def _prepared(
    run: Sequence[FileReader], most: int | None, may_decode: bool, backoff: "_Backoff"
) -> Sequence[FileReader]:
    left = run
    if len(run) > 1 and backoff.allows():
        left = FileReader.prepare_together(run, most)
        backoff.note(has_paid=2 * len(left) < len(run))
    for reader in left:
        reader.prepare(most, may_decode)
    return run


def _in_runs(readers: Iterable[FileReader]) -> Iterator[list[FileReader]]:
    """Tiny text files that follow each other, and any other file alone. So is the first: it settles types."""
    readers = iter(readers)
    yield from ([first] for first in islice(readers, 1))
    for is_tiny, group in groupby(readers, lambda reader: _is_tiny_text(reader.file)):
        while run := list(islice(group, _FILES_TOGETHER if is_tiny else 1)):
            yield run


def _is_tiny_text(file: DataFile) -> bool:
    # An object store's files are better fetched side by side.
    is_tiny = file.filesystem is None and 0 < (file.size or 0) <= _TINY_BYTES
    return is_tiny and signatures.is_named_as_text(file.path)


class _Backoff:
    """Files that cannot be parsed together are mostly followed by more. A race only costs an attempt."""

    def __init__(self) -> None:
        self._pause = self._left = 0

    def allows(self) -> bool:
        self._left -= 1
        return self._left < 0

    def note(self, has_paid: bool) -> None:
        self._left = 0 if has_paid else self._pause
        self._pause = 0 if has_paid else min(3 * self._pause + 2, _MOST_RUNS_SKIPPED)


class _Forecast:
    """Compressed data may grow a thousandfold. Only earlier files of about the same size tell how much."""

    def __init__(self) -> None:
        self._largest = 0
        self._growth = 1.0

    def learn(self, reader: FileReader) -> None:
        if (size := reader.file.size) and size <= _MOST_BYTES_AHEAD and reader.decoded_bytes:
            self._largest = max(self._largest, size)
            self._growth = max(self._growth, reader.decoded_bytes / size)

    def is_small(self, run: Sequence[FileReader]) -> bool:
        share = _MOST_DECODED_AHEAD / jobs_ahead() / len(run)
        size = max(reader.file.size or 0 for reader in run)
        return 0 < size <= min(_MOST_BYTES_AHEAD, 2 * self._largest, share / self._growth)
