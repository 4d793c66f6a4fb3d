"""What every command's output is made of. Users' text reaches the terminal only through `printable`."""

import os
import sys
from collections.abc import Iterable, Sequence
from io import TextIOWrapper
from pathlib import Path
from typing import IO, TYPE_CHECKING

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from driftmon.cli.saving import require_place, save
from driftmon.text import printable

if TYPE_CHECKING:
    from driftmon.drift.report import ReportDict
    from driftmon.monitor.snapshot import Snapshot

STYLES = {
    "critical": "bold red",
    "error": "bold red",
    "firing": "red",
    "drift": "yellow",
    "warning": "yellow",
    "pending": "yellow",
    "ok": "green",
    "resolved": "green",
    "accepted": "cyan",
    "undone": "cyan",
    "relearned": "cyan",
    "reference": "dim",
    "restarted": "dim",
    "coarse": "dim",
    "skipped": "dim",
    "too_few_rows": "dim",
    "waiting": "dim",
    "warming_up": "dim",
}
_WIDEST_PROSE = 100


class _Console(Console):
    def on_broken_pipe(self) -> None:
        self.quiet = True
        _discard_output(self.file)


def _discard_output(stream: IO[str]) -> None:
    """For when its reader has left, as `head` does. To fail instead would exit with 1, which means drift."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def console(*, stderr: bool = False) -> Console:
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    return _Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def shorten(text: str, width: int) -> str:
    """Cut from the middle, since long names tend to differ at their ends."""
    kept = min(len(text), width)
    short = text
    while cell_len(short) > width and kept > 1:
        kept -= 1
        short = f"{text[: kept // 2]}…{text[kept // 2 - kept :]}"
    return short


def badge(key: str) -> Text:
    return Text(key.replace("_", " "), STYLES[key])


def print_wrapped(
    out: Console, text: str | Text, indent: int = 0, style: str = "", mark: Text | None = None
) -> None:
    """Print prose with an even margin, in which `mark` stands, and no trailing spaces."""
    margin = mark or Text()
    prose = Text(printable(text), style) if isinstance(text, str) else text
    for line in prose.wrap(out, max(min(out.width, _WIDEST_PROSE) - indent, 20), overflow="fold"):
        line.rstrip()
        out.print(Text.assemble(margin, " " * (indent - len(margin)), line), soft_wrap=True)
        margin = Text()


def print_heading(out: Console, heading: str) -> None:
    out.print()
    print_wrapped(out, heading, style="bold")


def print_table(out: Console, headings: Sequence[str], rows: Iterable[Sequence[str | Text]]) -> None:
    """Rows of a name, a badge and figures. Only the name gives way on a narrow terminal."""
    lines = [[Text(heading, "dim") for heading in headings]]
    lines += [[Text(printable(cell)) if isinstance(cell, str) else cell for cell in row] for row in rows]
    widths = [max(cell.cell_len for cell in column) for column in zip(*lines, strict=True)]
    widths[0] = min(widths[0], max(out.width - sum(width + 2 for width in widths[1:]), 12))
    for line in lines:
        line[0].plain = shorten(line[0].plain, widths[0])
        for position, (cell, width) in enumerate(zip(line, widths, strict=True)):
            cell.align("left" if position < 2 else "right", width)
    out.print(Text("\n").join(Text("  ").join(line) for line in lines), soft_wrap=True)


def print_json(document: object) -> None:
    import orjson

    try:
        sys.stdout.buffer.write(orjson.dumps(document, option=orjson.OPT_APPEND_NEWLINE))
        sys.stdout.flush()
    except BrokenPipeError:
        _discard_output(sys.stdout)


def require_place_for_html(path: Path | None) -> None:
    """`--html *.csv`, typed as if the option were a flag, must not cost the first file."""
    if path:
        is_named_so = path.suffix.lower() in (".html", ".htm")
        require_place(path, "an HTML report", b"" if is_named_so else b"<!doctype html>")


def write_html(path: Path, snapshot: "Snapshot", title: str, reports: Sequence["ReportDict"] = ()) -> None:
    from driftmon.web.pages.standalone import render_file

    save([render_file(snapshot, title, reports).encode(errors="replace")], path)
