"""`driftmon replay`: what would have fired, and when."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from driftmon.cli.options import ConfigArgument, HtmlOption, JsonOption, MonitorOption, row_progress
from driftmon.errors import InputError
from driftmon.times import now

if TYPE_CHECKING:
    from driftmon.config import MonitorConfig
    from driftmon.monitor.replay import Replay, Step

DataArgument = Annotated[
    list[str], typer.Argument(metavar="DATA...", help="Files, folders or saved profiles, in any order.")
]


def replay(
    config: ConfigArgument,
    data: DataArgument,
    monitor: MonitorOption = None,
    as_json: JsonOption = False,
    html: HtmlOption = None,
) -> None:
    """Run history through a monitor: what would have fired, and when."""
    from driftmon.cli.terminal import console, print_json, require_place_for_html, write_html
    from driftmon.cli.timeline import Timeline
    from driftmon.config import choose_monitor

    require_place_for_html(html)
    settings = choose_monitor(config, monitor)
    history = _load(settings, data, config)
    timeline = Timeline(settings, keep_reports=html is not None)
    with row_progress("Scoring", history.windows, "windows") as advance:
        for step in history:
            timeline.add(step)
            if as_json:
                print_json(_to_json(step))
            advance(1)
    if not as_json:
        timeline.print(console())
    if html:
        snapshot = timeline.widen(history.monitor.snapshot())
        write_html(html, snapshot, f"Replay of {settings.name}", timeline.reports)


def _load(settings: "MonitorConfig", data: list[str], config: Path) -> "Replay":
    from driftmon.cli.terminal import console, print_wrapped
    from driftmon.loading import DataSet, load_reference, reader_for, reference_files
    from driftmon.monitor.replay import Replay
    from driftmon.web.pages.wording import count

    if not settings.on_event_time:
        raise InputError(
            f"{config}: monitor {settings.name!r} has no `time_column`, and replay must know when each row "
            "happened. Name that column, or score one file against another with `driftmon compare`"
        )
    reader = reader_for(settings)
    files, past = reference_files(settings), DataSet.at(data, settings, paned=True)
    if files or past.needs_reading:
        past.guide(reader)
    reference = load_reference(settings, reader, files)
    newest: list[int] = []
    with row_progress() as advance:
        counted = past.count(reader, advance, _noting(newest))
    history = Replay(counted, settings, reference, max(newest, default=None))
    if not history.windows:
        raise InputError(
            "the data has no row with a time" + (" that passes `where`" if settings.where else "")
        )
    for rows, why in (
        (counted.undated.rows, "with no time"),
        (history.stray_rows, "dated far from all others"),
    ):
        if rows:
            print_wrapped(console(stderr=True), f"Left out {count(rows, 'row')} {why}.")
    return history


def _noting(newest: list[int]) -> Callable[[Any], None]:
    """Notes each batch's latest time, unless that is still to come."""
    import pyarrow.compute as pc

    present = now()

    def note(times: Any) -> None:
        if (latest := pc.max(times.filter(pc.less(times, present))).as_py()) is not None:
            newest.append(latest)

    return note


def _to_json(step: "Step") -> dict[str, Any]:
    return {**step.report.to_dict(), "alerts": [alert.to_dict() for alert in step.alerts]}
