"""The set of running monitors, kept in step with a configuration."""

from typing import IO

from driftmon.config import Config, MonitorConfig
from driftmon.daemon.logs import log
from driftmon.daemon.runner import Runner
from driftmon.daemon.schedule import Schedule
from driftmon.daemon.setup import Setup, reference_stamp
from driftmon.export.metrics import Exporter
from driftmon.export.status import DaemonStatus
from driftmon.store.database import Store
from driftmon.times import SECOND
from driftmon.warm import warm_up

_LONGEST_TICK_SECONDS = 1


class Daemon:
    def __init__(self, store: Store, url: str) -> None:
        self.url = url
        self.runners: dict[str, Runner] = {}  # Replaced, not changed: other threads read it.
        self.reload_ok = True
        self.queued_bytes = 0
        self.exporter = Exporter(self.status)
        self._store = store
        self._state_bytes = store.size
        warm_up()
        self._schedule = Schedule()
        self._schedule.repeat("measure", self._measure, 5)
        self._schedule.repeat("forget keys", self._forget_keys, 300)

    def apply(self, config: Config) -> None:
        """Start, restart and stop monitors. Every reference is read first, so a bad one changes nothing."""
        setups = [self.load(monitor) for monitor in config.monitors if self._is_changed(monitor)]
        for setup in setups:
            self.install(setup)
        wanted = {monitor.name: self.runners[monitor.name] for monitor in config.monitors}
        previous, self.runners = self.runners, wanted
        for name in previous.keys() - wanted.keys():
            self._schedule.cancel(f"score {name}")
            previous[name].stop()
            log.info("%s: stopped; its state is kept", name)

    def _is_changed(self, config: MonitorConfig) -> bool:
        runner = self.runners.get(config.name)
        return not runner or (runner.setup.config, runner.setup.stamp) != (config, reference_stamp(config))

    def load(self, config: MonitorConfig) -> Setup:
        return Setup.load(config, self._store.storage(config.name))

    def install(self, setup: Setup) -> None:
        name = setup.config.name
        if runner := self.runners.get(name):
            old = runner.setup.config
            changed = [key for key, value in setup.config if value != getattr(old, key)] or ["reference file"]
            log.info("%s: restarting on its stored state, with a new %s", name, ", ".join(changed))
            runner.restart(setup)
        else:
            runner = Runner(setup, self._store.storage(name), self.exporter)
            runner.start_sources()
            self.runners = self.runners | {name: runner}
        seconds = min(_LONGEST_TICK_SECONDS, setup.config.pane / SECOND / 4)
        self._schedule.repeat(f"score {name}", runner.tick, seconds)

    def _measure(self) -> None:
        self.exporter.sample_process()
        self._state_bytes = self._store.size

    def _forget_keys(self) -> None:
        for runner in self.runners.values():
            runner.forget_keys()

    def monitor(self, name: str) -> Runner | None:
        return self.runners.get(name)

    def status(self) -> DaemonStatus:
        return DaemonStatus(
            monitors={name: runner.status() for name, runner in self.runners.items()},
            reload_ok=self.reload_ok,
            store_ok=self._store.healthy,
            state_bytes=self._state_bytes,
            queued_bytes=self.queued_bytes,
            scheduler_problems=dict(self._schedule.problems),
        )

    def backup(self) -> IO[bytes]:
        return self._store.backup()

    def close(self) -> None:
        for runner in self.runners.values():
            runner.stop()
        self._schedule.stop()
