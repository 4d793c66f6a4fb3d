"""What the pages of a Parquet file claim that decoding them will take."""

from typing import Any

import numpy as np

from driftmon.histograms.kernel import checked_kernel
from driftmon.histograms.machine import Integers
from driftmon.readers.thrift import ABSENT, INT32, STRUCT, TOP, field, scan

PAGE_COST = 4096
DELTA_LENGTH_BYTE_ARRAY, DELTA_BYTE_ARRAY = 1 << 6, 1 << 7
PAGES = np.dtype([(name, np.int64) for name in ("width", "longest", "values", "encodings", "dictionaries")])
"""Of one column: its values' fixed width, its longest page, and a bit for each encoding of its data."""

_DICTIONARY_PAGE = 2
# pyarrow reads this far past a column chunk if the footer says that an old Java writer made it.
_OLD_WRITER_SLACK = 100


def _header_fields() -> Integers:
    """From parquet.thrift: the type and both sizes; then, for each type, the values and their encoding."""
    paths = [field(TOP, number, INT32) for number in (1, 2, 3)]
    for header, encoding in [(5, 2), (6, 2), (7, 2), (8, 4)]:
        paths += [field(field(TOP, header, STRUCT), number, INT32) for number in (1, encoding)]
    return np.array(paths)


_HEADER = _header_fields()


@checked_kernel
def add_up_pages(data: Any, chunks: Integers, columns: Any, most_bytes: int) -> tuple[int, int]:
    """Fill in `columns`, and return the bytes and values of all pages, or of those up to `most_bytes`.

    A row of `chunks` has its values, size, first data page and dictionary page, and its column.
    """
    size = values = 0
    wanted = _HEADER.copy()
    header = np.empty((1, len(wanted)), np.int64)
    for chunk in chunks:
        left, position, column = chunk[0], chunk[2], columns[chunk[4]]
        if min(left, position, chunk[1]) < 0 or max(position, chunk[1]) >> 60:
            raise IndexError
        position = chunk[3] if 0 < chunk[3] < position else position
        end = position + chunk[1] + _OLD_WRITER_SLACK
        while left > 0 and position < end and size <= most_bytes:
            header.fill(ABSENT)
            page = scan(data, position, TOP, wanted, header)[1]
            kind, full, stored = header[0, 0], header[0, 1], header[0, 2]
            if kind not in (0, _DICTIONARY_PAGE, 3):
                raise IndexError
            count, encoding = header[0, 3 + 2 * kind], header[0, 4 + 2 * kind]
            if (full | stored | count) >> 31 or not 0 <= encoding < 63:
                raise IndexError
            size += max(full, stored, count * column.width) + PAGE_COST + page - position
            values += count
            column.longest = max(column.longest, full, stored)
            if kind == _DICTIONARY_PAGE:
                column.dictionaries += 1
            else:
                column.encodings |= 1 << encoding
                column.values += count
                left -= count
            position = page + stored
    return size, values
