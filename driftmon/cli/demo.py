"""`driftmon demo`: the real daemon, on a stream that goes wrong now and then."""

import signal
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from driftmon.remote import DEFAULT_URL

_DEFAULT_ADDRESS = DEFAULT_URL.removeprefix("http://")


def demo(
    listen: Annotated[
        str, typer.Option(metavar="HOST:PORT", help="Off loopback, DRIFTMON_TOKEN must be set.")
    ] = _DEFAULT_ADDRESS,
) -> None:
    """Run the daemon on a built-in stream that soon drifts."""
    # Until the daemon takes these over, so that the temporary folder goes however early the stop comes.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: sys.exit(0))
    from driftmon.cli.demo_show import Show, prepare
    from driftmon.daemon import main
    from driftmon.daemon.logs import start_logging

    start_logging("error")
    with TemporaryDirectory(prefix="driftmon-demo-") as folder, Show() as show:
        main.run(prepare(Path(folder), listen), show.start)
