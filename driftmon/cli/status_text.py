"""A daemon's answers, as the terminal shows them."""

from collections.abc import Mapping
from typing import Any

from rich.console import Console

from driftmon.cli.report_text import print_entry, print_events, print_report, print_topics
from driftmon.cli.terminal import badge, print_heading, print_table, print_wrapped
from driftmon.drift.check import Subject
from driftmon.monitor.snapshot import Alert, Event
from driftmon.web.pages.digest import errors, headline, standing, topics
from driftmon.web.pages.wording import UNKNOWN, count, instant_of, moment, period

_EVENTS = 8

Answer = Mapping[str, Any]


def print_monitors(out: Console, answer: Answer) -> None:
    monitors = answer["monitors"]
    rows = [
        (
            monitor["name"],
            badge(standing(_alerts(monitor), monitor["columns"], bool(_errors(monitor)))),
            f"{monitor['columns'].get('drift', 0):,} of {sum(monitor['columns'].values()):,}",
            f"{monitor['rows']:,}",
            moment(instant_of(monitor["window_end"])) if monitor["window_end"] else UNKNOWN,
        )
        for monitor in monitors
    ]
    print_table(out, ("monitor", "status", "drifted", "rows", "last window (UTC)"), rows)
    for monitor in monitors:
        takes_nothing_in = not monitor["rows"] and any(monitor["rejected"].values())
        if monitor["alerts"] or _errors(monitor) or takes_nothing_in:
            print_heading(out, monitor["name"])
            _print_rejected(out, monitor)
            _print_errors(out, monitor)
            print_topics(out, topics(_alerts(monitor), monitor.get("report")), dated=True)


def print_monitor(out: Console, monitor: Answer) -> None:
    report, alerts = monitor["report"], _alerts(monitor)
    print_wrapped(out, f"Monitor    {monitor['name']}, {count(monitor['rows'], 'row')} counted")
    _print_rejected(out, monitor)
    if report:
        window = period(instant_of(report["window_start"]), instant_of(report["window_end"]), "UTC")
        print_wrapped(out, f"Window     {window} UTC, {count(report['rows'], 'row')}")
        print_wrapped(out, f"Reference  {count(report['reference_rows'], 'row')}")
        print_report(out, report, alerts, dated=True)
    elif alerts:
        print_heading(out, "Alerts")
        print_topics(out, topics(alerts, None), dated=True)
    if monitor["events"]:
        print_heading(out, "Latest events (UTC)")
        print_events(out, map(_event, monitor["events"]), _EVENTS)
    if _errors(monitor):
        print_heading(out, "Errors")
        _print_errors(out, monitor)
    print_heading(out, headline(report, alerts))


def _print_rejected(out: Console, monitor: Answer) -> None:
    """A feed whose every message is refused would otherwise look like one that sends nothing."""
    if reasons := [f"{number:,} {reason}" for reason, number in monitor["rejected"].items() if number]:
        print_wrapped(out, f"Rejected   {', '.join(reasons)} since the daemon started")


def _errors(monitor: Answer) -> dict[str, str]:
    return errors({source["name"]: source["error"] for source in monitor["sources"]}, monitor["error"])


def _print_errors(out: Console, monitor: Answer) -> None:
    for part, error in _errors(monitor).items():
        print_entry(out, "error", part, "", error)


def _subject(entry: Answer) -> Subject:
    return Subject(*(entry.get(field) or "" for field in Subject._fields))


def _alerts(monitor: Answer) -> list[Alert]:
    return [
        Alert(
            _subject(alert), alert["state"], alert["severity"], instant_of(alert["since"]), alert["summary"]
        )
        for alert in monitor["alerts"]
    ]


def _event(event: Answer) -> Event:
    subject = _subject(event) if event.get("measure") else None
    return Event(instant_of(event["time"]), event["kind"], subject, event["summary"], event["severity"])
