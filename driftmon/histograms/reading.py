"""Counts read as histograms. Each is unpacked when it is first asked for."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Generic, TypeVar

import numpy as np

from driftmon.histograms.counts import Counts, Records
from driftmon.histograms.distinct import estimate
from driftmon.histograms.histogram import (
    Axis,
    CategoryHistogram,
    Column,
    EmptyColumn,
    Integers,
    JointHistogram,
    NumberHistogram,
    SkippedColumn,
    SkippedTimes,
    TextHistogram,
)
from driftmon.histograms.jobs import NUMBER, TEXT
from driftmon.histograms.joints import FIRST_AXIS, SECOND_AXIS
from driftmon.histograms.layout import FORMS, Role, presence_slot
from driftmon.histograms.numbers import FLOAT32, WHOLE
from driftmon.histograms.plan import Plan
from driftmon.histograms.settings import Kind
from driftmon.histograms.unpacking import unpack_array, unpack_numbers, unpack_tally
from driftmon.histograms.workspace import NAME_BYTES, REGISTERS, workspace

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")
_KINDS = {form: kind for kind, form in FORMS.items()}
_CommonFields = tuple[Integers, Integers, int, int, int]


class LazyMapping(Mapping[_Key, _Value], Generic[_Key, _Value]):
    def __init__(self, keys: Iterable[_Key], make: Callable[[_Key], _Value]) -> None:
        self._values: dict[_Key, _Value | None] = dict.fromkeys(keys)
        self._make = make

    def __getitem__(self, key: _Key) -> _Value:
        value = self._values[key]
        if value is None:
            value = self._values[key] = self._make(key)
        return value

    def __contains__(self, key: object) -> bool:
        return key in self._values

    def __iter__(self) -> Iterator[_Key]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)


def _filled(counts: Counts, role: Role) -> dict[tuple[str, ...], list[tuple[int, int]]]:
    """By the columns they count, the form and address of the records that hold any value."""
    found: dict[tuple[str, ...], list[tuple[int, int]]] = {}
    sizes, addresses = counts.records.sizes.tolist(), counts.records.addresses.tolist()
    for slot, size, address in zip(counts.layout.slots, sizes, addresses, strict=True):
        if size and slot.role == role:
            found.setdefault(slot.columns, []).append((slot.form, address))
    return found


def read_columns(counts: Counts, plan: Plan) -> Mapping[str, Column]:
    origins = counts.layout.origins
    names = [name for name, origin in origins.items() if not plan.rule_for(name, origin.parents).ignore]
    return LazyMapping(names, partial(_read_column, counts, _filled(counts, "column")))


def read_kinds(counts: Counts, columns: Mapping[str, Column]) -> dict[str, Kind]:
    filled = _filled(counts, "column")
    kinds = {
        name: _KINDS[records[0][0]] if len(records := filled.get((name,), [])) == 1 else columns[name].kind
        for name in columns
    }
    return {name: kind for name, kind in kinds.items() if kind}


def names_of_times(counts: Counts) -> set[str]:
    return {name for (name,) in _filled(counts, "presence")}


def _read_column(
    counts: Counts, filled: Mapping[tuple[str, ...], list[tuple[int, int]]], name: str
) -> Column:
    origin = counts.layout.origins[name]
    if origin.in_list:
        total = counts.sums.get(("elements", name), 0)
    else:
        total = counts.rows + counts.sums.get(("extra_rows", name), 0)
    records = filled.get((name,))
    if not records:
        return _read_without_values(counts, name, total)
    (form, address), retyped = records[0], 0
    if len(records) > 1:
        records = sorted(records)
        sizes = [int(unpack_tally(workspace(), address)[1].sum()) for _, address in records]
        (form, address), retyped = records[sizes.index(max(sizes))], sum(sizes) - max(sizes)
    if form == NUMBER:
        return _read_numbers(address, total, retyped)
    return _read_categories(counts, name, form, address, total, retyped)


def _read_without_values(counts: Counts, name: str, total: int) -> Column:
    # This comes first: version 1 skipped times whole, so beside any of its rows the missing share is unknown.
    if reason := counts.layout.origins[name].skipped:
        return SkippedColumn(reason)
    position = counts.layout.positions.get(presence_slot(name))
    if position is None:
        return EmptyColumn(total)
    present = 0
    if counts.records.sizes[position]:
        present = int(unpack_tally(workspace(), int(counts.records.addresses[position]))[1].sum())
    return SkippedTimes(total=max(total, present), missing=max(total - present, 0))


def _common_fields(keys: Integers, values: Integers, shift: int, present: int, total: int) -> _CommonFields:
    keys.setflags(write=False)
    values.setflags(write=False)
    # A name can be a list's contents in one batch and a plain column in another, and then has no true total.
    return keys, values, shift, max(total, present), max(total - present, 0)


def _read_numbers(address: int, total: int, retyped: int) -> NumberHistogram:
    keys, values, shift, present, flags, minimum, maximum, ring, address = unpack_numbers(
        workspace(), address
    )
    ring.setflags(write=False)
    distinct = None if shift else float(len(keys))
    if shift and flags & WHOLE:
        distinct = estimate(unpack_array(address, REGISTERS)[0])
    common = _common_fields(keys, values, shift, present, total)
    float32, whole = bool(flags & FLOAT32), bool(flags & WHOLE)
    return NumberHistogram(*common, retyped, minimum, maximum, float32, whole, distinct, ring)


def _read_categories(counts: Counts, name: str, form: int, address: int, total: int, retyped: int) -> Column:
    keys, values, shift, address = unpack_tally(workspace(), address)
    distinct = float(len(keys))
    if shift:
        registers, votes = unpack_array(address, REGISTERS)
        distinct, address = estimate(registers), unpack_array(votes, len(keys))[1]
    names = partial(_read_names, counts.records, keys, address)
    present = counts.sums.get(("text_rows", name), 0) if form == TEXT else int(values.sum())
    common = _common_fields(keys, values, shift, present, total)
    if form != TEXT:
        return CategoryHistogram(*common, retyped, distinct, names)
    squares, cubes = counts.sums.get(("token_squares", name), 0), counts.sums.get(("token_cubes", name), 0)
    return TextHistogram(*common, retyped, distinct, names, squares, cubes)


def _read_names(records: Records, keys: Integers, address: int) -> Mapping[int, str]:
    """Each is decoded when it is asked for: a report shows a few dozen out of thousands."""
    sizes, address = unpack_array(address, len(keys))
    start, lengths = address - records.packed.ctypes.data, sizes[sizes > 0] - 1
    named, starts = keys[sizes > 0].tolist(), [0, *lengths.cumsum().tolist()]
    letters = records.packed[start : start + starts[-1]].tobytes()
    return LazyMapping(named, partial(_decode_name, named, starts, letters))


def _decode_name(keys: list[int], starts: list[int], letters: bytes, key: int) -> str:
    place = bisect_left(keys, key)
    start, end = starts[place : place + 2]
    name = letters[start:end].decode("utf-8", "replace")
    return name if end - start < NAME_BYTES else name.rstrip("\ufffd") + "…"


def read_joints(
    counts: Counts, role: Role, key_of: Callable[[tuple[str, ...]], _Key]
) -> Mapping[_Key, JointHistogram]:
    filled = {key_of(columns): records for columns, records in _filled(counts, role).items()}

    def read(key: _Key) -> JointHistogram:
        joints = [_read_joint(counts, form, address) for form, address in sorted(filled[key])]
        return max(joints, key=lambda joint: joint.table.sum())

    return LazyMapping(filled, read)


def _read_joint(counts: Counts, form: int, address: int) -> JointHistogram:
    axes = []
    narrow = counts.records.packed[address - counts.records.packed.ctypes.data]
    address += 1
    for axis in (FIRST_AXIS, SECOND_AXIS):
        keys, _, shift, address = unpack_tally(workspace(), address)
        keys.flags.writeable = False
        axes.append(Axis("category" if form & axis else "number", keys, shift, bool(narrow & axis)))
    cells, values, _, _ = unpack_tally(workspace(), address)
    table = np.zeros([len(axis.keys) for axis in axes], np.int64)
    table.ravel()[cells] = values
    table.flags.writeable = False
    return JointHistogram(axes[0], axes[1], table)
