"""Reading the next uncounted piece of one file, and working out the position after it."""

from collections.abc import Iterable, Iterator

from driftmon.errors import InputError
from driftmon.readers.errors import CutShortError
from driftmon.readers.reader import Reader
from driftmon.readers.rows import Rows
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

    def __init__(self, unread: Unread, content: Fingerprints, origin: Origin, reader: Reader) -> None:
        self._unread = unread
        self._file = content.file
        self._content = content
        self._origin = origin
        self._reader = reader
        self._rows = origin.earlier.rows if origin.earlier else 0
        self._seam = origin.earlier.seam if origin.earlier else None
        is_log_compressed = content.is_compressed and self._seam is None
        self._was_plain_log = origin.earlier if is_log_compressed else None
        self.position: Position | None = None
        self.has_advanced = False
        self.bad_lines: list[str] = []

    def __iter__(self) -> Iterator[Rows]:
        start, end = self._origin.length, size_of(self._file)
        if start == end:
            batches: Iterable[Rows] = ()
            is_lines = self._seam is None and not self._content.is_compressed
        elif is_lines := (lines := self._next_lines()) is not None:
            start, end = lines
            batches = self._read_lines(start, end)
        elif self._was_plain_log:
            batches = self._reader.read_file(self._file, self._was_plain_log.length)
        else:
            batches = _after(self._reader.read_file(self._file), self._rows)
        self.has_advanced = end > (self._origin.length or 0)
        digest = self._content.digest(end)
        last = None
        for rows in batches:
            self._rows += rows.batch.num_rows
            last = rows.batch if rows.batch.num_rows else last
            yield rows
        if digest is None or not self._is_intact(end, digest):
            raise CutShortError(f"{self._file.name} was replaced while it was being read")
        if last is not None and not is_lines:
            self._seam = seam_of(last)
        if end:
            self.position = self._position_at(end, digest, None if is_lines else self._seam or "")

    def _position_at(self, end: int, digest: str, seam: str | None) -> Position:
        file, earlier = self._file, self._origin.earlier
        head = self._content.heads(None if self._content.is_compressed else end)[-1]
        grown = earlier is not None and (earlier.grown or size_of(file) > earlier.size)
        # A compressed log's old position is kept, for someone may decompress it again.
        key = earlier.key if earlier and not self._was_plain_log else new_key()
        return Position(
            key, file.path, size_of(file), file.modified, end, digest, head, self._rows, seam, grown
        )

    def _is_intact(self, end: int, digest: str) -> bool:
        """Whether the path held the same bytes throughout: the reader may have opened it after a rotation."""
        current = restat(self._file)
        if current is None or current == self._file:
            return current is not None
        earlier, start = self._origin.earlier, self._origin.length
        with Fingerprints(current) as content:
            began_alike = not earlier or start != earlier.length or content.digest(start) == earlier.digest
            return began_alike and content.digest(end) == digest

    def _next_lines(self) -> tuple[int, int] | None:
        """The offsets of the next whole records; None for a file that can only be read from its top."""
        if self._origin.earlier and self._origin.length is None:
            return None
        start, size = self._origin.length or 0, size_of(self._file)
        end = self._reader.records_end(self._file, start, PIECE_BYTES)
        if end is None:
            return None
        if start and self._content.read(start - 1, 1) not in b"\r\n" and not self._is_json_end(start):
            # The last line was taken for whole, and now goes on. It must not become a second row.
            start = self._next_line_start(start, size)
            end = self._reader.records_end(self._file, start, PIECE_BYTES) or start
        is_log = self._origin.earlier is not None and self._origin.earlier.grown
        if end == start and (self._is_json_end(size) or self._unread.has_ended(is_log)):
            end = size
        return start, end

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
            yield from self._reader.read_file(self._file, start, end)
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
            stop = min(max(self._reader.records_end(self._file, start, stretch) or 0, start), end)
            if stop == start:
                stop = min(self._next_line_start(start, end), end)
            try:
                rows = list(self._reader.read_file(self._file, start, stop))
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
