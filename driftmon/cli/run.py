"""`driftmon run` and `driftmon check`."""

from typing import Annotated

import typer

from driftmon.cli.options import ConfigArgument


def run(
    config: ConfigArgument,
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="Also log each evaluation.")] = False,
) -> None:
    """Run the daemon. SIGHUP reloads the configuration; SIGTERM stops it."""
    from driftmon.daemon import main
    from driftmon.daemon.logs import start_logging

    start_logging("debug" if verbose else "info")
    main.run(config)


def check(config: ConfigArgument) -> None:
    """Report every error in a configuration.

    Each comes with its key and line.
    """
    from driftmon.config import load_config

    print(
        f"{config} is valid; it watches {', '.join(monitor.name for monitor in load_config(config).monitors)}"
    )
