"""From Kafka messages to rows, many at a time."""

from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from functools import partial
from operator import call
from typing import NamedTuple

from driftmon.readers import media
from driftmon.readers.ahead import run_ahead
from driftmon.readers.reader import Reader
from driftmon.readers.rows import Rows
from driftmon.sources.avro import FRAME_BYTES, AvroDecoder
from driftmon.sources.settings import KafkaSettings
from driftmon.sources.sifting import cause_of, sift
from driftmon.sources.topic import Message

Run = tuple[str, Sequence[Message]]
"""A partition's name, and some of its messages."""

_JOB_BYTES = 1 << 20
_MEDIA_TYPES = {"json": media.JSON, "csv": media.CSV, "arrow": media.ARROW, "parquet": media.PARQUET}


class _Decoded(NamedTuple):
    name: str
    messages: Sequence[Message]
    memory: object
    """The reader's, before it read them."""
    parts: list[list[Rows]]
    refused: list[tuple[Message, str]]


class MessageDecoder:
    def __init__(self, settings: KafkaSettings, reader: Reader) -> None:
        self._format = settings.format
        self._reader = reader
        self._avro = AvroDecoder(settings.schema_registry) if settings.schema_registry else None

    def decode(
        self, runs: Iterable[Run], refuse: Callable[[Message, str], None]
    ) -> Generator[tuple[str, Rows], None, None]:
        """Each partition's rows, in order."""
        jobs = (partial(self._decode, *run) for run in _gathered(runs))
        is_alone = not self._reader.memory
        # Decoding Avro never leaves the GIL.
        for decoded in map(call, jobs) if self._avro else run_ahead(jobs, first_alone=is_alone):
            # Jobs that meet a new column at once may each read it in their own way.
            if decoded.memory is not self._reader.memory and not (is_alone or self._avro):
                decoded = self._decode(decoded.name, decoded.messages)
            is_alone = False
            for message, cause in decoded.refused:
                refuse(message, cause)
            yield from ((decoded.name, rows) for part in decoded.parts for rows in part)

    def _decode(self, name: str, messages: Sequence[Message]) -> _Decoded:
        memory, refused = self._reader.memory, []
        parts = sift(messages, self._read, lambda bad, error: refused.append((bad, cause_of(error))))
        return _Decoded(name, messages, memory, parts, refused)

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
