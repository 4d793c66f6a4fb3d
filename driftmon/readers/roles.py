"""What the settings make of each column, worked out once for each schema."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

import pyarrow as pa

from driftmon import limits
from driftmon.histograms.settings import CountingSettings, Kind, resolve_rule
from driftmon.readers import arrays
from driftmon.readers.budget import check_columns
from driftmon.readers.memory import Reading
from driftmon.readers.readings import is_as_known
from driftmon.readers.rows import Origin, Piece
from driftmon.readers.settings import InputSettings

_MOST_PLANS = 8


class Role(NamedTuple):
    name: str
    """After `read.rename`."""
    kind: Kind | None
    is_counted: bool
    is_time: bool
    """Part of the time, and with no other use."""
    is_key: bool
    """Its values are told apart rather than measured, as those of a segment are."""
    is_needed: bool


class Plan(NamedTuple):
    """Positions are those of the arranged batch."""

    roles: tuple[Role, ...]
    to_read: tuple[int, ...]
    """The columns that may not be left as they are."""
    times: tuple[int, ...]
    uncounted: frozenset[int]


class _Planned(NamedTuple):
    schema: pa.Schema
    origin: Origin
    readings: Mapping[str, Reading]
    plan: Plan
    picks: list[int] | None
    """Which columns are kept; None if structs must be taken apart."""
    names: list[str] | None
    """None if the batch is in order as it is."""


class Roles:
    """Safe to share between threads."""

    def __init__(self, settings: InputSettings, counting: CountingSettings) -> None:
        self.settings = settings
        self._counting = counting
        self.times = settings.time_column.columns if settings.time_column else ()
        self._related = set(counting.related)
        self.named = {*self.times, *settings.where, *self._related, *counting.columns, *settings.read.rename}
        """Every name that the settings mention."""
        self.of = lru_cache(maxsize=2 * limits.COLUMNS)(self._of)
        self._planned: list[_Planned] = []

    def arrange(self, piece: Piece, readings: Mapping[str, Reading]) -> tuple[pa.RecordBatch, Plan]:
        """The needed columns under their final names, with structs taken apart, and what to do with them."""
        batch, schema = piece.batch, piece.batch.schema
        for known in self._planned:
            if known.readings is readings and known.origin == piece.origin and known.schema.equals(schema):
                break
        else:
            known = self._plan(piece, readings)
            self._planned = [known, *self._planned[: _MOST_PLANS - 1]]
        if known.names is None:
            return batch, known.plan
        if known.picks is not None:
            return batch.select(known.picks).rename_columns(known.names), known.plan
        columns = [column for _, column, _ in self._leaves(batch)]
        return arrays.batch_of(columns, known.names, len(batch)), known.plan

    def _of(self, original: str, parents: tuple[str, ...] = ()) -> Role:
        name = self.settings.read.rename.get(original, original)
        rule = resolve_rule(self._counting.columns, name, parents)
        is_counted = not rule.ignore or name in self._related
        is_key = name in self._counting.segments or name in self.settings.where
        has_other_use = len(self.times) > 1 and (rule.kind is not None or is_key or name in self._related)
        is_time = name in self.times and not has_other_use
        return Role(name, rule.kind, is_counted, is_time, is_key, is_counted or is_key or name in self.times)

    def _plan(self, piece: Piece, readings: Mapping[str, Reading]) -> _Planned:
        schema = piece.batch.schema
        leaves = list(self._leaves(piece.batch))
        check_columns(len(leaves))
        roles = tuple(role for role, _, _ in leaves)
        to_read = tuple(
            position
            for position, (role, column, _) in enumerate(leaves)
            if self.settings.read.null_values
            or not (
                role.is_time or is_as_known(column.type, piece.origin, readings.get(role.name), role.kind)
            )
        )
        times = tuple(position for position, role in enumerate(roles) if role.is_time)
        uncounted = frozenset(position for position, role in enumerate(roles) if not role.is_counted)
        names = [role.name for role in roles]
        is_flat = not any(map(pa.types.is_struct, schema.types))
        picks = [position for _, _, position in leaves] if is_flat else None
        is_in_order = is_flat and names == schema.names
        plan = Plan(roles, to_read, times, uncounted)
        return _Planned(
            schema.remove_metadata(), piece.origin, readings, plan, picks, None if is_in_order else names
        )

    def _leaves(self, batch: pa.RecordBatch) -> Iterator[tuple[Role, pa.Array, int]]:
        for position, (name, column) in enumerate(zip(batch.schema.names, batch.columns, strict=True)):
            for role, leaf in self._flattened(name, column, ()):
                yield role, leaf, position

    def _flattened(
        self, name: str, column: pa.Array, parents: tuple[str, ...]
    ) -> Iterator[tuple[Role, pa.Array]]:
        role = self.of(name, parents)
        if isinstance(column, pa.StructArray) and column.type.num_fields:
            for field, child in zip(column.type, column.flatten(), strict=True):
                yield from self._flattened(f"{role.name}.{field.name}", child, (*parents, role.name))
        elif column.type.num_fields and not parents:
            # What a list holds has names and settings of its own, so it is handed on even if it is ignored.
            yield role._replace(is_counted=True), column
        elif role.is_needed:
            yield role, column
