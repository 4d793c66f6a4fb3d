"""Which columns tell the time, and a window that suits the rate of rows."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from driftmon.cli.starter.sample import Column, sample_columns, words_of
from driftmon.readers import arrays, dates
from driftmon.readers.settings import TimeColumn
from driftmon.times import DAY, HOUR, MINUTE, WEEK

_LIKELY = {"event", "timestamp", "ts", "created", "pickup", "start", "started", "occurred", "order"}
_UNLIKELY = {"birth", "birthday", "dob", "born", "expiry", "expires", "expiration", "due", "signup", "since"}
_TIME_WORDS = {"time", "timestamp", "ts", "date", "datetime", "at", "epoch", "day", "created"}
_PARTS = ({"year", "yr"}, {"month", "mnth"}, {"day"}, {"hour", "hr"}, {"minute"})
_HOUR_WORDS = _PARTS[3]
_CLOCK = r"^\d{1,2}[:.]\d\d([:.]\d\d(\.\d+)?)? ?([AaPp][Mm])?$"

# Each window with the rows that it should hold. Short ones must be well filled to be worth their noise.
_WINDOWS = {5 * MINUTE: 5_000, 15 * MINUTE: 5_000, HOUR: 200, DAY: 100, WEEK: 100, 4 * WEEK: 0}


class Window(NamedTuple):
    length: int
    rows: int
    spanned: int
    """How many windows it takes to cover the data."""


def find_time_column(batch: pa.RecordBatch) -> TimeColumn | None:
    others = sample_columns([batch])
    stamps = {
        name: dates.instants_of(arrays.plain(column), None)
        for name, column in zip(batch.schema.names, batch.columns, strict=True)
        if arrays.is_time(column.type) and not _UNLIKELY.intersection(words_of(name))
    }
    stamps = {name: instants for name, instants in stamps.items() if 2 * instants.null_count < len(instants)}
    if not stamps:
        names = _epoch_column(others) or _date_parts(others)
        return TimeColumn(columns=names) if names else None
    name = min(stamps, key=lambda name: (_is_dates(stamps[name]), not _LIKELY.intersection(words_of(name))))
    clock = _clock_column(batch, others) if _is_dates(stamps[name]) else None
    return TimeColumn(columns=(name, clock) if clock else (name,))


def choose_window(sampled_times: np.ndarray, rows: int) -> Window:
    """The shortest window that usually has enough rows, and is no finer than the times are."""
    times = sampled_times[~np.isnan(sampled_times)]
    distinct = np.unique(times)
    resolution = np.median(np.diff(distinct)) if len(distinct) > 1 else HOUR
    for length, least in _WINDOWS.items():
        counts = np.unique(times // length, return_counts=True)[1]
        usual = int(np.median(counts) * rows / len(sampled_times)) if len(counts) else 0
        if usual >= least and length >= min(resolution, 4 * WEEK) * 0.9:
            break
        if len(counts) <= 2 and length >= max(resolution, HOUR):
            break  # too little history to tell the rate by
    return Window(length, usual, int(np.ptp(times) // length) + 1 if len(times) else 0)


def _is_dates(instants: pa.Array) -> bool:
    return not np.any(instants.drop_null().to_numpy() % DAY)


def _clock_column(batch: pa.RecordBatch, columns: list[Column]) -> str | None:
    for field in batch.schema:
        if pa.types.is_time(field.type):
            return str(field.name)
    return next((column.name for column in columns if _is_time_of_day(column)), None)


def _is_time_of_day(column: Column) -> bool:
    if column.is_number:
        return bool(_HOUR_WORDS.intersection(column.words)) and _is_within(column, 0, 24)
    is_named = {"time", *_HOUR_WORDS}.intersection(column.words) and "duration" not in column.words
    return bool(is_named) and not pc.match_substring_regex(column.present, _CLOCK).false_count


def _epoch_column(columns: list[Column]) -> tuple[str, ...]:
    for column in columns:
        if _TIME_WORDS.intersection(column.words) and not _UNLIKELY.intersection(column.words):
            numbers = arrays.try_cast(column.present, pa.float64())
            if numbers is not None:
                low, high = np.quantile(numbers, [0.01, 0.99], method="nearest")
                # 2001 to 2096 in any unit since 1970, or a date such as 20240301.
                is_epoch = any(low >= 1e9 * unit and high < 4e9 * unit for unit in (1, 1e3, 1e6, 1e9))
                if is_epoch or (low > 19700000 and high < 21000000):
                    return (column.name,)
    return ()


def _date_parts(columns: list[Column]) -> tuple[str, ...]:
    by_name = {column.name.lower(): column for column in columns}
    parts = []
    for names in _PARTS:
        if not (found := names & by_name.keys()):
            break
        parts.append(by_name[min(found)])
    is_date = len(parts) >= 3 and _is_within(parts[0], 1900, 2100) and _is_within(parts[2], 1, 31)
    return tuple(part.name for part in parts) if is_date else ()


def _is_within(column: Column, low: int, high: int) -> bool:
    return column.is_whole and bool(low <= column.numbers.min() and column.numbers.max() <= high)
