"""`driftmon profile`: count data once and keep the counts."""

from pathlib import Path
from typing import Annotated

import typer

from driftmon.cli.options import ConfigOption, MonitorOption, pointing_to_config, row_progress
from driftmon.errors import InputError


def profile(
    data: Annotated[list[str], typer.Argument(help="Files, folders, globs or saved profiles.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE.dmp", help="Where to save it.")],
    config: ConfigOption = None,
    monitor: MonitorOption = None,
) -> None:
    """Save a profile of the data; given profiles, merge them.

    A profile serves wherever a reference does. It is kept in panes if the monitor has a time column.
    """
    from driftmon.cli.saving import require_place, save
    from driftmon.config import choose_monitor
    from driftmon.histograms.encoding import MAGIC
    from driftmon.loading import count_files, reader_for
    from driftmon.text import printable
    from driftmon.web.pages.wording import count

    require_place(output, "a profile", MAGIC)
    settings = choose_monitor(config, monitor)
    with pointing_to_config(config), row_progress() as advance:
        counted = count_files(
            data, settings, reader_for(settings), paned=settings.on_event_time, progress=advance
        )
    if not counted.rows:
        raise InputError("the data has no rows" + (" that pass `where`" if settings.where else ""))
    size = save([counted.to_bytes()], output)
    panes = f" in {count(len(counted.panes), 'pane')}" if counted.panes else ""
    undated = f", {counted.undated.rows:,} with no time" if panes and counted.undated.rows else ""
    print(
        f"Saved {printable(str(output))}: {count(counted.rows, 'row')}{panes}{undated}, {count(size, 'byte')}"
    )
