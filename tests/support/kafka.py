"""librdkafka's mock cluster in a process of its own, reached over loopback like any broker."""

import subprocess
import sys

_SERVE = """
import sys
from confluent_kafka import Producer

host = Producer({"test.mock.num.brokers": 1, "log_level": 0})
(broker,) = host.list_topics(timeout=30).brokers.values()
print(f"{broker.host}:{broker.port}", flush=True)
sys.stdin.read()
"""
PARTITIONS = 4


class MockCluster:
    """Use as a context manager. Each topic has four partitions, and each of those keeps its last 5 MiB."""

    def __enter__(self):
        from confluent_kafka import Producer

        command = [sys.executable, "-c", _SERVE]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.brokers = self.process.stdout.readline().strip()
        options = {"enable.idempotence": True, "message.max.bytes": 4 << 20, "log_level": 0}
        self._producer = Producer({"bootstrap.servers": self.brokers, **options})
        return self

    def __exit__(self, *_):
        self._producer = None
        self.process.kill()
        self.process.communicate()

    def create(self, topic):
        self._producer.list_topics(topic, timeout=30)

    def send(self, topic, values, partition=None):
        """Send to one partition, or to each in turn, and wait for the broker to have it all."""
        for index, value in enumerate(values):
            self._producer.produce(
                topic, value, partition=index % PARTITIONS if partition is None else partition
            )
        assert self._producer.flush(60) == 0
