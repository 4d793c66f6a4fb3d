"""What a report takes from two sides' cells of numbers, which are much finer than the bins."""

import math
from typing import NamedTuple

import numpy as np

from driftmon.drift import words
from driftmon.drift.distances import distances
from driftmon.histograms.align import AlignedNumbers
from driftmon.histograms.cells import JoinedNumbers, describe_cells
from driftmon.histograms.histogram import Floats, Integers
from driftmon.histograms.kernel import kernel, subkernel

# The forms that a bin's label takes.
_RANGE, _UP_TO_MAXIMUM, _BELOW, _ABOVE, _VALUE = range(5)


class Outline(NamedTuple):
    labels: list[str]
    ks: float
    wasserstein: float | None


def outline_of(cells: JoinedNumbers, starts: Integers) -> Outline:
    """`starts` has each bin's first cell, and then the number of cells."""
    edges, ends, forms, ks, wasserstein = _trace(cells, starts)
    return Outline(_labels(edges, ends, forms.tolist()), ks, None if math.isnan(wasserstein) else wasserstein)


def _labels(edges: Floats, ends: Floats, forms: list[int]) -> list[str]:
    *written, minimum, maximum = words.numbers(edges.tolist())
    labels = []
    for index, form in enumerate(forms):
        if form == _RANGE:
            labels.append(f"{written[index]} to {written[index + 1]}")
        elif form == _VALUE:
            labels.append(words.roundest(edges.item(index), ends.item(index)))
        elif form == _UP_TO_MAXIMUM:
            labels.append(f"{written[index]} to {maximum}")
        else:
            labels.append(f"< {minimum}" if form == _BELOW else f"> {maximum}")
    return labels


@kernel
def _trace(cells: JoinedNumbers, starts: Integers) -> tuple[Floats, Floats, Integers, float, float]:
    """The edges, each bin's greatest value and its form, and both distances.

    The edges are each bin's least value, and then the reference's minimum and maximum.
    """
    lows, highs, reference, current, single = describe_cells(cells)
    bins = len(starts) - 1
    edges, ends, forms = np.empty(bins + 2), np.empty(bins), np.empty(bins, np.int64)
    for index in range(bins):
        first, last = starts[index], starts[index + 1] - 1
        edges[index], ends[index] = lows[first], highs[last]
        forms[index] = _VALUE if first == last and single[first] else _form(cells, lows[first], highs[last])
    edges[bins], edges[bins + 1] = cells.minimum, cells.maximum
    ks, wasserstein = distances(
        AlignedNumbers(lows, highs, reference, current, single, cells.minimum, cells.maximum)
    )
    return edges, ends, forms, ks, wasserstein


@subkernel
def _form(cells: JoinedNumbers, low: float, high: float) -> int:
    if high < cells.minimum:
        return _BELOW
    return _ABOVE if low > cells.maximum else _UP_TO_MAXIMUM if high >= cells.maximum else _RANGE
