"""What a profile holds, as it is read: immutable, and the same for the same rows however counted."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from driftmon.histograms.keys import bucket_bounds, mean_of
from driftmon.histograms.settings import Kind

Integers = NDArray[np.int64]
Floats = NDArray[np.float64]

HOLDS_TIMES = "it holds times, which always move on; set `kind` to watch it"
"""Saved profiles hold these words, and their times are known by them."""


class _Comparable:
    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and all(
            np.array_equal(mine, theirs) if isinstance(mine, np.ndarray) else mine == theirs
            for mine, theirs in (
                (getattr(self, each.name), getattr(other, each.name))
                for each in fields(self)  # type: ignore[arg-type]
                if each.compare
            )
        )


@dataclass(frozen=True, eq=False)
class _Histogram(_Comparable):
    keys: Integers
    """The occupied buckets, ascending: each is a value's 64-bit key shifted right by `shift`."""
    counts: Integers
    shift: int
    """0 while every value has a bucket of its own."""
    total: int
    """Rows, or elements for the contents of a list; missing ones included."""
    missing: int
    """Nulls, NaN, rows without this column, and `retyped` values."""
    retyped: int
    """Values that came as another kind than most of the column's."""


@dataclass(frozen=True, eq=False)
class NumberHistogram(_Histogram):
    kind: ClassVar[Kind] = "number"
    minimum: float
    maximum: float
    float32: bool
    """Whether any value came as float32."""
    whole: bool
    """Whether every value is an integer."""
    distinct: float | None
    """Exact at shift 0; else within about 3% for whole numbers, and unknown for others."""
    ring: NDArray[np.uint8]
    """Counts by finer bits of the key, left packed: `align_numbers` needs them only for a crowded bucket."""

    @property
    def bounds(self) -> tuple[Floats, Floats]:
        """The least and the greatest value that each bucket can hold."""
        return bucket_bounds(self.keys, self.shift, self.minimum, self.maximum)

    @property
    def mean(self) -> float | None:
        """From the buckets' centres, so exact at shift 0. None when there is an infinity."""
        lows, highs = self.bounds
        if math.isinf(self.minimum) or math.isinf(self.maximum):
            return None
        return mean_of(lows, highs, self.counts, self.total - self.missing)


@dataclass(frozen=True, eq=False)
class CategoryHistogram(_Histogram):
    """Keys are hashes of the values. Past the cap they are shifted, so that values share buckets."""

    kind: ClassVar[Kind] = "category"
    distinct: float
    """Exact at shift 0; else within about 3%."""
    read_names: Callable[[], Mapping[int, str]] = field(compare=False, repr=False)

    @property
    def hashed(self) -> bool:
        return self.shift > 0

    @cached_property
    def names(self) -> Mapping[int, str]:
        """By key: every value's name or, once hashed, the name of a frequent value that leads its bucket."""
        return self.read_names()


@dataclass(frozen=True, eq=False)
class TextHistogram(CategoryHistogram):
    """Counts tokens, each once per row that holds it. `total` and `missing` still count rows."""

    kind: ClassVar[Kind] = "text"
    token_squares: int
    """The sum over rows of (tokens in the row) squared, which bounds the dependence between tokens."""
    token_cubes: int
    """The same cubed, with a row taken as 10,000 tokens at most."""


@dataclass(frozen=True)
class EmptyColumn:
    """A column that held no value, and so has no kind."""

    kind: ClassVar[None] = None
    total: int

    @property
    def missing(self) -> int:
        return self.total


@dataclass(frozen=True)
class SkippedColumn:
    kind: ClassVar[None] = None
    reason: str


@dataclass(frozen=True)
class SkippedTimes(SkippedColumn):
    """Timestamps, dates or times of day, of which nothing is kept but how many are missing."""

    reason: str = field(default=HOLDS_TIMES, init=False)
    total: int = field(kw_only=True)
    missing: int = field(kw_only=True)


Histogram = NumberHistogram | CategoryHistogram
Column = Histogram | EmptyColumn | SkippedColumn


@dataclass(frozen=True, eq=False)
class Axis(_Comparable):
    kind: Literal["number", "category"]
    keys: Integers
    """As in a histogram, at a shift of its own. Numbers ascend by value."""
    shift: int
    float32: bool


@dataclass(frozen=True, eq=False)
class JointHistogram(_Comparable):
    """The rows in which both columns have a value."""

    first: Axis
    second: Axis
    table: Integers
    """A row for each key of `first` and a column for each key of `second`."""


@dataclass(frozen=True)
class ModelLoss:
    rows: int
    labelled: int
    """Rows with a label and a usable prediction: those that the figures below cover."""
    unusable: int
    """Rows with a label of no known class, or with a prediction that is missing or not a probability."""
    loss_sum: float
    """In bits."""
    loss_squares: float
    loss_counts: tuple[int, ...]
    """Rows by their loss in eighths of a bit, rounded down."""
    labels: Mapping[str, int]
