"""From Kafka messages to rows, many at a time."""

from collections.abc import Generator, Iterable, Iterator, Sequence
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
from driftmon.sources.topic import Run

_JOB_BYTES = 1 << 20
_MEDIA_TYPES = {"json": media.JSON, "csv": media.CSV, "arrow": media.ARROW, "parquet": media.PARQUET}


class Refusal(NamedTuple):
    partition: int
    offset: int
    cause: str


class _Decoded(NamedTuple):
    run: Run
    memory: object
    """The reader's, before it read them."""
    parts: list[list[Rows]]
    refused: list[Refusal]


class MessageDecoder:
    def __init__(self, settings: KafkaSettings, reader: Reader) -> None:
        self._format = settings.format
        self._reader = reader
        self._avro = AvroDecoder(settings.schema_registry) if settings.schema_registry else None

    def decode(self, runs: Iterable[Run], refused: list[Refusal]) -> Generator[tuple[int, Rows], None, None]:
        """Each partition's rows, in order. The messages that cannot be read are added to `refused`."""
        jobs = (partial(self._decode, run) for run in _gathered(runs))
        is_alone = not self._reader.memory
        # Decoding Avro never leaves the GIL.
        for decoded in map(call, jobs) if self._avro else run_ahead(jobs, first_alone=is_alone):
            # Jobs that meet a new column at once may each read it in their own way.
            if decoded.memory is not self._reader.memory and not (is_alone or self._avro):
                decoded = self._decode(decoded.run)
            is_alone = False
            refused += decoded.refused
            yield from ((decoded.run.partition, rows) for part in decoded.parts for rows in part)

    def _decode(self, run: Run) -> _Decoded:
        memory, refused = self._reader.memory, []
        parts = sift(
            range(len(run.values)),
            lambda places: self._read(run.values[places[0] : places[-1] + 1]),
            lambda place, error: refused.append(Refusal(run.partition, run.offsets[place], cause_of(error))),
        )
        return _Decoded(run, memory, parts, refused)

    def _read(self, messages: Sequence[bytes | None]) -> list[Rows]:
        # A tombstone has no value: it deletes a key, and is no row.
        values = list(filter(None, messages))
        if not values:
            return []
        if self._avro:
            return self._reader.read_records([self._avro.decode(value) for value in values])
        if self._format == "json" and values[0][0] == 0:  # from a schema registry's serialiser
            values = [value[FRAME_BYTES:] if value[0] == 0 else value for value in values]
        return self._reader.read_bodies(values, _MEDIA_TYPES[self._format], need_rows=True)


def _gathered(runs: Iterable[Run]) -> Iterator[Run]:
    """Runs that are worth setting a decoder up for, and at last what is left."""
    waiting: dict[int, Run] = {}
    for partition, offsets, values in runs:
        gathered = waiting.setdefault(partition, Run(partition, [], []))
        gathered.offsets.extend(offsets)
        gathered.values.extend(values)
        if len(gathered.values) * len(values[-1] or b"") >= _JOB_BYTES:
            yield waiting.pop(partition)
    yield from waiting.values()
