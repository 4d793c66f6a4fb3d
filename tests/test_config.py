import subprocess
import sys
from pathlib import Path

import pytest

from driftmon.config import choose_monitor, load_config
from driftmon.errors import ConfigError
from driftmon.times import DAY, HOUR, MINUTE, format_duration, parse_duration
from tests.support.daemon import run_cli

EXAMPLES = sorted((Path(__file__).parent.parent / "config").glob("*.yaml"))


@pytest.fixture
def load(tmp_path):
    def load(text):
        file = tmp_path / "c.yaml"
        file.write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_config(file)

    return load


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda file: file.name)
def test_examples_load(example, monkeypatch):
    monkeypatch.setenv("DRIFTMON_TOKEN", "test-token")
    monkeypatch.setenv("KAFKA_PASSWORD", "test-password")
    assert load_config(example).monitors


def test_only_a_name_is_required(load, tmp_path):
    config = load("monitors: [{name: orders}]")
    (monitor,) = config.monitors
    assert (str(config.listen), config.state_dir) == ("127.0.0.1:17438", str(tmp_path / "state"))
    assert (monitor.window, monitor.pane, monitor.reference.type) == (HOUR, HOUR, "auto")
    assert [source.type for source in monitor.sources] == ["http"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", "1: monitors: is required"),
        ("monitors: []", "1: monitors: needs at least one monitor"),
        ("- a", "1: the file: should be keys with values"),
        ("monitors:\n- window: 1h", "2: monitors[0].name: is required"),
        ("monitors:\n- name: a\n  windw: 1h", "3: monitors[0].windw: unknown key; did you mean `window`?"),
        ("monitors:\n- name: a\n  window: 60", "3: monitors[0].window: '60' is not a duration"),
        ("monitors:\n- name: a\n  window: 1h\n  window: 2h", "4: monitors[0].window: is given twice"),
        ("monitors:\n- name: a/b", "2: monitors[0].name: is part of a URL"),
        ("monitors:\n- name: a\n  window:\xa01h\n  every: 1m", "a no-break space"),
        (
            "monitors:\n- name: a\n  sources: "
            "[{type: kafka, brokers: '127.0.0.1:1', topic: t, options: {x: 1}}]",
            "3: monitors[0].sources: ",
        ),
        ("monitors:\n- name: a\n- name: a", "the monitor 'a' is listed twice"),
        ("monitors:\n- name: a\n  segments: country", "3: monitors[0].segments: should be a list"),
        ("monitors:\n- name: a\n  reference: {type: slide}", "3: monitors[0].reference: `type` is 'slide'"),
        ("monitors:\n- name: a\n  reference: {type: first, spn: 1d}", "did you mean `span`?"),
        ("monitors:\n- name: a\n  reference: {type: file}", "monitors[0].reference.path: is required"),
        ("monitors:\n- name: a\n  columns: {x: {alert: {warnng: 1}}}", "did you mean `warning`?"),
        ("monitors:\n- name: a\n  labels: {team: '${NO_SUCH_NAME}'}", "has no variable NO_SUCH_NAME"),
        ("monitors:\n\t- name: a", "2: not valid YAML"),
        ("listen: 0.0.0.0:80\nmonitors: [{name: a}]", "token: is required to listen on 0.0.0.0:80"),
        ("listen: everywhere\nmonitors: [{name: a}]", "1: listen: 'everywhere' is not an address"),
        ("tls: {certificate: a, key: b}\nmonitors: [{name: a}]", "1: tls: "),
        ("a: " + "[" * 5_000, "nested too deeply"),
        ("a: &a [*a]", "nested too deeply"),
        (b"monitors: [{name: caf\xe9}]", "save it as UTF-8"),
    ],
)
def test_an_error_names_its_key_and_line(load, text, expected):
    with pytest.raises(ConfigError) as error:
        load(text)
    assert expected in str(error.value)


def test_check_reports_every_error_and_a_missing_reference(tmp_path):
    file = tmp_path / "c.yaml"
    file.write_text(
        "monitors:\n- name: a\n  window: soon\n  reference: {type: file, path: gone.csv}\nlistn: x\n"
    )
    for command in ("check", "run"):
        result = run_cli(command, file)
        window, reference, listen = result.stderr.splitlines()
        assert result.returncode == 2
        assert ":3: monitors[0].window" in window
        assert ":4: monitors[0].reference" in reference and str(tmp_path / "gone.csv") in reference
        assert ":5: listn" in listen


def test_values_are_taken_as_typed(load, monkeypatch):
    monkeypatch.setenv("TEAM", "a: {b}")
    text = """
monitors:
- &base
  name: 2024
  labels: {team: "${TEAM}", literal: "$${TEAM}", country: NO, zip: 01234}
  columns:
  alert: {warning: 2e-2, volume: off}
- {<<: *base, name: second}
"""
    first, second = load(text).monitors
    assert (first.name, first.alert.warning, first.alert.volume) == ("2024", 0.02, False)
    assert (
        first.labels
        == second.labels
        == {"team": "a: {b}", "literal": "${TEAM}", "country": "NO", "zip": "01234"}
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_loads(load, encoding):
    assert load("monitors:\r\n- name: a\r\n".encode(encoding)).monitors[0].name == "a"


@pytest.mark.parametrize("line", ["token: [hunter2]", "token: 'hunter2", "token: hunter2: x"])
def test_errors_show_no_secret(load, line):
    with pytest.raises(ConfigError) as error:
        load(f"{line}\nmonitors: [{{name: a}}]")
    assert "hunter2" not in str(error.value)


def test_a_command_must_choose_among_several_monitors(load, tmp_path):
    load("monitors: [{name: a}, {name: b}]")
    assert choose_monitor(tmp_path / "c.yaml", "b").name == "b"
    with pytest.raises(ConfigError, match="--monitor: a, b"):
        choose_monitor(tmp_path / "c.yaml", None)


@pytest.mark.parametrize(
    ("text", "length"), [("90m", 90 * MINUTE), ("1h 30m", 90 * MINUTE), ("1.5D", DAY * 1.5)]
)
def test_durations(text, length):
    assert parse_duration(text) == parse_duration(format_duration(int(length))) == length


@pytest.mark.parametrize("arguments", [["--help"], ["check", EXAMPLES[-1]]])
def test_help_and_check_load_no_kernel(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "driftmon", *arguments]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "typer" in imported and "numba" not in imported and "numpy" not in imported
