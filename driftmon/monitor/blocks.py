"""The counts that a monitor keeps: one block for each pane, and longer blocks for the more distant past.

A delivery is stored as it is, as one more part of its block. Parts are merged as they pile up.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from driftmon.histograms.grid import Grid
from driftmon.histograms.profile import Profile
from driftmon.histograms.settings import CountingSettings
from driftmon.monitor.merging import Merger, Piece
from driftmon.monitor.storage import Storage
from driftmon.monitor.windows import Interval

_PREFIX = "pane/"
_FEWEST_PARTS, _MOST_PARTS = 6, 48
_PARTS_BYTES = 32 << 20
# A long block is rewritten when it is complete, or when this many panes wait to join it.
_MOST_WAITING = 60
_START, _END = attrgetter("start"), attrgetter("end")


class Block(NamedTuple):
    start: int
    end: int
    rows: int
    parts: tuple[str, ...]
    """Names in storage. Each spells `start/end/rows/serial`, so blocks need no index of their own."""

    def piece(self, holes: frozenset[str] = frozenset()) -> Piece:
        return Piece(self.start, self.rows, self.parts, holes)


class Blocks:
    def __init__(self, storage: Storage, counting: CountingSettings, grid: Grid) -> None:
        self.merger = Merger(storage, counting, grid.every)
        self._storage = storage
        self._grid = grid
        stored = sorted((_spelled(name), name) for name in storage.names(_PREFIX))
        self._serial = max((serial for (*_, serial), _ in stored), default=0)
        self._compacted_until: int | None = None
        self.all: list[Block] = []
        for (start, end), found in groupby(stored, key=lambda part: part[0][:2]):
            names = tuple(sorted((name for _, name in found), key=lambda name: _spelled(name)[3]))
            self.all.append(Block(start, end, sum(map(_rows, names)), names))

    def overlapping(self, stretch: Interval) -> list[Block]:
        first = bisect_right(self.all, stretch.start, key=_END)
        return self.all[first : bisect_left(self.all, stretch.end, key=_START)]

    def after(self, instant: int) -> list[Block]:
        return self.all[bisect_right(self.all, instant, key=_END) :]

    def merged(self, blocks: Iterable[Block]) -> Profile:
        return self.merger.merge([block.piece() for block in blocks])

    def add(self, start: int, profile: Profile) -> None:
        """File the counts of the pane that begins at `start`."""
        end = self._grid.step(start)
        place = bisect_right(self.all, start, key=_END)
        if place == len(self.all) or self.all[place].start >= end:
            self.all.insert(place, Block(start, end, 0, ()))
        block = self.all[place]
        parts = (*block.parts, self._save(block, profile))
        self.all[place] = block._replace(rows=block.rows + profile.rows, parts=parts)
        if len(parts) >= min(max(_PARTS_BYTES // (profile.nbytes + 1), _FEWEST_PARTS), _MOST_PARTS):
            self._fold_small_parts(place)

    def _fold_small_parts(self, place: int) -> None:
        # A part with more rows than all later ones stays, so small deliveries seldom rewrite a large pane.
        block = self.all[place]
        kept, later = 0, block.rows
        while kept < len(block.parts) // 2 and (rows := _rows(block.parts[kept])) > later - rows:
            kept, later = kept + 1, later - rows
        folded = self._fold(block, block.parts[kept:])
        self.all[place] = block._replace(parts=(*block.parts[:kept], folded))

    def seal(self, stretch: Interval) -> None:
        """Leave each block of a stretch in one part."""
        for block in self.overlapping(stretch):
            if len(block.parts) > 1:
                self._join([block])

    def compact(self, before: int, coarse: Grid) -> None:
        """Join the blocks that end by `before` into one for each pane of a coarser grid."""
        since = self._compacted_until
        first = 0 if since is None else bisect_left(self.all, since, key=_START)
        waiting = self.all[first : bisect_right(self.all, before, key=_END)]
        self._compacted_until = coarse.floor(before)
        for start, found in groupby(waiting, key=lambda block: coarse.floor(block.start)):
            blocks = list(found)
            if len(blocks) > (1 if start < self._compacted_until else _MOST_WAITING):
                self._join(blocks)

    def forget(self, before: int) -> None:
        count = bisect_right(self.all, before, key=_END)
        self._delete(name for block in self.all[:count] for name in block.parts)
        del self.all[:count]

    def refile(self, blocks: Sequence[Block]) -> None:
        """Move the last blocks, which were made on another grid, each to the pane in which it starts."""
        del self.all[len(self.all) - len(blocks) :]
        for block in blocks:
            self.add(self._grid.floor(block.start), self.merger.read(block.parts))
            self._delete(block.parts)

    def _join(self, blocks: Sequence[Block]) -> None:
        whole = Block(blocks[0].start, blocks[-1].end, sum(block.rows for block in blocks), ())
        name = self._fold(whole, [name for block in blocks for name in block.parts])
        first = bisect_left(self.all, whole.start, key=_START)
        self.all[first : first + len(blocks)] = [whole._replace(parts=(name,))]

    def _fold(self, block: Block, names: Sequence[str]) -> str:
        folded = self._save(block, self.merger.read(names))
        self._delete(names)
        return folded

    def _save(self, block: Block, profile: Profile) -> str:
        self._serial += 1
        name = f"{_PREFIX}{block.start}/{block.end}/{profile.rows}/{self._serial}"
        self.merger.save(name, profile)
        return name

    def _delete(self, names: Iterable[str]) -> None:
        for name in names:
            self.merger.delete(name)


def _spelled(name: str) -> tuple[int, ...]:
    return tuple(map(int, name.split("/")[1:]))


def _rows(name: str) -> int:
    return _spelled(name)[2]
