"""A quick look at text that is mostly tidy. Each of Arrow's calls costs as much as thousands of values."""

from functools import lru_cache, partial
from typing import Any

import numpy as np
import pyarrow as pa

from driftmon.histograms.kernel import brief_kernel
from driftmon.histograms.machine import Integers, signed
from driftmon.readers.arrays import null_where
from driftmon.readers.scanning import codes_of

_SPACE = 0x20
_LATIN_SIGNS = 0xC2
"""The first byte of a no-break space, among others."""
_WORD_BYTES = 7
_UNTIDY = -1
_BLOCK_ROWS = 1 << 13  # Other threads get their turn between blocks.


def quickly_nulled(text: pa.Array, spellings: tuple[str, ...]) -> pa.Array | None:
    """With those short spellings as null. None if trimming or normalising might change any value."""
    _, offsets, data = text.buffers()
    if not offsets or not data:
        return None
    starts = np.frombuffer(codes_of(offsets), np.int32, len(text) + 1, 4 * text.offset)
    codes, words, found = codes_of(data), _words(spellings), np.empty(len(text), np.bool_)
    count = 0
    for first in range(0, len(text), _BLOCK_ROWS):
        if (more := _find_spelled(starts, codes, words, found, first)) == _UNTIDY:
            return None
        count += more
    return null_where(pa.array(found), text) if count else text


@lru_cache(maxsize=256)
def _words(spellings: tuple[str, ...]) -> Integers:
    return np.array([int.from_bytes(each.encode()) for each in spellings], np.int64)


@partial(brief_kernel, boundscheck=True)
def _find_spelled(starts: Integers, codes: Any, words: Integers, found: Any, first: int) -> int:
    """Mark and count those in the block of rows from `first`."""
    last, is_normal = min(first + _BLOCK_ROWS, len(found)), True
    for code in codes[starts[first] : starts[last]]:
        # By their first byte: Latin, basic Cyrillic and Chinese characters never combine with a neighbour.
        is_normal &= (code < 0xCC) | ((code >= 0xD0) & (code <= 0xD1)) | ((code >= 0xE4) & (code <= 0xE9))
    if not is_normal:
        return _UNTIDY
    count = 0
    for row in range(first, last):
        start, end = starts[row], starts[row + 1]
        if start < end:
            if codes[start] <= _SPACE or codes[end - 1] <= _SPACE:
                return _UNTIDY
            if codes[start] == _LATIN_SIGNS or codes[max(end - 2, start)] == _LATIN_SIGNS:
                return _UNTIDY
        is_spelled = False
        if end - start <= _WORD_BYTES:
            word = 0
            for position in range(start, end):
                word = word << 8 | signed(codes[position])
            for spelled in words:
                is_spelled |= word == spelled
        found[row] = is_spelled
        count += is_spelled
    return count
