"""Answers /metrics.

A scrape takes no lock and makes no system call, since each would queue it behind the threads that count
rows. Scores are encoded and compressed once an evaluation; only the few health series are encoded anew.
"""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version

from prometheus_client import ProcessCollector, generate_latest
from prometheus_client.exposition import gzip_accepted

from driftmon.export.encoding import Encoded, Labels, encode, join
from driftmon.export.health import daemon_series, monitor_series
from driftmon.export.scores import score_series
from driftmon.export.status import DaemonStatus, MonitorStatus

_CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_GZIP_FRAMING = 16 + zlib.MAX_WBITS


def _labels(monitor: MonitorStatus) -> Labels:
    return {**monitor.labels, "monitor": monitor.snapshot.name}


@dataclass(frozen=True, eq=False)
class _Scores:
    """One monitor's encoded scores, and the status that they were made from."""

    monitor: MonitorStatus
    encoded: Encoded

    def fit(self, monitor: MonitorStatus) -> bool:
        old, new = self.monitor.snapshot, monitor.snapshot
        return (
            old.report is new.report
            and old.checks is new.checks
            and old.alerts is new.alerts
            and self.monitor.labels == monitor.labels
        )


class _Head:
    """The start of every scrape until a monitor is next scored."""

    def __init__(self, scores: Sequence[_Scores]) -> None:
        self.scores = scores
        self.text = join(each.encoded for each in scores)

    @cached_property
    def _compressed(self) -> tuple[bytes, "zlib._Compress"]:
        compressor = zlib.compressobj(zlib.Z_BEST_SPEED, wbits=_GZIP_FRAMING)
        return compressor.compress(self.text) + compressor.flush(zlib.Z_SYNC_FLUSH), compressor

    def gzip_with(self, tail: bytes) -> bytes:
        start, paused = self._compressed
        compressor = paused.copy()
        return start + compressor.compress(tail) + compressor.flush()


class Exporter:
    """Any thread may call any method: a race costs at most one more encoding."""

    def __init__(self, status: Callable[[], DaemonStatus]) -> None:
        self._status = status
        self._version = version("driftmon-daemon")
        self._scores: dict[str, tuple[_Scores, ...]] = {}
        self._head = _Head([])
        self._process = ProcessCollector(registry=None)
        self.sample_process()

    def sample_process(self) -> None:
        """Read the process's CPU time, memory and open files, for the scrapes that follow."""
        self._process_text = generate_latest(self._process)

    def prepare(self, monitor: MonitorStatus) -> _Scores:
        """Encode a monitor's scores if they are new. Call it before publishing them, to spare a scrape."""
        name = monitor.snapshot.name
        kept = self._scores.get(name, ())
        for scores in kept:
            if scores.fit(monitor):
                return scores
        scores = _Scores(monitor, encode(score_series(monitor.snapshot), _labels(monitor)))
        # The one before is still being served until this one is published.
        self._scores[name] = (scores, *kept[:1])
        return scores

    def render(self, accept_encoding: str | None) -> tuple[bytes, dict[str, str]]:
        """The body and headers of a scrape."""
        daemon = self._status()
        head, tail = self._head_for(daemon), self._tail_for(daemon)
        headers = {"Content-Type": _CONTENT_TYPE, "Vary": "Accept-Encoding"}
        if gzip_accepted(accept_encoding or ""):
            return head.gzip_with(tail), headers | {"Content-Encoding": "gzip"}
        return head.text + tail, headers

    def _head_for(self, daemon: DaemonStatus) -> _Head:
        scores = [self.prepare(monitor) for monitor in daemon.monitors.values()]
        head = self._head
        if head.scores != scores:
            for removed in self._scores.keys() - daemon.monitors.keys():
                self._scores.pop(removed, None)
            head = self._head = _Head(scores)
        return head

    def _tail_for(self, daemon: DaemonStatus) -> bytes:
        monitors = [encode(monitor_series(monitor), _labels(monitor)) for monitor in daemon.monitors.values()]
        return join([*monitors, encode(daemon_series(daemon, self._version), {})]) + self._process_text
