import math
import struct
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from scipy.spatial.distance import jensenshannon

from driftmon.histograms.align import align_numbers
from tests.histograms.samples import SHAPES, column_of, valued_counts


def bits(value):
    return struct.unpack("<q", struct.pack("<d", value))[0]


def key(value):
    """As docs/profiles.md defines it."""
    size, room = abs(value), 52 << 52
    if size >= 1:
        magnitude = bits(size)
    elif size > 0.5:
        magnitude = 2 * bits(0.5) - room - bits(1 - size)
    else:
        magnitude = max(bits(size) - room, bits(size) >> 1)
    return -magnitude if value < 0 else magnitude


@pytest.mark.parametrize("rows", [1, 60, 2_048, 3_000, 30_000])
@pytest.mark.parametrize("shape", SHAPES)
def test_counts_are_those_of_plain_python(shape, rows):
    rng = np.random.default_rng(rows)
    values = SHAPES[shape](rng, rows + 5)
    array = pa.array(values, mask=(rng.random(rows + 5) < 0.1) & (rows > 1)).slice(5)
    present = [float(value) for value in array.to_pylist() if value is not None and not math.isnan(value)]
    keys = Counter(map(key, present))
    shift = next(shift for shift in range(64) if len({each >> shift for each in keys}) <= 2_048)
    expected = sorted(Counter(each >> shift for each in keys.elements()).items())

    column = column_of(array)

    assert (column.shift, column.total, column.missing) == (shift, rows, rows - len(present))
    assert list(zip(column.keys.tolist(), column.counts.tolist(), strict=True)) == expected
    assert [column.minimum, column.maximum] == pytest.approx([min(present), max(present)], rel=0, abs=1e-290)
    assert column.whole == all(value.is_integer() for value in present)


@pytest.mark.parametrize("shape", [name for name in SHAPES if name != "any bits"])
def test_each_bucket_holds_the_values_within_its_bounds(shape):
    values = np.sort(SHAPES[shape](np.random.default_rng(0), 20_000).astype(float))
    values = values[~np.isnan(values)]
    column = column_of(values)
    lows, highs = column.bounds
    assert (values.searchsorted(highs, "right") - values.searchsorted(lows) == column.counts).all()


def test_equal_values_are_one_value():
    assert valued_counts(column_of([0.0, -0.0, 7, 7.0, math.inf, math.nan])) == {0: 2, 7: 2, math.inf: 1}
    assert column_of(pa.array([7], pa.int8())) == column_of([7.0])


def test_the_mean_is_exact_for_few_values_and_close_for_many():
    assert column_of([1, 2, 6]).mean == pytest.approx(3, abs=1e-15)
    values = np.random.default_rng(0).lognormal(size=100_000)
    assert column_of(values).mean == pytest.approx(values.mean(), rel=1e-4)
    assert column_of([1, math.inf]).mean is None


@pytest.mark.parametrize("distinct", [2_500, 30_000, 400_000])
def test_whole_numbers_keep_an_estimate_of_their_distinct_values(distinct):
    assert column_of(np.tile(np.arange(distinct) * 7, 2)).distinct == pytest.approx(distinct, rel=0.1)
    assert column_of(np.arange(distinct) + 0.5).distinct is None


def divergence(aligned):
    """JS over 20 bins of equal reference mass."""
    before = aligned.reference.cumsum() - aligned.reference
    bins = before * 20 // aligned.reference.sum()
    return (
        jensenshannon(np.bincount(bins, aligned.reference), np.bincount(bins, aligned.current), base=2) ** 2
    )


def true_divergence(reference, current):
    edges = np.quantile(reference, np.arange(1, 20) / 20)
    counts = (np.bincount(edges.searchsorted(side), minlength=20) for side in (reference, current))
    return jensenshannon(*counts, base=2) ** 2


def coordinates(rng, rows, shift, centre=40.75):
    core = rng.normal(centre + 0.03 * shift, 0.03, rows)
    return np.where(rng.random(rows) < 0.01, rng.uniform(-180, 180, rows), core)


HARD_SHAPES = {
    "latitudes": coordinates,
    "longitudes": lambda rng, rows, shift: coordinates(rng, rows, shift, -73.98),
    "mostly zeros": lambda rng, rows, shift: coordinates(rng, rows, 2 * shift) * (rng.random(rows) < 0.4),
    "near one": lambda rng, rows, shift: np.where(
        rng.random(rows) < 0.1,
        10 ** rng.uniform(-30, 0, rows),
        1 / (1 + np.exp(-rng.normal(14 + shift, 1, rows))),
    ),
}


@pytest.mark.parametrize("window", [1_500, 300_000])
@pytest.mark.parametrize("shape", HARD_SHAPES)
def test_a_crowded_core_is_still_resolved(shape, window):
    rng = np.random.default_rng(1)
    make = HARD_SHAPES[shape]
    reference, same, moved = make(rng, 1_000_000, 0), make(rng, window, 0), make(rng, window, 0.4)
    quiet, drifted = (align_numbers(column_of(reference), column_of(side)) for side in (same, moved))
    assert divergence(quiet) < 8 / window + 1e-4
    assert divergence(drifted) == pytest.approx(true_divergence(reference, moved), rel=0.25)
    assert drifted.reference[~drifted.single].max() < 0.1 * len(reference)


@pytest.mark.parametrize("values", [[-999], [9.99], [1.0, 2.0], [2.0, 4.0], [0.0]])
def test_a_repeated_value_among_many_stays_whole_and_is_known_to_be_single(values):
    data = np.random.default_rng(0).uniform(0, 100, 90_000)
    for offset, value in enumerate(values):
        data[offset::3] = value
    aligned = align_numbers(column_of(data), column_of(data))
    for value in values:
        (cell,) = np.flatnonzero((aligned.lows <= value) & (value <= aligned.highs))
        assert aligned.single[cell]
        assert aligned.reference[cell] == pytest.approx(30_000, rel=0.01)


def test_a_core_too_narrow_for_the_ring_is_not_taken_for_one_value():
    rng = np.random.default_rng(0)
    column = column_of(np.append(rng.normal(40.7507, 1e-6, 100_000), rng.uniform(-90, 90, 10_000)))
    aligned = align_numbers(column, column)
    assert not aligned.single[aligned.reference.argmax()]


@pytest.mark.parametrize("first", SHAPES)
def test_aligned_cells_ascend_and_lose_no_value(first):
    rng = np.random.default_rng(0)
    reference = column_of(SHAPES[first](rng, 10_000))
    for shape in SHAPES.values():
        current = column_of(shape(rng, 5_000))
        aligned = align_numbers(reference, current)
        assert (aligned.reference.sum(), aligned.current.sum()) == (
            reference.counts.sum(),
            current.counts.sum(),
        )
        assert min(aligned.reference.min(), aligned.current.min()) >= 0
        assert (aligned.lows <= aligned.highs).all()
        assert (aligned.highs[:-1] <= aligned.lows[1:]).all()


@pytest.mark.parametrize("shape", ["few", "normal", "probabilities", "narrow", "sentinel"])
def test_float32_and_float64_of_the_same_values_align(shape):
    values = SHAPES[shape](np.random.default_rng(0), 20_000)
    with np.errstate(over="ignore"):
        aligned = align_numbers(column_of(values), column_of(values.astype(np.float32)))
    assert np.abs(aligned.reference.cumsum() - aligned.current.cumsum()).max() < 100
    assert divergence(aligned) < 1e-4
