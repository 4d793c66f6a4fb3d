"""As much of Thrift's compact protocol as Parquet's footers and page headers use."""

from typing import Any

_TRUE, _FALSE, _BYTE, _INT16, INT32, INT64, _DOUBLE, BINARY, LIST, STRUCT = 1, 2, 3, 4, 5, 6, 7, 8, 9, 12
_MOST_DEPTH = 12

Data = bytes | bytearray | memoryview
Struct = dict[int, Any]
"""By `field`. Binary values are slices of the data."""


def field(number: int, kind: int) -> int:
    """The type is part of the key, because a field of the wrong type is one that Thrift ignores."""
    return number << 4 | kind


def read_struct(data: Data, position: int, depth: int = 0) -> tuple[Struct, int]:
    """With the position after it. Raises `LookupError` if the data is damaged."""
    fields: Struct = {}
    number = 0
    while tag := data[position]:
        position += 1
        if tag > 15:
            number += tag >> 4
        else:
            number, position = _read_value(data, position, _INT16, depth)
        key = number << 4 | (kind := tag & 15)
        if key in fields or not 0 < number < 64:
            raise LookupError
        if kind in (_TRUE, _FALSE):
            fields[key] = None
        else:
            fields[key], position = _read_value(data, position, kind, depth)
    return fields, position + 1


def _read_value(data: Data, position: int, kind: int, depth: int) -> tuple[Any, int]:
    first = data[position]
    if _INT16 <= kind <= INT64 or kind == BINARY:
        number, position = (first, position + 1) if first < 0x80 else _read_unsigned(data, position)
        if kind != BINARY:
            return (number >> 1) ^ -(number & 1), position
        return data[position : position + number], position + number
    if depth >= _MOST_DEPTH:
        raise LookupError
    if kind == STRUCT:
        return read_struct(data, position, depth + 1)
    if kind == LIST:
        count, position = _read_unsigned(data, position + 1) if first >= 0xF0 else (first >> 4, position + 1)
        items = []
        for _ in range(count):
            item, position = _read_value(data, position, first & 15, depth + 1)
            items.append(item)
        return items, position
    if kind not in (_TRUE, _FALSE, _BYTE, _DOUBLE):
        raise LookupError
    return first, position + (8 if kind == _DOUBLE else 1)


def _read_unsigned(data: Data, position: int) -> tuple[int, int]:
    number = shift = 0
    while (byte := data[position]) >= 0x80 and shift < 63:
        number |= (byte & 0x7F) << shift
        shift += 7
        position += 1
    number |= byte << shift
    if number >> 64:
        raise LookupError
    return number, position + 1
