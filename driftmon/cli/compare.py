"""`driftmon compare`: one data set against another."""

import glob
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from driftmon.cli.options import (
    ConfigOption,
    HtmlOption,
    JsonOption,
    MonitorOption,
    pointing_to_config,
    row_progress,
)

if TYPE_CHECKING:
    from collections.abc import Sequence

    from driftmon.config import MonitorConfig
    from driftmon.drift.report import Report, ReportDict
    from driftmon.histograms.profile import Profile
    from driftmon.monitor.snapshot import Alert


class FailOn(StrEnum):
    ANY = "any"
    DRIFT = "drift"
    CRITICAL = "critical"
    SCHEMA = "schema"
    NEVER = "never"


def compare(
    reference: Annotated[
        str,
        typer.Argument(metavar="REFERENCE", help="What is normal: a file, folder, glob or saved profile."),
    ],
    current: Annotated[str, typer.Argument(metavar="CURRENT", help="What to hold against it.")],
    config: ConfigOption = None,
    monitor: MonitorOption = None,
    as_json: JsonOption = False,
    html: HtmlOption = None,
    fail_on: Annotated[FailOn, typer.Option(help="What makes the exit status 1.")] = FailOn.ANY,
) -> None:
    """Score one data set against another.

    Exits with 1 on drift, on a schema change, or if nothing could be scored.
    """
    from driftmon.cli.terminal import print_json, require_place_for_html, write_html
    from driftmon.monitor.snapshot import Alert, Snapshot
    from driftmon.readers.files import public_name

    require_place_for_html(html)
    scored = _score(reference, current, config, monitor)
    reference, current = public_name(reference), public_name(current)
    report = scored.to_dict()
    alerts = [
        Alert(check.subject, "firing", check.severity, 0, scored.summary(check.subject))
        for check in scored.checks
        if check.severity
    ]
    if html:
        names = Path(current).name, Path(reference).name
        title = " against ".join(names if all(names) and names[0] != names[1] else (current, reference))
        write_html(html, Snapshot(title, report=report, alerts=alerts), title)
    if as_json:
        print_json(report)
    else:
        _print(reference, current, report, alerts)
    raise typer.Exit(_fails(fail_on, report, alerts))


def _score(reference: str, current: str, config: Path | None, name: str | None) -> "Report":
    from driftmon.config import choose_monitor
    from driftmon.drift.score import score
    from driftmon.loading import count_sides

    monitor = choose_monitor(config, name)
    with pointing_to_config(config), row_progress() as advance:
        profiles = count_sides(reference, current, monitor, advance)
    _warn_of_absent_columns(monitor, profiles)
    return score(*profiles, monitor)


def _warn_of_absent_columns(monitor: "MonitorConfig", profiles: "Sequence[Profile]") -> None:
    """A misspelt name would otherwise pass for a column in which nothing was found."""
    from driftmon.cli.terminal import console, print_wrapped

    exact = [name for name in monitor.columns if glob.escape(name) == name]
    for name in dict.fromkeys([*monitor.related, *exact]):
        is_present = any(
            column == name or column.startswith((f"{name}.", f"{name}[]"))
            for profile in profiles
            for column in profile.columns
        )
        if not (is_present or monitor.rule_for(name).ignore):
            print_wrapped(console(stderr=True), f"The configuration names {name!r}, which neither side has.")


def _print(reference: str, current: str, report: "ReportDict", alerts: "Sequence[Alert]") -> None:
    from driftmon.cli.report_text import print_report
    from driftmon.cli.terminal import console, print_heading, print_wrapped
    from driftmon.web.pages.digest import headline
    from driftmon.web.pages.wording import count

    with console() as out:
        print_wrapped(out, f"Reference  {reference}, {count(report['reference_rows'], 'row')}")
        print_wrapped(out, f"Current    {current}, {count(report['rows'], 'row')}")
        print_report(out, report, alerts)
        print_heading(out, headline(report, alerts))


def _fails(fail_on: FailOn, report: "ReportDict", alerts: "Sequence[Alert]") -> int:
    from driftmon.web.pages.digest import is_scored

    drifts = [alert.severity for alert in alerts if alert.subject.measure != "schema"]
    # A gate on drift must not open just because there was nothing to judge.
    blind = not is_scored(report)
    failed = {
        FailOn.ANY: blind or bool(alerts),
        FailOn.DRIFT: blind or bool(drifts),
        FailOn.CRITICAL: blind or "critical" in drifts,
        FailOn.SCHEMA: any(report["schema"].values()),
        FailOn.NEVER: False,
    }
    return int(failed[fail_on])
