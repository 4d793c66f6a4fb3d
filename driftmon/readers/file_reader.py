"""Reading one file, and decoding the next ones meanwhile."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice, tee
from typing import NamedTuple, Self

from driftmon.errors import InputError
from driftmon.readers import streams
from driftmon.readers.ahead import emptying, jobs_ahead, run_ahead
from driftmon.readers.conversion import Conversion
from driftmon.readers.decoding import Decoder
from driftmon.readers.errors import AmbiguousError, as_input_errors
from driftmon.readers.files import DataFile
from driftmon.readers.memory import Memory, Reading
from driftmon.readers.roles import Roles
from driftmon.readers.rows import Piece, Rows

# A pipe cannot be read twice, so this many of its pieces are held while looking for a telling row.
_MOST_HELD_PIECES = 64
# A larger file keeps every core busy by itself.
_MOST_BYTES_AHEAD = 16 << 20
_PIECES_AHEAD = 2
_MOST_DECODED_AHEAD = 256 << 20
"""By all threads together."""


class _Begun(NamedTuple):
    end: int | None
    readings: Mapping[str, Reading]
    """What had been settled when decoding began."""
    conversion: Conversion
    pieces: Iterator[Piece]


class FileReader:
    """`Reader.open` makes one. Raises nothing but `InputError`."""

    def __init__(
        self, file: DataFile, roles: Roles, memory: Memory, decoder: Decoder, optional: Container[str]
    ) -> None:
        self.file = file
        self._new_conversion = partial(Conversion, roles, memory, is_file=True, optional=optional)
        self._memory = memory
        self._decoder = decoder
        self._fetched: streams.Fetched | None = None
        self._begun: _Begun | None = None
        self._ends: dict[tuple[int, int], int | None] = {}
        self.decoded_bytes = 0
        """Of the rows that have been handed out."""

    @property
    def fetched(self) -> streams.Fetched | None:
        """None for a pipe."""
        if self._fetched is None and self.file.size is not None:
            self._fetched = streams.fetch(self.file)
        return self._fetched

    def rows(
        self, start: int = 0, end: int | None = None, siblings: Sequence[DataFile] = ()
    ) -> Iterator[Rows]:
        """All rows, or the records between two offsets of a line-based file, once decompressed.

        What this file leaves ambiguous, its `siblings` may tell.
        """
        file, begun, self._begun = self.file, self._begun, None
        source = f"{file.name} (counting lines from byte {start})" if start else file.name
        with as_input_errors(source):
            if start or begun is None or begun.end != end or begun.readings is not self._memory.readings:
                begun = self._begin(source, start, end)
            conversion, pieces = begun.conversion, begun.pieces
            while (piece := next(pieces, None)) is not None:
                self.decoded_bytes += piece.batch.get_total_buffer_size()
                if not len(piece.batch):
                    continue
                try:
                    rows = conversion.convert_in_parts(piece, file.partition)
                except AmbiguousError:
                    held: Iterable[Piece] = ()
                    if file.size is None:
                        pieces, ahead = tee(pieces)
                        held = islice(ahead, _MOST_HELD_PIECES)
                    elsewhere = partial(self._readable_pieces, [file, *siblings])
                    rows = conversion.convert_after_looking(piece, held, file.partition, elsewhere)
                conversion.settle()
                yield from rows
            conversion.finish()

    def records_end(self, start: int, most: int) -> int | None:
        """The offset past the last whole record within about `most` bytes of `start`.

        None unless the file is uncompressed UTF-8 CSV or JSON Lines, which can be read as they grow.
        """
        if (start, most) not in self._ends:
            with as_input_errors(self.file.name):
                conversion = self._new_conversion(self.file.name)
                self._ends[start, most] = self._decoder.records_end(
                    self.file, self.fetched, conversion, start, most
                )
        return self._ends[start, most]

    def prepare(self, most: int | None, may_decode: bool) -> Self:
        """Settles nothing, and leaves any fault to be met again in its turn."""
        with suppress(InputError), as_input_errors():
            end = None if most is None else self.records_end(0, most)
            if self.fetched and may_decode:
                begun = self._begin(self.file.name, 0, end)
                first = list(islice(begun.pieces, _PIECES_AHEAD))
                self._begun = begun._replace(pieces=chain(emptying(first), begun.pieces))
        return self

    def _begin(self, source: str, start: int, end: int | None) -> _Begun:
        # The pieces must not refer to this object, or their file and threads would outlive it.
        readings, conversion = self._memory.readings, self._new_conversion(source)
        pieces = self._decoder.file(self.file, self.fetched, conversion, start, end)
        return _Begun(end, readings, conversion, pieces)

    def _readable_pieces(self, files: Sequence[DataFile], scout: Conversion) -> Iterator[Piece]:
        for file in files:
            if file.size is not None:
                with suppress(InputError), as_input_errors():
                    yield from self._decoder.file(file, None, scout)


def in_turn(readers: Iterable[FileReader], most: int | None = None) -> Iterator[FileReader]:
    """While the caller reads one, other threads decode the next: whole, or up to `records_end(0, most)`."""
    forecast = _Forecast()
    jobs = (partial(reader.prepare, most, forecast.is_small(reader.file)) for reader in readers)
    for reader in run_ahead(jobs):
        yield reader
        forecast.learn(reader)


class _Forecast:
    """Compressed data may grow a thousandfold. Only earlier files of about the same size tell how much."""

    def __init__(self) -> None:
        self._largest = 0
        self._growth = 1.0

    def learn(self, reader: FileReader) -> None:
        if (size := reader.file.size) and size <= _MOST_BYTES_AHEAD and reader.decoded_bytes:
            self._largest = max(self._largest, size)
            self._growth = max(self._growth, reader.decoded_bytes / size)

    def is_small(self, file: DataFile) -> bool:
        share = _MOST_DECODED_AHEAD / jobs_ahead()
        return 0 < (file.size or 0) <= min(_MOST_BYTES_AHEAD, 2 * self._largest, share / self._growth)
