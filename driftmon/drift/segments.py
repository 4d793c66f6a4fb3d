"""Each column scored within each segment, and which segments explain a column's drift."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from driftmon.drift import words
from driftmon.drift.bins import measure_together
from driftmon.drift.columns import ColumnScore, fold
from driftmon.drift.figures import main_figures
from driftmon.drift.report import CauseDict, CulpritDict, SegmentDict

_MOST_CULPRITS = 5
_RESPONSIBLE = 0.1
_CONCENTRATED = 0.1
"""Unless a split adds this share of the drift within it, the drift is spread over its segments."""


@dataclass
class SegmentScore:
    by: str
    value: str
    reference_rows: int
    rows: int
    columns: dict[str, ColumnScore]

    def to_dict(self, whole: Mapping[str, ColumnScore]) -> SegmentDict:
        apart = {
            name: fold(everything, score.current)
            for name, score in self.columns.items()
            if not score.why_unscored
            and (everything := whole[name].current)
            and score.current
            and score.current.total
            and everything.total
        }
        measure_together([*apart.values(), *(score.bins for score in self.columns.values())])
        return {
            "by": self.by,
            "value": self.value,
            "rows": self.rows,
            "reference_rows": self.reference_rows,
            "columns": {
                name: main_figures(score)
                for name, score in self.columns.items()
                if score.bins or not score.why_unscored
            },
            "kl_from_whole": {
                name: apart[name].kl for name in sorted(apart, key=lambda name: -apart[name].kl)
            },
        }


def find_causes(column: str, whole: ColumnScore, segments: Sequence[SegmentScore]) -> list[CauseDict]:
    """The segmenting columns, by how much knowing each changes what `column` tells about a row's side.

    JS is the information that a value gives on whether its row is from the window or the reference. Splitting
    by the column that isolates a fault raises it; splitting by one whose mix changed takes it away.
    """
    splits: dict[str, list[SegmentScore]] = {}
    for segment in segments:
        if column in segment.columns:
            splits.setdefault(segment.by, []).append(segment)
    causes = [_cause(column, max(0.0, whole.excess), split) for split in splits.values()]
    return sorted(causes, key=lambda cause: -cause["information_gain"])


def _cause(column: str, overall: float, split: Sequence[SegmentScore]) -> CauseDict:
    reference_rows = max(1, sum(segment.reference_rows for segment in split))
    rows = max(1, sum(segment.rows for segment in split))
    shares = {each.value: (each.reference_rows / reference_rows, each.rows / rows) for each in split}
    scores = {segment.value: segment.columns[column] for segment in split}
    # The harmonic mean of its two shares: a segment that one side lacks cannot change within itself.
    parts = {
        value: 2 * before * after / (before + after) * scores[value].excess
        for value, (before, after) in shares.items()
        if before and after
    }
    within = max(0.0, sum(parts.values()))
    moved = sum(abs(after - before) for before, after in shares.values()) / 2
    # Data processing: a change of mix cannot show in the column more than in the segments' own shares.
    mix = min(max(0.0, overall - within), moved)
    drifted = any(score.verdict.status == "drift" for score in scores.values())
    is_mix = mix > within and (not drifted or mix > 2 * within)
    culprits = _culprits(parts, scores) if within - overall > _CONCENTRATED * within else []
    by = split[0].by
    return {
        "column": column,
        "by": by,
        "information_gain": max(within - overall, mix),
        "change": "mix" if is_mix else "within",
        "within": within,
        "mix": mix,
        "segments": culprits,
        "summary": _mix_summary(by, shares) if is_mix else _within_summary(by, culprits, scores),
    }


def _culprits(parts: Mapping[str, float], scores: Mapping[str, ColumnScore]) -> list[CulpritDict]:
    total = sum(part for part in parts.values() if part > 0)
    ranked = sorted(parts, key=lambda value: (scores[value].verdict.status != "drift", -parts[value]))
    return [
        {"value": value, "share": parts[value] / total, "js": scored.js}
        for value in ranked[:_MOST_CULPRITS]
        if parts[value] > 0
        and (scored := scores[value].scored)
        and scored.js > scored.level
        and (parts[value] >= _RESPONSIBLE * total or scores[value].verdict.status == "drift")
    ]


def _mix_summary(by: str, shares: Mapping[str, tuple[float, float]]) -> str:
    value = max(shares, key=lambda value: shares[value][1] - shares[value][0])
    change = words.share_moved(words.quoted(value), *shares[value])
    return f"the mix of {words.quoted(by)} changed, rather than the values within it: {change}"


def _within_summary(by: str, culprits: Sequence[CulpritDict], scores: Mapping[str, ColumnScore]) -> str:
    if not culprits:
        return f"no value of {words.quoted(by)} stands out"
    values = " or ".join(words.quoted(culprit["value"]) for culprit in culprits)
    bins = scores[culprits[0]["value"]].bins
    detail = f": {bins.summary()}" if bins and len(culprits) == 1 else ""
    return f"the change is largest where {words.quoted(by)} is {values}{detail}"
