"""A report and its alerts, as the terminal shows them."""

from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.text import Text

from driftmon.cli.terminal import badge, print_heading, print_table, print_wrapped
from driftmon.drift.report import ModelDict, PairDict, ReportDict
from driftmon.monitor.snapshot import Alert, Event
from driftmon.text import printable
from driftmon.web.pages.digest import Topic, describe_tally, happenings, most_telling, tally, topics
from driftmon.web.pages.wording import (
    count,
    figure,
    moment,
    name_cause,
    percent,
    sentence,
    spoken,
    verdict,
)

_TABLE_ROWS = 30
_TOPICS = 20
_NAMES = 12
_BADGE_WIDTH = 10
_TIME_WIDTH = 21


def print_report(out: Console, report: ReportDict, alerts: Sequence[Alert], dated: bool = False) -> None:
    _print_columns(out, report)
    # The schema has a section of its own, and that a removed column is all missing adds nothing to it.
    removed = set(report["schema"]["removed"])
    told = [
        alert for alert in alerts if alert.subject.measure != "schema" and alert.subject.column not in removed
    ]
    changes = topics(told, report)
    if changes:
        print_heading(out, "What changed")
        print_topics(out, changes, dated)
    _print_schema(out, report, alerts)
    if report["pairs"]:
        _print_pairs(out, report["pairs"])
    if report["model"]:
        _print_model(out, report["model"], most_telling(report))
    _print_reasons(out, report)


def print_topics(out: Console, found: Sequence[Topic], dated: bool = False) -> None:
    for topic in found[:_TOPICS]:
        lead = topic.lead
        notes = [f"also in {count(topic.segments, 'segment')}"] if topic.segments else []
        # Not an age: an alert goes by the time of its rows, which may have been back-filled.
        notes += [f"since {moment(lead.since)} UTC"] if dated else []
        label = "pending" if lead.state == "pending" else lead.severity
        cause = [f"Cause: {name_cause(topic.cause)}"] if topic.cause else []
        print_entry(out, label, topic.title, ", ".join(notes), sentence(lead.summary), *cause)
    if len(found) > _TOPICS:
        print_wrapped(out, f"and {len(found) - _TOPICS:,} more; --json has them all", _BADGE_WIDTH, "dim")


def print_events(out: Console, events: Iterable[Event], most: int) -> None:
    for happening in happenings(events)[-most:]:
        mark = Text.assemble((moment(happening.lead.time), "dim"), "  ", badge(happening.label))
        print_wrapped(out, happening.title, _TIME_WIDTH + _BADGE_WIDTH, mark=mark)


def print_entry(out: Console, label: str, title: str, note: str, *paragraphs: str) -> None:
    heading = Text.assemble((printable(title), "bold"), (f"  {note}", "dim"))
    print_wrapped(out, heading, _BADGE_WIDTH, mark=badge(label))
    for paragraph in filter(None, paragraphs):
        print_wrapped(out, paragraph, _BADGE_WIDTH)


def _print_columns(out: Console, report: ReportDict) -> None:
    scored = [(name, column) for name, column in report["columns"].items() if column["js"] is not None]
    shown = [
        (name, column)
        for rank, (name, column) in enumerate(scored)
        if rank < _TABLE_ROWS or column["severity"]
    ]
    out.print()
    if shown:
        rows = [
            (
                name,
                badge(verdict(column)),
                figure(column["js"]),
                figure(column["threshold"]),
                figure(column["kl"], 3),
                figure(column["entropy"], 2),
                percent(column["null_ratio"]),
            )
            for name, column in shown
        ]
        print_table(out, ("column", "status", "JS", "threshold", "KL", "entropy", "missing"), rows)
    if len(shown) < len(scored):
        print_wrapped(
            out, f"and {len(scored) - len(shown):,} more that did not drift; --json has them all", style="dim"
        )
    print_wrapped(out, f"{describe_tally(tally(report))}. Figures are in bits.", style="dim")


def _print_schema(out: Console, report: ReportDict, alerts: Sequence[Alert]) -> None:
    schema = report["schema"]
    changes = {"Added": schema["added"], "Removed": schema["removed"], "Changed kind": schema["retyped"]}
    if any(changes.values()):
        print_heading(out, "Schema")
    alerting = {alert.subject.column for alert in alerts if alert.subject.measure == "schema"}
    for change, names in changes.items():
        if loud := [name for name in names if name in alerting]:
            print_wrapped(out, f"{change}: {_list_names(loud)}", 2)
        if quiet := [name for name in names if name not in alerting]:
            print_wrapped(out, f"{change}, with no alert: {_list_names(quiet)}", 2, "dim")


def _print_pairs(out: Console, pairs: Sequence[PairDict]) -> None:
    print_heading(out, "Pairs")
    rows = [
        (
            " with ".join(pair["columns"]),
            badge(verdict(pair)),
            figure(pair["relation"]),
            figure(pair["threshold"]),
            figure(pair["mutual_information"], 2),
            figure(pair["reference_mutual_information"], 2),
        )
        for pair in pairs
    ]
    print_table(out, ("pair", "status", "change", "threshold", "mutual info", "was"), rows)


def _print_model(out: Console, model: ModelDict, telling: Sequence[str]) -> None:
    print_heading(out, "Model")
    figures = map(
        figure, (model["loss"], model["threshold"], model["reference_loss"], model["label_entropy"])
    )
    row: list[str | Text] = ["loss", badge(verdict(model)), *figures, percent(model["labelled_ratio"])]
    print_table(out, ("", "status", "now", "threshold", "was", "baseline", "labelled"), [row])
    if telling:
        print_wrapped(out, f"Most telling of the label: {', '.join(telling)}", style="dim")


def _print_reasons(out: Console, report: ReportDict) -> None:
    judged = [
        *report["columns"].items(),
        *((" with ".join(pair["columns"]), pair) for pair in report["pairs"]),
    ]
    judged += [("the model", report["model"])] if report["model"] else []
    names_by_reason: dict[str, list[str]] = {}
    for name, each in judged:
        if each["status"] not in ("ok", "drift"):
            names_by_reason.setdefault(each["reason"] or spoken(each["status"]), []).append(name)
    if names_by_reason:
        print_heading(out, "Not judged")
    for reason, names in names_by_reason.items():
        print_wrapped(out, _list_names(names), 2)
        print_wrapped(out, sentence(reason), 4, "dim")


def _list_names(names: Sequence[str]) -> str:
    rest = f" and {len(names) - _NAMES:,} more" if len(names) > _NAMES else ""
    return ", ".join(names[:_NAMES]) + rest
