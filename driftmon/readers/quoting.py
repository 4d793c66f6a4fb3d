"""Where the records of delimited text begin and end, given that quoted fields may hold line ends."""

import csv
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from driftmon import limits
from driftmon.errors import InputError
from driftmon.histograms.kernel import checked_kernel
from driftmon.histograms.machine import Integers, signed
from driftmon.readers.chunks import last_line_end
from driftmon.readers.errors import CutShortError
from driftmon.readers.scanning import codes_of

_QUOTE, _CR, _LF = b'"\r\n'


def records_end(data: bytes | bytearray, delimiter: str) -> int:
    """The offset just past the last line end that is outside quotes, or 0. `data` starts with a record."""
    cut = last_line_end(data)
    if not is_in_quotes(data, cut, delimiter):
        return cut
    line_ends = np.flatnonzero(codes_of(data)[:cut] == data[cut - 1])
    outside = line_ends[~in_quotes_at(data, line_ends, delimiter)]
    return int(outside[-1]) + 1 if len(outside) else 0


def is_in_quotes(data: bytes | bytearray, offset: int, delimiter: str) -> bool:
    last = data.rfind(b'"', 0, offset)
    return last >= 0 and bool(in_quotes_at(data, np.array([last + 1]), delimiter)[0])


def in_quotes_at(data: bytes | bytearray, offsets: np.ndarray, delimiter: str) -> np.ndarray:
    """The offsets ascend, and none lies within a run of quotes."""
    inside = np.zeros(len(offsets), np.bool_)
    _look_back(codes_of(data), offsets, ord(delimiter), inside)
    return inside


@checked_kernel
def _look_back(codes: Any, offsets: Integers, delimiter: int, inside: Any) -> None:
    """An even run of quotes changes nothing. An odd one that follows a separator opens or closes a quoted
    field. Any other odd one closes it or is plain text, and so leaves us outside whatever came before."""
    known, was_inside = 0, False
    for index in range(len(offsets)):
        position, is_toggled = offsets[index], False
        while position > known:
            end = position
            while position and codes[position - 1] == _QUOTE:
                position -= 1
            if position == end:
                position -= 1
            elif (end - position) % 2:
                before = signed(codes[position - 1]) if position else _LF
                if before != delimiter and before != _LF and before != _CR:
                    was_inside = False
                    break
                is_toggled = not is_toggled
        known, was_inside = offsets[index], was_inside != is_toggled
        inside[index] = was_inside


def split_rows(lines: Sequence[str], delimiter: str, first_line: int = 1) -> Iterator[tuple[int, list[str]]]:
    """Each row's line and cells, slowly but forgivingly: a quote that breaks the rules is plain text."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.VALUE_BYTES))
    position, patience = 0, 10 * len(lines)
    while position < len(lines):
        line, used = lines[position], 1
        cells = line.rstrip("\r\n").split(delimiter)
        if '"' in line:
            rest = map(lines.__getitem__, range(position, len(lines)))
            reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=delimiter != " ", strict=True)
            try:
                cells, used = next(reader), reader.line_num
            except csv.Error as error:
                patience -= reader.line_num
                if (
                    "end of data" in str(error)
                    and not lines[-1].endswith(("\n", "\r"))
                    and reader.line_num == 1
                ):
                    raise CutShortError(f"line {first_line + position}: a quote is never closed") from None
                if patience < 0:
                    raise InputError(f"line {first_line + position}: a quote is never closed") from None
                cells = _split_loosely(line, delimiter, cells)
        yield first_line + position, cells
        position += used


def _split_loosely(line: str, delimiter: str, literal: list[str]) -> list[str]:
    if line.count('"') % 2 == 0:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=delimiter != " "))
    return [cell[1:-1] if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell for cell in literal]
