"""Arrow arrays as the kernels see them, by the addresses of their buffers, and the key of each of their values."""

from typing import Any

import numpy as np
import pyarrow as pa

from driftmon.histograms.kernel import subkernel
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
    unsigned,
)
from driftmon.histograms.workspace import NAME_BYTES

FLOAT64, FLOAT32, INT64, CODES, STRINGS, LARGE_STRINGS = range(6)
_STORAGES = {
    pa.float64().id: (FLOAT64, 8),
    pa.float32().id: (FLOAT32, 4),
    pa.int64().id: (INT64, 8),
    pa.int32().id: (CODES, 4),
    pa.string().id: (STRINGS, 4),
    pa.binary().id: (STRINGS, 4),
    pa.large_string().id: (LARGE_STRINGS, 8),
    pa.large_binary().id: (LARGE_STRINGS, 8),
}
_FIELDS = ("storage", "length", "validity", "offset", "values", "text", "text_size")
SOURCE = np.dtype([(name, np.int64) for name in _FIELDS])
Source = Any

_SEEDS = (0x243F6A8885A308D3, 0x13198A2E03707345, 0x452821E638D01377)


def describe(array: pa.Array) -> list[tuple[int, ...]]:
    """The `SOURCE` rows of an array, which must outlive them: one row, or a dictionary's codes and values."""
    if isinstance(array, pa.DictionaryArray):
        return describe(array.indices) + describe(array.dictionary)
    storage, width = _STORAGES[array.type.id]
    validity, values, *others = array.buffers()
    text = others[0] if others else None
    offset = array.offset
    return [
        (
            storage,
            len(array),
            validity.address if array.null_count else 0,
            offset,
            values.address + offset * width if values else 0,
            text.address if text else 1,
            text.size if text else 0,
        )
    ]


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
def _low_bytes(word: int, count: int) -> int:
    half = 4 * min(max(count, 0), 8)
    return word & ~(-1 << half << half)


@subkernel
def _offset_at(source: Source, index: int) -> int:
    if source.storage == STRINGS:
        return load_int32(source.values + 4 * index)
    return load_word(source.values + 8 * index)


@subkernel
def _hash_strings(source: Source, keys: Integers) -> None:
    text, roomy = source.text, source.text_size - 16
    start = _offset_at(source, 0)
    for index in range(len(keys)):
        end = _offset_at(source, index + 1)
        size = end - start
        if size <= 16 and start <= roomy:
            # What `hash_bytes` gives, with no branch on the size to mispredict.
            first, second = load_word(text + start), load_word(text + start + 8)
            keys[index] = _finish(_mix(0, _low_bytes(first, size), _low_bytes(second, size - 8)), size)
        else:
            keys[index] = hash_bytes(text + start, size)
        start = end


@subkernel
def _key_numbers(values: Any, keys: Integers) -> None:
    for index in range(len(keys)):
        keys[index] = key_of(np.float64(values[index]))


@subkernel
def read_keys(source: Source, dictionary: Integers, keys: Integers) -> None:
    """Write every value's key. `dictionary` holds the keys that codes stand for."""
    if len(keys) == 0:
        return
    if source.storage == FLOAT64:
        _key_numbers(float64_pointer(source.values), keys)
    elif source.storage == FLOAT32:
        _key_numbers(float32_pointer(source.values), keys)
    elif source.storage == INT64:
        _key_numbers(int64_pointer(source.values), keys)
    elif source.storage == CODES:
        for index in range(len(keys)):
            # The code under a null may be anything.
            code = unsigned(load_int32(source.values + 4 * index))
            keys[index] = dictionary[code] if code < unsigned(len(dictionary)) else MISSING
    else:
        _hash_strings(source, keys)
    validity, offset = source.validity, source.offset
    if validity:
        for index in range(len(keys)):
            is_valid = (load_byte(validity + ((offset + index) >> 3)) >> ((offset + index) & 7)) & 1
            keys[index] = keys[index] if is_valid else MISSING


@subkernel
def name_at(sources: Any, row: int) -> tuple[int, int]:
    """The address and size of the start of a value's text."""
    source = sources[0]
    if source.storage == CODES:
        source, row = sources[1], load_int32(source.values + 4 * row)
    start = _offset_at(source, row)
    return source.text + start, min(_offset_at(source, row + 1) - start, NAME_BYTES)
