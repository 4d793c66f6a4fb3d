"""The decimal mark and the order of day and month, as far as one file or body has shown them."""

import pyarrow as pa

from driftmon.errors import InputError
from driftmon.readers.dates import read_dates
from driftmon.readers.errors import AmbiguousError, quoted
from driftmon.readers.numbers import Numbers, read_numbers
from driftmon.readers.rows import Piece
from driftmon.readers.settings import ReadSettings

_ASK_FOR_FORMAT = 'set time_column.format, for example to "%d/%m/%Y %H:%M" or "%m/%d/%Y %H:%M"'


class Style:
    def __init__(self, settings: ReadSettings, strict: bool) -> None:
        """Unless `strict`, what is ambiguous is guessed at: the caller only wants what the input shows."""
        self._fixed = settings.decimal is not None
        self._strict = strict
        self.decimal: str | None = settings.decimal
        self.point = True
        """Whether 1.234 has a decimal point until something shows otherwise. Among semicolons it need not."""
        self.day_first: dict[str, bool] = {}

    def start_file(self, decimal: str | None, point: bool) -> None:
        self.decimal, self.point = self.decimal or decimal, point

    def adopt(self, other: "Style") -> bool:
        """Take what `other` has been shown and this has not. False if there is nothing."""
        before = (self.decimal, self.day_first)
        self.decimal, self.day_first = self.decimal or other.decimal, other.day_first | self.day_first
        return before != (self.decimal, self.day_first)

    def numbers(self, name: str, text: pa.Array, piece: Piece, remembered: str | None) -> Numbers:
        numbers = read_numbers(text, self.decimal, fixed=self._fixed, point=self.point)
        self.decimal = self.decimal or numbers.decimal
        if numbers.ambiguous is None or not self._strict:
            return numbers
        if remembered:
            return read_numbers(text, remembered)
        raise AmbiguousError(
            f"{_place(name, text, piece, numbers.ambiguous)} may have a decimal mark or a thousands "
            'separator; set read.decimal to "." or ","'
        )

    def dates(
        self, name: str, text: pa.Array, piece: Piece, zone: str | None, remembered: bool | None
    ) -> pa.Array:
        assumed = self.day_first.get(name, remembered)
        dates = read_dates(text, zone, assumed)
        against = (
            dates.month_first if self.day_first.get(name, dates.day_first is not None) else dates.day_first
        )
        if against is not None and self._strict:
            raise InputError(
                f"{_place(name, text, piece, against)} has day and month in another order than other rows; "
                + _ASK_FOR_FORMAT
            )
        if dates.day_first is not None or dates.month_first is not None:
            self.day_first.setdefault(name, dates.day_first is not None)
        elif dates.ambiguous is not None and self._strict:
            if assumed is None:
                place = _place(name, text, piece, dates.ambiguous)
                raise AmbiguousError(f"{place} may be day first or month first; {_ASK_FOR_FORMAT}")
            self.day_first[name] = assumed
        return dates.instants


def _place(name: str, text: pa.Array, piece: Piece, row: int) -> str:
    return f"{piece.locate(row)}: {quoted(text[row].as_py())} in column {quoted(name)}"
