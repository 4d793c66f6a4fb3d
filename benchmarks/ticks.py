"""The cost of a tick with a week of five-minute panes in the reference, against an hour of them."""

import tempfile
import time
from pathlib import Path

from benchmarks.harness import Ratio
from benchmarks.soak import aged

COLUMNS = 20
PANES_BEFORE_TIMING = 84
TIMED_TICKS = 96


def run():
    with tempfile.TemporaryDirectory() as folder:
        streams = {}
        for span, hours in ("1h", 30), ("7d", 7 * 24 + 2):
            streams[span] = aged(Path(folder) / span, COLUMNS, {"type": "sliding", "span": span}, hours)
            streams[span].advance(PANES_BEFORE_TIMING)
        # Many hours, by turns, so that the work which is done once an hour is counted too.
        seconds = dict.fromkeys(streams, 0.0)
        for _ in range(TIMED_TICKS):
            for span, stream in streams.items():
                stream.deliver()
                start = time.perf_counter()
                stream.tick()
                seconds[span] += time.perf_counter() - start
        for stream in streams.values():
            stream.store.close()
    hour, week = (1000 * each / TIMED_TICKS for each in seconds.values())
    detail = f"{week:.1f} ms against {hour:.1f} ms a tick, {COLUMNS} columns, commit included"
    yield Ratio("tick, a week of panes against an hour", week / hour, "<= 2", detail)
