"""What a monitor shows of itself. Never changed once made, so any thread may read it without a lock."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from driftmon.drift.check import Check, Severity, Subject
from driftmon.drift.report import ReportDict
from driftmon.times import format_instant


class Alert(NamedTuple):
    subject: Subject
    state: Literal["pending", "firing"]
    severity: Severity
    since: int
    summary: str

    def to_dict(self) -> dict[str, str]:
        own = {"state": self.state, "severity": self.severity, "since": format_instant(self.since)}
        return {**self.subject._asdict(), **own, "summary": self.summary}


class Event(NamedTuple):
    time: int
    kind: Literal["firing", "resolved", "accepted", "undone", "relearned", "reference", "restarted"]
    subject: Subject | None
    summary: str
    severity: Severity | None = None


class Score(NamedTuple):
    window_end: int
    value: float
    threshold: float | None
    """None while warming up."""


@dataclass(frozen=True)
class Snapshot:
    name: str
    zone: str = "UTC"
    every: int | None = None
    rows: int = 0
    late_rows: int = 0
    future_rows: int = 0
    """Rows dated too far ahead to be kept."""
    crowded_rows: int = 0
    """Rows that were counted without their new columns, because the monitor has too many."""
    window_rows: int | None = None
    """The rows of the latest window, even if it had none."""
    last_row: int | None = None
    last_evaluation: int | None = None
    next_evaluation: int | None = None
    """When the next window is expected to close, by the wall clock."""
    reference: Mapping[str, str] = field(default_factory=dict)
    """The reference in use: `type`, and for a file also `path` and `digest`."""
    report: ReportDict | None = None
    """Of the latest window that had rows."""
    checks: Sequence[Check] = ()
    alerts: Sequence[Alert] = ()
    accepted: Sequence[str] = ()
    """Columns whose acceptance can be undone."""
    events: Sequence[Event] = ()
    """The latest events, oldest first."""
    history: Mapping[str, Sequence[Score]] = field(default_factory=dict)
    """Each column's JS in the latest windows, oldest first."""
