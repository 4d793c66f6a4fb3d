import json

import numpy as np
import pandas as pd
import pytest

from driftmon import Profile
from driftmon.cli.init import init
from driftmon.config import load_config
from driftmon.errors import InputError
from driftmon.readers.settings import TimeColumn
from driftmon.times import DAY, HOUR, MINUTE, WEEK
from tests.readers.reading import read_location
from tests.support.daemon import run_cli

ROWS = 3000


@pytest.fixture
def suggest(tmp_path, capsys):
    """The monitor that init prints for a frame, loaded as the daemon would load it."""

    def suggest(frame, names=None, config=None, **saving):
        pd.DataFrame(frame).to_csv(tmp_path / "My orders.csv", index=False, **saving)
        init([str(tmp_path / "My orders.csv")], names, config)
        (tmp_path / "printed.yaml").write_text(capsys.readouterr().out)
        (monitor,) = load_config(tmp_path / "printed.yaml").monitors
        return monitor

    return suggest


def orders(step="10min"):
    rng = np.random.default_rng(0)
    created = pd.date_range("2024-01-20", periods=ROWS, freq=step)
    country = rng.integers(0, 4, ROWS)
    return {
        "row": range(ROWS),
        "birth_date": pd.Timestamp("1980-01-01") + pd.to_timedelta(rng.integers(0, 9000, ROWS), "D"),
        "created_at": created,
        "order": [f"o-{number:x}" for number in rng.integers(0, 2**40, ROWS)],
        "user_id": rng.integers(0, 10**6, ROWS),
        "wd": created.day_of_week,
        "is_weekend": created.day_of_week >= 5,
        "channel": rng.integers(1, 5, ROWS),
        "item_count": rng.integers(1, 5, ROWS),
        "country": np.array(["DE", "US", "NA", "JP"])[country],
        "currency": np.array(["EUR", "USD", "NAD", "JPY"])[country],
        "weight": np.where(rng.random(ROWS) < 0.05, -999, rng.normal(20, 3, ROWS)),
        "note": [" ".join(rng.choice(list("abcdefgh"), 6)) for _ in range(ROWS)],
    }


def test_each_kind_of_column_gets_its_setting_and_a_reason(suggest, tmp_path):
    monitor = suggest(orders())
    assert (monitor.name, monitor.window) == ("my_orders", DAY)
    assert monitor.time_column == TimeColumn(columns=("created_at",))
    assert monitor.read.null_values == ("-999",)
    assert {name: entry.kind or "ignore" for name, entry in monitor.columns.items()} == {
        **dict.fromkeys(["row", "order", "user_id", "wd", "is_weekend"], "ignore"),
        "channel": "category",
        "note": "text",
    }
    assert monitor.pairs == (("country", "currency"),)
    settings = [
        line for line in (tmp_path / "printed.yaml").read_text().splitlines() if line.startswith(" " * 6)
    ]
    assert all("#" in line or line.endswith(":") for line in settings)


@pytest.mark.parametrize(("step", "window"), [("10s", HOUR), ("5min", DAY), ("1h", WEEK), ("1D", 4 * WEEK)])
def test_the_window_suits_the_rate(suggest, step, window):
    assert suggest(orders(step)).window == window


def test_the_length_of_the_warm_up_is_told(suggest, tmp_path):
    suggest(orders("1h"))
    assert "need 14 windows of data (98d)" in (tmp_path / "printed.yaml").read_text()
    assert "spans only" not in (tmp_path / "printed.yaml").read_text()


def test_history_too_short_to_warm_up_is_told(suggest, tmp_path):
    assert suggest(pd.DataFrame(orders("1h")).head(10 * 7 * 24)).window == WEEK
    assert "This data spans only 10 of them" in (tmp_path / "printed.yaml").read_text()


def test_a_fast_stream_gets_a_short_window(suggest):
    assert suggest({"ts": 1_700_000_100 + np.arange(30_000) // 30, "x": 1.5}).window == 5 * MINUTE


def test_dates_alone_get_at_least_a_day(suggest):
    assert suggest({"day": np.repeat(pd.date_range("2024-01-01", periods=3), 9000), "x": 1.5}).window == DAY


@pytest.mark.parametrize(
    "parts",
    [
        {"ts": lambda at: at.as_unit("ms").astype("int64")},
        {"Date": lambda at: at.strftime("%d/%m/%Y"), "Time": lambda at: at.strftime("%H.%M.%S")},
        {"day": lambda at: at.date, "hr": lambda at: at.hour},
        {part: lambda at, part=part: getattr(at, part) for part in ("year", "month", "day", "hour")},
    ],
)
def test_times_in_other_forms_are_found(suggest, tmp_path, parts):
    moments = pd.date_range("2024-01-01", periods=500, freq="h")
    monitor = suggest({**{name: part(moments) for name, part in parts.items()}, "x": 1.5})
    (rows,) = read_location(tmp_path / "My orders.csv", time_column=monitor.time_column)
    assert rows.times.to_pylist() == moments.as_unit("us").astype("int64").tolist()


def test_without_a_time_the_data_is_the_reference(suggest, tmp_path):
    monitor = suggest({"x": [0.5, 1.5]})
    assert (monitor.time_column, monitor.reference.path) == (None, str(tmp_path / "My orders.csv"))


def test_a_file_without_a_header_gets_names(suggest):
    frame = {"x": [0.5, 1.5], "y": [1, 2]}
    assert suggest(frame, header=False).read.names == ("column_1", "column_2")
    assert suggest(frame, names="a, b", header=False).read.names == ("a", "b")


def test_given_settings_are_used_and_kept(suggest, tmp_path):
    given = {
        "name": "kept",
        "read": {"encoding": "cp1252", "rename": {"x": "y"}},
        "where": {"city": ["K\u00f6ln"]},
    }
    (tmp_path / "given.yaml").write_text(json.dumps({"monitors": [given]}))
    frame = {"city": ["K\u00f6ln", "Bonn"], "x": [0.5, 1.5]}
    with pytest.raises(InputError, match=r"read\.encoding"):
        suggest(frame, encoding="cp1252")
    monitor = suggest(frame, config=tmp_path / "given.yaml", encoding="cp1252")
    assert monitor.model_dump(mode="json", include=set(given), exclude_defaults=True) == given


@pytest.mark.parametrize(
    "name", ["a: b #c", "${HOME}", "$${HOME}", 'x"\ny', "null", "*", "\x1b[2J", "\u4f60\u597d", "<<"]
)
def test_names_stay_text(suggest, tmp_path, name):
    codes = np.arange(300) % 3
    monitor = suggest({"id": range(300), name: codes, "twin": codes * 0.5})
    assert (monitor.kind_of(name), monitor.kind_of("twin")) == ("category", None)
    assert monitor.pairs == ((name, "twin"),)
    assert "\x1b" not in (tmp_path / "printed.yaml").read_text()


def test_standard_input():
    result = run_cli("init", "-", input=pd.DataFrame(orders()).to_json(orient="records", date_format="iso"))
    assert "time_column: created_at" in result.stdout, result.stderr


@pytest.mark.parametrize(
    "name", ["bike-sharing/hour.csv", "air-quality/AirQualityUCI.csv", "nyc-taxi/yellowTaxiData.csv"]
)
def test_init_then_replay(real_data, tmp_path, capsys, name):
    init([str(real_data / name)])
    (tmp_path / "printed.yaml").write_text(capsys.readouterr().out)
    result = run_cli("replay", tmp_path / "printed.yaml", real_data / name, "--json")
    assert result.returncode == 0, result.stderr
    reports = list(map(json.loads, result.stdout.splitlines()))
    assert len(reports) >= 30
    assert "ok" in {column["status"] for report in reports for column in report["columns"].values()}


def test_a_second_timestamp_in_digits_is_left_to_be_watched_for_missing_values(suggest):
    table = orders()
    monitor = suggest(table | {"date_key": table["created_at"].strftime("%Y%m%d")})
    assert "date_key" not in {*monitor.columns, *monitor.related}


def test_an_error_that_asks_for_a_setting_says_where_it_goes(suggest):
    with pytest.raises(InputError, match=r"pass --config .* time_column: \{columns: \[...\], format:"):
        suggest({"day": ["01/02/2024", "03/04/2024"], "x": [1, 2]})


def test_a_saved_profile_is_named_as_such(tmp_path):
    (tmp_path / "a.dmp").write_bytes(Profile().to_bytes())
    with pytest.raises(InputError, match="a saved profile"):
        init([str(tmp_path / "a.dmp")])
