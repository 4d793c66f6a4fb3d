"""Changes while running: the configuration on SIGHUP, and reference files when they are replaced."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from queue import Empty, SimpleQueue

from driftmon.config import Config, load_config
from driftmon.daemon.logs import log, log_failure
from driftmon.daemon.service import Daemon
from driftmon.daemon.setup import Setup, reference_stamp
from driftmon.errors import ConfigError
from driftmon.web.access import Guard

_NEED_RESTART = ("listen", "tls", "state_dir")
_LOOK_SECONDS = 1
_REST_PER_LOOK = 500  # Listing a large folder or an object store is slow, and is done as much less often.


class Reloader:
    def __init__(self, file: Path) -> None:
        self._file = file
        self._requests: SimpleQueue[bool] = SimpleQueue()  # Unlike a lock, safe in a signal handler.
        self._config_ok = True
        self._seen: dict[str, object] = {}
        self._tried: dict[str, object] = {}
        self._reference_errors: dict[str, str] = {}
        self._next_look: dict[str, float] = {}

    def request(self) -> None:
        self._requests.put(True)

    @contextmanager
    def watching(self, daemon: Daemon, config: Config, guard: Guard) -> Iterator[None]:
        thread = threading.Thread(target=self._watch, args=(daemon, config, guard), name="reloader")
        thread.start()
        try:
            yield
        finally:
            self._requests.put(False)
            thread.join()

    def _watch(self, daemon: Daemon, started: Config, guard: Guard) -> None:
        while True:
            try:
                if not self._requests.get(timeout=_LOOK_SECONDS):
                    return
                self._reload(daemon, started, guard)
            except Empty:
                for runner in daemon.runners.values():
                    self._follow_reference(daemon, runner.setup)
            daemon.reload_ok = self._config_ok and not self._reference_errors

    def _reload(self, daemon: Daemon, started: Config, guard: Guard) -> None:
        try:
            config = load_config(self._file)
            if fixed := [key for key in _NEED_RESTART if getattr(config, key) != getattr(started, key)]:
                raise ConfigError(f"a change of {', '.join(fixed)} needs a restart")
            daemon.apply(config)
        except Exception as error:
            self._config_ok = False
            log_failure("not reloaded; the old configuration runs on", error)
        else:
            guard.admit(config)
            self._config_ok = True
            self._reference_errors.clear()
            log.info("reloaded %s", self._file)

    def _follow_reference(self, daemon: Daemon, setup: Setup) -> None:
        name = setup.config.name
        started = time.monotonic()
        if setup.reference is None or started < self._next_look.get(name, 0):
            return
        try:
            stamp = reference_stamp(setup.config)
            self._next_look[name] = started + min(60, _REST_PER_LOOK * (time.monotonic() - started))
            # A file that changed since the last look may still be being written.
            settled, self._seen[name] = self._seen.get(name) == stamp, stamp
            if stamp != setup.stamp:
                if not settled or self._tried.get(name) == stamp:
                    return
                self._tried[name] = stamp
                daemon.install(daemon.load(setup.config))
            self._reference_errors.pop(name, None)
            self._tried.pop(name, None)
        except Exception as error:
            subject = f"{name}: the old reference stays in use"
            self._reference_errors[name] = log_failure(subject, error, self._reference_errors.get(name))
