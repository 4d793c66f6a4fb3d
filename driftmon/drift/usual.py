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
    middle = _medians(distances)
    deviation = MEDIAN_DEVIATION_TO_STANDARD * _medians(np.abs(distances - middle[:, None]))
    excess = (middle + DEVIATIONS * deviation) ** 2
    # JS ends at 1, so without the cap a restless column could never alert.
    cap = (np.fmax.reduce(scores, axis=1) + 1) / 2
    return list(map(Usual, excess.tolist(), cap.tolist()))


def _medians(rows: NDArray[np.float32]) -> NDArray[np.float32]:
    # Many times faster than `np.nanmedian`. NaN sorts last.
    ordered = np.sort(rows, axis=1)
    known = np.count_nonzero(ordered == ordered, axis=1)
    each = np.arange(len(rows))
    medians: NDArray[np.float32] = (ordered[each, (known - 1) // 2] + ordered[each, known // 2]) / 2
    return medians
