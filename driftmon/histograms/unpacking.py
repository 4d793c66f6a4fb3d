"""Packed records read into arrays, and checked when they come from outside."""

from typing import Any

import numpy as np

from driftmon.histograms.categories import SIZE_BITS, SIZE_MASK, read_categories
from driftmon.histograms.distinct import GREATEST_RANK
from driftmon.histograms.jobs import JOINT, NUMBER, cap_of
from driftmon.histograms.joints import FIRST_AXIS, SECOND_AXIS
from driftmon.histograms.kernel import kernel, subkernel
from driftmon.histograms.keys import INFINITY, RING_CELLS, value_of
from driftmon.histograms.machine import Integers, copy_bytes, load_byte, load_word, signed
from driftmon.histograms.numbers import FLOAT32, SUMMARY_BYTES, WHOLE
from driftmon.histograms.packing import PADDING, read_array, read_tally, skip_array
from driftmon.histograms.tally import clear, total_of
from driftmon.histograms.workspace import (
    AXIS_BUDGET,
    AXIS_SHIFT,
    NAME_BYTES,
    NUMBER_BUDGET,
    RECORD_BYTES,
    REGISTERS,
    TALLY_CAPACITY,
    Tally,
    Work,
)

MOST_VALUES = 1 << 53
_COARSEST_SHIFT = 58
_DAMAGED = -1


@kernel
def _copy(values: Integers) -> Integers:
    copied = np.empty(len(values), np.int64)
    copy_bytes(copied.ctypes.data, values.ctypes.data, 8 * len(values))
    return copied


@kernel
def unpack_tally(space: Any, address: int) -> tuple[Integers, Integers, int, int]:
    """Keys, counts, shift, and the address that follows."""
    tally = space[0].part
    address = read_tally(address, tally)
    return _copy(tally.keys[: tally.size]), _copy(tally.counts[: tally.size]), tally.shift, address


@kernel
def unpack_array(address: int, length: int) -> tuple[Integers, int]:
    values = np.empty(length, np.int64)
    return values, read_array(address, values)


@kernel
def unpack_numbers(space: Any, address: int) -> tuple[Any, ...]:
    """Keys, counts, shift, number of values, flags, minimum, maximum, packed ring, and the next address."""
    keys, counts, shift, summary = unpack_tally(space, address)
    minimum, maximum = value_of(load_word(summary + 1)), value_of(load_word(summary + 9))
    start = summary + SUMMARY_BYTES
    end = skip_array(start, RING_CELLS) if shift else start
    ring = np.empty(end - start + PADDING, np.uint8)[: end - start]
    copy_bytes(ring.ctypes.data, start, end - start)
    return keys, counts, shift, total_of(counts), load_byte(summary), minimum, maximum, ring, end


@kernel
def check_records(space: Any, forms: Integers, addresses: Integers, sizes: Integers) -> Integers:
    """The number of values in each record, or -1 for one that no counting could have made."""
    work = space[0]
    copy = signed(work.record.ctypes.data)
    totals = np.empty(len(forms), np.int64)
    for index in range(len(forms)):
        size = sizes[index]
        totals[index] = 0 if size == 0 else _DAMAGED
        if 0 < size <= RECORD_BYTES:
            copy_bytes(copy, addresses[index], size)
            total, end = _check_record(work, forms[index], copy)
            totals[index] = total if end == copy + size else _DAMAGED
    return totals


@subkernel
def _check_record(work: Work, form: int, address: int) -> tuple[int, int]:
    if form == NUMBER:
        return _check_numbers(work, address)
    if form >= JOINT:
        return _check_joint(work, form, address)
    return _check_categories(work, form, address)


@subkernel
def _checked_total(counts: Integers, least: int, greatest: int) -> int:
    total = 0
    for count in counts:
        if not least <= count <= min(greatest, MOST_VALUES - total):
            return _DAMAGED
        total += count
    return total


@subkernel
def _check_tally(tally: Tally, budget: int, hashed_shift: int) -> int:
    if not 0 < tally.size <= budget or tally.shift > _COARSEST_SHIFT:
        return _DAMAGED
    if hashed_shift and tally.shift != 0 and tally.shift != hashed_shift:
        return _DAMAGED
    for index in range(tally.size - 1):
        if tally.keys[index] >= tally.keys[index + 1]:
            return _DAMAGED
    greatest = (1 << 63) - 1 if hashed_shift else INFINITY
    if tally.keys[0] < -greatest >> tally.shift or tally.keys[tally.size - 1] > greatest >> tally.shift:
        return _DAMAGED
    return _checked_total(tally.counts[: tally.size], 1, MOST_VALUES)


@subkernel
def _check_numbers(work: Work, address: int) -> tuple[int, int]:
    tally = work.part
    address = read_tally(address, tally)
    total = _check_tally(tally, NUMBER_BUDGET, 0)
    flags, least, greatest = load_byte(address), load_word(address + 1), load_word(address + 9)
    address += SUMMARY_BYTES
    if total < 0 or flags > FLOAT32 | WHOLE or not -INFINITY <= least <= greatest <= INFINITY:
        return _DAMAGED, address
    if least >> tally.shift != tally.keys[0] or greatest >> tally.shift != tally.keys[tally.size - 1]:
        return _DAMAGED, address
    if tally.shift:
        address = read_array(address, work.ring[:RING_CELLS])
        if _checked_total(work.ring[:], 0, total) != total:
            return _DAMAGED, address
        if flags & WHOLE:
            address = read_array(address, work.registers[:REGISTERS])
            if _checked_total(work.registers[:], 0, GREATEST_RANK) < 0:
                return _DAMAGED, address
    return total, address


@subkernel
def _check_categories(work: Work, form: int, address: int) -> tuple[int, int]:
    tally = work.part
    clear(work.registers[:])
    address = read_categories(work, address)
    total = _check_tally(tally, *cap_of(form))
    if total < 0 or _checked_total(work.registers[:], 0, GREATEST_RANK) < 0:
        return _DAMAGED, address
    for index in range(tally.size):
        name = work.part_names[index]
        is_sound = (
            0 <= work.part_votes[index] <= tally.counts[index] if tally.shift else name >> SIZE_BITS != 0
        )
        if not is_sound or name & SIZE_MASK > NAME_BYTES:
            return _DAMAGED, address
    return total, address


@subkernel
def _check_joint(work: Work, form: int, address: int) -> tuple[int, int]:
    first, second, cells = work.first_axis, work.second_axis, work.part
    address = read_tally(read_tally(read_tally(address + 1, first), second), cells)
    total = _check_tally(cells, TALLY_CAPACITY, 0)
    if (
        total < 0
        or total != _check_tally(first, AXIS_BUDGET, AXIS_SHIFT if form & FIRST_AXIS else 0)
        or total != _check_tally(second, AXIS_BUDGET, AXIS_SHIFT if form & SECOND_AXIS else 0)
        or cells.shift != 0
        or cells.keys[0] < 0
        or cells.keys[cells.size - 1] >= first.size * second.size
    ):
        return _DAMAGED, address
    return total, address
