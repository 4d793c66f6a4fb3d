"""From the pieces of one file or body to rows that are ready to count."""

import difflib
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache, reduce
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from driftmon import limits
from driftmon.errors import InputError
from driftmon.histograms.settings import CountingSettings, Kind, resolve_rule
from driftmon.readers import arrays
from driftmon.readers.budget import check_columns
from driftmon.readers.columns import Columns
from driftmon.readers.dates import INSTANT
from driftmon.readers.errors import quoted
from driftmon.readers.event_time import EventTime
from driftmon.readers.files import PartitionKey
from driftmon.readers.memory import Memory
from driftmon.readers.rows import Piece, Rows
from driftmon.readers.selection import is_wanted, without_null_values
from driftmon.readers.settings import InputSettings
from driftmon.readers.spellings import NO_NUMBER
from driftmon.readers.style import Style

_CODED_TEXT = pa.dictionary(pa.int32(), pa.string())


class Role(NamedTuple):
    """What the settings make of one column."""

    name: str
    kind: Kind | None
    is_counted: bool
    is_time: bool
    """Part of the time, and with no other use."""
    is_key: bool
    is_needed: bool


class Roles:
    def __init__(self, settings: InputSettings, counting: CountingSettings) -> None:
        self.settings = settings
        self._counting = counting
        self.times = settings.time_column.columns if settings.time_column else ()
        self._related = {*counting.segments, *(name for pair in counting.pairs for name in pair)}
        self._related.update(counting.model.inputs if counting.model else ())
        self.named = {*self.times, *settings.where, *self._related, *counting.columns, *settings.read.rename}
        """Every name that the settings mention."""
        self.of = lru_cache(maxsize=2 * limits.COLUMNS)(self._of)

    def _of(self, original: str, parents: tuple[str, ...] = ()) -> Role:
        name = self.settings.read.rename.get(original, original)
        rule = resolve_rule(self._counting.columns, name, parents)
        is_counted = not rule.ignore or name in self._related
        is_time = name in self.times and (len(self.times) == 1 or not (rule.kind or name in self._related))
        is_key = name in self._counting.segments or name in self.settings.where
        is_needed = is_counted or is_key or name in self.times
        return Role(name, rule.kind, is_counted, is_time, is_key, is_needed)


class Conversion:
    def __init__(
        self, roles: Roles, memory: Memory, source: str, *, is_file: bool, strict: bool = True
    ) -> None:
        settings = roles.settings
        self.source = source
        self.style = Style(settings.read, strict)
        self.no_number = [*NO_NUMBER, *settings.read.null_values]
        self.roles = roles
        self._settings = settings
        self._memory = memory
        self._columns = Columns(memory, self.style, source, is_file)
        self._time = settings.time_column and EventTime(settings.time_column, self.style, self._columns)
        self._has_met: set[str] = set()

    def known_names(self) -> set[str]:
        return self.roles.named | self._memory.readings.keys()

    def respell(self, header: Sequence[str]) -> list[str]:
        """A header's names, in the letter case that they are already known in."""
        known = self.known_names()
        absent = {name.casefold(): name for name in sorted(known.difference(header))}
        return [name if name in known else absent.pop(name.casefold(), name) for name in header]

    def text_type(self, original: str) -> pa.DataType | None:
        """The type to decode a column of CSV as; None if it need not be decoded."""
        role = self.roles.of(original)
        reading = self._columns.reading(role.name)
        if not role.is_needed:
            return None
        if reading is None or reading.form == "time" or role.name in self.roles.times:
            return pa.string()
        if reading.form != "number" and role.kind != "number":
            return _CODED_TEXT
        is_measured = role.kind in (None, "number") and not role.is_key
        is_clear = self.style.decimal or self.style.point
        return (
            pa.float64()
            if is_measured and is_clear and role.name not in self._columns.spelled_out
            else pa.string()
        )

    def convert(self, piece: Piece, partition: Sequence[PartitionKey] = ()) -> Rows:
        rows = len(piece.batch)
        found = [
            entry for entry in self._flattened(piece.batch) if entry[0].is_needed or _is_nested(entry[1])
        ]
        check_columns(len(found))
        raw = {role.name: column for role, column in found}
        roles = [role for role, _ in found]
        columns = [self._read(role, column, piece) for role, column in found]
        for key, value, is_spelled_out in partition:
            role = self.roles.of(key)
            if role.is_needed and role.name not in raw and (key in self.roles.named or not is_spelled_out):
                roles.append(role)
                raw[role.name], typed = self._partition_column(role, value, piece)
                columns.append(typed)
        times = None
        if self._time:
            parts = [self._required(name, raw, piece, "time_column") for name in self.roles.times]
            times = self._time.read(list(map(self._without_null_values, parts)), piece)
        keep = self._wanted({role.name: column for role, column in zip(roles, columns, strict=True)}, piece)
        counted = [
            (role.name, times.view(INSTANT) if role.is_time and times is not None else column)
            for role, column in zip(roles, columns, strict=True)
            if role.is_counted or _is_nested(column)
        ]
        batch = arrays.batch_of([column for _, column in counted], [name for name, _ in counted], rows)
        if keep is None or keep.true_count == rows:
            return Rows(batch, times)
        batch = arrays.batch_of(
            [arrays.filtered(column, keep) for column in batch.columns], batch.schema.names, keep.true_count
        )
        return Rows(batch, None if times is None else times.filter(keep))

    def settle(self) -> None:
        """Make what has been found out binding for all later input."""
        if self._columns.found:
            self._memory.settle(self._columns.found)
            self._columns.found = {}

    def finish(self) -> None:
        self.settle()
        self._columns.report_strays()

    def _flattened(self, batch: pa.RecordBatch) -> Iterator[tuple[Role, pa.Array]]:
        for name, column in zip(batch.schema.names, batch.columns, strict=True):
            yield from self._leaves(name, column, ())

    def _leaves(
        self, name: str, column: pa.Array, parents: tuple[str, ...]
    ) -> Iterator[tuple[Role, pa.Array]]:
        role = self.roles.of(name, parents)
        if isinstance(column, pa.StructArray) and column.type.num_fields:
            for field, child in zip(column.type, column.flatten(), strict=True):
                yield from self._leaves(f"{role.name}.{field.name}", child, (*parents, role.name))
        elif role.is_needed or not parents:
            yield role, column

    def _read(self, role: Role, column: pa.Array, piece: Piece) -> pa.Array:
        if role.is_time and not role.is_key:
            return column
        column = self._without_null_values(column)
        typed = self._columns.read(role.name, column, piece, role.kind, role.is_key)
        return typed if typed is column else self._without_null_values(typed)

    def _without_null_values(self, column: pa.Array) -> pa.Array:
        null_values = self._settings.read.null_values
        return without_null_values(column, null_values) if null_values else column

    def _partition_column(self, role: Role, value: str | None, piece: Piece) -> tuple[pa.Array, pa.Array]:
        """As text and as read. One value says little about a column, so a padded 01 is no code here."""
        text = pa.array([value], pa.string())
        if (
            value
            and value.isascii()
            and value.isdigit()
            and len(value) <= 2
            and not self._columns.reading(role.name)
        ):
            typed = self._read(role, text.cast(pa.int64()), piece._replace(origin="csv"))
        else:
            typed = self._read(role, text, piece._replace(origin="csv"))
        return pa.repeat(text[0], len(piece.batch)), pa.repeat(typed[0], len(piece.batch))

    def _wanted(self, columns: Mapping[str, pa.Array], piece: Piece) -> pa.Array | None:
        masks = [
            is_wanted(self._required(name, columns, piece, "where"), wanted, None)
            for name, wanted in self._settings.where.items()
        ]
        return reduce(pc.and_, masks) if masks else None

    def _required(self, name: str, columns: Mapping[str, pa.Array], piece: Piece, key: str) -> pa.Array:
        if name in columns:
            self._has_met.add(name)
            return columns[name]
        # JSON often leaves out a field that has no value.
        if piece.origin == "json" and (
            name in self._has_met or (key == "where" and self._columns.reading(name))
        ):
            return pa.nulls(len(piece.batch))
        names = {other.casefold(): other for other in (*piece.batch.schema.names, *columns)}
        near = [names[close] for close in difflib.get_close_matches(name.casefold(), names, 5, 0.5)]
        offer = "the nearest are" if near else "the first are"
        listed = ", ".join(map(quoted, near or list(names.values())[:10]))
        raise InputError(
            f"there is no column {quoted(name)}, which {key} names" + (listed and f"; {offer} {listed}")
        )


def _is_nested(column: pa.Array) -> bool:
    """What a list holds has names and settings of its own, so it is handed on even if it is ignored."""
    return bool(column.type.num_fields)
