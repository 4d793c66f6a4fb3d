"""Everything that scoring found, put into figures and words when a report is read."""

from dataclasses import dataclass
from functools import cached_property

from driftmon.drift.bins import measure_together
from driftmon.drift.check import Subject
from driftmon.drift.columns import ColumnScore, describe_limit
from driftmon.drift.figures import all_figures
from driftmon.drift.model import ModelScore
from driftmon.drift.pairs import PairScore, dependence
from driftmon.drift.report import CauseDict, ColumnDict, FindingsDict, SchemaDict
from driftmon.drift.schema import SchemaChange
from driftmon.drift.segments import SegmentScore, find_causes
from driftmon.drift.verdict import failed
from driftmon.histograms.histogram import JointHistogram

_LISTED_BINS = 20_000
"""Shared among a report's columns, so that its size is bounded."""
_LISTED_BINS_PER_COLUMN = 50


@dataclass
class Scores:
    reference_rows: int
    rows: int
    columns: dict[str, ColumnScore]
    schema: dict[str, SchemaChange]
    segments: list[SegmentScore]
    pairs: list[PairScore]
    model: ModelScore | None
    label_joints: dict[str, JointHistogram]

    def summary(self, subject: Subject) -> str:
        if subject.measure == "loss" and self.model:
            return self.model.summary()
        if subject.measure == "relation":
            return next((pair.summary() for pair in self.pairs if pair.subject == subject), "")
        if subject.measure == "schema":
            return self.schema[subject.column].summary if subject.column in self.schema else "nothing changed"
        score = self._columns_of(subject).get(subject.column)
        if score and score.bins and subject.measure == "js":
            return score.bins.summary()
        for limit in score.limits if score else ():
            if limit.check and limit.check.subject == subject:
                return describe_limit(subject.measure, limit.check.value, limit.check.warning)
        return ""

    def _columns_of(self, subject: Subject) -> dict[str, ColumnScore]:
        if not subject.segment_by:
            return self.columns
        place = subject.segment_by, subject.segment
        return next(
            (segment.columns for segment in self.segments if (segment.by, segment.value) == place), {}
        )

    def to_dict(self) -> FindingsDict:
        measure_together(score.bins for score in self.columns.values())
        columns = {name: self._figures(name) for name in self.columns}
        columns = dict(sorted(columns.items(), key=lambda item: _urgency(item[1]), reverse=True))
        schema: SchemaDict = {"added": [], "removed": [], "retyped": []}
        for name, change in self.schema.items():
            schema[change.change].append(name)
        return {
            "rows": self.rows,
            "reference_rows": self.reference_rows,
            "schema": schema,
            "columns": columns,
            "pairs": [pair.to_dict() for pair in self.pairs],
            "segments": [segment.to_dict(self.columns) for segment in self.segments],
            "causes": [cause for name in columns for cause in self.causes(name)],
            "model": self.model.to_dict(self._label_information) if self.model else None,
        }

    def _figures(self, name: str) -> ColumnDict:
        most_bins = max(_LISTED_BINS_PER_COLUMN, _LISTED_BINS // len(self.columns))
        try:
            return all_figures(self.columns[name], most_bins, self._label_information.get(name))
        except Exception as error:
            return all_figures(ColumnScore(None, None, failed(name, error)), most_bins, None)

    @cached_property
    def _label_information(self) -> dict[str, float]:
        return {name: dependence(joint) for name, joint in self.label_joints.items() if name in self.columns}

    def causes(self, name: str) -> list[CauseDict]:
        scores = [self.columns[name], *(each.columns[name] for each in self.segments if name in each.columns)]
        if any(score.verdict.status == "drift" for score in scores):
            return find_causes(name, self.columns[name], self.segments)
        return []


def _urgency(column: ColumnDict) -> tuple[int, float, float]:
    js, threshold = column["js"] or 0, column["threshold"]
    if column["status"] == "drift":
        return 3, round(column["label_information"] or 0, 2), js - (column["noise"] or 0)
    if threshold:
        return 2, 0, js / threshold
    return column["status"] != "skipped", 0, js
