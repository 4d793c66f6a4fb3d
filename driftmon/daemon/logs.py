"""The daemon's log: one line a record, on stderr."""

import logging
import time

from driftmon.errors import DriftmonError
from driftmon.text import printable

log = logging.getLogger("driftmon")


class _OneLine(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        return printable(super().formatMessage(record))


def start_logging(level: str) -> None:
    formatter = _OneLine("%(asctime)s %(levelname)-7s %(message)s", "%Y-%m-%dT%H:%M:%SZ")
    formatter.converter = time.gmtime
    handler = logging.StreamHandler()
    handler.setFormatter(formatter)
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    log.setLevel(level.upper())
    # It warns of each skipped run, which loses nothing here and is counted in a metric.
    logging.getLogger("apscheduler").setLevel(logging.ERROR)


class Throttle:
    """Lets a burst of lines through each minute, so that a flood of bad input cannot fill the disk."""

    def __init__(self, lines: int = 60) -> None:
        self._lines = lines
        self._minute = 0.0
        self._seen = 0

    def warn(self, monitor: str, message: str) -> None:
        if (minute := time.monotonic() // 60) != self._minute:
            self._minute, self._seen = minute, 0
        self._seen += 1
        if self._seen <= self._lines:
            log.warning("%s: %s", monitor, message)
        elif self._seen == self._lines + 1:
            log.warning("%s: further refusals this minute are counted, but not logged", monitor)


def log_failure(subject: str, error: Exception, previous: str | None = None) -> str:
    """Log an error unless it repeats the previous one, and return its message. Only a bug has a traceback."""
    expected = isinstance(error, DriftmonError | OSError)
    message = str(error) if expected else f"{type(error).__name__}: {error}"
    if message != previous:
        log.error("%s: %s", subject, message, exc_info=None if expected else error)
    return printable(message)
