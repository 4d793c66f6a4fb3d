"""What a window is compared with: a fixed profile, or earlier blocks with each column's faults left out."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from driftmon.histograms.panes import PanedProfile
from driftmon.histograms.profile import Profile
from driftmon.monitor.blocks import Blocks
from driftmon.monitor.faults import Past, Pasts, holes
from driftmon.monitor.windows import Interval, Windows

# A longer pattern is preferred only if it has rows enough to show a change.
_ENOUGH_ROWS = 200
_ENOUGH_SHARE = 0.25


class FixedReference(NamedTuple):
    """A reference file, counted."""

    counted: PanedProfile
    path: str
    digest: str


class Alternative(NamedTuple):
    profile: Profile
    columns: Sequence[str]
    is_recurrence: bool
    """Whether it is all that was ever seen at this time, so that it need not fit better than by passing."""


class Reference:
    """One window's reference: a fixed profile, but for the columns that were accepted."""

    def __init__(self, blocks: Blocks, profile: Profile, pasts: Pasts) -> None:
        self._merger = blocks.merger
        self.profile = self._with_copies(profile, pasts)
        self.void: Collection[str] = ()
        """Columns whose history is all left out, with nothing to stand in for it."""

    def _with_copies(self, profile: Profile, pasts: Pasts) -> Profile:
        columns_by_copy = defaultdict(list)
        for column, past in pasts.items():
            if past.copy:
                columns_by_copy[past.copy.name].append(column)
        for name, columns in columns_by_copy.items():
            profile = profile.with_columns(self._merger.load(name), columns)
        return profile

    def alternatives(self, columns: Collection[str], moved_on: Collection[str]) -> Iterator[Alternative]:
        """Other histories that may account for drifted columns. Those `moved_on` share little with theirs."""
        return iter(())

    def surroundings(self) -> tuple[Profile, Profile] | None:
        """What came just before and just after, if a season is known less finely than the window."""
        return None


class _Pattern:
    """The blocks of one season, or of the recent past."""

    def __init__(
        self, blocks: Blocks, stretches: Sequence[Interval], pasts: Pasts, ended_too: bool = True
    ) -> None:
        self.stretches = stretches
        self._merger = blocks.merger
        if len(stretches) == 1:
            self.blocks = blocks.overlapping(stretches[0])
        else:
            self.blocks = sorted({block for stretch in stretches for block in blocks.overlapping(stretch)})
        self._holes = holes(pasts, self.blocks, ended_too)
        self.rows = sum(block.rows for block in self.blocks)

    @cached_property
    def _rows_by_holes(self) -> Counter[frozenset[str]]:
        rows: Counter[frozenset[str]] = Counter()
        for block, columns in zip(self.blocks, self._holes, strict=True):
            rows[columns] += block.rows
        return rows

    def rows_of(self, column: str | None) -> int:
        if column is None:
            return self.rows
        return sum(rows for columns, rows in self._rows_by_holes.items() if column not in columns)

    @cached_property
    def profile(self) -> Profile:
        pairs = zip(self.blocks, self._holes, strict=True)
        return self._merger.merge([block.piece(columns) for block, columns in pairs])


class MovingReference(Reference):
    """Each column gets the longest pattern for which it has a healthy history."""

    def __init__(self, blocks: Blocks, windows: Windows, window: Interval, rows: int, pasts: Pasts) -> None:
        self._blocks, self._merger, self._pasts = blocks, blocks.merger, pasts
        self._enough = max(_ENOUGH_ROWS, rows * _ENOUGH_SHARE)
        self._seasons = [_Pattern(blocks, windows.slots(window, season), pasts) for season in windows.seasons]
        recent = [_Pattern(blocks, [windows.before(window, windows.recent)], pasts)] if windows.recent else []
        self._patterns = self._seasons + recent
        self._main = self._best(None)
        chosen = {column: self._best(column) for column in pasts}
        copied = {
            column: past for column, past in pasts.items() if self._needs_copy(column, past, chosen[column])
        }
        profile = self._main.profile
        for pattern in self._patterns:
            columns = [column for column in chosen if chosen[column] is pattern and column not in copied]
            if columns and pattern is not self._main:
                profile = profile.with_columns(pattern.profile, columns)
        self.profile = self._with_copies(profile, copied)
        self.void = {
            column for column in chosen if column not in copied and not chosen[column].rows_of(column)
        }

    def _best(self, column: str | None) -> _Pattern:
        enough = (pattern for pattern in self._patterns if pattern.rows_of(column) >= self._enough)
        return next(enough, None) or max(self._patterns, key=lambda pattern: pattern.rows_of(column))

    def _needs_copy(self, column: str, past: Past, pattern: _Pattern) -> bool:
        if past.copy is None:
            return False
        if pattern in self._seasons:  # A copy made by day would be wrong by night.
            return pattern.rows_of(column) < min(self._enough, past.copy.rows / 2)
        return past.onset is not None or pattern.rows_of(column) < past.copy.rows / 2

    def alternatives(self, columns: Collection[str], moved_on: Collection[str]) -> Iterator[Alternative]:
        best = {column: self._patterns.index(self._best(column)) for column in columns}
        for place, pattern in enumerate(self._patterns):
            # A longer pattern that was passed over for its few rows, or the next shorter one. A counter is
            # far from every season, and like itself only against the recent past.
            wanted = [column for column in columns if place <= best[column] + 1 or column in moved_on]
            if wanted := [column for column in wanted if place != best[column] and pattern.rows_of(column)]:
                yield Alternative(pattern.profile, wanted, is_recurrence=False)
            unseen = [column for column in columns if place <= best[column] and not pattern.rows_of(column)]
            if unseen and pattern in self._seasons:
                yield from self._recurrences(pattern, unseen)

    def _recurrences(self, season: _Pattern, columns: Sequence[str]) -> Iterator[Alternative]:
        """The first night and the first weekend look like faults. One that comes again is a pattern.

        Each earlier period stands alone, since a true fault may have struck in another.
        """
        for slot in season.stretches:
            with_faults = _Pattern(self._blocks, [slot], self._pasts, ended_too=False)
            if seen := [column for column in columns if with_faults.rows_of(column)]:
                yield Alternative(with_faults.profile, seen, is_recurrence=True)

    def surroundings(self) -> tuple[Profile, Profile] | None:
        if self._main not in self._seasons:
            return None
        for slot in self._main.stretches:
            found = self._blocks.overlapping(slot)
            if found and (found[0].start < slot.start or found[-1].end > slot.end):
                margin = max(block.end - block.start for block in found)
                around = self._blocks.overlapping(Interval(slot.start - margin, slot.end + margin))
                return self._blocks.merged(around[:1]), self._blocks.merged(around[-1:])
        return None
