"""What to say about single columns: ids, codes, the calendar, free text and stand-ins for missing values."""

from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from driftmon.cli.starter.sample import Column
from driftmon.readers.dates import INSTANT

_ID_WORDS = {"id", "uuid", "guid", "key", "index", "idx"}
_CODE_WORDS = {"id", "code", "type", "class", "category", "label", "status", "zip", "postcode", "flag"}
_COUNT_WORDS = {
    "count",
    "cnt",
    "num",
    "number",
    "n",
    "qty",
    "quantity",
    "total",
    "amount",
    "age",
    "fee",
    "items",
}
_CALENDAR_WORDS = {
    "year", "yr", "quarter", "season", "month", "mnth", "week", "weekday", "weekend", "dow", "dayofweek",
    "day", "workingday", "workday", "holiday", "hour", "hr",
}  # fmt: skip
_FILLER_WORDS = {"is", "of", "the", "name", "working"}
_CALENDAR_PARTS = {"year": pc.year, "month": pc.month, "weekday": pc.day_of_week, "hour": pc.hour}
_STAND_INS = (-9, -99, -100, -200, -999, -1000, -9999, -99999, -32768, 999, 9999, 99999, 999999)
_LEAST_ROWS = 50
_FEW_CODES = 12
_MOST_CODES = 2_000


class Advice(NamedTuple):
    treatment: Literal["ignore", "category", "text"]
    why: str


def advise(column: Column, times: np.ndarray | None) -> Advice | None:
    why = _why_calendar(column, times)
    if why:
        return Advice("ignore", f"{why}, so it changes by design")
    if column.is_number:
        return _advise_on_whole_numbers(column) if column.is_whole else None
    present = len(column.present)
    if present < _LEAST_ROWS:
        return None
    spaces = pc.mean(pc.count_substring(column.present, " ")).as_py()
    is_wordy = spaces >= 3 or pc.mean(pc.match_substring_regex(column.present, r"\p{Han}.{7}")).as_py() > 0.5
    if is_wordy and column.distinct > max(_LEAST_ROWS, present / 5):
        return Advice("text", "free text: watch its words")
    if column.distinct > 0.9 * present or _is_named_id(column):
        return Advice("ignore", f"an id: {column.distinct:,} different values in {present:,}")
    return None


def find_stand_ins(columns: list[Column]) -> dict[str, str]:
    """Values that stand for missing ones, with why. They hold in all columns, so none may need them."""
    found = {}
    numeric = [column for column in columns if column.is_number]
    for value in _STAND_INS:
        holders = [column for column in numeric if np.any(column.numbers == value)]
        gaps = [_gap(column.numbers, value) for column in holders]
        count = sum(np.count_nonzero(column.numbers == value) for column in holders)
        if count >= 5 and max(gaps) > 1 and min(gaps) > 0.05:
            found[str(value)] = f"lies far from all other values in {_columns(len(holders))}"
    texts = [column for column in columns if not column.is_number]
    if holders := [column for column in texts if pc.equal(column.present, "?").true_count]:
        found["?"] = f"stands for unknown in {_columns(len(holders))}"
    return found


def _columns(count: int) -> str:
    return "one column" if count == 1 else f"{count} columns"


def _gap(numbers: np.ndarray, value: float) -> float:
    """How far a value lies outside all others, in units of their spread."""
    others = numbers[(numbers != value) & np.isfinite(numbers)]
    if not len(others):
        return 1
    low, high = np.quantile(others, [0.01, 0.99])
    return float(max(others.min() - value, value - others.max()) / max(high - low, abs(value) / 100))


def _advise_on_whole_numbers(column: Column) -> Advice | None:
    numbers, distinct = column.numbers, column.distinct
    is_unique = len(numbers) >= _LEAST_ROWS and distinct > 0.98 * len(numbers)
    if is_unique and max(np.mean(np.diff(numbers) > 0), np.mean(np.diff(numbers) < 0)) > 0.98:
        return Advice("ignore", "a row counter: it only ever moves one way")
    is_long = is_unique and np.abs(numbers).min() >= 1e12
    if is_long or _is_named_id(column) or (is_unique and _ID_WORDS.intersection(column.words[-1:])):
        return Advice("ignore", f"an id: {distinct:,} different values in {len(numbers):,}")
    is_named_code = bool(_CODE_WORDS.intersection(column.words[-1:])) and distinct <= _MOST_CODES
    is_like_codes = (
        1 < distinct <= min(_FEW_CODES, len(numbers) / 10)
        and np.ptp(numbers) < 2 * distinct
        and not _COUNT_WORDS.intersection(column.words)
    )
    if is_named_code or is_like_codes:
        return Advice("category", f"integer codes ({distinct:,} seen), not amounts")
    return None


def _is_named_id(column: Column) -> bool:
    is_varied = column.distinct > min(_MOST_CODES, max(len(column.present) / 5, _LEAST_ROWS))
    return is_varied and bool(_ID_WORDS.intersection(column.words[-1:]))


def _why_calendar(column: Column, times: np.ndarray | None) -> str | None:
    words = set(column.words) - _FILLER_WORDS
    if times is None or column.distinct > 366:
        return None
    if words and words <= _CALENDAR_WORDS:
        return "it follows the calendar"
    if not column.is_whole or column.distinct < 2:
        return None
    values = column.values.to_numpy(zero_copy_only=False)
    dated = ~np.isnan(times) & ~np.isnan(values)
    stamps = pa.array(times[dated].astype(np.int64)).view(INSTANT)
    for name, part in _CALENDAR_PARTS.items():
        offsets = values[dated] - np.asarray(part(stamps))
        if len(offsets) >= _LEAST_ROWS and np.ptp(offsets % 7 if name == "weekday" else offsets) == 0:
            return f"it is the row's {name}"
    return None
