"""Reading the data: how it must be read, when its rows happened, and an even sample of them."""

import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from tempfile import NamedTemporaryFile
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from driftmon.cli.starter.sample import Column, sample_columns
from driftmon.cli.starter.timing import find_time_column
from driftmon.errors import InputError
from driftmon.histograms.settings import CountingSettings
from driftmon.readers.errors import NoHeaderError
from driftmon.readers.files import DataFile, require_files
from driftmon.readers.reader import Reader
from driftmon.readers.rows import Rows
from driftmon.readers.settings import InputSettings

_SAMPLE_VALUES = 4_000_000
_SAMPLE_ROWS = 200_000


class Survey(NamedTuple):
    settings: InputSettings
    has_made_up_names: bool
    rows: int
    columns: list[Column]
    times: np.ndarray | None
    """The sampled rows' times; NaN where they have none."""


def survey(
    locations: Sequence[str], given: InputSettings, names: list[str] | None, advance: Callable[[int], None]
) -> Survey:
    settings = InputSettings(read=given.read, where=given.where, time_column=given.time_column)
    if names:
        settings = _named(settings, [name.strip() for name in names])
    with _rereadable([file for location in locations for file in require_files(location)]) as files:
        has_made_up_names = False
        try:
            first = next(_read(files, settings), None)
        except NoHeaderError as error:
            settings = _named(settings, [f"column_{number + 1}" for number in range(error.width)])
            first, has_made_up_names = next(_read(files, settings), None), True
        if first is None:
            raise InputError("the data has no rows")
        time_column = settings.time_column or find_time_column(first.batch)
        settings = settings.model_copy(update={"time_column": time_column})
        rows, kept = _thinned(_read(files, settings), advance)
    times = None
    if time_column:
        times = pa.concat_arrays([part.times for part in kept]).to_numpy(zero_copy_only=False).astype(float)
    return Survey(settings, has_made_up_names, rows, sample_columns([part.batch for part in kept]), times)


def _named(settings: InputSettings, names: list[str]) -> InputSettings:
    if len(set(names)) < len(names):
        raise InputError("--names has a name twice")
    return settings.model_copy(update={"read": settings.read.model_copy(update={"names": tuple(names)})})


@contextmanager
def _rereadable(files: list[DataFile]) -> Iterator[list[DataFile]]:
    """The data is read twice, so a pipe goes to a private temporary file."""
    if len(files) > 1 or files[0].size is not None:
        yield files
        return
    with NamedTemporaryFile(prefix="piped-") as copy, files[0].open() as pipe:
        shutil.copyfileobj(pipe, copy)
        copy.flush()
        yield [DataFile(None, copy.name, copy.tell())]


def _read(files: Sequence[DataFile], settings: InputSettings) -> Iterator[Rows]:
    reader = Reader(settings, CountingSettings())
    return (rows for _, rows in reader.read_files(files) if len(rows.batch))


def _thinned(parts: Iterable[Rows], advance: Callable[[int], None]) -> tuple[int, list[Rows]]:
    """How many rows there are, and a random sample of them in their order."""
    rng = np.random.default_rng(0)

    def thin(part: Rows, share: float) -> Rows:
        return part.filter(pa.array(rng.random(len(part.batch)) < share))

    rows, share = 0, 1.0
    kept: list[Rows] = []
    for part in parts:
        advance(len(part.batch))
        rows += len(part.batch)
        while rows * share > min(_SAMPLE_ROWS, _SAMPLE_VALUES // max(part.batch.num_columns, 1)):
            share /= 2
            kept = [thin(earlier, 0.5) for earlier in kept]
        kept.append(part if share == 1 else thin(part, share))
    return rows, kept
