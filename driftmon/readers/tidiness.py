"""A quick look at whether text needs tidying. Each of Arrow's calls costs as much as thousands of values."""

from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa

from driftmon.histograms.kernel import brief_kernel
from driftmon.histograms.machine import Integers, signed
from driftmon.readers.scanning import codes_of

_SPACE, _LAST_ASCII = 0x20, 0x7F
_WORD_BYTES = 7
_BLOCK_ROWS = 1 << 13  # Other threads get their turn between blocks.


def is_tidy(text: pa.StringArray, spellings: tuple[str, ...]) -> bool:
    """Whether all values are ASCII, with no padding and none of the spellings. May say no wrongly."""
    _, offsets, data = text.buffers()
    if not offsets or not data:
        return False
    starts = np.frombuffer(codes_of(offsets), np.int32, len(text) + 1, 4 * text.offset)
    codes, words = codes_of(data), _words(spellings)
    return all(
        _is_tidy(starts[row : row + _BLOCK_ROWS + 1], codes, words)
        for row in range(0, len(text), _BLOCK_ROWS)
    )


@lru_cache(maxsize=256)
def _words(spellings: tuple[str, ...]) -> Integers:
    return np.array([int.from_bytes(each.encode()[:_WORD_BYTES]) for each in spellings], np.int64)


@brief_kernel
def _is_tidy(starts: Integers, data: Any, words: Integers) -> bool:
    for row in range(len(starts) - 1):
        start, end = starts[row], starts[row + 1]
        if start == end or data[start] <= _SPACE or data[end - 1] <= _SPACE:
            return False
        word = 0
        for position in range(start, min(end, start + _WORD_BYTES)):
            word = word << 8 | signed(data[position])
        for spelled in words:
            if word == spelled:
                return False
    bits = 0
    for code in data[starts[0] : starts[-1]]:
        bits |= signed(code)
    return bits <= _LAST_ASCII
