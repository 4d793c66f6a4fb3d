"""Python mappings to Arrow, whatever mix of types they hold."""

import json
from collections.abc import Mapping, Sequence
from itertools import accumulate, chain
from types import NoneType
from typing import Any

import pyarrow as pa

from driftmon.errors import InputError
from driftmon.readers.arrays import batch_of
from driftmon.readers.budget import Budget, check_columns, check_name, check_nesting
from driftmon.readers.rows import Piece

_TYPES = {
    frozenset({str}): [pa.string()],
    frozenset({bool}): [pa.bool_()],
    frozenset({int}): [pa.int64(), pa.uint64()],
    frozenset({float}): [pa.float64()],
    frozenset({int, float}): [pa.float64()],
    frozenset(): [pa.null()],
}
_JSON_TYPES = frozenset({str, bool, int, float, list, dict})
# In values. However small, a record costs Python as much time as that many.
_RECORD_COST = 8
_STRAY_FIELD = "(value)"


def piece_of_records(records: Sequence[Mapping[Any, Any]], budget: Budget) -> Piece:
    budget.spend(rows=len(records), values=len(records) * _RECORD_COST)
    if len(records) == 1 and _is_table_by_column(records[0]):
        raise InputError('this JSON holds a table column by column; save it with orient="records"')
    builder = _Builder(budget)
    names, columns = builder.fields(records, "", depth=0)
    return Piece(batch_of(columns, names, len(records)), "json", mixed=builder.mixed)


def _is_table_by_column(record: Mapping[Any, Any]) -> bool:
    """As pandas writes a frame unless told otherwise: each column an object, keyed by the rows' numbers."""
    columns = record.values()
    return bool(record) and all(
        isinstance(column, dict) and column.keys() >= {"0", "1"} for column in columns
    )


class _Builder:
    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._columns = 0
        self.mixed: set[str] = set()

    def fields(
        self, records: Sequence[Mapping[Any, Any]], prefix: str, depth: int
    ) -> tuple[list[str], list[pa.Array]]:
        keys = dict.fromkeys(chain.from_iterable(records))
        names = list(map(str, keys))
        self._columns += len(names)
        check_columns(self._columns)
        check_name(len(prefix) + max(map(len, names), default=0))
        self._budget.spend(values=len(names) * len(records))
        return names, [
            self._column([record.get(key) for record in records], prefix + name, depth)
            for key, name in zip(keys, names, strict=True)
        ]

    def _column(self, values: list[Any], name: str, depth: int) -> pa.Array:
        types = frozenset(map(type, values)) - {NoneType}
        for kind in _TYPES.get(types, ()):
            try:
                return pa.array(values, kind)
            except (pa.ArrowInvalid, OverflowError):
                continue
        for container, build in ((Mapping, self._struct), (list | tuple, self._list)):
            if any(issubclass(kind, container) for kind in types) and _is_mostly(container, values):
                check_nesting(depth + 1)
                return build(values, name, depth + 1)
        if not types <= _JSON_TYPES and not types & {list, dict}:
            try:
                return pa.array(values)
            except (pa.ArrowException, TypeError, OverflowError):
                pass
        self.mixed.add(name)
        return pa.array(list(map(_as_text, values)), pa.string())

    def _struct(self, values: list[Any], name: str, depth: int) -> pa.Array:
        records = [
            value if isinstance(value, Mapping) else {} if value in (None, "", []) else {_STRAY_FIELD: value}
            for value in values
        ]
        names, columns = self.fields(records, f"{name}.", depth)
        return pa.StructArray.from_arrays(columns, names) if names else pa.nulls(len(values))

    def _list(self, values: list[Any], name: str, depth: int) -> pa.Array:
        lists = [
            value if isinstance(value, list | tuple) else () if value is None else [value] for value in values
        ]
        offsets = [0, *accumulate(map(len, lists))]
        self._budget.spend(values=offsets[-1])
        elements = self._column(list(chain.from_iterable(lists)), f"{name}[]", depth)
        missing = pa.array([value is None for value in values], pa.bool_())
        return pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), elements, mask=missing)


def _is_mostly(container: Any, values: list[Any]) -> bool:
    present = [isinstance(value, container) for value in values if value is not None and value != ""]
    return 2 * sum(present) >= len(present)


def _as_text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, float) and (value != value or value.is_integer()):
        return None if value != value else f"{value:.0f}"
    return json.dumps(value, default=str) if type(value) in _JSON_TYPES else str(value)
