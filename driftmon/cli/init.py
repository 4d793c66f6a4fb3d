"""`driftmon init`: a starting configuration for some data."""

from typing import Annotated

import typer

from driftmon.cli.options import ConfigOption, MonitorOption, pointing_to_config, row_progress


def init(
    data: Annotated[
        list[str],
        typer.Argument(metavar="DATA...", help="Files, folders, globs or URIs; - for standard input."),
    ],
    names: Annotated[
        str | None, typer.Option(metavar="A,B,...", help="The columns' names, if the data has no header.")
    ] = None,
    config: ConfigOption = None,
    monitor: MonitorOption = None,
) -> None:
    """Print a commented starting configuration for that data.

    With --config, its `read`, `where` and `time_column` are used and kept.
    """
    from driftmon.cli.starter.survey import survey
    from driftmon.cli.starter.writing import write_config
    from driftmon.config import choose_monitor

    given = choose_monitor(config, monitor)
    with pointing_to_config(config), row_progress("Reading") as advance:
        found = survey(data, given, names.split(",") if names else None, advance)
    typer.echo(write_config(found, data, given.name if config else None).encode(), nl=False)
