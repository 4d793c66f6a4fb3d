"""The third threshold rule: a score must be unusual for its own column.

Real data differs from window to window by more than sampling explains. A score's *distance* is
sqrt(max(score - noise, 0)), which grows about in line with a shift and so has a fairly even spread.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

DEVIATIONS = 4.5
MEDIAN_DEVIATION_TO_STANDARD = 1.4826


class Usual(NamedTuple):
    """The threshold is min(noise + excess, cap)."""

    excess: float
    cap: float


def usual_ranges(distances: NDArray[np.float32], scores: NDArray[np.float32]) -> list[Usual]:
    """One range for each row of earlier distances and their scores. NaN pads a row, and never fills it."""
    middle, upper = _quantiles(distances, 0.5, 0.75)
    (median_deviation,) = _quantiles(np.abs(distances - middle[:, None]), 0.5)
    # Both measure the same spread if it is even. It is often wider above, and that is where alerts are.
    deviation = MEDIAN_DEVIATION_TO_STANDARD * np.maximum(median_deviation, upper - middle)
    excess = (middle + DEVIATIONS * deviation) ** 2
    # JS ends at 1, so without the cap a restless column could never alert.
    cap = (np.fmax.reduce(scores, axis=1) + 1) / 2
    return list(map(Usual, excess.tolist(), cap.tolist()))


def _quantiles(rows: NDArray[np.float32], *shares: float) -> NDArray[np.float64]:
    # Many times faster than `np.nanquantile`. NaN sorts last.
    ordered = np.sort(rows, axis=1)
    places = np.multiply.outer(shares, np.count_nonzero(ordered == ordered, axis=1) - 1)
    each = np.arange(len(rows))
    below, above = ordered[each, np.floor(places).astype(int)], ordered[each, np.ceil(places).astype(int)]
    quantiles: NDArray[np.float64] = below + (above - below) * (places % 1)
    return quantiles
