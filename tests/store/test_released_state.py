"""State written by each released format version opens whole. Never regenerate a fixture: add one."""

import shutil
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from driftmon import Profile
from driftmon.config import MonitorConfig
from driftmon.daemon.setup import Setup
from driftmon.histograms.panes import PanedProfile
from driftmon.monitor.monitor import Monitor
from driftmon.store.database import Store
from driftmon.store.schema import VERSION
from driftmon.times import HOUR

FIXTURES = Path(__file__).parent
START = 490_000 * HOUR
HOURS = 24
CONFIG = MonitorConfig(
    name="orders",
    reference={"type": "sliding", "span": "1d"},
    segments=["country"],
    pairs=[["country", "items"]],
)


def rows_of(hour):
    """No random numbers, whose streams may change. `amount` breaks in hour 20 and `items` in hour 21."""
    index = np.arange(300) + 7 * hour
    return {
        "amount": (index * 37 % 101) * (100.0 if hour >= 20 else 1.0),
        "items": index % 5 + (10 if hour >= 21 else 0),
        "country": np.array(["DE", "FR", "IT"])[index % 3],
    }


def live_through(monitor, hour):
    counted = PanedProfile(CONFIG, monitor.grid)
    counted.update(rows_of(hour))
    monitor.add(counted, START + hour * HOUR)
    monitor.tick(START + (hour + 1) * HOUR)


def write_state(folder):
    """How a version's fixture is made."""
    with closing(Store(folder)) as store:
        storage = store.storage(CONFIG.name)
        setup = Setup.load(CONFIG, storage)
        setup.reader.read_body(b"zip,day\n01234,13/04/2024\n", "text/csv")
        setup.save_memory(storage, setup.reader.memory)
        monitor = Monitor(CONFIG, storage, START)
        for hour in range(HOURS):
            live_through(monitor, hour)
        monitor.accept(START + HOURS * HOUR, ["items"])
        storage.save_keys(["batch-1"], START)
        storage.save_positions("kafka:orders", {"0": "41"})
        storage.commit()


def firing(monitor):
    alerts = monitor.snapshot().alerts
    return {alert.subject.column: alert.since for alert in alerts if alert.subject[2:] == ("", "", "")}


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_released_state_opens_whole_and_carries_on(tmp_path, version):
    shutil.copy(FIXTURES / f"version_{version}.db", tmp_path / "driftmon.db")
    expected = Profile(CONFIG)
    for hour in range(HOURS):
        expected.update(rows_of(hour))
    with closing(Store(tmp_path)) as store:
        storage = store.storage(CONFIG.name)
        monitor = Monitor(CONFIG, storage, START + HOURS * HOUR)
        snapshot = monitor.snapshot()
        assert (snapshot.rows, monitor.retained()) == (300 * HOURS, expected)
        assert firing(monitor) == {"amount": START + 21 * HOUR}
        assert list(snapshot.accepted) == ["items"]
        assert {"firing", "accepted"} <= {event.kind for event in snapshot.events}
        assert "restarted" not in {event.kind for event in snapshot.events}
        assert len(snapshot.history["amount"]) == HOURS - 1
        assert storage.find_keys(["batch-1"]) == {"batch-1"}
        assert storage.load_positions("kafka:orders") == {"0": "41"}

        (rows,) = Setup.load(CONFIG, storage).reader.read_body(b"zip\n54321\n", "text/csv")
        assert rows.batch["zip"].to_pylist() == ["54321"]
        live_through(monitor, HOURS)
        assert firing(monitor) == {"amount": START + 21 * HOUR}
        assert monitor.undo_accept(START + (HOURS + 1) * HOUR) == ["items"]
        assert firing(monitor).keys() == {"amount", "items"}
