"""The connection to one Kafka topic. It joins no group and commits nothing, and its errors hold no secret."""

import logging
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition

from driftmon.errors import ConfigError, DriftmonError
from driftmon.sources.settings import FIXED_KAFKA_OPTIONS, KafkaSettings
from driftmon.sources.source import SourceError

_TIMEOUT_SECONDS = 3
_BATCH_SECONDS = 0.25
_BATCH_BYTES = 32 << 20
_BATCH_MESSAGES = 100_000
_GULP_MESSAGES = 2_000

_silent = logging.Logger("librdkafka")  # Its lines may quote options; what matters also comes as an error.
_silent.addHandler(logging.NullHandler())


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

    def fetch(self) -> tuple[list[Message], list[Message]]:
        """A batch of messages, bounded in time, number and size, and the events that came with them."""
        deadline = time.monotonic() + _BATCH_SECONDS
        batch: list[Message] = []
        size = 0
        while size < _BATCH_BYTES and len(batch) < _BATCH_MESSAGES:
            # Ask for few at first: each may be megabytes long.
            wanted = min(_GULP_MESSAGES, 1 + _BATCH_BYTES * len(batch) // (4 * size)) if size else 16
            gulp = self._consumer.consume(wanted, max(deadline - time.monotonic(), 0))
            batch += gulp
            size += sum(map(len, gulp))
            if len(gulp) < wanted:
                break
        events = [item for item in batch if item.error() is not None]
        return [item for item in batch if item.error() is None] if events else batch, events

    def close(self) -> None:
        self._consumer.close()

    def explain(self, error: KafkaError) -> str:
        """The client's words, without the value of any option."""
        text = f"{error.str()} ({self._connection_error})" if self._connection_error else error.str()
        for value in sorted(filter(None, self._options.values()), key=len, reverse=True):
            text = re.sub(rf"(?<![\w.]){re.escape(value)}(?!\.?\w)", "***", text)
        return text

    def _note_error(self, error: KafkaError) -> None:
        if error.code() != KafkaError._ALL_BROKERS_DOWN:
            self._connection_error = error.str()

    @contextmanager
    def _explained(self, kind: type[DriftmonError], context: str) -> Iterator[None]:
        try:
            yield
        except KafkaException as failure:
            raise kind(f"{context}: {self.explain(failure.args[0])}") from None
