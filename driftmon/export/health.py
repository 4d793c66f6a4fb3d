"""The few series that can change at any moment: rows, sources, evaluations and the daemon itself."""

from collections.abc import Iterator

from driftmon.export.encoding import Series
from driftmon.export.status import DaemonStatus, MonitorStatus
from driftmon.times import SECOND


def monitor_series(monitor: MonitorStatus) -> Iterator[Series]:
    snapshot = monitor.snapshot
    yield "rows_total", {}, snapshot.rows
    yield "late_rows_total", {}, snapshot.late_rows
    of_rows = {"future_time": snapshot.future_rows, "too_many_columns": snapshot.crowded_rows}
    for reason, count in {**monitor.rejected, **of_rows}.items():
        yield "rejected_total", {"reason": reason}, count
    yield "window_rows", {}, snapshot.window_rows
    yield "last_row_timestamp_seconds", {}, _seconds(snapshot.last_row)
    yield "last_evaluation_timestamp_seconds", {}, _seconds(snapshot.last_evaluation)
    yield "next_evaluation_timestamp_seconds", {}, _seconds(snapshot.next_evaluation)
    yield "evaluation_interval_seconds", {}, _seconds(snapshot.every)
    yield "evaluation_up", {}, monitor.error is None
    yield "evaluation_failures_total", {}, monitor.failures
    yield "evaluation_duration_seconds", {}, monitor.evaluation_seconds
    if reference := snapshot.reference:
        file = {key: reference.get(key, "") for key in ("path", "digest")}
        yield "reference_info", {"reference": reference["type"], **file}, 1
    for source in monitor.sources:
        labels = {"source": source.name}
        yield "source_up", labels, source.error is None
        yield "source_failures_total", labels, source.failures
        yield "source_lag", labels, source.lag


def daemon_series(daemon: DaemonStatus, version: str) -> Iterator[Series]:
    yield "build_info", {"version": version}, 1
    yield "config_last_reload_successful", {}, daemon.reload_ok
    yield "store_up", {}, daemon.store_ok
    yield "store_size_bytes", {}, daemon.state_bytes
    yield "queued_bytes", {}, daemon.queued_bytes
    for reason, count in daemon.scheduler_problems.items():
        yield "scheduler_problems_total", {"reason": reason}, count


def _seconds(microseconds: int | None) -> float | None:
    return None if microseconds is None else microseconds / SECOND
