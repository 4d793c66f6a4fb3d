"""When each column was at fault, so that those rows stay out of its reference, and what was accepted."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from driftmon.histograms.profile import Profile
from driftmon.monitor.blocks import Block
from driftmon.monitor.merging import Merger
from driftmon.monitor.storage import Record, Storage
from driftmon.monitor.windows import Interval

_DAWN = -(2**63)


class Copy(NamedTuple):
    """A stored profile that stands in for a column's reference."""

    name: str
    rows: int


class Past(NamedTuple):
    """One column's record."""

    episodes: tuple[Interval, ...] = ()
    onset: int | None = None
    """While the last episode goes on: the end of its first window."""
    copy: Copy | None = None
    """The reference from before the last episode, or the data that was accepted."""
    since: int | None = None
    """Earlier rows say nothing of the column: it was accepted, relearned or counted otherwise."""
    unsettled: int | None = None
    """The copy is missing, or may hold half a change: the first window from here on can replace it."""

    def straddled_by(self, window: Interval) -> bool:
        """Whether a window holds rows from before the column's fresh start, so that it cannot be judged."""
        if self.since is not None and window.start < self.since:
            return True
        return self.unsettled is not None and window.start < self.unsettled < window.end

    def left_out(self, ended_too: bool) -> Iterable[Interval]:
        if self.since is not None:
            yield Interval(_DAWN, self.since)
        if ended_too:
            yield from self.episodes
        elif self.onset is not None:
            yield self.episodes[-1]


Pasts = Mapping[str, Past]


def holes(pasts: Pasts, blocks: Sequence[Block], ended_too: bool = True) -> list[frozenset[str]]:
    """For each of some blocks in order of time, the columns that are to be left out of it."""
    starts, ends = [block.start for block in blocks], [block.end for block in blocks]
    columns_by_run = defaultdict(list)
    for column, past in pasts.items():
        for start, end in past.left_out(ended_too):
            columns_by_run[bisect_right(ends, start), bisect_left(starts, end)].append(column)
    found: list[frozenset[str]] = [frozenset()] * len(blocks)
    for (first, last), columns in columns_by_run.items():
        widened = {old: old.union(columns) for old in set(found[first:last])}
        found[first:last] = [widened[old] for old in found[first:last]]
    return found


class Faults:
    """Every column's past. Like alerts, it can be taken back to before the latest window."""

    def __init__(self, storage: Storage, merger: Merger) -> None:
        self._record = Record(storage, "faults")
        self._merger = merger
        stored = self._record.value or {"end": None, "before": {}, "after": {}}
        self._end: int | None = stored["end"]
        self._before = decode_pasts(stored["before"])
        self.pasts = decode_pasts(stored["after"])
        self._copies = set(storage.names("copy/"))
        self._serial = max((int(name.removeprefix("copy/")) for name in self._copies), default=0)

    def before(self, end: int) -> Pasts:
        return self._before if end == self._end else self.pasts

    def copy(self, profile: Profile, columns: Collection[str]) -> Copy:
        self._serial += 1
        name = f"copy/{self._serial}"
        self._merger.save(name, self._merger.empty.with_columns(profile, columns))
        self._copies.add(name)
        return Copy(name, profile.rows)

    def rewrite(self, end: int, changes: Pasts) -> None:
        """Change some columns' pasts as of the start of a window, which is then to be judged (again)."""
        self._save(end, {**self.before(end), **changes}, {**self.pasts, **changes})

    def update(
        self, window: Interval, drifted: Collection[str], healthy: Collection[str], frozen: Profile | None
    ) -> None:
        """Record a window's verdicts. A column whose episode begins keeps a copy of `frozen`."""
        before = self.before(window.end)
        after = dict(before)
        for column, past in before.items():
            if column in healthy:
                waits = past.unsettled is not None and window.start < past.unsettled
                after[column] = past._replace(onset=None, unsettled=past.unsettled if waits else None)
        beginning = [column for column in drifted if before.get(column, Past()).onset is None]
        copy = self.copy(frozen, beginning) if beginning and frozen is not None else None
        for column in drifted:
            past = before.get(column, Past())
            if past.onset is None:
                after[column] = Past((*past.episodes, window), window.end, copy or past.copy, past.since)
            else:
                longer = Interval(past.episodes[-1].start, window.end)
                after[column] = past._replace(episodes=(*past.episodes[:-1], longer))
        self._save(window.end, before, after)

    def forget(self, horizon: int, keep_copies: bool) -> None:
        """Drop what concerns only rows that are gone."""
        after = {}
        for column, past in self.pasts.items():
            if past.onset is None and past.episodes and past.episodes[0].end <= horizon:
                past = past._replace(episodes=past.episodes[1:])
            if (
                past.episodes
                or (past.since or _DAWN) > horizon
                or past.unsettled
                or (keep_copies and past.copy)
            ):
                after[column] = past
        if after != self.pasts:
            self._save(self._end, self._before, after)

    def clear(self) -> None:
        self._save(None, {}, {})

    def sweep(self, also_needed: Iterable[Past]) -> None:
        """Delete the copies that nothing refers to."""
        if self._copies:
            pasts = (*self._before.values(), *self.pasts.values(), *also_needed)
            for name in self._copies - {past.copy.name for past in pasts if past.copy}:
                self._merger.delete(name)
                self._copies.remove(name)

    def _save(self, end: int | None, before: Pasts, after: Pasts) -> None:
        self._end, self._before, self.pasts = end, before, after
        self._record.save({"end": end, "before": before, "after": after} if before or after else None)


def decode_past(stored: Any) -> Past:
    episodes, onset, copy, *rest = stored
    return Past(tuple(Interval(*episode) for episode in episodes), onset, copy and Copy(*copy), *rest)


def decode_pasts(stored: Mapping[str, Any]) -> Pasts:
    return {column: decode_past(past) for column, past in stored.items()}
