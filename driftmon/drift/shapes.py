"""Figures of one side's own distribution, which need no reference."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from driftmon import info
from driftmon.drift.cuts import are_few
from driftmon.histograms.align import align_numbers
from driftmon.histograms.histogram import CategoryHistogram, Column, Floats, Integers, NumberHistogram

_LEVELS = (0.01, 0.25, 0.5, 0.75, 0.99)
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
    values = quantiles(*column.bounds, column.counts, _LEVELS)
    finite = {str(level): value for level, value in zip(_LEVELS, values, strict=True) if math.isfinite(value)}
    if not with_entropy:
        return Shape(column.mean, finite)
    if column.shift == 0 and are_few(len(column.counts), column.total - column.missing):
        return Shape(column.mean, finite, normalised_entropy=info.normalised_entropy(column.counts))
    return Shape(column.mean, finite, differential_entropy=_differential_entropy(column))


def quantiles(lows: Floats, highs: Floats, counts: Integers, levels: tuple[float, ...]) -> list[float]:
    """Values are taken to lie evenly within a cell."""
    passed, values = counts.cumsum(), []
    for level in levels:
        rank = level * int(passed[-1])
        cell = passed.searchsorted(math.ceil(rank))
        low, high, rest = (
            float(lows[cell]),
            float(highs[cell]),
            (int(passed[cell]) - rank) / int(counts[cell]),
        )
        values.append(low if low == high else low * rest + high * (1 - rest))
    return values


def _differential_entropy(histogram: NumberHistogram) -> float | None:
    (lows, highs), counts = histogram.bounds, histogram.counts
    rows, heaviest = histogram.total - histogram.missing, counts.max()
    if histogram.shift:
        # Aligning looks inside crowded buckets.
        lows, highs, counts, _, single, *_ = align_numbers(histogram, histogram)
        heaviest = counts[single].max(initial=0)
    if heaviest > _ATOM * rows:
        return None
    ranks = counts.cumsum() - counts / 2
    levels, shares = _slices(min(256, max(2, math.isqrt(rows))))
    edges = np.interp(ranks[0] + (ranks[-1] - ranks[0]) * levels, ranks, lows / 2 + highs / 2)
    return info.differential_entropy(shares, edges) if is_measurable(edges) else None


@cache
def _slices(count: int) -> tuple[Floats, Floats]:
    """Their edges as quantile levels, and their shares: thinnest in the tails, where density varies most."""
    levels = (1 - np.cos(np.linspace(0, np.pi, count + 1))) / 2
    return levels, np.diff(levels)


def is_measurable(points: Floats) -> bool:
    """Whether the points rise, over a finite distance."""
    return math.isfinite(float(points[-1]) - float(points[0])) and bool((points[1:] > points[:-1]).all())
