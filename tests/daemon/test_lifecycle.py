import hashlib
import resource
import shutil
import signal
import socket

import pyarrow as pa
import pyarrow.parquet as pq

from tests.daemon.streams import against_file, firing, orders
from tests.support.daemon import Daemon, run_cli, wait_for


def reload(daemon, *monitors):
    before = daemon.log.count("reloaded")
    daemon.configure(*monitors)
    daemon.process.send_signal(signal.SIGHUP)
    wait_for(lambda: daemon.log.count("reloaded") > before)


def test_a_firing_alert_survives_a_kill_a_clean_stop_and_a_restored_backup(tmp_path):
    def alert():
        labels = {"column": "amount", "measure": "js"}
        since = daemon.samples("driftmon_alert_start_timestamp_seconds", **labels)
        return daemon.metric("driftmon_alert_firing", severity="warning", **labels), [s.value for s in since]

    with Daemon(tmp_path, against_file(tmp_path)) as daemon:
        daemon.post("orders", orders(shift=1), key="first")
        wait_for(lambda: firing(daemon))
        before = alert()
        assert before[0] == 1 and before[1]
        assert run_cli("backup", tmp_path / "copy.db", "--url", daemon.url).returncode == 0
        daemon.stop(signal.SIGKILL)
        daemon.start()
        assert alert() == before
        assert daemon.stop(signal.SIGTERM) == 0
        assert daemon.log.endswith("stopped\n")

        shutil.rmtree(daemon.state_dir)
        daemon.state_dir.mkdir()
        shutil.copy(tmp_path / "copy.db", daemon.state_dir / "driftmon.db")
        daemon.start()
        assert alert() == before
        assert daemon.post("orders", orders(), key="first").json() == {"status": "duplicate"}
        assert daemon.monitor("orders")["rows"] == 2_000
        assert "Traceback" not in daemon.log


def test_a_taken_state_dir_or_port_is_refused(tmp_path):
    with Daemon(tmp_path, {"name": "orders"}) as daemon:
        second = run_cli("run", daemon.config)
    assert second.returncode == 2 and "in use by another driftmon" in second.stderr
    with socket.create_server(("127.0.0.1", daemon.port)):
        third = run_cli("run", daemon.config)
    assert third.returncode == 2 and f"listen: cannot use 127.0.0.1:{daemon.port}" in third.stderr


def test_reload_keeps_valid_state_and_survives_a_bad_configuration(tmp_path):
    with Daemon(tmp_path, against_file(tmp_path), {"name": "old"}) as daemon:
        daemon.post("orders", orders(shift=1))
        daemon.post("old", orders(5))
        wait_for(lambda: firing(daemon))

        reload(daemon, {"name": "orders", "windw": "1s"})
        wait_for(lambda: daemon.metric("driftmon_config_last_reload_successful") == 0)
        assert "did you mean `window`" in daemon.log
        assert daemon.post("old", orders(5)).is_success

        reload(daemon, against_file(tmp_path, columns={"country": {"ignore": True}}), {"name": "new"})
        wait_for(lambda: daemon.metric("driftmon_config_last_reload_successful") == 1)
        assert "orders: restarting on its stored state, with a new columns" in daemon.log
        assert (daemon.monitor("orders")["rows"], firing(daemon)) == (2_000, ["amount"])
        assert daemon.post("new", orders(5)).is_success
        scrape = daemon.http.get("/metrics").text
        assert 'monitor="old"' not in scrape and 'column="country"' not in scrape

        reload(daemon, {"name": "old"})
        assert daemon.monitor("old")["rows"] == 10


def test_a_replaced_reference_file_is_taken_up_and_a_broken_one_is_not(tmp_path):
    file = tmp_path / "reference.parquet"

    def in_use(content):
        return daemon.samples("driftmon_reference_info", digest=hashlib.sha256(content).hexdigest()[:12])

    with Daemon(tmp_path, against_file(tmp_path)) as daemon:
        daemon.post("orders", orders(shift=1))
        wait_for(lambda: firing(daemon))
        first = file.read_bytes()
        file.write_bytes(first[:1_000])
        wait_for(lambda: daemon.metric("driftmon_config_last_reload_successful") == 0)
        assert in_use(first)

        pq.write_table(orders(20_000, seed=5, shift=1), file)
        wait_for(
            lambda: in_use(file.read_bytes()) and daemon.metric("driftmon_config_last_reload_successful") == 1
        )
        wait_for(lambda: daemon.post("orders", orders(shift=1)).is_success and not firing(daemon))


def test_a_disk_that_takes_no_more_acknowledges_nothing_and_recovers(tmp_path):
    with Daemon(tmp_path, {"name": "orders"}) as daemon:
        assert daemon.post("orders", orders()).is_success
        unlimited = resource.RLIM_INFINITY
        full = (daemon.state_dir / "driftmon.db-wal").stat().st_size
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (full, unlimited))
        refused = daemon.post("orders", orders(), key="again")
        assert (refused.status_code, refused.headers["Retry-After"]) == (503, "5")
        assert (daemon.monitor("orders")["rows"], daemon.metric("driftmon_store_up")) == (2_000, 0)

        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
        assert daemon.post("orders", orders(), key="again").json() == {"status": "counted"}
        assert (daemon.monitor("orders")["rows"], daemon.metric("driftmon_store_up")) == (4_000, 1)


def test_no_row_is_stored_or_logged(tmp_path):
    with Daemon(
        tmp_path, {"name": "orders", "time_column": "at", "columns": {"card": {"ignore": True}}}
    ) as daemon:
        table = pa.table({"at": ["2026-03-01T10:00:00Z"], "card": ["4111-private"]})
        assert daemon.post("orders", table).is_success
        assert daemon.post("orders", '{"at": "4111-private"}', "application/json").status_code == 400
        kept = b"".join(file.read_bytes() for file in (*daemon.state_dir.iterdir(), daemon.log_file))
    assert b"4111-private" not in kept
