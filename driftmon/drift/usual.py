"""The third threshold rule: a score must be unusual for its own column.

Real data differs from window to window by more than sampling explains. The spread is measured on the
square root of the score, which grows about in line with a shift.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

DEVIATIONS = 4.5
MEDIAN_DEVIATION_TO_STANDARD = 1.4826
_MOST_SKEW = 1.5


class Usual(NamedTuple):
    """The threshold is min(noise + excess, cap)."""

    excess: float
    cap: float


def usual_ranges(scores: NDArray[np.float32], noises: NDArray[np.float32]) -> list[Usual]:
    """One range for each row of earlier scores and their noise. NaN pads a row, and never fills it."""
    # Windows of any size are brought to the same noise. Taking it off instead would leave healthy scores
    # near 0, where the square root is so steep that mere sampling would look like restlessness.
    (noise,) = _quantiles(noises, 0.5)
    roots = np.sqrt(np.maximum(scores - noises + noise[:, None], 0))
    middle, upper = _quantiles(roots, 0.5, 0.75)
    (spread,) = _quantiles(np.abs(roots - middle[:, None]), 0.5)
    # Scores often spread further above the median than below it, and that is where alerts are.
    spread = np.clip(upper - middle, spread, _MOST_SKEW * spread)
    excess = (middle + DEVIATIONS * MEDIAN_DEVIATION_TO_STANDARD * spread) ** 2 - noise
    # JS ends at 1, so without the cap a restless column could never alert.
    cap = (np.fmax.reduce(scores, axis=1) + 1) / 2
    return list(map(Usual, excess.tolist(), cap.tolist()))


def _quantiles(rows: NDArray[np.floating[Any]], *shares: float) -> NDArray[np.float64]:
    # Many times faster than `np.nanquantile`. NaN sorts last.
    ordered = np.sort(rows, axis=1)
    places = np.multiply.outer(shares, np.count_nonzero(ordered == ordered, axis=1) - 1)
    each = np.arange(len(rows))
    below, above = ordered[each, np.floor(places).astype(int)], ordered[each, np.ceil(places).astype(int)]
    quantiles: NDArray[np.float64] = below + (above - below) * (places % 1)
    return quantiles
