"""As much of Thrift's compact protocol as Parquet's footers and page headers use."""

from typing import Any

_BOOLEANS, _BYTE, _INTEGERS = (1, 2), 3, (4, 5, 6)
INT32, INT64, _DOUBLE, BINARY, LIST, STRUCT = 5, 6, 7, 8, 9, 12
_MOST_DEPTH = 12

Struct = dict[tuple[int, int], Any]
"""By number and type, because a field of the wrong type is one that Thrift ignores."""


class ThriftReader:
    """Raises `LookupError` if the data is damaged."""

    def __init__(self, data: bytes | bytearray | memoryview, position: int) -> None:
        self._data = data
        self.position = position

    def struct(self, depth: int = 0) -> Struct:
        fields: Struct = {}
        number = 0
        while tag := self._byte():
            number = number + (tag >> 4) if tag >> 4 else self._signed()
            kind = tag & 0x0F
            if (number, kind) in fields or not 0 < number < 64:
                raise LookupError
            fields[number, kind] = None if kind in _BOOLEANS else self._value(kind, depth + 1)
        return fields

    def _value(self, kind: int, depth: int) -> Any:
        if kind in _INTEGERS:
            return self._signed()
        if depth > _MOST_DEPTH:
            raise LookupError
        if kind == STRUCT:
            return self.struct(depth)
        if kind == LIST:
            tag = self._byte()
            count = self._unsigned() if tag >> 4 == 15 else tag >> 4
            return [self._value(tag & 0x0F, depth + 1) for _ in range(count)]
        if kind in (_BYTE, *_BOOLEANS):
            return self._byte()
        if kind not in (BINARY, _DOUBLE):
            raise LookupError
        length = self._unsigned() if kind == BINARY else 8
        self.position += length
        if self.position > len(self._data):
            raise LookupError
        return memoryview(self._data)[self.position - length : self.position]

    def _signed(self) -> int:
        number = self._unsigned()
        return (number >> 1) ^ -(number & 1)

    def _unsigned(self) -> int:
        number = 0
        for shift in range(0, 64, 7):
            byte = self._byte()
            number |= (byte & 0x7F) << shift
            if byte < 0x80 and number < 1 << 64:
                return number
        raise LookupError

    def _byte(self) -> int:
        self.position += 1
        return self._data[self.position - 1]
