"""A monitor with a made-up clock, whose storage keeps only what a database would."""

import json
from datetime import datetime

import numpy as np
import pyarrow as pa

from driftmon.histograms.grid import Grid
from driftmon.histograms.panes import PanedProfile
from driftmon.histograms.profile import Profile
from driftmon.monitor.monitor import Monitor
from driftmon.monitor.references import FixedReference
from driftmon.monitor.settings import MonitorSettings
from driftmon.monitor.storage import MemoryStorage
from driftmon.times import from_datetime


def at(text):
    return from_datetime(datetime.fromisoformat(text))


MONDAY = at("2026-01-05T00:00Z")


class EventTimeSettings(MonitorSettings):
    @property
    def on_event_time(self):
        return True


class BytesStorage(MemoryStorage):
    writes = 0

    def load_profile(self, name):
        return Profile.from_bytes(self._items[name]) if name in self._items else None

    def save_profile(self, name, profile):
        self.writes += 1
        self._items[name] = profile.to_bytes()

    def load_record(self, name):
        return json.loads(self._items.get(name, "null"))

    def save_record(self, name, record):
        self.writes += 1
        self._items[name] = json.dumps(record, allow_nan=False)

    @property
    def size(self):
        return sum(map(len, self._items.values()))


class Feed:
    def __init__(self, start=MONDAY, event_time=False, file=None, seed=0, **settings):
        self.now, self.storage, self.rng = start, BytesStorage(), np.random.default_rng(seed)
        self.kind = EventTimeSettings if event_time else MonitorSettings
        self.keys, self.file = {"name": "test"}, None
        self.restart(file, **settings)

    def restart(self, file=None, **settings):
        """`file` is a table, or a table and its times, to use as the reference."""
        if file is not None:
            self.file, self.keys["reference"] = file, {"type": "file", "path": "train"}
        self.keys |= settings
        self.settings = self.kind(**self.keys)
        reference = None
        if self.settings.reference.type == "file":
            table, times = self.file if isinstance(self.file, tuple) else (self.file, None)
            reference = FixedReference(self.count(table, times), "train", str(id(self.file)))
        self.monitor = Monitor(self.settings, self.storage, self.now, reference)

    def count(self, table, times=None):
        counted = PanedProfile(self.settings, Grid(self.settings.pane, self.settings.zone))
        counted.update(table, None if times is None else pa.array(times, pa.int64()))
        return counted

    def table(self, rows=1000, shift=0.0, **more):
        return {"x": self.rng.normal(shift, 1, rows), "y": self.rng.normal(0, 1, rows), **more}

    def send(self, table, times=None, partition="http"):
        if times is not None:
            times = np.broadcast_to(times, len(next(iter(table.values())))).astype(np.int64)
        self.monitor.add(self.count(table, times), self.now, None if times is None else {partition: times})

    def wait(self, duration, backlog=()):
        self.now += duration
        return self.monitor.tick(self.now, backlog)

    def pane(self, table=None, **shape):
        """Send one pane's rows, let it close, and return what fires."""
        if shape.get("rows") != 0:
            self.send(self.table(**shape) if table is None else table)
        self.wait(self.monitor.grid.step(self.now) - self.now)
        return self.firing

    def panes(self, count, **shape):
        return [self.pane(**shape) for _ in range(count)]

    @property
    def snapshot(self):
        return self.monitor.snapshot()

    @property
    def firing(self):
        subjects = (alert.subject for alert in self.monitor.alerts if alert.state == "firing")
        return {":".join(filter(None, subject)).removeprefix("js:") for subject in subjects}

    @property
    def kinds(self):
        return [event.kind for event in self.snapshot.events]

    def column(self, name="x"):
        return self.snapshot.report["columns"][name]
