"""Arrow arrays as the kernels see them, by their buffers' addresses, and the key of each value."""

from typing import Any

import numpy as np
import pyarrow as pa

from driftmon.histograms.kernel import kernel, subkernel
from driftmon.histograms.keys import MISSING, key_of
from driftmon.histograms.machine import (
    Integers,
    float32_pointer,
    float64_pointer,
    fold_multiply,
    int64_pointer,
    load_byte,
    load_int32,
    load_word,
    trailing_zeros,
    unsigned,
)
from driftmon.histograms.workspace import NAME_BYTES

# Under PRESENCE only an array's nulls are read, and every value is taken for 0.
PRESENCE, FLOAT64, FLOAT32, INT64, CODES, STRINGS, LARGE_STRINGS = range(7)
_STORAGES = {
    pa.float64().id: FLOAT64,
    pa.float32().id: FLOAT32,
    pa.int64().id: INT64,
    pa.string().id: STRINGS,
    pa.binary().id: STRINGS,
    pa.large_string().id: LARGE_STRINGS,
    pa.large_binary().id: LARGE_STRINGS,
}
# The words of the struct `ArrowArray` that are read.
_LENGTH, _NULL_COUNT, _OFFSET, _BUFFERS, _CHILDREN, _DICTIONARY = 0, 1, 2, 5, 6, 7
_FIELDS = ("storage", "length", "validity", "offset", "values", "text", "text_size")
SOURCE = np.dtype([(name, np.int64) for name in _FIELDS])
Source = Any

_MASKS = (np.tri(17, 16, -1, np.uint8) * np.uint8(255)).view(np.int64)
"""For each size up to 16, the two words that keep that many bytes."""
_SEEDS = (0x243F6A8885A308D3, 0x13198A2E03707345, 0x452821E638D01377)


def storage_of(arrow_type: pa.DataType) -> tuple[int, int]:
    """The storage of an array and, if that is `CODES`, of its dictionary."""
    if isinstance(arrow_type, pa.DictionaryType):
        return CODES, _STORAGES[arrow_type.value_type.id]
    return _STORAGES[arrow_type.id], 0


@kernel
def describe(batch: int, places: Integers, sources: Any) -> None:
    """Fill two sources for each place: its array, then its dictionary if it has one.

    A place is a column of the exported batch, or minus the address of an array exported by itself,
    followed by what `storage_of` gives.
    """
    for index in range(len(places)):
        where, storage = places[index, 0], places[index, 1]
        array = -where if where < 0 else int64_pointer(int64_pointer(batch)[_CHILDREN])[where]
        _describe_array(array, storage, sources[2 * index])
        sources[2 * index + 1].length = 0
        if storage == CODES:
            _describe_array(int64_pointer(array)[_DICTIONARY], places[index, 2], sources[2 * index + 1])


@subkernel
def _describe_array(address: int, storage: int, source: Source) -> None:
    array = int64_pointer(address)
    buffers = int64_pointer(array[_BUFFERS])
    source.storage, source.length, source.offset = storage, array[_LENGTH], array[_OFFSET]
    source.validity = buffers[0] if array[_NULL_COUNT] else 0
    is_wide = storage in (FLOAT64, INT64, LARGE_STRINGS)
    source.values = buffers[1] + source.offset * (8 if is_wide else 4)
    source.text, source.text_size = 1, 0
    if storage >= STRINGS and source.length and buffers[2]:
        source.text, source.text_size = buffers[2], _offset_at(source.values, is_wide, source.length)


@subkernel
def _word_at(address: int, size: int) -> int:
    """Up to 8 bytes as a little-endian word, touching nothing past them."""
    if size >= 8:
        return load_word(address)
    word = 0
    for index in range(size):
        word |= load_byte(address + index) << (8 * index)
    return word


@subkernel
def _mix(state: int, first: int, second: int) -> int:
    return fold_multiply(first ^ _SEEDS[0] ^ state, second ^ _SEEDS[1])


@subkernel
def _finish(state: int, size: int) -> int:
    return fold_multiply(state ^ size, _SEEDS[2]) | 1


@subkernel
def hash_bytes(address: int, size: int) -> int:
    """A value's key. It is the same in every process and version, and odd, so never `MISSING`."""
    state, rest = 0, size
    while rest > 16:
        state = _mix(state, load_word(address), load_word(address + 8))
        address += 16
        rest -= 16
    return _finish(_mix(state, _word_at(address, rest), _word_at(address + 8, rest - 8)), size)


@subkernel
def _offset_at(offsets: int, is_large: bool, index: int) -> int:
    return load_word(offsets + 8 * index) if is_large else load_int32(offsets + 4 * index)


@subkernel
def _hash_strings(source: Source, keys: Integers) -> None:
    text, roomy = source.text, source.text_size - 16
    offsets, is_large = source.values, source.storage == LARGE_STRINGS
    start = _offset_at(offsets, is_large, 0)
    for index in range(len(keys)):
        end = _offset_at(offsets, is_large, index + 1)
        size = unsigned(end - start)
        if size <= 16 and start <= roomy:
            # What `hash_bytes` gives, with no branch on the size to mispredict.
            first = load_word(text + start) & _MASKS[size, 0]
            second = load_word(text + start + 8) & _MASKS[size, 1]
            keys[index] = _finish(_mix(0, first, second), end - start)
        else:
            keys[index] = hash_bytes(text + start, end - start)
        start = end


@subkernel
def _key_numbers(values: Any, keys: Integers) -> bool:
    has_nan = False
    for index in range(len(keys)):
        value = np.float64(values[index])
        keys[index] = key_of(value)
        has_nan |= bool(value != value)
    return has_nan


@subkernel
def read_keys(source: Source, dictionary: Integers, keys: Integers) -> bool:
    """Write every value's key, and say whether any may be `MISSING`. `dictionary` has the keys of codes."""
    if len(keys) == 0:
        return False
    has_nan = False
    if source.storage == FLOAT64:
        has_nan = _key_numbers(float64_pointer(source.values), keys)
    elif source.storage == FLOAT32:
        has_nan = _key_numbers(float32_pointer(source.values), keys)
    elif source.storage == INT64:
        _key_numbers(int64_pointer(source.values), keys)
    elif source.storage == PRESENCE:
        for index in range(len(keys)):
            keys[index] = 0
    elif source.storage == CODES:
        for index in range(len(keys)):
            # The code under a null may be anything.
            code = unsigned(load_int32(source.values + 4 * index))
            keys[index] = dictionary[code] if code < unsigned(len(dictionary)) else MISSING
    else:
        _hash_strings(source, keys)
    if source.validity:
        _mark_nulls(source.validity, source.offset, keys)
    return has_nan or source.validity != 0


@subkernel
def _mark_nulls(validity: int, offset: int, keys: Integers) -> None:
    # 56 rows at a time, which fit one word wherever in a byte they start.
    for start in range(0, len(keys), 56):
        rows, skipped = min(len(keys) - start, 56), offset & 7
        word = _word_at(validity + ((offset + start) >> 3), (skipped + rows + 7) >> 3)
        nulls = ~(word >> skipped) & ((1 << rows) - 1)
        while nulls:
            keys[unsigned(start + trailing_zeros(nulls))] = MISSING
            nulls &= nulls - 1


@subkernel
def name_at(sources: Any, row: int) -> tuple[int, int]:
    """The address and size of the start of a value's text."""
    source = sources[0]
    if source.storage == CODES:
        source, row = sources[1], load_int32(source.values + 4 * row)
    is_large = source.storage == LARGE_STRINGS
    start, end = _offset_at(source.values, is_large, row), _offset_at(source.values, is_large, row + 1)
    return source.text + start, min(end - start, NAME_BYTES)
