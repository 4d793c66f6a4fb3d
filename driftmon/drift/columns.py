"""Scores one column: chooses its bins, and holds its figures against their thresholds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from driftmon.drift import words
from driftmon.drift.bins import Bins
from driftmon.drift.categories import fold_categories, fold_declared, with_missing
from driftmon.drift.chance import Scored, score_counts
from driftmon.drift.check import Subject
from driftmon.drift.numbers import NumberBins
from driftmon.drift.skipping import reason_to_skip
from driftmon.drift.text import TextBins
from driftmon.drift.verdict import NO_REFERENCE, Judge, Verdict, failed, too_few_rows
from driftmon.errors import InputError
from driftmon.histograms.histogram import (
    HOLDS_TIMES,
    CategoryHistogram,
    Column,
    EmptyColumn,
    Histogram,
    NumberHistogram,
    SkippedColumn,
    SkippedTimes,
    TextHistogram,
)
from driftmon.histograms.settings import Kind

_SINGLE_BIN_SHARE = 0.1
"""Of the false-alarm rate. It comes out of the margin that the bound on JS leaves."""

_IS_TIME_COLUMN = "it gives each row its time, as the monitor's `time_column`"
_TIMES_UNCOUNTED = "it holds times, whose missing values are not counted in lists or in profiles of version 1"

Counted = Histogram | EmptyColumn | SkippedTimes


class Plan(NamedTuple):
    """What the settings say about scoring one column."""

    effects: tuple[float, float]
    limits: Mapping[str, float] = {}
    expect: Mapping[str, float] | None = None
    may_skip: bool = False
    is_time_column: bool = False
    why_unscored: str | None = None
    """For a segment, why the values of the whole column are not scored."""


@dataclass
class ColumnScore:
    reference: Counted | None
    current: Counted | None
    verdict: Verdict
    bins: Bins | None = None
    scored: Scored | None = None
    limits: list[Verdict] = field(default_factory=list)
    """On the measures for which a limit is configured."""
    why_unscored: str | None = None
    """Set where only the share of missing values is watched."""

    @property
    def kind(self) -> Kind | None:
        return next((side.kind for side in (self.current, self.reference) if side and side.kind), None)

    @property
    def null_ratio(self) -> float | None:
        return null_ratio(self.current)

    @property
    def excess(self) -> float:
        """The JS beyond what sampling explains. Negative by chance."""
        return self.scored.js - self.scored.noise if self.scored else 0.0

    def measure(self, name: str) -> float | None:
        if self.why_unscored and name != "null_ratio":
            return None
        value: float | None = getattr(self if name == "null_ratio" else self.bins, name, None)
        return value


def null_ratio(column: Counted | None) -> float | None:
    return column.missing / column.total if column and column.total else None


def score_column(
    subject: Subject, reference: Column | None, current: Column, rows: int, plan: Plan, judge: Judge
) -> ColumnScore:
    """`rows` is the window's. A column that cannot be scored is skipped, so that it stops no other."""
    # A reference may lack the time column, whose times are then all missing.
    if plan.is_time_column and (isinstance(current, SkippedColumn) or isinstance(reference, SkippedColumn)):
        return ColumnScore(None, None, Verdict("skipped", _IS_TIME_COLUMN))
    if not isinstance(current, Counted):
        return ColumnScore(None, None, _uncounted(current))
    if not isinstance(reference, Counted | None):
        return ColumnScore(None, current, _uncounted(reference))
    reference = reference if reference and reference.total else None
    try:
        if why := plan.why_unscored or reason_to_skip(subject.column, reference, current, plan.may_skip):
            return _score_presence(subject, reference, current, rows, plan._replace(why_unscored=why), judge)
        return _score(subject, reference, current, rows, plan, judge)
    except InputError as error:
        return ColumnScore(reference, current, Verdict("skipped", str(error)))
    except Exception as error:
        return ColumnScore(None, None, failed(subject.column, error))


def _uncounted(column: SkippedColumn) -> Verdict:
    return Verdict("skipped", _TIMES_UNCOUNTED if column.reason == HOLDS_TIMES else column.reason)


def _score_presence(
    subject: Subject, reference: Counted | None, current: Counted, rows: int, plan: Plan, judge: Judge
) -> ColumnScore:
    """The column stays `skipped`, with a check that its alert follows, unless its missing share drifts."""
    if plan.is_time_column:
        return ColumnScore(None, None, Verdict("skipped", _IS_TIME_COLUMN))
    score = _score(subject, reference, current, rows, plan._replace(expect=None), judge)
    if score.verdict.status != "drift":
        score = ColumnScore(reference, current, Verdict("skipped", plan.why_unscored, score.verdict.check))
    score.why_unscored = plan.why_unscored
    return score


def _score(
    subject: Subject, reference: Counted | None, current: Counted, rows: int, plan: Plan, judge: Judge
) -> ColumnScore:
    if plan.expect and isinstance(current, Histogram):
        known = reference if isinstance(reference, Histogram) else None
        bins, shortage = (
            fold_declared(plan.expect, known, current),
            too_few_rows(current.total, current.total),
        )
    elif reference is None:
        return ColumnScore(None, current, NO_REFERENCE)
    else:
        shortage = too_few_rows(reference.total, current.total)
        if shortage and not current.total:
            return ColumnScore(reference, current, shortage)
        bins = _PresenceBins.fold(reference, current) if plan.why_unscored else fold(reference, current)
    scored = bins.score(judge.rate)
    if current.total > rows > 0:
        scored = scored._replace(
            level=max(scored.level, _level_of_lists(bins, current.total / rows, judge.rate))
        )
    if shortage:
        return ColumnScore(reference, current, shortage, bins, scored)
    # The noise of many bins can hide what one of them proves.
    is_material = min(scored.js, scored.level) > scored.noise + plan.effects[0]
    if is_material and bins.has_telling_bin(judge.rate * _SINGLE_BIN_SHARE):
        scored = scored._replace(level=scored.noise)
    return ColumnScore(reference, current, _verdict(subject, bins, scored, plan, judge), bins, scored)


def _level_of_lists(bins: Bins, mean_length: float, rate: float) -> float:
    """The elements of a list may all be alike, and then say no more than one does."""
    # Most elements are in the longer lists.
    alike = 2 * mean_length - 1
    level = score_counts(
        np.ceil(bins.reference / alike), np.ceil(bins.current / alike), rate, bins.dependence
    ).level
    bins.dependence *= alike
    return level


def _verdict(subject: Subject, bins: Bins, scored: Scored, plan: Plan, judge: Judge) -> Verdict:
    if scored.level > 1 - 1e-9:
        return Verdict("too_few_rows", "with so few rows for its values, any score could be chance")
    verdict = judge.verdict(subject, *scored, plan.effects)
    if bins.blurred and verdict.status == "ok":
        return Verdict("coarse", "many of its values are too close together to be told apart", verdict.check)
    return verdict


def fold(reference: Counted, current: Counted) -> Bins:
    if isinstance(reference, NumberHistogram) and isinstance(current, NumberHistogram):
        return NumberBins.fold(reference, current)
    if isinstance(reference, TextHistogram) and isinstance(current, TextHistogram):
        return TextBins.fold(reference, current)
    if type(reference) is CategoryHistogram and type(current) is CategoryHistogram:
        return fold_categories(reference, current)
    return _KindBins.fold(reference, current)


class _KindBins(Bins):
    """For sides whose values cannot be compared: one is empty, or they are of different kinds."""

    @classmethod
    def fold(cls, reference: Counted, current: Counted) -> "_KindBins":
        return cls(
            with_missing(np.array([reference.total - reference.missing, 0]), reference.missing),
            with_missing(np.array([0, current.total - current.missing]), current.missing),
            names=(f"(any {reference.kind})", f"(any {current.kind})"),
        )

    def changes(self) -> list[str]:
        before, after = (name.strip("()").removeprefix("any ") for name in self.names)
        return [f"its kind changed from {before} to {after}"]


class _PresenceBins(Bins):
    """For values that are not scored: one bin holds them all."""

    @classmethod
    def fold(cls, reference: Counted, current: Counted) -> "_PresenceBins":
        before, after = (
            with_missing(np.array([side.total - side.missing]), side.missing) for side in (reference, current)
        )
        return cls(before, after, names=("(any value)",))

    def changes(self) -> list[str]:
        return []


def describe_limit(measure: str, value: float, limit: float) -> str:
    if measure == "kl":
        return f"a row costs {value:.3g} extra bits when coded as the reference, above the limit of {limit:g}"
    if measure == "entropy_change":
        return f"its entropy moved by {value:.3g} bits, above the limit of {limit:g}"
    what = {
        "null_ratio": "missing",
        "unseen_ratio": "not in the reference",
        "out_of_range_ratio": "outside the reference's range",
    }[measure]
    return f"{words.percent(value)} of values are {what}, above the limit of {words.percent(limit)}"
