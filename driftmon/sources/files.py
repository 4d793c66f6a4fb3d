"""The file source: every file at a location, each row once. docs/sources.md lists the outcomes."""

import logging
import time
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice, repeat
from typing import NamedTuple

from driftmon import times
from driftmon.readers.errors import as_input_errors
from driftmon.readers.file_reader import FileReader
from driftmon.readers.files import DataFile
from driftmon.readers.reader import Reader
from driftmon.readers.rows import Rows
from driftmon.readers.turns import in_turn
from driftmon.sources.fingerprints import Fingerprints
from driftmon.sources.ledger import Ledger
from driftmon.sources.lineage import size_of, trace
from driftmon.sources.pieces import PIECE_BYTES, Piece
from driftmon.sources.settings import FilesSettings
from driftmon.sources.sifting import cause_of, sift
from driftmon.sources.source import UNREAD, Sink
from driftmon.sources.unread import Unread
from driftmon.sources.watching import LOOK_SECONDS, Watcher, restat

PARTITION = "files"
_BATCH_FILES = 500
_BATCH_BYTES = 256 << 20
_SINCE = "since"

log = logging.getLogger(__name__)


class _Outcome(NamedTuple):
    """What a commit keeps of a piece, which itself holds on to the file's bytes."""

    has_advanced: bool = False
    bad_lines: Sequence[str] = ()


class FileSource:
    def __init__(self, settings: FilesSettings, reader: Reader, sink: Sink) -> None:
        self._name = settings.name
        self._reader = reader
        self._sink = sink
        self._watcher = Watcher(settings.path)
        stored = sink.positions()
        self._since = int(stored.pop(_SINCE)) if _SINCE in stored else None
        """Rotated files that are older than this are history from before the source began."""
        self._ledger = Ledger(stored)
        self._ready: dict[str, Unread] = {}
        self._waiting: dict[str, Unread] = {}
        """Files that are half-written, in doubt or bad. Each is ready again when it changes or falls due."""
        sink.report([UNREAD], 0)

    def poll(self) -> float:
        try:
            self._look()
            self._report()
            sift(self._next_batch(), self._count, self._set_aside)
        finally:
            self._report()
        return 0 if self._ready else LOOK_SECONDS

    def close(self) -> None:
        """Nothing stays open between polls."""

    def _look(self) -> None:
        if self._watcher.is_due():
            with self._watcher.listing(rotated_since=self._since) as files:
                if self._since is None:
                    self._begin(files)
                self._take_stock(files)
                self._notice(files)
        else:
            self._notice(self._watcher.recent())
        now = time.monotonic()
        for path in [path for path, unread in self._waiting.items() if unread.due <= now]:
            self._ready[path] = self._waiting.pop(path)

    def _begin(self, files: Sequence[DataFile]) -> None:
        if not files:
            log.warning("%s matches no file yet", self._name)
        since = min([times.now() - times.SECOND, *(file.modified for file in files)])
        self._sink.deliver([], {_SINCE: str(since)})
        self._since = since

    def _take_stock(self, files: Sequence[DataFile]) -> None:
        present = {file.path for file in files}
        with self._ledger.changing() as changes:
            self._ledger.take_stock(present, times.now())
            if changes:
                self._sink.deliver([], changes)
        for path in self._waiting.keys() - present:
            del self._waiting[path]

    def _notice(self, files: Iterable[DataFile]) -> None:
        uncounted = [file for file in files if file.size and not self._ledger.is_counted(file)]
        for file in sorted(uncounted, key=lambda file: file.modified):
            if file.path in self._waiting:
                self._waiting[file.path].see(file)
            elif file.path not in self._ready:
                self._ready[file.path] = Unread(file)

    def _next_batch(self) -> list[Unread]:
        batch: list[Unread] = []
        size = 0
        for unread in self._ready.values():
            size += size_of(unread.file)
            if len(batch) == _BATCH_FILES or (batch and size > _BATCH_BYTES):
                break
            batch.append(unread)
        return batch

    def _count(self, batch: Sequence[Unread]) -> None:
        """Count the next piece of each file in one commit."""
        outcomes: dict[str, _Outcome] = {}
        with self._ledger.changing() as changes:
            self._sink.deliver(self._read_each(batch, outcomes), changes)
        for unread in self._still_ready(batch):
            self._requeue(unread, outcomes.get(unread.file.path, _Outcome()))

    def _still_ready(self, batch: Sequence[Unread]) -> list[Unread]:
        return [unread for unread in batch if unread.file.path in self._ready]

    def _read_each(
        self, batch: Sequence[Unread], outcomes: dict[str, _Outcome]
    ) -> Iterator[tuple[str, Rows]]:
        def begin(opened: FileReader, alone: Sequence[Unread]) -> Iterator[Rows]:
            """Read a little ahead, so that a small file that fails does not undo the others."""
            rows = self._read(alone[0], opened, outcomes)
            return chain(list(islice(rows, 2)), rows)

        ready = self._still_ready(batch)
        # A file that has been counted before goes on from where it was left.
        known = {unread.file.path for unread in ready if self._ledger.at(unread.file.path)}
        new = in_turn(
            (self._reader.open(one.file) for one in ready if one.file.path not in known), PIECE_BYTES
        )
        for unread in ready:
            opened = self._reader.open(unread.file) if unread.file.path in known else next(new)
            for begun in sift([unread], partial(begin, opened), self._set_aside):
                yield from zip(repeat(PARTITION), begun)

    def _read(self, unread: Unread, opened: FileReader, outcomes: dict[str, _Outcome]) -> Iterator[Rows]:
        with as_input_errors():
            file = restat(unread.file)
            unread.see(file or unread.file._replace(size=0))
            if not file or not file.size or self._ledger.is_counted(file):
                return
            if file != opened.file:
                opened = self._reader.open(file)
            with Fingerprints(file, opened.fetched) as content:
                origin = trace(content, self._ledger, self._reader)
                if origin.in_doubt and unread.may_yet_clear():
                    return
                piece = Piece(unread, content, origin, opened)
                yield from piece
        outcomes[file.path] = _Outcome(piece.has_advanced, piece.bad_lines)
        if piece.position:
            self._ledger.put(piece.position, times.now())

    def _requeue(self, unread: Unread, outcome: _Outcome) -> None:
        path = unread.file.path
        del self._ready[path]
        for message in outcome.bad_lines:
            self._sink.reject("bad_line", message)
        if not unread.file.size or self._ledger.is_counted(unread.file):
            return
        if outcome.has_advanced:
            self._ready[path] = Unread(unread.file)
        else:
            self._waiting[path] = unread
            unread.look_again()

    def _set_aside(self, unread: Unread, error: Exception) -> None:
        self._ready.pop(unread.file.path, None)
        self._waiting[unread.file.path] = unread
        if unread.is_bad() and not unread.is_reported:
            unread.is_reported = True
            name = unread.file.name
            cause = cause_of(error).removeprefix(f"{name}: ")
            self._sink.reject("bad_file", f"{name}: {cause}; it will be read once it is mended")
        unread.retry_later()

    def _report(self) -> None:
        unfinished = sum(not unread.is_reported for unread in self._waiting.values())
        ready = sum(not unread.is_reported for unread in self._ready.values())
        # Some file may always be half-written, so those only keep the source from counting as idle.
        self._sink.report([UNREAD] if ready else [PARTITION] if unfinished else [], ready + unfinished)
