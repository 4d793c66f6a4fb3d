"""Distances between two distributions that other drift tools report."""

import math

import numpy as np
from numpy.typing import ArrayLike

from driftmon.info.arrays import Figure, as_figure, as_share_pair
from driftmon.info.divergences import kl_divergence


def psi(p: ArrayLike, q: ArrayLike, base: float = math.e) -> Figure:
    """The population stability index: KL both ways. In nats, on which the customary 0.1 and 0.25 rest."""
    return kl_divergence(p, q, base) + kl_divergence(q, p, base)


def hellinger(p: ArrayLike, q: ArrayLike) -> Figure:
    """The Hellinger distance, 0 to 1."""
    first, second = as_share_pair(p, q)
    return as_figure(np.minimum(np.linalg.norm(np.sqrt(first) - np.sqrt(second), axis=-1) / math.sqrt(2), 1))


def total_variation(p: ArrayLike, q: ArrayLike) -> Figure:
    """The share of the mass that would have to change bins to turn one into the other."""
    first, second = as_share_pair(p, q)
    return as_figure(np.minimum(np.abs(first - second).sum(axis=-1) / 2, 1))
