"""The rows that a client could not deliver."""

import logging
import threading
import time

from driftmon.errors import DriftmonError
from driftmon.text import printable

log = logging.getLogger("driftmon.client")

_SECONDS_BETWEEN_WARNINGS = 60


class Losses:
    """Thread-safe. Warns at most once a minute, so that a stream of bad rows floods no log."""

    def __init__(self, monitor: str) -> None:
        self.rows = 0
        self._monitor = monitor
        self._lock = threading.RLock()
        self._next_warning = 0.0
        self._untold: str | None = None

    def add(self, rows: int, reason: object) -> None:
        if not rows:
            return
        with self._lock:
            self.rows += rows
            # Others' exceptions may quote a whole row.
            self._untold = str(reason) if isinstance(reason, str | DriftmonError) else type(reason).__name__
        if time.monotonic() >= self._next_warning:
            self.report()

    def report(self) -> None:
        """Warn of any loss since the last warning."""
        with self._lock:
            reason, self._untold = self._untold, None
            self._next_warning = time.monotonic() + _SECONDS_BETWEEN_WARNINGS
        if reason is not None:
            log.warning(
                "%s: %d rows dropped so far; the latest: %s", self._monitor, self.rows, printable(reason)
            )
