"""A number's key: an int64 that sorts as the number does, so that dropping low bits makes buckets.

The key is the float64 bit pattern, which gives buckets of equal relative width, with one change: magnitudes
between 0.5 and 1 are keyed on their distance from 1, so that probabilities are resolved as finely near 1 as
near 0. That takes 52 more exponents, which come from dropping the last bit of magnitudes under 1e-276.
"""

import numpy as np
from numpy.typing import NDArray

from driftmon.histograms.kernel import inlined, kernel, subkernel
from driftmon.histograms.machine import bits_of, float_of, signed

MISSING = -(1 << 63)
INFINITY = 0x7FF << 52
_ONE = 0x3FF << 52
_HALF = 0x3FE << 52
_ROOM = 52 << 52
_HALF_KEY = _HALF - _ROOM

# The ring has 1,024 positions, 1/16,384 of a power of two apart (0.002 at a latitude of 40), and wraps.
# Each has two cells, picked by a hash of the key: one repeated value fills one, a crowd of values both.
RING_SHIFT = 38
RING_POSITIONS = 1_024
RING_CELLS = 2 * RING_POSITIONS


@subkernel
def key_of(value: float) -> int:
    size = abs(value)
    bits = bits_of(size)
    small = max(bits - _ROOM, bits >> 1)
    mirrored = _HALF_KEY + (_HALF - bits_of(1.0 - size))
    key = bits if size >= 1.0 else mirrored if size > 0.5 else small
    key = -key if value < 0.0 else key
    return key if value == value else MISSING


@subkernel
def value_of(key: int) -> float:
    bits = INFINITY if key == MISSING else min(abs(key), INFINITY)
    mirrored = 1.0 - float_of(_HALF + _HALF_KEY - bits)
    small = float_of(bits + min(bits, _ROOM) if bits <= _HALF_KEY else 0)
    size = float_of(bits) if bits >= _ONE else mirrored if bits > _HALF_KEY else small
    return -size if key < 0 else size


@subkernel
def is_whole(key: int) -> bool:
    size = float_of(abs(key))
    return (key == 0) | (abs(key) >= _ONE) & (abs(key) < INFINITY) & bool(size == np.floor(size))


@subkernel
def ring_cell(key: int) -> int:
    folded = np.uint32(np.uint32(key) ^ np.uint32(key >> 32))
    side = np.uint32(folded * np.uint32(0x9E3779B1)) >> np.uint32(31)
    return (key >> (RING_SHIFT - 1)) & (RING_CELLS - 2) | signed(side)


@inlined
def bounds_of(start: int, width: int, minimum: float, maximum: float) -> tuple[float, float]:
    # Nothing but the very tiniest numbers shares the bucket of zero.
    end = start | ((1 << width) - 1) if start else 0
    low, high = value_of(start), value_of(end)
    # Near 1 there are more keys than floats, so a bound can round to a float of the next bucket.
    low = float_of(bits_of(low) + (1 if start > 0 else -1)) if key_of(low) < start else low
    high = float_of(bits_of(high) - (1 if end > 0 else -1)) if key_of(high) > end else high
    return min(max(min(low, high), minimum), maximum), max(min(high, maximum), minimum)


@kernel
def bucket_bounds(
    keys: NDArray[np.int64], shift: int, minimum: float, maximum: float
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The least and the greatest value that each bucket can hold."""
    lows, highs = np.empty(len(keys)), np.empty(len(keys))
    for index in range(len(keys)):
        lows[index], highs[index] = bounds_of(keys[index] << shift, shift, minimum, maximum)
    return lows, highs


@kernel
def mean_of(
    lows: NDArray[np.float64], highs: NDArray[np.float64], counts: NDArray[np.int64], total: int
) -> float:
    """From the buckets' centres."""
    mean = 0.0
    for index in range(len(counts)):
        mean += (lows[index] / 2 + highs[index] / 2) * (counts[index] / total)
    return mean
