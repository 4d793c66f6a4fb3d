"""From Kafka messages to rows, many at a time."""

from collections.abc import Callable, Generator, Mapping, Sequence
from functools import partial

from driftmon.readers import media
from driftmon.readers.ahead import run_ahead
from driftmon.readers.reader import Reader
from driftmon.readers.rows import Rows
from driftmon.sources.avro import FRAME_BYTES, AvroDecoder
from driftmon.sources.settings import KafkaSettings
from driftmon.sources.sifting import sift
from driftmon.sources.topic import Message

_JOB_MESSAGES = 4_000
_MEDIA_TYPES = {"json": media.JSON, "csv": media.CSV, "arrow": media.ARROW, "parquet": media.PARQUET}


class MessageDecoder:
    def __init__(self, settings: KafkaSettings, reader: Reader) -> None:
        self._format = settings.format
        self._reader = reader
        self._avro = AvroDecoder(settings.schema_registry) if settings.schema_registry else None

    def decode(
        self, partitions: Mapping[str, Sequence[Message]], refuse: Callable[[Message, Exception], None]
    ) -> Generator[tuple[str, Rows], None, None]:
        """Each partition's rows, in order. `refuse` may be called from another thread."""
        names, jobs = [], []
        for name, messages in partitions.items():
            for start in range(0, len(messages), _JOB_MESSAGES):
                names.append(name)
                jobs.append(partial(sift, messages[start : start + _JOB_MESSAGES], self._read, refuse))
        # Only the parsing of plenty of text leaves the GIL for long enough to gain from threads.
        is_threaded = self._format in ("json", "csv") and sum(map(len, partitions.values())) > _JOB_MESSAGES
        results = run_ahead(jobs, first_alone=False) if is_threaded else (job() for job in jobs)
        for name, parts in zip(names, results, strict=True):
            yield from ((name, rows) for part in parts for rows in part)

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
