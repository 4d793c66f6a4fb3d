"""Small CSV bodies as one table, since setting the parser up costs as much as hundreds of rows."""

from collections.abc import Iterator
from itertools import repeat, takewhile
from operator import methodcaller

import numpy as np

from driftmon.readers.layout import Layout
from driftmon.readers.quoting import in_quotes_at


def join_alike(bodies: Iterator[bytes], layout: Layout) -> tuple[int, list[bytes]]:
    """How many bodies in a row have the header of the first, whose layout this is; and their tables."""
    header, first = layout.preamble, next(bodies)
    # Blank lines are values of a lone column.
    if len(layout.names) == 1 or layout.padded_quotes or header[-1:] not in b"\n":
        return 1, [first]
    alike = [first, *takewhile(methodcaller("startswith", header), bodies)]
    below = map(bytes.removeprefix, alike, repeat(header))
    parts = list(map(bytes.rstrip, below, repeat(b"\r\n")))
    rows = b"\n".join([*parts, b""])
    if b'"' in rows:
        ends = np.cumsum(np.fromiter(map(len, parts), np.int64, len(parts)) + 1) - 1
        if in_quotes_at(np.frombuffer(rows, np.uint8), ends, layout.delimiter).any():
            return len(alike), alike  # An open quote would swallow the next body's rows.
    return len(alike), [header + rows]
