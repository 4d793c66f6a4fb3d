"""Where a number column's cells are cut into bins: at each value if they are few, else at equal shares."""

import math

from driftmon.histograms.cells import JoinedNumbers, counts_of, describe_cell
from driftmon.histograms.histogram import Floats, Integers
from driftmon.histograms.kernel import kernel, subkernel
from driftmon.histograms.machine import unsigned
from driftmon.histograms.tally import total_of

_BINS = 20
_FEW_VALUES = 32
_LEAST_PER_BIN = 5
"""Rows of the reference. Edges that rest on fewer are mostly noise."""
_TAIL = 0.01
_SPIKE = 0.02
_SPIKE_DEVIATIONS = 6.5
"""So far out that chance does not choose the bins, which would bias the score."""
_BLURRED = 0.25

MOST_BINS = _BINS + 4 + 4 * round(1 / _SPIKE)
"""Each side can have that many spikes, and each spike can cut a bin in three."""


@kernel
def are_few(values: int, rows: int) -> bool:
    """Few values that also repeat: in a small sample of a continuous column, each is there once."""
    return values <= min(_FEW_VALUES, max(8, rows // 3))


@kernel
def cut(cells: JoinedNumbers, counts: Floats, starts: Integers) -> tuple[int, int, bool]:
    """Add up the cells in both sides' `counts`, and note each bin's first cell.

    Returns the number of bins, the window's values outside the reference's range, and whether it is blurred.
    """
    reference, current = counts_of(cells)
    first_within, first_above = _within_range(cells)
    reference_rows, rows = total_of(reference), total_of(current)
    by_value = are_few(len(current), reference_rows + rows)
    reference_spike, spike = math.ceil(_SPIKE * reference_rows), math.ceil(_SPIKE * rows)
    bins = passed = edge = bin_reference = bin_current = 0
    end, last_place, was_alone, blurred = _edge(0, reference_rows), -3, False, False
    for cell in range(len(current)):
        while passed + reference[cell] / 2 > end:
            edge += 1
            end = _edge(edge, reference_rows)
        passed += reference[cell]
        place = -1 if cell < first_within else -2 if cell >= first_above else edge
        alone = by_value
        if current[cell] >= spike or reference[cell] >= reference_spike:
            alone |= _stands_out(reference[cell], reference_rows, current[cell], rows)
            crowded = reference[cell] + current[cell] > _BLURRED * (reference_rows + rows)
            blurred |= crowded and not describe_cell(cells, cell)[2]
        if alone or was_alone or place != last_place:
            starts[bins] = cell
            bins, bin_reference, bin_current = bins + 1, 0, 0
        bin_reference, bin_current = bin_reference + reference[cell], bin_current + current[cell]
        counts[0, unsigned(bins - 1)], counts[1, unsigned(bins - 1)] = bin_reference, bin_current
        last_place, was_alone = place, alone
    starts[bins] = len(current)
    return bins, total_of(current[:first_within]) + total_of(current[first_above:]), blurred


@subkernel
def _within_range(cells: JoinedNumbers) -> tuple[int, int]:
    """The first cell that is not below the reference's range, and the first that is above it."""
    start, end = 0, cells.size
    while start < end and describe_cell(cells, start)[1] < cells.minimum:
        start += 1
    while end > start and describe_cell(cells, end - 1)[0] > cells.maximum:
        end -= 1
    return start, end


@subkernel
def _edge(index: int, rows: int) -> float:
    """The rank in the reference at which a bin ends."""
    bins = min(_BINS, max(2, rows // _LEAST_PER_BIN))
    tail = _TAIL * rows if _TAIL * rows >= _LEAST_PER_BIN else 0.0
    return tail if index == 0 else rows - tail if index == bins else index * rows / bins


@subkernel
def _stands_out(reference: int, reference_rows: int, current: int, rows: int) -> bool:
    """Whether a cell is heavy in the reference, or a spike on one side that the other lacks."""
    if reference >= max(reference_rows / _BINS, 2.0 * _LEAST_PER_BIN):
        return True
    before, after = reference / reference_rows, current / rows
    deviations = 2 * abs(math.sqrt(after) - math.sqrt(before)) / math.sqrt(1 / rows + 1 / reference_rows)
    return deviations > _SPIKE_DEVIATIONS and max(before, after) > 3 * min(before, after)
