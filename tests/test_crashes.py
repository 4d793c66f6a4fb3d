"""Rows arrive by HTTP, files and Kafka at once while the daemon is killed again and again.

DRIFTMON_TEST_KILLS=100 runs the long form.
"""

import gzip
import io
import json
import os
import random
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import httpx
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from driftmon import Profile
from tests.support.daemon import Daemon, wait_for
from tests.support.kafka import MockCluster
from tests.support.needs import need_module

KILLS = int(os.environ.get("DRIFTMON_TEST_KILLS", "5"))
DOORS = ("http", "files", "kafka")
ROWS = 40
# Batches sent ahead of the daemon: a slow machine must catch up, and the mock cluster drops old messages.
MOST_AHEAD = 60


def batch(number):
    """Each batch has its own `part`, so that a lost one and a doubled one cannot cancel out."""
    rng = np.random.default_rng(number)
    shops = rng.choice(["north", "south", "east"], ROWS)
    amounts = pa.array(rng.lognormal(size=ROWS), mask=rng.random(ROWS) < 0.1)
    return pa.table({"part": [number % 1_000] * ROWS, "amount": amounts, "shop": shops})


def json_lines(number):
    return [json.dumps(row).encode() + b"\n" for row in batch(number).to_pylist()]


def monitors(folder, brokers, topic):
    sources = {
        "http": {"type": "http"},
        "files": {"type": "files", "path": str(folder / "incoming")},
        "kafka": {"type": "kafka", "brokers": brokers, "topic": topic},
    }
    # Short windows, so that kills also fall in scoring and compaction.
    return [{"name": door, "sources": [source], "window": "10s"} for door, source in sources.items()]


class Doors:
    """Sends numbered batches to one daemon, as careful producers would."""

    def __init__(self, daemon, cluster, topic):
        self.daemon, self.cluster, self.topic = daemon, cluster, topic
        self.folder = daemon.config.parent / "incoming"
        self.folder.mkdir()
        cluster.create(topic)
        self.is_abandoned = False

    def http(self, number):
        while not self.is_abandoned:
            try:
                response = self.daemon.post("http", batch(number), key=f"batch-{number}")
            except httpx.TransportError:
                response = None
            if response is not None and response.status_code not in (429, 503):
                assert response.status_code == 200, response.text
                return
            time.sleep(0.05)

    def files(self, number):
        """Parquet files and a log, both written in two halves; the log is rotated and compressed."""
        if number % 4 == 0:
            sink = io.BytesIO()
            pq.write_table(batch(number), sink)
            path, content = self.folder / f"{number}.parquet", sink.getvalue()
        else:
            path, content = self.folder / "app.jsonl", b"".join(json_lines(number))
        with path.open("ab", buffering=0) as file:
            file.write(content[:777])
            time.sleep(0.002)
            file.write(content[777:])
        if number % 20 == 19:
            self._rotate(path, path.with_name(f"app.jsonl.{number}"), by_copy=number % 40 == 19)

    def _rotate(self, log, rotated, by_copy):
        for older in self.folder.glob("app.jsonl.*9"):
            older.with_name(f"{older.name}.gz").write_bytes(gzip.compress(older.read_bytes()))
            older.unlink()
        if by_copy:
            rotated.write_bytes(log.read_bytes())
            log.write_bytes(b"")
        else:
            log.rename(rotated)

    def kafka(self, number):
        self.cluster.send(self.topic, json_lines(number))


class Load:
    """Keeps every door busy, HTTP from several clients."""

    def __init__(self, doors):
        self.doors = doors
        self.sent = {door: [] for door in DOORS}
        self.counted = dict.fromkeys(DOORS, 0)
        self.stopping = threading.Event()
        self.pool = ThreadPoolExecutor(5)
        numbers = {door: count() for door in DOORS}
        self.senders = [
            self.pool.submit(self._send, door, numbers[door]) for door in (*DOORS, "http", "http")
        ]

    def _send(self, door, numbers):
        while not self.stopping.wait(0.04):
            if len(self.sent[door]) - self.counted[door] / ROWS < MOST_AHEAD:
                number = next(numbers)
                getattr(self.doors, door)(number)
                self.sent[door].append(number)

    def look(self, daemon):
        """A count that has been shown must survive every later kill."""
        now = {door: daemon.monitor(door)["rows"] for door in DOORS}
        assert all(now[door] >= self.counted[door] for door in DOORS), (self.counted, now)
        self.counted = now
        return now

    def stop(self):
        self.stopping.set()
        for sender in self.senders:
            sender.result()


def settled_profiles(daemon, sent):
    def has_caught_up():
        return all(daemon.monitor(door)["rows"] >= len(sent[door]) * ROWS for door in DOORS)

    wait_for(has_caught_up, timeout=120, interval=0.2)
    wait_for(lambda: not any(source["lag"] for source in daemon.monitor("files")["sources"]))
    assert not any(sample.value for sample in daemon.samples("driftmon_rejected_total")), daemon.log
    assert "Traceback" not in daemon.log, daemon.log
    return {
        door: Profile.from_bytes(daemon.http.get(f"/api/v1/monitors/{door}/profile").content)
        for door in DOORS
    }


def run_with_kills(folder, cluster):
    rng = random.Random(5)
    with Daemon(folder, *monitors(folder, cluster.brokers, "disturbed")) as daemon:
        load = Load(Doors(daemon, cluster, "disturbed"))
        try:
            for kill in range(KILLS):
                before = load.look(daemon)
                # Every third kill may fall in the recovery from the last; the others wait for all doors.
                if kill % 3 != 2:
                    wait_for(
                        lambda old=before: all(rows > old[door] for door, rows in load.look(daemon).items())
                    )
                time.sleep(rng.uniform(0, 0.8))
                daemon.stop(signal.SIGKILL)
                daemon.start()
        except BaseException:
            load.doors.is_abandoned = True
            raise
        finally:
            load.stop()
        return load.sent, settled_profiles(daemon, load.sent)


def run_undisturbed(folder, cluster, sent):
    with Daemon(folder, *monitors(folder, cluster.brokers, "undisturbed")) as daemon:
        doors = Doors(daemon, cluster, "undisturbed")
        for door in DOORS:
            for index, number in enumerate(sorted(sent[door]), 1):
                getattr(doors, door)(number)
                if door == "kafka" and index % MOST_AHEAD == 0:
                    wait_for(lambda rows=index * ROWS: daemon.monitor("kafka")["rows"] >= rows)
        return settled_profiles(daemon, sent)


def test_kills_lose_and_double_no_row(tmp_path_factory):
    need_module("confluent_kafka")
    with MockCluster() as cluster:
        sent, disturbed = run_with_kills(tmp_path_factory.mktemp("disturbed"), cluster)
        undisturbed = run_undisturbed(tmp_path_factory.mktemp("undisturbed"), cluster, sent)
    for door in DOORS:
        expected = Profile()
        expected.update(pa.concat_tables(map(batch, sent[door])))
        print(f"{door}: {disturbed[door].rows:,} rows after {KILLS} kills")
        assert disturbed[door].rows == undisturbed[door].rows == expected.rows, door
        assert disturbed[door] == undisturbed[door] == expected, door
