"""Memory and disk over 10,000 windows, and of a wide monitor once its reference is full, on the real store.

`python -m benchmarks soak` runs the first. The wide ones take minutes, and run if DRIFTMON_LONG is set.
"""

import gc
import os
import resource
import tempfile
from concurrent.futures import ProcessPoolExecutor
from itertools import cycle
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from benchmarks.harness import Ratio
from driftmon.histograms.panes import PanedProfile
from driftmon.histograms.profile import Profile
from driftmon.monitor.monitor import Monitor
from driftmon.monitor.settings import MonitorSettings
from driftmon.store.database import Store
from driftmon.times import HOUR, WEEK

MEBIBYTE = 1 << 20
START = 2900 * WEEK


class Stream:
    """A monitor on a made-up clock. Counting is not what is measured, so a few counted panes take turns."""

    def __init__(self, folder, columns, rows=5000, start=START, **settings):
        self.settings = MonitorSettings(name="soak", **settings)
        self.store = Store(folder)
        self.storage = self.store.storage("soak")
        self.now = start
        self.monitor = Monitor(self.settings, self.storage, self.now)
        rng = np.random.default_rng(0)
        self.panes = cycle([counted(rng, columns, rows) for _ in range(5)])

    def deliver(self, pane=None):
        self.monitor.add(PanedProfile.of(None, self.monitor.grid, {}, pane or next(self.panes)), self.now)
        self.storage.commit()

    def tick(self):
        self.now = self.monitor.grid.step(self.now)
        self.monitor.tick(self.now)
        self.storage.commit()

    def advance(self, panes):
        for _ in range(panes):
            self.deliver()
            self.tick()


def counted(rng, columns, rows, shift=0):
    profile = Profile()
    for done in range(0, rows, 5000):
        profile.update(
            {f"column{number}": rng.normal(shift, 1, min(5000, rows - done)) for number in range(columns)}
        )
    return profile


def peak_memory():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def soak(windows):
    """Peak memory and disk half way and at the end, with a fault of three windows in every fifty."""
    with tempfile.TemporaryDirectory() as folder:
        stream = Stream(Path(folder), 3, rows=300, window="1h", reference={"type": "sliding", "span": "1d"})
        fault, sizes = counted(np.random.default_rng(1), 3, 300, shift=2), []
        for number in range(1, windows + 1):
            stream.deliver(fault if number % 50 in (30, 31, 32) else None)
            stream.tick()
            if number % (windows // 2) == 0:
                sizes.append((peak_memory(), stream.store.size))
        stream.store.close()
    return sizes


def aged(folder, columns, reference, hours):
    """A stream of five-minute panes with that many hours behind it.

    Those arrive an hour at a time, which leaves the same hourly blocks far sooner.
    """
    past = Stream(folder, columns, rows=60_000, window="1h", reference=reference)
    past.advance(hours)
    past.store.close()
    del past
    gc.collect()
    return Stream(folder, columns, start=START + hours * HOUR, window="1h", every="5m", reference=reference)


def fill(reference, hours):
    """Peak memory and disk of 300 columns, over the last six of that many hours."""
    with tempfile.TemporaryDirectory() as folder:
        stream, disk = aged(Path(folder), 300, reference, hours - 6), 0
        for _ in range(6 * 12):
            stream.advance(1)
            stream.monitor.snapshot()
            disk = max(disk, stream.store.size)
        stream.store.close()
    return peak_memory(), disk


def alone(job, *arguments):
    """Run in a fresh process, whose peak memory is the job's own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(job, *arguments).result()


def run():
    half_way, end = alone(soak, 10_000)
    for name, before, after in zip(("memory", "disk"), half_way, end, strict=True):
        detail = f"{after / MEBIBYTE:.1f} MiB against {before / MEBIBYTE:.1f} MiB"
        yield Ratio(f"{name} after 10,000 windows against 5,000", after / before, "<= 1.05", detail)
    if os.environ.get("DRIFTMON_LONG"):
        for reference, weeks in ({"type": "sliding", "span": "7d"}, 1), ({"type": "auto"}, 4):
            sizes = alone(fill, reference, weeks * 168 + 24)
            for name, size in zip(("memory", "disk"), sizes, strict=True):
                title = f"{name} of 300 columns, {reference['type']}, against 1 GiB"
                yield Ratio(title, size / (1 << 30), "<= 1", f"{size / MEBIBYTE:.0f} MiB")
