"""As much of Thrift's compact protocol as Parquet's footers and page headers use."""

from typing import Any

import numpy as np

from driftmon.histograms.kernel import checked_kernel
from driftmon.histograms.machine import Integers, signed

_TRUE, _FALSE, _BYTE, _INT16, INT32, INT64, _DOUBLE, BINARY, LIST, STRUCT = 1, 2, 3, 4, 5, 6, 7, 8, 9, 12
_MOST_DEPTH = 12
_FIELD_BITS = 10
_DEEP = 1 << 5 * _FIELD_BITS
"""The path of all that lies too deep to be asked for."""
_FRAME = np.dtype([(name, np.int64) for name in ("path", "number", "seen", "item_kind", "items", "index")])
"""A struct that is being read or, with an `item_kind`, a list."""

TOP = 0
ABSENT = -(1 << 63)
LENGTH_BITS = 32


def field(parent: int, number: int, kind: int) -> int:
    """A field's path. It holds the type, because a field of the wrong type is one that Thrift ignores."""
    return parent << _FIELD_BITS | number << 4 | kind


@checked_kernel
def scan(data: Any, position: int, owner: int, wanted: Integers, table: Integers) -> tuple[int, int]:
    """Read the struct at `position`. Returns how many structs the list `owner` has, and where it all ends.

    Each of those, or `TOP` itself, fills a row of `table` if there is one: the `wanted` fields below it, then
    its index in the list. Bytes are given as `start << LENGTH_BITS | length`. Damage raises `IndexError`.
    """
    frames = np.zeros(_MOST_DEPTH + 1, _FRAME)
    depth, rows = 0, int(owner == TOP)
    while depth >= 0:
        frame = frames[depth]
        if frame.item_kind:
            if frame.index == frame.items:
                depth -= 1
                continue
            kind, path = frame.item_kind, frame.path
            if path == owner:
                if kind != STRUCT:
                    raise IndexError
                if rows < len(table):
                    table[rows, len(wanted)] = frame.index
                rows += 1
            frame.index += 1
        else:
            tag, position = signed(data[position]), position + 1
            if not tag:
                depth -= 1
                continue
            kind, number = tag & 15, frame.number + (tag >> 4)
            if not tag >> 4:
                number, position = _varint(data, position)
                number = _unzigzag(number)
            if not 0 < number < 64 or frame.seen >> number & 1:
                raise IndexError
            frame.number, frame.seen = number, frame.seen | 1 << number
            path = min(frame.path << _FIELD_BITS | number << 4 | kind, _DEEP)
            if kind in (_TRUE, _FALSE):
                continue
        if kind in (STRUCT, LIST):
            depth += 1
            position = _enter(data, position, kind, path, frames[depth])
            continue
        value, position = _scalar(data, position, kind)
        for column in range(len(wanted) if 0 < rows <= len(table) else 0):
            if wanted[column] == path:
                table[rows - 1, column] = value
    return rows, position


@checked_kernel
def _enter(data: Any, position: int, kind: int, path: int, frame: Any) -> int:
    frame.path, frame.number, frame.seen, frame.item_kind, frame.index = path, 0, 0, 0, 0
    if kind == STRUCT:
        return position
    tag, position = signed(data[position]), position + 1
    frame.items = tag >> 4
    if frame.items == 15:
        frame.items, position = _varint(data, position)
    if frame.items < 0 or (frame.items and not tag & 15):
        raise IndexError
    frame.item_kind = tag & 15 or STRUCT  # Some writers give an empty list no type.
    return position


@checked_kernel
def _scalar(data: Any, position: int, kind: int) -> tuple[int, int]:
    if kind in (_TRUE, _FALSE, _BYTE, _DOUBLE):
        return signed(data[position]), position + (8 if kind == _DOUBLE else 1)
    number, position = _varint(data, position)
    if _INT16 <= kind <= INT64:
        return _unzigzag(number), position
    if kind != BINARY or not 0 <= number <= len(data) - position:
        raise IndexError
    return position << LENGTH_BITS | number, position + number


@checked_kernel
def _varint(data: Any, position: int) -> tuple[int, int]:
    number = 0
    for shift in range(0, 64, 7):
        byte, position = signed(data[position]), position + 1
        number |= (byte & 0x7F) << shift
        if byte < (0x80 if shift < 63 else 2):
            return number, position
    raise IndexError


@checked_kernel
def _unzigzag(number: int) -> int:
    return (number >> 1 & ~ABSENT) ^ -(number & 1)
