"""Profiles by pane of time: what a .dmp file, a posted profile and one delivery to a monitor hold."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from driftmon.errors import InputError, MismatchError
from driftmon.histograms.accumulator import UNDATED, Accumulator, Chunk
from driftmon.histograms.counts import EMPTY, Counts, merge
from driftmon.histograms.encoding import VERSION, Contents, decode, encode
from driftmon.histograms.frames import batches_of
from driftmon.histograms.grid import Grid
from driftmon.histograms.histogram import Integers
from driftmon.histograms.plan import Plan, plan_for
from driftmon.histograms.profile import Profile, common_plan
from driftmon.histograms.reading import LazyMapping
from driftmon.histograms.selection import conform, find_mismatches
from driftmon.histograms.settings import CountingSettings
from driftmon.histograms.threads import cores
from driftmon.times import format_duration


class PanedProfile:
    """Without a grid, every row is undated. The profiles that it hands out are independent of it."""

    def __init__(
        self,
        settings: CountingSettings | None = None,
        grid: Grid | None = None,
        *,
        threads: int | None = None,
    ) -> None:
        self.grid = grid
        self._accumulator = Accumulator(plan_for(settings), threads)

    @classmethod
    def of(
        cls,
        settings: CountingSettings | None,
        grid: Grid | None,
        panes: Mapping[int, Profile],
        undated: Profile | None = None,
    ) -> "PanedProfile":
        profiles = {**panes, UNDATED: undated} if undated else panes
        plan = plan_for(settings)
        for profile in profiles.values():
            if reason := next(find_mismatches(profile.counts, profile.plan, plan), None):
                raise MismatchError(f"a pane does not fit the settings: {reason}")
        return cls._holding(plan, grid, {start: profile.counts for start, profile in profiles.items()})

    @classmethod
    def _holding(cls, plan: Plan, grid: Grid | None, panes: Mapping[int, Counts]) -> "PanedProfile":
        paned = cls.__new__(cls)
        paned.grid, paned._accumulator = grid, Accumulator(plan, counted=panes)
        return paned

    def update(self, data: Any, times: pa.Array | pa.ChunkedArray | int | None = None) -> None:
        """Count rows, all or none. `times` has an instant or a null for each row, or one for all."""
        starts = self._starts_of(times)
        rows = len(times) if isinstance(times, pa.Array | pa.ChunkedArray) else None
        if isinstance(data, pa.RecordBatch) and rows in (None, data.num_rows):
            self._accumulator.add(Chunk(data, starts))
        else:
            self._accumulator.add_all(_chunks(data, starts, rows))

    def adopt(self, batch: pa.RecordBatch, times: pa.Array | None) -> None:
        """Like `update`, for a batch whose memory nobody will change: it need not be copied to wait."""
        self._accumulator.add(Chunk(batch, self._starts_of(times), is_borrowed=False))

    def _starts_of(self, times: pa.Array | pa.ChunkedArray | int | None) -> Integers | int:
        if times is None or self.grid is None:
            return UNDATED
        if isinstance(times, int | np.integer):
            return int(self.grid.floor(int(times)))
        instants = times.combine_chunks() if isinstance(times, pa.ChunkedArray) else times
        if instants.null_count == len(instants):
            return UNDATED
        if not instants.null_count:
            dated = np.from_dlpack(instants).astype(np.int64, copy=False)
            first, last = self.grid.floor(int(dated.min())), self.grid.floor(int(dated.max()))
            return first if first == last else self.grid.floor_all(dated)
        dated = np.from_dlpack(instants.drop_null()).astype(np.int64, copy=False)
        with_undated = np.full(len(instants), UNDATED)
        with_undated[instants.is_valid().to_numpy(zero_copy_only=False)] = self.grid.floor_all(dated)
        return with_undated

    @property
    def _plan(self) -> Plan:
        return self._accumulator.plan

    @property
    def settings(self) -> CountingSettings:
        return self._plan.settings

    @property
    def rows(self) -> int:
        return self._accumulator.rows

    @property
    def nbytes(self) -> int:
        return sum(counts.nbytes for counts in self._accumulator.settle().values())

    @property
    def panes(self) -> Mapping[int, Profile]:
        """By their starts, in order."""
        counted = self._accumulator.settle()
        return LazyMapping(
            sorted(counted.keys() - {UNDATED}), lambda start: Profile.of(self._plan, counted[start])
        )

    @property
    def undated(self) -> Profile:
        return Profile.of(self._plan, self._accumulator.settle().get(UNDATED, EMPTY))

    def total(self) -> Profile:
        return Profile.of(
            self._plan, merge(list(self._accumulator.settle().values()), self._accumulator.threads)
        )

    def without_times(self) -> "PanedProfile":
        """The same rows, all undated."""
        return self._holding(self._plan, None, {UNDATED: self.total().counts})

    def regridded(self, grid: Grid) -> "PanedProfile":
        """The same rows in the panes of another grid, each of which must hold whole panes of this one."""
        counted = self._accumulator.settle()
        if self.grid is None or self.grid == grid:
            return self._holding(self._plan, grid, counted)
        moved = []
        for start, counts in counted.items():
            target = start if start == UNDATED else grid.floor(start)
            if start != UNDATED and grid.floor(self.grid.step(start) - 1) != target:
                raise MismatchError(f"panes of {_spell(self.grid)} do not fit into panes of {_spell(grid)}")
            moved.append((target, counts))
        return self._holding(self._plan, grid, _merge_by_start(moved))

    def conformed(self, settings: CountingSettings) -> "PanedProfile":
        """See `Profile.conformed`."""
        plan, counted = plan_for(settings), self._accumulator.settle()
        return self._holding(
            plan, self.grid, {start: conform(counted[start], self._plan, plan) for start in counted}
        )

    def mismatches(self, settings: CountingSettings) -> list[str]:
        """See `Profile.mismatches`."""
        plan = plan_for(settings)
        by_layout = {counts.layout: counts for counts in self._accumulator.settle().values()}
        reasons = (
            reason for counts in by_layout.values() for reason in find_mismatches(counts, self._plan, plan)
        )
        return list(dict.fromkeys(reasons))

    @classmethod
    def merge(cls, many: Iterable["PanedProfile"]) -> "PanedProfile":
        parts = [(paned, paned._accumulator.settle()) for paned in many]
        dated = [paned.grid for paned, counted in parts if counted.keys() - {UNDATED}]
        grids = list(dict.fromkeys(dated)) or [paned.grid for paned, _ in parts if paned.grid][:1]
        if len(grids) > 1:
            raise MismatchError(f"panes of {_spell(grids[0])} do not merge with panes of {_spell(grids[1])}")
        plan = common_plan(
            [(paned._plan, counts) for paned, counted in parts for counts in counted.values() or [EMPTY]]
        )
        panes = _merge_by_start(pane for _, counted in parts for pane in counted.items())
        return cls._holding(plan, grids[0] if grids else None, panes)

    def __add__(self, other: "PanedProfile") -> "PanedProfile":
        return PanedProfile.merge([self, other]) if isinstance(other, PanedProfile) else NotImplemented

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, PanedProfile):
            return NotImplemented
        return (self.grid, self.panes, self.undated) == (other.grid, other.panes, other.undated)

    def __repr__(self) -> str:
        return f"<PanedProfile of {self.rows:,} rows in {len(self.panes):,} panes>"

    def to_bytes(self, newest_version: int = VERSION) -> bytes:
        contents = Contents(self._plan, self.grid, self._accumulator.settle())
        return encode(contents, min(newest_version, VERSION))

    @classmethod
    def from_bytes(cls, data: bytes) -> "PanedProfile":
        """Safe on bytes from anyone. A profile that was saved without panes gives undated rows."""
        return cls._holding(*decode(data))

    def __reduce__(self) -> tuple[Any, ...]:
        return PanedProfile.from_bytes, (self.to_bytes(),)


def _chunks(data: Any, starts: Integers | int, expected_rows: int | None) -> Iterator[Chunk]:
    rows = 0
    for batch in batches_of(data):
        mine = slice(rows, rows := rows + batch.num_rows)
        if expected_rows is not None and rows > expected_rows:
            break
        yield Chunk(batch, starts if isinstance(starts, int) else starts[mine])
    if expected_rows not in (None, rows):
        raise InputError(f"there are {expected_rows:,} times, but not as many rows")


def _merge_by_start(panes: Iterable[tuple[int, Counts]]) -> dict[int, Counts]:
    parts = defaultdict(list)
    for start, counts in panes:
        parts[start].append(counts)
    return {start: merge(each, cores()) for start, each in parts.items()}


def _spell(grid: Grid | None) -> str:
    return f"{format_duration(grid.every)} ({grid.zone})" if grid else "no length"
