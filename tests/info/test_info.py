import math

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from scipy.spatial import distance
from sklearn import metrics

from driftmon import info
from driftmon.errors import InputError


def test_worked_values():
    halving = [1 / 2, 1 / 4, 1 / 8, 1 / 8]
    assert info.entropy(halving) == 1.75
    assert info.cross_entropy(halving, [1, 1, 1, 1]) == 2
    p, q = [1 / 2, 1 / 4, 1 / 4], [1 / 4, 1 / 4, 1 / 2]
    assert (info.entropy(p), info.cross_entropy(p, q), info.kl_divergence(p, q)) == (1.5, 1.75, 0.25)
    assert info.entropy([1, 10, 100, 1000], base=math.e) == approx(0.36018217, abs=1e-8)
    assert info.self_information(0.125) == 3


@pytest.mark.parametrize("base", [2, math.e, 10])
def test_stacks_of_distributions_agree_with_scipy(base):
    rng = np.random.default_rng(0)
    p, q = rng.integers(0, 9, (50, 12)), rng.integers(1, 9, 12)
    assert info.entropy(p, base) == approx(stats.entropy(p, base=base, axis=1))
    assert info.kl_divergence(p, q, base) == approx([stats.entropy(row, q, base=base) for row in p])
    assert info.js_divergence(p, q, base) == approx([distance.jensenshannon(row, q, base) ** 2 for row in p])
    assert info.cross_entropy(p, q, base) == approx(info.entropy(p, base) + info.kl_divergence(p, q, base))
    assert info.kl_terms(p, q, base).sum(axis=1) == approx(info.kl_divergence(p, q, base))


def test_stacks_of_tables_agree_with_scikit_learn():
    tables = np.random.default_rng(1).integers(0, 6, (20, 4, 7))
    expected = [metrics.mutual_info_score(None, None, contingency=table) for table in tables]
    assert info.mutual_information(tables, math.e) == approx(expected)
    assert info.information_gain(tables, math.e) == approx(expected)
    assert info.joint_entropy(tables) == approx([stats.entropy(table.ravel(), base=2) for table in tables])
    by_row = [np.average(stats.entropy(table, base=2, axis=1), weights=table.sum(axis=1)) for table in tables]
    assert info.conditional_entropy(tables) == approx(by_row)


def test_distances_agree_with_their_definitions():
    rng = np.random.default_rng(2)
    p, q = rng.integers(1, 30, (2, 9))
    a, b = p / p.sum(), q / q.sum()
    assert info.psi(p, q) == approx(((a - b) * np.log(a / b)).sum())
    assert info.hellinger(p, q) == approx(math.sqrt(1 - np.sqrt(a * b).sum()))
    assert info.total_variation(p, q) == approx(1 - np.minimum(a, b).sum())


def test_a_difference_in_the_last_digit_is_never_negative():
    p = np.random.default_rng(3).dirichlet(np.ones(7), 500)
    q = p.copy()
    q[:, 0] = np.nextafter(q[:, 0], 1)
    for measure in (info.js_divergence, info.kl_divergence):
        assert ((measure(p, q) >= 0) & (measure(p, q) < 1e-14)).all()


def test_empty_bins():
    assert info.js_divergence([5, 0, 0], [0, 7, 0]) == 1
    assert info.kl_divergence([1, 0], [1, 1]) == 1
    assert info.kl_divergence([1, 1], [1, 0]) == info.cross_entropy([1, 1], [1, 0]) == math.inf
    assert info.self_information(0) == math.inf
    assert str(info.entropy([4, 0])) == "0.0"
    assert info.normalised_entropy([4]) == 0
    assert info.normalised_entropy([3, 3, 3]) == approx(1)


@pytest.mark.parametrize("shape", [stats.norm(3, 2), stats.uniform(0, 0.25), stats.expon(0, 40)])
def test_differential_entropy_meets_the_closed_form(shape):
    histogram = np.histogram(shape.rvs(1_000_000, random_state=4), 500)
    assert info.differential_entropy(*histogram) == approx(shape.entropy() / math.log(2), abs=0.02)


def test_log_loss_agrees_with_scikit_learn():
    rng = np.random.default_rng(5)
    labels, predictions = rng.integers(0, 3, 200), rng.dirichlet(np.ones(3), 200)
    assert info.log_loss(labels, predictions, math.e) == approx(metrics.log_loss(labels, predictions))
    binary = [True, False, True], [0.0, 0.2, 1.0]
    assert info.log_loss(*binary, math.e) == approx(metrics.log_loss(*binary))


def test_maximum_entropy_spreads_what_is_left():
    shares = info.maximum_entropy({"a": 0.02}, "abcdefgh")
    assert shares == approx({"a": 0.02} | dict.fromkeys("bcdefgh", 0.14))


def test_huffman_length():
    halving = [1 / 2, 1 / 4, 1 / 8, 1 / 8]
    assert info.huffman_length(halving, halving) == 1.75
    assert info.huffman_length(halving[::-1], halving) == 2.625
    assert info.huffman_length([1, 1, 1], [1, 1, 0]) == math.inf
    p = np.random.default_rng(6).dirichlet(np.ones(30), 40)
    excess = info.huffman_length(p, p) - info.entropy(p)
    assert ((excess >= 0) & (excess < 1)).all()


@pytest.mark.parametrize(
    ("measure", "arguments", "message"),
    [
        (info.entropy, ([],), "at least one bin"),
        (info.entropy, (3,), "at least one bin"),
        (info.entropy, ([0, 0],), "all zero"),
        (info.entropy, ([2, -1],), "not negative"),
        (info.entropy, ([1, math.nan],), "finite"),
        (info.entropy, (["a"],), "array of numbers"),
        (info.entropy, ([1, 1], 1), "base"),
        (info.self_information, (1.5,), "between 0 and 1"),
        (info.kl_divergence, ([1, 2], [1]), "same bins"),
        (info.js_divergence, (np.ones((2, 4)), np.ones((3, 4))), "same bins"),
        (info.mutual_information, ([1, 2],), "a row for each"),
        (info.differential_entropy, ([1, 2], [0, 1]), "3 numbers"),
        (info.differential_entropy, ([1, 2], [2, 1, 0]), "rising"),
        (info.log_loss, ([0, 2], [0.5, 0.5]), "from 0 to 1"),
        (info.log_loss, ([0], [0.5, 0.5]), "one prediction for each"),
        (info.log_loss, ([0], [[0.5, 0.1]]), "add up to 1"),
        (info.maximum_entropy, ({"a": 0.7, "b": 0.7}, "abc"), "more than 1"),
        (info.maximum_entropy, ({"a": 0.7}, "a"), "no category is left"),
    ],
)
def test_bad_input_names_its_cause(measure, arguments, message):
    with pytest.raises(InputError, match=message):
        measure(*arguments)
