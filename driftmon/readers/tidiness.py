"""A quick look at text that is mostly tidy. Each of Arrow's calls costs as much as thousands of values."""

from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from driftmon.histograms.kernel import brief_kernel
from driftmon.histograms.machine import Integers, signed
from driftmon.readers.scanning import codes_of

_SPACE = 0x20
_LATIN_SIGNS = 0xC2
"""The first byte of a no-break space, among others."""
_WORD_BYTES = 7
_BLOCK_ROWS = 1 << 13  # Other threads get their turn between blocks.


def find_spelled(text: pa.Array, spellings: tuple[str, ...]) -> NDArray[np.bool_] | None:
    """Which values are among the short `spellings`. None if trimming or normalising might change any."""
    _, offsets, data = text.buffers()
    if not offsets or not data:
        return None
    starts = np.frombuffer(codes_of(offsets), np.int32, len(text) + 1, 4 * text.offset)
    codes, words, found = codes_of(data), _words(spellings), np.zeros(len(text), np.bool_)
    for row in range(0, len(text), _BLOCK_ROWS):
        if not _find_spelled(starts[row : row + _BLOCK_ROWS + 1], codes, words, found[row:]):
            return None
    return found


@lru_cache(maxsize=256)
def _words(spellings: tuple[str, ...]) -> Integers:
    return np.array([int.from_bytes(each.encode()) for each in spellings], np.int64)


@brief_kernel
def _find_spelled(starts: Integers, codes: Any, words: Integers, found: Any) -> bool:
    is_normal = True
    for code in codes[starts[0] : starts[-1]]:
        # By their first byte: Latin, basic Cyrillic and Chinese characters never combine with a neighbour.
        is_normal &= (code < 0xCC) | ((code >= 0xD0) & (code <= 0xD1)) | ((code >= 0xE4) & (code <= 0xE9))
    if not is_normal:
        return False
    for row in range(len(starts) - 1):
        start, end = starts[row], starts[row + 1]
        if start < end:
            if codes[start] <= _SPACE or codes[end - 1] <= _SPACE:
                return False
            if codes[start] == _LATIN_SIGNS or codes[max(end - 2, start)] == _LATIN_SIGNS:
                return False
        if end - start <= _WORD_BYTES:
            word = 0
            for position in range(start, end):
                word = word << 8 | signed(codes[position])
            for spelled in words:
                if word == spelled:
                    found[row] = True
    return True
