"""Options and the progress bar that several commands share."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from driftmon.errors import InputError

ConfigArgument = Annotated[Path, typer.Argument(metavar="CONFIG", help="The configuration file.")]
ConfigOption = Annotated[
    Path | None,
    typer.Option("--config", "-c", metavar="CONFIG", help="Use the settings of a monitor in this file."),
]
MonitorOption = Annotated[
    str | None, typer.Option("--monitor", "-m", metavar="NAME", help="Which monitor, if there are several.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
HtmlOption = Annotated[
    Path | None, typer.Option("--html", metavar="FILE", help="Also write a self-contained HTML report.")
]
UrlOption = Annotated[
    str,
    typer.Option(
        "--url", metavar="URL", envvar="DRIFTMON_URL", help="The daemon. A token is read from DRIFTMON_TOKEN."
    ),
]


@contextmanager
def pointing_to_config(config: Path | None) -> Iterator[None]:
    """Where an error asks for a setting and no configuration was given, add how to give one."""
    try:
        yield
    except InputError as error:
        if config is None and (key := re.search(r"set (read|time_column)\.(\w+)", str(error))):
            needed = "columns: [...], " if key[1] == "time_column" else ""
            example = f"monitors: [{{name: data, {key[1]}: {{{needed}{key[2]}: ...}}}}]"
            error.args = (f"{error}\nto set it, pass --config with a file such as `{example}`",)
        raise


@contextmanager
def row_progress(
    task: str = "Counting", total: int | None = None, unit: str = "rows"
) -> Iterator[Callable[[int], None]]:
    """A function that advances a progress bar, which shows only where stderr is a terminal."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeElapsedColumn

    columns = (task, BarColumn(), f"{{task.completed:,}} {unit}", TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
        bar = progress.add_task(task, total=total)
        yield lambda amount: progress.advance(bar, amount)
