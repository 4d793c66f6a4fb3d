"""Accepting the present data as the new normal, and taking that back."""

from collections.abc import Collection, Iterable
from typing import Any

from driftmon.drift.check import Subject
from driftmon.monitor.alerts import decode_standing, encode_standing
from driftmon.monitor.faults import Past, decode_past
from driftmon.monitor.judge import Judge
from driftmon.monitor.ranges import decode_samples, encode_samples
from driftmon.monitor.snapshot import Event
from driftmon.monitor.storage import Record, Storage
from driftmon.monitor.windows import Interval


class Acceptances:
    """For each accepted column, what it had before. The caller then judges the latest window again."""

    def __init__(self, storage: Storage, judge: Judge) -> None:
        self._record = Record(storage, "accepted")
        self._judge = judge
        self.pasts = self._saved_pasts()

    @property
    def _saved(self) -> dict[str, Any]:
        return self._record.value or {}

    def _saved_pasts(self) -> dict[str, Past]:
        return {column: decode_past(saved["past"]) for column, saved in self._saved.items()}

    def accept(self, window: Interval, columns: Collection[str], now: int) -> list[Event]:
        judge = self._judge
        samples = judge.ranges.select(judge.concerning(columns))
        saved = {
            column: {"past": judge.faults.pasts.get(column, Past()), "samples": [], "alerts": []}
            for column in columns
        }
        self._file(saved, "samples", zip(samples, encode_samples(samples), strict=True))
        standing = judge.alerts.standing
        self._file(saved, "alerts", zip(standing, encode_standing(standing), strict=True))
        self._save(self._saved | saved)
        judge.adopt(window, columns)
        events = _noted("accepted", columns, now, "The present data is the new normal.")
        return events + judge.withdraw(columns, now, "Accepted as the new normal.")

    def _file(self, saved: dict[str, Any], key: str, entries: Iterable[tuple[Subject, Any]]) -> None:
        for subject, entry in entries:
            for column in self._judge.columns_of(subject):
                if column in saved:
                    saved[column][key].append(entry)

    def undo(self, window: Interval, columns: Collection[str], now: int) -> list[Event]:
        judge, saved = self._judge, [self._saved[column] for column in columns]
        judge.faults.rewrite(window.end, {column: self.pasts[column] for column in columns})
        samples = decode_samples(entry for old in saved for entry in old["samples"])
        judge.ranges.replace(judge.concerning(columns), samples)
        judge.alerts.reinstate(decode_standing(entry for old in saved for entry in old["alerts"]))
        self.drop(columns)
        return _noted("undone", columns, now, "The earlier normal holds again.")

    def drop(self, columns: Collection[str]) -> None:
        self._save({column: saved for column, saved in self._saved.items() if column not in columns})

    def _save(self, saved: dict[str, Any]) -> None:
        self._record.save(saved or None)
        self.pasts = self._saved_pasts()


def _noted(kind: Any, columns: Iterable[str], now: int, summary: str) -> list[Event]:
    return [Event(now, kind, Subject("js", column), summary) for column in columns]
