"""Figures of one side's own distribution, which need no reference."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from driftmon import info
from driftmon.drift.cuts import are_few
from driftmon.histograms.align import align_numbers, has_finer_cells
from driftmon.histograms.histogram import CategoryHistogram, Column, Floats, Integers, NumberHistogram
from driftmon.histograms.kernel import kernel
from driftmon.histograms.keys import bucket_bounds, mean_of
from driftmon.histograms.machine import unsigned
from driftmon.histograms.tally import total_of

_LEVELS = np.array([0.01, 0.25, 0.5, 0.75, 0.99])
_LEVEL_NAMES = [str(level) for level in _LEVELS]
_NO_SLICES = np.empty(0)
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
    rows = column.total - column.missing
    is_discrete = column.shift == 0 and are_few(len(column.counts), rows)
    slices = _slices(min(256, max(2, math.isqrt(rows)))) if with_entropy and not is_discrete else _NO_SLICES
    mean, values, bits, heaviest = _describe(
        column.keys, column.counts, column.shift, (column.minimum, column.maximum), _LEVELS, slices
    )
    finite = {
        name: value for name, value in zip(_LEVEL_NAMES, values.tolist(), strict=True) if math.isfinite(value)
    }
    known = mean if math.isfinite(mean) else None, finite
    if not with_entropy:
        return Shape(*known)
    if is_discrete:
        return Shape(*known, normalised_entropy=info.normalised_entropy(column.counts))
    if has_finer_cells(column, heaviest):
        lows, highs, counts, _, single, *_ = align_numbers(column, column)
        bits, heaviest = _entropy_of_slices(lows, highs, counts, slices), counts[single].max(initial=0)
    has_density = heaviest <= _ATOM * rows and math.isfinite(bits)
    return Shape(*known, differential_entropy=bits if has_density else None)


@kernel
def _describe(
    keys: Integers, counts: Integers, shift: int, limits: tuple[float, float], levels: Floats, slices: Floats
) -> tuple[float, Floats, float, int]:
    """The mean, the quantiles, the entropy of any slices, and the largest count."""
    lows, highs = bucket_bounds(keys, shift, *limits)
    # Aligned counts are writable, and kernels that take both sorts would be compiled twice.
    writable, heaviest = np.empty(len(counts), np.int64), 0
    for index in range(len(counts)):
        writable[index], heaviest = counts[index], max(heaviest, counts[index])
    mean = mean_of(lows, highs, counts, total_of(writable))
    bits = _entropy_of_slices(lows, highs, writable, slices)
    return mean, quantiles(lows, highs, writable, levels), bits, heaviest


@kernel
def quantiles(lows: Floats, highs: Floats, counts: Integers, levels: Floats) -> Floats:
    """At ascending levels. Values are taken to lie evenly within a cell."""
    values, total = np.empty(len(levels)), total_of(counts)
    cell, passed = 0, counts[0]
    for index in range(len(levels)):
        rank = levels[index] * total
        while passed < rank:
            cell += 1
            passed += counts[unsigned(cell)]
        low, high, rest = lows[cell], highs[cell], (passed - rank) / counts[cell]
        values[index] = low if low == high else low * rest + high * (1 - rest)
    return values


@cache
def _slices(count: int) -> Floats:
    """Their edges as quantile levels: closest in the tails, where density varies most."""
    levels: Floats = (1 - np.cos(np.linspace(0, np.pi, count + 1))) / 2
    return levels


@kernel
def _entropy_of_slices(lows: Floats, highs: Floats, counts: Integers, levels: Floats) -> float:
    """With each slice spread evenly. Not finite unless the edges rise, over a finite distance."""
    first_rank = counts[0] / 2
    span = total_of(counts) - counts[-1] / 2 - first_rank
    edge = first_edge = lows[0] / 2 + highs[0] / 2
    cell, passed, bits = 0, counts[0], 0.0
    for index in range(1, len(levels)):
        wanted = first_rank + span * levels[index]
        # Ranks are doubled to walk in whole numbers, which is faster.
        while cell + 1 < len(counts) and 2 * passed + counts[unsigned(cell + 1)] <= int(2 * wanted):
            cell, passed = cell + 1, passed + counts[unsigned(cell + 1)]
        rank = passed - counts[cell] / 2
        previous, edge = edge, lows[cell] / 2 + highs[cell] / 2
        if wanted > rank and cell + 1 < len(counts):
            step = lows[cell + 1] / 2 + highs[cell + 1] / 2 - edge
            edge += step / ((counts[cell] + counts[cell + 1]) / 2) * (wanted - rank)
        share = levels[index] - levels[index - 1]
        bits += share * (math.log2(edge - previous) - math.log2(share))
    return bits if math.isfinite(edge - first_edge) else math.nan
