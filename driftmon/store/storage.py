"""One monitor's part of the database. Writes wait in memory and commit together, so a crash splits none."""

import json
import os
import zlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, Protocol

from driftmon.histograms.profile import Profile
from driftmon.times import DAY

KEY_LIFETIME = 30 * DAY
MOST_KEYS = 1_000_000

_SAVE_ITEM = """INSERT INTO items VALUES (?, ?, ?, ?)
    ON CONFLICT (monitor, name) DO UPDATE SET checksum = excluded.checksum, value = excluded.value"""
_DELETE_ITEM = "DELETE FROM items WHERE monitor = ? AND name = ?"
_SAVE_POSITION = "INSERT OR REPLACE INTO positions VALUES (?, ?, ?, ?)"
_DELETE_POSITION = "DELETE FROM positions WHERE monitor = ? AND source = ? AND name = ?"
_FORMER_POSITIONS = """FROM positions
    WHERE monitor = ?1 AND source LIKE ?2 || ':%' AND source NOT IN (SELECT value FROM json_each(?3))"""
_COPY_POSITIONS = f"INSERT OR IGNORE INTO positions SELECT monitor, ?4, name, position {_FORMER_POSITIONS}"
# Keys travel as one JSON list: each statement that runs gives up the GIL, and waits to get it back.
_SAVE_KEYS = "INSERT INTO request_keys SELECT ?, value, ? FROM json_each(?)"
_FIND_KEYS = """SELECT json_group_array(key) FROM request_keys
    WHERE monitor = ? AND key IN (SELECT value FROM json_each(?))"""
_FORGET_KEYS = """DELETE FROM request_keys WHERE monitor = ?1 AND time < max(?2, ifnull(
    (SELECT time FROM request_keys WHERE monitor = ?1 ORDER BY time DESC LIMIT 1 OFFSET ?3), 0))"""


class Database(Protocol):
    def read(self, query: str, *parameters: object) -> list[Any]: ...

    def write(self, statements: Iterable[tuple[str, Sequence[Sequence[object]]]]) -> None: ...


class MonitorStorage:
    def __init__(self, database: Database, monitor: str) -> None:
        self._database = database
        self._monitor = monitor
        self._items: dict[str, bytes | None] = {}
        self._statements: dict[str, list[tuple[object, ...]]] = {}

    def load_profile(self, name: str) -> Profile | None:
        value = self._load(name)
        return None if value is None else Profile.from_bytes(value)

    def save_profile(self, name: str, profile: Profile) -> None:
        self._items[name] = profile.to_bytes()

    def load_record(self, name: str) -> Any:
        return json.loads(self._load(name) or b"null")

    def save_record(self, name: str, record: Any) -> None:
        self._items[name] = json.dumps(record, separators=(",", ":")).encode()

    def delete(self, name: str) -> None:
        self._items[name] = None

    def names(self, prefix: str) -> list[str]:
        query = "SELECT name FROM items WHERE monitor = ?1 AND name >= ?2 AND name < ?2 || char(1114111)"
        names = {name for (name,) in self._database.read(query, self._monitor, prefix)} - self._items.keys()
        waiting = (name for name, value in self._items.items() if value and name.startswith(prefix))
        return sorted(names.union(waiting))

    def _load(self, name: str) -> bytes | None:
        if name in self._items:
            return self._items[name]
        found = self._database.read(
            "SELECT value FROM items WHERE monitor = ? AND name = ?", self._monitor, name
        )
        return found[0][0] if found else None

    def load_positions(self, source: str) -> dict[str, str]:
        query = "SELECT name, position FROM positions WHERE monitor = ? AND source = ?"
        return {os.fsdecode(name): at for name, at in self._database.read(query, self._monitor, source)}

    def save_positions(self, source: str, positions: Mapping[str, str | None]) -> None:
        for name, position in positions.items():
            # Stored as bytes, since a file's name need not be valid text.
            if position is None:
                self._stage(_DELETE_POSITION, source, os.fsencode(name))
            else:
                self._stage(_SAVE_POSITION, source, os.fsencode(name), position)

    def pass_on_positions(self, kind: str, sources: Collection[str]) -> None:
        """Give the positions of a kind's former sources to its present ones."""
        for source in sources:
            self._stage(_COPY_POSITIONS, kind, json.dumps(list(sources)), source)
        if sources:
            self._stage(f"DELETE {_FORMER_POSITIONS}", kind, json.dumps(list(sources)))

    def find_keys(self, keys: Collection[str]) -> set[str]:
        """Those of these idempotency keys that are committed."""
        if not keys:
            return set()
        return set(json.loads(self._database.read(_FIND_KEYS, self._monitor, json.dumps(list(keys)))[0][0]))

    def save_keys(self, keys: Collection[str], now: int) -> None:
        if keys:
            self._stage(_SAVE_KEYS, now, json.dumps(list(keys)))

    def forget_keys(self, now: int) -> None:
        self._stage(_FORGET_KEYS, now - KEY_LIFETIME, MOST_KEYS - 1)

    def _stage(self, statement: str, *parameters: object) -> None:
        self._statements.setdefault(statement, []).append((self._monitor, *parameters))

    def commit(self) -> None:
        """Make every waiting write durable, or none of them."""
        for name, value in self._items.items():
            if value is None:
                self._stage(_DELETE_ITEM, name)
            else:
                self._stage(_SAVE_ITEM, name, zlib.crc32(value), value)
        try:
            if self._statements:
                self._database.write(self._statements.items())
        finally:
            self.discard()

    def discard(self) -> None:
        self._items.clear()
        self._statements.clear()
