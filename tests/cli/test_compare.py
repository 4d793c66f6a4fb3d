import json
import os
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import typer
from rich.cells import cell_len
from scipy.spatial.distance import jensenshannon
from typer.testing import CliRunner

from driftmon.cli import demo_stream
from driftmon.cli.compare import compare
from driftmon.errors import InputError
from tests.support.daemon import run_cli

RANDOM = np.random.default_rng(0)
NORMAL = {"x": RANDOM.normal(size=20_000)}
CURRENTS = {
    "same": {"x": RANDOM.normal(size=20_000)},
    "warning": {"x": RANDOM.normal(0.37, size=20_000)},
    "critical": {"x": RANDOM.normal(2, size=20_000)},
    "added": {"x": RANDOM.normal(size=20_000), "y": np.ones(20_000)},
    "tiny": {"x": [0.5]},
}


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    app = typer.Typer()
    app.command()(compare)

    def run(reference, current, *options):
        pq.write_table(pa.table(reference), "before.parquet")
        pq.write_table(pa.table(current), "after.parquet")
        arguments = ["before.parquet", "after.parquet", *options]
        return CliRunner().invoke(app, arguments, env={"COLUMNS": "80"}, catch_exceptions=False)

    return run


@pytest.mark.parametrize(
    ("options", "failing"),
    [
        ([], {"warning", "critical", "added", "tiny"}),
        (["--fail-on", "drift"], {"warning", "critical", "tiny"}),
        (["--fail-on", "critical"], {"critical", "tiny"}),
        (["--fail-on", "schema"], {"added"}),
        (["--fail-on", "never"], set()),
    ],
)
def test_exit_statuses(run, options, failing):
    statuses = {name: run(NORMAL, current, *options).exit_code for name, current in CURRENTS.items()}
    assert statuses == {name: int(name in failing) for name in CURRENTS}


def test_misspelt_columns_of_pairs_and_the_model_are_named(run, tmp_path):
    (tmp_path / "c.yaml").write_text(
        "monitors: [{name: a, pairs: [[x, curency]], model: {prediction: p, label: lable}}]"
    )
    data = {"x": [1, 2] * 50, "currency": ["EUR", "USD"] * 50, "p": [0.2, 0.7] * 50, "label": [0, 1] * 50}
    assert run(data, data, "--config", "c.yaml").stderr.splitlines() == [
        f"The configuration names {name!r}, which neither side has." for name in ("curency", "lable")
    ]


def test_json_holds_the_textbook_figure(run):
    result = run({"c": ["a"] * 500 + ["b"] * 500}, {"c": ["a"] * 900 + ["b"] * 100}, "--json")
    column = json.loads(result.stdout)["columns"]["c"]
    assert column["js"] == pytest.approx(jensenshannon([5, 5], [9, 1], base=2) ** 2)
    assert (column["status"], result.exit_code) == ("drift", 1)


def test_hundreds_of_awkward_names_fit_80_characters_with_the_drifted_first(run):
    awkward = ["long_" * 40 + "end", "金額" * 30, "[bold]x[/bold] :smile:", "\x1b]0;title\x07\nforged"]
    names = [f"steady_{number}" for number in range(300)] + awkward
    random = np.random.default_rng(1)
    reference = {name: random.normal(size=1_000) for name in names}
    current = {name: random.normal(3 * (name in awkward), size=1_000) for name in names}
    output = run(reference, current).stdout
    lines = output.splitlines()
    assert max(map(cell_len, lines)) <= 80
    assert len(lines) < 80
    assert all(line.isprintable() and line == line.rstrip() for line in lines)
    first = next(number for number, line in enumerate(lines) if line.startswith("column")) + 1
    assert [" critical " in line for line in lines[first : first + 5]] == [True] * 4 + [False]
    assert "[bold]x[/bold] :smile:" in output
    assert "long_end  critical" in output
    assert lines[-1] == "4 of 304 columns drifted."


def test_a_configuration_brings_causes_pairs_and_the_model(run, tmp_path):
    (tmp_path / "config.yaml").write_text(json.dumps({"monitors": demo_stream.MONITORS}))
    random = np.random.default_rng(2)
    reference = demo_stream.checkout(random, 20_000)
    current = demo_stream.checkout(random, 8_000, demo_stream.INCIDENTS[0]).drop_columns("items")
    output = run(reference, current, "--config", "config.yaml", "--monitor", "checkout").stdout
    for words in ("What changed", "Cause:", "android", "Removed: items", "country with currency", "baseline"):
        assert words in output


def test_a_configured_limit_fails_the_comparison(run, tmp_path):
    (tmp_path / "config.yaml").write_text("monitors: [{name: m, alert: {null_ratio: 0.001}}]")
    current = {"x": np.where(np.arange(20_000) < 100, np.nan, NORMAL["x"])}
    assert run(NORMAL, current).exit_code == 0
    result = run(NORMAL, current, "--config", "config.yaml")
    assert result.exit_code == 1
    assert "x (missing values)" in result.stdout


def test_what_was_not_judged_has_its_reason(run):
    table = NORMAL | {"when": pa.array(np.arange(20_000), pa.timestamp("s"))}
    reason = json.loads(run(table, table, "--json").stdout)["columns"]["when"]["reason"]
    assert reason[1:] in " ".join(run(table, table).stdout.split())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["data.csv", "absent.csv"], "absent.csv"),
        (["data.csv", "data.csv", "--html", "no/report.html"], "cannot write no/report.html"),
        (["data.csv", "data.csv", "--fail-on", "whim"], "whim"),
    ],
)
def test_bad_input_exits_with_2_and_names_the_cause(tmp_path, arguments, cause):
    (tmp_path / "data.csv").write_text("x\n1\n2\n")
    result = run_cli("compare", *arguments, cwd=tmp_path)
    assert (result.returncode, result.stdout) == (2, "")
    assert cause in result.stderr
    assert "Traceback" not in result.stderr


def test_a_name_that_the_terminal_cannot_encode_is_spelled_out(tmp_path):
    pq.write_table(pa.table({"金": NORMAL["x"]}), tmp_path / "data.parquet")
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    result = run_cli("compare", "data.parquet", "data.parquet", cwd=tmp_path, env=environment)
    assert (result.returncode, result.stderr) == (0, "")
    assert r"\u91d1" in result.stdout


def test_a_run_imports_nothing_that_it_does_not_need(tmp_path):
    pq.write_table(pa.table(NORMAL), tmp_path / "data.parquet")
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    result = run_cli("compare", "data.parquet", "data.parquet", cwd=tmp_path, env=environment)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert result.returncode == 0
    assert "numpy" in imported
    assert not imported & {"jinja2", "starlette", "uvicorn", "apscheduler", "scipy.stats", "pyarrow.dataset"}


def test_html_never_replaces_data(run, tmp_path):
    (tmp_path / "day.csv").write_text("x\n1\n")
    with pytest.raises(InputError, match="not overwritten"):
        run(NORMAL, NORMAL, "--html", "day.csv")
    assert (tmp_path / "day.csv").read_text() == "x\n1\n"
    assert [run(NORMAL, NORMAL, "--html", "report").exit_code for _ in range(2)] == [0, 0]


@pytest.mark.parametrize(("options", "current", "status"), [([], "a", 0), (["--json"], "a", 0), ([], "b", 1)])
def test_a_closed_pipe_leaves_the_verdict_as_it_is(tmp_path, options, current, status):
    for name in "ab":
        (tmp_path / name).write_text("x,y\n" + f"{name},1\n" * 50)
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "driftmon", "compare", "a", current, *options]
    result = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE, cwd=tmp_path)
    os.close(writing)
    assert (result.returncode, result.stderr) == (status, b"")


def test_a_misspelt_column_in_the_configuration_is_pointed_out(run, tmp_path):
    columns = "{zpi: {kind: category}, gone: {ignore: true}, 'a*': {kind: text}, user: {alert: {kl: 1}}}"
    (tmp_path / "c.yaml").write_text(f"monitors: [{{name: m, segments: [contry], columns: {columns}}}]")
    table = {"country": ["DE"] * 50, "user": [{"plan": "free"}] * 50}
    warnings = run(table, table, "--config", "c.yaml").stderr.splitlines()
    assert [line.split("'")[1] for line in warnings] == ["contry", "zpi"]


def test_a_rare_field_that_one_side_lacks_is_shown_as_no_alert(run):
    result = run({"x": [1] * 500, "rare": [1] + [None] * 499}, {"x": [1] * 500})
    assert result.exit_code == 0
    assert "Removed, with no alert: rare" in result.stdout


def test_a_column_that_tells_nothing_of_the_label_is_not_called_telling(run, tmp_path):
    (tmp_path / "c.yaml").write_text("monitors: [{name: m, model: {prediction: p, label: y}}]")
    chances, draws = np.random.default_rng(1).random((2, 20_000))
    table = NORMAL | {"p": chances, "y": draws < chances}
    assert "Most telling of the label: p\n" in run(table, table, "--config", "c.yaml").stdout
