"""What the templates are handed, and how they become a page."""

import base64
import hashlib
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import jinja2

from driftmon.drift.check import Subject
from driftmon.drift.report import CauseDict, SegmentDict
from driftmon.export.status import MonitorStatus
from driftmon.monitor.snapshot import Score, Snapshot
from driftmon.web.pages import charts, digest, wording

_FOLDER = Path(__file__).parent / "templates"
_WINDOWS_AROUND = 60


@dataclass(frozen=True)
class View:
    """One window of one monitor."""

    snapshot: Snapshot
    address: str
    link: Callable[[str], str | None]
    """The address of a column's page, where it has one."""
    status: MonitorStatus | None = None
    """None in a file, where nothing is live."""
    marked: int | None = None
    """The window's end, where it is not the latest."""

    @cached_property
    def topics(self) -> list[digest.Topic]:
        return digest.topics(self.snapshot.alerts, self.snapshot.report)

    @cached_property
    def tally(self) -> dict[str, int]:
        return digest.tally(self.snapshot.report) if self.snapshot.report else {}

    @cached_property
    def errors(self) -> dict[str, str]:
        if self.status is None:
            return {}
        return digest.errors({source.name: source.error for source in self.status.sources}, self.status.error)

    @cached_property
    def alerting(self) -> set[str]:
        """The columns that have an alert of any kind."""
        subjects = [alert.subject for alert in self.snapshot.alerts]
        return {name for subject in subjects for name in (subject.column, subject.paired_with) if name}

    @property
    def can_accept(self) -> bool:
        return any(alert.subject.measure != "stalled" for alert in self.snapshot.alerts)

    @property
    def standing(self) -> str:
        return digest.standing(self.snapshot.alerts, self.tally, bool(self.errors))

    @property
    def headline(self) -> str:
        return digest.headline(self.snapshot.report, self.snapshot.alerts)

    @property
    def window(self) -> str | None:
        report = self.snapshot.report
        if not report or not report["window_start"] or not report["window_end"]:
            return None
        start, end = wording.instant_of(report["window_start"]), wording.instant_of(report["window_end"])
        return wording.period(start, end, self.snapshot.zone)

    def history(self, column: str) -> list[Score]:
        scores = list(self.snapshot.history.get(column, ()))
        if self.marked is None:
            return scores
        here = sum(score.window_end < self.marked for score in scores)
        return scores[max(here - _WINDOWS_AROUND, 0) : here + _WINDOWS_AROUND // 3]

    def topics_of(self, column: str) -> list[digest.Topic]:
        return [topic for topic in self.topics if _concerns(topic.lead.subject, column)]

    def happenings(self, column: str | None = None) -> list[digest.Happening]:
        """Newest first."""
        events = [
            event for event in self.snapshot.events if column is None or _concerns(event.subject, column)
        ]
        return digest.happenings(events)[::-1]

    def cause_of(self, column: str) -> CauseDict | None:
        return digest.best_causes(self.snapshot.report).get(column) if self.snapshot.report else None

    def causes_of(self, column: str) -> list[CauseDict]:
        report = self.snapshot.report
        return [cause for cause in report["causes"] if cause["column"] == column] if report else []

    def segments_of(self, column: str) -> list[SegmentDict]:
        """Those of the column that explains the drift come first, then drifted ones, then by JS."""
        report, cause = self.snapshot.report, self.cause_of(column)

        def rank(segment: SegmentDict) -> tuple[bool, bool, float]:
            judged = segment["columns"][column]
            return bool(cause and cause["by"] != segment["by"]), not judged["severity"], -(judged["js"] or 0)

        return (
            sorted((each for each in report["segments"] if column in each["columns"]), key=rank)
            if report
            else []
        )


def _concerns(subject: Subject | None, column: str) -> bool:
    return subject is not None and column in (subject.column, subject.paired_with)


@cache
def _asset(name: str) -> str:
    return (_FOLDER / name).read_text(encoding="utf-8")


@cache
def policy() -> str:
    """Allows the page's own style and script, by their digests, and requests to the daemon alone."""
    style, script = (
        base64.b64encode(hashlib.sha256(_asset(name).encode()).digest()).decode()
        for name in ("page.css", "page.js")
    )
    return (
        f"default-src 'none'; style-src 'sha256-{style}'; script-src 'sha256-{script}'; "
        "img-src data:; connect-src 'self'; base-uri 'none'; form-action 'none'"
    )


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_FOLDER),
        autoescape=True,
        auto_reload=False,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= dict(inspect.getmembers(wording, inspect.isfunction))
    environment.globals |= {"asset": _asset, "policy": policy, "charts": charts, "digest": digest}
    return environment


def render(template: str, **context: object) -> str:
    return _environment().get_template(template).render(context)
