import threading
from contextlib import contextmanager

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.browser import Visit, chromium
from tests.support.daemon import Daemon, run_cli, wait_for

MARKUP = "<img src=x onerror=alert(1)> \"a\" & 'b' #?%"
PHONE = {"width": 360, "height": 740}


def orders(random, rows, shift=0.0):
    steady = {f"steady_{number:02}": random.normal(size=rows) for number in range(40)}
    return pa.table({MARKUP: random.normal(shift, size=rows), "x" * 200: random.normal(size=rows), **steady})


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@contextmanager
def feeding(daemon):
    stop = threading.Event()

    def feed():
        random = np.random.default_rng(1)
        while not stop.wait(0.25):
            daemon.post("orders", orders(random, 400, shift=2))

    feeder = threading.Thread(target=feed)
    feeder.start()
    try:
        yield
    finally:
        stop.set()
        feeder.join()


def drifting_daemon(folder, **settings):
    pq.write_table(orders(np.random.default_rng(0), 20_000), folder / "reference.parquet")
    monitor = {
        "name": "orders",
        "window": "2s",
        "lateness": "0s",
        "reference": {"type": "file", "path": "reference.parquet"},
        "alert": {"volume": False, "stalled_after": "never", "false_alarm_rate": 1e-9},
    }
    return Daemon(folder, monitor, **settings)


def alerting(daemon):
    return [alert["column"] for alert in daemon.monitor("orders")["alerts"]]


def test_from_the_front_page_to_a_drifted_column_which_is_accepted_and_then_not(browser, tmp_path):
    with drifting_daemon(tmp_path, token="sesame") as daemon:
        daemon.http.headers["Authorization"] = "Bearer sesame"
        visit = Visit(browser, http_credentials={"username": "anyone", "password": "sesame"})
        page = visit.page
        page.goto(daemon.url)
        page.get_by_text("No rows have arrived yet").wait_for()
        with feeding(daemon):
            page.get_by_text("1 of 42 columns drifted").wait_for()
            page.get_by_role("link", name="orders").click()
            page.locator(".columns").get_by_role("link", name=MARKUP, exact=True).click()
            page.get_by_role("heading", name="Distribution").wait_for()
            assert page.locator("h1").text_content() == MARKUP
            assert page.locator("img").count() == 0
            assert page.locator("svg.plot").count() == 2
            assert alerting(daemon) == [MARKUP]

            page.get_by_role("button", name="Accept as normal").press("Enter")
            undo = page.get_by_role("button", name="Undo accept")
            undo.wait_for()
            assert alerting(daemon) == []
            assert "accepted" in [event["kind"] for event in daemon.monitor("orders")["events"]]
            assert page.evaluate("document.activeElement.id") == "undo"

            undo.click()
            wait_for(lambda: alerting(daemon) == [MARKUP])
            page.get_by_role("button", name="Accept as normal").wait_for()
        page.close()
    assert visit.errors == []
    assert visit.requests_outside(daemon.url) == []


def test_refreshing_keeps_search_focus_and_scroll_and_tells_of_a_lost_daemon(browser, tmp_path):
    with drifting_daemon(tmp_path) as daemon:
        visit = Visit(browser, viewport=PHONE)
        page = visit.page
        with feeding(daemon):
            wait_for(lambda: alerting(daemon))
            page.goto(f"{daemon.url}/monitors/orders")
            shown = page.locator(".columns tbody tr:visible")
            assert shown.count() == 25
            page.get_by_role("button", name="Show all").click()
            assert shown.count() == 42
            assert not visit.overflows()

            page.keyboard.press("/")
            page.keyboard.type("STEADY_1")
            assert shown.count() == 10
            page.get_by_role("link", name="steady_17").focus()
            search_top = page.locator("input").bounding_box()["y"]
            figures = shown.all_text_contents()
            wait_for(lambda: shown.all_text_contents() != figures)

            assert shown.count() == 10
            assert page.locator("input").input_value() == "STEADY_1"
            assert page.evaluate("document.activeElement.textContent") == "steady_17"
            assert page.evaluate("scrollY") > 0
            assert page.locator("input").bounding_box()["y"] == pytest.approx(search_top, abs=45)
        assert visit.errors == []

        daemon.stop()
        page.get_by_text("The daemon cannot be reached").wait_for()
        assert shown.count() == 10
        daemon.start()
        page.locator("#unreachable").wait_for(state="hidden")
        page.close()


def test_a_compare_file_is_walked_with_no_server(browser, tmp_path):
    random = np.random.default_rng(2)
    pq.write_table(orders(random, 5_000), tmp_path / "before.parquet")
    pq.write_table(orders(random, 5_000, shift=2), tmp_path / "after.parquet")
    run_cli("compare", "before.parquet", "after.parquet", "--html", "report.html", cwd=tmp_path)
    address = (tmp_path / "report.html").as_uri()
    visit = Visit(browser, viewport=PHONE, color_scheme="dark")
    page = visit.page

    page.goto(address)
    assert page.locator("h1:visible").text_content() == "after.parquet against before.parquet"
    page.get_by_role("searchbox").fill("onerror")
    page.keyboard.press("Enter")
    page.get_by_role("heading", name="Distribution").wait_for()
    assert page.locator("h1:visible").text_content() == MARKUP
    assert page.get_by_role("button").count() == 0
    assert not visit.overflows()
    page.go_back()
    assert page.locator(".columns tbody tr:visible").count() == 1
    assert visit.errors == []
    assert visit.requests_outside(address) == []


def test_a_replay_file_shows_the_window_of_each_alert(browser, tmp_path):
    random = np.random.default_rng(3)
    days = np.repeat(np.arange(60), 300)
    rows = {
        "time": np.datetime64("2025-01-01T12:00:00") + days.astype("timedelta64[D]"),
        "early": random.normal(size=len(days)) + 5 * (days == 30),
        "late": random.normal(size=len(days)) + 5 * np.isin(days, (44, 45, 46)),
    }
    pq.write_table(pa.table(rows), tmp_path / "history.parquet")
    (tmp_path / "config.yaml").write_text(
        "monitors: [{name: days, time_column: time, window: 1d, reference: {type: sliding, span: 14d}}]"
    )
    result = run_cli("replay", "config.yaml", "history.parquet", "--html", "replay.html", cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    visit = Visit(browser)
    page = visit.page
    page.goto((tmp_path / "replay.html").as_uri())
    page.get_by_text("2 alerts would have fired").wait_for()

    for column, day, outcome in (("early", "2025-01-31", "1 day"), ("late", "2025-02-14", "3 days")):
        entry = page.locator(".events li:visible", has_text=day)
        assert f"resolved after {outcome}" in entry.text_content()
        entry.get_by_role("link", name=column).click()
        assert page.locator(".view:visible .title").first.inner_text().split()[:2] == [column, "critical"]
        page.get_by_role("link", name=day).click()
        assert page.locator("h1:visible").text_content() == day
        assert page.locator(".lede:visible").text_content() == "1 of 2 columns drifted."
        page.get_by_role("link", name="driftmon").click()
    assert visit.errors == []
