"""Counts read as histograms. Each is unpacked when it is first asked for."""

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
    TextHistogram,
)
from driftmon.histograms.jobs import NUMBER, TEXT
from driftmon.histograms.joints import FIRST_AXIS, SECOND_AXIS
from driftmon.histograms.keys import RING_CELLS
from driftmon.histograms.layout import FORMS, Role
from driftmon.histograms.numbers import FLOAT32, SUMMARY_BYTES, WHOLE
from driftmon.histograms.plan import Plan
from driftmon.histograms.settings import Kind
from driftmon.histograms.unpacking import unpack_array, unpack_summary, unpack_tally
from driftmon.histograms.workspace import NAME_BYTES, REGISTERS, workspace

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")
_KINDS = {form: kind for kind, form in FORMS.items()}
_NO_RING = np.frombuffer(b"", np.int64)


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
    """By the columns they count, the form and position of the records that hold any value."""
    found: dict[tuple[str, ...], list[tuple[int, int]]] = {}
    for position in counts.records.sizes.nonzero()[0].tolist():
        if (slot := counts.layout.slots[position]).role == role:
            found.setdefault(slot.columns, []).append((slot.form, position))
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


def _read_column(
    counts: Counts, filled: Mapping[tuple[str, ...], list[tuple[int, int]]], name: str
) -> Column:
    origin = counts.layout.origins[name]
    total = (0 if origin.in_list else counts.rows) + counts.sums.get(("total", name), 0)
    if (name,) not in filled:
        return SkippedColumn(origin.skipped) if origin.skipped else EmptyColumn(total)
    addresses = counts.records.addresses
    tallies = [
        (form, *unpack_tally(workspace(), addresses[position])) for form, position in sorted(filled[name,])
    ]
    sizes = [int(tally[2].sum()) for tally in tallies]
    present = max(sizes)
    form, keys, values, shift, address = tallies[sizes.index(present)]
    keys.flags.writeable = values.flags.writeable = False
    retyped = sum(sizes) - present
    if form == TEXT:
        present = counts.sums.get(("text_rows", name), 0)
    # A name can be a list's contents in one batch and a plain column in another, and then has no true total.
    total = max(total, present)
    common = (keys, values, shift, total, total - present, retyped)
    if form == NUMBER:
        return _read_numbers(common, address)
    distinct = float(len(keys))
    if shift:
        registers, address = unpack_array(address, REGISTERS)
        distinct, address = estimate(registers), unpack_array(address, len(keys))[1]
    names = partial(_read_names, counts.records, keys, address)
    if form == TEXT:
        return TextHistogram(*common, distinct, names, counts.sums.get(("token_squares", name), 0))
    return CategoryHistogram(*common, distinct, names)


def _read_numbers(common: tuple[Integers, Integers, int, int, int, int], address: int) -> NumberHistogram:
    keys, _, shift, *_ = common
    flags, minimum, maximum = unpack_summary(address)
    ring, distinct = _NO_RING, None if shift else float(len(keys))
    if shift:
        ring, address = unpack_array(address + SUMMARY_BYTES, RING_CELLS)
        ring.flags.writeable = False
        if flags & WHOLE:
            distinct = estimate(unpack_array(address, REGISTERS)[0])
    return NumberHistogram(
        *common, minimum, maximum, bool(flags & FLOAT32), bool(flags & WHOLE), distinct, ring
    )


def _read_names(records: Records, keys: Integers, address: int) -> dict[int, str]:
    sizes, address = unpack_array(address, len(keys))
    packed = records.packed.data
    position = address - records.packed.ctypes.data
    names = {}
    for key, size in zip(keys[sizes > 0].tolist(), (sizes[sizes > 0] - 1).tolist(), strict=True):
        name = str(packed[position : position + size], errors="replace")
        names[key] = name if size < NAME_BYTES else name.rstrip("\ufffd") + "…"
        position += size
    return names


def read_joints(
    counts: Counts, role: Role, key_of: Callable[[tuple[str, ...]], _Key]
) -> Mapping[_Key, JointHistogram]:
    filled = {key_of(columns): records for columns, records in _filled(counts, role).items()}

    def read(key: _Key) -> JointHistogram:
        joints = [_read_joint(counts, position) for _, position in sorted(filled[key])]
        return max(joints, key=lambda joint: joint.table.sum())

    return LazyMapping(filled, read)


def _read_joint(counts: Counts, position: int) -> JointHistogram:
    form, address = counts.layout.slots[position].form, counts.records.addresses[position]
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
