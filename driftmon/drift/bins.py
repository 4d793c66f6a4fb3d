"""Two sides of a column folded into the same bins, and the measures that all kinds of column share."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from driftmon import info
from driftmon.drift import words
from driftmon.drift.chance import Scored, is_any_telling, score_counts
from driftmon.drift.report import BinDict, SurpriseDict, TermDict
from driftmon.histograms.histogram import Floats, Integers
from driftmon.info.divergences import js_term

NOTABLE = 0.15
"""A sentence mentions the changes that make up at least this share of the JS."""
_MOST_SURPRISES = 5
_RARE = 0.01
_HARDLY_EVER = 50
CODES = 10
"""Up to this many distinct values are a set of codes rather than a range."""


@dataclass
class Bins:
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
        """Whether one bin proves a change by itself. Only kinds that can have thousands of bins need look."""
        return False

    def has_strangers(self, effect: float, rate: float) -> bool:
        """Whether enough rows to matter, and to rule out chance, are where the column has hardly ever been."""
        rows = float(self.reference.sum()), float(self.current.sum())
        missing_is_new = self.current[-1] / rows[1] > _HARDLY_EVER * self.reference[-1] / rows[0]
        before, after = (self.reference[-1], self.current[-1]) if missing_is_new else (0, 0)
        after += self.strange_values()
        if js_term(after / rows[1], before / rows[0]) <= effect:
            return False
        return is_any_telling([before], [after], rows, rate, self.dependence)

    def strange_values(self) -> float:
        """How many of the window's values are new to a column that had only a handful."""
        is_known = self.reference[:-1] > 0
        return float(self.current[:-1][~is_known].sum()) if np.count_nonzero(is_known) <= CODES else 0.0

    def label(self, index: int) -> str | None:
        """None for a bin whose values are not known by name."""
        return words.MISSING if index == len(self.current) - 1 else self._label(index)

    def _label(self, index: int) -> str | None:
        return self.names[index]

    def order(self) -> Integers:
        """The occupied bins but the last, in the order in which they are listed."""
        return np.flatnonzero(self.reference[:-1] + self.current[:-1])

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
    def smoothed_reference(self) -> Floats:
        return _smoothed(self.reference, self.current)

    @cached_property
    def js_terms(self) -> Floats:
        return np.asarray(info.js_terms(self.current, self.reference))

    @cached_property
    def kl_terms(self) -> Floats:
        return np.asarray(info.kl_terms(self.current, self.smoothed_reference))

    @cached_property
    def entropies(self) -> list[float]:
        """Of the reference and of the window."""
        return list(info.entropy([self.reference, self.current]).tolist())

    @property
    def kl(self) -> float:
        return max(0.0, float(self.kl_terms.sum()))

    @property
    def entropy_change(self) -> float:
        return abs(self.entropies[1] - self.entropies[0])

    @property
    def psi(self) -> float:
        return float(info.psi(_smoothed(self.current, self.reference), self.smoothed_reference))

    def shares(self, index: int) -> tuple[float, float]:
        """A bin's share of the reference and of the window."""
        return self.reference[index] / self.reference.sum(), self.current[index] / self.current.sum()

    def listed(self, most: int) -> list[BinDict]:
        """At most about `most` bins; the rest, and those with no name, are added up as one."""
        table = np.column_stack([self.reference, self.current, self.js_terms, self.kl_terms])
        named = {
            index: name for index in self.order()[:most].tolist() if (name := self.label(index)) is not None
        }
        lines = list(zip(named.values(), table[list(named)].tolist(), strict=True))
        table[list(named)] = 0
        rest = [(words.OTHER, table[:-1].sum(axis=0).tolist()), (words.MISSING, table[-1].tolist())]
        return [
            {"label": label, "reference": _as_count(reference), "current": round(current), "js": js, "kl": kl}
            for label, (reference, current, js, kl) in lines + rest
            if reference or current
        ]

    def surprises(self) -> list[SurpriseDict]:
        """Bins that are new, or rare in the reference and much less so now, and then those that vanished."""
        expected = self.smoothed_reference / self.smoothed_reference.sum()
        due = expected * self.current.sum()
        grown = (self.current > 0) & (
            (self.reference == 0) | (expected < _RARE) & (self.current > 3 * due + 3)
        )
        vanished = (self.current == 0) & (due >= 5)
        if not (grown | vanished).any():
            return []
        bits = info.self_information(expected)
        ranked = np.lexsort((-self.current, -bits))
        found: list[SurpriseDict] = []
        for indices in (ranked[grown[ranked]], ranked[vanished[ranked]][::-1]):
            for index, label in self.first_named(indices, _MOST_SURPRISES):
                reference, current = self.reference[index], round(self.current[index])
                found.append(
                    {
                        "label": label,
                        "change": "vanished" if not current else "rare" if reference else "new",
                        "bits": float(bits[index]),
                        "reference": _as_count(reference),
                        "current": current,
                    }
                )
        return found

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
        return words.sentence([missing, *self.changes()[:1]] if self.is_notable(-1) else self.changes()[:2])

    def missing_shares(self) -> tuple[float, float]:
        return self.shares(-1)

    def _only_missing_changed(self) -> bool:
        if self.reference[-1] == self.current[-1] == 0:
            return False
        present = score_counts(self.reference[:-1], self.current[:-1], 0.001, self.dependence)
        whole = self.score(0.001)
        changed = present.js > present.level and present.js - present.noise > NOTABLE * (
            whole.js - whole.noise
        )
        return not changed and whole.js - whole.noise > 2 * (present.js - present.noise)

    def is_notable(self, index: int) -> bool:
        return bool(self.js_terms[index] >= NOTABLE * self.js_terms.sum())

    def changes(self) -> list[str]:
        """What changed among the values that are present, the most telling first."""
        index = int(self.js_terms[:-1].argmax())
        return [words.share_moved(f"{self.label(index)}", *self.shares(index))]


def _smoothed(counts: Floats, other: Floats) -> Floats:
    """Half a count in each bin that only the other side fills, which keeps KL finite."""
    return np.where((counts == 0) & (other > 0), 0.5, counts)


def _as_count(count: float) -> float:
    return int(count) if count.is_integer() else float(count)
