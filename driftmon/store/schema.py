"""The database's format: making a new one, and deciding whether an existing one may be opened."""

import sqlite3
import zlib
from contextlib import closing
from pathlib import Path

from driftmon.errors import StoreError

VERSION = 1
_APPLICATION_ID = int.from_bytes(b"drft")
_TABLES = f"""
    PRAGMA application_id = {_APPLICATION_ID};
    PRAGMA user_version = {VERSION};
    CREATE TABLE items (
        monitor TEXT NOT NULL, name TEXT NOT NULL, checksum INTEGER NOT NULL, value BLOB NOT NULL,
        UNIQUE (monitor, name));
    CREATE TABLE positions (
        monitor TEXT NOT NULL, source TEXT NOT NULL, name BLOB NOT NULL, position TEXT NOT NULL,
        PRIMARY KEY (monitor, source, name)) WITHOUT ROWID;
    CREATE TABLE request_keys (
        monitor TEXT NOT NULL, key TEXT NOT NULL, time INTEGER NOT NULL,
        PRIMARY KEY (monitor, key)) WITHOUT ROWID;
    CREATE INDEX request_keys_by_time ON request_keys (monitor, time);
"""


def create(file: Path) -> None:
    """Make the database under another name first, so that an empty or partial one is always damage."""
    draft = file.with_suffix(".new")
    draft.unlink(missing_ok=True)
    draft.touch(mode=0o600)
    with closing(sqlite3.connect(draft)) as connection:
        connection.executescript(_TABLES)
    draft.rename(file)


def connect_read_only(file: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(f"{file.absolute().as_uri()}?mode=ro", uri=True))


def verify(file: Path) -> None:
    """Refuse a foreign, newer or damaged database without writing to it."""
    try:
        with connect_read_only(file) as connection:
            fault = _find_fault(connection)
    except (sqlite3.DatabaseError, UnicodeDecodeError, TypeError) as error:
        fault = f"is damaged ({error})"
    if fault:
        raise StoreError(
            f"{file} {fault}. It is untouched: restore a backup, or move it away to start afresh"
        )


def _find_fault(connection: sqlite3.Connection) -> str | None:
    if connection.execute("PRAGMA application_id").fetchone() != (_APPLICATION_ID,):
        return "is damaged, or is not a driftmon database"
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    if version != VERSION:
        return f"has format version {version}, from a newer driftmon; this one reads version {VERSION}"
    (verdict,) = connection.execute("PRAGMA integrity_check(1)").fetchone()
    if verdict != "ok":
        return f"is damaged ({verdict.splitlines()[-1]})"
    # SQLite checks its own structure, but not what the values hold.
    for name, checksum, value in connection.execute("SELECT name, checksum, value FROM items"):
        if zlib.crc32(value) != checksum:
            return f"is damaged ({name} fails its checksum)"
    return None
