"""The same rows count the same, whichever format or saved profile each side comes in."""

import io
import json
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import product

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

import driftmon
from driftmon.cli.replay import replay
from driftmon.config import MonitorConfig
from driftmon.histograms.profile import Profile
from driftmon.loading import count_files, count_sides, reader_for
from driftmon.readers import media
from tests.readers.reading import reader, values

pytestmark = pytest.mark.filterwarnings("ignore:.*epoch")

RNG = np.random.default_rng(0)
ROWS = 300


def drawn(choices, arrow_type=None):
    return pa.array([choices[at] for at in RNG.integers(len(choices), size=ROWS)], arrow_type)


def saved(write, table):
    sink = io.BytesIO()
    write(table, sink)
    return sink.getvalue()


def polars_csv(table):
    return pl.from_arrow(table).with_columns(pl.col(pl.Duration).dt.to_string()).write_csv().encode()


def pandas_json(table, **options):
    return table.to_pandas().to_json(orient="records", lines=True, **options).encode()


WRITERS = {
    "parquet": lambda table: saved(pq.write_table, table),
    "pandas csv": lambda table: table.to_pandas().to_csv(index=False).encode(),
    "polars csv": polars_csv,
    "pandas iso json": lambda table: pandas_json(table, date_format="iso"),
    "polars json": lambda table: pl.from_arrow(table).write_ndjson().encode(),
    "pyarrow csv": lambda table: saved(pyarrow.csv.write_csv, table),
    "pandas json": pandas_json,
}
# The other two write durations as bare numbers, which only a typed reference explains.
SPELLING = list(WRITERS)[:5]
SPANS = [timedelta(seconds=seconds) for seconds in (0.1, 1.3, 61.7, -0.3, 200_000)]
TEMPORAL = {
    "took": drawn([*SPANS, None], pa.duration("us")),
    "waited": drawn(SPANS[1:], pa.duration("ms")),
    "slot": drawn([time(9), time(17, 30), None]),
    "day": drawn([date(2024, 3, 1), date(2024, 3, 2)]),
    "shipped": drawn([datetime(2024, 3, 1, 12), datetime(2024, 3, 2, 13), None]),
}
COMMON = {
    "amount": pa.array(RNG.normal(size=ROWS).round(6), mask=RNG.random(ROWS) < 0.1),
    "count": drawn([1, 2, None], pa.int8()),
    "price": drawn([Decimal("1.10"), Decimal("0.30")]),
    "paid": drawn([True, False, None]),
    "quoted": drawn(["a,b", 'c"d', "e\nf", None]),
    "zip": drawn(["01234", "90210"]),
    "empty": drawn(["", "a", "b"]).dictionary_encode(),
    "unused": drawn([""]),
    "spelled": drawn(["N/A", "null", "NA", "a", None]),
    "flag": drawn(["True", "False"]),
    "answer": drawn(["TRUE", "FALSE", "N/A"]),
    "nothing": pa.nulls(ROWS, pa.string()),
    **TEMPORAL,
}
# A profile that was counted from CSV no longer has these as they were.
VERBATIM = {"digits": drawn(["1", "2", "N/A"]), "padded": drawn([" a", "b "]), "accent": drawn(["e\u0301"])}
DEFAULTS = MonitorConfig(name="default")


@pytest.fixture
def save(tmp_path):
    def save(columns, writer="parquet", as_profile=False, monitor=DEFAULTS):
        path = tmp_path / f"side{len(list(tmp_path.iterdir()))}"
        path.write_bytes(WRITERS[writer](pa.table(columns)))
        if as_profile:
            path.write_bytes(count_files([str(path)], monitor, reader_for(monitor), paned=False).to_bytes())
        return str(path)

    return save


def differences(reference, current, monitor=DEFAULTS):
    report = driftmon.compare(*count_sides(reference, current, monitor), monitor).to_dict()
    changed = {name for name, column in report["columns"].items() if (column["js"] or 0) > 1e-9}
    return changed.union(*report["schema"].values())


@pytest.mark.parametrize("writer", SPELLING)
@pytest.mark.parametrize(("typed_as_profile", "as_profile"), [(False, False), (True, False), (False, True)])
def test_parquet_and_any_other_format_agree_either_way_round(save, writer, typed_as_profile, as_profile):
    columns = COMMON if as_profile else COMMON | VERBATIM
    if as_profile and "json" in writer:
        columns = {name: column for name, column in columns.items() if name != "price"}  # quoted numbers
    typed, other = save(columns, as_profile=typed_as_profile), save(columns, writer, as_profile)
    assert (differences(typed, other), differences(other, typed)) == (set(), set())


@pytest.mark.parametrize("writer", WRITERS)
def test_a_profile_agrees_with_the_file_it_was_saved_from(save, writer):
    columns = COMMON | VERBATIM
    assert differences(save(columns, writer, as_profile=True), save(columns, writer)) == set()


@pytest.mark.parametrize(("writer", "kind"), list(product(WRITERS, [None, "number", "category"])))
def test_times_and_durations_are_read_as_parquet_had_them(save, writer, kind):
    monitor = MonitorConfig(name="m", columns={"*": {"kind": kind}} if kind else {})
    before, after = count_sides(save(TEMPORAL), save(TEMPORAL, writer), monitor)
    expected = driftmon.Profile(monitor)
    expected.update(TEMPORAL)
    assert before == after == expected


def test_segments_by_day_keep_their_names(save):
    monitor = MonitorConfig(name="m", segments=["day"])
    _, after = count_sides(save(TEMPORAL), save(TEMPORAL, "pandas csv"), monitor)
    assert list(after.segments["day"]) == ["2024-03-01", "2024-03-02"]


def test_a_profile_guides_columns_that_are_set_to_be_categories(save):
    monitor = MonitorConfig(name="m", columns={"*": {"kind": "category"}})
    columns = {name: COMMON[name] for name in ("count", "paid", "empty", "spelled", "flag")} | VERBATIM
    reference = save(columns, as_profile=True, monitor=monitor)
    assert differences(reference, save(columns, "pandas csv"), monitor) == set()


@pytest.mark.parametrize("writer", ["parquet", "pandas csv", "polars json"])
@pytest.mark.parametrize("as_profile", [False, True])
def test_true_changes_still_show(save, writer, as_profile):
    changes = {
        "took": drawn([span * 1_000 for span in SPANS]),
        "waited": drawn(["soon", "late"]),
        "shipped": drawn(["soon", "late"]),
        "empty": drawn(["a", "b"]),
        "zip": drawn(["01234", "N/A"]),
        "flag": drawn(["true", "false"]),
    }
    assert differences(save(COMMON, as_profile=as_profile), save(COMMON | changes, writer)) == changes.keys()


def test_a_profile_stops_excusing_spellings_of_null_once_typed_rows_had_none():
    profile = driftmon.Profile()
    profile.update({"note": ["a", None]})
    first = reader()
    first.expect(profile.columns)
    for _ in range(10):
        first.read_batch(pa.record_batch({"note": ["a", None] * 50}))
    restarted = reader(json.loads(json.dumps(first.memory)))
    restarted.expect(profile.columns)
    assert values([restarted.read_batch(pa.record_batch({"note": ["N/A"]}))]) == {"note": ["N/A"]}


@pytest.mark.parametrize("form", ["label", "number"])
def test_a_profile_overrules_what_was_settled_before_it_became_the_reference(form):
    profile = driftmon.Profile()
    profile.update({"code": ["1", "N/A"]})
    using = reader({"columns": {"code": {"form": form, "origin": "typed", "real_values": []}}})
    using.expect(profile.columns)
    assert values(using.read_body(b"code\n1\nN/A\n", media.CSV)) == {"code": ["1", "N/A"]}


@pytest.mark.parametrize("as_profile", [False, True])
@pytest.mark.parametrize("wanted", ["a", ["a", "b"], ["a", None]])
def test_columns_that_a_reference_may_lack_are_not_new(save, as_profile, wanted):
    settings = {"name": "m", "segments": ["paid"]}
    columns = {name: COMMON[name] for name in ("amount", "paid")}
    reference = save(columns, as_profile=as_profile, monitor=MonitorConfig(**settings))
    current = save(columns | {"site": drawn(["a", "b"]), "at": TEMPORAL["day"], "new": COMMON["count"]})
    monitor = MonitorConfig(**settings, where={"site": wanted}, time_column="at")
    report = driftmon.compare(*count_sides(reference, current, monitor), monitor).to_dict()
    assert report["schema"] == {"added": ["new"], "removed": [], "retyped": []}
    assert report["columns"]["site"]["status"] != "drift"


def test_replay_reads_a_reference_file_as_saved_history_has_it(save, tmp_path, capsys):
    columns = {name: COMMON[name] for name in ("day", "flag", "spelled")} | VERBATIM
    settings = {"name": "m", "time_column": "day", "window": "1d", "where": {"site": ["a", "b"]}}
    monitor, history = MonitorConfig(**settings), tmp_path / "history.dmp"
    data = save(columns | {"site": drawn(["a", "b"])})
    history.write_bytes(count_files([data], monitor, reader_for(monitor), paned=True).to_bytes())
    reference = {"type": "file", "path": save(columns, "pandas csv")}
    (config := tmp_path / "config.yaml").write_text(
        json.dumps({"monitors": [settings | {"reference": reference}]})
    )
    replay(config, [str(history)], as_json=True)
    reports = list(map(json.loads, capsys.readouterr().out.splitlines()))
    assert [(report["alerts"], report["columns"]["flag"]["status"]) for report in reports] == [([], "ok")] * 2


@pytest.mark.parametrize("source", ["data", "saved profile", "stored state"])
@pytest.mark.parametrize(
    ("body", "media_type"),
    [(b"n,paid\n1,TRUE\n2,false\n", media.CSV), (b'{"paid": true}\n{"paid": false}\n', media.JSON)],
)
def test_true_and_false_take_the_letter_case_of_a_reference_that_has_them_as_text(source, body, media_type):
    using = reader()
    reference = using.read_batch(pa.record_batch({"paid": ["True", "False", None]})).batch
    if source == "saved profile":
        profile, using = Profile(), reader()
        profile.update(reference)
        using.expect(profile.columns)
    elif source == "stored state":
        using = reader(json.loads(json.dumps(using.memory)))
    assert values(using.read_body(body, media_type))["paid"] == ["True", "False"]
