"""How far apart two sides' numbers lie, measured on their cells, which are much finer than the bins."""

import math

from driftmon.histograms.align import AlignedNumbers
from driftmon.histograms.kernel import kernel
from driftmon.histograms.tally import total_of


@kernel
def distances(cells: AlignedNumbers) -> tuple[float, float]:
    """Kolmogorov-Smirnov and Wasserstein: the cumulative shares' widest gap, and its area (NaN if none)."""
    lows, highs, reference, current = cells.lows, cells.highs, cells.reference, cells.current
    reference_rows, rows = total_of(reference), total_of(current)
    first = centre = lows[0] / 2 + highs[0] / 2
    surplus = gap = widest = area = 0.0
    for cell in range(len(current)):
        previous, centre = centre, lows[cell] / 2 + highs[cell] / 2
        if cell:
            area += gap * (centre - previous) if centre > previous else math.nan
        surplus += current[cell] / rows - reference[cell] / reference_rows
        gap = min(abs(surplus), 1.0)
        widest = max(widest, gap)
    return widest, area if math.isfinite(centre - first) else math.nan
