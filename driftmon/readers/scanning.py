"""Searches of bytes that are several times quicker than Python's own."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from driftmon.histograms.kernel import brief_kernel
from driftmon.readers.media import Bytes

CACHED_BYTES = 512 << 10
"""As much as stays in the processor's cache."""
_BLOCK_BYTES = 1 << 12
_BYTES_WORTH_NUMPY = 1 << 16


def codes_of(data: Bytes | pa.Buffer) -> NDArray[np.uint8]:
    """Read-only, or a kernel would be compiled once for bytes and once for a bytearray."""
    return np.frombuffer(memoryview(data).toreadonly(), np.uint8)


def count_byte(data: Bytes, byte: bytes) -> int:
    if len(data) < _BYTES_WORTH_NUMPY:
        return bytes(data).count(byte)
    codes = codes_of(data)
    blocks = (codes[start : start + CACHED_BYTES] for start in range(0, len(codes), CACHED_BYTES))
    return sum(int(np.count_nonzero(block == ord(byte))) for block in blocks)


def has_pair(data: Bytes, first: bytes, lowest: bytes, highest: bytes) -> bool:
    """Whether the byte `first` is anywhere followed by one in that range."""
    return _has_pair(codes_of(data), *np.frombuffer(first + lowest + highest, np.uint8))


@brief_kernel
def _has_pair(codes: Any, first: np.uint8, lowest: np.uint8, highest: np.uint8) -> bool:
    # A loop is vectorised only if it has no way out.
    for start in range(0, len(codes), _BLOCK_BYTES):
        block, following = codes[start:], codes[start + 1 : start + 1 + _BLOCK_BYTES]
        is_found = False
        for position in range(len(following)):
            after = following[position]
            is_found |= (block[position] == first) & (after >= lowest) & (after <= highest)
        if is_found:
            return True
    return False
