"""Where the records of delimited text begin and end, given that quoted fields may hold line ends."""

import csv
from collections.abc import Iterator, Sequence

import numpy as np

from driftmon import limits
from driftmon.errors import InputError
from driftmon.readers.chunks import last_line_end
from driftmon.readers.errors import CutShortError

_QUOTE = ord('"')


def records_end(data: bytes | bytearray, delimiter: str) -> int:
    """The offset just past the last line end that is outside quotes, or 0. `data` starts with a record."""
    cut = last_line_end(data)
    if not is_in_quotes(data, cut, delimiter):
        return cut
    codes = np.frombuffer(data, np.uint8, cut)
    line_ends = np.flatnonzero(codes == codes[-1])
    outside = line_ends[~in_quotes_at(codes, line_ends, delimiter)]
    return int(outside[-1]) + 1 if len(outside) else 0


def is_in_quotes(data: bytes | bytearray, offset: int, delimiter: str) -> bool:
    last = data.rfind(b'"', 0, offset)
    if last < 0 or (last > 0 and data[last - 1] not in f'{delimiter}"\r\n'.encode()):
        return False
    return bool(in_quotes_at(np.frombuffer(data, np.uint8, offset), np.array([offset]), delimiter)[0])


def in_quotes_at(codes: np.ndarray, offsets: np.ndarray, delimiter: str) -> np.ndarray:
    """An even run of quotes changes nothing. An odd one that follows a separator opens or closes a quoted
    field. Any other odd one closes it or is plain text, and so leaves us outside whatever came before."""
    quotes = np.flatnonzero(codes == _QUOTE)
    firsts = np.flatnonzero(np.diff(quotes, prepend=-2) > 1)
    runs = quotes[firsts[np.diff(firsts, append=len(quotes)) % 2 == 1]]
    toggles = (runs == 0) | np.isin(codes[runs - 1], list(f"{delimiter}\r\n".encode()))
    order = np.arange(1, len(runs) + 1)
    toggles_in_a_row = order - np.maximum.accumulate(np.where(toggles, 0, order))
    return np.asarray(np.append(0, toggles_in_a_row)[np.searchsorted(runs, offsets)] % 2 == 1)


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
