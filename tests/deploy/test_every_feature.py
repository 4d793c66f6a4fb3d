"""The scrape, its documentation and the dashboards, against a daemon with every feature on."""

import json
import re
import signal

import pytest
from prometheus_client.parser import text_string_to_metric_families

from deploy.grafana.build import FOLDER, dashboards
from driftmon.export.catalogue import HELP
from driftmon.export.labels import OWN_LABELS
from tests.deploy.orders import ODD_NAMES, SCORING, Windows, hourly_monitor, orders
from tests.support.daemon import Daemon, wait_for
from tests.support.prometheus import DEPLOY, prometheus, run_tool

BOARDS = {file.stem: json.loads(file.read_text()) for file in FOLDER.glob("*.json")}


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    folder = tmp_path_factory.mktemp("every-feature")
    (folder / "incoming").mkdir()
    slow_to_fire = {"columns": SCORING["columns"] | {"discount": {"alert": {"for": "6h"}}}}
    monitors = [
        hourly_monitor(
            folder, "orders", orders(0, 9_000), labels={"team": "payments"}, **SCORING | slow_to_fire
        ),
        {"name": "files.v2", "sources": [{"type": "files", "path": "incoming/*.csv"}]},
    ]
    with Daemon(folder, *monitors) as daemon:
        windows = Windows(daemon, "orders")
        windows.send(orders(1))
        windows.send(orders(2, faulty=True))
        with prometheus(folder, daemon.port) as server:
            wait_for(lambda: server.query("count_over_time(driftmon_build_info[1m]) > 2"))
            yield daemon, server


def test_the_scrape_passes_promtool(running):
    daemon, _ = running
    assert run_tool("promtool", "check", "metrics", input=daemon.http.get("/metrics").text) == ""


def test_the_docs_list_every_metric_with_its_labels(running):
    daemon, _ = running
    scraped = {}
    for family in text_string_to_metric_families(daemon.http.get("/metrics").text):
        for sample in family.samples:
            scraped.setdefault(sample.name, set()).update(sample.labels.keys() - {"team"})
    page = (DEPLOY.parent / "docs" / "metrics.md").read_text()
    rows = dict(re.findall(r"^\| `((?:driftmon|process)_\w+)` \|([^|]*)\|", page, re.MULTILINE))
    assert rows.keys() == scraped.keys()
    assert {name for name in scraped if name.startswith("driftmon_")} == {f"driftmon_{name}" for name in HELP}
    shorthand = {"check": "measure column paired_with segment_by segment", "segment": "segment_by segment"}
    for name, labels in scraped.items():
        listed = re.sub(r"\*(\w+)\*", lambda found: shorthand[found[1]], rows[name])
        assert labels - {"monitor"} <= set(re.findall(r"\w+", listed)), name
        assert "monitor" not in labels or labels <= OWN_LABELS, "a monitor's own labels could clash with it"


def test_odd_column_names_reach_prometheus_unchanged(running):
    _, server = running
    assert set(ODD_NAMES) <= {labels["column"] for labels, _ in server.query("driftmon_js_divergence")}


def test_the_committed_dashboards_are_up_to_date():
    committed = {file: file.read_text() for file in FOLDER.glob("*.json")}
    assert committed == dashboards(), "run python -m deploy.grafana.build"


@pytest.mark.parametrize("name", BOARDS)
def test_panels_fill_the_grid_without_overlap(name):
    boxes = [panel["gridPos"] for panel in BOARDS[name]["panels"]]
    cells = [(box["x"] + x, box["y"] + y) for box in boxes for x in range(box["w"]) for y in range(box["h"])]
    height = max(y for _, y in cells) + 1
    assert sorted(cells) == [(x, y) for x in range(24) for y in range(height)]


def interpolate(query, values):
    """Fill in variables as Grafana does. Its `regex` format puts a backslash before these characters."""

    def escaped(found):
        return re.sub(r"[\\^$*+?.()|[\]{}/]", r"\\\g<0>", values[found[1]])

    query = query.replace("$__rate_interval", "1m").replace("$__range", "1m")
    return re.sub(r"\$\{(\w+):regex\}", escaped, query)


def selections(server, board):
    """Every choice of the dashboard's variables, each one's options coming from its own query."""
    chosen = [{}]
    for variable in board["templating"]["list"][1:]:
        selector, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
        chosen = [
            values | {variable["name"]: option}
            for values in chosen
            for option in server.ask(f"label/{label}/values", **{"match[]": interpolate(selector, values)})
        ]
    return chosen


def run_target(server, target, values):
    query = interpolate(target["expr"], values)
    return server.query(query) if target["instant"] else server.query_range(query, seconds=60)


@pytest.mark.parametrize("name", BOARDS)
def test_every_query_of_a_dashboard_returns_data(running, name):
    _, server = running
    choices = selections(server, BOARDS[name])
    targets = [
        (panel["title"], target) for panel in BOARDS[name]["panels"] for target in panel.get("targets", [])
    ]
    # No one column has them all: percentiles are for numbers, and unseen values for categories.
    empty = [
        (title, target["expr"])
        for title, target in targets
        if not any(run_target(server, target, values) for values in choices)
    ]
    assert targets and not empty


@pytest.mark.parametrize("column", ODD_NAMES)
def test_an_odd_name_selects_its_own_column(running, column):
    daemon, server = running
    values = {"monitor": "orders", "column": column}
    assert values in selections(server, BOARDS["column"])
    (panel,) = (panel for panel in BOARDS["column"]["panels"] if panel["title"] == "JS, bits")
    ((_, js),) = run_target(server, panel["targets"][0], values)
    assert js == daemon.monitor("orders")["report"]["columns"][column]["js"]


def test_a_removed_monitor_column_and_segment_leave_the_scrape(tmp_path):
    kept = hourly_monitor(tmp_path, "orders", orders(0), segments=["platform"])
    with Daemon(tmp_path, kept, {"name": "other"}) as daemon:
        windows = Windows(daemon, "orders")
        windows.send(orders(1))
        removed = ['monitor="other"', 'column="discount"', 'segment_by="platform"']
        assert all(label in daemon.http.get("/metrics").text for label in removed)

        daemon.configure(kept | {"segments": [], "columns": {"discount": {"ignore": True}}})
        daemon.process.send_signal(signal.SIGHUP)
        wait_for(lambda: daemon.metric("driftmon_rows_total", monitor="other") is None)
        windows.send(orders(2))
        scrape = daemon.http.get("/metrics").text
        assert 'column="amount"' in scrape
        assert [label for label in removed if label in scrape] == []
