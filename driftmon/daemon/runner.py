"""One running monitor: its keeper, its uploads, its sources and its health."""

import threading
import time
from collections import Counter
from collections.abc import Awaitable, Sequence
from itertools import chain
from typing import Any

from driftmon import times
from driftmon.daemon.feed import Feed
from driftmon.daemon.intake import Intake
from driftmon.daemon.keeper import Keeper
from driftmon.daemon.logs import Throttle, log, log_failure
from driftmon.daemon.setup import Setup
from driftmon.export.metrics import Exporter
from driftmon.export.status import MonitorStatus
from driftmon.monitor.snapshot import Snapshot
from driftmon.sending.recipe import Recipe
from driftmon.sources import source
from driftmon.sources.settings import HttpSettings
from driftmon.store.storage import MonitorStorage
from driftmon.web.service import Upload
from driftmon.web.uploads import REJECTION_REASONS

_WINDOWS_PER_COMMIT = 16  # Bounds how long catching up keeps rows waiting.
_RETRY_SECONDS = 5


class Runner:
    def __init__(self, setup: Setup, storage: MonitorStorage, exporter: Exporter) -> None:
        def prepare(setup: Setup, snapshot: Snapshot) -> None:
            exporter.prepare(MonitorStatus(snapshot, setup.config.labels))

        self.name = setup.config.name
        self._keeper = Keeper(setup, storage, prepare)
        self._intake = Intake(self._keeper)
        self._feeds: list[Feed] = []
        # Known reasons start at 0, or Prometheus would miss the rise to 1.
        reasons = (
            source.REJECTION_REASONS.get(each.type, REJECTION_REASONS.values())
            for each in setup.config.sources
        )
        self._rejected = Counter(dict.fromkeys(chain(["no_time"], *reasons), 0))
        self._rejecting = threading.Lock()
        self._refusals = Throttle()
        self._error: str | None = None
        self._failures = 0
        self._retry_at = 0.0
        self._evaluation_seconds: float | None = None
        self._stopped = False

    @property
    def setup(self) -> Setup:
        return self._keeper.setup

    def start_sources(self) -> None:
        polled = [each for each in self.setup.config.sources if not isinstance(each, HttpSettings)]
        self._feeds = [Feed(each, self._keeper, self.reject) for each in polled]
        for feed in self._feeds:
            feed.start()

    def _stop_sources(self) -> None:
        for feed in self._feeds:
            feed.stop()

    def restart(self, setup: Setup) -> None:
        """Change settings or reference. Uploads wait meanwhile, and none is refused."""
        self._stop_sources()
        try:
            with self._intake.working:
                self._keeper.restart(setup)
        finally:
            self.start_sources()

    def stop(self) -> None:
        self._stopped = True
        self._stop_sources()
        self._intake.close()

    def tick(self) -> None:
        if time.monotonic() < self._retry_at:
            return
        try:
            while not self._stopped and self._evaluate() == _WINDOWS_PER_COMMIT:
                time.sleep(0.001)  # Locks are not fair: let a waiting commit take this one.
        except Exception as error:
            self._error = log_failure(f"{self.name}: scoring failed", error, self._error)
            self._failures += 1
            self._retry_at = time.monotonic() + _RETRY_SECONDS
        else:
            self._error = None

    def _evaluate(self) -> int:
        with self._keeper.transaction() as monitor:
            started = time.perf_counter()
            backlog = [partition for feed in self._feeds for partition in feed.backlog]
            scored = len(monitor.tick(times.now(), backlog, _WINDOWS_PER_COMMIT))
        if scored:
            self._evaluation_seconds = (time.perf_counter() - started) / scored
            log.debug("%s: scored %d windows, %.3f s each", self.name, scored, self._evaluation_seconds)
        return scored

    def forget_keys(self) -> None:
        with self._keeper.transaction():
            self._keeper.storage.forget_keys(times.now())

    def status(self) -> MonitorStatus:
        return MonitorStatus(
            snapshot=self._keeper.snapshot,
            labels=self.setup.config.labels,
            sources=[feed.status for feed in self._feeds],
            rejected=self._rejected,
            error=self._error,
            failures=self._failures,
            evaluation_seconds=self._evaluation_seconds,
        )

    @property
    def takes_uploads(self) -> bool:
        return any(isinstance(each, HttpSettings) for each in self.setup.config.sources)

    def upload(self, upload: Upload) -> Awaitable[bool]:
        return self._intake.submit(upload)

    def reject(self, reason: str, message: str, count: int = 1) -> None:
        with self._rejecting:
            rejected = self._rejected.copy()  # Replaced, not changed: a scrape may be reading it.
            rejected[reason] += count
            self._rejected = rejected
            self._refusals.warn(self.name, f"{message} ({reason})")

    def accept(self, columns: Sequence[str], undo: bool) -> list[str]:
        with self._keeper.transaction() as monitor:
            return (monitor.undo_accept if undo else monitor.accept)(times.now(), columns)

    def retained(self) -> bytes:
        with self._keeper.transaction() as monitor:
            profile = monitor.retained()
        return profile.to_bytes()

    def counting_settings(self) -> dict[str, Any]:
        return Recipe.of(self.setup.config).model_dump(mode="json", exclude_unset=True)
