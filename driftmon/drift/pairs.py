"""Whether the relation between two columns changed, beyond the change in each one's own distribution.

The reference's table is reweighted, row by row and column by column, until its margins are the window's.
The JS that is left is the pair's score.
"""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from driftmon import info
from driftmon.drift import words
from driftmon.drift.chance import Cells, Scored, information_by_chance, js_by_chance
from driftmon.drift.check import Subject
from driftmon.drift.report import PairDict
from driftmon.drift.verdict import NO_REFERENCE, Judge, Verdict, failed, too_few_rows
from driftmon.histograms.align import align_joints
from driftmon.histograms.histogram import Floats, JointHistogram
from driftmon.histograms.kernel import kernel, subkernel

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
    most, chance = min(first, second), information_by_chance(rows, columns, rows.sum())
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
    try:
        return PairScore(subject, reference, current, _verdict(subject, reference, current, effects, judge))
    except Exception as error:
        return PairScore(subject, None, None, failed(f"{subject.column} with {subject.paired_with}", error))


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
    if len(table) <= ranges:
        return table
    totals = guide.sum(axis=1)
    ranks = (np.cumsum(totals) - totals / 2) / totals.sum()
    edges = [0, *np.searchsorted(ranks, np.arange(1, ranges) / ranges), len(table)]
    return np.array([table[start:end].sum(axis=0) for start, end in pairwise(edges)])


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
    odds, pooled = np.full(current.shape, current.sum() / reference.sum()), reference + current
    _fit_odds(odds, pooled, current)
    variances = pooled * odds / (1 + odds) ** 2
    free = (1 - variances / variances.sum(axis=1, keepdims=True)) * (1 - variances / variances.sum(axis=0))
    filled = pooled > 0
    cells = Cells(pooled[filled], odds[filled], 1 - free[filled], np.ones(filled.sum()))
    js = info.js_divergence(current[filled], (reference * odds)[filled])
    return Scored(js, *js_by_chance(cells, current.sum(), rate, 1.0))


@kernel
def _fit_odds(odds: Floats, pooled: Floats, current: Floats) -> None:
    """Scale each row's and column's odds of being in the window until they give the window's margins."""
    for _ in range(100):
        largest = 0.0
        for row in range(odds.shape[0]):
            largest = max(largest, _fit_line(odds[row], pooled[row], current[row]))
        for column in range(odds.shape[1]):
            largest = max(largest, _fit_line(odds[:, column], pooled[:, column], current[:, column]))
        if largest < 1e-3:
            break


@subkernel
def _fit_line(odds: Floats, pooled: Floats, current: Floats) -> float:
    """Returns by what share the odds changed."""
    fitted = seen = total = 0.0
    for cell in range(len(odds)):
        fitted += pooled[cell] * odds[cell] / (1 + odds[cell])
        seen, total = seen + current[cell], total + pooled[cell]
    factor = seen / (total - seen) * (total - fitted) / fitted
    for cell in range(len(odds)):
        odds[cell] *= factor
    return abs(factor - 1)
