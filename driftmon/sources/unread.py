"""A file with bytes that are not counted yet, and how long it is waited for."""

import time

from driftmon.readers.files import DataFile
from driftmon.sources.lineage import size_of

# How long a file must stand still before...
_BAD_SECONDS = 5.0  # it is called bad rather than half-written;
_LAST_LINE_SECONDS = 5.0  # a last line with no line end counts as whole;
_LOG_LAST_LINE_SECONDS = 30.0  # the same in a log, whose writer is likelier to come back to it;
_DOUBT_SECONDS = 3.0  # it counts as new though it looks like a copy or a rewrite under way.

_LONGEST_DOUBT_SECONDS = 30.0
_SLOW_BYTES_A_SECOND = 20e6
_SHORTEST_RETRY_SECONDS = 1.0
_LONGEST_RETRY_SECONDS = 300.0
_REST_WHEN_CHANGING = 3
_REST_WHEN_BAD = 200


class Unread:
    def __init__(self, file: DataFile) -> None:
        self.file = file
        self._noticed = self._changed = time.monotonic()
        self._seen = self._noticed
        self._resting_until = 0.0
        self.due = 0.0
        self.is_reported = False
        self.fault: tuple[int, str | None] | None = None
        """The file's size and digest when some of its lines could not be read."""
        self.is_hopeless = False
        """It is being written to, and line after line cannot be read."""

    def see(self, file: DataFile) -> None:
        """Take note of the file as it is now."""
        self._seen = time.monotonic()
        if (file.size, file.modified) != (self.file.size, self.file.modified):
            self._changed, self.due = self._seen, self._resting_until
        self.file = file

    def look_again(self) -> None:
        self.due = time.monotonic() + _SHORTEST_RETRY_SECONDS

    def retry_later(self) -> None:
        """Permissions, a mount or a settled column type can mend a file without changing it."""
        now = time.monotonic()
        wasted = now - self._seen
        # A large file can fail near its end, again and again: the others get most of the time.
        self._resting_until = now + wasted * (_REST_WHEN_BAD if self.is_hopeless else _REST_WHEN_CHANGING)
        pause = min(max(self._quiet_seconds() / 2, _SHORTEST_RETRY_SECONDS), _LONGEST_RETRY_SECONDS)
        self.due = max(now + pause, now + wasted * _REST_WHEN_BAD * self.is_reported, self._resting_until)

    def is_bad(self) -> bool:
        return self.is_hopeless or self._quiet_seconds() >= _BAD_SECONDS

    def has_ended(self, is_log: bool) -> bool:
        return self._quiet_seconds() >= (_LOG_LAST_LINE_SECONDS if is_log else _LAST_LINE_SECONDS)

    def may_yet_clear(self) -> bool:
        """Whether a doubt is still worth waiting out. A large copy takes time to write and to flush."""
        copying = size_of(self.file) / _SLOW_BYTES_A_SECOND
        is_fresh = self._quiet_seconds() < _DOUBT_SECONDS + copying
        return is_fresh and time.monotonic() - self._noticed < _LONGEST_DOUBT_SECONDS + copying

    def _quiet_seconds(self) -> float:
        return time.monotonic() - self._changed
