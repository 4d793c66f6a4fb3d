"""Small CSV bodies as one table, since setting the parser up costs as much as hundreds of rows."""

import codecs
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import filterfalse, groupby, islice, repeat, takewhile
from operator import methodcaller

import numpy as np

from driftmon.readers.layout import Layout, decimal_below, has_padded_quotes
from driftmon.readers.quoting import in_quotes_at
from driftmon.readers.scanning import count_byte, has_pair

Table = tuple[bytes, Layout]

_LINE_END = re.compile(rb"[\r\n]")
_QUOTED_COMMA = re.compile(rb'"[-+\d][\d. ]*,\d')


def join_alike(bodies: Sequence[bytes], layout_of: Callable[[bytes], Layout | None]) -> Iterator[Table]:
    """Runs of bodies that would each be read in the same way, each run as one body."""
    start = 0
    while start < len(bodies):
        if (layout := layout_of(bodies[start])) is None:
            start += 1
            continue
        rest = islice(bodies, start, None)
        run = list(takewhile(methodcaller("startswith", layout.preamble), rest) if layout.preamble else rest)
        start += len(run)
        parts, rows = _below(layout.preamble, run)
        if not _may_differ(parts, rows, layout):
            yield from _tables(run, parts, rows, layout)
            continue
        for own, group in groupby(run, layout_of):
            if own:
                alike = list(group)
                parts, rows = _below(own.preamble, alike)
                if own.decimal is None and _has_both_marks(rows, own.delimiter):
                    yield from zip(alike, repeat(own))
                else:
                    yield from _tables(alike, parts, rows, own)


def _below(header: bytes, bodies: Sequence[bytes]) -> tuple[list[bytes], bytes]:
    """The rows of each body, and of all."""
    below = map(bytes.removeprefix, bodies, repeat(header)) if header else bodies
    parts = list(map(bytes.rstrip, below, repeat(b"\r\n")))
    return parts, b"\n".join([*parts, b""])


def _may_differ(parts: Sequence[bytes], rows: bytes, layout: Layout) -> bool:
    """A quick look for what one header leaves open: a BOM, padding, the decimal mark, units or names."""
    has_bom = not rows.isascii() and codecs.BOM_UTF8 in rows
    if not _is_joinable(layout) or has_bom or has_padded_quotes(rows, layout.delimiter):
        return True
    if _has_both_marks(rows, layout.delimiter):
        return True
    if b"\r" not in rows and count_byte(rows, b"\n") == len(parts):
        return False
    mark = re.escape(layout.delimiter)
    has_number_on_top = re.compile(rf"(?:[^\r\n]*?{mark})??-?\d+(?:[.,]\d+)?(?:{mark}|[\r\n])".encode()).match
    return any(map(_LINE_END.search, filterfalse(has_number_on_top, parts)))


def _has_both_marks(rows: bytes, delimiter: str) -> bool:
    """Whether numbers may have points and commas, so that 1.234 depends on the body that it is in."""
    if b"." not in rows:
        return False
    if delimiter != ",":
        return has_pair(rows, b",", b"0", b"9")
    may_quote_numbers = has_pair(rows, b'"', b"-", b"9") or has_pair(rows, b'"', b"+", b"+")
    return may_quote_numbers and _QUOTED_COMMA.search(rows) is not None


def _is_joinable(layout: Layout) -> bool:
    # Blank lines are values of a lone column.
    return len(layout.names) > 1 and layout.suits_other_rows


def _tables(bodies: Sequence[bytes], parts: Sequence[bytes], rows: bytes, layout: Layout) -> list[Table]:
    if len(bodies) > 1 and _is_joinable(layout) and not _has_open_quote(parts, rows, layout.delimiter):
        decimal = layout.decimal or decimal_below(rows, 0, layout.delimiter)
        return [(layout.preamble + rows, layout._replace(decimal=decimal))]
    return [(body, layout) for body in bodies]


def _has_open_quote(parts: Sequence[bytes], rows: bytes, delimiter: str) -> bool:
    """It would swallow the next body's rows."""
    if b'"' not in rows:
        return False
    ends = np.cumsum(np.fromiter(map(len, parts), np.int64, len(parts)) + 1) - 1
    return bool(in_quotes_at(rows, ends, delimiter).any())
