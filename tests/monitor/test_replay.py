"""`driftmon replay`, on made-up and on real history."""

import json
import os

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
import typer
import yaml
from typer.testing import CliRunner

from driftmon.cli import replay as command
from tests.support.daemon import Daemon, run_cli, wait_for

SLIDING = {"type": "sliding", "span": "28d"}


@pytest.fixture
def configure(tmp_path):
    def configure(**settings):
        file = tmp_path / "driftmon.yaml"
        file.write_text(yaml.safe_dump({"monitors": [{"name": "test", "window": "1d", **settings}]}))
        return file

    return configure


def replay(*arguments):
    app = typer.Typer()
    app.command()(command.replay)
    result = CliRunner().invoke(app, list(map(str, arguments)), env={"COLUMNS": "80"}, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def alerts_by_day(config, data):
    """What alerts or has drifted in each window."""
    found = {}
    for report in map(json.loads, replay(config, data, "--json").stdout.splitlines()):
        drifted = {name for name, column in report["columns"].items() if column["status"] == "drift"}
        assert drifted <= {alert["column"] for alert in report["alerts"]}
        found[report["window_start"][:10]] = {
            alert["column"] or alert["measure"] for alert in report["alerts"]
        }
    return found


@pytest.fixture
def history(tmp_path):
    """A month, shuffled: a fault on the 21st, no rows on the 25th, three bad times, a short last day."""
    rng = np.random.default_rng(0)
    times = pd.Series(pd.date_range("2024-01-01", "2024-01-31 06:00", freq="5min"))
    frame = pd.DataFrame({"at": times, "[b]x\x1b": rng.normal(3 * (times.dt.day == 21), 1)})[
        times.dt.day != 25
    ]
    frame.loc[:2, "at"] = pd.to_datetime(["1970-01-01", "2099-01-01", None])
    frame.sample(frac=1, random_state=0).to_parquet(tmp_path / "history.parquet", index=False)
    return tmp_path / "history.parquet"


def test_json_has_a_report_for_every_window(configure, history):
    found = alerts_by_day(configure(time_column="at"), history)
    assert list(found) == [f"2024-01-{day:02}" for day in range(1, 32)]
    assert {day: names for day, names in found.items() if names} == {
        "2024-01-21": {"[b]x\x1b"},
        "2024-01-25": {"volume"},
    }


def test_the_timeline_and_the_page_say_what_fired(configure, history, tmp_path):
    result = replay(configure(time_column="at"), history, "--html", tmp_path / "replay.html")
    lines = result.stdout.splitlines()
    assert lines[1] == "." * 15 + "-----#---!------"
    assert "2024-01-21" in lines
    assert "[b]x\\x1b" in result.stdout
    assert lines[-1] == "2 alerts would have fired, in 2 windows (6.5%)."
    assert max(map(len, lines)) <= 80
    assert "1 row with no time" in result.stderr
    assert "2 rows dated far from all others" in result.stderr
    assert "row volume" in (tmp_path / "replay.html").read_text()


def test_a_long_timeline_says_how_many_windows_share_a_mark(configure, history):
    assert "worst of" not in replay(configure(time_column="at"), history).stdout
    lines = replay(configure(time_column="at", window="6h"), history).stdout.splitlines()
    assert len(lines[1]) == 78
    assert lines[2].endswith("(worst of up to 2 windows)")


def test_without_a_time_column_it_says_so(configure, history):
    result = run_cli("replay", configure(), history)
    assert (result.returncode, result.stdout) == (2, "")
    assert "`time_column`" in result.stderr


def test_bike_sharing_is_quiet_but_for_its_faults(configure, real_data):
    calendar = ["instant", "season", "yr", "mnth", "hr", "holiday", "weekday", "workingday"]
    config = configure(
        time_column="dteday", reference=SLIDING, columns={name: {"ignore": True} for name in calendar}
    )
    found = alerts_by_day(config, real_data / "bike-sharing/hour.csv")
    assert len(found) == 731
    assert sum(map(bool, found.values())) <= 0.05 * 731
    assert "hum" in found["2011-03-10"]
    assert "atemp" in found["2012-08-17"]


def test_the_change_in_elec2_fires_within_a_day_and_not_for_ever(configure, real_data, tmp_path):
    frame = pd.read_csv(real_data / "elec2/elec.csv", nrows=21_600)
    frame["at"] = pd.date_range("1996-05-07", periods=len(frame), freq="30min")
    frame[14_400:].to_parquet(tmp_path / "elec.parquet")
    found = alerts_by_day(configure(time_column="at", reference=SLIDING), tmp_path / "elec.parquet")
    firing = [day for day, names in enumerate(found.values(), 14_400 // 48) if "vicprice" in names]
    assert firing == list(range(17_424 // 48, 17_424 // 48 + 28))


@pytest.mark.parametrize("reference", [SLIDING, {"type": "auto"}])
@pytest.mark.parametrize(
    ("colour", "time"), [("yellow", "tpepPickupDateTime"), ("green", "lpepPickupDatetime")]
)
def test_the_blizzard_raises_the_volume_alert(configure, real_data, reference, colour, time):
    config = configure(time_column=time, reference=reference)
    found = alerts_by_day(config, real_data / f"nyc-taxi/{colour}TaxiData.csv")
    assert found.pop("2016-01-23") == {"volume"}
    assert {day for day, names in found.items() if names} <= {"2016-01-24"}


def test_days_follow_the_time_column_and_not_the_machine(configure, tmp_path):
    (tmp_path / "rows.csv").write_text("at,x\n2024-03-30 23:30,1\n2024-03-31 23:30,2\n")
    config = configure(time_column={"columns": ["at"], "timezone": "Europe/Rome"})
    for zone in "Pacific/Auckland", "America/Los_Angeles":
        result = run_cli("replay", config, tmp_path / "rows.csv", "--json", env=os.environ | {"TZ": zone})
        ends = [json.loads(line)["window_end"] for line in result.stdout.splitlines()]
        assert ends == ["2024-03-30T23:00:00Z", "2024-03-31T22:00:00Z"]


def test_a_daemon_that_is_sent_the_same_history_agrees(history, tmp_path):
    table = pq.read_table(history).drop_null()
    monitor = {"name": "test", "window": "1d", "time_column": "at", "idle_after": "3s"}
    with Daemon(tmp_path, monitor) as daemon:
        assert daemon.post("test", table).status_code == 200
        wait_for(lambda: daemon.monitor("test")["window_end"] == "2024-02-01T00:00:00Z")
        events = [
            (event["kind"], event["measure"], event["time"][:10])
            for event in daemon.monitor("test")["events"]
        ]
    assert events == [
        ("firing", "js", "2024-01-22"),
        ("resolved", "js", "2024-01-23"),
        ("firing", "volume", "2024-01-26"),
        ("resolved", "volume", "2024-01-27"),
    ]
