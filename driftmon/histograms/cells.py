"""The kernels that put two histograms of numbers on the same cells.

Thousands of stray values can use up the budget and leave a narrow core in one bucket. The ring counts the same
values by finer bits, but wraps, so it mixes buckets. Where one bucket makes up much of its stretch of the ring,
that stretch shows how the bucket's values are spread, and the bucket is split in those proportions.
"""

from typing import Any

import numpy as np

from driftmon.histograms.kernel import kernel, subkernel
from driftmon.histograms.keys import RING_CELLS, RING_POSITIONS, RING_SHIFT, key_of, ring_cell, value_of
from driftmon.histograms.machine import Integers
from driftmon.histograms.tally import clear, total_of

Side = tuple[Integers, Integers, int, float, float, Integers]
"""A histogram's keys, counts, shift, minimum, maximum and ring."""

_CROWDED_SHARE = 0.04
_LEAST_SHARE_OF_STRETCH = 0.25
_SINGLE_SHARE = 0.75
_RING_PERIOD_SHIFT = RING_SHIFT + 10


@kernel
def float32_keys(keys: Integers, shift: int, minimum: float, maximum: float) -> Integers:
    """The bucket that each bucket's centre falls in once rounded to float32. Neighbours may come to be equal."""
    rounded = np.empty(len(keys), np.int64)
    for index in range(len(keys)):
        centre = min(max(value_of(keys[index] << shift | (1 << shift) >> 1), minimum), maximum)
        rounded[index] = key_of(np.float64(np.float32(centre))) >> shift
    return rounded


@kernel
def outer_join(
    first_keys: Integers,
    first_counts: Integers,
    first_shift: int,
    second_keys: Integers,
    second_counts: Integers,
    second_shift: int,
) -> tuple[Integers, Integers, Integers]:
    """The union of two sides' keys, each side's shifted further, with each side's counts."""
    joined = np.empty((3, len(first_keys) + len(second_keys)), np.int64)
    first = second = size = 0
    while first < len(first_keys) or second < len(second_keys):
        if second == len(second_keys):
            key = first_keys[first] >> first_shift
        else:
            key = second_keys[second] >> second_shift
            if first < len(first_keys):
                key = min(key, first_keys[first] >> first_shift)
        joined[0, size], joined[1, size], joined[2, size] = key, 0, 0
        while first < len(first_keys) and first_keys[first] >> first_shift == key:
            joined[1, size] += first_counts[first]
            first += 1
        while second < len(second_keys) and second_keys[second] >> second_shift == key:
            joined[2, size] += second_counts[second]
            second += 1
        size += 1
    return joined[0][:size], joined[1][:size], joined[2][:size]


@kernel
def number_cells(reference: Side, current: Side) -> tuple[Any, Any, Integers, Integers, Any]:
    """The fields of `AlignedNumbers`, up to `single`."""
    shift = max(reference[2], current[2])
    keys, firsts, seconds = outer_join(
        reference[0], reference[1], shift - reference[2], current[0], current[1], shift - current[2]
    )
    totals = total_of(firsts), total_of(seconds)
    crowded = 0
    for index in range(len(keys) if shift else 0):
        crowded += _is_crowded(firsts[index], seconds[index], totals)
    rings = np.empty((2, RING_CELLS), np.int64)
    if crowded:
        _fill_ring(reference, rings[0])
        _fill_ring(current, rings[1])

    room = len(keys) + crowded * RING_POSITIONS
    bounds, counts, single = np.empty((2, room)), np.empty((2, room), np.int64), np.empty(room, np.bool_)
    minimum, maximum = min(reference[3], current[3]), max(reference[4], current[4])
    size = 0
    for index in range(len(keys)):
        start, width, pieces = keys[index] << shift, shift, 1
        counts[0, size], counts[1, size] = firsts[index], seconds[index]
        is_crowded = shift > 0 and _is_crowded(firsts[index], seconds[index], totals)
        if is_crowded and RING_SHIFT < shift <= _RING_PERIOD_SHIFT and start != 0:
            positions = 1 << (shift - RING_SHIFT)
            if _stands_out(rings, start, positions, firsts[index], seconds[index]):
                width, pieces = RING_SHIFT, positions
                _split(reference, rings[0], start, counts[0][size : size + pieces])
                _split(current, rings[1], start, counts[1][size : size + pieces])
        first_piece = size
        for piece in range(pieces):
            first, second = counts[0, first_piece + piece], counts[1, first_piece + piece]
            if first or second:
                low = start + (piece << width)
                # Only subnormal numbers share the bucket of zero.
                high = low | ((1 << width) - 1) if low else 0
                bounds[0, size] = min(max(value_of(low), minimum), maximum)
                bounds[1, size] = max(min(value_of(high), maximum), minimum)
                counts[0, size], counts[1, size] = first, second
                single[size] = bounds[0, size] == bounds[1, size] or (
                    is_crowded
                    and _is_single(rings[0], low, high, first, totals[0])
                    and _is_single(rings[1], low, high, second, totals[1])
                    and _is_crowded(first, second, totals)
                )
                size += 1
    return bounds[0][:size], bounds[1][:size], counts[0][:size], counts[1][:size], single[:size]


@subkernel
def _is_crowded(first: int, second: int, totals: tuple[int, int]) -> bool:
    return first > _CROWDED_SHARE * totals[0] or second > _CROWDED_SHARE * totals[1]


@subkernel
def _fill_ring(side: Side, ring: Integers) -> None:
    keys, counts, shift, _, _, stored = side
    clear(ring)
    for cell in range(len(stored)):
        ring[cell] = stored[cell]
    for index in range(0 if shift else len(keys)):
        ring[ring_cell(keys[index])] += counts[index]


@subkernel
def _at_position(ring: Integers, position: int) -> tuple[int, int]:
    """The counts of the even and of the odd keys there."""
    cell = 2 * (position % RING_POSITIONS)
    return ring[cell], ring[cell + 1]


@subkernel
def _stands_out(rings: Any, start: int, positions: int, first: int, second: int) -> bool:
    cell = ring_cell(start) & ~1
    stretch = slice(cell, cell + 2 * positions)
    around_first, around_second = total_of(rings[0][stretch]), total_of(rings[1][stretch])
    return first > _LEAST_SHARE_OF_STRETCH * around_first or second > _LEAST_SHARE_OF_STRETCH * around_second


@subkernel
def _split(side: Side, ring: Integers, start: int, pieces: Integers) -> None:
    """Spread the count in `pieces[0]` over all pieces as the ring is spread, within the side's own range."""
    count = pieces[0]
    least, greatest = key_of(side[3]) >> RING_SHIFT, key_of(side[4]) >> RING_SHIFT
    for piece in range(len(pieces)):
        position = (start >> RING_SHIFT) + piece
        even, odd = _at_position(ring, position)
        pieces[piece] = even + odd if least <= position <= greatest else 0
    weight = total_of(pieces)
    running = given = 0
    for piece in range(len(pieces)):
        running += pieces[piece]
        due = count if running == weight else min(int(count * (running / weight) + 0.5), count)
        pieces[piece], given = due - given, due


@subkernel
def _is_single(ring: Integers, low: int, high: int, count: int, total: int) -> bool:
    """Whether one value can account for a cell's count: it tips its position to even or to odd, as a crowd cannot."""
    tipped = 0
    for position in range(
        low >> RING_SHIFT, min(high >> RING_SHIFT, (low >> RING_SHIFT) + RING_POSITIONS) + 1
    ):
        even, odd = _at_position(ring, position)
        tipped = max(tipped, abs(even - odd))
    return tipped >= _SINGLE_SHARE * count or count <= _CROWDED_SHARE * total
