"""Small text files parsed in one go, since setting a parser up costs as much as hundreds of rows.

Only parsing is shared. Each file gets its own rows back, and is converted as if it had been read alone.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from driftmon.histograms.machine import Integers
from driftmon.readers.chunks import Chunk
from driftmon.readers.conversion import Conversion
from driftmon.readers.delimited import DelimitedDecoder, start_file
from driftmon.readers.json_parts import has_large_floats, piece_as_if_alone
from driftmon.readers.json_text import JsonDecoder
from driftmon.readers.layout import Layout
from driftmon.readers.quoting import in_quotes_at
from driftmon.readers.rows import Piece
from driftmon.readers.scanning import codes_of, count_byte

_CR, _LF, _OPEN, _CLOSE = b"\r\n{}"


class Excerpt(NamedTuple):
    """Whole records of one file."""

    chunk: Chunk
    layout: Layout | None
    """None for JSON Lines."""
    conversion: Conversion


def parse_together(excerpts: Sequence[Excerpt], json: JsonDecoder) -> Iterator[tuple[int, Piece]]:
    """Pieces, by their excerpts' places. Any that is left out must be decoded by itself."""
    alike: dict[Layout | None, list[int]] = defaultdict(list)
    for place, excerpt in enumerate(excerpts):
        if excerpt.chunk.data.endswith(b"\n"):
            alike[excerpt.layout].append(place)
    for places in alike.values():
        if len(places) > 1:
            pieces = _pieces([excerpts[place] for place in places], json)
            yield from ((place, piece) for place, piece in zip(places, pieces, strict=False) if piece)


def _pieces(excerpts: Sequence[Excerpt], json: JsonDecoder) -> Iterator[Piece | None]:
    """One item for each, or none."""
    _, layout, conversion = excerpts[0]
    data = b"".join(excerpt.chunk.data for excerpt in excerpts)
    line_ends = np.flatnonzero(codes_of(data) == _LF)
    if not _has_a_row_a_line(data, line_ends, layout):
        return
    delimited = layout and DelimitedDecoder(layout, conversion, is_whole_file=False)
    joined = Chunk(data, _line_ends=len(line_ends))
    batch = delimited.parse_strictly(joined) if delimited else json.parse_unless_sparse(joined)
    if batch is None or len(batch) != len(line_ends):
        return
    may_be_rounded = not delimited and has_large_floats(batch)
    bounds = np.searchsorted(line_ends, np.cumsum([0, *(len(excerpt.chunk.data) for excerpt in excerpts)]))
    for (chunk, _, own), (start, end) in zip(excerpts, pairwise(bounds.tolist()), strict=True):
        part = pa.concat_batches([batch.slice(start, end - start)])  # A slice would weigh as much as all.
        if layout and delimited:
            start_file(own, layout)
            yield delimited.piece_of(part, chunk)
        else:
            yield piece_as_if_alone(part, chunk, may_be_rounded)


def _has_a_row_a_line(data: bytes, line_ends: Integers, layout: Layout | None) -> bool:
    """As far as it shows before parsing. What is left open, the number of rows then tells."""
    codes = codes_of(data)
    has_return = codes[line_ends - 1] == _CR
    if b"\r" in data and count_byte(data, b"\r") > np.count_nonzero(has_return):
        return False
    firsts, lasts = np.append(0, line_ends[:-1] + 1), line_ends - 1 - has_return
    if layout is None:
        # `}`, a line end and `{` can follow each other only between records.
        return bool((codes[firsts] == _OPEN).all() and (codes[lasts] == _CLOSE).all())
    if (lasts < firsts).any():
        return False
    return b'"' not in data or not in_quotes_at(data, line_ends, layout.delimiter).any()
