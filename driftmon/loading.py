"""Data files and saved profiles to counts, for the commands and for file references."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain
from typing import Any, Self

import pyarrow as pa

from driftmon.config import MonitorConfig
from driftmon.errors import InputError, MismatchError
from driftmon.histograms.encoding import MAGIC
from driftmon.histograms.grid import Grid
from driftmon.histograms.panes import PanedProfile
from driftmon.histograms.profile import Profile
from driftmon.histograms.settings import CountingSettings
from driftmon.monitor.references import FixedReference
from driftmon.monitor.settings import FileReference
from driftmon.readers.files import DataFile, public_name, require_files
from driftmon.readers.reader import Reader


def reader_for(monitor: MonitorConfig, memory: Mapping[str, Any] | None = None) -> Reader:
    return Reader(monitor, monitor, memory)


class DataSet:
    """Data files and saved profiles that are counted as one. Rows keep their times only if `paned`.

    A `reference` does without what it lacks: a training set seldom has the time column or those of `where`.
    """

    def __init__(
        self, files: Iterable[DataFile], monitor: MonitorConfig, *, paned: bool, reference: bool = False
    ) -> None:
        self._monitor, self._is_reference = monitor, reference
        self._grid = Grid(monitor.pane, monitor.zone) if paned else None
        named = {file.name: file for file in files}
        saved = {name: (file, _read_saved(file)) for name, file in named.items() if _is_saved(file)}
        self._files = [file for name, file in named.items() if name not in saved]
        # With no settings given, those of the profiles hold.
        is_as_saved = not self._files and monitor.model_fields_set == {"name"}
        parts = []
        for file, profile in saved.values():
            with _blaming(file):
                parts.append(profile if is_as_saved else _fit(profile, monitor, self._grid, not reference))
        self._saved = PanedProfile.merge(parts) if parts else None

    @classmethod
    def at(
        cls, locations: Iterable[str], monitor: MonitorConfig, *, paned: bool, reference: bool = False
    ) -> Self:
        files = [file for location in locations for file in require_files(location)]
        return cls(files, monitor, paned=paned, reference=reference)

    @property
    def needs_reading(self) -> bool:
        return bool(self._files)

    def guide(self, reader: Reader) -> None:
        """Have all data that is read from now on match the saved profiles."""
        if self._saved:
            reader.expect(self._saved.total().columns)

    def count(
        self,
        reader: Reader,
        progress: Callable[[int], None] | None = None,
        on_times: Callable[[pa.Array], None] | None = None,
    ) -> PanedProfile:
        if self._saved and not self._files:
            counted = self._saved
        else:
            counted = self._count_files(reader, progress, on_times)
            counted = PanedProfile.merge([counted, self._saved]) if self._saved else counted
        return _with_excused_columns(counted, self._monitor) if self._is_reference else counted

    def _count_files(
        self,
        reader: Reader,
        progress: Callable[[int], None] | None,
        on_times: Callable[[pa.Array], None] | None,
    ) -> PanedProfile:
        counted = PanedProfile(self._monitor, self._grid)
        optional = ("time_column", "where") if self._is_reference else () if self._grid else ("time_column",)
        for file, (batch, times) in reader.read_files(self._files, optional):
            with _blaming(file):
                counted.adopt(batch, times)
            if on_times and times is not None:
                on_times(times)
            if progress:
                progress(batch.num_rows)
        return counted


def count_files(
    locations: Iterable[str],
    monitor: MonitorConfig,
    reader: Reader,
    *,
    paned: bool,
    progress: Callable[[int], None] | None = None,
) -> PanedProfile:
    """Count data files and merge saved profiles, where they are held against nothing else."""
    data = DataSet.at(locations, monitor, paned=paned)
    if data.needs_reading:
        data.guide(reader)
    return data.count(reader, progress)


def count_sides(
    reference: str, current: str, monitor: MonitorConfig, progress: Callable[[int], None] | None = None
) -> tuple[Profile, Profile]:
    """Count two data sets alike."""
    before = DataSet.at([reference], monitor, paned=False, reference=True)
    after = DataSet.at([current], monitor, paned=False)
    reader = reader_for(monitor)
    if before.needs_reading or after.needs_reading:
        after.guide(reader)
        before.guide(reader)
    return before.count(reader, progress).total(), after.count(reader, progress).total()


def reference_files(monitor: MonitorConfig) -> list[DataFile]:
    return require_files(monitor.reference.path) if isinstance(monitor.reference, FileReference) else []


def load_reference(
    monitor: MonitorConfig, reader: Reader, files: Sequence[DataFile]
) -> FixedReference | None:
    """`files` are the monitor's `reference_files`."""
    if not isinstance(monitor.reference, FileReference):
        return None
    name = public_name(monitor.reference.path)
    data = DataSet(files, monitor, paned=True, reference=True)
    data.guide(reader)
    counted = data.count(reader)
    if not counted.rows:
        raise InputError(f"{name} has no rows" + (" that pass `where`" if monitor.where else ""))
    return FixedReference(counted, name, _digest(files))


def _with_excused_columns(counted: PanedProfile, monitor: MonitorConfig) -> PanedProfile:
    """With the columns that a reference may lack, but no rows of them, lest they look new in a window."""
    named = (*monitor.where, *monitor.time_columns)
    excused = {name for name in named if not monitor.rule_for(name).ignore}
    for part in chain([counted.undated], counted.panes.values()):
        excused = {name for name in excused if name not in part.columns}
        if not excused:
            return counted
    # A column whose setting has changed starts again from no rows.
    blank = Profile(
        CountingSettings.model_validate({"columns": {name: {"ignore": True} for name in excused}})
    )
    blank.update({name: [None] for name in sorted(excused)})
    blank = blank.conformed(monitor)
    panes = {start: pane.with_columns(blank, excused) for start, pane in counted.panes.items()}
    undated = counted.undated.with_columns(blank, excused) if counted.undated.rows else None
    return PanedProfile.of(monitor, counted.grid, panes, undated)


def _is_saved(file: DataFile) -> bool:
    if not file.size:
        return False
    with _blaming(file), file.open() as stream:
        return bool(stream.read(len(MAGIC)) == MAGIC)


def _read_saved(file: DataFile) -> PanedProfile:
    with _blaming(file), file.open() as stream:
        return PanedProfile.from_bytes(stream.read())


def _fit(profile: PanedProfile, monitor: MonitorConfig, grid: Grid | None, keep_times: bool) -> PanedProfile:
    if reasons := profile.mismatches(monitor):
        raise MismatchError(
            f"was counted under other settings: {'; '.join(reasons)}. Use one --config for both"
        )
    try:
        return profile.regridded(grid) if grid else profile.without_times()
    except MismatchError:
        if keep_times:
            raise
        return profile.without_times()


@contextmanager
def _blaming(file: DataFile) -> Iterator[None]:
    try:
        yield
    except (InputError, OSError) as error:
        raise InputError(f"{file.name}: {error}") from None


def _digest(files: Iterable[DataFile]) -> str:
    """The start of what `sha256sum` prints for the files' bytes."""
    digest = hashlib.sha256()
    for file in files:
        with file.open() as stream:
            for block in iter(partial(stream.read, 1 << 20), b""):
                digest.update(block)
    return digest.hexdigest()[:12]
