"""What an operator meets in a daemon's first day, seen only through its API and its metrics."""

import numpy as np
import pyarrow as pa
import pytest

from driftmon import Profile, limits
from driftmon.client import Client
from driftmon.times import DAY, HOUR, SECOND, now
from tests.daemon.streams import against_file, firing, orders
from tests.daemon.test_lifecycle import reload
from tests.support.daemon import Daemon, free_port, wait_for
from tests.support.needs import need_module

MARCH = 1_709_251_200 * SECOND


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    folder = tmp_path_factory.mktemp("on-call")
    dated = against_file(folder, "history", window="1h", time_column="at", idle_after="1s")
    monitors = [against_file(folder, name) for name in ("schema", "segments")]
    monitors[1]["segments"] = ["country"]
    with Daemon(folder, dated, *monitors, {"name": "wide"}) as daemon:
        yield daemon
        assert "Traceback" not in daemon.log


def dated(table, start, length=HOUR):
    instants = np.linspace(start, start + length - 1, len(table)).astype(np.int64)
    return table.append_column("at", pa.array(instants, pa.timestamp("us", "UTC")))


def test_history_with_stray_future_and_late_rows(daemon):
    def latest():
        report = daemon.monitor("history")["report"]
        return report and (report["window_end"], report["rows"])

    hours = [dated(orders(seed=hour, shift=hour == 3), MARCH + hour * HOUR) for hour in range(4)]
    strays = [dated(orders(1), 0), dated(orders(2), now() + 400 * DAY)]
    assert daemon.post("history", pa.concat_tables([*strays, *reversed(hours)])).is_success
    wait_for(lambda: latest() == ("2024-03-01T04:00:00Z", 2_000))
    assert firing(daemon, "history") == ["amount"]

    assert daemon.post("history", dated(orders(50, shift=1), MARCH + 3 * HOUR)).is_success
    wait_for(lambda: latest() == ("2024-03-01T04:00:00Z", 2_050))
    assert daemon.metric("driftmon_late_rows_total", monitor="history") == 50
    assert daemon.metric("driftmon_rejected_total", monitor="history", reason="future_time") == 2


@pytest.mark.parametrize(
    ("change", "column", "table"),
    [
        ("added", "tip", orders().append_column("tip", orders()["amount"])),
        ("removed", "country", orders().drop_columns("country")),
        ("retyped", "amount", orders().set_column(0, "amount", orders()["country"])),
    ],
)
def test_a_schema_change_fires_and_ends(daemon, change, column, table):
    def fires_after(table):
        assert daemon.post("schema", table).is_success
        labels = {"monitor": "schema", "measure": "schema", "column": column, "severity": "warning"}
        return daemon.metric("driftmon_alert_firing", **labels)

    wait_for(lambda: fires_after(table) and daemon.monitor("schema")["report"]["schema"][change] == [column])
    wait_for(lambda: not fires_after(orders()))


def test_the_series_of_a_segment_that_ends_leave_the_scrape(daemon):
    def shown_after(table):
        assert daemon.post("segments", table).is_success
        return daemon.samples("driftmon_segment_rows", monitor="segments", segment="ES")

    spanish = orders().set_column(1, "country", pa.array(["ES"] * 2_000))
    wait_for(lambda: shown_after(pa.concat_tables([orders(), spanish])))
    wait_for(lambda: not shown_after(orders()))
    assert 'segment="ES"' not in daemon.http.get("/metrics").text


def test_a_client_whose_keys_hold_ids_loses_no_row_and_no_common_column(daemon, monkeypatch):
    monkeypatch.setattr(limits, "COLUMNS", 20)
    with Client("wide", url=daemon.url, interval=600) as client:
        for number in range(50):
            client.log(pa.table({"price": [1.5, 2.5], f"id{number}": [1, None]}))
    kept = Profile.from_bytes(daemon.http.get("/api/v1/monitors/wide/profile").content)
    assert (client.dropped_rows, kept.rows, len(kept.kinds())) == (0, 100, 20)
    assert kept.columns["price"].missing == 0


def test_a_reload_with_a_wrong_kafka_option_keeps_the_old_sources(tmp_path):
    need_module("confluent_kafka")
    files = {"type": "files", "path": "incoming"}
    kafka = {"type": "kafka", "brokers": f"127.0.0.1:{free_port()}", "topic": "orders"}
    (tmp_path / "incoming").mkdir()
    with Daemon(tmp_path, {"name": "orders", "sources": [files]}) as daemon:
        reload(daemon, {"name": "orders", "sources": [kafka | {"options": {"sasl.pasword": "hush-word"}}]})
        wait_for(lambda: daemon.metric("driftmon_config_last_reload_successful") == 0)
        assert "sasl.pasword" in daemon.log and "hush" not in daemon.log
        (tmp_path / "incoming" / "new.csv").write_text("amount\n1\n2\n")
        wait_for(lambda: daemon.monitor("orders")["rows"] == 2)
