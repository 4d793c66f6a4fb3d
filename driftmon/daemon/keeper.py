"""One monitor and its storage behind one lock. Every change is durable before anyone sees it."""

import threading
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager

from driftmon import times
from driftmon.daemon.delivery import Delivery
from driftmon.daemon.logs import log
from driftmon.daemon.setup import Setup
from driftmon.monitor.monitor import Monitor
from driftmon.monitor.snapshot import Event, Snapshot
from driftmon.store.storage import MonitorStorage


class Keeper:
    def __init__(
        self, setup: Setup, storage: MonitorStorage, prepare: Callable[[Setup, Snapshot], None]
    ) -> None:
        """`prepare` sees each snapshot before it is published."""
        self.storage = storage
        self._prepare = prepare
        self._lock = threading.RLock()
        self._monitor: Monitor | None = None
        self._saved_memory: object = None
        self._logged: Collection[Event] | None = None
        self.setup = setup
        self.restart(setup)

    def restart(self, setup: Setup) -> None:
        """Carry on from the stored state under other settings, or under the old ones if that fails."""
        with self._lock:
            previous, self.setup, self._monitor = self.setup, setup, None
            try:
                # Files are known by their content, so a widened glob or a moved folder recounts nothing.
                folders = [source.name for source in setup.config.sources if source.type == "files"]
                with self.transaction():
                    self.storage.pass_on_positions("files", folders)
            except BaseException:
                self.setup = previous
                raise

    @contextmanager
    def transaction(self) -> Iterator[Monitor]:
        with self._lock:
            try:
                if self._monitor is None:
                    self._monitor = Monitor(
                        self.setup.config, self.storage, times.now(), self.setup.reference
                    )
                yield self._monitor
                snapshot = self._monitor.snapshot()
                self._prepare(self.setup, snapshot)
                self.storage.commit()
            except BaseException:
                # Memory is now ahead of the disk, so the next call starts again from the disk.
                self.storage.discard()
                self._monitor = self._saved_memory = None
                raise
            self.snapshot = snapshot
            self._log_events()

    def commit(
        self,
        delivery: Delivery,
        *,
        keys: Collection[str] = (),
        source: str = "",
        positions: Mapping[str, str | None] | None = None,
    ) -> None:
        """Store counts together with what stops them from being counted again."""
        counted, event_times = delivery.counted(), delivery.times()
        with self.transaction() as monitor:
            now = times.now()  # Read under the lock, so that no row arrives in a window already closed.
            if counted.rows:
                monitor.add(counted, now, event_times or None)
            self.storage.save_keys(keys, now)
            self.storage.save_positions(source, positions or {})
            if (memory := self.setup.reader.memory) is not self._saved_memory:
                self.setup.save_memory(self.storage, memory)
                self._saved_memory = memory

    def _log_events(self) -> None:
        events = self.snapshot.events
        if self._logged is not None and events is not self._logged:
            known = set(self._logged)
            for event in events:
                if event not in known:
                    write = log.warning if event.kind == "firing" else log.info
                    what = " ".join(filter(None, [event.kind, *(event.subject or ())]))
                    write("%s: %s: %s", self.snapshot.name, what, event.summary)
        self._logged = events
