"""Bins for categories: one a value, against the reference's counts or against declared shares."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from driftmon import info
from driftmon.drift import words
from driftmon.drift.bins import NOTABLE, Bins
from driftmon.drift.chance import Scored, score_counts
from driftmon.drift.settings import SHARE_ROUNDING
from driftmon.errors import InputError
from driftmon.histograms.align import AlignedCategories, align_categories
from driftmon.histograms.histogram import CategoryHistogram, Floats, Histogram, Integers, NumberHistogram

_NEARLY_UNIQUE = 0.9
_ESTIMATE_ERROR = 0.1
"""Above what the distinct count of a hashed column is off by."""
_EXACT = 1e4
"""Declared shares count as a reference this many times the window's size, whose own noise is negligible."""


@dataclass
class ValueBins(Bins):
    def order(self) -> Integers:
        occupied = super().order()
        shares = self.reference / self.reference.sum() + self.current / self.current.sum()
        return occupied[np.argsort(-shares[occupied], kind="stable")]

    @property
    def unseen_ratio(self) -> float | None:
        present = self.current[:-1]
        return float(present[self.reference[:-1] == 0].sum() / present.sum()) if present.any() else None

    def changes(self) -> list[str]:
        # Ranked by the gap in counts as well, so that the noise of rare values does not lead.
        gaps = np.abs(self.current / self.current.sum() - self.reference / self.reference.sum())
        ranked = np.argsort(-(self.js_terms * np.sqrt(gaps))[:-1], kind="stable")
        clauses = self._newcomers(ranked)
        for index, name in self.first_named(ranked, 2):
            if not clauses or self.is_notable(index):
                clauses.append(self._change(words.quoted(name), *self.shares(index)))
        return clauses or ["the mix of values changed, with no frequent value behind it"]

    def _newcomers(self, ranked: Integers) -> list[str]:
        """Where many new values matter together, beyond those that a reference of its size always misses."""
        new = ranked[(self.reference[ranked] == 0) & (self.current[ranked] > 0)]
        unseen, usual = self.unseen_ratio or 0, (self.reference[:-1] == 1).sum() / self.reference.sum()
        if len(new) < 3 or unseen < 2 * usual or unseen / 2 < NOTABLE * self.js_terms.sum():
            return []
        examples = "".join(f", such as {words.quoted(name)}" for _, name in self.first_named(new, 1))
        return [f"{words.percent(unseen)} of values are not in the reference{examples}"]

    def _change(self, name: str, before: float, after: float) -> str:
        if not before:
            return f"the new value {name} makes up {words.percent(after)} of rows"
        if not after:
            return f"{name}, which was {words.percent(before)} of rows, is gone"
        return words.share_moved(name, before, after)


@dataclass
class CategoryBins(ValueBins):
    values: AlignedCategories

    def _label(self, index: int) -> str | None:
        return self.values.name(index)

    @property
    def unseen_ratio(self) -> float | None:
        """Unknown once values share buckets."""
        return None if self.values.hashed else super().unseen_ratio


@dataclass
class DeclaredBins(ValueBins):
    """The reference is the count that each declared share would give in the window."""

    def score(self, rate: float) -> Scored:
        return score_counts(np.round(self.reference * _EXACT), self.current, rate, self.dependence)

    def _as_counts(self, reference: Floats) -> Sequence[float]:
        return [int(count) if count.is_integer() else count for count in reference.tolist()]

    def _change(self, name: str, before: float, after: float) -> str:
        return f"{name} makes up {words.percent(after)} of rows, against an expected {words.percent(before)}"


class IdBins(Bins):
    def changes(self) -> list[str]:
        return [f"values were nearly unique, and now at least {words.percent(self.shares(1)[1])} are repeats"]


def fold_categories(reference: CategoryHistogram, current: CategoryHistogram) -> Bins:
    if is_nearly_unique(reference) and (bins := _fold_ids(reference, current)):
        return bins
    values = align_categories(reference, current)
    return CategoryBins(
        with_missing(values.reference, reference.missing),
        with_missing(values.current, current.missing),
        values,
    )


def with_missing(counts: Integers, missing: float) -> Floats:
    bins = np.empty(len(counts) + 1)
    bins[:-1], bins[-1] = counts, missing
    return bins


def is_nearly_unique(histogram: Histogram) -> bool:
    present = histogram.total - histogram.missing
    return present >= 10 and (histogram.distinct or 0) >= _NEARLY_UNIQUE * present


def _fold_ids(reference: CategoryHistogram, current: CategoryHistogram) -> Bins | None:
    """Counts the repeats that the reference cannot explain. None if they may be categories."""
    known, present = reference.total - reference.missing, current.total - current.missing
    repeats = max(0.0, known - reference.distinct) + _ESTIMATE_ERROR * known * reference.hashed
    # The share of repeats grows with the sample, but no faster than it.
    usual = (repeats + 4 * math.sqrt(repeats) + 4) / known * max(1, present / known)
    if usual > 0.5 and not is_nearly_unique(current):
        return None
    extra = max(0, round(present * (1 - usual - _ESTIMATE_ERROR * current.hashed) - current.distinct))
    counts = np.array([[known, 0, reference.missing], [present - extra, extra, current.missing]], np.float64)
    return IdBins(counts[0], counts[1], names=("(distinct)", "(repeated)"))


def fold_declared(declared: Mapping[str, float], reference: Histogram | None, current: Histogram) -> Bins:
    """Values seen on either side and not declared share what the declared ones leave."""
    counts = _counts_by_name(current, declared)
    seen = [*(_counts_by_name(reference, declared) if reference else ()), *counts]
    total = sum(declared.values())
    if total > 1 - SHARE_ROUNDING and (total > 1 or all(name in declared for name in seen)):
        declared = {name: share / total for name, share in declared.items()}
    elif all(name in declared for name in seen):
        seen.append(words.OTHER)
    shares = info.maximum_entropy(declared, seen)
    missing = _expected_missing(reference, current)
    return DeclaredBins(
        np.append(np.array(list(shares.values())) * (current.total - missing), missing),
        with_missing(np.array([counts[name] for name in shares]), current.missing),
        names=tuple(shares),
    )


def _expected_missing(reference: Histogram | None, current: Histogram) -> float:
    """No share is declared for missing values, so only a clear departure from the reference's counts."""
    if reference is None:
        return current.missing
    pooled = (reference.missing + current.missing) / (reference.total + current.total)
    margin = 4 * math.sqrt(pooled * (1 - pooled) * (1 / reference.total + 1 / current.total))
    usual = reference.missing / reference.total
    return min(max(current.missing, (usual - margin) * current.total), (usual + margin) * current.total)


def _counts_by_name(histogram: Histogram, declared: Mapping[str, float]) -> Counter[str]:
    """Once values share buckets, a declared value gets its bucket's count and the rest count as one."""
    if isinstance(histogram, NumberHistogram):
        names = _name_numbers(histogram, declared)
    else:
        # A configuration may spell a boolean True, which the data never does.
        flags = {name.lower(): name for name in declared if name.lower() in ("true", "false")}
        names = [histogram.names.get(key, words.OTHER) for key in histogram.keys.tolist()]
        names = [name if name in declared else flags.get(name, name) for name in names]
    counts: Counter[str] = Counter()
    for name, count in zip(names, histogram.counts.tolist(), strict=True):
        counts[words.OTHER if histogram.shift and name not in declared else name] += count
    return counts


def _name_numbers(histogram: NumberHistogram, declared: Mapping[str, float]) -> list[str]:
    lows, highs = histogram.bounds
    names = [words.roundest(low, low) for low in lows.tolist()]
    for name in declared:
        try:
            value = float(np.float32(name) if histogram.float32 else name)
        except ValueError:
            raise InputError(f"it holds numbers, but expect lists {words.quoted(name)}") from None
        for bucket in np.flatnonzero((lows <= value) & (value <= highs)):
            names[bucket] = name
    return names
