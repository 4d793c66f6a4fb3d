"""The kernels that Python calls to count and to merge. Each takes many columns at once and returns their
packed records end to end, with the size of each. A record of no values has size 0."""

from typing import Any

import numpy as np

from driftmon.histograms.categories import SIZE_BITS, merge_categories, tally_categories, write_categories
from driftmon.histograms.joints import FIRST_AXIS, SECOND_AXIS, count_joint, merge_joints
from driftmon.histograms.kernel import kernel, subkernel
from driftmon.histograms.keys import MISSING
from driftmon.histograms.machine import (
    Integers,
    copy_bytes,
    int64_pointer,
    load_byte,
    signed,
    trailing_zeros,
    unsigned,
    wrapping_subtract,
)
from driftmon.histograms.numbers import count_numbers, merge_numbers
from driftmon.histograms.packing import PADDING
from driftmon.histograms.sources import CODES, FLOAT32, name_at, read_keys
from driftmon.histograms.tally import mask_of_others
from driftmon.histograms.workspace import CATEGORY_CAP, CATEGORY_SHIFT, TOKEN_CAP, TOKEN_SHIFT, Work

# The forms of a record. A joint's is JOINT, plus FIRST_AXIS and SECOND_AXIS where they hold categories.
NUMBER, CATEGORY, TEXT = 0, 1, 2
JOINT = 4

JOB = np.dtype([(name, np.int64) for name in ("form", "first", "second", "bounds", "places", "order")])
"""What to count. `first` and `second` number pairs of sources; the rest are the addresses of `Groups`."""


@subkernel
def cap_of(form: int) -> tuple[int, int]:
    """How many values stay exact, and the shift past that."""
    return (TOKEN_CAP, TOKEN_SHIFT) if form == TEXT else (CATEGORY_CAP, CATEGORY_SHIFT)


@kernel
def count_jobs(space: Any, sources: Any, jobs: Any, earlier: Integers) -> tuple[Any, Integers]:
    """Records by job, then by group. `earlier` has, for each, the address of a record it will join, or 0."""
    longest, groups = 0, earlier.shape[1]
    for index in range(len(sources)):
        longest = max(longest, sources[index].length)
    scratch = np.empty((4, longest), np.int64)
    work = space[0]
    out = signed(work.record.ctypes.data)
    packed, used = np.empty(1 << 16, np.uint8), 0
    sizes = np.empty((len(jobs), groups), np.int64)
    for index in range(len(jobs)):
        job = jobs[index]
        has_gaps = _read_column(sources[2 * job.first :], job.places, scratch[0], scratch[2], scratch[3])
        if job.form >= JOINT:
            has_gaps |= _read_column(
                sources[2 * job.second :], job.places, scratch[1], scratch[2], scratch[3]
            )
        for group in range(groups):
            floor = load_byte(earlier[index, group]) if earlier[index, group] else 0
            size = _count_group(work, sources, job, group, floor, has_gaps, scratch, out) - out
            packed = _append(packed, used, out, size)
            sizes[index, group] = size
            used += size
    return packed, sizes


@kernel
def _append(packed: Any, used: int, address: int, size: int) -> Any:
    if used + size + PADDING > len(packed):
        grown = np.empty(2 * (used + size + PADDING), np.uint8)
        copy_bytes(grown.ctypes.data, packed.ctypes.data, used)
        packed = grown
    copy_bytes(signed(packed.ctypes.data) + used, address, size)
    return packed


@subkernel
def _read_column(
    sources: Any, places_address: int, keys: Integers, unsorted: Integers, dictionary: Integers
) -> bool:
    """Write a column's keys, each group's together, and say whether any may be `MISSING`."""
    has_gaps, length = False, sources[0].length
    if sources[0].storage == CODES:
        has_gaps = read_keys(sources[1], dictionary, dictionary[: sources[1].length])
        dictionary = dictionary[: sources[1].length]
    has_gaps |= read_keys(sources[0], dictionary, unsorted[:length] if places_address else keys[:length])
    places = int64_pointer(places_address)
    for row in range(length if places_address else 0):
        keys[unsigned(places[row])] = unsorted[row]
    return has_gaps


@subkernel
def _count_group(
    work: Work, sources: Any, job: Any, group: int, floor: int, has_gaps: bool, scratch: Any, out: int
) -> int:
    bounds, order = int64_pointer(job.bounds), int64_pointer(job.order)
    start, end = bounds[group], bounds[group + 1]
    keys, positions = scratch[0][start:end], scratch[2]
    others = scratch[1][start:end] if job.form >= JOINT else keys
    if has_gaps:
        size = _drop_missing(keys, others, positions)
        keys, others = keys[:size], others[:size]
    if len(keys) == 0:
        return out
    is_narrow = sources[2 * job.first].storage == FLOAT32
    if job.form == NUMBER:
        return count_numbers(work, keys, is_narrow, floor, out)
    if job.form >= JOINT:
        narrow = FIRST_AXIS * is_narrow | SECOND_AXIS * (sources[2 * job.second].storage == FLOAT32)
        return count_joint(work, keys, others, job.form, narrow, out)
    tally_categories(work, work.result, keys, *cap_of(job.form))
    for index in range(work.result.size):
        position = start + (positions[work.names[index]] if has_gaps else work.names[index])
        address, size = name_at(sources[2 * job.first :], order[position] if job.order else position)
        work.names[index] = address << SIZE_BITS | size
    return write_categories(work, out)


@subkernel
def _drop_missing(keys: Integers, others: Integers, positions: Integers) -> int:
    """Move to the front the rows that have both keys, note where each was, and return their number."""
    size = 0
    for start in range(0, len(keys), 64):
        block = slice(start, start + 64)
        present = mask_of_others(keys[block], MISSING) & mask_of_others(others[block], MISSING)
        while present:
            source, target = unsigned(start + trailing_zeros(present)), unsigned(size)
            keys[target], others[target], positions[target] = keys[source], others[source], source
            size += 1
            present &= wrapping_subtract(present, 1)
    return size


@kernel
def merge_jobs(space: Any, forms: Integers, addresses: Integers) -> tuple[Any, Integers]:
    """One record from each row of `addresses`, in which 0 stands for a part that has none."""
    work = space[0]
    out = signed(work.record.ctypes.data)
    packed, used = np.empty(1 << 16, np.uint8), 0
    sizes = np.empty((len(forms), 1), np.int64)
    scratch = np.empty((2, addresses.shape[1]), np.int64)
    for index in range(len(forms)):
        size = _merge_records(work, forms[index], addresses[index], scratch, out) - out
        packed = _append(packed, used, out, size)
        sizes[index, 0] = size
        used += size
    return packed, sizes


@subkernel
def _merge_records(work: Work, form: int, addresses: Integers, scratch: Any, out: int) -> int:
    parts = 0
    for address in addresses:
        if address:
            scratch[0, parts] = scratch[1, parts] = address
            parts += 1
    records, cursors = scratch[0][:parts], scratch[1][:parts]
    if parts == 0:
        return out
    if form == NUMBER:
        return merge_numbers(work, records, cursors, out)
    if form >= JOINT:
        return merge_joints(work, records, cursors, form, out)
    return merge_categories(work, records, cursors, *cap_of(form), out)


@kernel
def gather(addresses: Integers, sizes: Integers) -> tuple[Any, Integers]:
    """Copy records end to end, with padding after the last, and return them with their new addresses."""
    total = 0
    for size in sizes:
        total += size
    packed, moved = np.empty(total + PADDING, np.uint8), np.empty(len(sizes), np.int64)
    address = signed(packed.ctypes.data)
    for index in range(len(sizes)):
        copy_bytes(address, addresses[index], sizes[index])
        moved[index] = address if sizes[index] else 0
        address += sizes[index]
    return packed, moved
