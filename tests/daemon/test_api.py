import gzip
import io
import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import jsonschema
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from openapi_spec_validator import validate

from driftmon import Profile, limits
from driftmon.histograms.settings import CountingSettings
from driftmon.web.api import Api
from tests.daemon.streams import against_file, firing, orders
from tests.support.daemon import ARROW, Daemon, arrow_bytes, wait_for

JSON = "application/json"


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    folder = tmp_path_factory.mktemp("api")
    names = ("formats", "keys", "crowd", "refusals", "profiles", "large-true", "large-false")
    monitors = [{"name": name} for name in names]
    dated = {"name": "dated", "time_column": "at"}
    folder_only = {"name": "folder", "sources": [{"type": "files", "path": "incoming"}]}
    with Daemon(folder, *monitors, dated, folder_only, against_file(folder)) as daemon:
        yield daemon
        assert "Traceback" not in daemon.log


def profile_of(*tables, settings=None):
    profile = Profile(settings)
    for table in tables:
        profile.update(table)
    return profile


def retained(daemon, monitor):
    return Profile.from_bytes(daemon.http.get(f"/api/v1/monitors/{monitor}/profile").content)


def written(write, table):
    file = io.BytesIO()
    write(table, file)
    return file.getvalue()


def test_every_format_counts_alike(daemon):
    table = orders(300)
    bodies = {
        ARROW: arrow_bytes(table),
        "application/vnd.apache.parquet": written(pq.write_table, table),
        "text/csv; charset=utf-8": written(pyarrow.csv.write_csv, table),
        JSON: json.dumps(table.to_pylist()),
        "application/x-ndjson": "\n".join(map(json.dumps, table.to_pylist())),
    }
    for media_type, body in bodies.items():
        assert daemon.post("formats", body, media_type).json() == {"status": "counted"}
    headers = {"Content-Type": JSON, "Content-Encoding": "gzip"}
    zipped = gzip.compress(bodies[JSON].encode())
    assert daemon.http.post("/api/v1/monitors/formats/rows", content=zipped, headers=headers).is_success
    assert retained(daemon, "formats") == profile_of(*[table] * 6)
    assert daemon.metric("driftmon_rows_total", monitor="formats") == 1_800


@pytest.mark.parametrize("is_chunked", [False, True])
def test_a_body_of_megabytes_arrives_whole(daemon, is_chunked):
    name, table = f"large-{is_chunked}".lower(), pa.table({"n": range(700_001)})
    body = arrow_bytes(table)
    parts = (body[start : start + 70_001] for start in range(0, len(body), 70_001))
    route = f"/api/v1/monitors/{name}/rows"
    daemon.http.post(route, content=parts if is_chunked else body, headers={"Content-Type": ARROW})
    assert retained(daemon, name) == profile_of(table)


def test_a_key_counts_once_even_when_sent_at_the_same_moment(daemon):
    with ThreadPoolExecutor(16) as pool:
        answers = list(
            pool.map(lambda n: daemon.post("keys", orders(10), key=f"k{n // 8}").json(), range(80))
        )
    assert sorted(answer["status"] for answer in answers) == ["counted"] * 10 + ["duplicate"] * 70
    assert daemon.monitor("keys")["rows"] == 100


def test_a_refused_request_does_not_use_up_its_key(daemon):
    assert daemon.post("dated", "{", JSON, key="once").status_code == 400
    row = json.dumps({"at": "2026-03-01T10:00:00Z", "x": 1})
    assert daemon.post("dated", row, JSON, key="once").json() == {"status": "counted"}


def test_a_bad_request_costs_none_of_those_counted_with_it(daemon):
    def post(number):
        return daemon.post(
            "crowd", '{"x": ' if number % 5 == 0 else json.dumps({"x": number}), JSON
        ).status_code

    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(post, range(200))) == [400, 200, 200, 200, 200] * 40
    assert retained(daemon, "crowd") == profile_of({"x": [n for n in range(200) if n % 5]})
    assert daemon.metric("driftmon_rejected_total", monitor="crowd", reason="bad_input") == 40


@pytest.mark.parametrize(
    ("monitor", "body", "media_type", "status", "cause"),
    [
        ("refusals", '{"x": 1}\n{"x": 2}\n{"x": }\n', "application/x-ndjson", 400, "line 3"),
        ("refusals", arrow_bytes(orders())[:-500], ARROW, 400, "Arrow"),
        ("refusals", "amount,country1,DE", "text/csv", 400, "--data-binary"),
        ("refusals", "x", "text/plain", 415, "text/csv"),
        ("dated", '{"x": 1}', JSON, 400, "at"),
        ("dated", '[{"at": "2026-03-01T10:00:00Z"}, {"at": null}]', JSON, 400, "empty in 1 of the rows"),
        ("folder", '{"x": 1}', JSON, 403, "sources"),
    ],
    ids=[
        "bad line",
        "cut short",
        "no line ends",
        "media type",
        "no time column",
        "empty time",
        "no http source",
    ],
)
def test_a_bad_request_names_the_cause_and_counts_nothing(daemon, monitor, body, media_type, status, cause):
    before = daemon.monitor(monitor)["rows"]
    answer = daemon.post(monitor, body, media_type)
    assert (answer.status_code, daemon.monitor(monitor)["rows"]) == (status, before)
    assert cause in answer.json()["error"]


def test_an_unknown_monitor_lists_the_known_ones(daemon):
    answer = daemon.post("nope", orders())
    assert answer.status_code == 404 and "formats" in answer.json()["error"]


def open_upload(daemon, length):
    connection = socket.create_connection(("127.0.0.1", daemon.port), timeout=30)
    head = f"POST /api/v1/monitors/refusals/rows HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n"
    connection.sendall(f"{head}Content-Type: text/csv\r\n\r\n".encode())
    return connection


def test_an_oversized_body_is_refused_before_it_is_sent(daemon):
    with open_upload(daemon, limits.BODY_BYTES + 1) as connection:
        assert connection.recv(12) == b"HTTP/1.1 413"


def test_overload_is_refused_with_retry_after_and_passes(daemon):
    half = bytes(limits.QUEUED_BYTES // 2 - (100 << 10))
    with ExitStack() as stack:
        for _ in range(2):
            stack.enter_context(open_upload(daemon, len(half) + 1)).sendall(half)
        wait_for(lambda: daemon.metric("driftmon_queued_bytes") > 2 * len(half))
        answer = daemon.post("refusals", orders(20_000))
        assert (answer.status_code, answer.headers["Retry-After"]) == (429, "1")
    wait_for(lambda: daemon.metric("driftmon_queued_bytes") == 0)
    assert daemon.post("refusals", orders(20_000)).is_success


def test_profiles_count_like_rows_unless_their_settings_differ(daemon):
    def post(profile, key):
        return daemon.post("profiles", profile.to_bytes(), "application/octet-stream", key, route="profiles")

    profile = profile_of(orders())
    assert [post(profile, "a").json()["status"] for _ in range(2)] == ["counted", "duplicate"]
    other = profile_of(orders(), settings=CountingSettings(columns={"amount": {"kind": "category"}}))
    refused = post(other, "b")
    assert refused.status_code == 409 and "amount" in refused.json()["error"]
    assert retained(daemon, "profiles") == profile


def test_accept_ends_an_alert_and_can_be_undone(daemon):
    def post_and_look():
        daemon.post("orders", orders(shift=1))
        return firing(daemon)

    path = "/api/v1/monitors/orders/accept"
    assert wait_for(post_and_look) == ["amount"]
    assert daemon.http.post(path, json={"columns": ["nope"]}).status_code == 400
    assert daemon.http.post(path, json={"colums": []}).status_code == 400
    assert daemon.http.post(path, json={"columns": ["amount"]}).json() == {"columns": ["amount"]}
    assert firing(daemon) == []
    assert daemon.http.delete(path).json() == {"columns": ["amount"]}
    assert wait_for(post_and_look) == ["amount"]
    assert {"firing", "accepted", "undone"} <= {event["kind"] for event in daemon.monitor("orders")["events"]}
    assert "orders: firing js amount" in daemon.log


def test_the_openapi_description_is_valid_complete_and_true(daemon):
    description = daemon.http.get("/api/v1/openapi.json").json()
    validate(description)
    routes = {(route.path, method.lower()) for route in Api(None, None).routes() for method in route.methods}
    described = {(path, method) for path, item in description["paths"].items() for method in item}
    assert {r for r in routes if r[1] != "head"} == {d for d in described if d[1] != "parameters"}
    daemon.post("orders", orders())
    wait_for(lambda: daemon.monitor("orders")["report"])
    for path in ("/api/v1/monitors", "/api/v1/monitors/{name}", "/api/v1/monitors/{name}/settings"):
        schema = description["paths"][path]["get"]["responses"]["200"]["content"][JSON]["schema"]
        answer = daemon.http.get(path.format(name="orders")).json()
        jsonschema.validate(answer, schema | {"components": description["components"]})
