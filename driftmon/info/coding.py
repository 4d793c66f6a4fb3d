"""Cross entropy at work: the cost of a classifier's predictions and of a code's words."""

import heapq

import numpy as np
from numpy.typing import ArrayLike

from driftmon.errors import InputError
from driftmon.info.arrays import Figure, Floats, as_figure, as_floats, as_probabilities, as_share_pair
from driftmon.info.entropies import self_information

_LEAST_PROBABILITY = float(np.finfo(np.float64).eps)
"""Keeps the loss of a certain, wrong prediction finite, at 52 bits."""


def log_loss(labels: ArrayLike, predictions: ArrayLike, base: float = 2) -> float:
    """The mean self-information of the true labels under the predictions.

    Labels are class numbers from 0. A prediction is the probability of class 1, or a row of every class's.
    """
    classes, probabilities = as_floats(labels, "labels"), as_probabilities(predictions, "predictions")
    if probabilities.ndim == 1:
        probabilities = np.column_stack([1 - probabilities, probabilities])
    if probabilities.ndim != 2 or classes.shape != probabilities.shape[:1] or not classes.size:
        raise InputError("there must be at least one label, and one prediction for each")
    if not np.isin(classes, np.arange(probabilities.shape[1])).all():
        raise InputError(f"labels must be whole numbers from 0 to {probabilities.shape[1] - 1}")
    if not np.allclose(probabilities.sum(axis=1), 1, atol=0.01):
        raise InputError("each row of predictions must add up to 1")
    given = probabilities[np.arange(classes.size), classes.astype(np.intp)]
    return float(self_information(np.maximum(given, _LEAST_PROBABILITY), base).mean())


def huffman_length(p: ArrayLike, q: ArrayLike) -> Figure:
    """The mean length in bits of values from p under a Huffman code built for q.

    Infinite if p holds a value for which q, and so the code, has no word.
    """
    used, built_for = as_share_pair(p, q)
    lengths = np.apply_along_axis(_word_lengths, -1, built_for)
    return as_figure((used * np.where(used > 0, lengths, 0)).sum(axis=-1))


def _word_lengths(shares: Floats) -> Floats:
    lengths = np.where(shares > 0, 0.0, np.inf)
    trees = [(share, [symbol]) for symbol, share in enumerate(shares.tolist()) if share]
    heapq.heapify(trees)
    while len(trees) > 1:
        (left_share, left), (right_share, right) = heapq.heappop(trees), heapq.heappop(trees)
        lengths[left + right] += 1
        heapq.heappush(trees, (left_share + right_share, left + right))
    return lengths
