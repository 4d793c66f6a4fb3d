"""Turns what callers pass into checked arrays."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from driftmon.errors import InputError

Floats = NDArray[np.float64]
Figure = Any
"""A float for one distribution; an array of them for a stack of distributions."""


def as_floats(values: ArrayLike, name: str) -> Floats:
    try:
        return np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be a rectangular array of numbers") from None


def as_probabilities(values: ArrayLike, name: str) -> Floats:
    probabilities = as_floats(values, name)
    if not ((probabilities >= 0) & (probabilities <= 1)).all():
        raise InputError(f"{name} must lie between 0 and 1")
    return probabilities


def as_shares(counts: ArrayLike, name: str) -> Floats:
    """Counts scaled so that the last axis adds up to 1."""
    weights = as_floats(counts, name)
    if weights.ndim == 0 or weights.shape[-1] == 0:
        raise InputError(f"{name} must hold a count or share for each of at least one bin")
    totals = weights.sum(axis=-1, keepdims=True)
    # NaN fails both comparisons.
    if not (weights.min(initial=0) >= 0 and totals.max(initial=0) < math.inf):
        raise InputError(f"{name} must be finite and not negative")
    if np.count_nonzero(totals) < totals.size:
        raise InputError(f"{name} must not be all zero")
    shares: Floats = weights / totals
    return shares


def as_share_pair(p: ArrayLike, q: ArrayLike) -> tuple[Floats, Floats]:
    first, second = as_shares(p, "p"), as_shares(q, "q")
    sizes = zip(reversed(first.shape), reversed(second.shape), strict=False)
    if first.shape[-1] != second.shape[-1] or any(a != b and 1 not in (a, b) for a, b in sizes):
        raise InputError(
            f"p and q must cover the same bins, but have shapes {first.shape} and {second.shape}"
        )
    return first, second


def as_table(table: ArrayLike) -> Floats:
    """Counts scaled so that the last two axes add up to 1."""
    counts = as_floats(table, "table")
    if counts.ndim < 2:
        raise InputError("table must have a row for each value of X and a column for each value of Y")
    cells = counts.reshape(*counts.shape[:-2], counts.shape[-2] * counts.shape[-1])
    return as_shares(cells, "table").reshape(counts.shape)


def as_gaps(points: ArrayLike, length: int, name: str) -> Floats:
    """The distances between neighbouring points."""
    positions = as_floats(points, name)
    if positions.shape[-1:] != (length,):
        raise InputError(f"{name} must hold {length} numbers, but has shape {positions.shape}")
    if not np.isfinite(positions).all() or not ((gaps := positions[..., 1:] - positions[..., :-1]) > 0).all():
        raise InputError(f"{name} must be finite and rising")
    return gaps


def in_base(bits: Any, base: float) -> Figure:
    if not 1 < base < math.inf:
        raise InputError(f"base must be a number above 1, not {base}")
    return as_figure(bits / math.log2(base))


def as_figure(values: Any) -> Figure:
    # Adding zero turns -0.0 into 0.0.
    return float(values) + 0.0 if isinstance(values, float) else values + 0.0


def weighted_log(weights: Floats, shares: Floats) -> Floats:
    """weights * log2(shares), where no weight gives 0 even if there is no share."""
    with np.errstate(divide="ignore"):
        terms: Floats = weights * np.log2(np.where(weights > 0, shares, 1))
    return terms
