"""Bins for numbers, and what they say about a change."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from driftmon.drift import words
from driftmon.drift.bins import NOTABLE, Bins
from driftmon.drift.cuts import MOST_BINS, cut
from driftmon.drift.outline import Outline, outline_of
from driftmon.drift.shapes import quantiles
from driftmon.histograms.align import AlignedNumbers, align_numbers, join_numbers
from driftmon.histograms.histogram import Integers, NumberHistogram

_LEAST_SPIKE = 5
_CODES = 10
_QUARTILES = np.array([0.25, 0.5, 0.75])


@dataclass
class NumberBins(Bins):
    starts: Integers
    """Each bin's first cell, and then the number of cells."""
    sides: tuple[NumberHistogram, NumberHistogram]
    outside: int
    """The window's values outside the reference's range."""

    @classmethod
    def fold(cls, reference: NumberHistogram, current: NumberHistogram) -> "NumberBins":
        counts, starts = np.zeros((2, MOST_BINS + 1)), np.empty(MOST_BINS + 1, np.int64)
        missing, outside, blurred = cut(join_numbers(reference, current), counts, starts)
        counts[0, missing], counts[1, missing] = reference.missing, current.missing
        end = missing + 1
        return cls(
            counts[0, :end], counts[1, :end], starts[:end], (reference, current), outside, blurred=blurred
        )

    @cached_property
    def _outline(self) -> Outline:
        # Joined again when needed: most reports are never read, and cells are too large to keep.
        return outline_of(join_numbers(*self.sides), self.starts)

    def _label(self, index: int) -> str:
        return self._outline.labels[index]

    @property
    def out_of_range_ratio(self) -> float:
        current = self.sides[1]
        return self.outside / (current.total - current.missing)

    def distances(self) -> tuple[float | None, float | None]:
        return self._outline.ks, self._outline.wasserstein

    def changes(self) -> list[str]:
        cells, spikes = align_numbers(*self.sides), self._spikes()
        clauses = [self._describe_spike(cells, cell) for cell in spikes]
        is_stuck = cells.current.max() == cells.current.sum()
        if cells.minimum == cells.maximum and self.outside and not spikes:
            constant, share = words.number(cells.minimum), words.percent(self.out_of_range_ratio)
            return [f"it was always {constant}, and now {share} of values differ"]
        # Quantiles add nothing to a stuck value, and mean little for a handful of codes.
        if not is_stuck and len(cells.current) > _CODES:
            clauses += self._outliers(cells, spikes) + _movement(cells)
        return clauses or [self._describe_bin(int(self.js_terms[:-1].argmax()))]

    def _describe_bin(self, index: int) -> str:
        label = self._outline.labels[index]
        return words.share_moved(f"the {'range' if ' ' in label else 'value'} {label}", *self.shares(index))

    def _spikes(self) -> list[int]:
        """The cells of single values that gained much."""
        after = self.current[:-1] / self.current[:-1].sum()
        gains = after - self.reference[:-1] / self.reference[:-1].sum()
        index = int((gains * (np.diff(self.starts) == 1)).argmax())
        # One value that takes from many others adds little to the JS itself, yet it is the news.
        is_spike = self.is_notable(index) or gains[index] > gains.clip(0).sum() * 0.8
        is_spike &= self.starts[index + 1] == self.starts[index] + 1 and gains[index] > 0
        return [self.starts[index]] if is_spike and self.current[index] >= _LEAST_SPIKE else []

    def _describe_spike(self, cells: AlignedNumbers, cell: int) -> str:
        value = words.roundest(float(cells.lows[cell]), float(cells.highs[cell]))
        subject = f"the value {value}" if cells.single[cell] else f"values near {value}"
        before, after = cells.reference[cell] / self.reference.sum(), cells.current[cell] / self.current.sum()
        return words.share_moved(subject, before, after)

    def _outliers(self, cells: AlignedNumbers, spikes: list[int]) -> list[str]:
        clauses = []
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


def _movement(cells: AlignedNumbers) -> list[str]:
    """Of the middle half, where that is more than sampling explains."""
    before, after = (
        quantiles(cells.lows, cells.highs, counts, _QUARTILES).tolist()
        for counts in (cells.reference, cells.current)
    )
    spread, new_spread = before[2] - before[0], after[2] - after[0]
    margin = 0.1 + 2.5 * math.sqrt(1 / cells.reference.sum() + 1 / cells.current.sum())
    if abs(after[1] - before[1]) > margin * spread:
        return [words.moved("the median", before[1], after[1])]
    if spread and new_spread and abs(new_spread - spread) > margin * spread:
        old_low, old_high, low, high = words.numbers([before[0], before[2], after[0], after[2]])
        return [f"the middle half of values spans {low} to {high}, against {old_low} to {old_high}"]
    return []
