"""Records of two columns together: which came as float32, a tally for each, then one of the occupied cells.

Each axis takes its shift from its own values: a rule that looked at both would depend on the order of rows.
"""

from driftmon.histograms.kernel import subkernel
from driftmon.histograms.machine import Integers, load_byte, store_byte, unsigned
from driftmon.histograms.numbers import tally_numbers
from driftmon.histograms.packing import read_tally, write_tally
from driftmon.histograms.tally import (
    add_packed,
    collect,
    count_block,
    place,
    sort_collected,
    take_occupied,
    tally_buckets,
)
from driftmon.histograms.workspace import AXIS_BUDGET, AXIS_SHIFT, BLOCK, Tally, Work

FIRST_AXIS, SECOND_AXIS = 1, 2


@subkernel
def count_joint(work: Work, firsts: Integers, seconds: Integers, form: int, narrow: int, out: int) -> int:
    _place_on_axis(work, work.first_axis, firsts, form & FIRST_AXIS != 0)
    _place_on_axis(work, work.second_axis, seconds, form & SECOND_AXIS != 0)
    width = work.second_axis.size
    for start in range(0, len(firsts), BLOCK):
        rows, columns = firsts[start : start + BLOCK], seconds[start : start + BLOCK]
        for index in range(len(rows)):
            work.block[index] = rows[index] * width + columns[index]
        count_block(work, len(rows), work.cells[:])
    return _write(work, narrow, out)


@subkernel
def _place_on_axis(work: Work, axis: Tally, keys: Integers, is_category: bool) -> None:
    """Make an axis from the keys, and replace each by its position on it."""
    if not is_category:
        tally_numbers(work, axis, keys, AXIS_BUDGET, 0)
    elif collect(work, keys, 0, AXIS_BUDGET) == len(keys):
        sort_collected(work, axis)
    else:
        tally_buckets(work, axis, keys, AXIS_SHIFT)
    place(work, axis, keys)


@subkernel
def _write(work: Work, narrow: int, out: int) -> int:
    take_occupied(work.result, work.cells[: work.first_axis.size * work.second_axis.size], 0)
    work.result.shift = 0
    store_byte(out, narrow)
    return write_tally(write_tally(write_tally(out + 1, work.first_axis), work.second_axis), work.result)


@subkernel
def merge_joints(work: Work, records: Integers, cursors: Integers, form: int, out: int) -> int:
    narrow = 0
    for index in range(len(records)):
        narrow |= load_byte(records[index])
        cursors[index] += 1
    add_packed(work, work.first_axis, cursors, AXIS_BUDGET, AXIS_SHIFT if form & FIRST_AXIS else 0)
    add_packed(work, work.second_axis, cursors, AXIS_BUDGET, AXIS_SHIFT if form & SECOND_AXIS else 0)
    rows, columns, part = work.names, work.votes, work.part
    for record in records:
        address = _read_positions(work, record + 1, work.first_axis, rows[:])
        address = _read_positions(work, address, work.second_axis, columns[:])
        width = part.size
        read_tally(address, part)
        row = 0
        for index in range(part.size):
            while part.keys[index] >= (row + 1) * width:
                row += 1
            cell = rows[row] * work.second_axis.size + columns[part.keys[index] - row * width]
            work.cells[unsigned(cell)] += part.counts[index]
    return _write(work, narrow, out)


@subkernel
def _read_positions(work: Work, address: int, axis: Tally, positions: Integers) -> int:
    """Read one part's axis, and find where each of its keys falls on the merged one."""
    address = read_tally(address, work.part)
    found = 0
    for index in range(work.part.size):
        while axis.keys[found] != work.part.keys[index] >> (axis.shift - work.part.shift):
            found += 1
        positions[index] = found
    return address
