import asyncio
import re
from dataclasses import replace
from html import unescape
from urllib.parse import urljoin

import httpx
import numpy as np
import pyarrow as pa
import pytest
from starlette.applications import Starlette
from starlette.routing import Mount

import driftmon
from driftmon.export.status import DaemonStatus, MonitorStatus, SourceStatus
from driftmon.monitor.snapshot import Alert, Event, Score, Snapshot
from driftmon.times import HOUR
from driftmon.web.pages.routes import routes
from driftmon.web.pages.standalone import render_file

HOSTILE = '</title></script><b id="x">{{ 7 * 7 }}\'\n'
START = 1_750_000_000 * 10**6 // HOUR * HOUR


def snapshot_of(reference, current, settings=None):
    scored = replace(
        driftmon.compare(reference, current, settings), window_start=START, window_end=START + HOUR
    )
    alerts = [
        Alert(check.subject, "firing", check.severity, START + HOUR, scored.summary(check.subject))
        for check in scored.checks
        if check.severity
    ]
    report = scored.to_dict()
    return Snapshot(
        "orders",
        rows=current.num_rows,
        report=report,
        alerts=alerts,
        events=[
            Event(alert.since, "firing", alert.subject, alert.summary, alert.severity) for alert in alerts
        ],
        history={
            name: [Score(START + hour * HOUR, 0.001, 0.01) for hour in (0, 1)] for name in report["columns"]
        },
    )


def site_of(*monitors, prefix="", **daemon):
    status = DaemonStatus({monitor.snapshot.name: monitor for monitor in monitors}, **daemon)
    app = Starlette(routes=[Mount(prefix, routes=routes(lambda: status))])
    client = httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://testserver")
    return lambda address: asyncio.run(client.get(address))


def crawl(get, start):
    pages, waiting = {}, [urljoin("http://testserver", start)]
    while waiting:
        address = waiting.pop()
        if address not in pages:
            response = get(address)
            assert response.status_code == 200, address
            pages[address] = response.text
            waiting += [
                urljoin(address, unescape(link)) for link in re.findall('<a [^>]*href="(.*?)"', response.text)
            ]
    return pages


def awkward_table(random, drifted):
    rows = 3_000
    group = random.choice([HOSTILE, "plain"], rows)
    values = random.normal(size=rows) + 3 * drifted * (group == HOSTILE)
    columns = {
        HOSTILE: values,
        "group": group,
        "echo": random.permutation(group) if drifted else group,
        "label": random.random(rows) < 0.3,
        "chance": np.full(rows, 0.9 if drifted else 0.3),
        "constant": np.ones(rows),
        "nulls": pa.nulls(rows, pa.float64()),
        "infinite": np.where(values > 1, np.inf, values * 1e300),
        "id": [f"{drifted}-{row}" for row in range(rows)],
        "many": random.zipf(1.5, rows).astype(str),
        "swapped": [HOSTILE if drifted else "a"] * rows,
        "note": ["all is broken" if drifted else "all is well"] * rows,
        "when": pa.array(np.arange(rows), pa.timestamp("s")),
        "retyped": group if drifted else values,
        "added" if drifted else "removed": values,
    }
    return pa.table(columns)


@pytest.fixture(scope="module")
def awkward():
    random = np.random.default_rng(0)
    settings = {
        "segments": ["group"],
        "pairs": [["group", "echo"]],
        "columns": {"note": {"kind": "text"}},
        "model": {"prediction": "chance", "label": "label"},
    }
    return snapshot_of(awkward_table(random, False), awkward_table(random, True), settings)


def test_every_link_leads_to_a_page_behind_a_prefix_and_names_stay_text(awkward):
    monitor = MonitorStatus(awkward, {"team": HOSTILE}, [SourceStatus(HOSTILE, HOSTILE)], error=HOSTILE)
    pages = crawl(site_of(monitor, prefix="/tools/drift"), "/tools/drift/")
    assert len(pages) == 2 + len(awkward.report["columns"])
    for page in [*pages.values(), render_file(awkward, HOSTILE, [awkward.report])]:
        assert '<b id="x">' not in page
        assert page.count("</script>") == 1
        assert not re.search(r"\b(None|nan)\b", page.partition("<main>")[2].partition("</main>")[0])


def test_a_monitor_shows_its_causes_pairs_model_schema_and_reasons(awkward):
    page = unescape(site_of(MonitorStatus(awkward))("/monitors/orders").text)
    report = awkward.report
    assert report["columns"][HOSTILE]["summary"][1:] in page
    assert f"<b>Cause</b> group = {HOSTILE}" in page
    assert report["pairs"][0]["summary"][1:] in page
    assert f"{report['model']['loss']:.3f}" in page
    assert report["columns"]["when"]["reason"][1:] in page
    assert all(word in page for word in ("Added", "Removed", "Changed kind"))


def test_the_front_page_puts_trouble_first_and_names_it(awkward):
    quiet = MonitorStatus(Snapshot("quiet"))
    broken = MonitorStatus(Snapshot("broken"), sources=[SourceStatus("files:in", "cannot read \udcff.csv")])
    page = site_of(quiet, broken, MonitorStatus(awkward), store_ok=False, reload_ok=False)("/").text
    assert re.findall('<h2><a class="name" href="monitors/(.*?)"', page) == ["orders", "broken", "quiet"]
    assert all(words in page for words in ("cannot read ?.csv", "cannot write its state", "was refused"))


def test_rows_that_were_late_or_lost_are_shown():
    monitor = MonitorStatus(
        Snapshot("m", rows=9, late_rows=2, future_rows=3), rejected={"no_time": 4, "bad_file": 0}
    )
    page = site_of(monitor)("/monitors/m").text
    assert all(words in page for words in ("2 rows came late", "kept: 3 rows", "4 (no time)"))
    assert "bad file" not in page


def test_empty_states_say_what_to_do():
    assert "driftmon init" in site_of()("/").text
    assert "api/v1/monitors/new/rows" in site_of(MonitorStatus(Snapshot("new")))("/monitors/new").text


def test_an_unknown_monitor_or_column_is_named(awkward):
    get = site_of(MonitorStatus(awkward))
    assert get("/monitors/other").status_code == 404
    assert "has no column named" in get("/monitors/orders?column=other").text
    assert "has no column named" not in get("/monitors/orders?column=").text


def test_the_policy_allows_nothing_from_outside_and_no_framing():
    policy = site_of()("/").headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert "frame-ancestors 'none'" in policy
    assert not re.search(r"unsafe|http|\*", re.sub("'sha256-.*?'", "", policy))


def test_a_thousand_columns_make_a_page_and_a_file_of_sensible_size():
    random = np.random.default_rng(1)
    reference, current = (
        pa.table({f"c{n}": random.normal(size=500) for n in range(1_000)}) for _ in range(2)
    )
    snapshot = snapshot_of(reference, current)
    page = site_of(MonitorStatus(snapshot))("/monitors/orders").text
    assert page.count("?column=") >= 1_000
    assert len(page) < 600_000
    assert len(render_file(snapshot, "wide")) < 5_000_000
