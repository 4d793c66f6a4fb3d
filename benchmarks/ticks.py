"""The cost of a tick with a week of five-minute panes in the reference, against an hour of them."""

import tempfile
import time
from pathlib import Path

from benchmarks.harness import Ratio
from benchmarks.soak import Stream

COLUMNS = 20
TIMED_TICKS = 288


def run():
    with tempfile.TemporaryDirectory() as folder:
        streams = {}
        for span, panes in ("1h", 48), ("7d", 2016 + 48):
            reference = {"type": "sliding", "span": span}
            streams[span] = Stream(Path(folder) / span, COLUMNS, window="1h", every="5m", reference=reference)
            streams[span].advance(panes)
        # A whole day, by turns, so that the hourly and rarer work is counted too.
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
