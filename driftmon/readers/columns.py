"""Giving each column the type that it had when it was first seen, whatever format it comes in now."""

import logging
from collections.abc import Mapping
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from driftmon.histograms.settings import Kind
from driftmon.readers import arrays
from driftmon.readers.arrays import count_present, map_values, null_where, plain
from driftmon.readers.dates import INSTANT, from_epoch, read_dates
from driftmon.readers.errors import quoted
from driftmon.readers.guessing import FEW, guess_form, has_code
from driftmon.readers.memory import Form, Memory, Reading
from driftmon.readers.numbers import exactly
from driftmon.readers.rows import Origin, Piece
from driftmon.readers.spellings import BOOLEANS, LOOSE_BOOLEANS, NO_NUMBER, NO_TEXT
from driftmon.readers.style import Style

log = logging.getLogger(__name__)

_MOST_VERBATIM = 100
_LONGEST_VERBATIM = 200
# A column has turned into text once its words lead by this many. A few requests of one row do not turn it.
_TURNING_LEAD = 20


class Columns:
    """Reads the columns of one file or body. What it finds is in `found` until the caller settles it."""

    def __init__(self, memory: Memory, style: Style, source: str, is_whole: bool) -> None:
        """`is_whole` for a file, which speaks for itself however short; a body is a sliver of a stream."""
        self._memory = memory
        self._style = style
        self._source = source
        self._is_whole = is_whole
        self.has_read_rows = False
        self.found: dict[str, Reading] = {}
        self.spelled_out: set[str] = set()
        """Number columns that Arrow cannot read by itself."""
        self.strays: dict[str, tuple[int, Piece, int]] = {}

    def reading(self, name: str) -> Reading | None:
        return self.found.get(name) or self._memory.readings.get(name)

    def read(self, name: str, column: pa.Array, piece: Piece, kind: Kind | None, is_key: bool) -> pa.Array:
        if column.null_count == len(column):
            return column
        if arrays.is_text(column.type):
            return self._read_text(name, column, piece, kind, is_key)
        return self._read_typed(name, column, piece)

    def report_strays(self) -> None:
        for name, (count, piece, row) in self.strays.items():
            log.warning(
                "%s: column %s has %d unreadable %s, counted as missing; the first is in %s",
                *(self._source, quoted(name), count, "value" if count == 1 else "values", piece.locate(row)),
            )

    def _read_typed(self, name: str, column: pa.Array, piece: Piece) -> pa.Array:
        reading = self.reading(name)
        if reading is None:
            self.found[name] = Reading(_form_of(column.type), piece.origin)
        elif arrays.is_number(column.type) and not reading.origin == piece.origin == "typed":
            if self._memory.leaning:
                self._lean(name, words=0, values=count_present(column))
            if reading.form == "code":
                return plain(column).cast(pa.string())
            if reading.form == "time":
                return from_epoch(plain(column)).view(INSTANT)
        return column

    def _read_text(
        self, name: str, text: pa.Array, piece: Piece, kind: Kind | None, is_key: bool
    ) -> pa.Array:
        reading = self.reading(name) or self._first_reading(name, text, piece, kind)
        if reading.form == "label" and piece.origin == "csv" and _spells_booleans(text):
            return _read_booleans(text)
        if is_as_known(text.type, piece.origin, reading, kind):
            return text
        is_label = kind in ("category", "text")
        if reading.form == "time" and not (is_label and reading.origin != "typed"):
            dated = without(NO_NUMBER, plain(text))
            result = self._unless_turned(name, dated, read_dates(dated).instants.view(INSTANT), piece)
        elif kind == "number" or (reading.form == "number" and kind != "text"):
            result = self._read_numbers(name, text, piece, reading, kind, is_key or is_label)
        elif reading.form == "clock":
            stamps = read_dates(pc.binary_join_element_wise("1970-01-01", plain(text), " ")).instants
            result = stamps.view(pa.timestamp("us")).cast(pa.time64("us"))
        elif reading.form == "boolean":
            result = _read_booleans(text)
        else:
            result = (
                _turned_to_numbers(text)
                if reading.form == "words" and piece.origin == "csv" and not kind
                else None
            )
        if result is not None:
            return result
        return _tidied(text, reading.verbatim) if "csv" in (piece.origin, reading.origin) else text

    def _first_reading(self, name: str, text: pa.Array, piece: Piece, kind: Kind | None) -> Reading:
        bare = piece.origin == "csv" or name in piece.mixed
        form, evidence = guess_form(text, bare=bare, quoted=piece.origin == "json" and not bare)
        if kind in ("category", "text") and form == "number" and not (bare and _is_whole_numbers(text)):
            form = "code"  # version 1.10 is not version 1.1
        if form is None and piece.origin == "typed":
            form = "code"
        reading = Reading(form or "code", piece.origin)
        if form in ("words", "code") and piece.origin != "csv":
            reading = reading._replace(verbatim=_verbatim_values(text))
        # A few words may be strays before the first number, and a quoted "12" may be followed by "12.5".
        is_doubtful = form == "words" or (
            form == "code" and not bare and not self._is_whole and not has_code(text)
        )
        is_sure = piece.origin == "typed" or not is_doubtful or self._lean(name, evidence, 0)
        if form and is_sure:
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
        if has_words and kind == "category":
            return None
        values = exactly(numbers.values, text) if is_key else numbers.values
        return self._unless_turned(name, text, values, piece, is_forced=kind == "number")

    def _unless_turned(
        self, name: str, text: pa.Array, values: pa.Array, piece: Piece, is_forced: bool = False
    ) -> pa.Array | None:
        """The values, with stray words as missing; or None if the column has turned into text."""
        words = values.null_count - text.null_count
        if (words or self._memory.leaning) and not is_forced:
            short_file = self._is_whole and not self.has_read_rows
            if self._lean(name, words, count_present(values), short_file) and words:
                return None
        if words:
            first = arrays.first_true(pc.and_not(text.is_valid(), values.is_valid())) or 0
            count, first_piece, first_row = self.strays.get(name, (0, piece, first))
            self.strays[name] = (count + words, first_piece, first_row)
        return values

    def _lean(self, name: str, words: int, values: int, short_file: bool = False) -> bool:
        leaning = self._memory.leaning
        lead = min(leaning.pop(name, 0) + words - values, 2 * _TURNING_LEAD)
        if lead > 0 and len(leaning) < 10_000:
            leaning[name] = lead
        return lead >= _TURNING_LEAD or (short_file and words > values)


def is_as_known(arrow_type: pa.DataType, origin: Origin, reading: Reading | None, kind: Kind | None) -> bool:
    """Whether reading a column would leave it as it is, whatever its values."""
    if reading is None:
        return False
    is_typed = origin == reading.origin == "typed"
    if not arrays.is_text(arrow_type):
        return is_typed or reading.form not in ("code", "time")
    is_verbatim = "csv" not in (origin, reading.origin) and reading.form in ("words", "code", "label")
    return kind != "number" and (is_verbatim or (is_typed and reading.form != "time"))


def expected_readings(kinds: Mapping[str, Kind]) -> dict[str, Reading]:
    """A profile does not say whether a category was text or boolean, so that is left to be seen."""
    return {name: Reading("number" if kind == "number" else "label", "typed") for name, kind in kinds.items()}


def without(spellings: tuple[str, ...], text: pa.Array) -> pa.Array:
    """Trimmed, with those spellings as null."""
    trimmed = pc.utf8_trim_whitespace(text)
    return null_where(pc.is_in(trimmed, arrays.text_array(spellings)), trimmed)


def _form_of(kind: pa.DataType) -> Form:
    kind = arrays.value_type(kind)
    if arrays.is_time(kind):
        return "time"
    if pa.types.is_time(kind):
        return "clock"
    return "number" if arrays.is_number(kind) else "boolean" if pa.types.is_boolean(kind) else "other"


def _tidy(text: pa.Array) -> pa.Array:
    tidy = without(NO_TEXT, text)
    # macOS stores an accent as a character of its own.
    return pc.utf8_normalize(tidy, "NFC") if pc.string_is_ascii(tidy).false_count else tidy


def _tidy_except(verbatim: tuple[str, ...], text: pa.Array) -> pa.Array:
    return pc.if_else(pc.is_in(text, arrays.text_array(verbatim)), text, _tidy(text))


def _tidied(text: pa.Array, verbatim: tuple[str, ...]) -> pa.Array:
    return map_values(text, partial(_tidy_except, verbatim) if verbatim else _tidy)


def _verbatim_values(text: pa.Array) -> tuple[str, ...]:
    sample = arrays.spread_sample(text, 4096)
    altered = sample.filter(pc.not_equal(sample, _tidy(sample)).fill_null(True))
    counts = {entry["values"]: entry["counts"] for entry in altered.value_counts().to_pylist()}
    # CSV writes both as nothing, so an empty field stands for the commoner of the two.
    if counts.get("", 0) * count_present(text) <= text.null_count * len(sample):
        counts.pop("", None)
    commonest = sorted(counts, key=counts.__getitem__, reverse=True)[:_MOST_VERBATIM]
    return tuple(value for value in commonest if len(value) <= _LONGEST_VERBATIM)


def _is_whole_numbers(text: pa.Array) -> bool:
    return not pc.match_substring_regex(without(NO_NUMBER, plain(text)), r"^-?\d+(\.0)?$").false_count


def _spells_booleans(text: pa.Array) -> bool:
    first = {value.strip().lower() for value in arrays.spread_sample(text, 16).to_pylist()} - {""}
    return bool(first) and first <= BOOLEANS.keys()


def _read_booleans(text: pa.Array) -> pa.Array:
    def spell(values: pa.Array) -> pa.Array:
        values = without(NO_NUMBER, values)
        which = pc.index_in(pc.utf8_lower(values), arrays.text_array(tuple(LOOSE_BOOLEANS)))
        truths = pa.array(LOOSE_BOOLEANS.values(), pa.bool_()).take(which)
        return (
            truths
            if truths.null_count == values.null_count
            else pc.coalesce(truths.cast(pa.string()), values)
        )

    return map_values(text, spell)


def _turned_to_numbers(text: pa.Array) -> pa.Array | None:
    """A column of words that now holds nothing but measurements."""
    distinct = text.dictionary if pa.types.is_dictionary(text.type) else text
    if len(distinct) <= FEW or not any(
        str(value)[-1:].isdigit() for value in distinct.slice(0, 2).to_pylist()
    ):
        return None
    if arrays.try_cast(without(NO_NUMBER, distinct.slice(0, 16)), pa.float64()) is None:
        return None
    is_number = guess_form(text, bare=True, quoted=False)[0] == "number" and len(distinct.unique()) > FEW
    return arrays.try_cast(without(NO_NUMBER, plain(text)), pa.float64()) if is_number else None
