"""Columns that were added, removed or changed kind."""

from typing import Literal, NamedTuple

from driftmon.drift.columns import Counted
from driftmon.histograms.histogram import HOLDS_TIMES, Column, Histogram, SkippedColumn


class SchemaChange(NamedTuple):
    change: Literal["added", "removed", "retyped"]
    summary: str
    chance: float = 0.0
    """Of seeing this with nothing changed: a window often lacks a field that few JSON records hold."""


def schema_change(
    reference: Column | None, current: Column | None, reference_rows: int, rows: int
) -> SchemaChange | None:
    if reference is None:
        return SchemaChange("added", "the column is new", _chance_of_absence(current, reference_rows))
    if not isinstance(reference, SkippedColumn) and not reference.total:
        return None
    if current is None:
        return SchemaChange("removed", "the column is gone", _chance_of_absence(reference, rows))
    if isinstance(reference, SkippedColumn) and isinstance(current, Histogram):
        return SchemaChange("retyped", f"it is now of kind {current.kind}, and was {_skipped(reference)}")
    if not isinstance(reference, Histogram):
        return None
    if isinstance(current, SkippedColumn):
        return SchemaChange("retyped", f"it was {reference.kind}, and is now {_skipped(current)}")
    if not isinstance(current, Histogram):
        return None
    if reference.kind != current.kind:
        return SchemaChange("retyped", f"its kind changed from {reference.kind} to {current.kind}")
    if current.retyped and not reference.retyped:
        chance = (current.total / (current.total + reference.total)) ** current.retyped
        return SchemaChange(
            "retyped", f"{current.retyped} of its values are not of kind {current.kind}", chance
        )
    return None


def _skipped(column: SkippedColumn) -> str:
    return "a column of times" if column.reason == HOLDS_TIMES else f"skipped: {column.reason}"


def _chance_of_absence(column: Column | None, other_rows: int) -> float:
    """That every row which holds a value falls on the column's side. 0 for a column that is never missing."""
    if not isinstance(column, Counted) or not column.missing:
        return 0.0
    return float((column.total / (column.total + other_rows)) ** (column.total - column.missing))
