"""`driftmon status`, `accept` and `backup`: the commands that talk to a running daemon."""

import json
import os
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from driftmon.cli.options import JsonOption, UrlOption
from driftmon.cli.saving import require_place, save
from driftmon.errors import InputError
from driftmon.remote import DEFAULT_URL, RemoteError, call, monitor_path, respond
from driftmon.text import printable

_SQLITE_MAGIC = b"SQLite format 3\0"
_BACKUP_SECONDS = 600


def status(
    monitor: Annotated[
        str | None, typer.Argument(metavar="MONITOR", help="Show this monitor in full.")
    ] = None,
    url: UrlOption = DEFAULT_URL,
    as_json: JsonOption = False,
) -> None:
    """Show what a running daemon sees."""
    from driftmon.cli.status_text import print_monitor, print_monitors
    from driftmon.cli.terminal import console, print_json

    if monitor:
        answer = _ask(url, "GET", monitor_path(monitor), "report")
    else:
        answer = _ask(url, "GET", "/api/v1/monitors", "monitors")
    if as_json:
        print_json(answer)
        return
    if not monitor:  # Causes are in the report, which the list leaves out.
        answer["monitors"] = [
            _ask(url, "GET", monitor_path(each["name"]), "report") if each["alerts"] else each
            for each in answer["monitors"]
        ]
    with console() as out:
        (print_monitor if monitor else print_monitors)(out, answer)


def accept(
    monitor: Annotated[str, typer.Argument(metavar="MONITOR", help="The monitor's name.")],
    columns: Annotated[
        list[str] | None, typer.Argument(metavar="COLUMN", help="Only these, not all that alert.")
    ] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Go back to the earlier normal.")] = False,
    url: UrlOption = DEFAULT_URL,
) -> None:
    """Make the present data the new normal, which ends its alerts."""
    from driftmon.cli.terminal import console, print_wrapped

    body = json.dumps({"columns": columns or []}).encode()
    answer = _ask(url, "DELETE" if undo else "POST", monitor_path(monitor, "accept"), "columns", body)
    names = ", ".join(answer["columns"]) or monitor
    out = console()
    print_wrapped(
        out, f"Back to the earlier normal: {names}" if undo else f"Accepted as the new normal: {names}"
    )
    if not undo:
        command = ["driftmon", "accept", monitor, *(columns or []), "--undo"]
        command += ["--url", url] if url != DEFAULT_URL else []
        out.print(printable(f"To take it back: {shlex.join(command)}"), style="dim", soft_wrap=True)


def backup(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Where to write the copy.")],
    url: UrlOption = DEFAULT_URL,
) -> None:
    """Save a consistent copy of a running daemon's state."""
    require_place(file, "a backup", _SQLITE_MAGIC)
    if Path(f"{os.path.realpath(file)}-wal").exists():
        raise InputError(f"{file} is a database in use, so it is not overwritten; choose another name")
    size = save(_download(url), file, mode=0o600)
    typer.echo(printable(f"Saved {size:,} bytes to {file}"))


def _ask(url: str, method: str, path: str, key: str, body: bytes | None = None) -> dict[str, Any]:
    """The daemon's answer, which holds `key`."""
    answer = call(url, method, path, body, {"Content-Type": "application/json"} if body else None)
    try:
        document: dict[str, Any] = json.loads(answer)
        document[key]
    except (ValueError, KeyError, TypeError):
        raise _stranger(url) from None
    return document


def _stranger(url: str) -> RemoteError:
    return RemoteError(200, f"what answered at {url} is not a driftmon daemon")


def _download(url: str) -> Iterator[bytes]:
    with respond(url, "GET", "/api/v1/backup", timeout=_BACKUP_SECONDS) as response:
        if response.read(len(_SQLITE_MAGIC)) != _SQLITE_MAGIC:
            raise _stranger(url)
        yield _SQLITE_MAGIC
        while chunk := response.read(1 << 20):
            yield chunk
        # Reading in pieces ends quietly when the connection drops.
        if response.length:
            raise RemoteError(None, f"the daemon at {url} stopped before the backup was complete")
