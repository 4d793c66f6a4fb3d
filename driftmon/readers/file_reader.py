"""Reading one file, of which the first pieces may have been decoded ahead."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice, tee
from typing import NamedTuple

from driftmon.errors import InputError
from driftmon.readers import streams
from driftmon.readers.ahead import emptying
from driftmon.readers.conversion import Conversion
from driftmon.readers.decoding import Decoder
from driftmon.readers.errors import AmbiguousError, as_input_errors
from driftmon.readers.excerpts import Excerpt
from driftmon.readers.files import DataFile
from driftmon.readers.memory import Memory, Reading
from driftmon.readers.roles import Roles
from driftmon.readers.rows import Piece, Rows

# A pipe cannot be read twice, so this many of its pieces are held while looking for a telling row.
_MOST_HELD_PIECES = 64
_PIECES_AHEAD = 2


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

    def prepare(self, most: int | None, may_decode: bool) -> None:
        """Settles nothing, and leaves any fault to be met again in its turn."""
        with suppress(InputError), as_input_errors():
            end = None if most is None else self.records_end(0, most)
            if self.fetched and may_decode:
                begun = self._begin(self.file.name, 0, end)
                first = list(islice(begun.pieces, _PIECES_AHEAD))
                self._begun = begun._replace(pieces=chain(emptying(first), begun.pieces))

    @staticmethod
    def prepare_together(readers: Sequence["FileReader"], most: int | None) -> list["FileReader"]:
        """Like `prepare`, for tiny text files. Returns those that it cannot parse."""
        readings, decoder = readers[0]._memory.readings, readers[0]._decoder
        found = [(reader, *pair) for reader in readers if (pair := reader._excerpt(most))]
        with suppress(InputError), as_input_errors():
            for place, piece in decoder.excerpts([excerpt for _, _, excerpt in found]):
                reader, end, excerpt = found[place]
                reader._begun = _Begun(end if most else None, readings, excerpt.conversion, iter([piece]))
        return [reader for reader in readers if reader._begun is None]

    def _excerpt(self, most: int | None) -> tuple[int, Excerpt] | None:
        with suppress(InputError), as_input_errors():
            end = self.records_end(0, most or streams.HEAD_BYTES)
            head = self.fetched.head if self.fetched else b""
            if end and len(head) < streams.HEAD_BYTES and (most or end == len(head)):
                excerpt = self._decoder.excerpt(self.file, head[:end], self._new_conversion(self.file.name))
                return excerpt and (end, excerpt)
        return None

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
