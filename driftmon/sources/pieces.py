"""Reading the next uncounted piece of one file, and working out the position after it."""

from collections.abc import Iterable, Iterator, Mapping

from driftmon.errors import InputError
from driftmon.readers.errors import CutShortError
from driftmon.readers.file_reader import FileReader
from driftmon.readers.rows import Rows
from driftmon.readers.signatures import binary_format
from driftmon.sources.fingerprints import Fingerprints, seam_of
from driftmon.sources.ledger import Position, new_key
from driftmon.sources.lineage import Origin, size_of
from driftmon.sources.unread import Unread
from driftmon.sources.watching import restat

PIECE_BYTES = 64 << 20
_MOST_BAD_IN_A_ROW = 100
_SEARCH_BYTES = 1 << 16


class Piece:
    """Iterate over the rows; `position` and `bad_lines` then say what became of the file."""

    def __init__(self, unread: Unread, content: Fingerprints, origin: Origin, reader: FileReader) -> None:
        self._unread = unread
        self._file = content.file
        self._content = content
        self._origin = origin
        self._reader = reader
        self._earlier = origin.earlier
        self._rows = origin.earlier.rows if origin.earlier else 0
        self.position: Position | None = None
        self.has_advanced = False
        self.bad_lines: list[str] = []

    def __iter__(self) -> Iterator[Rows]:
        plan = self._plan()
        if plan is None:
            return
        batches, end, is_lines = plan
        start = self._origin.length or 0
        digests = {length: self._content.digest(length) for length in {start, end}}
        ending = self._earlier.ending if self._earlier and not self._earlier.is_lines else ""
        last = None
        for rows in batches:
            self._rows += rows.batch.num_rows
            last = rows.batch if rows.batch.num_rows else last
            yield rows
        if is_lines:
            ending = self._content.tail(end)
        elif last is not None:
            ending = seam_of(last)
        if (digest := digests[end]) is None or not self._is_intact(digests):
            raise CutShortError(f"{self._file.name} was replaced while it was being read")
        self.has_advanced = end > start
        if end:
            self.position = self._position_at(end, digest, is_lines, ending)

    def _plan(self) -> tuple[Iterable[Rows], int, bool] | None:
        """The rows to count, the offset that they reach, and whether they are lines; None for now."""
        earlier, size = self._earlier, size_of(self._file)
        if earlier and self._origin.length == size:
            return (), size, earlier.is_lines and not self._content.is_compressed
        if lines := self._next_lines():
            return self._read_lines(*lines), lines[1], True
        if earlier and earlier.is_lines and self._content.is_compressed:
            return self._reader.rows(earlier.length), size, False
        if self._ends_in_mid_line() and not self._has_ended():
            return None
        return _after(self._reader.rows(), self._rows), size, False

    def _position_at(self, end: int, digest: str, is_lines: bool, ending: str) -> Position:
        file, earlier, is_compressed = self._file, self._earlier, self._content.is_compressed
        return Position(
            # A compressed log's old position is kept, for someone may decompress it again.
            key=earlier.key if earlier and not (earlier.is_lines and is_compressed) else new_key(),
            path=file.path,
            size=size_of(file),
            modified=file.modified,
            length=end,
            digest=digest,
            head=self._content.heads(None if is_compressed else end)[-1],
            rows=self._rows,
            is_lines=is_lines,
            ending=ending,
            grown=earlier is not None and (earlier.grown or size_of(file) > earlier.size),
        )

    def _is_intact(self, digests: Mapping[int, str | None]) -> bool:
        """Whether the path held the same bytes throughout: the reader may have opened it after a rotation."""
        current = restat(self._file)
        if current is None or current == self._file:
            return current is not None
        with Fingerprints(current) as content:
            starts_alike = content.start.startswith(self._content.start)
            return starts_alike and all(content.digest(length) == was for length, was in digests.items())

    def _next_lines(self) -> tuple[int, int] | None:
        """The offsets of the next whole records; None for a file that can only be read from its top."""
        if self._earlier and self._origin.length is None:
            return None
        start, size = self._origin.length or 0, size_of(self._file)
        end = self._reader.records_end(start, PIECE_BYTES)
        if end is None:
            return None
        if start and self._content.read(start - 1, 1) not in b"\r\n" and not self._is_json_end(start):
            # The last line was taken for whole, and now goes on. It must not become a second row.
            start = self._next_line_start(start, size)
            end = self._reader.records_end(start, PIECE_BYTES) or start
        if end == start and (self._is_json_end(size) or self._has_ended()):
            end = size
        return start, end

    def _has_ended(self) -> bool:
        return self._unread.has_ended(is_log=self._earlier is not None and self._earlier.grown)

    def _ends_in_mid_line(self) -> bool:
        """Text in another encoding than UTF-8 is read from its top, but may be half-written all the same."""
        if self._content.is_compressed or binary_format(self._content.start, self._file.path):
            return False
        last = self._content.read(max(size_of(self._file) - 4, 0), 4).rstrip(b"\0")[-1:]
        return last not in b"\r\n]}"

    def _is_json_end(self, offset: int) -> bool:
        """Unlike a CSV row, a JSON object shows where it ends: half of one cannot be read."""
        return self._content.start.lstrip()[:1] == b"{" and self._content.read(offset - 1, 1) == b"}"

    def _next_line_start(self, start: int, size: int) -> int:
        for offset in range(start, size, _SEARCH_BYTES):
            if (found := self._content.read(offset, _SEARCH_BYTES).find(b"\n")) >= 0:
                return offset + found + 1
        return size

    def _read_lines(self, start: int, end: int) -> Iterator[Rows]:
        if start == end:
            return
        if self._is_written_past_fault():
            yield from self._read_around_faults(start, end)
            return
        size = size_of(self._file)
        try:
            yield from self._reader.rows(start, end)
        except CutShortError:
            raise
        except InputError:
            self._unread.fault = (size, self._content.digest(size))
            raise

    def _is_written_past_fault(self) -> bool:
        """A file that is appended to, bad line and all, is a log that nobody is going to mend."""
        if self._unread.fault is None:
            return False
        size, digest = self._unread.fault
        return size_of(self._file) > size and self._content.digest(size) == digest

    def _read_around_faults(self, start: int, end: int) -> Iterator[Rows]:
        """Read ever shorter stretches up to each bad record, and ever longer ones after it."""
        stretch, bad_in_a_row, first_error = _SEARCH_BYTES, 0, None
        while start < end:
            stop = min(max(self._reader.records_end(start, stretch) or 0, start), end)
            if stop == start:
                stop = min(self._next_line_start(start, end), end)
            try:
                rows = list(self._reader.rows(start, stop))
            except InputError as error:
                if stretch > 1 and stop > self._next_line_start(start, end):
                    stretch = max(min(stretch, stop - start) // 4, 1)
                    continue
                first_error, bad_in_a_row = first_error or error, bad_in_a_row + 1
                # Line after line is no accident: the settings do not fit the file, and can be mended.
                if bad_in_a_row > _MOST_BAD_IN_A_ROW:
                    break
                self.bad_lines.append(f"skipped the line at byte {start} of {error}")
            else:
                yield from rows
                stretch, bad_in_a_row = max(stretch, stop - start) * 2, 0
            start = stop
        if first_error and (start < end or not self._rows):
            self._unread.is_hopeless = True
            raise first_error


def _after(batches: Iterable[Rows], count: int) -> Iterator[Rows]:
    """All rows but the first `count`."""
    for batch, times in batches:
        if count < batch.num_rows:
            yield Rows(batch.slice(count), None if times is None else times.slice(count))
        count = max(count - batch.num_rows, 0)
