import numpy as np
import pytest

from driftmon.drift.usual import usual_ranges


def test_usual_ranges_match_a_plain_computation():
    rng = np.random.default_rng(0)
    noises = rng.uniform(0.01, 0.02, (40, 60))
    noises[np.arange(60) < rng.integers(0, 46, (40, 1))] = np.nan
    scores = noises + rng.beta(1, 9, noises.shape)
    for score, noise, usual in zip(scores, noises, usual_ranges(scores, noises), strict=True):
        score, noise = score[~np.isnan(noise)], noise[~np.isnan(noise)]
        roots = np.sqrt(score - noise + np.median(noise))
        middle = np.median(roots)
        both_sides = np.median(abs(roots - middle))
        spread = min(max(both_sides, np.quantile(roots, 0.75) - middle), 1.5 * both_sides)
        expected = (middle + 4.5 * 1.4826 * spread) ** 2 - np.median(noise), (score.max() + 1) / 2
        assert usual == pytest.approx(expected)


def test_sampling_alone_does_not_widen_the_range():
    noise, bins = 0.004, 23
    scores = noise * np.random.default_rng(0).chisquare(bins, (200, 60)) / bins
    excesses = [usual.excess for usual in usual_ranges(scores, np.full_like(scores, noise))]
    assert np.quantile(excesses, 0.95) < 3 * noise
