import numpy as np
import pytest

from driftmon.drift.usual import usual_ranges


def test_usual_ranges_match_a_plain_computation():
    rng = np.random.default_rng(0)
    distances = rng.beta(2, 5, (40, 60)).astype(np.float32)
    distances[np.arange(60) < rng.integers(0, 46, (40, 1))] = np.nan
    for row, usual in zip(distances, usual_ranges(distances, distances**2), strict=True):
        known = row[~np.isnan(row)]
        middle = np.median(known)
        spread = max(np.median(abs(known - middle)), np.quantile(known, 0.75) - middle)
        expected = (middle + 4.5 * 1.4826 * spread) ** 2, (known.max() ** 2 + 1) / 2
        assert usual == pytest.approx(expected, rel=1e-5)
