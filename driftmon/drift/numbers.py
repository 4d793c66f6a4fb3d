"""Bins for numbers: one a value where values are few, else equal shares of the reference."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from driftmon import info
from driftmon.drift import words
from driftmon.drift.bins import NOTABLE, Bins, Shape
from driftmon.histograms.align import AlignedNumbers, align_numbers
from driftmon.histograms.histogram import Floats, Integers, NumberHistogram
from driftmon.histograms.kernel import kernel, subkernel

QUANTILES = (0.01, 0.25, 0.5, 0.75, 0.99)
_BINS = 20
_FEW_VALUES = 32
_LEAST_PER_BIN = 5
"""Rows of the reference. Edges that rest on fewer are mostly noise."""
_TAIL = 0.01
_SPIKE = 0.02
_SPIKE_DEVIATIONS = 6.5
"""So far out that chance does not choose the bins, which would bias the score."""
_BLURRED = 0.25


@dataclass
class NumberBins(Bins):
    starts: Integers
    """Each bin's first cell, and then the number of cells."""
    sides: tuple[NumberHistogram, NumberHistogram]
    outside: int
    """The window's values outside the reference's range."""

    @classmethod
    def fold(cls, reference: NumberHistogram, current: NumberHistogram) -> "NumberBins":
        cells = align_numbers(reference, current)
        counts, starts, outside, blurred = _fold(
            cells.lows,
            cells.highs,
            cells.reference,
            cells.current,
            cells.single,
            cells.minimum,
            cells.maximum,
        )
        counts[0, -1], counts[1, -1] = reference.missing, current.missing
        return cls(counts[0], counts[1], starts, (reference, current), outside, blurred=blurred)

    @cached_property
    def _cells(self) -> AlignedNumbers:
        # Aligned again when needed: most reports are never read, and cells are large.
        return align_numbers(*self.sides)

    @cached_property
    def _labels(self) -> list[str]:
        cells, firsts, lasts = self._cells, self.starts[:-1], self.starts[1:] - 1
        lows, highs = cells.lows[firsts].tolist(), cells.highs[lasts].tolist()
        *edges, minimum, maximum = words.numbers([*lows, cells.minimum, cells.maximum])
        labels = []
        for index, (low, high) in enumerate(zip(lows, highs, strict=True)):
            if self._is_value(index):
                labels.append(words.roundest(low, high))
            elif high < cells.minimum:
                labels.append(f"< {minimum}")
            elif low > cells.maximum:
                labels.append(f"> {maximum}")
            else:
                end = maximum if high >= cells.maximum else edges[index + 1]
                labels.append(f"{edges[index]} to {end}")
        return labels

    def _label(self, index: int) -> str:
        return self._labels[index]

    def _is_value(self, index: int) -> bool:
        first = self.starts[index]
        return bool(self.starts[index + 1] == first + 1 and self._cells.single[first])

    @property
    def out_of_range_ratio(self) -> float:
        return float(self.outside / self.current[:-1].sum())

    def distances(self) -> tuple[float | None, float | None]:
        cells = self._cells
        ks = info.kolmogorov_smirnov(cells.current, cells.reference)
        centres = cells.lows / 2 + cells.highs / 2
        if not _is_measurable(centres):
            return ks, None
        return ks, info.wasserstein(cells.current, cells.reference, centres)

    def changes(self) -> list[str]:
        spikes = self._spikes()
        clauses = [self._describe_spike(cell) for cell in spikes]
        if spikes and self._cells.current[spikes[0]] == self._cells.current.sum():
            return clauses
        index = int(self.js_terms[:-1].argmax())
        subject = "the value" if self._is_value(index) else "the range"
        largest = words.share_moved(f"{subject} {self.label(index)}", *self.shares(index))
        return clauses + self._outliers(spikes) + self._movement() or [largest]

    def _spikes(self) -> list[int]:
        """The cells of single values that gained much."""
        after = self.current[:-1] / self.current[:-1].sum()
        gains = after - self.reference[:-1] / self.reference[:-1].sum()
        index = int((gains * (np.diff(self.starts) == 1)).argmax())
        # One value that takes from many others adds little to the JS itself, yet it is the news.
        is_spike = self.is_notable(index) or gains[index] > gains.clip(0).sum() * 0.8
        is_spike &= self.starts[index + 1] == self.starts[index] + 1 and gains[index] > 0
        return [self.starts[index]] if is_spike and self.current[index] >= _LEAST_PER_BIN else []

    def _describe_spike(self, cell: int) -> str:
        cells = self._cells
        value = words.roundest(cells.lows[cell], cells.highs[cell])
        subject = f"the value {value}" if cells.single[cell] else f"values near {value}"
        before, after = cells.reference[cell] / self.reference.sum(), cells.current[cell] / self.current.sum()
        return words.share_moved(subject, before, after)

    def _outliers(self, spikes: list[int]) -> list[str]:
        cells, clauses = self._cells, []
        minimum, maximum = words.numbers([cells.minimum, cells.maximum])
        for place, outside in (
            (f"above the reference's maximum of {maximum}", cells.lows > cells.maximum),
            (f"below the reference's minimum of {minimum}", cells.highs < cells.minimum),
        ):
            count = cells.current[outside].sum()
            unexplained = count - (cells.current * outside)[spikes].sum()
            # A bin that the reference leaves empty adds half of its share to the JS.
            if unexplained / self.current.sum() / 2 >= NOTABLE * self.js_terms.sum():
                clauses.append(f"{words.percent(count / cells.current.sum())} of values are {place}")
        return clauses

    def _movement(self) -> list[str]:
        """Of the middle half, where that is more than sampling explains."""
        cells, levels = self._cells, np.array([0.25, 0.5, 0.75])
        before = _quantiles(cells.lows, cells.highs, cells.reference, levels).tolist()
        after = _quantiles(cells.lows, cells.highs, cells.current, levels).tolist()
        spread, new_spread = before[2] - before[0], after[2] - after[0]
        margin = 0.1 + 2.5 * math.sqrt(1 / cells.reference.sum() + 1 / cells.current.sum())
        if abs(after[1] - before[1]) > margin * spread:
            return [words.moved("the median", before[1], after[1])]
        if abs(new_spread - spread) > margin * spread:
            old_low, old_high, low, high = words.numbers([before[0], before[2], after[0], after[2]])
            return [f"the middle half of values spans {low} to {high}, against {old_low} to {old_high}"]
        return []


def number_shape(histogram: NumberHistogram, with_entropy: bool) -> Shape:
    lows, highs = histogram.bounds
    values = _quantiles(lows, highs, histogram.counts, np.array(QUANTILES)).tolist()
    quantiles = {
        str(level): value for level, value in zip(QUANTILES, values, strict=True) if math.isfinite(value)
    }
    if not with_entropy:
        return Shape(histogram.mean, quantiles)
    if histogram.shift == 0 and _are_few(len(lows), histogram.counts.sum()):
        return Shape(histogram.mean, quantiles, normalised_entropy=info.normalised_entropy(histogram.counts))
    return Shape(histogram.mean, quantiles, differential_entropy=_differential_entropy(histogram))


def _differential_entropy(histogram: NumberHistogram) -> float | None:
    """None where one value is so frequent that the column has no density."""
    cells = align_numbers(histogram, histogram)
    rows = cells.current.sum()
    if cells.current[cells.single].max(initial=0) > max(_BLURRED * rows, _LEAST_PER_BIN):
        return None
    ranks = np.cumsum(cells.current) - cells.current / 2
    # Slices are thinnest in the tails, where a density is furthest from even.
    angles = np.linspace(0, np.pi, min(256, max(2, math.isqrt(rows))) + 1)
    levels = ranks[0] + (ranks[-1] - ranks[0]) * (1 - np.cos(angles)) / 2
    edges = np.interp(levels, ranks, cells.lows / 2 + cells.highs / 2)
    return info.differential_entropy(np.diff(levels), edges) if _is_measurable(edges) else None


def _is_measurable(points: Floats) -> bool:
    return math.isfinite(float(points[-1]) - float(points[0])) and bool((np.diff(points) > 0).all())


@kernel
def _quantiles(lows: Floats, highs: Floats, counts: Integers, levels: Floats) -> Floats:
    """Values are taken to lie evenly within a cell."""
    values, rows = np.empty(len(levels)), counts.sum()
    cell = passed = 0
    for index, level in enumerate(levels):
        while passed + counts[cell] < level * rows:
            passed += counts[cell]
            cell += 1
        within = (level * rows - passed) / counts[cell]
        values[index] = (
            lows[cell] if lows[cell] == highs[cell] else lows[cell] * (1 - within) + highs[cell] * within
        )
    return values


@kernel
def _are_few(values: int, rows: int) -> bool:
    """Few values that also repeat: in a small sample of a continuous column, each is there once."""
    return values <= min(_FEW_VALUES, max(8, rows // 3))


@kernel
def _fold(
    lows: Floats,
    highs: Floats,
    reference: Integers,
    current: Integers,
    single: NDArray[np.bool_],
    minimum: float,
    maximum: float,
) -> tuple[Floats, Integers, int, bool]:
    """Both sides' counts with room for the missing, the bins' starts, the outliers, and `blurred`."""
    reference_rows, rows = reference.sum(), current.sum()
    by_value = _are_few(len(lows), reference_rows + rows)
    edges = _edges(reference_rows)
    notable = _SPIKE * rows, _SPIKE * reference_rows
    starts = np.empty(len(lows) + 1, np.int64)
    bins = passed = edge = outside = 0
    last_place, was_alone, blurred = -2, False, False
    for cell in range(len(lows)):
        while passed + reference[cell] / 2 > edges[edge]:
            edge += 1
        passed += reference[cell]
        place = edge
        if highs[cell] < minimum:
            place, outside = -1, outside + current[cell]
        elif lows[cell] > maximum:
            place, outside = len(edges), outside + current[cell]
        alone = by_value
        if current[cell] >= notable[0] or reference[cell] >= notable[1]:
            alone |= _stands_out(reference[cell], reference_rows, current[cell], rows)
            crowded = reference[cell] + current[cell] > _BLURRED * (reference_rows + rows)
            blurred |= crowded and not single[cell]
        if alone or was_alone or place != last_place:
            starts[bins] = cell
            bins += 1
        last_place, was_alone = place, alone
    starts[bins] = len(lows)
    counts = np.empty((2, bins + 1))
    for index in range(bins):
        counts[0, index] = reference[starts[index] : starts[index + 1]].sum()
        counts[1, index] = current[starts[index] : starts[index + 1]].sum()
    return counts, starts[: bins + 1].copy(), outside, blurred


@kernel
def _edges(rows: int) -> Floats:
    """The ranks in the reference at which bins end."""
    bins = min(_BINS, max(2, rows // _LEAST_PER_BIN))
    tail = _TAIL * rows if _TAIL * rows >= _LEAST_PER_BIN else 0.0
    edges = np.empty(bins + 2)
    for index in range(1, bins):
        edges[index] = index * rows / bins
    edges[0], edges[bins], edges[bins + 1] = tail, rows - tail, rows
    return edges


@subkernel
def _stands_out(reference: int, reference_rows: int, current: int, rows: int) -> bool:
    """Whether a cell is heavy in the reference, or a spike on one side that the other lacks."""
    if reference >= max(reference_rows / _BINS, 2 * _LEAST_PER_BIN):
        return True
    before, after = reference / reference_rows, current / rows
    deviations = 2 * abs(math.sqrt(after) - math.sqrt(before)) / math.sqrt(1 / rows + 1 / reference_rows)
    return deviations > _SPIKE_DEVIATIONS and max(before, after) > 3 * min(before, after)
