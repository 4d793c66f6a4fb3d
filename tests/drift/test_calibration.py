"""Short forms of benchmarks/calibration.py. A raised false-alarm rate lets few windows measure it."""

from itertools import combinations

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from benchmarks.calibration import FAULTS, FEATURES, SHAPES, catch_rate, feature_rate, healthy_rate
from driftmon import info
from driftmon.drift.chance import score_counts
from driftmon.drift.settings import ScoringSettings

RAISED = ScoringSettings(alert={"false_alarm_rate": 0.02})


@pytest.mark.parametrize(("reference_rows", "rows"), [(30, 30), (5_000, 30), (30, 5_000), (500, 100)])
def test_healthy_windows_of_every_shape_hold_the_rate(reference_rows, rows):
    assert healthy_rate(SHAPES.values(), len(SHAPES), reference_rows, rows, 25, RAISED) <= 0.04


def test_the_rate_holds_for_a_hundred_columns_together():
    assert healthy_rate(SHAPES.values(), 100, 1_000, 100, 12, RAISED) <= 0.04


@pytest.mark.parametrize(("reference_rows", "rows"), [(100, 100), (3_000, 60), (1_000, 1_000)])
@pytest.mark.parametrize("feature", FEATURES)
def test_pairs_segments_text_and_loss_hold_the_rate(feature, reference_rows, rows):
    assert feature_rate(feature, reference_rows, rows, 15, RAISED.alert) <= 0.04


@pytest.mark.parametrize("fault", FAULTS)
def test_faults_are_caught_in_every_shape(fault):
    shapes, inject = FAULTS[fault]
    assert {name for name, shape in shapes.items() if catch_rate(shape, inject, 8) < 0.98} == set()


@pytest.mark.parametrize("rate", [1e-3, 2e-6])
@pytest.mark.parametrize("rows", [30, 100, 1_000])
@pytest.mark.parametrize(
    "pooled", [(1_000, 1_000), (1_900, 100), (9_990, 10), (9_000, 900, 100), (4_000, 3, 40)]
)
def test_the_far_tail_holds_against_every_possible_window(pooled, rows, rate):
    pooled = np.array(pooled)
    rest = np.indices(np.minimum(pooled[1:], rows) + 1).reshape(len(pooled) - 1, -1).T
    windows = np.column_stack([rows - rest.sum(axis=1), rest])
    windows = windows[(windows[:, 0] >= 0) & (windows[:, 0] <= pooled[0])]
    chances = stats.multivariate_hypergeom.pmf(windows, pooled, rows)
    scores = info.js_divergence(windows, pooled - windows)
    _, noise, level = score_counts(1.0 * (pooled - windows[0]), 1.0 * windows[0], rate)
    assert noise == approx(chances @ scores, rel=0.1)
    assert chances[scores > level].sum() <= 2 * rate


@pytest.mark.parametrize("rate", [1e-3, 5e-5, 2e-6])
@pytest.mark.parametrize(("reference_rows", "rows"), [(10, 10), (10, 30), (15, 15), (20, 10), (20, 20)])
def test_the_far_tail_holds_for_bins_cut_at_a_tiny_references_quantiles(reference_rows, rows, rate):
    # Whatever a continuous column's shape, a new value is equally likely in each gap between the reference's.
    reference = np.array([0, *[5.0] * (reference_rows // 5), 0])
    gaps = np.array([1, *reference[1:-2], 4, 1])
    dividers = np.array(list(combinations(range(rows + len(gaps) - 1), len(gaps) - 1)))
    windows = np.diff(dividers, prepend=-1, append=rows + len(gaps) - 1) - 1
    chances = stats.dirichlet_multinomial.pmf(windows, gaps, rows)
    likely = chances > rate * 1e-5
    scores, _, levels = np.array([score_counts(reference, 1.0 * each, rate) for each in windows[likely]]).T
    assert chances[likely][scores > levels].sum() + chances[~likely].sum() <= 2 * rate
