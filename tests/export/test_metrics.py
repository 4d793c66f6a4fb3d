import gzip
import math
from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from prometheus_client.parser import text_string_to_metric_families
from scipy.spatial.distance import jensenshannon
from scipy.stats import entropy

import driftmon
from driftmon import limits
from driftmon.drift.check import Check, Subject
from driftmon.export import metrics
from driftmon.export.metrics import Exporter
from driftmon.export.status import DaemonStatus, MonitorStatus, SourceStatus
from driftmon.monitor.snapshot import Alert, Snapshot
from driftmon.times import SECOND
from tests.deploy.orders import SCORING, orders


def scored(reference, current, scoring=None):
    report = driftmon.compare(reference, current, scoring)
    return Snapshot("orders", report=report.to_dict(), checks=report.checks)


@pytest.fixture(scope="module")
def snapshot():
    return scored(orders(0), orders(1, faulty=True), SCORING)


def status_of(*monitors):
    monitors = [each if isinstance(each, MonitorStatus) else MonitorStatus(each) for each in monitors]
    return DaemonStatus({monitor.snapshot.name: monitor for monitor in monitors})


class Scrape:
    def __init__(self, *monitors):
        self.text = Exporter(lambda: status_of(*monitors)).render(None)[0].decode()
        self.samples = [
            sample for family in text_string_to_metric_families(self.text) for sample in family.samples
        ]

    def value(self, name, **labels):
        """The value of the series of `orders` with exactly these labels, or None."""
        wanted = (f"driftmon_{name}", {"monitor": "orders", **labels})
        found = [sample.value for sample in self.samples if (sample.name, sample.labels) == wanted]
        assert len(found) <= 1
        return found[0] if found else None

    def firing(self, **labels):
        return [
            self.value("alert_firing", severity=severity, **labels) for severity in ("warning", "critical")
        ]


def alert(subject, state="firing", severity="warning"):
    return Alert(subject, state, severity, since=1_700_000_000 * SECOND, summary="")


def test_a_columns_figures_agree_with_scipy():
    reference, current = [500, 300, 200], [200, 300, 500]
    tables = [pa.table({"size": np.repeat(["s", "m", "l"], counts)}) for counts in (reference, current)]
    scrape = Scrape(scored(*tables))
    expected = {
        "js_divergence": jensenshannon(reference, current, base=2) ** 2,
        "kl_divergence": entropy(current, reference, base=2),
        "entropy": entropy(current, base=2),
        "reference_entropy": entropy(reference, base=2),
        "cross_entropy": entropy(current, base=2) + entropy(current, reference, base=2),
        "null_ratio": 0,
    }
    assert {name: scrape.value(name, column="size") for name in expected} == pytest.approx(expected)
    assert scrape.value("columns", status="drift") == 1


def test_each_series_has_only_the_labels_that_apply(snapshot):
    scrape = Scrape(snapshot)
    android = {"segment_by": "platform", "segment": "android"}
    pair = {"column": "country", "paired_with": "currency"}
    assert scrape.value("js_divergence", column="amount", **android) > 0.9
    assert scrape.value("cause_ratio", column="amount", **android) > 0.9
    assert scrape.value("mutual_information", **pair) == pytest.approx(math.log2(3), abs=0.01)
    assert scrape.value("threshold", measure="relation", severity="warning", **pair) > 0
    assert scrape.value("percentile", column="discount", percentile="50") == pytest.approx(6, abs=0.2)
    assert scrape.value("model_loss") == snapshot.report["model"]["loss"]
    assert all(all(sample.labels.values()) for sample in scrape.samples)


def test_no_series_or_header_is_written_twice(snapshot):
    lines = Scrape(snapshot, replace(snapshot, name="copy")).text.splitlines()
    keys = [line if line.startswith("#") else line.rpartition(" ")[0] for line in lines]
    assert len(keys) == len(set(keys))


def test_an_unknown_figure_has_no_series():
    table = pa.table({"empty": pa.nulls(500, pa.float64()), "endless": [1.0, math.inf] * 250})
    scrape = Scrape(scored(table, table))
    assert scrape.value("null_ratio", column="empty") == 1
    assert scrape.value("mean", column="empty") is None
    assert scrape.value("last_evaluation_timestamp_seconds") is None
    assert all(math.isfinite(sample.value) for sample in scrape.samples)


@pytest.mark.parametrize(
    ("state", "severity", "firing", "pending", "since"),
    [
        ("pending", "critical", [0, 0], 1, None),
        ("firing", "warning", [1, 0], None, 1_700_000_000),
        ("firing", "critical", [1, 1], None, 1_700_000_000),
    ],
)
def test_an_alerts_state(snapshot, state, severity, firing, pending, since):
    scrape = Scrape(replace(snapshot, alerts=[alert(Subject("js", "amount"), state, severity)]))
    labels = {"measure": "js", "column": "amount"}
    assert scrape.firing(**labels) == firing
    assert scrape.value("alert_pending", **labels) == pending
    assert scrape.value("alert_start_timestamp_seconds", **labels) == since
    assert scrape.firing(measure="js", column="country") == [0, 0]


def test_an_alert_stays_while_its_window_cannot_be_scored():
    unscored = scored(orders(0), orders(1, rows=2))
    scrape = Scrape(replace(unscored, alerts=[alert(Subject("js", "amount"))]))
    assert unscored.report["columns"]["amount"]["status"] == "too_few_rows"
    assert scrape.firing(measure="js", column="amount") == [1, 0]
    assert scrape.firing(measure="js", column="discount") == [0, 0]


def test_a_monitors_labels_are_on_all_its_series(snapshot):
    scrape = Scrape(MonitorStatus(snapshot, {"team": "payments"}, [SourceStatus("files")]), Snapshot("other"))
    teams = {(sample.labels.get("monitor"), sample.labels.get("team")) for sample in scrape.samples}
    assert teams == {("orders", "payments"), ("other", None), (None, None)}


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.text(st.sampled_from('a"\\n\n{},=# \té大') | st.characters(codec="utf-8"), min_size=1))
def test_any_column_name_arrives_unchanged(name):
    scrape = Scrape(Snapshot("orders", checks=[Check(Subject("js", name), 0, warning=0.5)]))
    assert scrape.value("threshold", measure="js", column=name, severity="warning") == 0.5


def test_a_file_name_that_is_not_utf8_does_not_cost_the_scrape():
    reference = {"type": "file", "path": "caf\udce9.csv", "digest": "ab"}
    scrape = Scrape(Snapshot("orders", reference=reference))
    assert scrape.value("reference_info", reference="file", path="caf\\udce9.csv", digest="ab") == 1


def test_the_limit_drops_detail_first_and_counts_it(snapshot, monkeypatch):
    in_segment = Subject("js", "amount", segment_by="platform", segment="android")
    snapshot = replace(snapshot, alerts=[alert(in_segment)])
    whole = Scrape(snapshot)
    assert whole.value("dropped_series") == 0
    for limit, keeps_columns in [(400, True), (0, False)]:
        monkeypatch.setattr(limits, "SERIES", limit)
        scrape = Scrape(snapshot)
        assert scrape.value("dropped_series") == len(whole.samples) - len(scrape.samples) > 0
        assert (scrape.value("js_divergence", column="country") is not None) == keeps_columns
        assert (
            scrape.value("segment_divergence", column="amount", segment_by="platform", segment="ios") is None
        )
        assert scrape.firing(measure="js", column="amount", segment_by="platform", segment="android") == [
            1,
            0,
        ]


def test_scores_are_encoded_once_an_evaluation_and_never_by_a_scrape(snapshot, monkeypatch):
    encoded, score_series = [], metrics.score_series
    monkeypatch.setattr(metrics, "score_series", lambda each: encoded.append(each) or score_series(each))
    published = snapshot
    exporter = Exporter(lambda: status_of(published))
    exporter.prepare(MonitorStatus(snapshot))
    published = replace(snapshot, rows=7)
    assert b'driftmon_rows_total{monitor="orders"} 7' in exporter.render(None)[0]

    upcoming = replace(snapshot, alerts=[alert(Subject("js", "amount"))])
    exporter.prepare(MonitorStatus(upcoming))
    assert b"driftmon_alert_start" not in exporter.render(None)[0]
    published = upcoming
    assert b"driftmon_alert_start" in exporter.render(None)[0]
    assert encoded == [snapshot, upcoming]


def test_a_compressed_scrape_is_the_plain_one(snapshot):
    published = snapshot
    exporter = Exporter(lambda: status_of(published))
    for published in (snapshot, replace(snapshot, rows=7), Snapshot("orders")):  # noqa: B007
        body, headers = exporter.render("deflate, gzip")
        assert headers["Content-Encoding"] == "gzip"
        assert gzip.decompress(body) == exporter.render("identity")[0]


def test_names_that_could_be_mistaken_for_each_other_make_no_duplicate_series():
    table = pa.table(
        {"shop": ["", None, "(missing)", "(other)"] * 200, "": [1, 2] * 400, "size": [3, 4] * 400}
    )
    scoring = {"segments": ["shop"], "pairs": [["shop", "size"], ["size", "shop"]]}
    samples = Scrape(scored(table, table, scoring)).samples
    series = Counter((sample.name, *sorted(sample.labels.items())) for sample in samples)
    assert [each for each, times in series.items() if times > 1] == []
    assert sum(sample.value for sample in samples if sample.name == "driftmon_segment_rows") == 800


def test_rows_that_lost_their_date_or_columns_show_as_rejected():
    scrape = Scrape(Snapshot("orders", future_rows=3, crowded_rows=5))
    reasons = ("future_time", "too_many_columns")
    assert [scrape.value("rejected_total", reason=reason) for reason in reasons] == [3, 5]
