"""Giving each column the type that it had when it was first seen, whatever format it comes in now."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from driftmon.histograms.settings import Kind
from driftmon.readers import arrays, durations, guessing, spellings
from driftmon.readers.arrays import plain
from driftmon.readers.dates import INSTANT, from_epoch, from_numbers, read_dates, with_nevers
from driftmon.readers.memory import TEMPORAL_FORMS, Memory, Reading
from driftmon.readers.numbers import exactly
from driftmon.readers.readings import as_first_seen, is_as_known, typed_reading, with_spelling
from driftmon.readers.rows import Piece
from driftmon.readers.spellings import NO_NUMBER, without
from driftmon.readers.strays import Strays, find_turns
from driftmon.readers.style import Style

_VERSION_NAME = re.compile(r"(?:^|[\W_])(?i:version|ver)$|[a-z]Version$")
_TELLING_ROWS = 1_000
_TELLING_LEAD = 20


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
            return self._read_typed(name, column, piece, kind, is_key)
        if piece.origin == "csv" and _is_diverse(column) and name in self._memory.readings:
            self._memory.diverse.add(name)
        reading = self.reading(name) or self._first_reading(name, column, piece, kind)
        if reading.is_open:
            reading = self._completed(name, column, piece, reading)
        if is_as_known(column.type, piece.origin, reading, kind):
            return column
        if kind == "number" and reading.form not in TEMPORAL_FORMS:
            reading = reading._replace(form="number")
        typed = self._read_text(name, column, piece, reading, kind, is_key)
        if typed is not None:
            return as_first_seen(typed, reading, kind, is_key)
        if "csv" not in (piece.origin, reading.origin):
            return column
        tidy = spellings.tidied(column, reading.real_values, reading.is_untidy)
        return spellings.with_truths(tidy, reading.truths)

    def _read_typed(
        self, name: str, column: pa.Array, piece: Piece, kind: Kind | None, is_key: bool
    ) -> pa.Array:
        reading = self.reading(name)
        self._strays.lean(name, words=0, values=arrays.count_present(column))
        if reading is None:
            self.found[name] = typed_reading(column, piece.origin)
        if reading is None or is_as_known(column.type, piece.origin, reading, kind):
            return column
        values = plain(column)
        match reading.form:
            case "time":
                return as_first_seen(from_epoch(values).view(INSTANT), reading, kind, is_key)
            case "duration":
                return as_first_seen(self._seconds(name, values, piece, reading), reading, kind, is_key)
        if pa.types.is_time(values.type):
            values = values.cast(reading.arrow_type, safe=False)
        return spellings.with_truths(values.cast(pa.string()), reading.truths)

    def _seconds(self, name: str, numbers: pa.Array, piece: Piece, reading: Reading) -> pa.Array:
        """Bare numbers where durations were: seconds, or what pyarrow counts in CSV and pandas in JSON."""
        ticks = reading.ticks_a_second.get(piece.origin)
        if ticks is None:
            unit = pa.type_for_alias(reading.arrow_type).unit if piece.origin == "csv" else "ms"
            ticks = durations.TICKS_A_SECOND[unit]
            are_ticks = durations.sizes_of(numbers) > reading.size + np.log10(ticks) / 2
            lead = self._memory.weigh(name, piece.origin, 2 * int(are_ticks.sum()) - len(are_ticks))
            ticks = ticks if lead > 0 else 1.0
            # Once settled, a change of unit is drift.
            if abs(lead) >= _TELLING_LEAD:
                settled = {**reading.ticks_a_second, piece.origin: ticks}
                self.found[name] = reading._replace(ticks_a_second=settled)
        return pc.divide(numbers.cast(pa.float64(), safe=False), ticks)

    def _completed(self, name: str, text: pa.Array, piece: Piece, reading: Reading) -> Reading:
        """With what a saved profile does not tell: which kind of times it skipped, or that it was of CSV."""
        if reading.form == "time":
            if not (values := spellings.sample_values(text, durations.SAMPLE_SIZE)):
                return reading
            reading = reading._replace(form="clock" if durations.clock_type(values) else "time")
        elif piece.origin == "csv":
            return reading
        elif spellings.has_marks_of_csv(text, reading.form == "boolean"):
            reading = reading._replace(origin="csv")
        elif self._memory.weigh(name, "rows", len(text)) < _TELLING_ROWS:
            return reading._replace(is_open=False)
        self.found[name] = reading = reading._replace(is_open=False)
        return reading

    def _read_text(
        self, name: str, text: pa.Array, piece: Piece, reading: Reading, kind: Kind | None, is_key: bool
    ) -> pa.Array | None:
        """None if it stays text."""
        is_csv = piece.origin == "csv"
        match reading.form:
            case "number" if kind != "text":
                return self._read_numbers(name, text, piece, reading, kind, is_key)
            case "time" if kind in (None, "number") or reading.origin == "typed":
                return self._read_times(name, without(NO_NUMBER, plain(text)), piece, bool(kind or is_key))
            case "clock":
                text = without(NO_NUMBER, plain(text))  # or an empty field would be midnight
                stamps = read_dates(pc.binary_join_element_wise("1970-01-01", text, " ")).instants
                return stamps.view(pa.timestamp("us")).cast(pa.time64("us"))
            case "duration":
                return self._read_durations(name, without(NO_NUMBER, plain(text)), piece, reading)
            case "boolean":
                return spellings.read_booleans(text)
            case "label" if is_csv and spellings.spells_booleans(text):
                return spellings.read_booleans(text)
            case "words" if is_csv and kind is None:
                return guessing.as_measurements(text)
        return None

    def _read_times(self, name: str, text: pa.Array, piece: Piece, needs_values: bool) -> pa.Array | None:
        instants = read_dates(text).instants
        if instants.null_count == len(text) and (numbered := from_numbers(text)) is not None:
            instants = numbered
        times = instants.view(INSTANT)
        if self._has_turned(name, text, times, piece):
            return None
        if not needs_values:  # 9999-12-31 is not missing in Arrow and Parquet.
            times = with_nevers(text, times)
        self._strays.note(name, text, times, piece)
        return times

    def _read_durations(self, name: str, text: pa.Array, piece: Piece, reading: Reading) -> pa.Array | None:
        seconds = durations.read_seconds(text)
        if seconds.null_count > text.null_count:
            unread = arrays.null_where(seconds.is_valid(), text)
            numbers = self._style.numbers(name, unread, piece, reading.decimal).values
            if reading.origin == "typed":
                numbers = self._seconds(name, numbers, piece, reading)
            seconds = pc.coalesce(seconds, numbers)
        return self._unless_turned(name, text, seconds, piece)

    def _first_reading(self, name: str, text: pa.Array, piece: Piece, kind: Kind | None) -> Reading:
        bare = piece.origin == "csv" or name in piece.mixed
        form, evidence = guessing.guess_form(text, bare=bare, quoted=piece.origin == "json" and not bare)
        is_label = kind in ("category", "text") or (kind is None and _VERSION_NAME.search(name))
        if is_label and form == "number" and not (bare and guessing.is_whole(text)):
            form = "code"  # version 1.10 is not version 1.1
        if form == "duration" and kind in ("category", "text"):
            form = "code"
        reading = Reading(form or "code", piece.origin)
        if form is None and piece.origin == "csv" and self._is_file:
            self._memory.note_blank([name])
        elif name in self._memory.blank and spellings.has_marks_of_csv(text, is_boolean=False):
            reading = reading._replace(origin="csv")
        if reading.form in ("words", "code"):
            reading = with_spelling(reading, text)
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
        if numbers.values.null_count == len(text) and has_words and kind != "category":
            # A saved profile has durations, and with `kind: number` times of day, as plain numbers.
            numbers = numbers._replace(values=durations.read_seconds(text))
        if kind == "number":
            self._strays.note(name, text, numbers.values, piece)
            return numbers.values
        if kind == "category" and has_words:
            return None
        values = exactly(numbers.values, text) if is_key or kind else numbers.values
        return self._unless_turned(name, text, values, piece)

    def _unless_turned(self, name: str, text: pa.Array, values: pa.Array, piece: Piece) -> pa.Array | None:
        """The values, with stray words as missing; or None if the column has turned into text."""
        if self._has_turned(name, text, values, piece):
            return None
        self._strays.note(name, text, values, piece)
        return values

    def _has_turned(self, name: str, text: pa.Array, values: pa.Array, piece: Piece) -> bool:
        if piece.may_split and (rows := find_turns(text, values)):
            raise TurnsWithin(rows)
        return self._strays.has_turned(name, text, values)


def _is_diverse(text: pa.Array) -> bool:
    return pa.types.is_dictionary(text.type) and _TELLING_ROWS <= len(text) < 2 * len(text.dictionary)


class TurnsWithin(Exception):
    """A column turns into text, or back, at these rows of a piece, which is therefore read in parts."""

    def __init__(self, rows: list[int]) -> None:
        self.rows = rows
