"""The series that change only with a monitor's report, checks or alerts."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import islice
from typing import Any, get_args

from driftmon import limits
from driftmon.drift.check import Check, Subject
from driftmon.drift.report import ReportDict, Status
from driftmon.export.encoding import Labels, Series, known
from driftmon.monitor.snapshot import Alert, Snapshot
from driftmon.times import SECOND


def _names(*same: str, **renamed: str) -> dict[str, str]:
    return {key: key for key in same} | renamed


# The metric for each key of a part of the report.
_MAIN = _names(
    "entropy", "reference_entropy", "cross_entropy", "null_ratio", js="js_divergence", kl="kl_divergence"
)
_DETAIL = _names(
    "reference_null_ratio",
    "unseen_ratio",
    "out_of_range_ratio",
    "mean",
    "reference_mean",
    "differential_entropy",
    "normalised_entropy",
    "label_information",
)
_PERCENTILES = {"quantiles": "percentile", "reference_quantiles": "reference_percentile"}
_PAIR = _names(
    "mutual_information",
    "reference_mutual_information",
    "joint_entropy",
    "conditional_entropy",
    relation="relation_divergence",
)
_CAUSE = {
    "information_gain": "cause_information_gain",
    "within": "cause_within_divergence",
    "mix": "cause_mix_divergence",
}
_MODEL = {key: f"model_{key}" for key in ("loss", "reference_loss", "label_entropy", "labelled_ratio")}

_MEASURES_WITHOUT_METRIC = {"entropy_change", "volume"}


def score_series(snapshot: Snapshot) -> Iterator[Series]:
    """All alerts, then as much else as `limits.SERIES` leaves room for, the finest detail last."""
    essential = list(known([*_alerts(snapshot.alerts), *_window(snapshot.report)]))
    optional = known(_by_importance(snapshot))
    yield from essential
    yield from islice(optional, max(limits.SERIES - len(essential), 0))
    yield "dropped_series", {}, sum(1 for _ in optional)


def _by_importance(snapshot: Snapshot) -> Iterator[Series]:
    report = snapshot.report
    alerting = {alert.subject for alert in snapshot.alerts}
    whole = [check for check in snapshot.checks if not check.subject.segment_by]
    if report:
        yield from _model_and_pairs(report)
        yield from _columns(report)
    yield from _thresholds(whole)
    yield from _quiet([*(check.subject for check in whole), *_watched(report)], alerting)
    if report:
        yield from _causes(report)
        yield from _column_details(report)
        yield from _segments(report)
    segmented = [check for check in snapshot.checks if check.subject.segment_by]
    yield from _thresholds(segmented)
    yield from _quiet((check.subject for check in segmented), alerting)


def _figures(part: Mapping[str, Any], names: Mapping[str, str], labels: Labels) -> Iterator[Series]:
    return ((name, labels, part[key]) for key, name in names.items())


def _alerts(alerts: Sequence[Alert]) -> Iterator[Series]:
    for alert in alerts:
        firing = alert.state == "firing"
        # Each severity is a line of its own, and what is past the critical one is past the warning one too.
        yield from _firing(alert.subject, warning=firing, critical=firing and alert.severity == "critical")
        if firing:
            yield "alert_start_timestamp_seconds", alert.subject._asdict(), alert.since / SECOND
        else:
            yield "alert_pending", alert.subject._asdict(), 1


def _firing(subject: Subject, **severities: bool) -> Iterator[Series]:
    for severity, firing in severities.items():
        yield "alert_firing", {**subject._asdict(), "severity": severity}, firing


def _watched(report: ReportDict | None) -> list[Subject]:
    """Columns that can alert, whether or not this window could be scored."""
    columns = report["columns"] if report else {}
    return [Subject("js", name) for name, column in columns.items() if column["status"] != "skipped"]


def _quiet(subjects: Iterable[Subject], alerting: set[Subject]) -> Iterator[Series]:
    for subject in dict.fromkeys(subjects):
        if subject not in alerting:
            yield from _firing(subject, warning=False, critical=False)


def _thresholds(checks: Sequence[Check]) -> Iterator[Series]:
    for check in checks:
        if check.subject.measure == "schema":  # a yes or no, with no line to draw
            continue
        labels = check.subject._asdict()
        yield "threshold", {**labels, "severity": "warning"}, check.warning
        yield "threshold", {**labels, "severity": "critical"}, check.critical
        if check.subject.measure in _MEASURES_WITHOUT_METRIC:
            yield "check_value", labels, check.value


def _window(report: ReportDict | None) -> Iterator[Series]:
    statuses = Counter(column["status"] for column in report["columns"].values()) if report else Counter()
    for status in get_args(Status):
        yield "columns", {"status": status}, statuses[status]
    if report:
        yield "reference_rows", {}, report["reference_rows"]
        if end := report["window_end"]:
            yield "window_end_timestamp_seconds", {}, datetime.fromisoformat(end).timestamp()


def _model_and_pairs(report: ReportDict) -> Iterator[Series]:
    if report["model"]:
        yield from _figures(report["model"], _MODEL, {})
    for pair in report["pairs"]:
        first, second = pair["columns"]
        yield from _figures(pair, _PAIR, {"column": first, "paired_with": second})


def _columns(report: ReportDict) -> Iterator[Series]:
    for name, column in report["columns"].items():
        yield from _figures(column, _MAIN, {"column": name})
        yield "column_info", {"column": name, "kind": column["kind"] or "", "status": column["status"]}, 1


def _column_details(report: ReportDict) -> Iterator[Series]:
    columns: Mapping[str, Mapping[str, Any]] = report["columns"]
    for name, column in columns.items():
        yield from _figures(column, _DETAIL, {"column": name})
        for key, metric in _PERCENTILES.items():
            for share, value in (column[key] or {}).items():
                yield metric, {"column": name, "percentile": f"{float(share) * 100:g}"}, value


def _causes(report: ReportDict) -> Iterator[Series]:
    for cause in report["causes"]:
        labels = {"column": cause["column"], "segment_by": cause["by"]}
        yield from _figures(cause, _CAUSE, labels)
        for culprit in cause["segments"]:
            yield "cause_ratio", {**labels, "segment": culprit["value"]}, culprit["share"]


def _segments(report: ReportDict) -> Iterator[Series]:
    for segment in report["segments"]:
        labels = {"segment_by": segment["by"], "segment": segment["value"]}
        yield "segment_rows", labels, segment["rows"]
        for name, column in segment["columns"].items():
            yield from _figures(column, _MAIN, {**labels, "column": name})
        for name, divergence in segment["kl_from_whole"].items():
            yield "segment_divergence", {**labels, "column": name}, divergence
