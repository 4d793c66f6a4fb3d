"""Data files and saved profiles to counts, for the commands and for file references."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import pyarrow as pa

from driftmon.config import MonitorConfig
from driftmon.errors import InputError, MismatchError
from driftmon.histograms.encoding import MAGIC
from driftmon.histograms.grid import Grid
from driftmon.histograms.panes import PanedProfile
from driftmon.monitor.references import FixedReference
from driftmon.monitor.settings import FileReference
from driftmon.readers.files import DataFile, public_name, require_files
from driftmon.readers.reader import Reader


def reader_for(monitor: MonitorConfig, memory: Mapping[str, Any] | None = None) -> Reader:
    return Reader(monitor, monitor, memory)


def count_files(
    locations: Iterable[str],
    monitor: MonitorConfig,
    reader: Reader,
    *,
    paned: bool,
    reference: bool = False,
    progress: Callable[[int], None] | None = None,
    on_times: Callable[[pa.Array], None] | None = None,
) -> PanedProfile:
    """Count data files and merge saved profiles. Rows keep their times only if `paned`.

    A `reference` does without what it lacks: a training set seldom has the time column or those of `where`.
    """
    files = {file.name: file for location in locations for file in require_files(location)}.values()
    saved = [(file, _read_saved(file)) for file in files if _is_saved(file)]
    saved_names = {file.name for file, _ in saved}
    data_files = [file for file in files if file.name not in saved_names]
    for _, profile in saved:
        reader.expect(profile.total().columns)
    if not data_files and monitor.model_fields_set == {"name"}:
        return PanedProfile.merge([profile for _, profile in saved])  # No settings given: their own hold.
    grid = Grid(monitor.pane, monitor.zone) if paned else None
    parts = []
    for file, profile in saved:
        with _blaming(file):
            parts.append(_fit(profile, monitor, grid, keep_times=not reference))
    counted = PanedProfile(monitor, grid)
    optional = ("time_column", "where") if reference else () if paned else ("time_column",)
    for file in data_files:
        for batch, times in reader.read_file(file, siblings=data_files, optional=optional):
            with _blaming(file):
                counted.update(batch, times if paned else None)
            if on_times and times is not None:
                on_times(times)
            if progress:
                progress(batch.num_rows)
    return PanedProfile.merge([counted, *parts]) if parts else counted


def load_reference(monitor: MonitorConfig, reader: Reader) -> FixedReference | None:
    if not isinstance(monitor.reference, FileReference):
        return None
    location = monitor.reference.path
    counted = count_files([location], monitor, reader, paned=True, reference=True)
    if not counted.rows:
        raise InputError(
            f"{public_name(location)} has no rows" + (" that pass `where`" if monitor.where else "")
        )
    return FixedReference(counted, public_name(location), _digest(require_files(location)))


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
