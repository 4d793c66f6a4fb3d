"""Files and Kafka, counted and committed by the daemon's own parts, against only fetching and decoding."""

import tempfile
import time
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import orjson
import pyarrow as pa
import pyarrow.csv
import pyarrow.json
import pyarrow.parquet as pq
from confluent_kafka import Consumer, TopicPartition

from benchmarks.harness import Ratio, mixed_table
from benchmarks.serving import encode
from driftmon.config import MonitorConfig
from driftmon.daemon.feed import Feed
from driftmon.daemon.keeper import Keeper
from driftmon.daemon.main import tune_interpreter
from driftmon.daemon.setup import Setup
from driftmon.loading import reader_for
from driftmon.readers import media
from driftmon.store.database import Store
from tests.support.daemon import wait_for
from tests.support.kafka import PARTITIONS, MockCluster

REPEATS = 5


def run():
    yield from files()
    yield from kafka()
    yield from large_folder()


def json_lines(table):
    return [orjson.dumps(row) for row in table.to_pylist()]


def write_json(table, path):
    path.write_bytes(b"\n".join([*json_lines(table), b""]))


@contextmanager
def feeding(source, reader, **settings):
    """A monitor with a fresh database, and its source, which is not yet started."""
    config = MonitorConfig(name="bench", sources=[source], **settings)
    with tempfile.TemporaryDirectory() as folder, closing(Store(Path(folder))) as store:
        storage = store.storage(config.name)
        keeper = Keeper(replace(Setup.load(config, storage), reader=reader), storage, lambda *_: None)
        feed = Feed(config.sources[0], keeper, print)
        try:
            yield keeper, feed
        finally:
            feed.stop()


def new_reader(**settings):
    return reader_for(MonitorConfig(name="bench", **settings))


def seconds_to_count(source, reader, rows, **settings):
    with feeding(source, reader, **settings) as (keeper, feed), closing(feed._source) as polled:
        if source["type"] == "kafka":
            polled.poll()  # Connects.
        start = time.perf_counter()
        while keeper.snapshot.rows < rows:
            polled.poll()
        return time.perf_counter() - start


def against_floor(name, source, rows, floor, goal=">= 0.7", **settings):
    """Both take turns, and time themselves without their setting up."""
    # One reader throughout, as in a running daemon: it works out the types of columns only once.
    count = partial(seconds_to_count, source, new_reader(**settings), rows, **settings)
    count()
    tune_interpreter()  # As the daemon does. The floor runs under the same settings.
    ours, theirs = map(min, zip(*[(count(), floor()) for _ in range(REPEATS)], strict=True))
    detail = f"{rows / ours:,.0f} rows/s counted durably, {rows / theirs:,.0f} only fetched and decoded"
    return Ratio(name, theirs / ours, goal, detail)


FORMATS = {
    "parquet": (pq.write_table, pq.read_table),
    "csv": (pyarrow.csv.write_csv, pyarrow.csv.read_csv),
    "jsonl": (write_json, pyarrow.json.read_json),
}


def files():
    for extension, large in {"parquet": 250_000, "csv": 100_000, "jsonl": 50_000}.items():
        for count, rows in [(6, large), (40, 10_000), (100, 2_000), (500, 100)]:
            yield folder_ratio("mixed", [mixed_table(rows, seed) for seed in range(count)], extension)


def folder_ratio(shape, tables, extension, **settings):
    write, read = FORMATS[extension]
    rows = sum(map(len, tables))

    def floor():
        start = time.perf_counter()
        assert sum(read(path).num_rows for path in Path(folder).iterdir()) == rows
        return time.perf_counter() - start

    with tempfile.TemporaryDirectory() as folder:
        for number, table in enumerate(tables):
            write(table, Path(folder, f"{number}.{extension}"))
        name = f"file source, {len(tables)} {shape} {extension} files of {len(tables[0]):,} rows"
        return against_floor(name, {"type": "files", "path": folder}, rows, floor, **settings)


def decode_json(values):
    return pyarrow.json.read_json(pa.BufferReader(b"\n".join(values))).num_rows


def decode_csv(values, names):
    options = pyarrow.csv.ReadOptions(column_names=names)
    return pyarrow.csv.read_csv(pa.BufferReader(b"\n".join(values)), options).num_rows


def decode_parquet(values):
    return sum(pq.read_table(pa.BufferReader(value)).num_rows for value in values)


def decode_arrow(values):
    return sum(pa.ipc.open_stream(value).read_all().num_rows for value in values)


def kafka():
    """The mock cluster keeps 20 MiB of a topic, which sets the sizes."""
    table = mixed_table(96_000)
    slices = [table.slice(start, 500) for start in range(0, len(table), 500)]
    lines, names = encode(table.slice(0, 48_000), media.CSV).splitlines()[1:], table.column_names
    with MockCluster() as cluster:
        yield kafka_ratio(cluster, "json", json_lines(table.slice(0, 32_000)), decode_json)
        yield kafka_ratio(cluster, "csv", lines, partial(decode_csv, names=names), read={"names": names})
        yield kafka_ratio(
            cluster, "parquet", [encode(each, media.PARQUET) for each in slices], decode_parquet
        )
        yield kafka_ratio(
            cluster, "arrow", [encode(each, media.ARROW) for each in slices], decode_arrow, goal=""
        )


def kafka_ratio(cluster, kind, values, decode, **options):
    cluster.send(kind, values)
    rows = decode(values)

    def floor():
        client = {"bootstrap.servers": cluster.brokers, "group.id": "floor", "enable.auto.commit": False}
        with closing(Consumer(client | {"fetch.queue.backoff.ms": 10})) as consumer:
            consumer.get_watermark_offsets(TopicPartition(kind, 0))
            consumer.assign([TopicPartition(kind, partition, 0) for partition in range(PARTITIONS)])
            start, left = time.perf_counter(), len(values)
            while left:
                messages = consumer.consume(min(left, len(values) // 4), 10)
                decode([message.value() for message in messages])
                left -= len(messages)
            return time.perf_counter() - start

    source = {"type": "kafka", "brokers": cluster.brokers, "topic": kind, "format": kind}
    name = f"Kafka source, {len(values):,} {kind} messages"
    return against_floor(name, source, rows, floor, **options)


def large_folder(count=100_000):
    """Full listings are spaced so as to add a quarter of a percent to this. Reading takes over a minute."""
    with tempfile.TemporaryDirectory() as folder:
        for number in range(count):
            Path(folder, f"{number}.jsonl").write_text(f'{{"n": {number}}}\n')
        with feeding({"type": "files", "path": folder}, new_reader()) as (keeper, feed):
            start = time.perf_counter()
            feed.start()
            wait_for(lambda: keeper.snapshot.rows == count, timeout=600, interval=0.5)
            reading = time.perf_counter() - start
            time.sleep(1)
            start = time.process_time()
            time.sleep(20)
            idle = (time.process_time() - start) / 20
            start = time.perf_counter()
            Path(folder, "new.jsonl").write_text('{"n": -1}\n')
            wait_for(lambda: keeper.snapshot.rows > count)
            detail = f"all read in {reading:.0f} s; one more counted in {time.perf_counter() - start:.1f} s"
    yield Ratio(f"% of a core between full listings of {count:,} files", 100 * idle, "<= 0.75", detail)
