"""How a delimited file is laid out: its delimiter, its header, and what stands above that."""

import codecs
import re
import threading
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import chain, islice
from typing import NamedTuple

from driftmon.errors import InputError, LimitError
from driftmon.readers.budget import check_columns, check_name
from driftmon.readers.dates import is_date_text
from driftmon.readers.errors import NoHeaderError, undecodable
from driftmon.readers.numbers import is_number_text, telling_decimal
from driftmon.readers.quoting import split_rows
from driftmon.readers.scanning import has_pair
from driftmon.readers.settings import ReadSettings
from driftmon.readers.spellings import BOOLEANS, NO_NUMBER
from driftmon.readers.streams import HEAD_BYTES

_DELIMITERS = ",;\t|"
_NO_DELIMITER = "\x1f"
_SAMPLE_LINES = 100
_TELLING_LINES = 2
_TELLING_BYTES = 64 << 10
_SAMPLE_CELLS = 20_000
_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_EXCEL_HINT = re.compile(r'"?sep=([ -~\t])"?\s*', re.IGNORECASE)
# CleverCSV sets a global limit to the length of its sample, which would fail another thread's longer one.
_DETECTING = threading.Lock()

Row = list[str]


class Layout(NamedTuple):
    delimiter: str
    names: tuple[str, ...]
    """As in the header: some may be empty or repeated."""
    decimal: str | None
    padded_quotes: bool
    """Whether quoted fields follow a space, which Arrow does not expect."""
    preamble: bytes
    """All that comes before the data."""

    @property
    def first_line(self) -> int:
        return len(self.preamble.splitlines()) + 1

    @property
    def suits_other_rows(self) -> bool:
        """Whether other rows can stand below its header, if it has one, and be read by Arrow."""
        return self.preamble[-1:] in b"\n" and not self.padded_quotes


def detect_layout(head: bytes, settings: ReadSettings, known: Collection[str]) -> Layout | None:
    """None if there is nothing but empty rows. `known` has names that a header may be recognised by."""
    bom = codecs.BOM_UTF8 if head.startswith(codecs.BOM_UTF8) else b""
    lines = _sample_lines(head, len(bom))
    if not lines and len(head) >= HEAD_BYTES:
        raise LimitError(f"the first line is longer than {HEAD_BYTES >> 20} MiB")
    if lines and "\0" in lines[0]:
        raise undecodable()
    hint = _EXCEL_HINT.fullmatch(lines[0]) if lines else None
    skipped = 1 if hint else 0
    delimiter = settings.delimiter or (hint[1] if hint else _detect_delimiter(lines))
    numbered = _sample_rows(lines[skipped:], delimiter, skipped)
    filled = [index for index, (_, row) in enumerate(numbered) if any(row)]
    if not filled:
        return None
    sample = _Sample([numbered[index][1] for index in filled], known)
    names, rows_above = sample.name_columns(settings)
    check_name(max(len(name.encode()) for name in names))
    after = filled[rows_above - 1] + 1 if rows_above else filled[0]
    preamble = "".join(lines[: numbered[after][0]] if after < len(numbered) else lines)
    decimal = settings.decimal or telling_decimal(chain.from_iterable(sample.rows[rows_above:]))
    padded = has_padded_quotes("".join(lines).encode(), delimiter)
    return Layout(delimiter, tuple(names), decimal, padded, bom + preamble.encode())


def layout_like(layout: Layout, head: bytes, settings: ReadSettings) -> Layout | None:
    """The layout of text that has another's header and plain data below it; None if it must be detected."""
    start, delimiter = len(layout.preamble), layout.delimiter
    if not layout.suits_other_rows or not head.startswith(layout.preamble):
        return None
    if head.startswith(codecs.BOM_UTF8, start) or has_padded_quotes(head[:_TELLING_BYTES], delimiter):
        return None
    rows = [row for _, row in _sample_rows(_sample_lines(head, start, _TELLING_LINES), delimiter, 0)]
    if not _starts_with_data(rows, layout.names):
        return None
    decimal = settings.decimal or telling_decimal(chain.from_iterable(rows))
    if not settings.decimal and (decimal is None or decimal != layout.decimal):
        decimal = decimal_below(head, start, delimiter)
    return layout._replace(decimal=decimal)


def decimal_below(head: bytes, start: int, delimiter: str) -> str | None:
    """The decimal mark that the rows from an offset show."""
    lines = _sample_lines(head, start)
    text = "".join(lines)
    if "." not in text and ('"' if delimiter == "," else ",") not in text:
        return None
    return telling_decimal(cell for _, row in _sample_rows(lines, delimiter, 0) for cell in row)


def has_padded_quotes(text: bytes, delimiter: str) -> bool:
    if not has_pair(text, b" ", b'"', b'"'):
        return False
    mark = re.escape(delimiter)
    return re.search(f'{mark} +"[^{mark}\r\n]'.encode(), text) is not None


def _starts_with_data(rows: Sequence[Row], names: Sequence[str]) -> bool:
    """Rather than with units or names, which are words above values."""
    first = rows[0]
    # A NUL may be a sign of another encoding.
    if len(first) != len(names) or "\0" in "".join(first):
        return False
    cells = set(first).difference(names)
    if any(map(is_number_text, cells)) or any(map(_is_value, cells)):
        return True
    return bool(cells) and cells.isdisjoint(NO_NUMBER) and not any(map(_is_value, chain(*rows[1:])))


def _sample_lines(head: bytes, start: int, count: int = _SAMPLE_LINES) -> list[str]:
    lines = [found[0] for found in islice(_LINE.finditer(head, start), count)]
    if len(head) >= HEAD_BYTES and start + sum(map(len, lines)) == len(head):
        lines.pop()
    return [line.decode() for line in lines]


def _sample_rows(lines: Sequence[str], delimiter: str, first_line: int) -> list[tuple[int, Row]]:
    rows: list[tuple[int, Row]] = []
    cells = 0
    for line, row in split_rows([*lines, "\n"], delimiter, first_line):
        if not rows:
            check_columns(len(row))
        rows.append((line, [cell.strip() for cell in row]))
        cells += len(row)
        if cells > _SAMPLE_CELLS and len(rows) > 5:
            break
    return rows


def _detect_delimiter(lines: Sequence[str]) -> str:
    lines = [line for line in lines if line.strip()]
    if _is_spaced(lines):
        return " "
    if not lines or (not _has_any(lines[0]) and all(is_number_text(line.strip()) for line in lines[1:])):
        return _NO_DELIMITER
    unquoted = [re.sub(r'"[^"]*"', "", line) for line in lines]
    frequent = [mark for mark in _DELIMITERS if 2 * sum(mark in line for line in unquoted) > len(lines)]
    if len(frequent) == 1:
        return frequent[0]
    if not frequent and not _has_any(unquoted[0]):
        return _NO_DELIMITER
    from clevercsv import Detector, Error

    candidates = frequent or [mark for mark in _DELIMITERS if mark in unquoted[0]]
    sample = "".join(line if len(line) < 2000 else line[:2000] + "\n" for line in lines[:30]).replace(
        "\0", ""
    )
    try:
        with _DETECTING:
            dialect = Detector().detect(sample, delimiters=candidates)
    except Error:
        dialect = None
    if dialect is not None and dialect.delimiter:
        return str(dialect.delimiter)
    if len(candidates) > 1:
        raise InputError("cannot tell what separates the fields; set read.delimiter")
    return candidates[0]


def _is_spaced(lines: Sequence[str]) -> bool:
    """Whether these are rows of numbers with spaces between, rather than one column of text."""
    rows = [line.split() for line in lines[:10] if not _has_any(line)]
    if len(rows) < max(len(lines[:10]), 2) or len(set(map(len, rows))) > 1 or len(rows[0]) < 2:
        return False
    return 2 * sum(map(is_number_text, rows[-1])) > len(rows[-1])


def _has_any(line: str) -> bool:
    return any(mark in line for mark in _DELIMITERS)


def _is_value(cell: str) -> bool:
    return is_number_text(cell) or cell.lower() in BOOLEANS or is_date_text(cell)


class _Sample:
    """The first rows that are not empty. Titles and headers come early, so the later half shows the data."""

    def __init__(self, rows: list[Row], known: Collection[str]) -> None:
        self.rows = rows
        self._known = known
        body = rows[len(rows) // 2 :]
        self._width = Counter(map(len, body)).most_common(1)[0][0]
        check_columns(self._width)
        columns = zip(*(row for row in body if len(row) == self._width), strict=True)
        present = [[cell for cell in column if cell not in NO_NUMBER][:9] for column in columns]
        self._used = sum(map(bool, present))
        self._typed = [
            index for index, cells in enumerate(present) if 2 * sum(map(_is_value, cells)) > len(cells)
        ]

    def name_columns(self, settings: ReadSettings) -> tuple[Row, int]:
        """The columns' names, and how many rows are above the data."""
        if settings.names is not None:
            return self._given_names(list(settings.names), settings.header)
        header = self._find_header()
        if header is None and settings.header:
            header = next((index for index, row in enumerate(self.rows) if not self._is_title(row)), 0)
        if header is None or settings.header is False:
            error = NoHeaderError(
                f"the first row looks like data, not a header; set read.names to the names of its "
                f"columns ({self._width}), or read.header to true if it is a header"
            )
            error.width = self._width
            raise error
        return self.rows[header], header + 1 + self._is_units(header + 1)

    def _given_names(self, names: Row, has_header: bool | None) -> tuple[Row, int]:
        if len(names) > self._width or any(any(row[len(names) :]) for row in self.rows[-2:-1] or self.rows):
            raise InputError(f"read.names has {len(names)} names, but the rows have {self._width} fields")
        first = next((index for index, row in enumerate(self.rows) if len(row) > 1), 0)
        if has_header is None:
            row = self.rows[first]
            words, values = self._above_typed(row)
            has_header = row[: len(names)] == names or (words == len(self._typed) > 0 and not values)
        return names + [""] * (self._width - len(names)), first + has_header

    def _find_header(self) -> int | None:
        below_titles = next((index for index, row in enumerate(self.rows) if not self._is_title(row)), 0)
        for index in dict.fromkeys([below_titles, 0]):
            if self._is_header(index):
                return index + self._is_group_names(index)
        return None

    def _is_title(self, row: Row) -> bool:
        if len(row) == self._width and any(cell in self._known for cell in row):
            return False
        if self._width > 1 and row[0].endswith(":"):
            return True
        is_short = len(row) < self._width and (row[0].startswith("#") or any(map(_is_value, row)))
        return is_short or 2 * sum(map(bool, row)) <= self._used or (len(row) == 1 < self._width)

    def _is_header(self, index: int) -> bool:
        row, below = self.rows[index], self.rows[index + 1 :]
        if len(row) == 1 < self._width:
            return False
        if any(cell in self._known for cell in row) or row == [
            str(number) for number in range(max(len(row), 3))
        ]:
            return True
        words, values = self._above_typed(row)
        if words or values:
            # Years, an embedding's dimensions, `true` and `inf` can be names too; among many words, anything.
            are_names = all(cell.isdigit() or cell.isalpha() for cell in values) or words > 2 * len(values)
            return words > 0 and are_names and len(set(values)) == len(values)
        recurring = sum(
            bool(cell) and any(other != row and other[column : column + 1] == [cell] for other in below)
            for column, cell in enumerate(row)
        )
        return not recurring or 2 * recurring < len(row)

    def _is_group_names(self, index: int) -> bool:
        """Whether this is the upper row of a header of two."""
        if index + 2 >= len(self.rows):
            return False
        upper, lower = self.rows[index : index + 2]
        words, _ = self._above_typed(lower)
        return (
            words == len(self._typed) > 0
            and len(set(lower) - {""}) > len(set(upper) - {""})
            and ("" in upper[1:] or len(set(upper)) < len(upper))
        )

    def _is_units(self, index: int) -> bool:
        """Whether a row has words above the numbers, and nothing else."""
        if index + 2 >= len(self.rows):
            return False
        row = self.rows[index]
        words, _ = self._above_typed(row)
        return 0 < words == sum(cell not in NO_NUMBER for cell in row) and len(row) > 1

    def _above_typed(self, row: Row) -> tuple[int, Row]:
        """How many words, and which values, a row has in the columns that hold numbers or dates."""
        cells = [row[index] for index in self._typed if index < len(row) and row[index] not in NO_NUMBER]
        values = list(filter(_is_value, cells))
        return len(cells) - len(values), values
