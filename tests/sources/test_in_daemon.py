import random

import orjson

from tests.support.daemon import Daemon, free_port, wait_for
from tests.support.needs import need_module


def test_shuffled_history_is_never_late_and_a_lost_broker_shows_without_its_password(tmp_path):
    need_module("confluent_kafka")
    hours = list(range(1_200))
    random.Random(1).shuffle(hours)
    (tmp_path / "incoming").mkdir()
    for number, hour in enumerate(hours):
        row = {"at": 1_704_067_200 + hour * 3_600, "amount": number % 7}
        (tmp_path / "incoming" / f"{number}.jsonl").write_bytes(orjson.dumps(row) + b"\n")
    login = {"sasl.mechanism": "PLAIN", "sasl.username": "hush-user", "sasl.password": "hush-word"}
    kafka = {"type": "kafka", "brokers": f"127.0.0.1:{free_port()}", "topic": "orders"}
    sources = [
        {"type": "files", "path": "incoming"},
        kafka | {"options": login | {"security.protocol": "SASL_PLAINTEXT"}},
    ]
    monitor = {"name": "orders", "sources": sources, "time_column": "at", "window": "1d", "idle_after": "1s"}
    with Daemon(tmp_path, monitor) as daemon:
        wait_for(lambda: (daemon.monitor("orders")["window_end"] or "") >= "2024-02-20", timeout=120)
        assert daemon.monitor("orders")["rows"] == 1_200
        assert daemon.metric("driftmon_late_rows_total") == 0
        files, kafka = daemon.monitor("orders")["sources"]
        assert (files["error"], files["lag"]) == (None, 0)
        assert "cannot read topic orders" in kafka["error"]
        routes = ["/", "/metrics", "/monitors/orders", "/api/v1/monitors", "/api/v1/monitors/orders/settings"]
        shown = [daemon.http.get(route).raise_for_status().text for route in routes]
        assert "hush" not in "".join([*shown, daemon.log])
