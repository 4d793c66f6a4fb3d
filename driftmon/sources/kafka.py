"""The Kafka source: every partition of a topic, from the offsets that were stored with the counts."""

import re
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing, suppress
from itertools import chain

from driftmon.errors import InputError
from driftmon.readers.reader import Reader
from driftmon.readers.rows import Rows
from driftmon.sources.messages import MessageDecoder, Refusal
from driftmon.sources.settings import KafkaSettings
from driftmon.sources.sifting import cause_of, sift
from driftmon.sources.source import UNREAD, Sink, SourceError
from driftmon.sources.topic import Batch, Run, Topic

_CLUSTER = "cluster"
_QUOTED = re.compile(r"""(?<!\w)['"].*['"]|(?<!\w)['"].*""", re.DOTALL)  # An error may quote the message.
# Asking for the partitions finds new ones, and tells a quiet topic from a lost broker.
_SURVEY_SECONDS = 5.0
_REST_SECONDS = 0.25  # Once caught up, so that a trickle of messages shares commits.


class KafkaSource:
    def __init__(self, settings: KafkaSettings, reader: Reader, sink: Sink, monitor_name: str) -> None:
        self._settings = settings
        self._sink = sink
        self._decoder = MessageDecoder(settings, reader)
        self._topic = Topic(settings, monitor_name)
        self._cluster: str | None = None
        self._offsets: dict[int, int] = {}
        """The next offset to count in each partition."""
        self._behind: set[int] = set()
        self._started: set[int] = set()
        self._held: Batch | None = None
        """Fetched and not yet counted: it waits out a failing registry or store."""
        self._next_survey = 0.0
        sink.report([UNREAD], 0)

    def poll(self) -> float:
        try:
            self._take_batch()
            if time.monotonic() >= self._next_survey:
                self._survey()
        except Exception:
            # A broken source keeps the monitor's others waiting only for messages that are known to exist.
            self._report({partition for partition in self._offsets if self._lag(partition)})
            raise
        self._report(self._behind)
        return 0 if self._behind else _REST_SECONDS

    def close(self) -> None:
        self._topic.close()

    def _take_batch(self) -> None:
        if not (batch := self._held):
            batch = self._held = Batch()
            runs = self._topic.fetch(batch)
            with suppress(InputError):  # What has been fetched by then is sifted below.
                if first := next(runs, None):
                    self._count(chain([first], runs))
                batch.runs = []
        messages = chain.from_iterable(map(Run.singly, batch.runs))
        uncounted = [one for one in messages if one.offsets[0] >= self._offsets[one.partition]]
        # A fault of the daemon's own in counting must not throw the whole topic away.
        sift(uncounted, self._count, self._skip, faults=InputError)
        self._held = None
        for partition, end in batch.ends.items():
            # A transaction's marker takes an offset, so the end may lie past the last message.
            if end >= self._offsets[partition]:
                self._offsets[partition] = end
                self._behind.discard(partition)
        if batch.has_lost_place:
            self._cluster, self._next_survey = None, 0
        if batch.error:
            raise SourceError(batch.error)

    def _survey(self) -> None:
        cluster, partitions = self._topic.describe()
        if (cluster, partitions) != (self._cluster, list(self._offsets)):
            self._place(cluster, partitions)
        self._next_survey = time.monotonic() + _SURVEY_SECONDS

    def _place(self, cluster: str, partitions: Sequence[int]) -> None:
        stored = self._sink.positions()
        known = stored if stored.get(_CLUSTER) == cluster else {}
        # A partition that is added later holds only new messages, whatever `start` says.
        skip_history = self._settings.start == "latest" and not known
        offsets = {
            partition: self._resume(partition, known.get(str(partition)), skip_history)
            for partition in partitions
        }
        positions = {_CLUSTER: cluster} | {str(partition): str(at) for partition, at in offsets.items()}
        if positions != stored:
            self._sink.deliver([], dict.fromkeys(stored) | positions)
        self._topic.read_from(offsets)
        self._cluster, self._offsets, self._behind = cluster, offsets, set(offsets)

    def _resume(self, partition: int, stored: str | None, skip_history: bool) -> int:
        first, end = self._topic.span(partition)
        if stored is None:
            return end if skip_history else first
        offset = int(stored)
        if offset < first:
            problem = f"offsets {offset} to {first - 1} were deleted by the broker before they were read"
        elif offset > end:
            problem = f"it ends at {end}, before the stored offset {offset}, so it was made anew"
        else:
            return offset
        self._sink.reject("expired_offsets", f"{self._name(partition)}: {problem}; going on from {first}")
        return first

    def _count(self, runs: Iterable[Run]) -> None:
        """In one commit. Each run is decoded while the next ones arrive."""
        positions: dict[str, str] = {}

        def noted(run: Run) -> Run:
            positions.update(_position_after(run))
            return run

        undecodable: list[Refusal] = []
        with closing(self._decoder.decode(map(noted, runs), undecodable)) as decoded:
            self._commit(((self._name(partition), rows) for partition, rows in decoded), positions)
        for refusal in undecodable:
            self._reject("undecodable", refusal)

    def _skip(self, message: Run, error: Exception) -> None:
        self._commit([], _position_after(message))
        self._reject("uncountable", Refusal(message.partition, message.offsets[0], cause_of(error)))

    def _commit(self, rows: Iterable[tuple[str, Rows]], positions: Mapping[str, str]) -> None:
        self._sink.deliver(rows, positions)
        offsets = {int(partition): int(offset) for partition, offset in positions.items()}
        self._offsets |= offsets
        self._behind.update(offsets)
        self._started.update(offsets)

    def _reject(self, reason: str, refusal: Refusal) -> None:
        place = f"{self._name(refusal.partition)} offset {refusal.offset}"
        cause = _QUOTED.sub("'...'", refusal.cause)
        self._sink.reject(reason, f"skipped the message at {place}: {cause}")

    def _report(self, behind: set[int]) -> None:
        backlog = {self._name(partition) if partition in self._started else UNREAD for partition in behind}
        self._sink.report(backlog, sum(map(self._lag, self._offsets)))

    def _lag(self, partition: int) -> int:
        _, end = self._topic.span(partition, cached=True)
        return max(end - self._offsets[partition], 0)

    def _name(self, partition: int) -> str:
        return f"{self._settings.topic}[{partition}]"


def _position_after(run: Run) -> dict[str, str]:
    return {str(run.partition): str(run.offsets[-1] + 1)}
