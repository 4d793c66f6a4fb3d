"""Merges stored profiles, and remembers the merges that the next windows will need again.

A merge is remembered under the names of what went into it. Stored profiles never change, so nothing
remembered goes stale. Long stretches are cut on a fixed tree of time, whose nodes outlast many windows.
"""

from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import groupby, islice
from typing import NamedTuple

from driftmon.errors import StoreError
from driftmon.histograms.profile import Profile
from driftmon.histograms.settings import CountingSettings
from driftmon.monitor.storage import Storage

_CACHE_BYTES = 192 << 20
_CACHE_ENTRIES = 192
_BRANCHES = 4
_AT_ONCE = 32
# Merging this few rows anew costs less than keeping a tree of them.
_FEW_ROWS = 4_000


class Piece(NamedTuple):
    start: int
    rows: int
    parts: tuple[str, ...]
    holes: frozenset[str]
    """Columns to leave out, as if these rows had never been counted for them."""


class Merger:
    def __init__(self, storage: Storage, counting: CountingSettings, pane: int) -> None:
        self.empty = Profile(counting)
        self._storage = storage
        self._counting = counting
        self._pane = pane
        self._cache: OrderedDict[Hashable, tuple[Profile, int]] = OrderedDict()
        self._bytes = 0

    def save(self, name: str, profile: Profile) -> None:
        self._storage.save_profile(name, profile)
        self._remembered(name, lambda: profile)

    def delete(self, name: str) -> None:
        self._storage.delete(name)
        self._bytes -= self._cache.pop(name, (None, 0))[1]

    def load(self, name: str) -> Profile:
        return _handed_out(self._part(name))

    def _part(self, name: str) -> Profile:
        return self._remembered(name, lambda: self._load(name))

    def _load(self, name: str) -> Profile:
        profile = self._storage.load_profile(name)
        if profile is None:
            raise StoreError(f"the state is damaged: {name} is missing")
        return profile.conformed(self._counting)

    def read(self, names: Iterable[str]) -> Profile:
        return self.combine(map(self._part, names))

    def combine(self, profiles: Iterable[Profile]) -> Profile:
        """Merge any number of profiles, with few of them in memory at a time."""
        remaining = iter(profiles)
        held: list[Profile] = []
        while more := list(islice(remaining, _AT_ONCE)):
            held += more
            if len(held) > 1:
                held = [Profile.merge(held)]
        return held[0] if held else self.empty

    def merge(self, pieces: Sequence[Piece]) -> Profile:
        """The merge of pieces that are in order of time."""
        return _handed_out(self._merge(pieces)) if pieces else self.empty

    def _merge(self, pieces: Sequence[Piece]) -> Profile:
        if len(pieces) == 1 and not pieces[0].holes:
            parts = pieces[0].parts
            return self._part(parts[0]) if len(parts) == 1 else self.read(parts)
        return self._remembered(tuple(pieces), lambda: self.combine(self._branches(pieces)))

    def _branches(self, pieces: Sequence[Piece]) -> Iterator[Profile]:
        if len(pieces) == 1:
            yield self.read(pieces[0].parts).with_columns(self.empty, pieces[0].holes)
            return
        if len(pieces) <= _BRANCHES or (
            len(pieces) <= _AT_ONCE and sum(piece.rows for piece in pieces) <= _FEW_ROWS
        ):
            yield from (self._merge([piece]) for piece in pieces)
            return
        width = self._pane
        while width * _BRANCHES <= pieces[-1].start - pieces[0].start:
            width *= _BRANCHES
        groups = [list(group) for _, group in groupby(pieces, key=lambda piece: piece.start // width)]
        if len(groups) == 1:
            groups = [[piece] for piece in pieces]
        yield from map(self._merge, groups)

    def _remembered(self, key: Hashable, make: Callable[[], Profile]) -> Profile:
        if found := self._cache.get(key):
            self._cache.move_to_end(key)
            return found[0]
        profile = make()
        size = profile.nbytes
        self._cache[key] = profile, size
        self._bytes += size
        while self._bytes > _CACHE_BYTES or len(self._cache) > _CACHE_ENTRIES:
            self._bytes -= self._cache.popitem(last=False)[1][1]
        return profile


def _handed_out(profile: Profile) -> Profile:
    # Reading a profile's columns unpacks them to many times the size, which must not stay in the cache.
    return Profile.of(profile.plan, profile.counts)
