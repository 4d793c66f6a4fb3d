"""Each row's time, from the column or columns that `time_column` names."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from driftmon.errors import InputError
from driftmon.readers import arrays, dates
from driftmon.readers.columns import Columns
from driftmon.readers.errors import quoted
from driftmon.readers.memory import Reading
from driftmon.readers.rows import Piece
from driftmon.readers.settings import NUMBER_FORMATS, TimeColumn
from driftmon.readers.spellings import NO_NUMBER, without
from driftmon.readers.style import Style


class EventTime:
    def __init__(self, settings: TimeColumn, style: Style, columns: Columns) -> None:
        self._settings = settings
        self._style = style
        self._columns = columns
        self._name = " + ".join(settings.columns)
        self._has_read_any = False

    def read(self, parts: Sequence[pa.Array], piece: Piece) -> pa.Array:
        """int64 instants. A stray value that is no time gives null, as an empty one does."""
        column = arrays.plain(parts[0]) if len(parts) == 1 else _joined(parts)
        if arrays.is_time(column.type):
            return dates.instants_of(column, self._settings.timezone)
        if arrays.is_text(column.type):
            column = without(NO_NUMBER, column)
        if column.null_count == len(column):
            return pa.nulls(len(column), pa.int64())
        if arrays.is_text(column.type):
            instants = self._read_text(column, piece)
        elif arrays.is_number(column.type):
            instants = self._read_numbers(column)
        else:
            raise InputError(f"time_column {quoted(self._name)} holds {column.type}, not times")
        if instants.null_count > column.null_count:
            self._refuse_unless_strays(column, instants, piece)
        self._has_read_any = True
        return instants

    def _read_text(self, text: pa.Array, piece: Piece) -> pa.Array:
        pattern, zone = self._settings.format, self._settings.timezone
        if pattern and pattern not in NUMBER_FORMATS:
            return dates.read_formatted(text, pattern, zone)
        if pattern or any(value.replace(".", "", 1).isdigit() for value in text.drop_null()[:5].to_pylist()):
            digits = arrays.null_where(pc.invert(pc.match_substring_regex(text, r"^-?\d+(\.\d*)?$")), text)
            if pattern or 2 * arrays.count_present(digits) > arrays.count_present(text):
                whole = arrays.try_cast(digits, pa.int64())
                return self._read_numbers(digits.cast(pa.float64()) if whole is None else whole)
        reading = self._columns.reading(self._name) or Reading("time", piece.origin)
        instants = self._style.dates(self._name, text, piece, zone, reading.day_first)
        if reading.day_first is None and self._name in self._style.day_first:
            self._columns.found[self._name] = reading._replace(day_first=self._style.day_first[self._name])
        return instants

    def _read_numbers(self, numbers: pa.Array) -> pa.Array:
        pattern, zone = self._settings.format, self._settings.timezone
        if pattern == "spreadsheet":
            return dates.from_spreadsheet(numbers, zone)
        if pattern in NUMBER_FORMATS:
            return dates.from_epoch(numbers, pattern.removeprefix("epoch_"))
        if pattern:
            return dates.read_formatted(_digits(numbers), pattern, zone)
        size = numbers.cast(pa.float64(), safe=False)
        instants = arrays.null_where(pc.less(pc.abs(size), dates.LEAST_EPOCH), dates.from_epoch(numbers))
        if _may_spell_dates(size):
            return pc.coalesce(dates.read_dates(_digits(numbers), zone).instants, instants)
        return instants

    def _refuse_unless_strays(self, column: pa.Array, instants: pa.Array, piece: Piece) -> None:
        if self._has_read_any or 2 * arrays.count_present(instants) >= arrays.count_present(column):
            return
        row = arrays.first_true(pc.and_not(column.is_valid(), instants.is_valid())) or 0
        advice = (
            f'set time_column.format to a pattern such as "%d/%m/%Y %H:%M" or to {", ".join(NUMBER_FORMATS)}'
        )
        if self._settings.format:
            advice = f"time_column.format is {quoted(self._settings.format)}"
        value = quoted(column[row].as_py())
        raise InputError(
            f"{piece.locate(row)}: {value} in {quoted(self._name)} cannot be read as a time; {advice}"
        )


def _may_spell_dates(numbers: pa.Array) -> bool:
    """Whether some have the size of 20240301, 202403011030 or 20240301103000."""
    extremes = pc.min_max(numbers)
    low, high = extremes["min"].as_py(), extremes["max"].as_py()
    return any(low < 21 * scale and high >= 19 * scale for scale in (1e6, 1e10, 1e12))


def _digits(numbers: pa.Array) -> pa.Array:
    whole = arrays.try_cast(numbers, pa.int64())
    return (numbers if whole is None else whole).cast(pa.string())


def _joined(parts: Sequence[pa.Array]) -> pa.Array:
    """A date and a time of day or an hour's number; or year, month, day and so on: as one text."""
    texts: list[pa.Array] = []
    for part in map(arrays.plain, parts):
        if pa.types.is_timestamp(part.type):
            part = part.cast(pa.date32(), safe=False)
        text = without(NO_NUMBER, part.cast(pa.string()))
        # Beside missing values, pandas writes the hour 5 as 5.0; and a date may come with its midnight.
        surplus = r"^(\d+)\.0$" if texts else r"^(\d+)\.0$|[ T]00:00:00(?:\.0+)?$"
        texts.append(pc.replace_substring_regex(text, surplus, r"\1"))
    return pc.binary_join_element_wise(*texts, " ")
