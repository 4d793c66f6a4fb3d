"""From the pieces of one file or body to rows that are ready to count."""

import difflib
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import reduce
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc

from driftmon.errors import InputError
from driftmon.readers import arrays
from driftmon.readers.columns import Columns, TurnsWithin
from driftmon.readers.dates import INSTANT
from driftmon.readers.errors import AmbiguousError, quoted
from driftmon.readers.event_time import EventTime
from driftmon.readers.files import PartitionKey
from driftmon.readers.memory import TEMPORAL_FORMS, Memory
from driftmon.readers.roles import Role, Roles
from driftmon.readers.rows import Piece, Rows
from driftmon.readers.selection import is_wanted, without_null_values
from driftmon.readers.strays import Strays
from driftmon.readers.style import Style

_CODED_TEXT = pa.dictionary(pa.int32(), pa.string())


class Conversion:
    def __init__(
        self,
        roles: Roles,
        memory: Memory,
        source: str,
        *,
        is_file: bool,
        strict: bool = True,
        optional: Container[str] = (),
    ) -> None:
        self._optional = optional
        self.settings = settings = roles.settings
        self.source = source
        self.style = Style(settings.read, strict)
        self.roles = roles
        self._memory = memory
        self._strays = Strays(memory, source, is_file)
        self._columns = Columns(memory, self.style, self._strays, is_file)
        self._time = settings.time_column and EventTime(settings.time_column, self.style, self._columns)
        self._has_met: set[str] = set()
        # Rows that may lack a `where` column are taken to have its value, lest it look new later.
        self._implied = [
            PartitionKey(name, str(wanted), is_spelled_out=False)
            for name, wanted in settings.where.items()
            if "where" in optional and not isinstance(wanted, tuple | None)
        ]

    def known_names(self) -> set[str]:
        return self.roles.named | self._memory.readings.keys()

    def respell(self, header: Sequence[str]) -> list[str]:
        """A header's names, in the letter case that they are already known in."""
        known = self.known_names()
        if known.issuperset(header):
            return list(header)
        absent = {name.casefold(): name for name in sorted(known.difference(header))}
        return [name if name in known else absent.pop(name.casefold(), name) for name in header]

    def has_read(self, header: Sequence[str]) -> bool:
        """Whether each column's type is settled, or of no account."""
        settled = self._memory.readings
        unsettled = (role for role in map(self.roles.of, header) if role.name not in settled)
        return all(not role.is_needed or role.is_time for role in unsettled)

    def text_type(self, original: str) -> pa.DataType | None:
        """The type to decode a column of CSV as; None if it need not be decoded."""
        role = self.roles.of(original)
        reading = self._columns.reading(role.name)
        if not role.is_needed:
            return None
        if reading is None or reading.form in TEMPORAL_FORMS or role.name in self.roles.times:
            return pa.string()
        if reading.form != "number" and role.kind != "number":
            return pa.string() if role.name in self._memory.diverse else _CODED_TEXT
        is_measured = role.kind in (None, "number") and not role.is_key
        is_plain = (self.style.decimal or self.style.point) and role.name not in self._columns.spelled_out
        return pa.float64() if is_measured and is_plain else pa.string()

    def convert_in_parts(self, piece: Piece, partition: Sequence[PartitionKey] = ()) -> list[Rows]:
        """Where a column turns into text part of the way down, the rows before and after come apart."""
        try:
            return [self.convert(piece._replace(may_split=True), partition)]
        except TurnsWithin as turns:
            return [self.convert(part, partition) for part in piece.split(turns.rows)]

    def convert_after_looking(
        self,
        piece: Piece,
        following: Iterable[Piece],
        partition: Sequence[PartitionKey] = (),
        elsewhere: Callable[["Conversion"], Iterable[Piece]] = lambda _: (),
    ) -> list[Rows]:
        """Convert an ambiguous piece once other rows have shown how; raise if none does."""
        scout = Conversion(self.roles, Memory(self._memory.saved), "", is_file=True, strict=False)
        scout.style.point = self.style.point
        for other in chain([piece], following, elsewhere(scout)):
            with suppress(InputError):
                scout.convert(other, partition)
            if self.style.adopt(scout.style):
                with suppress(AmbiguousError):
                    return self.convert_in_parts(piece, partition)
        return self.convert_in_parts(piece, partition)

    def convert(self, piece: Piece, partition: Sequence[PartitionKey] = ()) -> Rows:
        raw, plan = self.roles.arrange(piece, self._memory.readings)
        positions = set(plan.to_read)
        if leaning := self._memory.leaning:
            positions.update(at for at, role in enumerate(plan.roles) if role.name in leaning)
        given = {at: raw.column(at) for at in positions}
        read = {at: self._read(plan.roles[at], column, piece) for at, column in given.items()}
        batch = arrays.replaced(raw, {at: column for at, column in read.items() if column is not given[at]})
        time_positions, uncounted = list(plan.times), set(plan.uncounted)
        for role, text, column in self._partition_columns([*self._implied, *partition], raw, piece):
            time_positions += [batch.num_columns] * role.is_time
            uncounted.update([batch.num_columns] * (not role.is_counted))
            raw, batch = raw.append_column(role.name, text), batch.append_column(role.name, column)
        times = None
        if self._time:
            batch, times = self._dated(self._time, raw, batch, time_positions, piece)
        keep = self._wanted(batch, piece) if self.settings.where else None
        if uncounted:
            batch = batch.select([at for at in range(batch.num_columns) if at not in uncounted])
        self._strays.is_first_piece = False
        rows = Rows(batch, times)
        return rows if keep is None else rows.filter(keep)

    def settle(self) -> None:
        """Make what has been found out binding for all later input."""
        if self._columns.found:
            self._memory.settle(self._columns.found)
            self._columns.found = {}

    def finish(self) -> None:
        self.settle()
        self._strays.report()

    def _dated(
        self, time: EventTime, raw: pa.RecordBatch, batch: pa.RecordBatch, positions: list[int], piece: Piece
    ) -> tuple[pa.RecordBatch, pa.Array | None]:
        """The batch with the time's columns as timestamps, which are never scored; and the times."""
        if lacking := [name for name in self.roles.times if self._is_excused(name, raw, "time_column")]:
            times, stamps = None, pa.nulls(len(batch), INSTANT)
        else:
            parts = [self._required(name, raw, piece, "time_column") for name in self.roles.times]
            times = time.read(list(map(self._without_null_values, parts)), piece)
            stamps = times.view(INSTANT)
        for name in lacking:
            batch = batch.append_column(name, stamps)  # lest it look new later
        return arrays.replaced(batch, dict.fromkeys(positions, stamps)), times

    def _read(self, role: Role, column: pa.Array, piece: Piece) -> pa.Array:
        if role.is_time:
            return column
        column = self._without_null_values(column)
        typed = self._columns.read(role.name, column, piece, role.kind, role.is_key)
        return typed if typed is column else self._without_null_values(typed)

    def _without_null_values(self, column: pa.Array) -> pa.Array:
        null_values = self.settings.read.null_values
        return without_null_values(column, null_values) if null_values else column

    def _partition_columns(
        self, partition: Sequence[PartitionKey], stored: pa.RecordBatch, piece: Piece
    ) -> Iterator[tuple[Role, pa.Array, pa.Array]]:
        """Each key that is not stored in the file, as text and as read."""
        for key, value, is_spelled_out in {one.key: one for one in partition}.values():
            role = self.roles.of(key)
            if not role.is_needed or role.name in stored.schema.names:
                continue
            if is_spelled_out and key not in self.roles.named:
                continue
            text = pa.array([value], pa.string())
            # One value says little about a column: month=01 must not make it a code, and month=10 a number.
            is_padded = value and len(value) == 2 and value.isascii() and value.isdigit()
            given = text.cast(pa.int64()) if is_padded and not self._columns.reading(role.name) else text
            typed = self._read(role, given, piece._replace(origin="csv"))
            yield role, pa.repeat(text[0], len(stored)), pa.repeat(typed[0], len(stored))

    def _wanted(self, batch: pa.RecordBatch, piece: Piece) -> pa.Array | None:
        time_column = self.settings.time_column
        masks = [
            is_wanted(
                self._required(name, batch, piece, "where"),
                wanted,
                time_column.timezone if time_column and name in time_column.columns else None,
            )
            for name, wanted in self.settings.where.items()
            if not self._is_excused(name, batch, "where")
        ]
        return reduce(pc.and_, masks) if masks else None

    def _is_excused(self, name: str, batch: pa.RecordBatch, key: str) -> bool:
        return key in self._optional and name not in self._has_met and name not in batch.schema.names

    def _required(self, name: str, batch: pa.RecordBatch, piece: Piece, key: str) -> pa.Array:
        if positions := batch.schema.get_all_field_indices(name):
            self._has_met.add(name)
            return batch.column(positions[0])
        # JSON often leaves out a field that has no value.
        is_known = name in self._has_met or (key == "where" and self._columns.reading(name))
        if piece.origin == "json" and is_known:
            return pa.nulls(len(batch))
        names = {other.casefold(): other for other in (*piece.batch.schema.names, *batch.schema.names)}
        near = [names[close] for close in difflib.get_close_matches(name.casefold(), names, 5, 0.5)]
        listed = ", ".join(map(quoted, near or list(names.values())[:10]))
        offer = f"; {'the nearest are' if near else 'the first are'} {listed}" if listed else ""
        raise InputError(f"there is no column {quoted(name)}, which {key} names{offer}")
