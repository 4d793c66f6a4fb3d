"""The list of commands, and the one place where an error becomes a message and an exit status."""

import atexit
import gc
import os
import sys
import traceback
from typing import Annotated

import typer

from driftmon.cli import compare, demo, init, profile, remote, replay, run
from driftmon.errors import DriftmonError
from driftmon.text import printable

_COMMANDS = (
    demo.demo,
    run.run,
    run.check,
    init.init,
    compare.compare,
    replay.replay,
    profile.profile,
    remote.status,
    remote.accept,
    remote.backup,
)


class _HidePandas:
    """Arrow imports pandas wherever it is installed, which outlasts most commands and serves none."""

    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name, name=name)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"driftmon {version('driftmon-daemon')}")
        raise typer.Exit


def _describe(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Watch streaming data for drift. Start with `driftmon demo`."""


def main() -> None:
    # Imports make many objects that live for ever; walking them took a third of a short command's time.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # Arrow's allocator reserves 1 GiB at first use, which counts against `ulimit` though it is never touched.
    os.environ.setdefault("MIMALLOC_ARENA_RESERVE", "65536")
    sys.meta_path.insert(0, _HidePandas())
    app = typer.Typer(
        callback=_describe,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,  # They print local variables, which hold users' rows.
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for command in _COMMANDS:
        app.command()(command)
    try:
        app(prog_name="driftmon")
    except (DriftmonError, OSError) as error:
        for line in str(error).split("\n"):
            print(f"driftmon: {printable(line)}", file=sys.stderr)
        sys.exit(2)
    except Exception:
        traceback.print_exc()
        sys.exit(2)  # Python's own status, 1, would mean drift.
