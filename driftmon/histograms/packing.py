"""The two pieces that records are packed from: arrays and tallies. docs/profiles.md gives their layout.

Each function takes an address and returns the one that follows. All touch up to 8 bytes past it.
"""

from driftmon.histograms.kernel import subkernel
from driftmon.histograms.machine import (
    Integers,
    leading_zeros,
    load_byte,
    load_word,
    store_byte,
    store_word,
    wrapping_add,
    wrapping_subtract,
)
from driftmon.histograms.workspace import TALLY_CAPACITY, Tally

PADDING = 8


@subkernel
def write_array(address: int, values: Integers) -> int:
    used = 1
    for index in range(len(values)):
        used |= values[index]
    width = (71 - leading_zeros(used)) >> 3
    store_byte(address, width)
    for index in range(len(values)):
        store_word(address + 1 + index * width, values[index])
    return address + 1 + len(values) * width


@subkernel
def read_array(address: int, values: Integers) -> int:
    width = min(load_byte(address), 8)
    mask = (1 << (8 * width)) - 1 if width < 8 else -1
    for index in range(len(values)):
        values[index] = load_word(address + 1 + index * width) & mask
    return address + 1 + len(values) * width


@subkernel
def skip_array(address: int, length: int) -> int:
    return address + 1 + length * load_byte(address)


@subkernel
def write_tally(address: int, tally: Tally) -> int:
    store_word(address, tally.shift | tally.size << 8)
    address += 4
    previous = 0
    for key in tally.keys[: tally.size]:
        step = wrapping_subtract(key, previous)
        previous = key
        if 0 < step < 256:
            store_byte(address, step)
            address += 1
        else:
            store_byte(address, 0)
            store_word(address + 1, step)
            address += 9
    return write_array(address, tally.counts[: tally.size])


@subkernel
def read_tally(address: int, tally: Tally) -> int:
    tally.shift = load_byte(address)
    tally.size = min((load_word(address) >> 8) & 0xFFFFFF, TALLY_CAPACITY)
    address += 4
    key = 0
    for index in range(tally.size):
        step = load_byte(address)
        address += 1
        if step == 0:
            step = load_word(address)
            address += 8
        key = wrapping_add(key, step)
        tally.keys[index] = key
    return read_array(address, tally.counts[: tally.size])
