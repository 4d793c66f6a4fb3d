"""Giving each column the type that it had when it was first seen, whatever format it comes in now."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from driftmon.histograms.settings import Kind
from driftmon.readers import arrays, guessing, spellings
from driftmon.readers.arrays import plain
from driftmon.readers.dates import INSTANT, from_epoch, read_dates
from driftmon.readers.memory import Form, Memory, Reading
from driftmon.readers.numbers import exactly
from driftmon.readers.rows import Origin, Piece
from driftmon.readers.spellings import NO_NUMBER, without
from driftmon.readers.strays import Strays, find_turns
from driftmon.readers.style import Style

_VERSION_NAME = re.compile(r"(?:^|[\W_])(?i:version|ver)$|[a-z]Version$")


class Columns:
    """Reads the columns of one file or body. What it finds is in `found` until the caller settles it."""

    def __init__(self, memory: Memory, style: Style, strays: Strays, is_file: bool) -> None:
        self._memory = memory
        self._style = style
        self._strays = strays
        self._is_file = is_file
        self.found: dict[str, Reading] = {}
        self.spelled_out: set[str] = set()
        """Number columns that Arrow cannot read by itself."""

    def reading(self, name: str) -> Reading | None:
        return self.found.get(name) or self._memory.readings.get(name)

    def read(self, name: str, column: pa.Array, piece: Piece, kind: Kind | None, is_key: bool) -> pa.Array:
        if column.null_count == len(column):
            return column
        if not arrays.is_text(column.type):
            return self._read_typed(name, column, piece, kind)
        reading = self.reading(name) or self._first_reading(name, column, piece, kind)
        if is_as_known(column.type, piece.origin, reading, kind):
            return column
        if kind == "number" and reading.form != "time":
            reading = reading._replace(form="number")
        typed = self._read_text(name, column, piece, reading, kind, is_key)
        if typed is not None:
            return typed
        is_csv = "csv" in (piece.origin, reading.origin)
        return spellings.tidied(column, reading.real_values, reading.is_untidy) if is_csv else column

    def _read_typed(self, name: str, column: pa.Array, piece: Piece, kind: Kind | None) -> pa.Array:
        reading = self.reading(name)
        self._strays.lean(name, words=0, values=arrays.count_present(column))
        if reading is None:
            self.found[name] = Reading(_form_of(column.type), piece.origin)
        elif arrays.is_number(column.type) and not is_as_known(column.type, piece.origin, reading, kind):
            numbers = plain(column)
            return from_epoch(numbers).view(INSTANT) if reading.form == "time" else numbers.cast(pa.string())
        return column

    def _read_text(
        self, name: str, text: pa.Array, piece: Piece, reading: Reading, kind: Kind | None, is_key: bool
    ) -> pa.Array | None:
        """None if it stays text."""
        is_csv = piece.origin == "csv"
        match reading.form:
            case "number" if kind != "text":
                return self._read_numbers(name, text, piece, reading, kind, is_key)
            case "time" if kind in (None, "number") or reading.origin == "typed":
                text = without(NO_NUMBER, plain(text))
                return self._unless_turned(name, text, read_dates(text).instants.view(INSTANT), piece)
            case "clock":
                stamps = read_dates(pc.binary_join_element_wise("1970-01-01", plain(text), " ")).instants
                return stamps.view(pa.timestamp("us")).cast(pa.time64("us"))
            case "boolean":
                return spellings.read_booleans(text)
            case "label" if is_csv and spellings.spells_booleans(text):
                return spellings.read_booleans(text)
            case "words" if is_csv and kind is None:
                return guessing.as_measurements(text)
        return None

    def _first_reading(self, name: str, text: pa.Array, piece: Piece, kind: Kind | None) -> Reading:
        bare = piece.origin == "csv" or name in piece.mixed
        form, evidence = guessing.guess_form(text, bare=bare, quoted=piece.origin == "json" and not bare)
        is_label = kind in ("category", "text") or (kind is None and _VERSION_NAME.search(name))
        if is_label and form == "number" and not (bare and guessing.is_whole(text)):
            form = "code"  # version 1.10 is not version 1.1
        reading = Reading(form or "code", piece.origin)
        if reading.form in ("words", "code") and piece.origin != "csv":
            real_values, is_untidy = spellings.find_real_values(text)
            reading = reading._replace(real_values=real_values, is_untidy=is_untidy)
        # A few words may be strays before the first number, and a quoted "12" may be followed by "12.5".
        may_be_amount = form == "code" and not (bare or self._is_file or guessing.has_code(text))
        is_doubtful = form in (None, "words") or may_be_amount
        if piece.origin == "typed" or not is_doubtful or self._strays.lean(name, evidence, 0):
            self.found[name] = reading
            self._memory.leaning.pop(name, None)
        return reading

    def _read_numbers(
        self, name: str, text: pa.Array, piece: Piece, reading: Reading, kind: Kind | None, is_key: bool
    ) -> pa.Array | None:
        text = without(NO_NUMBER, plain(text))
        numbers = self._style.numbers(name, text, piece, reading.decimal)
        if self._style.decimal and not reading.decimal:
            self.found[name] = reading._replace(decimal=self._style.decimal)
        has_words = numbers.values.null_count > text.null_count
        if has_words or not (numbers.plain or self._style.decimal == ","):
            self.spelled_out.add(name)
        if kind == "number":
            self._strays.note(name, text, numbers.values, piece)
            return numbers.values
        if kind == "category" and has_words:
            return None
        values = exactly(numbers.values, text) if is_key or kind else numbers.values
        return self._unless_turned(name, text, values, piece)

    def _unless_turned(self, name: str, text: pa.Array, values: pa.Array, piece: Piece) -> pa.Array | None:
        """The values, with stray words as missing; or None if the column has turned into text."""
        if piece.may_split and (rows := find_turns(text, values)):
            raise TurnsWithin(rows)
        if self._strays.has_turned(name, text, values):
            return None
        self._strays.note(name, text, values, piece)
        return values


class TurnsWithin(Exception):
    """A column turns into text, or back, at these rows of a piece, which is therefore read in parts."""

    def __init__(self, rows: list[int]) -> None:
        self.rows = rows


def is_as_known(arrow_type: pa.DataType, origin: Origin, reading: Reading | None, kind: Kind | None) -> bool:
    """Whether reading a column would leave it as it is, whatever its values."""
    if reading is None:
        return False
    is_typed = origin == reading.origin == "typed"
    if not arrays.is_text(arrow_type):
        return is_typed or kind == "number" or reading.form not in ("code", "time")
    is_verbatim = "csv" not in (origin, reading.origin) and reading.form in ("words", "code", "label")
    return kind != "number" and (is_verbatim or (is_typed and reading.form != "time"))


def _form_of(kind: pa.DataType) -> Form:
    kind = arrays.value_type(kind)
    if arrays.is_time(kind):
        return "time"
    if pa.types.is_time(kind):
        return "clock"
    return "number" if arrays.is_number(kind) else "boolean" if pa.types.is_boolean(kind) else "other"
