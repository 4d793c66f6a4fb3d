"""Figures of one side's own distribution, which need no reference."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from driftmon import info
from driftmon.drift.cuts import are_few
from driftmon.histograms.align import align_numbers
from driftmon.histograms.histogram import CategoryHistogram, Column, Floats, Integers, NumberHistogram
from driftmon.histograms.kernel import kernel
from driftmon.histograms.tally import total_of

_LEVELS = np.array([0.01, 0.25, 0.5, 0.75, 0.99])
_LEVEL_NAMES = [str(level) for level in _LEVELS]
_ATOM = 0.25
"""With this share on one value, a column has no density."""


class Shape(NamedTuple):
    mean: float | None = None
    quantiles: dict[str, float] | None = None
    differential_entropy: float | None = None
    normalised_entropy: float | None = None


def shape_of(column: Column | None, with_entropy: bool) -> Shape:
    if with_entropy and type(column) is CategoryHistogram and not column.hashed:
        return Shape(normalised_entropy=info.normalised_entropy(column.counts))
    if not isinstance(column, NumberHistogram):
        return Shape()
    # A kernel would be compiled again for counts that are read-only.
    (lows, highs), counts = column.bounds, column.counts.copy()
    mean, values = column.mean_within(lows, highs), quantiles(lows, highs, counts, _LEVELS).tolist()
    finite = {name: value for name, value in zip(_LEVEL_NAMES, values, strict=True) if math.isfinite(value)}
    if not with_entropy:
        return Shape(mean, finite)
    if column.shift == 0 and are_few(len(counts), column.total - column.missing):
        return Shape(mean, finite, normalised_entropy=info.normalised_entropy(counts))
    return Shape(mean, finite, differential_entropy=_differential_entropy(column, lows, highs, counts))


@kernel
def quantiles(lows: Floats, highs: Floats, counts: Integers, levels: Floats) -> Floats:
    """At ascending levels. Values are taken to lie evenly within a cell."""
    values, total = np.empty(len(levels)), total_of(counts)
    cell, passed = 0, counts[0]
    for index in range(len(levels)):
        rank = levels[index] * total
        while passed < rank:
            cell += 1
            passed += counts[cell]
        low, high, rest = lows[cell], highs[cell], (passed - rank) / counts[cell]
        values[index] = low if low == high else low * rest + high * (1 - rest)
    return values


def _differential_entropy(
    histogram: NumberHistogram, lows: Floats, highs: Floats, counts: Integers
) -> float | None:
    rows, atoms = histogram.total - histogram.missing, counts
    if histogram.shift:
        # Aligning looks inside crowded buckets.
        lows, highs, counts, _, single, *_ = align_numbers(histogram, histogram)
        atoms = counts[single]
    if atoms.max(initial=0) > _ATOM * rows:
        return None
    bits = _entropy_of_slices(lows, highs, counts, _slices(min(256, max(2, math.isqrt(rows)))))
    return bits if math.isfinite(bits) else None


@cache
def _slices(count: int) -> Floats:
    """Their edges as quantile levels: closest in the tails, where density varies most."""
    levels: Floats = (1 - np.cos(np.linspace(0, np.pi, count + 1))) / 2
    return levels


@kernel
def _entropy_of_slices(lows: Floats, highs: Floats, counts: Integers, levels: Floats) -> float:
    """With each slice spread evenly. Not finite unless the edges rise, over a finite distance."""
    rank = first_rank = counts[0] / 2
    span = total_of(counts) - counts[-1] / 2 - first_rank
    edge = first_edge = lows[0] / 2 + highs[0] / 2
    cell, bits = 0, 0.0
    for index in range(1, len(levels)):
        wanted = first_rank + span * levels[index]
        while cell + 1 < len(counts) and rank + (counts[cell] + counts[cell + 1]) / 2 <= wanted:
            cell, rank = cell + 1, rank + (counts[cell] + counts[cell + 1]) / 2
        previous, edge = edge, lows[cell] / 2 + highs[cell] / 2
        if wanted > rank and cell + 1 < len(counts):
            step = lows[cell + 1] / 2 + highs[cell + 1] / 2 - edge
            edge += step / ((counts[cell] + counts[cell + 1]) / 2) * (wanted - rank)
        share = levels[index] - levels[index - 1]
        bits += share * (math.log2(edge - previous) - math.log2(share))
    return bits if math.isfinite(edge - first_edge) else math.nan
