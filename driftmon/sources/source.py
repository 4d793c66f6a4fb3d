"""The contract between a source and the daemon, which owns the thread, retries and health."""

from collections.abc import Collection, Iterable, Mapping
from typing import Protocol

from driftmon.errors import DriftmonError
from driftmon.readers.rows import Rows

UNREAD = "unread"
"""In a backlog: data whose times nobody knows yet. No rows come under this name, so it holds every window."""

REJECTION_REASONS = {
    "files": ("bad_file", "bad_line"),
    "kafka": ("undecodable", "uncountable", "expired_offsets"),
}
"""What each type of source passes to `Sink.reject`."""


class SourceError(DriftmonError):
    """What the source reads from is out of reach for now. Nothing is skipped."""


class Sink(Protocol):
    def positions(self) -> dict[str, str]:
        """Where this source stood at its last commit."""
        ...

    def deliver(self, rows: Iterable[tuple[str, Rows]], positions: Mapping[str, str | None]) -> None:
        """Count rows, each with its partition's name, and store positions: durably, and all or nothing.

        `positions` is read after `rows` is exhausted; None forgets one. Whatever iterating raises passes
        through, and so do InputError (the rows cannot be counted) and StoreError.
        """
        ...

    def reject(self, reason: str, message: str) -> None:
        """Count and log one file or message that cannot be used. `reason` is a label from a small set."""
        ...

    def report(self, backlog: Collection[str], lag: int) -> None:
        """Name the partitions with unread data, which hold windows open, and count the unread items."""
        ...


class Source(Protocol):
    def poll(self) -> float:
        """Do a bounded piece of work and return the seconds to wait. After raising it is polled again."""
        ...

    def close(self) -> None: ...
