"""Whether the relation between two columns changed, beyond the change in each one's own distribution.

The reference's table is reweighted, row by row and column by column, until its margins are the window's.
The JS that is left is the pair's score.
"""

import math
from dataclasses import dataclass

import numpy as np

from driftmon import info
from driftmon.drift import words
from driftmon.drift.chance import Cells, Scored, information_by_chance, js_by_chance
from driftmon.drift.check import Subject
from driftmon.drift.report import PairDict
from driftmon.drift.verdict import NO_REFERENCE, Judge, Verdict, too_few_rows
from driftmon.histograms.align import align_joints
from driftmon.histograms.histogram import Floats, JointHistogram
from driftmon.histograms.kernel import kernel

_MOST_RANGES = 16
_MOST_CATEGORIES = 64
_ROWS_PER_CELL = 8
_ROWS_PER_CATEGORY = 5


@dataclass
class PairScore:
    subject: Subject
    reference: JointHistogram | None
    current: JointHistogram | None
    verdict: Verdict

    def summary(self) -> str:
        if not (self.reference and self.current):
            return "there are no rows that hold both columns"
        before, after = dependence(self.reference), dependence(self.current)
        first, second = words.quoted(self.subject.column), words.quoted(self.subject.paired_with)
        if abs(after - before) < 0.1 * max(before, after, 0.1):
            return f"{first} and {second} are about as dependent as before, but other values now go together"
        change = words.moved("their mutual information", round(before, 3), round(after, 3))
        return f"{first} now tells {'more' if after > before else 'less'} about {second}: {change} bits"

    def to_dict(self) -> PairDict:
        information = joint = conditional = None
        if self.current:
            first, second, information = _entropies(self.current)
            joint, conditional = first + second - information, second - information
        return {
            "columns": [self.subject.column, self.subject.paired_with],
            **self.verdict.to_dict(self.summary),
            "relation": self.verdict.check.value if self.verdict.check else None,
            "mutual_information": information,
            "reference_mutual_information": dependence(self.reference) if self.reference else None,
            "joint_entropy": joint,
            "conditional_entropy": conditional,
        }


def dependence(joint: JointHistogram) -> float:
    """Mutual information in bits, without the part that a sample of this size shows by chance."""
    return _entropies(joint)[2]


def _entropies(joint: JointHistogram) -> tuple[float, float, float]:
    """Each column's entropy and their corrected mutual information."""
    table = joint.table.astype(np.float64)
    for axis in (joint.first, joint.second):
        table = (_in_ranges(table, table, _MOST_RANGES) if axis.kind == "number" else table).T
    rows, columns = table.sum(axis=1), table.sum(axis=0)
    first, second = info.entropy(rows), info.entropy(columns)
    most, chance = min(first, second), information_by_chance(rows, columns)
    if most - chance <= 0.01 * most:
        return first, second, 0.0
    # Scaled, so that a column which the other determines still gets all of its entropy.
    return (
        first,
        second,
        most * min(1.0, max(0.0, (info.mutual_information(table) - chance) / (most - chance))),
    )


def score_pair(
    subject: Subject,
    reference: JointHistogram | None,
    current: JointHistogram | None,
    effects: tuple[float, float],
    judge: Judge,
) -> PairScore:
    return PairScore(subject, reference, current, _verdict(subject, reference, current, effects, judge))


def _verdict(
    subject: Subject,
    reference: JointHistogram | None,
    current: JointHistogram | None,
    effects: tuple[float, float],
    judge: Judge,
) -> Verdict:
    if current is None:
        return Verdict("too_few_rows", "no row of the window has a value in both columns")
    if reference is None:
        return NO_REFERENCE
    if shortage := too_few_rows(reference.table.sum(), current.table.sum()):
        return shortage
    if (aligned := align_joints(reference, current)) is None:
        return Verdict("skipped", "one of the columns changed kind")
    tables = np.array(aligned, np.float64)
    kinds = current.first.kind, current.second.kind
    # A change of unit keeps the relation between ranks, and a change of population keeps that between values.
    # Either is one column's own change, so the relation has changed only if it has in both views.
    views = [_pooled(tables, kinds, by_rank) for by_rank in {False, "number" in kinds}]
    scores = [scored for view in views if (scored := _relation(view, judge.rate))]
    if not scores:
        return Verdict("too_few_rows", "too few rows have values that the reference and the window share")
    return judge.verdict(subject, *min(scores, key=lambda scored: scored.js - scored.level), effects)


def _pooled(tables: Floats, kinds: tuple[str, str], by_rank: bool) -> Floats:
    """Both tables with as many rows and columns as the smaller one can fill."""
    rows = tables.sum(axis=(1, 2)).min()
    ranges = min(_MOST_RANGES, max(2, math.isqrt(int(rows) // _ROWS_PER_CELL)))
    for kind in kinds:
        blend = (tables / tables.sum(axis=(1, 2), keepdims=True)).sum(axis=0)
        if kind == "number":
            tables = np.array([_in_ranges(table, table if by_rank else blend, ranges) for table in tables])
        else:
            totals = tables.sum(axis=(0, 2))
            ranked = np.argsort(-totals, kind="stable")
            kept = min(_MOST_CATEGORIES, (totals / totals.sum() * rows >= _ROWS_PER_CATEGORY).sum())
            rest = tables[:, ranked[kept:]].sum(axis=1, keepdims=True)
            tables = np.concatenate([tables[:, ranked[:kept]], rest], axis=1)
        tables = tables.transpose(0, 2, 1)
    return tables


def _in_ranges(table: Floats, guide: Floats, ranges: int) -> Floats:
    """The table with its rows added up into ranges that hold equal parts of `guide`."""
    totals = guide.sum(axis=1)
    places = ((np.cumsum(totals) - totals / 2) / totals.sum() * ranges).astype(np.intp).clip(0, ranges - 1)
    pooled = np.zeros((ranges, table.shape[1]))
    np.add.at(pooled, np.arange(len(table)) if len(table) <= ranges else places, table)
    return pooled


def _relation(tables: Floats, rate: float) -> Scored | None:
    # A value that one side lacks is its column's own change, and says nothing about the relation.
    while True:
        rows, columns = tables.sum(axis=2).min(axis=0) > 1, tables.sum(axis=1).min(axis=0) > 1
        if rows.all() and columns.all():
            break
        tables = tables[:, rows][:, :, columns]
    reference, current = np.ascontiguousarray(tables)
    if too_few_rows(reference.sum(), current.sum()):
        return None
    odds, pooled = _fit_odds(reference, current), reference + current
    variances = pooled * odds / (1 + odds) ** 2
    free = (1 - variances / variances.sum(axis=1, keepdims=True)) * (1 - variances / variances.sum(axis=0))
    filled = pooled > 0
    cells = Cells(pooled[filled], odds[filled], 1 - free[filled], np.ones(filled.sum()))
    js = info.js_divergence(current[filled], (reference * odds)[filled])
    return Scored(js, *js_by_chance(cells, current.sum(), rate, 1.0))


@kernel
def _fit_odds(reference: Floats, current: Floats) -> Floats:
    """Each cell's odds of a row being in the window, if they are a row's factor times a column's."""
    odds = np.full(current.shape, current.sum() / reference.sum())
    for _ in range(100):
        if max(_fit_rows(odds, reference, current), _fit_rows(odds.T, reference.T, current.T)) < 1e-3:
            break
    return odds


@kernel
def _fit_rows(odds: Floats, reference: Floats, current: Floats) -> float:
    """Scale each row's odds towards its counts. Returns the largest change."""
    largest = 0.0
    for row in range(odds.shape[0]):
        fitted = seen = pooled = 0.0
        for column in range(odds.shape[1]):
            cell = reference[row, column] + current[row, column]
            fitted += cell * odds[row, column] / (1 + odds[row, column])
            seen, pooled = seen + current[row, column], pooled + cell
        factor = seen / (pooled - seen) * (pooled - fitted) / fitted
        for column in range(odds.shape[1]):
            odds[row, column] *= factor
        largest = max(largest, abs(factor - 1))
    return largest
