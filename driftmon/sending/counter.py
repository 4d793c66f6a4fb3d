"""A client's counts that are not yet posted."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import accumulate, groupby

import pyarrow as pa

from driftmon import limits
from driftmon.errors import InputError, LimitError
from driftmon.histograms.panes import PanedProfile
from driftmon.monitor.roster import narrowed
from driftmon.readers.rows import Rows
from driftmon.sending.recipe import Recipe
from driftmon.sources.sifting import cause_of, sift

NO_TIME = "they have no time, which this monitor needs"
_POSTED_BYTES = 32 << 20
_KEPT_BYTES = 256 << 20


class Counter:
    """Not thread-safe. Whatever it cannot count, it hands to `drop` as a number of rows and a reason.

    Until it is given the monitor's recipe it counts by the default one.
    """

    def __init__(self, drop: Callable[[int, object], None]) -> None:
        self._drop = drop
        self.is_guessing = True
        self._start(Recipe())

    def _start(self, recipe: Recipe) -> None:
        self._recipe = recipe
        self._reader = recipe.new_reader()
        self._counted = recipe.new_profile()
        # Counts that take no more rows: those of earlier recipes, and panes that a post had no room for.
        self._earlier = recipe.new_profile()

    @property
    def rows(self) -> int:
        return self._earlier.rows + self._counted.rows

    def follow(self, recipe: Recipe) -> None:
        """Count by this recipe from now on, and keep what still holds of the counts so far."""
        was_guessing, self.is_guessing = self.is_guessing, False
        if recipe == self._recipe:
            return
        counted = self._earlier + self._counted
        is_misread = was_guessing and recipe.input.model_dump() != self._recipe.input.model_dump()
        self._start(recipe)
        if is_misread:
            self._drop(counted.rows, "they had to be counted before the daemon could say how to read them")
            return
        try:
            self._earlier = recipe.adapt(counted)
            self._drop(counted.rows - self._earlier.rows, NO_TIME)
        except InputError as error:
            self._drop(counted.rows, error)

    def count(self, entries: Sequence[bytes | pa.RecordBatch]) -> None:
        """Count the entries of a `Backlog`."""
        for schema, alike in groupby(
            entries, lambda entry: None if isinstance(entry, bytes) else entry.schema
        ):
            if schema is None:
                sift(list(alike), self._count_records, self._refuse)
            else:
                sift(list(alike), self._count_batches, self._count_good_rows)

    def take(self) -> PanedProfile:
        """As much as one post should hold, oldest panes first."""
        taken, self._earlier = self._split(_POSTED_BYTES, limits.REQUEST_PANES)
        return taken

    def trim(self) -> None:
        """Merging bounds each pane, but not how many there are after a long wait."""
        if self._recipe.grid:
            self._earlier, surplus = self._split(_KEPT_BYTES)
            self._drop(surplus.rows, f"{_KEPT_BYTES >> 20} MiB of counts are waiting for the daemon")

    def _split(self, nbytes: int, most_panes: int | None = None) -> tuple[PanedProfile, PanedProfile]:
        counted, self._counted = self._earlier + self._counted, self._recipe.new_profile()
        panes = list(counted.panes.items())
        sizes = accumulate(pane.nbytes for _, pane in panes[:most_panes])
        cut = max(sum(size <= nbytes for size in sizes), 1)
        gather = partial(PanedProfile.of, counted.settings, counted.grid)
        return gather(dict(panes[:cut]), counted.undated), gather(dict(panes[cut:]))

    def _count_records(self, copies: Sequence[bytes]) -> None:
        with _blaming_the_rows():
            for rows in self._reader.read_records(list(map(pickle.loads, copies))):
                self._add(rows)

    def _count_batches(self, batches: Sequence[pa.RecordBatch]) -> None:
        with _blaming_the_rows():
            batch = pa.concat_batches(batches) if len(batches) > 1 else batches[0]
            self._add(self._reader.read_batch(batch))

    def _add(self, rows: Rows) -> None:
        try:
            self._counted.update(*rows)
        except LimitError:
            # Earlier rows may have used up the room for columns, as when keys hold ids.
            self._earlier, self._counted = narrowed(self._earlier + self._counted), self._recipe.new_profile()
            self._counted.update(*rows)

    def _count_good_rows(self, batch: pa.RecordBatch, _: Exception) -> None:
        def count_rows(positions: Sequence[int]) -> None:
            self._count_batches([batch.slice(positions[0], len(positions))])

        try:
            self._count_batches([batch.slice(0, 0)])
        except InputError as error:
            # The fault lies in the columns, so no row is good.
            self._drop(len(batch), error)
        else:
            sift(range(len(batch)), count_rows, self._refuse)

    def _refuse(self, _: object, error: Exception) -> None:
        self._drop(1, cause_of(error))


@contextmanager
def _blaming_the_rows() -> Iterator[None]:
    """Callers' objects can fail in any way, with messages that quote them."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"they cannot be read ({type(error).__name__})") from error
