"""A monitor's status as the API's JSON."""

from collections import Counter
from dataclasses import asdict
from typing import Any

from driftmon.export.status import MonitorStatus
from driftmon.monitor.snapshot import Event
from driftmon.times import format_instant


def monitor_summary(status: MonitorStatus) -> dict[str, Any]:
    snapshot = status.snapshot
    report = snapshot.report
    return {
        "name": snapshot.name,
        "rows": snapshot.rows,
        "late_rows": snapshot.late_rows,
        "rejected": dict(status.rejected),
        "window_end": report["window_end"] if report else None,
        "columns": Counter(column["status"] for column in report["columns"].values()) if report else {},
        "alerts": [alert.to_dict() for alert in snapshot.alerts],
        "reference": dict(snapshot.reference),
        "sources": [asdict(source) for source in status.sources],
        "error": status.error,
    }


def monitor_detail(status: MonitorStatus) -> dict[str, Any]:
    events = [_event(event) for event in status.snapshot.events]
    return monitor_summary(status) | {"report": status.snapshot.report, "events": events}


def _event(event: Event) -> dict[str, Any]:
    return (event.subject._asdict() if event.subject else {}) | {
        "time": format_instant(event.time),
        "kind": event.kind,
        "severity": event.severity,
        "summary": event.summary,
    }
