"""Records of categories and tokens: a tally of hashes, then the values' names.

Past the cap the hashes are shifted, and the record gains distinct-count registers. A bucket then keeps the
name of the value that wins a majority vote within it, if that is frequent. The vote depends on the order of
rows, so such names only explain: they take no part in scores or in equality.
"""

from driftmon.histograms.distinct import add_registers, observe
from driftmon.histograms.kernel import subkernel
from driftmon.histograms.machine import Integers, copy_bytes, unsigned
from driftmon.histograms.packing import read_array, read_tally, write_array, write_tally
from driftmon.histograms.sources import hash_bytes
from driftmon.histograms.tally import (
    add_packed,
    clear,
    collect,
    sort_collected,
    tally_buckets,
    total_of,
)
from driftmon.histograms.workspace import Tally, Work

# A name is held as its address times 256 plus its size; 0 stands for no name.
SIZE_BITS = 8
SIZE_MASK = 255


@subkernel
def tally_categories(work: Work, tally: Tally, keys: Integers, cap: int, hashed_shift: int) -> None:
    """Count keys. `work.names` gets, for each bucket, a position in `keys` whose value names it."""
    if collect(work, keys, 0, cap) == len(keys):
        sort_collected(work, tally)
        return
    buckets = 1 << (64 - hashed_shift)
    clear(work.votes[:buckets])
    clear(work.registers[:])
    for index in range(len(keys)):
        _vote(work, (keys[index] >> hashed_shift) + (buckets >> 1), keys[index], index, 1)
        observe(work, keys[index])
    tally_buckets(work, tally, keys, hashed_shift)
    for index in range(tally.size):
        bucket = tally.keys[index] + (buckets >> 1)
        work.names[index], work.votes[index] = work.names[bucket], work.votes[bucket]


@subkernel
def _vote(work: Work, bucket: int, candidate: int, name: int, weight: int) -> None:
    place = unsigned(bucket)
    votes = work.votes[place] + (weight if work.leaders[place] == candidate else -weight)
    takes_over = votes < 0 or work.votes[place] == 0
    work.votes[place] = abs(votes)
    work.leaders[place] = candidate if takes_over else work.leaders[place]
    work.names[place] = name if takes_over else work.names[place]


@subkernel
def write_categories(work: Work, out: int) -> int:
    """Pack `work.result` with the names in `work.names`."""
    tally = work.result
    out = write_tally(out, tally)
    names, votes, sizes = work.names[: tally.size], work.votes[: tally.size], work.origins[: tally.size]
    if tally.shift:
        frequent = max(total_of(tally.counts[: tally.size]) >> (64 - tally.shift), 3)
        for index in range(tally.size):
            if votes[index] < frequent:
                names[index] = votes[index] = 0
        out = write_array(write_array(out, work.registers[:]), votes)
    for index in range(tally.size):
        sizes[index] = (names[index] & SIZE_MASK) + 1 if names[index] else 0
    out = write_array(out, sizes)
    for name in names:
        if name:
            copy_bytes(out, name >> SIZE_BITS, name & SIZE_MASK)
            out += name & SIZE_MASK
    return out


@subkernel
def read_categories(work: Work, address: int) -> int:
    """Unpack into `work.part`, `part_names` and `part_votes`. Registers are added to those in `work`."""
    address = read_tally(address, work.part)
    names = work.part_names[: work.part.size]
    if work.part.shift:
        address = read_array(add_registers(work, address), work.part_votes[: work.part.size])
    address = read_array(address, names)
    for index in range(len(names)):
        if names[index]:
            size = (names[index] - 1) & SIZE_MASK
            names[index] = address << SIZE_BITS | size
            address += size
    return address


@subkernel
def merge_categories(
    work: Work, records: Integers, cursors: Integers, cap: int, hashed_shift: int, out: int
) -> int:
    result, part = work.result, work.part
    add_packed(work, result, cursors, cap, hashed_shift)
    clear(work.votes[: result.size])
    if result.shift:
        clear(work.registers[:])
    for record in records:
        read_categories(work, record)
        place = 0
        for index in range(part.size):
            while result.keys[unsigned(place)] != part.keys[index] >> (result.shift - part.shift):
                place += 1
            name = work.part_names[index]
            if not result.shift:
                work.names[unsigned(place)] = name
            elif name:
                weight = work.part_votes[index] if part.shift else part.counts[index]
                _vote(work, place, hash_bytes(name >> SIZE_BITS, name & SIZE_MASK), name, weight)
                if not part.shift:
                    observe(work, part.keys[index])
    return write_categories(work, out)
