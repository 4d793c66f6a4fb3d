"""Pairs, segments and the model's loss."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from sklearn.metrics import log_loss

from driftmon.histograms.align import align_joints
from driftmon.histograms.profile import Profile, align_segments
from tests.histograms.samples import EVERYTHING, orders, profile_of

PAIR = {"pairs": [["a", "b"]]}


def joint_of(a, b):
    return profile_of({"a": a, "b": b}, PAIR).pairs["a", "b"]


def test_a_pair_counts_the_rows_that_have_both_values():
    rng = np.random.default_rng(0)
    a, b = (rng.choice(np.array(values), 5_000).tolist() for values in ([None, -1, 0.6, 9], [None, "x", "y"]))
    profile = profile_of({"a": a, "b": b}, PAIR)
    joint, expected = profile.pairs["a", "b"], Counter(zip(a, b, strict=True))
    names = [profile.columns["b"].names[key] for key in joint.second.keys]
    assert joint.table.tolist() == [[expected[number, name] for name in names] for number in (-1, 0.6, 9)]


def test_a_continuous_pair_keeps_its_order_within_its_budget():
    values = np.random.default_rng(0).normal(size=50_000)
    rows, columns = joint_of(values, -3 * values).table.nonzero()
    assert 64 < rows.max() < 256
    assert np.corrcoef(rows, columns)[0, 1] < -0.9


def test_pairs_align_on_the_union_of_their_values():
    reference, current = align_joints(joint_of([1, 2], [0.1, 0.2]), joint_of([2, 3], np.float32([0.2, 0.2])))
    assert (reference.tolist(), current.tolist()) == ([[1, 0], [0, 1], [0, 0]], [[0, 0], [0, 1], [0, 1]])
    assert align_joints(joint_of([1], [1]), joint_of([1], ["a"])) is None


def test_pairs_align_at_the_coarser_shift():
    values = np.random.default_rng(0).normal(size=9_000)
    names = values.astype(str)
    whole, part = align_joints(joint_of(values, names), joint_of(values[:100], names[:100]))
    assert part.sum() == 100
    assert (part <= whole).all()


def test_a_segment_is_the_profile_of_its_rows():
    table = orders(12_000)
    segments = profile_of(table, EVERYTHING).segments["country"]
    country = table["country"].cast(pa.string())
    masks = {"DE": pc.equal(country, "DE"), "(empty)": pc.equal(country, ""), "(missing)": country.is_null()}
    assert set(segments) == {*masks, "FR", "JP"}
    for name, mask in masks.items():
        expected = profile_of(table.filter(mask), EVERYTHING)
        assert segments[name].columns == expected.columns
        assert segments[name].model == expected.model


def test_past_the_cap_segments_are_pooled_and_still_cover_every_row():
    few, many = (profile_of({"by": range(size)}, {"segments": ["by"]}) for size in (256, 257))
    assert len(few.segments["by"]) == 256
    aligned = align_segments(few, many, "by").values()
    assert len(aligned) <= 64
    assert sum(current.rows for _, current in aligned) == 257
    assert sum(reference != current for reference, current in aligned) == 1


def test_a_segment_that_one_side_lacks_meets_an_empty_profile():
    first, second = (profile_of({"by": [name]}, {"segments": ["by"]}) for name in "ab")
    assert align_segments(first, second, "by")["b"][0] == Profile()


@pytest.mark.parametrize(
    ("spell", "positive"),
    [
        ([0, 1], None),
        ([0.0, 1.0], None),
        ([False, True], None),
        (["No", "Yes"], None),
        (["ok", "fraud"], "fraud"),
    ],
)
def test_binary_loss_agrees_with_scikit_learn(spell, positive):
    rng = np.random.default_rng(0)
    predictions = np.append(rng.beta(0.3, 0.3, 5_000), [0, 1])
    truth = np.append(rng.random(5_000) < predictions[:-2], [1, 0])
    data = {"p": predictions, "y": [spell[each] for each in truth]}
    loss = profile_of(data, {"model": {"prediction": "p", "label": "y", "positive": positive}}).model
    each = -np.log2(np.where(truth, predictions, 1 - predictions).clip(2.0**-52))
    assert loss.loss_sum / loss.labelled == pytest.approx(log_loss(truth, predictions) / np.log(2), abs=1e-8)
    assert loss.loss_squares == pytest.approx((each**2).sum(), abs=1e-4)
    assert list(loss.loss_counts) == np.bincount((each * 8).astype(int)).tolist()
    assert loss.labels == {"positive": truth.sum(), "negative": (1 - truth).sum()}


def test_multi_class_loss_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    predictions, truth = rng.dirichlet([1, 1, 1], 2_000), rng.integers(0, 3, 2_000)
    data = {"y": truth, **{f"p{index}": predictions[:, index] for index in range(3)}}
    loss = profile_of(data, {"model": {"prediction": {2: "p2", 0: "p0", 1: "p1"}, "label": "y"}}).model
    assert loss.loss_sum / 2_000 == pytest.approx(log_loss(truth, predictions) / np.log(2), abs=1e-8)


def test_rows_without_a_label_or_a_probability_are_counted_apart():
    data = {"p": [0.5, 0.5, None, 1.5, 0.5], "y": [1, None, 1, 1, 2], "x": ["a"] * 5}
    counting = {"model": {"prediction": "p", "label": "y"}}
    profile = profile_of(data, counting) + profile_of({"x": ["a"]}, counting)
    loss = profile.model
    assert (loss.rows, loss.labelled, loss.unusable, loss.loss_sum) == (6, 1, 3, 1.0)
    assert sorted(profile.label_joints["x"].table[0]) == [1, 3]
