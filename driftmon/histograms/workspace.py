"""The sizes that bound every histogram, and each thread's scratch memory for the kernels.

The budgets, caps and shifts are part of the profile format: profiles counted with others would not merge.
"""

import mmap
import secrets
import threading
from typing import Any

import numpy as np

from driftmon.histograms.keys import RING_CELLS

NUMBER_BUDGET = 2_048
CATEGORY_CAP = 4_096
CATEGORY_SHIFT = 64 - 11
TOKEN_CAP = 16_384
TOKEN_SHIFT = 64 - 13
AXIS_BUDGET = 256
AXIS_SHIFT = 64 - 6
NAME_BYTES = 120
REGISTERS = 1_024

BLOCK = 512
"""Hot loops find the places of this many keys and then count them, as the first step is vectorised."""
DENSE_SLOTS = 32_768
TALLY_CAPACITY = AXIS_BUDGET * AXIS_BUDGET
RECORD_BYTES = 3 << 20
"""More than the longest record takes, which is that of `TOKEN_CAP` tokens with the longest names."""

_ENTRIES = (np.int64, TALLY_CAPACITY + 8)
_TALLY = np.dtype([("size", np.int64), ("shift", np.int64), ("keys", *_ENTRIES), ("counts", *_ENTRIES)])

# One structured record, so that kernels pass a single pointer. Pages that are never touched cost nothing.
_WORKSPACE = np.dtype(
    [
        *((tally, _TALLY) for tally in ("result", "part", "spare", "first_axis", "second_axis")),
        *((array, *_ENTRIES) for array in ("origins", "names", "votes", "part_names", "part_votes", "cells")),
        ("leaders", np.int64, TOKEN_CAP),
        ("ring", np.int64, RING_CELLS),
        ("registers", np.int64, REGISTERS),
        ("digits", np.int64, 256),
        ("multiplier", np.int64),
        ("table_shift", np.uint64),
        ("table", np.uint16, 4 * TOKEN_CAP),
        ("block", np.uint64, BLOCK),
        ("dense", np.uint32, DENSE_SLOTS),
        # Twice the size, so that reading a damaged record from its start cannot leave it.
        ("record", np.uint8, 2 * RECORD_BYTES),
    ]
)

Tally = Any
"""Ascending `keys[:size]`, each a full key shifted right by `shift`, and their `counts`."""
Work = Any

_local = threading.local()


def workspace() -> Any:
    """The calling thread's scratch memory, as an array of one `Work`."""
    if not hasattr(_local, "work"):
        # Not `np.zeros`, which asks for huge pages and so makes all of it resident.
        _local.work = np.frombuffer(mmap.mmap(-1, _WORKSPACE.itemsize, access=mmap.ACCESS_COPY), _WORKSPACE)
        # Random, so that no input can be made to collide in the hash table. Results do not depend on it.
        _local.work["multiplier"] = secrets.randbits(63) | 1
    return _local.work
