"""A source on a thread of its own: polling, retries and health, and the sink that it delivers to."""

import threading
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace

from driftmon.daemon.delivery import Delivery
from driftmon.daemon.keeper import Keeper
from driftmon.daemon.logs import log, log_failure
from driftmon.export.status import SourceStatus
from driftmon.readers.rows import Rows
from driftmon.sources.opening import open_source
from driftmon.sources.settings import FilesSettings, KafkaSettings

_LONGEST_RETRY_SECONDS = 15


class _Stopped(BaseException):
    """Ends a long delivery at a stop. Not an Exception, which a source would blame on its input."""


class Feed:
    def __init__(
        self, settings: FilesSettings | KafkaSettings, keeper: Keeper, reject: Callable[[str, str, int], None]
    ) -> None:
        self._name = settings.name
        self._keeper = keeper
        self._monitor = keeper.setup.config.name
        self._reject = reject
        self._stopping = threading.Event()
        self.status = SourceStatus(self._name)
        self.backlog: Collection[str] = (self._name,)  # Windows stay open until the source has had a look.
        self._source = open_source(settings, keeper.setup.reader, self, self._monitor)
        self._thread = threading.Thread(target=self._work, name=self._name, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        if self._thread.is_alive():
            self._thread.join()

    def _work(self) -> None:
        pause = 0.0
        try:
            while not self._stopping.wait(pause):
                pause = self._poll(pause)
        except _Stopped:
            pass
        finally:
            self._source.close()

    def _poll(self, last_pause: float) -> float:
        try:
            pause = self._source.poll()
        except Exception as error:
            message = log_failure(f"{self._monitor}: {self._name}", error, self.status.error)
            self.status = replace(self.status, error=message, failures=self.status.failures + 1)
            self.backlog = [partition for partition in self.backlog if partition != self._name]
            return min(2 * last_pause + 0.5, _LONGEST_RETRY_SECONDS)
        if self.status.error:
            log.info("%s: %s works again", self._monitor, self._name)
            self.status = replace(self.status, error=None)
        return pause

    def positions(self) -> dict[str, str]:
        return self._keeper.storage.load_positions(self._name)

    def deliver(self, rows: Iterable[tuple[str, Rows]], positions: Mapping[str, str | None]) -> None:
        delivery = Delivery(self._keeper.setup.config)
        for partition, batch in rows:
            if self._stopping.is_set():
                raise _Stopped
            delivery.add_rows(f"{self._name}/{partition}", batch)
        self._keeper.commit(delivery, source=self._name, positions=positions)
        if left_out := delivery.rows_without_time:
            self._reject("no_time", f"{self._name}: left out {left_out} rows with an empty time", left_out)

    def reject(self, reason: str, message: str) -> None:
        self._reject(reason, message, 1)

    def report(self, backlog: Collection[str], lag: int) -> None:
        self.backlog = [f"{self._name}/{partition}" for partition in backlog]
        self.status = replace(self.status, lag=lag)
