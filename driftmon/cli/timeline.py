"""A replay as people read it: one entry for each alert, with when it fired and how it ended."""

import math
from dataclasses import replace

from rich.console import Console
from rich.text import Text

from driftmon.cli.report_text import print_entry
from driftmon.cli.terminal import STYLES, print_heading, print_wrapped
from driftmon.drift.report import ReportDict
from driftmon.monitor.journal import ColumnScores, History, column_scores
from driftmon.monitor.replay import Step
from driftmon.monitor.settings import MonitorSettings
from driftmon.monitor.snapshot import Event, Snapshot
from driftmon.monitor.windows import WARM_UP_WINDOWS, Interval
from driftmon.web.pages.episodes import episodes, folded
from driftmon.web.pages.wording import count, name_subject, percent, period, sentence

_STRIP_WIDTH = 78
_MARKS = {"critical": "#", "warning": "!", "ok": "-", "warming_up": "."}


class Timeline:
    def __init__(self, settings: MonitorSettings, keep_reports: bool) -> None:
        self._settings = settings
        self._keep_reports = keep_reports
        self.reports: list[ReportDict] = []
        """Of the windows in which an alert began to fire."""
        self._events: list[Event] = []
        self._scores: dict[int, ColumnScores] = {}
        self._windows: dict[int, Interval] = {}
        self._states: list[str] = []

    def add(self, step: Step) -> None:
        self._windows[step.window.end] = step.window
        self._events += step.events
        severities = [alert.severity for alert in step.alerts if alert.state == "firing"]
        judged = any(check.subject.measure == "js" for check in step.checks)
        self._states.append(min(severities) if severities else "ok" if judged else "warming_up")
        if self._keep_reports:
            self._scores[step.window.end] = column_scores(step.report.checks, step.checks)
            if any(event.kind == "firing" for event in step.events):
                self.reports.append(step.report.to_dict())

    def widen(self, snapshot: Snapshot) -> Snapshot:
        """The monitor's last snapshot, with the events and scores of the whole replay."""
        return replace(snapshot, events=self._events, history=History(self._scores))

    def print(self, out: Console) -> None:
        zone, windows = self._settings.zone, list(self._windows.values())
        span = period(windows[0].start, windows[-1].end, zone)
        print_wrapped(
            out, f"{self._settings.name}: {count(len(windows), 'window')}, {span}, {zone}", style="bold"
        )
        strip = self._strip(min(out.width, _STRIP_WIDTH))
        out.print(strip)
        legend = ". not judged   - quiet   ! warning   # critical"
        if len(windows) > len(strip):
            legend += f"   (worst of up to {math.ceil(len(windows) / len(strip)):,} windows)"
        print_wrapped(out, legend, style="dim")
        found, previous = folded(episodes(self._events)), None
        for episode in found:
            alert = episode.alert
            if alert.since != previous:
                print_heading(out, period(*self._windows[alert.since], zone))
            also = f", also in {count(episode.segments, 'segment')}" if episode.segments else ""
            print_entry(
                out,
                alert.severity,
                name_subject(alert.subject),
                episode.outcome + also,
                sentence(alert.summary),
            )
            previous = alert.since
        print_heading(out, self._conclusion(len(found)))

    def _strip(self, width: int) -> Text:
        """The whole history on one line. Each character shows the worst of its windows."""
        total = len(self._states)
        cells = min(width, total)
        strip = Text()
        for cell in range(cells):
            states = self._states[cell * total // cells : (cell + 1) * total // cells]
            worst = next(state for state in _MARKS if state in states)
            strip.append(_MARKS[worst], STYLES[worst])
        return strip

    def _conclusion(self, alerts: int) -> str:
        states = self._states
        if alerts:
            alerting = states.count("critical") + states.count("warning")
            share = percent(alerting / len(states))
            return f"{count(alerts, 'alert')} would have fired, in {count(alerting, 'window')} ({share})."
        if "ok" in states:
            return f"No alert would have fired; {count(states.count('ok'), 'window')} could be judged."
        return (
            "No window could be judged: each needs enough rows, and the reference must first warm up "
            f"({WARM_UP_WINDOWS} windows for a moving one). Try more history, or another `window`."
        )
