"""Two histograms brought onto the same cells, so that they can be compared."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driftmon.histograms.cells import (
    CROWDED_SHARE,
    JoinedNumbers,
    Side,
    describe_cells,
    float32_keys,
    number_cells,
    outer_join,
    snapped_keys,
)
from driftmon.histograms.histogram import (
    Axis,
    CategoryHistogram,
    Floats,
    Integers,
    JointHistogram,
    NumberHistogram,
)


class AlignedNumbers(NamedTuple):
    """Disjoint cells in ascending order, each with the least and the greatest value that it can hold."""

    lows: Floats
    highs: Floats
    reference: Integers
    current: Integers
    single: NDArray[np.bool_]
    """Whether the cell is known to be (nearly all) one value. A heavy cell that is not is blurred."""
    minimum: float
    """The reference's, rounded as its values were."""
    maximum: float


def align_numbers(reference: NumberHistogram, current: NumberHistogram) -> AlignedNumbers:
    joined = join_numbers(reference, current)
    return AlignedNumbers(*describe_cells(joined), joined.minimum, joined.maximum)


def join_numbers(reference: NumberHistogram, current: NumberHistogram) -> JoinedNumbers:
    """If either side came as float32, both are rounded to it. Crowded buckets are split by the rings."""
    sides: list[Side] = [
        (each.keys, each.counts, each.shift, each.minimum, each.maximum, each.ring)
        for each in (reference, current)
    ]
    if reference.float32 or current.float32:
        sides = [_as_float32(side) for side in sides]
    elif _has_repeated_fractions(reference, current):
        sides = [_snapped(each, reference) for each in (reference, current)]
    first, second = sides
    limits = min(first[3], second[3]), max(first[4], second[4])
    return JoinedNumbers(*number_cells(first, second), limits, reference.whole and current.whole, *first[3:5])


def has_finer_cells(histogram: NumberHistogram, heaviest: int) -> bool:
    """Whether aligning it with itself may round or split its buckets. `heaviest` is its largest count."""
    is_crowded = heaviest > CROWDED_SHARE * (histogram.total - histogram.missing)
    return histogram.shift > 0 and (histogram.whole or histogram.float32 or is_crowded)


def _has_repeated_fractions(reference: NumberHistogram, current: NumberHistogram) -> bool:
    is_exact = not (reference.shift or current.shift)
    repeats = reference.total - reference.missing >= 2 * len(reference.keys)
    return is_exact and repeats and not (reference.whole and current.whole)


def _snapped(side: NumberHistogram, reference: NumberHistogram) -> Side:
    keys, minimum, maximum = snapped_keys(side.keys, reference.keys)
    keys.flags.writeable = False
    return keys, side.counts, 0, minimum, maximum, side.ring


def _as_float32(side: Side) -> Side:
    keys, counts, shift, minimum, maximum, ring = side
    rounded = float32_keys(keys, shift, minimum, maximum)
    rounded.flags.writeable = False
    with np.errstate(over="ignore"):
        return rounded, counts, shift, float(np.float32(minimum)), float(np.float32(maximum)), ring


@dataclass(frozen=True)
class AlignedCategories:
    keys: Integers
    reference: Integers
    current: Integers
    shift: int
    sides: tuple[CategoryHistogram, CategoryHistogram]

    @property
    def hashed(self) -> bool:
        return self.shift > 0

    def name(self, index: int) -> str | None:
        """A cell's value or, once hashed, a value that leads it on the side where the cell weighs most."""
        key = self.keys.item(index)
        first, second = self.sides
        if not self.hashed:
            return (first if self.reference[index] else second).names.get(key)
        if self.current[index] / max(second.total, 1) > self.reference[index] / max(first.total, 1):
            return self._name_in(second, key)
        return self._name_in(first, key)

    def _name_in(self, side: CategoryHistogram, key: int) -> str | None:
        if side.shift == self.shift:
            return side.names.get(key)
        members = np.flatnonzero(side.keys >> self.shift == key)
        leaders = members[2 * side.counts[members] > side.counts[members].sum()]
        return side.names[int(side.keys[leaders[0]])] if len(leaders) else None


def align_categories(reference: CategoryHistogram, current: CategoryHistogram) -> AlignedCategories:
    """If either side is hashed, both are."""
    shift = max(reference.shift, current.shift)
    joined = outer_join(
        reference.keys,
        reference.counts,
        shift - reference.shift,
        current.keys,
        current.counts,
        shift - current.shift,
    )
    return AlignedCategories(*joined, shift, (reference, current))


def align_joints(reference: JointHistogram, current: JointHistogram) -> tuple[Integers, Integers] | None:
    """Both tables on common axes, or None if a column's kind differs."""
    if (reference.first.kind, reference.second.kind) != (current.first.kind, current.second.kind):
        return None
    height, rows = _common_axis(reference.first, current.first)
    width, columns = _common_axis(reference.second, current.second)
    tables = np.zeros((2, height * width), np.int64)
    for side, joint in enumerate((reference, current)):
        np.add.at(tables[side], (rows[side][:, None] * width + columns[side]).ravel(), joint.table.ravel())
    return tables[0].reshape(height, width), tables[1].reshape(height, width)


def _common_axis(*axes: Axis) -> tuple[int, list[Integers]]:
    """Its length, and where each axis's keys fall on it."""
    shift = max(axis.shift for axis in axes)
    keys = [axis.keys for axis in axes]
    if any(axis.float32 for axis in axes):
        keys = [float32_keys(axis.keys, axis.shift, -np.inf, np.inf) for axis in axes]
    coarse = [each >> (shift - axis.shift) for each, axis in zip(keys, axes, strict=True)]
    common, places = np.unique(np.concatenate(coarse), return_inverse=True)
    return len(common), np.split(places, [len(coarse[0])])
