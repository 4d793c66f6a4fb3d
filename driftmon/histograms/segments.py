"""Which segment each row belongs to."""

import numpy as np
import pyarrow as pa

from driftmon.histograms.conversion import as_codes
from driftmon.histograms.counts import group_of, needs_pooling
from driftmon.histograms.groups import Groups
from driftmon.histograms.histogram import Integers
from driftmon.histograms.leaves import shorten
from driftmon.histograms.workspace import NAME_BYTES

MISSING_SEGMENT = "(missing)"
_EMPTY_SEGMENT = "(empty)"


def split_into_segments(by: pa.Array, panes: Groups) -> tuple[Groups, list[tuple[int, str]]]:
    """A group for each segment of each pane, and the pane and name of each."""
    codes, values = as_codes(by)
    names = [_name_of(value) for value in values]
    if panes.codes is None:
        cells, positions = np.flatnonzero(np.bincount(codes)).tolist(), codes
        places = cells
    else:
        cells, positions = number_distinct(panes.codes * len(names) + codes)
        places = list(range(len(cells)))
    segments = [(cell // len(names), names[cell % len(names)]) for cell in cells]

    found: list[set[str]] = [set() for _ in range(panes.count)]
    for pane, name in segments:
        found[pane].add(name)
    pooled = [needs_pooling(each) for each in found]
    groups: dict[tuple[int, str], int] = {}
    group_at = np.empty(max(places) + 1, np.int64)
    group_at[places] = [
        groups.setdefault((pane, group_of(name) if pooled[pane] else name), len(groups))
        for pane, name in segments
    ]
    return Groups(len(by), len(groups), group_at.take(positions)), list(groups)


def number_distinct(values: Integers) -> tuple[list[int], Integers]:
    """The distinct values, and the position of each value among them."""
    encoded = pa.Array.from_buffers(pa.int64(), len(values), [None, pa.py_buffer(values)]).dictionary_encode()
    return encoded.dictionary.to_pylist(), np.from_dlpack(encoded.indices).astype(np.int64)


def _name_of(value: str | None) -> str:
    return MISSING_SEGMENT if value is None else shorten(value, NAME_BYTES) or _EMPTY_SEGMENT
