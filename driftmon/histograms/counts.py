"""The immutable inside of a profile: packed records, exact sums and segments, and how they merge."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from driftmon.histograms.histogram import Integers
from driftmon.histograms.jobs import gather, merge_jobs
from driftmon.histograms.layout import Layout, layout_of, union
from driftmon.histograms.threads import map_in_threads
from driftmon.histograms.workspace import workspace

SEGMENT_CAP = 256
SEGMENT_GROUPS = tuple(f"(group {number + 1} of 64)" for number in range(64))
"""Past the cap, segments are pooled by a hash of their value: every row stays covered, in any order."""

_GROUP_NAMES = frozenset(SEGMENT_GROUPS)
_SHARES_A_THREAD = 3
_PARTS_AT_ONCE = 256
_BYTES_WORTH_A_THREAD = 1 << 20

Total = tuple[
    Literal[
        "extra_rows", "elements", "text_rows", "token_squares", "token_cubes", "model", "label", "loss_step"
    ],
    str,
]
"""What is summed, and for which column, figure of the model, label or step of the loss.
`extra_rows` is how far a column's rows differ from the profile's, once it has been replaced or restarted."""
MODEL_TOTALS = ("model", "label", "loss_step")


class Records(NamedTuple):
    """A packed record for each slot of a layout."""

    packed: Any
    addresses: Integers
    sizes: Integers


class Counts(NamedTuple):
    rows: int
    layout: Layout
    records: Records
    sums: Mapping[Total, int]
    segments: Mapping[str, Mapping[str, "Counts"]]

    @property
    def nbytes(self) -> int:
        inner = sum(segment.nbytes for by in self.segments.values() for segment in by.values())
        return sum(array.nbytes for array in self.records) + inner


_NONE = np.zeros(0, np.int64)
EMPTY = Counts(0, layout_of({}, ()), Records(np.zeros(0, np.uint8), _NONE, _NONE), {}, {})


def copy_records(addresses: Integers, sizes: Integers) -> Records:
    return Records(*gather(addresses, sizes), sizes)


def run_jobs(
    run: Callable[[slice], tuple[Any, Integers]], jobs: int, groups: int, threads: int
) -> list[Records]:
    """Deal jobs out to threads, and return each group's records. `run` calls a kernel on its share."""
    ways = min(jobs, 1 if threads == 1 else _SHARES_A_THREAD * threads)
    shares = [slice(first, None, ways) for first in range(ways)]
    results = map_in_threads(run, shares, threads)
    addresses, sizes = np.empty((2, groups, jobs), np.int64)
    for share, (packed, lengths) in zip(shares, results, strict=True):
        ends = lengths.cumsum().reshape(lengths.shape) + packed.__array_interface__["data"][0]
        addresses[:, share], sizes[:, share] = (ends - lengths).T, lengths.T
    return [copy_records(addresses[group], sizes[group].copy()) for group in range(groups)]


def merge(parts: Sequence[Counts], threads: int = 1) -> Counts:
    parts = [part for part in parts if part is not EMPTY]
    if len(parts) <= 1:
        return parts[0] if parts else EMPTY
    if len(parts) > _PARTS_AT_ONCE:
        starts = range(0, len(parts), _PARTS_AT_ONCE)
        return merge([merge(parts[start : start + _PARTS_AT_ONCE], threads) for start in starts], threads)
    layout, records = _merge_records(parts, threads)
    return Counts(
        sum(part.rows for part in parts),
        layout,
        records,
        add_sums(part.sums for part in parts),
        _merge_segments(parts, threads),
    )


def add_sums(many: Iterable[Mapping[Total, int]]) -> dict[Total, int]:
    sums: Counter[Total] = Counter()
    for each in many:
        if each:
            sums.update(each)
    return {total: amount for total, amount in sums.items() if amount}


def _merge_records(parts: Sequence[Counts], threads: int) -> tuple[Layout, Records]:
    layouts = list({part.layout: None for part in parts})
    if len(layouts) == 1:
        layout, addresses = layouts[0], np.array([part.records.addresses for part in parts])
    else:
        layout = union(layouts)
        places = {each: [layout.positions[slot] for slot in each.slots] for each in layouts}
        addresses = np.zeros((len(parts), len(layout.slots)), np.int64)
        for row, part in zip(addresses, parts, strict=True):
            row[places[part.layout]] = part.records.addresses

    def run(share: slice) -> tuple[Any, Integers]:
        return merge_jobs(workspace(), layout.forms[share].copy(), addresses.T[share].copy())

    is_large = sum(len(part.records.packed) for part in parts) >= _BYTES_WORTH_A_THREAD
    return layout, run_jobs(run, len(layout.slots), 1, threads if is_large else 1)[0]


def _merge_segments(parts: Sequence[Counts], threads: int) -> dict[str, dict[str, Counts]]:
    found: dict[str, list[tuple[str, Counts]]] = defaultdict(list)
    for part in parts:
        for by, segments in part.segments.items():
            found[by] += segments.items()
    return {
        by: _merge_named(named, needs_pooling({name for name, _ in named}), threads)
        for by, named in found.items()
    }


def _merge_named(named: Iterable[tuple[str, Counts]], pooled: bool, threads: int = 1) -> dict[str, Counts]:
    parts = defaultdict(list)
    for name, counts in named:
        parts[group_of(name) if pooled else name].append(counts)
    return dict(zip(parts, map_in_threads(merge, list(parts.values()), threads), strict=True))


def needs_pooling(names: set[str]) -> bool:
    return len(names) > SEGMENT_CAP or not _GROUP_NAMES.isdisjoint(names)


def group_of(name: str) -> str:
    return name if name in _GROUP_NAMES else SEGMENT_GROUPS[zlib.crc32(name.encode()) % len(SEGMENT_GROUPS)]


def pair_segments(first: Counts, second: Counts, by: str) -> dict[str, tuple[Counts, Counts]]:
    """Each segment of either side, pooled alike, with `EMPTY` for a side that lacks it."""
    sides = [counts.segments.get(by, {}) for counts in (first, second)]
    pooled = needs_pooling({*sides[0], *sides[1]})
    firsts, seconds = (_merge_named(side.items(), pooled) for side in sides)
    return {name: (firsts.get(name, EMPTY), seconds.get(name, EMPTY)) for name in sorted(firsts | seconds)}
