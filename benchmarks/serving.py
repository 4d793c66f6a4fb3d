"""The HTTP door of a real daemon: durable uploads, scrapes under load, and idling."""

import asyncio
import io
import multiprocessing
import os
import socket
import tempfile
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.csv
import pyarrow.json
import pyarrow.parquet as pq
import uvloop
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route

from benchmarks.harness import Ratio, best_seconds, mixed_table
from driftmon import Profile, limits
from driftmon.readers import media
from driftmon.web.server import Server
from driftmon.web.uploads import HeldBody
from tests.support.daemon import Daemon, arrow_bytes, free_port, wait_for

ROWS = "/api/v1/monitors/bench/rows"
DECODERS = {
    media.PARQUET: pq.read_table,
    media.CSV: pyarrow.csv.read_csv,
    media.JSON_LINES: pyarrow.json.read_json,
}


def run():
    with tempfile.TemporaryDirectory() as folder, running(serve_floor, port := free_port()):
        with Daemon(Path(folder), {"name": "bench"}) as daemon:
            wait_for(lambda: socket.socket().connect_ex(("127.0.0.1", port)) == 0)
            yield from large_uploads(daemon.port, port)
            yield from small_uploads(daemon.port, port)
            yield idling(daemon)
        yield from scrapes(Path(folder), port)


@contextmanager
def running(job, *arguments):
    process = multiprocessing.get_context("spawn").Process(target=job, args=arguments)
    process.start()
    try:
        yield
    finally:
        process.kill()
        process.join()


def serve_floor(port):
    """The daemon's server with handlers that only receive, or only receive and decode."""

    async def empty(request):
        await request.body()
        return Response(b"{}")

    async def decode(request):
        with HeldBody(SimpleNamespace(queued_bytes=0), limits.BODY_BYTES) as held:
            body = await held.receive(dict(request.scope["headers"]), request.receive)
        DECODERS[request.headers["content-type"]](pa.BufferReader(body))
        return Response(b"{}")

    routed = Starlette(
        routes=[Route(ROWS, empty, methods=["POST"]), Route("/decode", decode, methods=["POST"])]
    )
    answer = Response(b"{}")

    async def app(scope, receive, send):
        if scope["path"] != "/bare":
            await routed(scope, receive, send)
        else:
            await receive()
            await answer(scope, receive, send)

    Server(app, None, lambda: None).run([socket.create_server(("127.0.0.1", port))])


def request_bytes(path, body=b"", media_type=None):
    posted = (
        f"Content-Type: {media_type}\r\nContent-Length: {len(body)}\r\n"
        if body
        else "Accept-Encoding: gzip\r\n"
    )
    return f"{'POST' if body else 'GET'} {path} HTTP/1.1\r\nHost: localhost\r\n{posted}\r\n".encode() + body


class Connection:
    """Far lighter than an HTTP library, whose cost on the same cores would hide the server's."""

    def __init__(self, port):
        self._socket = socket.create_connection(("127.0.0.1", port))
        self._answers = self._socket.makefile("rb")

    def exchange(self, request):
        self._socket.sendall(request)
        head = list(iter(self._answers.readline, b"\r\n"))
        assert b" 200 " in head[0], head
        length = next(line for line in head if line.startswith(b"content-length"))
        return self._answers.read(int(length.split()[1]))


def encode(table, media_type):
    if media_type == media.ARROW:
        return arrow_bytes(table)
    if media_type == media.JSON_LINES:
        return b"\n".join(map(orjson.dumps, table.to_pylist()))
    file = io.BytesIO()
    (pq.write_table if media_type == media.PARQUET else pyarrow.csv.write_csv)(table, file)
    return file.getvalue()


def large_uploads(port, floor_port):
    table = mixed_table(262_144, seed=11)
    ours, floor = Connection(port), Connection(floor_port)

    def count():
        profile = Profile()
        profile.update(table)
        return profile.columns

    request = request_bytes(ROWS, encode(table, media.ARROW), media.ARROW)
    posting, counting = best_seconds(lambda: ours.exchange(request), count, repeats=9)
    detail = f"{posting * 1e3:.0f} ms against {counting * 1e3:.1f} ms"
    yield Ratio("durable POST of 262,144 Arrow rows / counting them", posting / counting, "<= 12", detail)
    for media_type in DECODERS:
        body = encode(table, media_type)
        to_us, to_floor = request_bytes(ROWS, body, media_type), request_bytes("/decode", body, media_type)
        posting, decoding = best_seconds(
            lambda request=to_us: ours.exchange(request), lambda request=to_floor: floor.exchange(request)
        )
        detail = f"{posting * 1e3:.0f} ms against {decoding * 1e3:.0f} ms"
        yield Ratio(f"POST {media_type}, speed / only decoding", decoding / posting, ">= 0.7", detail)


def small_uploads(port, floor_port):
    table = mixed_table(10_000, seed=12)
    for media_type in (media.ARROW, media.JSON_LINES):
        bodies = [encode(table.slice(start, 10), media_type) for start in range(0, len(table), 10)]
        requests = [request_bytes(ROWS, body, media_type) for body in bodies]
        bare_requests = [request_bytes("/bare", body, media_type) for body in bodies]
        crowds = [(port, requests), (floor_port, requests), (floor_port, bare_requests)]
        seconds = best_seconds(*(lambda each=each: uvloop.run(crowd(*each)) for each in crowds))
        ours, floor, bare = (32 * 200 / each for each in seconds)
        detail = f"{ours:,.0f} against {floor:,.0f} requests a second"
        yield Ratio(f"32 clients, 10 rows of {media_type} / empty", ours / floor, ">= 0.5", detail)
        yield Ratio("the same / empty with no routing", ours / bare, "", f"{bare:,.0f} requests a second")


async def crowd(port, requests):
    async def client(number):
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for turn in range(200):
            writer.write(requests[(number * 200 + turn) % len(requests)])
            assert (await reader.readuntil(b"}")).startswith(b"HTTP/1.1 200")
        writer.close()

    await asyncio.gather(*map(client, range(32)))


def idling(daemon, seconds=20):
    def used():
        fields = Path(f"/proc/{daemon.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    time.sleep(3)
    before = used()
    time.sleep(seconds)
    return Ratio(
        "idle daemon, percent of a core", 100 * (used() - before) / seconds, "< 1", f"over {seconds} s"
    )


def wide_table(rows, seed, days_ago=0):
    rng = np.random.default_rng(seed)
    at = pa.repeat(datetime.now(UTC) - timedelta(days=days_ago), rows)
    return pa.table({"at": at} | {f"column{index}": rng.normal(size=rows) for index in range(1_000)})


def flood(port):
    connection = Connection(port)
    request = request_bytes(ROWS, arrow_bytes(wide_table(1_000, seed=2)), media.ARROW)
    while True:
        connection.exchange(request)


def slow_answers(*exchanges):
    """The 99th percentile of each exchange's time. They take turns."""
    seconds = [[] for _ in exchanges]
    for _ in range(1_000):
        for times, exchange in zip(seconds, exchanges, strict=True):
            times += best_seconds(exchange, repeats=1)
            time.sleep(0.005)
    return np.percentile(seconds, 99, axis=1)


def scrapes(folder, floor_port):
    """Yesterday is scored once, and today stays open: scoring would slow the idle scrapes too."""
    pq.write_table(wide_table(3_000, seed=1), folder / "wide.parquet")
    monitor = {
        "name": "bench",
        "window": "1d",
        "time_column": "at",
        "idle_after": "1s",
        "alert": {"stalled_after": "never"},
        "reference": {"type": "file", "path": "wide.parquet"},
    }
    with Daemon(folder, monitor, state_dir="wide") as daemon:
        daemon.post("bench", wide_table(1_000, seed=2, days_ago=1))
        wait_for(lambda: daemon.monitor("bench")["report"])
        scrape = partial(Connection(daemon.port).exchange, request_bytes("/metrics"))
        bystander = partial(Connection(floor_port).exchange, request_bytes(ROWS, b"{}", media.JSON))
        idle, _ = slow_answers(scrape, bystander)
        with running(flood, daemon.port), running(flood, daemon.port):
            wait_for(lambda: daemon.monitor("bench")["rows"] > 10_000)
            busy, beside = slow_answers(scrape, bystander)
    detail = f"{busy * 1e3:.1f} ms against {idle * 1e3:.1f} ms"
    yield Ratio("scrape of 1,000 columns, 99th percentile, busy / idle", busy / idle, "<= 3", detail)
    detail = f"{busy * 1e3:.1f} ms against {beside * 1e3:.1f} ms"
    yield Ratio("the busy scrape / an empty handler in another process", busy / beside, "", detail)
