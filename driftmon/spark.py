"""Profiles of Spark DataFrames, counted and merged on the executors. The driver receives no row."""

import logging
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from driftmon.config import choose_monitor
from driftmon.errors import DriftmonError
from driftmon.histograms.panes import PanedProfile
from driftmon.histograms.profile import Profile
from driftmon.sending.destination import Destination, persist
from driftmon.sending.recipe import Recipe

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

log = logging.getLogger(__name__)

_SCHEMA = "profile binary"
# The most profiles that the driver receives, however many partitions there are.
_MERGING_TASKS = 4


def profile(frame: "DataFrame", config: str | Path | None = None, monitor: str | None = None) -> Profile:
    """The profile of all rows, counted with the settings of a monitor in `config` if one is given."""
    return profile_panes(frame, config, monitor).total()


def profile_panes(
    frame: "DataFrame", config: str | Path | None = None, monitor: str | None = None
) -> PanedProfile:
    """The same, split by the monitor's time column. Its `to_bytes()` is a .dmp file."""
    return _count(frame, Recipe.of(choose_monitor(Path(config) if config else None, monitor)))


class Sink:
    """Posts DataFrames to a daemon's monitor as profiles. Pass it to `foreachBatch`.

    It waits `patience` seconds for a daemon that is down and then fails the query, which repeats the
    micro-batch when it is restarted.
    """

    def __init__(
        self, monitor: str, url: str | None = None, token: str | None = None, patience: float = 300
    ) -> None:
        self._destination = Destination(monitor, url, token)
        self._patience = patience

    def __call__(self, frame: "DataFrame", batch_id: int) -> None:
        # Batch ids start again with each new checkpoint; the query's id lasts exactly as long as one.
        self.send(frame, key=f"spark-{_query_id(frame)}-{batch_id}")

    def send(self, frame: "DataFrame", key: str) -> None:
        """Count the rows and post them. The daemon counts each key once."""
        recipe = persist(self._destination.fetch_recipe, self._patience, log)
        post = partial(self._destination.post, _count(frame, recipe), key, recipe)
        if undated := persist(post, self._patience, log):
            log.warning("%s: left out %d rows that have no time", self._destination.monitor, undated)


def _query_id(frame: "DataFrame") -> str:
    # Spark Connect has no context.
    context = getattr(frame.sparkSession, "sparkContext", None)
    if query_id := context and context.getLocalProperty("sql.streaming.queryId"):
        return str(query_id)
    raise DriftmonError(
        "cannot tell which streaming query this is; call Sink.send(frame, key) with a key of yours"
    )


def _count(frame: "DataFrame", recipe: Recipe) -> PanedProfile:
    partials = frame.mapInArrow(partial(_count_partition, recipe), _SCHEMA)
    merged = partials.repartition(_MERGING_TASKS).mapInArrow(_merge_partition, _SCHEMA).collect()
    return PanedProfile.merge(
        [recipe.new_profile(), *(PanedProfile.from_bytes(bytes(row[0])) for row in merged)]
    )


def _count_partition(recipe: Recipe, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    reader, counted = recipe.new_reader(), recipe.new_profile()
    for batch in batches:
        counted.update(*reader.read_batch(batch))
    yield _as_batch(counted)


def _merge_partition(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    merged = None
    for batch in batches:
        for encoded in batch.column(0):
            counted = PanedProfile.from_bytes(encoded.as_py())
            merged = counted if merged is None else merged + counted
    if merged is not None:
        yield _as_batch(merged)


def _as_batch(counted: PanedProfile) -> pa.RecordBatch:
    return pa.record_batch({"profile": [counted.to_bytes()]})
