"""From Kafka messages to rows, many at a time."""

from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from functools import partial
from operator import call

from driftmon.readers import media
from driftmon.readers.ahead import run_ahead
from driftmon.readers.reader import Reader
from driftmon.readers.rows import Rows
from driftmon.sources.avro import FRAME_BYTES, AvroDecoder
from driftmon.sources.settings import KafkaSettings
from driftmon.sources.sifting import sift
from driftmon.sources.topic import Message

Run = tuple[str, Sequence[Message]]
"""A partition's name, and some of its messages."""

_JOB_BYTES = 1 << 20
_MEDIA_TYPES = {"json": media.JSON, "csv": media.CSV, "arrow": media.ARROW, "parquet": media.PARQUET}


class MessageDecoder:
    def __init__(self, settings: KafkaSettings, reader: Reader) -> None:
        self._format = settings.format
        self._reader = reader
        self._avro = AvroDecoder(settings.schema_registry) if settings.schema_registry else None

    def decode(
        self, runs: Iterable[Run], refuse: Callable[[Message, Exception], None]
    ) -> Generator[tuple[str, Rows], None, None]:
        """Each partition's rows, in order. `refuse` may be called from another thread."""

        def read(name: str, messages: Sequence[Message]) -> list[tuple[str, Rows]]:
            return [(name, rows) for part in sift(messages, self._read, refuse) for rows in part]

        jobs = (partial(read, *run) for run in _gathered(runs))
        # Decoding Avro never leaves the GIL.
        for result in map(call, jobs) if self._avro else run_ahead(jobs, first_alone=False):
            yield from result

    def _read(self, messages: Sequence[Message]) -> list[Rows]:
        # A tombstone has no value: it deletes a key, and is no row.
        values = [value for message in messages if (value := message.value())]
        if not values:
            return []
        if self._avro:
            return self._reader.read_records([self._avro.decode(value) for value in values])
        if self._format == "json" and values[0][0] == 0:  # from a schema registry's serialiser
            values = [value[FRAME_BYTES:] if value[0] == 0 else value for value in values]
        return self._reader.read_bodies(values, _MEDIA_TYPES[self._format], need_rows=True)


def _gathered(runs: Iterable[Run]) -> Iterator[Run]:
    """Runs that are worth setting a decoder up for, and at last what is left."""
    waiting: dict[str, list[Message]] = defaultdict(list)
    for name, run in runs:
        waiting[name] += run
        if len(waiting[name]) * len(run[-1]) >= _JOB_BYTES:
            yield name, waiting.pop(name)
    yield from waiting.items()
