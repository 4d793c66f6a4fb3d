"""What has been counted from each file, found by the file's path or by its content."""

import json
import secrets
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import contextmanager
from itertools import islice
from typing import NamedTuple

from driftmon.readers.files import DataFile
from driftmon.times import DAY, WEEK

# A file that comes back, as after a lost mount, is known for a week. A busy spool folder gets a day.
_KEEP_GONE = WEEK
_KEEP_MANY_GONE = DAY
_MANY_GONE = 100_000
# Thousands of files can begin alike; only the latest are worth a closer look.
_MOST_ALIKE = 8


class Position(NamedTuple):
    key: str
    path: str
    size: int
    modified: int
    length: int
    """How many of the file's bytes are counted."""
    digest: str
    """Of those bytes."""
    head: str
    """A digest of the first few counted lines, decompressed: the same however the file grows."""
    rows: int
    is_lines: bool
    """It is read on from `length`. Any other file is read from its top, passing over `rows`."""
    ending: str
    """A digest of the last counted lines, or else rows, to find them again in a file that was saved anew."""
    grown: bool = False
    gone: int | None = None
    """When its path was found to be missing, or to hold something else."""

    def describes(self, file: DataFile) -> bool:
        return self.size == file.size and self.modified == file.modified


def new_key() -> str:
    return secrets.token_hex(8)


class Ledger:
    def __init__(self, stored: Mapping[str, str]) -> None:
        self._positions: dict[str, Position] = {}
        self._by_path: dict[str, Position] = {}
        self._by_content: dict[str, dict[str, None]] = defaultdict(dict)
        self._changes: dict[str, str | None] = {}
        self._before: dict[str, Position | None] = {}
        positions = (Position(key, *json.loads(text)) for key, text in stored.items())
        for position in sorted(positions, key=lambda position: position.modified):
            self._index(position.key, position)

    def at(self, path: str) -> Position | None:
        return self._by_path.get(path)

    def alike(self, digests: Iterable[str]) -> list[Position]:
        """The latest positions with one of these as their `digest` or `head`."""
        groups = (reversed(self._by_content.get(digest, {})) for digest in digests)
        keys = dict.fromkeys(key for group in groups for key in islice(group, _MOST_ALIKE))
        return [self._positions[key] for key in keys]

    def is_counted(self, file: DataFile) -> bool:
        position = self._by_path.get(file.path)
        return position is not None and position.describes(file) and position.length == file.size

    @contextmanager
    def changing(self) -> Iterator[Mapping[str, str | None]]:
        """Yields the changes made within, as they are stored. They are undone if the block raises."""
        self._changes, self._before = {}, {}
        try:
            yield self._changes
        except BaseException:
            for key, position in reversed(self._before.items()):
                self._index(key, position)
            raise

    def put(self, position: Position, now: int) -> None:
        displaced = self.at(position.path)
        if displaced and displaced.key != position.key and displaced.gone is None:
            self._change(displaced.key, displaced._replace(gone=now))
        if position != displaced:
            self._change(position.key, position)

    def take_stock(self, present: Set[str], now: int) -> None:
        """Note which files have gone or come back. An empty listing may be a lost mount: it forgets none."""
        for path, position in list(self._by_path.items()):
            if (path in present) != (position.gone is None):
                self._change(position.key, position._replace(gone=None if path in present else now))
        gone = {key: position.gone for key, position in self._positions.items() if position.gone is not None}
        keep = _KEEP_GONE if len(gone) < _MANY_GONE else _KEEP_MANY_GONE
        for key, since in gone.items():
            if present and now - since > keep:
                self._change(key, None)

    def _change(self, key: str, position: Position | None) -> None:
        self._before.setdefault(key, self._positions.get(key))
        self._changes[key] = position and json.dumps(position[1:], separators=(",", ":"))
        self._index(key, position)

    def _index(self, key: str, position: Position | None) -> None:
        if old := self._positions.pop(key, None):
            if self.at(old.path) is old:
                del self._by_path[old.path]
            for digest in {old.digest, old.head}:
                del self._by_content[digest][key]
                if not self._by_content[digest]:
                    del self._by_content[digest]
        if position:
            self._positions[key] = position
            rival = self.at(position.path)
            if rival is None or position.gone is None or (rival.gone or position.gone) < position.gone:
                self._by_path[position.path] = position
            for digest in (position.digest, position.head):
                self._by_content[digest][key] = None
