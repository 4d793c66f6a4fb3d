"""A profile: the histograms of a table's columns, which add up exactly however the rows were split."""

from collections.abc import Callable, Iterable, Mapping
from operator import itemgetter
from typing import Any, TypeVar, cast

import pyarrow as pa

from driftmon.errors import MismatchError
from driftmon.histograms.accumulator import UNDATED, Accumulator, Chunk
from driftmon.histograms.counts import EMPTY, Counts, merge, pair_segments
from driftmon.histograms.encoding import Contents, decode, encode
from driftmon.histograms.frames import batches_of
from driftmon.histograms.histogram import Column, JointHistogram, ModelLoss
from driftmon.histograms.loss import read_loss
from driftmon.histograms.plan import Plan, plan_for
from driftmon.histograms.reading import names_of_times, read_columns, read_joints, read_kinds
from driftmon.histograms.selection import conform, find_mismatches, replace_columns
from driftmon.histograms.settings import CountingSettings, Kind
from driftmon.histograms.threads import cores

_View = TypeVar("_View")


class Profile:
    """Safe to update and read from several threads. Counting uses up to `threads`, by default one a core."""

    def __init__(self, settings: CountingSettings | None = None, *, threads: int | None = None) -> None:
        self._accumulator = Accumulator(plan_for(settings), threads)
        self._views: tuple[int, dict[str, Any]] = (0, {})

    @classmethod
    def of(cls, plan: Plan, counts: Counts) -> "Profile":
        profile = cls.__new__(cls)
        profile._accumulator = Accumulator(plan, counted={UNDATED: counts})
        profile._views = (counts.rows, {"counts": counts})
        return profile

    def update(self, data: Any) -> None:
        """Count Arrow data, a pandas or Polars frame, or a dict of columns: all of it or none."""
        if isinstance(data, pa.RecordBatch):
            self._accumulator.add(Chunk(data, UNDATED))
        else:
            self._accumulator.add_all(Chunk(batch, UNDATED) for batch in batches_of(data))

    def _view(self, name: str, read: Callable[[Counts], _View]) -> _View:
        """Something read from the counts, kept until more rows come."""
        rows, views = self._views
        if rows != self.rows or not views:
            counts = self._accumulator.settle().get(UNDATED, EMPTY)
            views = {"counts": counts}
            self._views = (counts.rows, views)
        if name not in views:
            views[name] = read(views["counts"])
        return cast(_View, views[name])

    @property
    def counts(self) -> Counts:
        return self._view("counts", lambda counts: counts)

    @property
    def plan(self) -> Plan:
        return self._accumulator.plan

    @property
    def settings(self) -> CountingSettings:
        return self.plan.settings

    @property
    def rows(self) -> int:
        return self._accumulator.rows

    @property
    def nbytes(self) -> int:
        return self.counts.nbytes

    @property
    def columns(self) -> Mapping[str, Column]:
        """Every column seen but those that the settings ignore."""
        return self._view("columns", lambda counts: read_columns(counts, self.plan))

    def kinds(self) -> dict[str, Kind]:
        """The kind of each column that has held a value."""
        return dict(self._view("kinds", lambda counts: read_kinds(counts, self.columns)))

    def with_values(self) -> set[str]:
        """The columns that have held a value: those with a kind, and those of times."""
        return self.kinds().keys() | names_of_times(self.counts)

    @property
    def pairs(self) -> Mapping[tuple[str, str], JointHistogram]:
        return self._view("pairs", lambda counts: read_joints(counts, "pair", itemgetter(0, 1)))

    @property
    def label_joints(self) -> Mapping[str, JointHistogram]:
        """Each column against the model's label."""
        return self._view("label_joints", lambda counts: read_joints(counts, "label", itemgetter(0)))

    @property
    def segments(self) -> Mapping[str, Mapping[str, "Profile"]]:
        """By segmenting column, then by its value."""
        return {
            by: {name: Profile.of(self.plan, segments[name]) for name in sorted(segments)}
            for by, segments in self.counts.segments.items()
        }

    @property
    def model(self) -> ModelLoss | None:
        return read_loss(self.counts.sums)

    @classmethod
    def merge(cls, profiles: Iterable["Profile"]) -> "Profile":
        parts = [(profile.plan, profile.counts) for profile in profiles]
        return cls.of(common_plan(parts), merge([counts for _, counts in parts], cores()))

    def __add__(self, other: "Profile") -> "Profile":
        return Profile.merge([self, other]) if isinstance(other, Profile) else NotImplemented

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Profile):
            return NotImplemented
        parts = ("rows", "columns", "pairs", "label_joints", "model", "segments")
        return all(getattr(self, part) == getattr(other, part) for part in parts)

    def __repr__(self) -> str:
        return f"<Profile of {self.rows:,} rows and {len(self.columns):,} columns>"

    def with_columns(self, other: "Profile", columns: Iterable[str]) -> "Profile":
        """This profile with these columns, and their segments, pairs and loss, as `other` has them."""
        plan = common_plan([(self.plan, self.counts), (other.plan, other.counts)])
        names = frozenset(columns)
        if not names:
            return Profile.of(self.plan, self.counts)
        return Profile.of(plan, replace_columns(self.counts, other.counts, names, plan.settings.model))

    def conformed(self, settings: CountingSettings) -> "Profile":
        """This profile under other settings. A column whose setting differs starts again from no rows."""
        plan = plan_for(settings)
        return Profile.of(plan, conform(self.counts, self.plan, plan))

    def mismatches(self, settings: CountingSettings) -> list[str]:
        """Why this profile would not merge with one counted under those settings."""
        return list(find_mismatches(self.counts, self.plan, plan_for(settings)))

    def to_bytes(self) -> bytes:
        return encode(Contents(self.plan, None, self._accumulator.settle()))

    @classmethod
    def from_bytes(cls, data: bytes) -> "Profile":
        """Safe on bytes from anyone. A profile that was saved in panes gives their total."""
        plan, _, panes = decode(data)
        return cls.of(plan, merge(list(panes.values()), cores()))

    def __reduce__(self) -> tuple[Any, ...]:
        return Profile.from_bytes, (self.to_bytes(),)


def common_plan(parts: list[tuple[Plan, Counts]]) -> Plan:
    """The plan of the first part that holds anything, provided that all fit it."""
    plans = [plan for plan, counts in parts if counts is not EMPTY] or [plan for plan, _ in parts]
    common = plans[0] if plans else plan_for(None)
    for plan, counts in parts:
        if plan is not common and (reason := next(find_mismatches(counts, plan, common), None)):
            raise MismatchError(f"a profile does not merge with the others: {reason}")
    return common


def align_segments(reference: Profile, current: Profile, by: str) -> dict[str, tuple[Profile, Profile]]:
    """Each segment of either side, pooled alike, with an empty profile for a side that lacks it."""
    return {
        name: (Profile.of(reference.plan, first), Profile.of(current.plan, second))
        for name, (first, second) in pair_segments(reference.counts, current.counts, by).items()
    }
