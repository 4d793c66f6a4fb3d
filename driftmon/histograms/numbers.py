"""Records of numbers: a tally, flags, the least and greatest key, then the ring and the distinct-count
registers. Those two are left out while the tally is exact, as they then follow from it."""

from driftmon.histograms.distinct import add_registers, observe
from driftmon.histograms.kernel import subkernel
from driftmon.histograms.keys import INFINITY, RING_CELLS, is_whole, ring_cell
from driftmon.histograms.machine import (
    Integers,
    load_byte,
    load_word,
    signed,
    store_byte,
    store_word,
    trailing_zeros,
    unsigned,
)
from driftmon.histograms.packing import read_array, read_tally, write_array, write_tally
from driftmon.histograms.tally import (
    add,
    add_packed,
    clear,
    collect,
    count_block,
    fit,
    sort_collected,
    take_occupied,
)
from driftmon.histograms.workspace import BLOCK, DENSE_SLOTS, NUMBER_BUDGET, Tally, Work

FLOAT32 = 1
WHOLE = 2
SUMMARY_BYTES = 17


@subkernel
def tally_numbers(work: Work, tally: Tally, keys: Integers, budget: int, floor: int) -> tuple[int, int]:
    """Count keys at a shift of at least `floor`, and return the least and the greatest."""
    least, greatest, nearest_zero, used_bits = INFINITY, -INFINITY, unsigned(INFINITY), 0
    for index in range(len(keys)):
        key = keys[index]
        least, greatest = min(least, key), max(greatest, key)
        nearest_zero = min(nearest_zero, unsigned(abs(key) - 1))
        used_bits |= key
    lossless = max(floor, min(trailing_zeros(used_bits), 52))
    slots = min(DENSE_SLOTS, 16 * budget, 16 * len(keys))
    for shift in range(lossless, 64):
        # Nothing lies between zero and the magnitude nearest to it, so that gap takes no slots.
        gap = max(((signed(nearest_zero) + 1) >> shift) - 1, 0)
        first, last = _close_gap(least >> shift, gap), _close_gap(greatest >> shift, gap)
        if (last >> 1) - (first >> 1) < slots >> 1:
            break
    if shift == lossless or len(keys) > budget or floor:
        _count_densely(work, tally, keys, shift, gap, first, last)
        if shift == lossless:
            _refine(tally, floor)
        if shift == lossless or tally.size > budget:
            fit(work, tally, budget, 0)
            return least, greatest
    _count_sparsely(work, tally, keys, budget, floor)
    return least, greatest


@subkernel
def _close_gap(key: int, gap: int) -> int:
    return key - min(max(key, -gap), gap)


@subkernel
def _count_densely(
    work: Work, tally: Tally, keys: Integers, shift: int, gap: int, first: int, last: int
) -> None:
    for start in range(0, len(keys), BLOCK):
        block = keys[start : start + BLOCK]
        for index in range(len(block)):
            work.block[index] = _close_gap(block[index] >> shift, gap) - first
        count_block(work, len(block), work.dense[:])
    take_occupied(tally, work.dense[: last - first + 1], first)
    tally.shift = shift
    for index in range(tally.size):
        key = tally.keys[index]
        tally.keys[index] = key + (gap if key > 0 else -gap if key < 0 else 0)


@subkernel
def _refine(tally: Tally, shift: int) -> None:
    """Go to a finer shift, where the bits in between are known to be zeros."""
    for index in range(tally.size):
        tally.keys[index] <<= tally.shift - shift
    tally.shift = shift


@subkernel
def _count_sparsely(work: Work, tally: Tally, keys: Integers, budget: int, floor: int) -> None:
    tally.size, tally.shift = 0, floor
    taken = 0
    while taken < len(keys):
        taken += collect(work, keys[taken:], tally.shift, 2 * budget)
        sort_collected(work, work.part)
        add(tally, work.part)
        fit(work, tally, budget, 0)


@subkernel
def count_numbers(work: Work, keys: Integers, is_float32: bool, floor: int, out: int) -> int:
    least, greatest = tally_numbers(work, work.result, keys, NUMBER_BUDGET, floor)
    tally = work.result
    flags = FLOAT32 * is_float32 | WHOLE * _all_whole(keys if tally.shift else tally.keys[: tally.size])
    if tally.shift:
        _count_ring(work, keys)
    if tally.shift and flags & WHOLE:
        clear(work.registers[:])
        for index in range(len(keys)):
            observe(work, keys[index])
    return _write(work, flags, least, greatest, out)


@subkernel
def _count_ring(work: Work, keys: Integers) -> None:
    clear(work.ring[:])
    for start in range(0, len(keys), BLOCK):
        block = keys[start : start + BLOCK]
        for index in range(len(block)):
            work.block[index] = ring_cell(block[index])
        count_block(work, len(block), work.ring[:])


@subkernel
def _all_whole(keys: Integers) -> bool:
    for start in range(0, len(keys), 64):
        block, fractions = keys[start : start + 64], 0
        for index in range(len(block)):
            fractions += not is_whole(block[index])
        if fractions:
            return False
    return True


@subkernel
def _write(work: Work, flags: int, least: int, greatest: int, out: int) -> int:
    out = write_tally(out, work.result)
    store_byte(out, flags)
    store_word(out + 1, least)
    store_word(out + 9, greatest)
    out += SUMMARY_BYTES
    if work.result.shift > 0:
        out = write_array(out, work.ring[:])
        if flags & WHOLE:
            out = write_array(out, work.registers[:])
    return out


@subkernel
def merge_numbers(work: Work, records: Integers, cursors: Integers, out: int) -> int:
    add_packed(work, work.result, cursors, NUMBER_BUDGET, 0)
    flags, least, greatest = WHOLE, INFINITY, -INFINITY
    for cursor in cursors:
        flags = (flags | load_byte(cursor) & FLOAT32) & (load_byte(cursor) | FLOAT32)
        least, greatest = min(least, load_word(cursor + 1)), max(greatest, load_word(cursor + 9))
    if work.result.shift > 0:
        clear(work.ring[:])
        clear(work.registers[:])
        for index in range(len(records)):
            _add_sketches(work, records[index], cursors[index] + SUMMARY_BYTES, flags)
    return _write(work, flags, least, greatest, out)


@subkernel
def _add_sketches(work: Work, record: int, sketches: int, flags: int) -> None:
    if load_byte(record) > 0:
        ring = work.origins[:RING_CELLS]
        registers = read_array(sketches, ring)
        for cell in range(RING_CELLS):
            work.ring[cell] += ring[cell]
        if flags & WHOLE:
            add_registers(work, registers)
        return
    read_tally(record, work.part)
    for index in range(work.part.size):
        work.ring[unsigned(ring_cell(work.part.keys[index]))] += work.part.counts[index]
        if flags & WHOLE:
            observe(work, work.part.keys[index])
