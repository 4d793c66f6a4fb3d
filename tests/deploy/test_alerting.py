"""From rows to notifications, through a real daemon, Prometheus and Alertmanager."""

import time

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pytest

from tests.deploy.orders import Windows, hourly_monitor
from tests.support.daemon import Daemon, wait_for
from tests.support.prometheus import alertmanager, prometheus, webhook

WORST = 'price "net" & <tax> #1'
KILOMETRES_A_MILE = 1.609344


def wide_table(seed, *, faulty=False):
    rng = np.random.default_rng(seed)
    shifts = {f"feature{number}": 1.5 for number in range(299)} | {WORST: 10}
    return pa.table({name: rng.standard_normal(1_000) + shift * faulty for name, shift in shifts.items()})


def test_a_fault_in_300_columns_notifies_once_and_resolves_once_across_a_restart(tmp_path):
    monitor = hourly_monitor(tmp_path, "orders", wide_table(0), labels={"team": "payments"})
    with (
        Daemon(tmp_path, monitor) as daemon,
        webhook() as (url, notifications),
        alertmanager(tmp_path, url) as address,
        prometheus(tmp_path, daemon.port, address) as server,
    ):
        windows = Windows(daemon, "orders")
        windows.send(wide_table(1))
        wait_for(lambda: server.query("driftmon_js_divergence"))
        assert not server.query('ALERTS{alertstate="firing"}')

        windows.send(wide_table(2, faulty=True))
        wait_for(lambda: notifications)
        assert len(server.query('driftmon_alert_firing{severity="critical"} == 1')) == 300
        (alert,) = notifications[0]["alerts"]
        assert notifications[0]["receiver"] == "payments"
        assert (alert["labels"]["alertname"], alert["labels"]["severity"]) == ("DriftmonDrift", "critical")
        assert f"300. Worst: {WORST}, feature" in alert["annotations"]["description"]
        page = daemon.http.get(alert["annotations"]["link"])
        assert (page.status_code, page.url.params["column"]) == (200, WORST)

        daemon.stop()
        wait_for(lambda: server.query("max_over_time(up[3s]) == 0"))
        daemon.start()
        wait_for(lambda: server.query("up == 1"))
        assert len(notifications) == 1

        windows.send(wide_table(3))
        wait_for(lambda: len(notifications) > 1)
        time.sleep(2)  # two of Alertmanager's intervals, in which a third notification would come
        assert [each["status"] for each in notifications] == ["firing", "resolved"]


def test_taxi_trips_in_kilometres_fire_on_distance_alone(tmp_path, real_data):
    file = real_data / "nyc-taxi" / "yellowTaxiData.csv"
    trips = pyarrow.csv.read_csv(file)
    trips = trips.take(np.random.default_rng(0).permutation(trips.num_rows))
    reference, current = trips.slice(0, 2_500), trips.slice(2_500)
    place = trips.column_names.index("tripDistance")
    in_kilometres = current.set_column(place, "tripDistance", pc.multiply(current[place], KILOMETRES_A_MILE))

    with (
        Daemon(tmp_path, hourly_monitor(tmp_path, "taxi", reference)) as daemon,
        prometheus(tmp_path, daemon.port) as server,
    ):
        windows = Windows(daemon, "taxi")
        healthy = windows.send(current)
        assert healthy["columns"]["tripDistance"]["status"] == "ok"
        assert {sample.value for sample in daemon.samples("driftmon_alert_firing")} == {0}

        distance = windows.send(in_kilometres)["columns"]["tripDistance"]
        firing = wait_for(lambda: server.query("driftmon_alert_firing == 1"))
        assert {(labels.get("column"), labels["measure"]) for labels, _ in firing} == {("tripDistance", "js")}
        for metric, key in [("entropy", "entropy"), ("kl_divergence", "kl"), ("js_divergence", "js")]:
            ((_, value),) = server.query(f'driftmon_{metric}{{monitor="taxi", column="tripDistance"}}')
            assert value == pytest.approx(distance[key]) and value > 0
        ((labels, _),) = wait_for(lambda: server.query('ALERTS{alertstate="firing"}'))
        assert labels["alertname"] == "DriftmonDrift"
