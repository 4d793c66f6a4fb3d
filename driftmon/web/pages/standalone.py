"""The daemon's views as one file that needs no server."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from driftmon.drift.check import Subject
from driftmon.drift.report import ReportDict
from driftmon.monitor.snapshot import Alert, Snapshot
from driftmon.web.pages.episodes import Episode, episodes, folded, lanes
from driftmon.web.pages.views import View, render
from driftmon.web.pages.wording import instant_of

# A column's page is about 15 kB. These keep the pages of a file to a few megabytes.
_COLUMN_PAGES = 200
_PAGES_OF_AN_ALERT = 10
_ROWS_OF_AN_ALERT = 20


class Chapter(NamedTuple):
    view: View
    pages: Mapping[str, str]
    """The addresses of the columns that have a page."""
    rows: int | None
    """How many columns are listed, where not all are."""


class Timeline(NamedTuple):
    episodes: Sequence[Episode]
    ends: Sequence[int]
    chapters: Sequence[Chapter]

    def view_at(self, instant: int) -> View | None:
        """The latest window that had closed by then."""
        index = bisect_right(self.ends, instant)
        return self.chapters[index - 1].view if index else None


def render_file(snapshot: Snapshot, title: str, reports: Sequence[ReportDict] = ()) -> str:
    """`reports` are of the earlier windows to show, oldest first: those in which an alert began."""
    columns = list(snapshot.report["columns"]) if snapshot.report else []
    latest = _chapter(snapshot, "latest", columns[:_COLUMN_PAGES])
    timeline = _timeline(snapshot, reports)
    instants = [
        score.window_end for scores in snapshot.history.values() for score in (*scores[:1], *scores[-1:])
    ]
    instants += [event.time for event in snapshot.events]
    span = (min(instants), max(instants)) if instants else None
    return render(
        "file.html", title=title, latest=latest, timeline=timeline, lanes=lanes(timeline.episodes), span=span
    )


def _timeline(snapshot: Snapshot, reports: Sequence[ReportDict]) -> Timeline:
    found = episodes(snapshot.events)
    ends = [instant_of(report["window_end"] or "") for report in reports]
    pages = min(max(_COLUMN_PAGES // max(len(reports), 1), 1), _PAGES_OF_AN_ALERT)
    chapters = []
    for index, (report, end) in enumerate(zip(reports, ends, strict=True)):
        alerts = [_as_in(report, episode.alert) for episode in found if episode.covers(end)]
        newest_first = sorted(alerts, key=lambda alert: -alert.since)
        names = dict.fromkeys(alert.subject.column for alert in newest_first)
        columns = islice((name for name in names if name in report["columns"]), pages)
        then = replace(snapshot, report=report, alerts=alerts, events=())
        chapters.append(_chapter(then, f"window-{index}", list(columns), end))
    return Timeline(folded(found), ends, chapters)


def _as_in(report: ReportDict, alert: Alert) -> Alert:
    """An episode's alert tells of its start, and a column's may read otherwise in a later window."""
    column = report["columns"].get(alert.subject.column)
    if alert.subject == Subject("js", alert.subject.column) and column and column["severity"]:
        return alert._replace(severity=column["severity"], summary=column["summary"] or alert.summary)
    return alert


def _chapter(snapshot: Snapshot, anchor: str, columns: Sequence[str], marked: int | None = None) -> Chapter:
    pages = {name: f"#{anchor}-{rank}" for rank, name in enumerate(columns)}
    view = View(snapshot, f"#{anchor}", pages.get, marked=marked)
    return Chapter(view, pages, None if marked is None else _ROWS_OF_AN_ALERT)
