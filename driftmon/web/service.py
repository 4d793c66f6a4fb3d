"""What the HTTP API needs of the daemon."""

from collections.abc import Awaitable, Sequence
from typing import IO, Any, NamedTuple, Protocol

from driftmon.export.status import DaemonStatus, MonitorStatus

PROFILE_TYPE = "application/vnd.driftmon.profile"


class Upload(NamedTuple):
    body: bytes | memoryview
    media_type: str
    encoding: str | None = None
    key: str | None = None


class MonitorService(Protocol):
    @property
    def takes_uploads(self) -> bool: ...

    def upload(self, upload: Upload) -> Awaitable[bool]:
        """Done once it is durably counted; False if its key had been counted before."""
        ...

    def status(self) -> MonitorStatus: ...

    def reject(self, reason: str, message: str) -> None: ...

    def accept(self, columns: Sequence[str], undo: bool) -> list[str]: ...

    def retained(self) -> bytes: ...

    def counting_settings(self) -> dict[str, Any]: ...


class Service(Protocol):
    queued_bytes: int
    """The bytes of request bodies in memory. Only the event loop changes it."""

    def status(self) -> DaemonStatus: ...

    def monitor(self, name: str) -> MonitorService | None: ...

    def backup(self) -> IO[bytes]: ...
