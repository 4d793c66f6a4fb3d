"""The one reader behind every command and source."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from itertools import repeat, tee
from typing import Any

import pyarrow as pa

from driftmon import limits
from driftmon.errors import InputError, LimitError
from driftmon.histograms.histogram import Column, EmptyColumn
from driftmon.histograms.settings import CountingSettings
from driftmon.readers import streams
from driftmon.readers.budget import Budget
from driftmon.readers.conversion import Conversion
from driftmon.readers.decoding import Decoder
from driftmon.readers.errors import AmbiguousError, as_input_errors, quoted
from driftmon.readers.expectation import expected_reading
from driftmon.readers.file_reader import FileReader
from driftmon.readers.files import DataFile
from driftmon.readers.media import CONTENT_ENCODINGS, Bytes, format_of
from driftmon.readers.memory import Memory
from driftmon.readers.records import piece_of_records
from driftmon.readers.roles import Roles
from driftmon.readers.rows import Piece, Rows
from driftmon.readers.settings import InputSettings
from driftmon.readers.turns import in_turn


class Reader:
    """Turns files, bodies and batches into rows. Thread-safe; raises nothing but `InputError`.

    Use one for a reference and all its windows, the reference first: it reads each column as it first did.
    """

    def __init__(
        self, settings: InputSettings, counting: CountingSettings, memory: Mapping[str, Any] | None = None
    ) -> None:
        self._roles = Roles(settings, counting)
        self._memory = Memory(memory)
        self._decoder = Decoder(settings.read)

    @property
    def memory(self) -> dict[str, Any]:
        """What has been settled, as JSON data. A new object whenever it changes."""
        return self._memory.saved

    def expect(self, columns: Mapping[str, Column]) -> None:
        """Read columns as a saved profile has them."""
        found = {name: expected_reading(columns[name], self._roles.of(name).kind) for name in columns}
        self._memory.expect({name: reading for name, reading in found.items() if reading})
        self._memory.note_blank(name for name in columns if isinstance(columns[name], EmptyColumn))

    def open(self, file: DataFile, optional: Container[str] = ()) -> FileReader:
        """The file may lack the columns of the `optional` keys, `time_column` and `where`.

        A training set often does: its rows are then undated, or all kept.
        """
        return FileReader(file, self._roles, self._memory, self._decoder, optional)

    def read_files(
        self, files: Sequence[DataFile], optional: Container[str] = ()
    ) -> Iterator[tuple[DataFile, Rows]]:
        """In order. What one file leaves ambiguous, the others may tell."""
        for opened in in_turn(self.open(file, optional) for file in files):
            yield from zip(repeat(opened.file), opened.rows(siblings=files))

    def read_body(self, body: Bytes, media_type: str, content_encoding: str | None = None) -> list[Rows]:
        """Read untrusted bytes: within the limits, and fully validated."""
        with as_input_errors():
            body, kind = _decompressed(body, content_encoding), format_of(media_type)
            conversion = self._conversion()
            return self._convert_all(conversion, self._decoder.body(body, kind, conversion, Budget()))

    def read_bodies(self, bodies: Sequence[bytes], media_type: str, need_rows: bool = False) -> list[Rows]:
        """Read many small bodies at once, not in order. Raises if any of them is bad.

        With `need_rows`, so is CSV that has nothing but a header: a lone row of words passes for one.
        """
        kind, conversion, budget = format_of(media_type), self._conversion(), Budget()
        with as_input_errors():
            if kind in ("json", "arrow"):
                return self._convert_all(conversion, self._decoder.bodies(bodies, kind, budget))
            converted: list[Rows] = []
            for decode in self._decoder.bodies_in_runs(bodies, kind, conversion, budget):
                own = self._conversion()
                rows = self._convert_all(own, decode(own))
                if need_rows and kind == "csv" and not rows:
                    raise InputError(
                        "it has no row below its first line; if that is no header, set read.names"
                    )
                converted += rows
            return converted

    def read_records(self, records: Sequence[Mapping[str, Any]]) -> list[Rows]:
        with as_input_errors():
            if not all(isinstance(record, Mapping) for record in records):
                raise InputError("each row must be a mapping of column names to values")
            return self._convert_all(self._conversion(), [piece_of_records(records, Budget())])

    def read_batch(self, batch: pa.RecordBatch) -> Rows:
        conversion = self._conversion()
        with as_input_errors():
            rows = conversion.convert(Piece(batch))
            conversion.finish()
        return rows

    def _conversion(self) -> Conversion:
        return Conversion(self._roles, self._memory, "incoming rows", is_file=False)

    def _convert_all(self, conversion: Conversion, pieces: Iterable[Piece]) -> list[Rows]:
        """All or nothing: input that is refused settles nothing."""
        converted: list[Rows] = []
        pieces = iter(pieces)
        while (piece := next(pieces, None)) is not None:
            if len(piece.batch):
                try:
                    converted += conversion.convert_in_parts(piece)
                except AmbiguousError:
                    pieces, ahead = tee(pieces)
                    converted += conversion.convert_after_looking(piece, ahead)
        conversion.finish()
        return converted


def _decompressed(body: Bytes, content_encoding: str | None) -> Bytes:
    if len(body) > limits.BODY_BYTES:
        raise LimitError(f"the body is larger than {limits.BODY_BYTES >> 20} MiB; send it in parts")
    codec = (content_encoding or "identity").strip().lower()
    if codec not in CONTENT_ENCODINGS:
        raise InputError(f"cannot decode {quoted(codec)}; use one of {', '.join(CONTENT_ENCODINGS)}")
    return (
        body
        if codec == "identity"
        else streams.read_all(pa.CompressedInputStream(pa.BufferReader(body), codec))
    )
