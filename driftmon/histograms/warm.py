"""Compiling the kernels ahead of their first use."""

import pyarrow as pa

from driftmon.histograms.align import align_categories, align_numbers
from driftmon.histograms.histogram import CategoryHistogram, NumberHistogram
from driftmon.histograms.profile import Profile
from driftmon.histograms.settings import CountingSettings


def warm_up() -> None:
    """Compile every kernel of this package, or load it from the cache."""
    profile = Profile(CountingSettings(segments=("name",)), threads=1)
    profile.update({"amount": pa.array([0.1, 2.0], pa.float32()), "name": ["a", "b"]})
    profile.update({"amount": pa.array(range(5_000), pa.float32())})
    for column in Profile.from_bytes(profile.to_bytes()).columns.values():
        if isinstance(column, NumberHistogram):
            align_numbers(column, column)
            _ = column.mean
        elif isinstance(column, CategoryHistogram):
            align_categories(column, column)
