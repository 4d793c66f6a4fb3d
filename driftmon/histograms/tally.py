"""Sorted keys with counts, which every kind of histogram is built on: collecting, coarsening and adding.

A tally's shift is the least at which its keys fit a budget. That depends on the set of keys alone and can
only grow with the set, which is why parts counted apart add up to exactly what counting them together gives.
"""

from driftmon.histograms.kernel import subkernel
from driftmon.histograms.machine import (
    Integers,
    fold_multiply,
    leading_zeros,
    load_byte,
    signed,
    trailing_zeros,
    unsigned,
    wrapping_subtract,
)
from driftmon.histograms.packing import read_tally
from driftmon.histograms.workspace import Tally, Work

_FEW_KEYS = 48
_LOW_BITS = (1 << 16) - 1


@subkernel
def clear(values: Integers) -> None:
    for index in range(len(values)):
        values[index] = 0


@subkernel
def total_of(counts: Integers) -> int:
    total = 0
    for index in range(len(counts)):
        total += counts[index]
    return total


@subkernel
def coarsen(tally: Tally, shift: int) -> None:
    extra = shift - tally.shift
    tally.shift = shift
    if extra == 0 or tally.size == 0:
        return
    last, previous, count = 0, tally.keys[0] >> extra, 0
    for index in range(tally.size):
        key = tally.keys[index] >> extra
        is_new = key != previous
        last += is_new
        count = tally.counts[index] + (0 if is_new else count)
        tally.keys[unsigned(last)] = previous = key
        tally.counts[unsigned(last)] = count
    tally.size = last + 1


@subkernel
def fit(work: Work, tally: Tally, budget: int, hashed_shift: int) -> None:
    """Coarsen a tally that is over budget: to `hashed_shift` or, if that is 0, as little as will do."""
    if tally.size <= budget:
        return
    extra = 0
    if not hashed_shift:
        joined_by = work.digits
        clear(joined_by[:65])
        for index in range(tally.size - 1):
            joined_by[64 - leading_zeros(tally.keys[index] ^ tally.keys[index + 1])] += 1
        size = tally.size
        while size > budget:
            extra += 1
            size -= joined_by[extra]
    coarsen(tally, max(hashed_shift, tally.shift + extra))


@subkernel
def add(target: Tally, source: Tally) -> None:
    """Add `source` to `target`, both brought to the coarser shift."""
    shift = max(target.shift, source.shift)
    coarsen(target, shift)
    coarsen(source, shift)
    # Merged from the back, so that no entry of the target is overwritten before it is read.
    end = out = target.size + source.size
    mine, theirs = target.size - 1, source.size - 1
    while mine >= 0 and theirs >= 0:
        my_key, their_key = target.keys[unsigned(mine)], source.keys[unsigned(theirs)]
        out -= 1
        if my_key == their_key:
            key, count = my_key, target.counts[unsigned(mine)] + source.counts[unsigned(theirs)]
            mine, theirs = mine - 1, theirs - 1
        elif my_key > their_key:
            key, count, mine = my_key, target.counts[unsigned(mine)], mine - 1
        else:
            key, count, theirs = their_key, source.counts[unsigned(theirs)], theirs - 1
        target.keys[unsigned(out)], target.counts[unsigned(out)] = key, count
    for index in range(theirs + 1):
        target.keys[index], target.counts[index] = source.keys[index], source.counts[index]
    kept = max(mine, theirs) + 1
    for index in range(end - out):
        target.keys[unsigned(kept + index)] = target.keys[unsigned(out + index)]
        target.counts[unsigned(kept + index)] = target.counts[unsigned(out + index)]
    target.size = kept + end - out


@subkernel
def add_packed(work: Work, target: Tally, cursors: Integers, budget: int, hashed_shift: int) -> None:
    """Make `target` the sum of the packed tallies at `cursors`, and move each cursor past its tally."""
    target.size = target.shift = 0
    for cursor in cursors:
        target.shift = max(target.shift, load_byte(cursor))
    for index in range(len(cursors)):
        cursors[index] = read_tally(cursors[index], work.part)
        add(target, work.part)
        fit(work, target, budget, hashed_shift)


@subkernel
def mask_of_others(values: Integers, unwanted: int) -> int:
    """A bit for each of up to 64 values, set unless it is the unwanted one."""
    mask = 0
    for index in range(len(values)):
        mask |= signed(values[index] != unwanted) << index
    return mask


@subkernel
def count_block(work: Work, size: int, counts: Integers) -> None:
    for index in range(size):
        counts[work.block[index]] += 1


@subkernel
def take_occupied(tally: Tally, counts: Integers, first_key: int) -> None:
    """Fill a tally from the counts of consecutive keys, which are left as zeros."""
    size = 0
    for start in range(0, len(counts), 64):
        occupied = mask_of_others(counts[start : start + 64], 0)
        while occupied:
            index = start + trailing_zeros(occupied)
            tally.keys[unsigned(size)], tally.counts[unsigned(size)] = (
                first_key + index,
                counts[unsigned(index)],
            )
            size += 1
            occupied &= wrapping_subtract(occupied, 1)
    clear(counts)
    tally.size = size


@subkernel
def tally_buckets(work: Work, tally: Tally, hashes: Integers, shift: int) -> None:
    """Count hashes by their leading bits."""
    half = 1 << (63 - shift)
    for index in range(len(hashes)):
        work.cells[unsigned((hashes[index] >> shift) + half)] += 1
    take_occupied(tally, work.cells[: 2 * half], -half)
    tally.shift = shift


@subkernel
def place(work: Work, tally: Tally, keys: Integers) -> None:
    """Replace each key by its position in a tally that was made of them."""
    known, shift = tally.keys[: tally.size], tally.shift
    # Mostly the low bits alone tell so few keys apart, which spares the hashing.
    for start in range(0, 52, 13):
        for position in range(len(known)):
            work.table[(known[position] >> start) & _LOW_BITS] = position
        clashes = 0
        for position in range(len(known)):
            clashes += work.table[(known[position] >> start) & _LOW_BITS] != position
        if clashes == 0:
            for index in range(len(keys)):
                keys[index] = work.table[unsigned((keys[index] >> shift >> start) & _LOW_BITS)]
            return
    collect(work, known, 0, len(known))
    locate(work, keys, shift, keys)


@subkernel
def _slot_of(work: Work, key: int, multiplier: int, table_shift: int) -> int:
    """Where the hash table has, or would put, one more than a key's position in `work.spare`."""
    slot = unsigned(fold_multiply(key, multiplier) * multiplier) >> table_shift
    while work.table[slot] and work.spare.keys[work.table[slot] - unsigned(1)] != key:
        slot = (slot + unsigned(1)) & (~unsigned(0) >> table_shift)
    return slot


@subkernel
def collect(work: Work, keys: Integers, shift: int, limit: int) -> int:
    """Count shifted keys into `work.spare`, unsorted, up to `limit` distinct ones; return how many fit.

    `work.origins` gets the position at which each was first seen.
    """
    found, multiplier = work.spare, work.multiplier
    table_shift = work.table_shift = unsigned(max(leading_zeros(min(len(keys), limit) - 1 | 7) - 3, 48))
    clear(work.table[: 1 << (64 - signed(table_shift))])
    found.size, found.shift = 0, shift
    for index in range(len(keys)):
        key = keys[index] >> shift
        slot = _slot_of(work, key, multiplier, table_shift)
        if work.table[slot]:
            found.counts[work.table[slot] - unsigned(1)] += 1
        elif found.size == limit:
            return index
        else:
            found.keys[found.size], found.counts[found.size], work.origins[found.size] = key, 1, index
            found.size += 1
            work.table[slot] = found.size
    return len(keys)


@subkernel
def locate(work: Work, keys: Integers, shift: int, positions: Integers) -> None:
    """Find where each shifted key, which must have been collected, is in `work.spare`."""
    multiplier, table_shift = work.multiplier, work.table_shift
    for index in range(len(keys)):
        positions[index] = (
            signed(work.table[_slot_of(work, keys[index] >> shift, multiplier, table_shift)]) - 1
        )


@subkernel
def sort_collected(work: Work, tally: Tally) -> None:
    """Make a tally of what was collected. `work.names` gets the origin of each of its keys."""
    found = work.spare
    tally.size, tally.shift = found.size, found.shift
    keys = tally.keys[: tally.size]
    for index in range(len(keys)):
        keys[index] = found.keys[index]
    _sort(keys, tally.counts[: tally.size], work.digits)
    locate(work, keys, 0, work.names[:])
    for index in range(len(keys)):
        position = unsigned(work.names[index])
        tally.counts[index], work.names[index] = found.counts[position], work.origins[position]


@subkernel
def _sort(keys: Integers, spare: Integers, places: Integers) -> None:
    """Sorting by the leading bits alone usually leaves so little to do that insertion finishes it."""
    differing = 0
    for index in range(len(keys)):
        differing |= keys[index] ^ keys[0]
    if len(keys) > _FEW_KEYS:
        _radix_sort(keys, spare, places, differing & -1 << max(40 - leading_zeros(differing), 0))
    if not _insertion_sort(keys, _FEW_KEYS**2 + 4 * len(keys)):
        _radix_sort(keys, spare, places, differing)


@subkernel
def _insertion_sort(keys: Integers, most_moves: int) -> bool:
    for index in range(len(keys)):
        key, place = keys[index], index
        while place and keys[unsigned(place - 1)] > key:
            keys[unsigned(place)] = keys[unsigned(place - 1)]
            place -= 1
        keys[unsigned(place)] = key
        most_moves -= index - place
        if most_moves < 0:
            return False
    return True


@subkernel
def _radix_sort(keys: Integers, spare: Integers, places: Integers, differing: int) -> None:
    """Sort by the bytes in which `differing` has a bit."""
    for shift in range(0, 64, 8):
        if (differing >> shift) & 255 == 0:
            continue
        sign = 128 if shift == 56 else 0
        clear(places[:256])
        for index in range(len(keys)):
            places[((keys[index] >> shift) & 255) ^ sign] += 1
        start = 0
        for digit in range(256):
            places[digit], start = start, start + places[digit]
        for index in range(len(keys)):
            digit = ((keys[index] >> shift) & 255) ^ sign
            spare[unsigned(places[digit])] = keys[index]
            places[digit] += 1
        for index in range(len(keys)):
            keys[index] = spare[index]
