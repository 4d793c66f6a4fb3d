"""Bins for text: one a term, counting the rows that hold it."""

from dataclasses import dataclass

import numpy as np

from driftmon.drift import words
from driftmon.drift.categories import CategoryBins, with_missing
from driftmon.drift.chance import is_any_telling
from driftmon.drift.report import TermDict
from driftmon.histograms.align import align_categories
from driftmon.histograms.histogram import Integers, TextHistogram

_MOST_TERMS = 10


@dataclass
class TextBins(CategoryBins):
    sides: tuple[TextHistogram, TextHistogram]

    @classmethod
    def fold(cls, reference: TextHistogram, current: TextHistogram) -> "TextBins":
        terms = align_categories(reference, current)
        tokens = max(1, int(terms.reference.sum() + terms.current.sum()))
        rows = reference.total - reference.missing + current.total - current.missing
        squares = reference.token_squares + current.token_squares
        # A missing row weighs as much as an average one, or long texts would drown it out.
        length = max(1, round(tokens / rows))
        return cls(
            with_missing(terms.reference, reference.missing * length),
            with_missing(terms.current, current.missing * length),
            terms,
            (reference, current),
            # The length of the rows that carry most of the variance, which are the long ones, however rare.
            dependence=max(1, (reference.token_cubes + current.token_cubes) / max(1, squares)),
        )

    def has_telling_bin(self, rate: float) -> bool:
        """Rows are independent, so a term's count is binomial whatever the other words of its rows do."""
        before, after = (side.total - side.missing for side in self.sides)
        # Two words of one row may share a bucket, and so count twice.
        dependence = 1.0 + self.values.hashed
        return is_any_telling(
            self.reference[:-1], self.current[:-1], before / (before + after), rate, dependence
        )

    def missing_shares(self) -> tuple[float, float]:
        reference, current = self.sides
        return reference.missing / reference.total, current.missing / current.total

    def terms(self) -> tuple[list[TermDict], list[TermDict]]:
        parts = self.measures.kl_terms[:-1]
        rising = np.argsort(-parts, kind="stable")[: (parts > 0).sum()]
        # A term that is gone adds nothing to KL, so the falling ones are ranked by their part of the JS.
        fell = self.current[:-1] / self.current.sum() < self.reference[:-1] / self.reference.sum()
        falling = np.argsort(-self.js_terms[:-1] * fell, kind="stable")[: fell.sum()]
        return self._terms(rising), self._terms(falling)

    def _terms(self, ranked: Integers) -> list[TermDict]:
        reference, current = self.sides
        return [
            {
                "term": term,
                "reference_share": min(1.0, float(self.reference[index] / reference.total)),
                "share": min(1.0, float(self.current[index] / current.total)),
                "kl": float(self.measures.kl_terms[index]),
            }
            for index, term in self.first_named(ranked, _MOST_TERMS)
        ]

    def changes(self) -> list[str]:
        clauses = [
            words.share_moved(
                f"the term {words.quoted(term['term'])}", term["reference_share"], term["share"]
            )
            for terms in self.terms()
            for term in terms[:1]
        ]
        return clauses or ["the mix of terms changed, with no frequent term behind it"]
