"""Counts rows inside an application and posts the counts to a daemon. docs/scaling.md has the guarantees."""

import atexit
import os
import threading
import weakref
from collections.abc import Mapping
from functools import cache
from multiprocessing.util import Finalize
from typing import Any, Self

from driftmon.errors import ConfigError
from driftmon.sending.destination import Destination
from driftmon.sending.losses import Losses
from driftmon.sending.outbox import Outbox

_CLIENTS: "weakref.WeakSet[Client]" = weakref.WeakSet()


class Client:
    """Logs rows to one monitor. Make one and keep it: threads and worker processes may share it.

    `url` and `token` default to DRIFTMON_URL and DRIFTMON_TOKEN. Counts are posted every `interval` seconds.
    """

    def __init__(
        self, monitor: str, url: str | None = None, token: str | None = None, interval: float = 5.0
    ) -> None:
        if not interval > 0:
            raise ConfigError("interval must be above 0 seconds")
        self._destination = Destination(monitor, url, token)
        self._interval = interval
        self._arguments = (monitor, url, token, interval)
        self._start_afresh()
        _CLIENTS.add(self)

    def _start_afresh(self) -> None:
        self._lock = threading.RLock()
        self._losses = Losses(self._destination.monitor)
        self._outbox: Outbox | None = None

    @property
    def dropped_rows(self) -> int:
        """How many of the rows logged in this process will never reach the daemon."""
        return self._losses.rows

    def log(self, data: Any) -> None:
        """Log a dict as one row, a list of dicts, a pandas or Polars frame, or Arrow data.

        It never raises and never waits for the daemon, and `data` may be changed as soon as it returns.
        """
        for part in data if isinstance(data, list | tuple) else (data,):
            try:
                outbox = self._outbox or self._open()
                if isinstance(part, dict | Mapping):
                    outbox.backlog.add_row(part)
                else:
                    outbox.backlog.add_frame(part)
                outbox.keep_up()
            except Exception as error:
                self._losses.add(_rows_in(part), error)

    def flush(self, timeout: float = 10.0) -> bool:
        """Post what was logged, trying for about `timeout` seconds. False if some of it is still waiting."""
        outbox = self._outbox
        return outbox is None or outbox.flush(timeout)

    def close(self, timeout: float = 10.0) -> bool:
        """Flush, give up what is left and end the threads. It happens by itself when the process exits."""
        with self._lock:
            outbox, self._outbox = self._outbox, None
            if outbox is None:
                return True
            atexit.unregister(self.close)
            self._finalizer.cancel()
        return outbox.close(timeout)

    def _open(self) -> Outbox:
        with self._lock:
            if self._outbox is None:
                self._outbox = Outbox(self._destination, self._interval, self._losses)
                atexit.register(self.close)
                # The children of multiprocessing run these, but no atexit function.
                self._finalizer = Finalize(None, self.close, exitpriority=0)
            return self._outbox

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process gets a client of its own, with none of this one's rows."""
        return _shared_client, self._arguments


@cache
def _shared_client(monitor: str, url: str | None, token: str | None, interval: float) -> Client:
    """A pool that sends a client along with every task must not start threads for each."""
    return Client(monitor, url, token, interval)


def _rows_in(data: Any) -> int:
    shape: Any = getattr(data, "shape", ())
    return int(shape[0]) if len(shape) == 2 else 1


def _leave_rows_to_the_parent() -> None:
    for client in _CLIENTS:
        client._start_afresh()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_rows_to_the_parent)
