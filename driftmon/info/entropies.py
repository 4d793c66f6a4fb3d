"""How much one distribution, or one table of two variables, leaves uncertain."""

from collections.abc import Hashable, Iterable, Mapping
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from driftmon.errors import InputError
from driftmon.info.arrays import (
    Figure,
    as_figure,
    as_gaps,
    as_probabilities,
    as_shares,
    as_table,
    in_base,
    weighted_log,
)

_Category = TypeVar("_Category", bound=Hashable)


def self_information(probability: ArrayLike, base: float = 2) -> Figure:
    """How surprising an event of this probability is. Infinite for an impossible one."""
    with np.errstate(divide="ignore"):
        return in_base(-np.log2(as_probabilities(probability, "probability")), base)


def entropy(counts: ArrayLike, base: float = 2) -> Figure:
    """The mean self-information of a value."""
    shares = as_shares(counts, "counts")
    return in_base(-weighted_log(shares, shares).sum(axis=-1), base)


def normalised_entropy(counts: ArrayLike) -> Figure:
    """Entropy as a share of the most that this many bins allow: 0 for a constant, 1 for equal shares."""
    shares = as_shares(counts, "counts")
    return as_figure(np.minimum(entropy(shares) / np.log2(max(shares.shape[-1], 2)), 1))


def differential_entropy(counts: ArrayLike, edges: ArrayLike, base: float = 2) -> Figure:
    """The entropy of a density, from a histogram such as `numpy.histogram` returns. It can be negative."""
    shares = as_shares(counts, "counts")
    widths = as_gaps(edges, shares.shape[-1] + 1, "edges")
    return in_base((weighted_log(shares, widths) - weighted_log(shares, shares)).sum(axis=-1), base)


def joint_entropy(table: ArrayLike, base: float = 2) -> Figure:
    """H(X, Y), where the table's rows are values of X and its columns values of Y."""
    shares = as_table(table)
    return entropy(shares.reshape(*shares.shape[:-2], -1), base)


def conditional_entropy(table: ArrayLike, base: float = 2) -> Figure:
    """H(Y | X): what is still uncertain about the column once the row is known."""
    shares = as_table(table)
    return as_figure(np.maximum(joint_entropy(shares, base) - entropy(shares.sum(axis=-1), base), 0))


def mutual_information(table: ArrayLike, base: float = 2) -> Figure:
    """I(X; Y): what knowing either variable tells about the other."""
    shares = as_table(table)
    return as_figure(np.maximum(entropy(shares.sum(axis=-2), base) - conditional_entropy(shares, base), 0))


def information_gain(branches: ArrayLike, base: float = 2) -> Figure:
    """How far a split lowers the entropy of the classes. Each row holds one branch's count of each class."""
    return mutual_information(branches, base)


def maximum_entropy(
    declared: Mapping[_Category, float], categories: Iterable[_Category]
) -> dict[_Category, float]:
    """The declared shares, with what they leave spread evenly over the other categories."""
    left = 1 - float(as_probabilities(list(declared.values()), "declared shares").sum())
    unlisted = [category for category in dict.fromkeys(categories) if category not in declared]
    if left < -1e-9:
        raise InputError(f"the declared shares add up to {1 - left:g}, which is more than 1")
    if left > 1e-9 and not unlisted:
        raise InputError(f"the declared shares add up to {1 - left:g}, and no category is left for the rest")
    return {**declared, **{category: max(left, 0) / len(unlisted) for category in unlisted}}
