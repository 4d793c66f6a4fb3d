"""The one database in `state_dir`, with its one writing connection."""

import fcntl
import sqlite3
import tempfile
import threading
from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import IO, Any

from driftmon.errors import StoreError
from driftmon.store import schema
from driftmon.store.storage import MonitorStorage

_WAL_BYTES_KEPT = 32 << 20


class Store:
    def __init__(self, folder: Path) -> None:
        self.file = folder / "driftmon.db"
        self.healthy = True
        self._lock = threading.Lock()
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._claim = _claim(folder)
            try:
                self._connection = self._connect()
            except BaseException:
                self._claim.close()
                raise
        except (OSError, sqlite3.Error) as error:
            raise StoreError(f"state_dir {folder} cannot be used: {error}") from None

    def _connect(self) -> sqlite3.Connection:
        if not self.file.exists():
            schema.create(self.file)
        schema.verify(self.file)
        for file in self._files():
            file.chmod(0o600)
        connection = sqlite3.connect(self.file, check_same_thread=False)
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA synchronous = FULL")  # NORMAL can lose acknowledged rows on power loss.
        connection.execute("PRAGMA secure_delete = FAST")  # Debian's default writes every freed page again.
        connection.execute(f"PRAGMA journal_size_limit = {_WAL_BYTES_KEPT}")
        return connection

    def storage(self, monitor: str) -> MonitorStorage:
        return MonitorStorage(self, monitor)

    def read(self, query: str, *parameters: object) -> list[Any]:
        try:
            with self._lock:
                return self._connection.execute(query, parameters).fetchall()
        except sqlite3.Error as error:
            raise StoreError(f"the state cannot be read: {error}") from None

    def write(self, statements: Iterable[tuple[str, Sequence[Sequence[object]]]]) -> None:
        """Run each statement over its rows, all in one durable transaction."""
        try:
            with self._lock, self._connection:
                for statement, rows in statements:
                    self._connection.executemany(statement, rows)
        except sqlite3.Error as error:
            self.healthy = False
            raise StoreError(f"the state cannot be written: {error}") from None
        self.healthy = True

    def backup(self) -> IO[bytes]:
        """A consistent copy that has no name on disk, made while writes go on."""
        try:
            with tempfile.TemporaryDirectory(dir=self.file.parent, prefix="backup-") as folder:
                copy = Path(folder) / self.file.name
                with schema.connect_read_only(self.file) as source, closing(sqlite3.connect(copy)) as target:
                    source.backup(target)
                return copy.open("rb")
        except (OSError, sqlite3.Error) as error:
            raise StoreError(f"no backup could be made: {error}") from None

    @property
    def size(self) -> int:
        return sum(file.stat().st_size for file in self._files())

    def _files(self) -> list[Path]:
        return [file for end in ("", "-wal", "-shm") if (file := Path(f"{self.file}{end}")).exists()]

    def close(self) -> None:
        with self._lock:
            self._connection.close()
        self._claim.close()


def _claim(folder: Path) -> IO[bytes]:
    """Lock the folder for as long as the returned file is open. The kernel frees it if the process dies."""
    file = folder / "lock"
    file.touch(mode=0o600)
    claim = file.open("r+b")
    try:
        fcntl.flock(claim, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        claim.close()
        raise StoreError(f"state_dir {folder} is in use by another driftmon") from None
    return claim
