"""The pairs of columns that say most about each other."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from driftmon import info
from driftmon.cli.starter.sample import Column

_LEVELS = 12
_MOST_COLUMNS = 100
_MOST_ROWS = 20_000
_MOST_PAIRS = 3
_LEAST_SHARE = 0.1


class Pair(NamedTuple):
    share: float
    """Mutual information, as a share of the smaller entropy of the two."""
    bits: float
    columns: tuple[str, str]


def dependent_pairs(columns: list[Column]) -> list[Pair]:
    """The most dependent first, with no column in two of them."""
    levels = {column.name: _levels(column) for column in columns[:_MOST_COLUMNS] if column.distinct > 1}
    pairs = [_measure(names, *map(levels.__getitem__, names)) for names in combinations(levels, 2)]
    chosen: list[Pair] = []
    for pair in sorted(pairs, key=lambda pair: -pair.share * pair.bits):
        if pair.share >= _LEAST_SHARE and not any(set(pair.columns) & set(other.columns) for other in chosen):
            chosen.append(pair)
    return chosen[:_MOST_PAIRS]


def _levels(column: Column) -> np.ndarray:
    """Each row's bin, or -1 where the value is missing: being missing together is no relation of values."""
    step = len(column.values) // _MOST_ROWS + 1
    if column.is_number and column.distinct > _LEVELS:
        edges = np.quantile(column.numbers, np.linspace(0, 1, _LEVELS + 1)[1:-1], method="lower")
        values = column.values.to_numpy(zero_copy_only=False)[::step]
        return np.where(np.isnan(values), -1, np.searchsorted(edges, values))
    codes = column.values.dictionary_encode().indices.fill_null(-1).to_numpy()[::step]
    ranks = np.argsort(np.argsort(-np.bincount(codes + 1, minlength=2)[1:], kind="stable"))
    return np.where(codes < 0, -1, np.minimum(ranks[codes], _LEVELS - 1))


def _measure(names: tuple[str, str], first: np.ndarray, second: np.ndarray) -> Pair:
    both = (first >= 0) & (second >= 0)
    rows = np.count_nonzero(both)
    if 2 * rows < len(both):
        return Pair(0, 0, names)
    table = np.bincount(first[both] * _LEVELS + second[both], minlength=_LEVELS**2).reshape(_LEVELS, _LEVELS)
    margins = table.sum(axis=0), table.sum(axis=1)
    # Twice what independent columns show by chance, so that a small sample suggests nothing.
    chance = np.prod([np.count_nonzero(margin) - 1 for margin in margins]) / (rows * np.log(2))
    bits = float(info.mutual_information(table) - chance)
    return Pair(bits / max(min(float(info.entropy(margin)) for margin in margins), 0.1), bits, names)
