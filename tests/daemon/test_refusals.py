import asyncio
import gc
import gzip
import tracemalloc

import numpy as np
import pyarrow as pa
import pytest

from driftmon import Profile, limits
from driftmon.config import MonitorConfig
from driftmon.daemon.delivery import Delivery
from driftmon.errors import InputError, LimitError
from driftmon.histograms.grid import Grid
from driftmon.histograms.panes import PanedProfile
from driftmon.loading import reader_for
from driftmon.readers.rows import Rows
from driftmon.times import HOUR
from driftmon.web.responses import answer_error
from tests.daemon.streams import against_file, firing, orders
from tests.support.daemon import Daemon, run_cli, wait_for


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    folder = tmp_path_factory.mktemp("refusals")
    with Daemon(folder, {"name": "wide"}, against_file(folder, segments=["country"])) as daemon:
        yield daemon


def test_a_profile_with_too_many_columns_is_refused(daemon):
    halves = [Profile(), Profile()]
    for prefix, half in zip("ab", halves, strict=True):
        half.update({f"{prefix}{number}": [1] for number in range(limits.COLUMNS // 2 + 1)})
    refused = daemon.post("wide", Profile.merge(halves).to_bytes(), route="profiles")
    assert (refused.status_code, daemon.monitor("wide")["rows"]) == (413, 0)


def test_too_many_panes_are_refused_as_rows_and_as_a_profile(monkeypatch):
    monkeypatch.setattr(limits, "REQUEST_PANES", 2)
    rows = Rows(pa.record_batch({"amount": [1, 2, 3]}), pa.array(np.arange(3) * HOUR))
    counted = PanedProfile(grid=Grid(HOUR))
    counted.update(*rows)
    delivery = Delivery(MonitorConfig(name="orders", time_column="at"))
    with pytest.raises(LimitError, match="more than 2 panes"):
        delivery.add_profile(counted.to_bytes())
    delivery.add_rows("http", rows)
    with pytest.raises(LimitError, match="more than 2 panes"):
        delivery.check_as_request()


def test_a_failure_says_that_the_connection_closes():
    answer = asyncio.run(answer_error(None, ZeroDivisionError()))
    assert (answer.status_code, answer.headers["Connection"]) == (500, "close")


def test_the_status_of_all_monitors_names_causes(daemon):
    table = orders(6_000)
    amount = table["amount"].to_numpy() + 2 * (table["country"].to_numpy() == "FR")
    daemon.post("orders", table.set_column(0, "amount", pa.array(amount)))
    wait_for(lambda: firing(daemon))
    cause = run_cli("status", "--url", daemon.url).stdout.partition("Cause:")[2]
    assert "FR" in cause.splitlines()[0]


def test_damaged_compressed_bodies_leak_no_memory():
    reader = reader_for(MonitorConfig(name="orders"))
    cut_short = gzip.compress(b"amount\n1\n")[:-10]
    tracemalloc.start()
    for _ in range(10):
        with pytest.raises(InputError):
            reader.read_body(cut_short, "text/csv", "gzip")
    gc.collect()
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 1 << 20
