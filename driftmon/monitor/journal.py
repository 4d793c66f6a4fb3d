"""What a monitor remembers for people to read: its latest events, and each column's latest scores."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from driftmon.drift.check import Check, Subject
from driftmon.monitor.snapshot import Event, Score
from driftmon.monitor.storage import Series, Storage

_MOST_EVENTS = 1_000
_MOST_WINDOWS = 120

ColumnScores = Mapping[str, tuple[float, float | None]]


class History(Mapping[str, Sequence[Score]]):
    """Turns scores by window into scores by column, for the columns that someone looks at."""

    def __init__(self, windows: Mapping[int, ColumnScores]) -> None:
        self._windows = dict(windows)

    def __getitem__(self, column: str) -> list[Score]:
        scores = [Score(end, *found[column]) for end, found in self._windows.items() if column in found]
        if not scores:
            raise KeyError(column)
        return scores

    def __iter__(self) -> Iterator[str]:
        return iter({column: None for found in self._windows.values() for column in found})

    def __len__(self) -> int:
        return sum(1 for _ in self)


def column_scores(scored: Iterable[Check], judged: Iterable[Check]) -> ColumnScores:
    lines = {check.subject: round(check.warning, 7) for check in judged}
    return {
        check.subject.column: (round(check.value, 7), lines.get(check.subject))
        for check in scored
        if check.subject.measure == "js" and not check.subject.segment_by
    }


class Journal:
    def __init__(self, storage: Storage) -> None:
        self._events = Series(storage, "event")
        self._scores = Series(storage, "score")
        self.events = tuple(map(_decode, self._events.records.values()))
        self.history = History(self._scores.records)

    def note(self, events: Sequence[Event]) -> None:
        if not events:
            return
        first = next(reversed(self._events.records), 0) + 1
        for number, event in enumerate(events[-_MOST_EVENTS:], first):
            self._events.put(number, list(event))
        self._events.keep_last(_MOST_EVENTS)
        self.events = (*self.events, *events)[-_MOST_EVENTS:]

    def plot(self, end: int, scores: ColumnScores) -> None:
        if end < next(reversed(self._scores.records), end):
            self._scores.clear()
        self._scores.put(end, scores)
        self._scores.keep_last(_MOST_WINDOWS)
        self.history = History(self._scores.records)


def _decode(stored: Any) -> Event:
    time, kind, subject, summary, severity = stored
    return Event(time, kind, subject and Subject(*subject), summary, severity)
