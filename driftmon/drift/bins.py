"""Two sides of a column folded into the same bins, and the measures that all kinds of column share."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from driftmon.drift import words
from driftmon.drift.chance import Scored, is_any_telling, score_counts
from driftmon.drift.measures import Measures, measure_all
from driftmon.drift.report import BinDict, SurpriseDict, TermDict
from driftmon.histograms.histogram import Floats, Integers
from driftmon.histograms.kernel import kernel

NOTABLE = 0.15
"""A sentence mentions the changes that make up at least this share of the JS."""
_MOST_SURPRISES = 5
_MENTION_RATE = 0.001


@dataclass
class Bins(ABC):
    """The last bin holds the missing values. Each kind of column adds what it can say about its bins."""

    reference: Floats
    current: Floats
    names: tuple[str, ...] = field(default=(), kw_only=True)
    dependence: float = field(default=1.0, kw_only=True)
    """How many counts may move as one."""
    blurred: bool = field(default=False, kw_only=True)

    def score(self, rate: float) -> Scored:
        return score_counts(self.reference, self.current, rate, self.dependence)

    def has_telling_bin(self, rate: float) -> bool:
        """Whether one bin proves a change by itself."""
        rows = self.reference.sum()
        share = rows / (rows + self.current.sum())
        return is_any_telling(self.reference, self.current, share, rate, float(self.dependence))

    def label(self, index: int) -> str | None:
        """None for a bin whose values are not known by name."""
        return words.MISSING if index == len(self.current) - 1 else self._label(index)

    def _label(self, index: int) -> str | None:
        return self.names[index]

    def order(self) -> Integers:
        """The occupied bins but the last, in the order in which they are listed."""
        return (self.reference + self.current)[:-1].nonzero()[0]

    @property
    def unseen_ratio(self) -> float | None:
        return None

    @property
    def out_of_range_ratio(self) -> float | None:
        return None

    def distances(self) -> tuple[float | None, float | None]:
        """Kolmogorov-Smirnov and Wasserstein."""
        return None, None

    def terms(self) -> tuple[list[TermDict], list[TermDict]]:
        """Rising and falling."""
        return [], []

    @cached_property
    def measures(self) -> Measures:
        return measure_all([(self.reference, self.current)])[0]

    @property
    def js_terms(self) -> Floats:
        return self.measures.js_terms

    @property
    def kl(self) -> float:
        return self.measures.kl

    @property
    def entropy_change(self) -> float:
        return abs(self.measures.entropy - self.measures.reference_entropy)

    def shares(self, index: int) -> tuple[float, float]:
        """A bin's share of the reference and of the window."""
        return self.reference[index] / self.reference.sum(), self.current[index] / self.current.sum()

    def listed(self, most: int) -> list[BinDict]:
        """At most about `most` bins; the rest, and those with no name, are added up as one."""
        named = {
            index: name for index in self.order()[:most].tolist() if (name := self._label(index)) is not None
        }
        lines = _pick_lines(self.measures.table, np.fromiter(named, np.int64))
        labels = *named.values(), words.OTHER, words.MISSING
        columns = self._as_counts(lines[0]), _as_integers(lines[1]), *lines[2:].tolist()
        return [
            {"label": label, "reference": reference, "current": current, "js": js, "kl": kl}
            for label, reference, current, js, kl in zip(labels, *columns, strict=True)
            if reference or current
        ]

    def _as_counts(self, reference: Floats) -> Sequence[float]:
        """The reference's counts as a report shows them."""
        return _as_integers(reference)

    def surprises(self) -> list[SurpriseDict]:
        """Bins that are new, or rare in the reference and much less so now, and then those that vanished."""
        bits = self.measures.surprises
        named: list[tuple[int, str]] = []
        for marked, direction in ((self.measures.grown, 1), (self.measures.vanished, -1)):
            indices = marked.nonzero()[0]
            if len(indices) > 1:
                indices = indices[np.lexsort((-self.current[indices], -bits[indices]))[::direction]]
            if len(indices):
                named += self.first_named(indices, _MOST_SURPRISES)
        return [self._surprise(index, label) for index, label in named]

    def _surprise(self, index: int, label: str) -> SurpriseDict:
        (reference,), current = self._as_counts(self.reference[index : index + 1]), int(self.current[index])
        return {
            "label": label,
            "change": "vanished" if not current else "rare" if reference else "new",
            "bits": self.measures.surprises.item(index),
            "reference": reference,
            "current": current,
        }

    def first_named(self, indices: Integers, most: int) -> list[tuple[int, str]]:
        named: list[tuple[int, str]] = []
        for index in indices.tolist():
            if len(named) == most:
                break
            if (label := self.label(index)) is not None:
                named.append((index, label))
        return named

    def summary(self) -> str:
        """One plain sentence on what changed."""
        if not self.js_terms.any():
            return "nothing changed"
        before, after = self.missing_shares()
        missing = (
            f"{words.percent(after)} of values are missing, against {words.percent(before)} in the reference"
        )
        if before == 1 or after == 1 or self._only_missing_changed():
            return missing
        clauses = [missing, *self.changes()] if self.is_notable(-1) else self.changes()
        return "; ".join(clauses[:2])

    def missing_shares(self) -> tuple[float, float]:
        return self.shares(-1)

    def _only_missing_changed(self) -> bool:
        if self.reference[-1] == self.current[-1] == 0:
            return False
        present = score_counts(self.reference[:-1], self.current[:-1], _MENTION_RATE, self.dependence)
        whole = self.score(_MENTION_RATE)
        # A change that may be chance must be a larger part of the whole to get a mention.
        least = NOTABLE if present.js > present.level else 0.5
        return present.js - present.noise < least * (whole.js - whole.noise)

    def is_notable(self, index: int) -> bool:
        return bool(self.js_terms[index] >= NOTABLE * self.js_terms.sum())

    @abstractmethod
    def changes(self) -> list[str]:
        """What changed among the values that are present, the most telling first."""


def measure_together(many: Iterable[Bins | None]) -> None:
    """Work out their `measures` in a few stacks of like size, which is many times faster than one by one."""
    stacks: dict[int, list[Bins]] = {}
    for bins in filter(None, many):
        stacks.setdefault(max(len(bins.current), 32).bit_length(), []).append(bins)
    for stack in stacks.values():
        found = measure_all([(bins.reference, bins.current) for bins in stack])
        for bins, measures in zip(stack, found, strict=True):
            bins.measures = measures


@kernel
def _pick_lines(table: Floats, indices: Integers) -> Floats:
    """Some rows of a table, the sum of the others but the last, and the last; turned into columns."""
    lines, is_picked = np.empty((table.shape[1], len(indices) + 2)), np.empty(len(table), np.bool_)
    for row in range(len(table)):
        is_picked[row] = False
    for column in range(table.shape[1]):
        rest = 0.0
        for line in range(len(indices)):
            lines[column, line], is_picked[indices[line]] = table[indices[line], column], True
        for row in range(len(table) - 1):
            rest += 0.0 if is_picked[row] else table[row, column]
        lines[column, -2], lines[column, -1] = rest, table[-1, column]
    return lines


def _as_integers(counts: Floats) -> list[int]:
    integers: list[int] = counts.astype(np.int64).tolist()
    return integers
