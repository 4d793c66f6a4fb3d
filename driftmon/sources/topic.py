"""The connection to one Kafka topic. It joins no group and commits nothing, and its errors hold no secret."""

import logging
import re
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

import confluent_kafka
from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition

from driftmon.errors import ConfigError, DriftmonError
from driftmon.sources.settings import FIXED_KAFKA_OPTIONS, KafkaSettings
from driftmon.sources.source import SourceError

_TIMEOUT_SECONDS = 3
_BATCH_SECONDS = 0.25
_BATCH_BYTES = 32 << 20
_GULP_MESSAGES = 2_000
_GULP_BYTES = 1 << 20
_FIRST_GULP_SECONDS, _GULP_SECONDS = 0.01, 0.002

_Item: Any = confluent_kafka.Message  # Mapping its methods takes a third of the time of looking them up.

_silent = logging.Logger("librdkafka")  # Its lines may quote options; what matters also comes as an error.
_silent.addHandler(logging.NullHandler())


class Run(NamedTuple):
    """Messages that follow each other in one partition."""

    partition: int
    offsets: list[int]
    values: list[bytes | None]

    def singly(self) -> Iterator["Run"]:
        for offset, value in zip(self.offsets, self.values, strict=True):
            yield Run(self.partition, [offset], [value])


def _runs_of(messages: Iterable[Any]) -> Iterator[Run]:
    """The client's own objects are let go at once: later, freeing them costs as much as fetching them."""
    for partition, group in groupby(messages, _Item.partition):
        run = list(group)
        yield Run(partition, list(map(_Item.offset, run)), list(map(_Item.value, run)))


@dataclass
class Batch:
    runs: list[Run] = field(default_factory=list)
    ends: dict[int, int] = field(default_factory=dict)
    """For each partition that was read to its end, where that was."""
    has_lost_place: bool = False
    """The client may have given up on a partition."""
    error: str | None = None


class Topic:
    def __init__(self, settings: KafkaSettings, monitor_name: str) -> None:
        self._name = settings.topic
        self._options = {key: value.get_secret_value() for key, value in settings.options.items()}
        self._connection_error = ""
        defaults = {
            "bootstrap.servers": settings.brokers,
            "client.id": "driftmon",
            "group.id": f"driftmon-{monitor_name}",
            # The default second's pause whenever the client's queue fills would cap the rate.
            "fetch.queue.backoff.ms": 10,
            "socket.keepalive.enable": True,
        }
        hooks = {"logger": _silent, "error_cb": self._note_error}
        with self._explained(ConfigError, "the Kafka client refuses `options`"):
            self._consumer = Consumer({**defaults, **self._options, **FIXED_KAFKA_OPTIONS, **hooks})

    def describe(self) -> tuple[str, list[int]]:
        """The cluster's id and the topic's partitions, fresh from a broker."""
        with self._explained(SourceError, f"cannot read topic {self._name}"):
            cluster = self._consumer.list_topics(self._name, timeout=_TIMEOUT_SECONDS)
            topic = cluster.topics[self._name]
            if topic.error:
                raise KafkaException(topic.error)
        self._connection_error = ""
        return cluster.cluster_id or "", sorted(topic.partitions)

    def span(self, partition: int, cached: bool = False) -> tuple[int, int]:
        """The first offset that the broker still has, and the one after its last."""
        with self._explained(SourceError, f"cannot get the offsets of partition {partition}"):
            where = TopicPartition(self._name, partition)
            return self._consumer.get_watermark_offsets(where, timeout=_TIMEOUT_SECONDS, cached=cached)

    def read_from(self, offsets: Mapping[int, int]) -> None:
        """Drop whatever was fetched ahead, and go on from these offsets."""
        with self._explained(SourceError, f"cannot read topic {self._name}"):
            self._consumer.assign([TopicPartition(self._name, *start) for start in offsets.items()])

    def fetch(self, batch: Batch) -> Iterator[Run]:
        """What has arrived, a gulp at a time, bounded in time and size. The batch keeps all of it."""
        deadline = time.monotonic() + _BATCH_SECONDS
        count = size = 0
        while size < _BATCH_BYTES and time.monotonic() < deadline:
            # Ask for few at first: each may be megabytes long.
            wanted = min(_GULP_MESSAGES, 1 + _GULP_BYTES * count // size) if size else 16
            gulp = self._consumer.consume(wanted, _GULP_SECONDS if count else _FIRST_GULP_SECONDS)
            count, size = count + len(gulp), size + sum(map(len, gulp))
            is_drained, runs = len(gulp) < wanted, list(_runs_of(self._sort(gulp, batch)))
            del gulp
            batch.runs += runs
            yield from runs
            if is_drained:
                break

    def _sort(self, items: list[Any], batch: Batch) -> list[Any]:
        """The messages among the items; what the others tell goes into the batch."""
        errors = list(map(_Item.error, items))
        if not any(errors):
            return items
        for item, error in zip(items, errors, strict=True):
            if error is None:
                continue
            if error.code() == KafkaError._PARTITION_EOF:
                batch.ends[item.partition()] = item.offset()
            else:
                batch.has_lost_place = True
                if error.code() != KafkaError._AUTO_OFFSET_RESET:
                    batch.error = f"cannot read topic {self._name}: {self._explain(error)}"
        return [item for item, error in zip(items, errors, strict=True) if error is None]

    def close(self) -> None:
        self._consumer.close()

    def _explain(self, error: KafkaError) -> str:
        """The client's words, without the value of any option."""
        text = f"{error.str()} ({self._connection_error})" if self._connection_error else error.str()
        # The client quotes the items of a list one by one.
        secrets = {item.strip() for value in self._options.values() for item in (value, *value.split(","))}
        for value in sorted(filter(None, secrets), key=len, reverse=True):
            text = re.sub(rf"(?<![\w.]){re.escape(value)}(?!\.?\w)", "***", text)
        return text

    def _note_error(self, error: KafkaError) -> None:
        if error.code() != KafkaError._ALL_BROKERS_DOWN:
            # Without its changing counts, so that one outage is logged once.
            self._connection_error = error.str().partition(" (after ")[0]

    @contextmanager
    def _explained(self, kind: type[DriftmonError], context: str) -> Iterator[None]:
        try:
            yield
        except KafkaException as failure:
            raise kind(f"{context}: {self._explain(failure.args[0])}") from None
