"""The kernels that put two histograms of numbers on the same cells.

Thousands of stray values can use up the budget and leave a narrow core in one bucket. The ring counts the
same values by finer bits, but wraps, so it mixes buckets. Where one bucket makes up much of its stretch of
the ring, that stretch shows how the bucket's values are spread, and the bucket is split in those proportions.
"""

from typing import Any, NamedTuple

import numpy as np

from driftmon.histograms.kernel import inlined, kernel, subkernel
from driftmon.histograms.keys import (
    RING_CELLS,
    RING_POSITIONS,
    RING_SHIFT,
    bounds_of,
    key_of,
    ring_cell,
    value_of,
)
from driftmon.histograms.machine import Integers, signed, unsigned, wrapping_add
from driftmon.histograms.packing import read_array
from driftmon.histograms.tally import clear, total_of

Side = tuple[Integers, Integers, int, float, float, Integers]
"""A histogram's keys, counts, shift, minimum, maximum and packed ring."""

_ROUNDING = 1e-14
"""Relative. Above the error of writing a number with 15 digits, as spreadsheets and databases do."""
CROWDED_SHARE = 0.04
_LEAST_SHARE_OF_STRETCH = 0.25
_SINGLE_SHARE = 0.75
_PAST_THE_END = (1 << 63) - 1
# The rows of `cells`: a cell's first key, how many low bits its keys may differ in, and its counts.
_START, _WIDTH, _FIRST, _SECOND, _SINGLE = range(5)
_RING_PERIOD_SHIFT = RING_SHIFT + 10


class JoinedNumbers(NamedTuple):
    """Cells still without their bounds, which cost more than the rest and which scoring needs for few."""

    cells: Any
    size: int
    limits: tuple[float, float]
    """The least and the greatest value of either side."""
    whole: bool
    minimum: float
    """The reference's, rounded as its values were."""
    maximum: float


@kernel
def float32_keys(keys: Integers, shift: int, minimum: float, maximum: float) -> Integers:
    """The bucket that each bucket's centre falls in once rounded to float32. Some may be equal."""
    rounded = np.empty(len(keys), np.int64)
    for index in range(len(keys)):
        centre = min(max(value_of(keys[index] << shift | (1 << shift) >> 1), minimum), maximum)
        rounded[index] = key_of(np.float64(np.float32(centre))) >> shift
    return rounded


@kernel
def snapped_keys(keys: Integers, known: Integers) -> tuple[Integers, float, float]:
    """Each as the least known key that differs by rounding alone (0.3 and 0.1 + 0.2), and their range."""
    snapped, nearest = np.empty(len(keys), np.int64), 0
    for index in range(len(keys)):
        value = value_of(keys[index])
        margin = _ROUNDING * abs(value)
        while nearest < len(known) - 1 and value_of(known[nearest]) < value - margin:
            nearest += 1
        snapped[index] = known[nearest] if abs(value - value_of(known[nearest])) < margin else keys[index]
    return snapped, value_of(snapped[0]), value_of(snapped[-1])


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
    room = len(first_keys) + len(second_keys) + 1
    keys, firsts, seconds = np.empty(room, np.int64), np.empty(room, np.int64), np.empty(room, np.int64)
    first = second = size = first_count = second_count = previous = 0
    while first < len(first_keys) or second < len(second_keys):
        first_key = first_keys[unsigned(first)] >> first_shift if first < len(first_keys) else _PAST_THE_END
        second_key = (
            second_keys[unsigned(second)] >> second_shift if second < len(second_keys) else _PAST_THE_END
        )
        key = min(first_key, second_key)
        if key != previous or size == 0:
            previous, size, first_count, second_count = key, size + 1, 0, 0
        if first_key == key and first < len(first_keys):
            first, first_count = first + 1, first_count + first_counts[unsigned(first)]
        if second_key == key and second < len(second_keys):
            second, second_count = second + 1, second_count + second_counts[unsigned(second)]
        last = unsigned(size - 1)
        keys[last], firsts[last], seconds[last] = key, first_count, second_count
    return keys[:size], firsts[:size], seconds[:size]


@kernel
def number_cells(reference: Side, current: Side) -> tuple[Any, int]:
    """The cells, and how many there are."""
    shift = max(reference[2], current[2])
    keys, firsts, seconds = outer_join(
        reference[0], reference[1], shift - reference[2], current[0], current[1], shift - current[2]
    )
    crowds = CROWDED_SHARE * total_of(firsts), CROWDED_SHARE * total_of(seconds)
    crowded = 0
    for index in range(len(keys) if shift else 0):
        crowded += (firsts[index] > crowds[0]) | (seconds[index] > crowds[1])
    cells = np.empty((5, len(keys) + crowded * RING_POSITIONS), np.int64)
    if crowded:
        rings = np.empty((2, RING_CELLS), np.int64)
        return cells, _split_crowded(reference, current, keys, firsts, seconds, crowds, rings, cells)
    for index in range(len(keys)):
        cells[_START, index], cells[_WIDTH, index], cells[_SINGLE, index] = keys[index] << shift, shift, 0
    for index in range(len(keys)):
        cells[_FIRST, index], cells[_SECOND, index] = firsts[index], seconds[index]
    return cells, len(keys)


@kernel
def describe_cells(joined: JoinedNumbers) -> tuple[Any, Any, Integers, Integers, Any]:
    """The fields of `AlignedNumbers`, up to `single`."""
    lows, highs, single = np.empty(joined.size), np.empty(joined.size), np.empty(joined.size, np.bool_)
    for index in range(joined.size):
        lows[index], highs[index], single[index] = describe_cell(joined, index)
    reference, current = counts_of(joined)
    return lows, highs, reference, current, single


@kernel
def counts_of(joined: JoinedNumbers) -> tuple[Integers, Integers]:
    """Not a subkernel: the views that it returns need their reference counts."""
    return joined.cells[_FIRST][: joined.size], joined.cells[_SECOND][: joined.size]


@inlined
def describe_cell(joined: JoinedNumbers, index: int) -> tuple[float, float, bool]:
    """The least and the greatest value that it can hold, and whether it is (nearly all) one value."""
    cells, (least, greatest) = joined.cells, joined.limits
    low, high = bounds_of(cells[_START, index], cells[_WIDTH, index], least, greatest)
    if joined.whole & (np.ceil(low) <= high):
        low, high = np.ceil(low) + 0.0, np.floor(high)
    return low, high, (low == high) | (cells[_SINGLE, index] != 0)


@subkernel
def _split_crowded(
    reference: Side,
    current: Side,
    keys: Integers,
    firsts: Integers,
    seconds: Integers,
    crowds: tuple[float, float],
    rings: Any,
    cells: Any,
) -> int:
    """Fill `cells` from the joined buckets, and return their number."""
    shift = max(reference[2], current[2])
    _fill_ring(reference, rings[0])
    _fill_ring(current, rings[1])
    size = 0
    for index in range(len(keys)):
        start, width, first, second = keys[index] << shift, shift, firsts[index], seconds[index]
        cells[_FIRST, size], cells[_SECOND, size] = first, second
        if (first > crowds[0] or second > crowds[1]) and _can_split(rings, start, shift, first, second):
            width, end = RING_SHIFT, size + (1 << (shift - RING_SHIFT))
            _split(reference, rings[0], start, cells[_FIRST][size:end])
            _split(current, rings[1], start, cells[_SECOND][size:end])
        for piece in range(size, size + (1 << (shift - width))):
            first, second = cells[_FIRST, piece], cells[_SECOND, piece]
            if first or second:
                cells[_START, size], cells[_WIDTH, size] = start, width
                cells[_FIRST, size], cells[_SECOND, size] = first, second
                cells[_SINGLE, size] = (
                    (first > crowds[0] or second > crowds[1])
                    and (first <= crowds[0] or _is_single(rings[0], start, width, first))
                    and (second <= crowds[1] or _is_single(rings[1], start, width, second))
                )
                size += 1
            start = wrapping_add(start, 1 << width)
    return size


@subkernel
def _fill_ring(side: Side, ring: Integers) -> None:
    """A side's ring, without the zeros: they have a bucket of their own, and are often many."""
    keys, counts, shift, _, _, packed = side
    if shift:
        read_array(signed(packed.ctypes.data), ring)
    else:
        clear(ring)
    for index in range(len(keys)):
        if not shift:
            ring[ring_cell(keys[index])] += counts[index]
        if keys[index] == 0:
            ring[0] = max(ring[0] - counts[index], 0)


@subkernel
def _stretch(ring: Integers, start: int, width: int) -> slice:
    """The cells of the ring that a range of keys falls in."""
    first = ring_cell(start) & ~1
    return slice(first, min(first + (2 << max(width - RING_SHIFT, 0)), len(ring)))


@subkernel
def _can_split(rings: Any, start: int, shift: int, first: int, second: int) -> bool:
    stretch = _stretch(rings[0], start, shift)
    return (
        RING_SHIFT < shift <= _RING_PERIOD_SHIFT
        and start != 0
        and (
            first > _LEAST_SHARE_OF_STRETCH * total_of(rings[0][stretch])
            or second > _LEAST_SHARE_OF_STRETCH * total_of(rings[1][stretch])
        )
    )


@subkernel
def _split(side: Side, ring: Integers, start: int, pieces: Integers) -> None:
    """Spread the count in `pieces[0]` over all pieces as the ring is spread, within the side's own range.

    A repeated value fills one cell of its position, where a crowd fills both. The commonest such value is
    served first, or what other buckets add to the stretch would smear it.
    """
    count, peak, peak_piece = pieces[0], 0, 0
    least, greatest = key_of(side[3]) >> RING_SHIFT, key_of(side[4]) >> RING_SHIFT
    for piece in range(len(pieces)):
        position = (start >> RING_SHIFT) + piece
        cell = 2 * (position % RING_POSITIONS)
        more, fewer = max(ring[cell], ring[cell + 1]), min(ring[cell], ring[cell + 1])
        pieces[piece] = more + fewer if least <= position <= greatest else 0
        is_repeated = more > 3 * fewer + 8 or more >= _SINGLE_SHARE * count
        if pieces[piece] and is_repeated and more > peak:
            peak, peak_piece = more, piece
    pieces[peak_piece] -= peak
    peak = min(peak, count)
    _apportion(count - peak, pieces)
    pieces[peak_piece] += peak


@subkernel
def _apportion(count: int, weights: Integers) -> None:
    """Replace weights by whole numbers in their proportions that add up to `count`."""
    total = total_of(weights)
    running = given = 0
    for index in range(len(weights)):
        running += weights[index]
        due = count if running == total else min(int(count * (running / total) + 0.5), count)
        weights[index], given = due - given, due


@subkernel
def _is_single(ring: Integers, start: int, width: int, count: int) -> bool:
    """Whether one value can account for a count. It fills one cell of the ring; a crowd fills two."""
    fullest = 0
    for cell in ring[_stretch(ring, start, width)]:
        fullest = max(fullest, cell)
    return fullest >= _SINGLE_SHARE * count
