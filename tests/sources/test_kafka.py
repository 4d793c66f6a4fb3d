import io
import json
import logging
import signal
import threading
import uuid
from base64 import b64encode
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

import pyarrow as pa
import pytest
from pydantic import ValidationError

from driftmon.errors import ConfigError, InputError, StoreError
from driftmon.readers.conversion import Conversion
from driftmon.sources.messages import MessageDecoder
from driftmon.sources.opening import check_source
from driftmon.sources.settings import KafkaSettings
from driftmon.sources.source import UNREAD, SourceError
from driftmon.sources.topic import Run
from tests.readers.hostile import parquet_bytes
from tests.readers.reading import reader
from tests.sources.harness import Recorder, json_line, open_with
from tests.support.daemon import arrow_bytes, free_port, wait_for
from tests.support.kafka import MockCluster
from tests.support.needs import need_module

ORDER = {"type": "record", "name": "Order", "fields": [{"name": "id", "type": "long"}]}


@pytest.fixture(scope="module")
def cluster():
    need_module("confluent_kafka")
    with MockCluster() as cluster:
        yield cluster


class Followed:
    def __init__(self, cluster):
        self.cluster, self.topic = cluster, f"orders-{uuid.uuid4().hex[:8]}"
        self.sink, self.source = Recorder(), None
        cluster.create(self.topic)

    def send(self, values, partition=None):
        self.cluster.send(self.topic, values, partition)

    def open(self, reading=None, **settings):
        if self.source:
            self.source.close()
        settings = {"type": "kafka", "brokers": self.cluster.brokers, "topic": self.topic} | settings
        self.source = open_with(KafkaSettings(**settings), self.sink, **(reading or {}))

    def run(self, until):
        wait_for(lambda: self.source.poll() >= 0 and until(), interval=0)
        return self.sink.ids

    def drain(self, rows):
        return self.run(lambda: len(self.sink.rows) >= rows and not self.sink.backlog)

    def failure(self, kind):
        with pytest.raises(kind) as caught:
            self.run(lambda: False)
        return str(caught.value)


@pytest.fixture
def followed(cluster):
    followed = Followed(cluster)
    yield followed
    if followed.source:
        followed.source.close()


class Registry(ThreadingHTTPServer):
    """The two routes of a schema registry that a consumer uses."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), RegistryHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.entries = {"/schemas/ids/1": {"schema": json.dumps(ORDER)}}
        self.outage = None
        self.requests = []


class RegistryHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.headers["Authorization"])
        entry = self.server.entries.get(self.path)
        unknown = (404, '{"error_code": 40403, "message": "Schema not found"}')
        status, body = self.server.outage or ((200, json.dumps(entry)) if entry else unknown)
        self.send_response(status)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def registry():
    with Registry() as registry:
        threading.Thread(target=registry.serve_forever, args=[0.02], daemon=True).start()
        yield registry
        registry.shutdown()


def avro(record, schema=ORDER, schema_id=1):
    import fastavro

    stream = io.BytesIO()
    fastavro.schemaless_writer(stream, schema, record)
    return b"\0" + schema_id.to_bytes(4) + stream.getvalue()


def test_history_and_new_messages_count_once_across_restarts(followed):
    followed.send(map(json_line, range(1_000)))
    followed.open()
    assert followed.sink.backlog == [UNREAD]
    assert followed.drain(1_000) == list(range(1_000))
    assert followed.sink.commits < 20
    followed.send(map(json_line, range(1_000, 1_100)))
    followed.open()
    assert followed.drain(1_100) == list(range(1_100))
    assert followed.sink.lag == 0


def test_latest_skips_history_once_and_loses_nothing_afterwards(followed):
    followed.send(map(json_line, range(100, 120)))
    followed.open(start="latest")
    assert followed.drain(0) == []
    followed.send(map(json_line, range(8)))
    followed.open(start="latest")
    assert followed.drain(8) == list(range(8))


def test_a_partition_that_is_added_is_read_from_its_start(followed, monkeypatch):
    monkeypatch.setattr("driftmon.sources.kafka._SURVEY_SECONDS", 0.1)
    followed.open(start="latest")
    # The mock cannot add partitions, so its fourth is hidden at first.
    topic = followed.source._topic
    describe = topic.describe
    topic.describe = lambda: (describe()[0], [0, 1, 2])
    followed.drain(0)
    followed.send(map(json_line, range(8)))
    assert followed.drain(6) == [0, 1, 2, 4, 5, 6]
    topic.describe = describe
    assert followed.drain(8) == list(range(8))


def test_json_as_producers_write_it(followed):
    values = [b'\0\0\0\0\7{"id": 0}', b'{\n "id": 1\n}', b'[{"id": 2}, {"id": 3}]', b'{"id": 4}\n{"id": 5}\n']
    followed.send([*values, None, b"", b'\0\0\0\0\7{"id": 6}', None], partition=0)
    followed.open()
    assert followed.drain(7) == list(range(7))
    assert followed.sink.rejected == []
    assert followed.sink.stored["0"] == "8"


def test_bad_messages_are_logged_by_offset_and_cost_no_neighbour(followed):
    bad = {3: b"private words", 10: b'{"id": 10, "private', 11: b'": 1}', 50: b"\xff\xfe", 60: b'"private"'}
    followed.send([bad.get(number, json_line(number)) for number in range(100)], partition=1)
    followed.sink.uncountable = {70}
    followed.open()
    assert followed.drain(94) == sorted(set(range(100)) - {*bad, 70})
    reasons = {int(text.split("[1] offset ")[1].split(":")[0]): why for why, text in followed.sink.rejected}
    assert reasons == dict.fromkeys(bad, "undecodable") | {70: "uncountable"}
    assert len(followed.sink.rejected) == 6
    assert "private" not in str(followed.sink.rejected)


def test_a_large_batch_is_decoded_in_parts_and_keeps_its_order(followed):
    followed.send(
        [b"{bad}" if number == 9_000 else json_line(number) for number in range(20_000)], partition=3
    )
    followed.open()
    followed.drain(19_999)
    assert [row["id"] for row in followed.sink.rows] == [*range(9_000), *range(9_001, 20_000)]
    assert len(followed.sink.rejected) == 1


@pytest.mark.parametrize("failure", [StoreError, InputError])
def test_a_failure_while_messages_are_still_arriving_loses_and_repeats_none(followed, failure, monkeypatch):
    monkeypatch.setattr("driftmon.sources.messages._JOB_BYTES", 1_000)
    followed.send(map(json_line, range(30_000)))
    followed.open()
    batches = count()

    def fail_now_and_then():
        if next(batches) in (1, 4, 9):
            raise failure("not now")

    followed.sink.after_batch = fail_now_and_then
    for _ in range(3):
        with suppress(StoreError):
            followed.drain(30_000)
    assert followed.drain(30_000) == list(range(30_000))
    assert next(batches) > 9
    assert followed.sink.rejected == []


@pytest.mark.parametrize("kind", ["json", "csv"])
@pytest.mark.parametrize(("name", "encode"), [("Arrow", arrow_bytes), ("Parquet", parquet_bytes)])
def test_tables_in_a_topic_of_text_are_named_as_such(followed, kind, name, encode):
    followed.send([encode(pa.table({"id": [1]}))])
    followed.open(format=kind)
    followed.run(lambda: followed.sink.rejected)
    assert f"this is {name}, not text" in followed.sink.rejected[0][1]


@pytest.mark.parametrize(("kind", "encode"), [("arrow", arrow_bytes), ("parquet", parquet_bytes)])
def test_messages_that_hold_tables(followed, kind, encode):
    values = [encode(pa.table({"id": range(first, first + 100)})) for first in range(0, 1_000, 100)]
    followed.send([*values, values[0][:-100]])
    followed.open(format=kind)
    assert followed.drain(1_000) == list(range(1_000))
    assert len(followed.sink.rejected) == 1


@pytest.mark.parametrize(("header", "read"), [(b"id,note\n", {}), (b"", {"names": ["id", "note"]})])
def test_csv_messages(followed, header, read):
    lines = [b'%d,"row %d"' % (number, number) for number in range(5_000)]
    followed.send([header + line for line in [*lines[:70], b"1,2,3", *lines[70:]]])
    followed.open({"read": read}, format="csv")
    assert followed.drain(5_000) == list(range(5_000))
    assert len(followed.sink.rejected) == 1


def test_csv_messages_without_a_header_or_names_are_not_lost_in_silence(followed):
    followed.send([b"red,small", b"blue,large", b"red,3"])
    followed.open(format="csv")
    followed.run(lambda: len(followed.sink.rejected) == 3)
    assert all("read.names" in str(rejection) for rejection in followed.sink.rejected)


def test_a_failed_commit_loses_nothing_and_shows_as_lag(followed):
    followed.open()
    followed.drain(0)
    followed.sink.is_full = True
    followed.send(map(json_line, range(40)), partition=2)
    for _ in range(2):
        followed.failure(StoreError)
    assert (followed.sink.lag, followed.sink.backlog) == (40, [UNREAD])
    followed.sink.is_full = False
    assert followed.drain(40) == list(range(40))


@pytest.mark.parametrize("while_running", [False, True])
def test_expired_offsets_are_reported_and_what_is_left_is_read(followed, while_running):
    followed.send([json_line(0)], partition=0)
    followed.open(options={"queued.max.messages.kbytes": 1, "fetch.queue.backoff.ms": 100})
    followed.drain(1)
    for number in range(1, 13):
        followed.send([json.dumps({"id": number}).encode() + b" " * 900_000], partition=0)
    if not while_running:
        followed.open()
    ids = followed.run(lambda: 12 in followed.sink.ids)
    ((reason, message),) = followed.sink.rejected
    lost = sorted(set(range(13)) - set(ids))
    assert reason == "expired_offsets"
    assert f"offsets {lost[0]} to {lost[-1]} were deleted" in message
    assert len(ids) == len(set(ids))


@pytest.mark.parametrize("stale", [{"0": "500"}, {"0": "1", "cluster": "another"}])
def test_a_topic_made_anew_or_another_cluster_is_read_from_its_start(followed, stale):
    followed.open()
    followed.drain(0)
    followed.send(map(json_line, range(5)), partition=0)
    followed.sink.stored |= stale
    followed.open()
    assert followed.drain(5) == list(range(5))


def test_a_broker_that_stops_answering_shows_and_is_picked_up_again(followed, monkeypatch):
    monkeypatch.setattr("driftmon.sources.kafka._SURVEY_SECONDS", 0.1)
    followed.send(map(json_line, range(10)))
    followed.open(options={"socket.timeout.ms": 1_100, "fetch.wait.max.ms": 50})
    followed.drain(10)
    followed.cluster.process.send_signal(signal.SIGSTOP)
    try:
        assert followed.topic in followed.failure(SourceError)
    finally:
        followed.cluster.process.send_signal(signal.SIGCONT)
    followed.send(map(json_line, range(10, 20)))

    def has_recovered():
        try:
            return followed.drain(20)
        except SourceError:
            return False

    assert wait_for(has_recovered) == list(range(20))


def test_avro_with_logical_types_evolution_and_references(followed, registry):
    money = {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}
    price = {"type": "record", "name": "Price", "fields": [{"name": "amount", "type": money}]}
    extra = [
        {"name": "at", "type": {"type": "long", "logicalType": "timestamp-millis"}},
        {"name": "key", "type": {"type": "string", "logicalType": "uuid"}},
        {"name": "note", "type": ["null", "string"]},
    ]

    def second_version(price_type):
        return ORDER | {"fields": [*ORDER["fields"], *extra, {"name": "price", "type": price_type}]}

    references = [{"name": "Price", "subject": "shop/price", "version": 3}]
    registry.entries["/schemas/ids/2"] = {
        "schema": json.dumps(second_version("Price")),
        "references": references,
    }
    registry.entries["/subjects/shop%2Fprice/versions/3"] = {"schema": json.dumps(price)}
    at = datetime(2026, 3, 1, tzinfo=UTC)
    record = {"at": at, "key": uuid.UUID(int=7), "note": None, "price": {"amount": Decimal("1.25")}}
    newer = [avro(record | {"id": number}, second_version(price), 2) for number in range(10, 20)]
    followed.send([avro({"id": number}) for number in range(10)] + newer)
    followed.open(format="avro", schema_registry={"url": registry.url, "username": "me", "password": "pw"})
    assert followed.drain(20) == list(range(20))
    assert followed.sink.rejected == []
    assert "1.25" in str(next(row for row in followed.sink.rows if row["id"] == 19))
    assert registry.requests == [f"Basic {b64encode(b'me:pw').decode()}"] * 3


@pytest.mark.parametrize(
    "outage", [(503, "busy"), (401, "{}"), (404, "no such page"), (200, "<html>"), (200, "{}")]
)
def test_a_registry_outage_skips_nothing(followed, registry, outage):
    followed.send([avro({"id": number}) for number in range(10)])
    registry.outage = outage
    followed.open(format="avro", schema_registry=registry.url)
    for _ in range(2):
        assert registry.url in followed.failure(SourceError)
    assert followed.sink.backlog == [UNREAD]
    registry.outage = None
    assert followed.drain(10) == list(range(10))
    assert followed.sink.rejected == []


def test_bad_avro_messages_cost_no_neighbour(followed, registry, clock):
    registry.entries["/schemas/ids/3"] = {"schemaType": "PROTOBUF", "schema": 'syntax = "proto3";'}
    bad = [
        b"{}",
        avro({"id": 9})[:5],
        avro({"id": 9}) + b"x",
        *(avro({"id": 9}, ORDER, at) for at in (3, 99)),
    ]
    followed.send([avro({"id": 0}), *bad, avro({"id": 1})], partition=0)
    followed.open(format="avro", schema_registry=registry.url)
    assert "no schema 99" in followed.failure(SourceError)
    clock.ahead += 6
    assert followed.drain(2) == [0, 1]
    assert [reason for reason, _ in followed.sink.rejected] == ["undecodable"] * 5


def test_options_are_never_shown(followed, caplog, capfd, monkeypatch):
    monkeypatch.setattr("driftmon.sources.topic._TIMEOUT_SECONDS", 0.5)
    caplog.set_level(logging.DEBUG)
    login = {"sasl.mechanism": "PLAIN", "sasl.username": "hush-user", "sasl.password": "hush-word"}
    options = login | {"security.protocol": "SASL_PLAINTEXT", "debug": "all"}
    shown = [repr(KafkaSettings(type="kafka", brokers="b", topic="t", options=options))]
    followed.open(brokers=f"127.0.0.1:{free_port()}", options=options)
    shown += [followed.failure(SourceError) for _ in range(2)]
    assert "Connection refused" in shown[-1]
    assert followed.sink.backlog == []
    followed.source.close()
    followed.source = None
    mistakes = [
        {"sasl.passwort": "hush-word"},
        {"security.protocol": "hush-word"},
        {"debug": "hush-one,hush-two"},
        {"on_commit": "hush-word"},
        {"security.protocol": "ssl", "ssl.key.pem": "hush-key"},
        {"security.protocol": "ssl", "ssl.ca.location": "/hush/ca.pem"},
    ]
    for mistake in mistakes:
        with pytest.raises(ConfigError) as caught:
            followed.open(options=mistake)
        shown.append(str(caught.value))
    assert "sasl.passwort" in str(shown)
    assert "hush" not in str([shown, caplog.text, capfd.readouterr()])


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"options": {"enable.auto.commit": "true"}}, "keeps its own offsets"),
        ({"format": "avro"}, "schema_registry"),
        ({"format": "avro", "schema_registry": "http://me:pw@registry"}, "no credentials"),
        ({"format": "avro", "schema_registry": "registry:8081"}, "http://"),
        ({"topic": "^orders.*"}, "one topic"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, cause):
    with pytest.raises(ValidationError, match=cause):
        KafkaSettings(**{"type": "kafka", "brokers": "127.0.0.1:1", "topic": "orders"} | settings)


def test_options_can_be_checked_without_a_broker(capfd):
    need_module("confluent_kafka")
    settings = {"type": "kafka", "brokers": "127.0.0.1:1", "topic": "orders"}
    check_source(KafkaSettings(**settings))
    with pytest.raises(ConfigError, match="passwort"):
        check_source(KafkaSettings(**settings, options={"sasl.passwort": "word"}))
    assert capfd.readouterr() == ("", "")


def test_without_the_extra_the_message_says_what_to_install(monkeypatch):
    monkeypatch.setattr("driftmon.sources.opening.find_spec", lambda name: None)
    with pytest.raises(ConfigError, match="`kafka` extra"):
        open_with(KafkaSettings(type="kafka", brokers="127.0.0.1:1", topic="orders"), Recorder())


@pytest.mark.parametrize("is_first_column", [True, False])
def test_partitions_that_meet_a_column_at_once_read_it_alike(is_first_column, monkeypatch):
    using, meeting, settle = reader(), threading.Barrier(2), Conversion.settle
    if not is_first_column:
        using.read_records([{"id": 1}])

    def settle_together(conversion):
        with suppress(threading.BrokenBarrierError):
            meeting.wait(0.3)
        settle(conversion)

    monkeypatch.setattr(Conversion, "settle", settle_together)
    runs = [Run(0, [0], [b"id,zip\n1,01234\n"]), Run(1, [0], [b"id,zip\n1,90210\n"])]
    decoder = MessageDecoder(
        KafkaSettings(type="kafka", brokers="127.0.0.1:1", topic="t", format="csv"), using
    )
    refused = []
    first, second = (rows.batch["zip"][0].as_py() for _, rows in decoder.decode(runs, refused))
    assert refused == []
    assert (first, second) in [("01234", "90210"), (1234, 90210)]
