"""Dates and times in their many spellings, as microseconds since 1970, whatever the machine's zone."""

import re
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from driftmon.readers.arrays import first_true, null_where, try_cast
from driftmon.times import DAY, HOUR, MINUTE, SECOND

INSTANT = pa.timestamp("us", "UTC")
_NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
# The years 2 to 9998: 0001-01-01 and 9999-12-31 are how databases write "never".
_EARLIEST, _LATEST = -62_104_060_800 * SECOND, 253_370_764_800 * SECOND
LEAST_EPOCH = 1e8
"""As seconds this is in 1973. Smaller numbers are more likely steps, years or a spreadsheet's days."""
_SPREADSHEET_DAYS_TO_1970 = 25_569
_LIKELY_SPREADSHEET_DAYS = 10_000, 75_000  # 1927 to 2105
_MONTH_NAMES = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")

_HAS_TWO_NUMBERS = re.compile(r"\d\D+\d|\d{8}")

_MONTH = r"(?P<month>1[0-2]|0?[1-9])"
_MONTH_NAME = rf"(?P<name>{'|'.join(_MONTH_NAMES)})[a-z]{{0,6}}\.?"
_DAY = r"(?P<day>[12]\d|3[01]|0?[1-9])"
_YEAR = r"(?P<year>\d{4})"
_ANY_YEAR = r"(?P<year>\d{4}|\d\d)"
_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6}"
_OFFSET = r"(?P<zone>z|utc|gmt|(?:utc|gmt)?(?P<sign>[-+])(?P<hours>[01]?\d):?(?P<minutes>[0-5]\d)?)"
_CLOCK = (
    r"(?P<hour>[01]?\d|2[0-4])(?:[:.h ](?P<minute>[0-5]?\d)"
    r"(?:[:. ](?P<second>[0-5]?\d|60)(?:[.,](?P<fraction>\d+))?)?)? ?(?P<half>[ap]m)?"
)
_TIME = rf"(?:(?:t|_|,? +| at ){_CLOCK})? ?{_OFFSET}?"
_DIRECTIVES = {
    "a": _WEEKDAY, "A": _WEEKDAY, "b": _MONTH_NAME, "B": _MONTH_NAME, "d": _DAY, "m": _MONTH, "Y": _YEAR,
    "y": r"(?P<year>\d\d)", "H": r"(?P<hour>[01]?\d|2[0-4])", "I": r"(?P<hour>1[0-2]|0?[1-9])",
    "M": r"(?P<minute>[0-5]?\d)", "S": r"(?P<second>[0-5]?\d|60)", "f": r"(?P<fraction>\d+)",
    "p": r"(?P<half>[ap]m)", "z": _OFFSET, "Z": r"(?:(?P<universal>utc|gmt)|[a-z]{2,5})", "%": "%",
}  # fmt: skip
_SPELLINGS = (
    rf"{_YEAR}[-/. ]{_MONTH}[-/. ]{_DAY}{_TIME}",
    rf"(?:{_WEEKDAY},? )?{_DAY}(?:st|nd|rd|th|\.)?[- /]?{_MONTH_NAME}(?:[-/]|,? )?{_ANY_YEAR}{_TIME}",
    rf"(?:{_WEEKDAY},? )?{_MONTH_NAME}[- /]{_DAY}(?:st|nd|rd|th)?(?:[-/]|,? ){_ANY_YEAR}{_TIME}",
    rf"{_WEEKDAY} {_MONTH_NAME} +{_DAY} {_CLOCK} ?{_OFFSET}? {_YEAR}",
    rf"{_DAY}\. ?{_MONTH}\. ?{_YEAR}{_TIME}",
    rf"(?P<day>[0-3]\d)\.(?P<month>0[1-9]|1[0-2])\.(?P<year>\d\d){_TIME}",
    rf"(?P<year>(?:19|20)\d\d)(?P<month>0[1-9]|1[0-2])(?P<day>[0-3]\d)(?:[t_ ]?(?P<hour>[01]\d|2[0-3])"
    rf"(?P<minute>[0-5]\d)(?P<second>[0-5]\d)?| (?P<bare_hour>[01]?\d|2[0-4]))?{_OFFSET}?",
)
_DAY_FIRST = rf"{_DAY}[-/]{_MONTH}[-/]{_ANY_YEAR}{_TIME}"
_MONTH_FIRST = rf"{_MONTH}[-/]{_DAY}[-/]{_ANY_YEAR}{_TIME}"


class Dates(NamedTuple):
    instants: pa.Array
    """int64; null where the text is not a date."""
    day_first: int | None = None
    """The first row that can only be read day first, such as 13/04/2024."""
    month_first: int | None = None
    ambiguous: int | None = None
    """The first row that can be read both ways, such as 03/04/2024."""


def is_date_text(text: str) -> bool:
    return _HAS_TWO_NUMBERS.search(text[:40]) is not None and any(
        _matches(spelling, text) for spelling in (*_SPELLINGS, _DAY_FIRST, _MONTH_FIRST)
    )


def read_dates(text: pa.Array, zone: str | None = None, day_first: bool | None = None) -> Dates:
    """Read any common spelling. Rows that show the order of day and month overrule `day_first`."""
    for kind in (pa.timestamp("us"), INSTANT):
        if (stamps := try_cast(text, kind)) is not None:
            return Dates(instants_of(stamps, zone))
    coded = pc.utf8_trim_whitespace(text).dictionary_encode()
    left = coded.dictionary
    instants = pa.nulls(len(left), pa.int64())
    example = left[0].as_py() if len(left) else ""
    for spelling in sorted(_SPELLINGS, key=lambda spelling: not _matches(spelling, example)):
        instants = pc.coalesce(instants, _read(left, spelling, zone))
        if not instants.null_count:
            return Dates(instants.take(coded.indices))
        left = null_where(instants.is_valid(), left)
    by_day, by_month = (_read(left, order, zone).take(coded.indices) for order in (_DAY_FIRST, _MONTH_FIRST))
    only_day = first_true(pc.and_not(by_day.is_valid(), by_month.is_valid()))
    only_month = first_true(pc.and_not(by_month.is_valid(), by_day.is_valid()))
    chosen = by_day if only_day is not None or (only_month is None and day_first) else by_month
    ambiguous = first_true(pc.not_equal(by_day, by_month))
    return Dates(pc.coalesce(instants.take(coded.indices), chosen), only_day, only_month, ambiguous)


def with_nevers(text: pa.Array, instants: pa.Array) -> pa.Array:
    """With some instant, in place of none, for each date in the year 1 or 9999."""
    if instants.null_count == text.null_count:
        return instants
    unread = null_where(instants.is_valid(), text)
    moved = pc.replace_substring_regex(unread, "0001|9999", "2000", max_replacements=1)
    return pc.coalesce(instants, read_dates(moved).instants.view(instants.type))


def read_formatted(text: pa.Array, pattern: str, zone: str | None) -> pa.Array:
    """Read dates by a `strptime` pattern."""
    coded = pc.utf8_trim_whitespace(text).dictionary_encode()
    return _read(coded.dictionary, _spelling_of(pattern), zone).take(coded.indices)


def instants_of(stamps: pa.Array, zone: str | None) -> pa.Array:
    """The instants of Arrow timestamps or dates. Those without a zone of their own are in `zone`."""
    if pa.types.is_date(stamps.type):
        stamps = stamps.cast(pa.timestamp("ms"), safe=False)
    instants = from_epoch(stamps.view(pa.int64()), stamps.type.unit)
    return instants if stamps.type.tz else _localise(instants, zone)


def from_epoch(counts: pa.Array, unit: str | None = None) -> pa.Array:
    """The instants of counts since 1970. With no unit, each one's size tells it."""
    if (quick := _all_in_one_unit(counts, unit)) is not None:
        return quick
    if not pa.types.is_integer(counts.type) or counts.type == pa.uint64():
        counts = counts.cast(pa.float64(), safe=False)
    missing = counts.is_null().to_numpy(zero_copy_only=False) if counts.null_count else False
    numbers = (counts.fill_null(0) if counts.null_count else counts).to_numpy()
    scale = np.int64(_NANOSECONDS[unit]) if unit else _nanoseconds_by_size(numbers)
    with np.errstate(all="ignore"):
        rough = numbers * (scale / 1000)
        unusable = missing | ~((rough >= _EARLIEST) & (rough < _LATEST))
        if numbers.dtype.kind == "f":
            instants = np.rint(rough).astype(np.int64)
        else:
            instants = np.where(scale == 1, numbers.astype(np.int64) // 1000, numbers * (scale // 1000))
    return pa.array(instants, pa.int64(), mask=unusable if unusable.any() else None)


def from_spreadsheet(days: pa.Array, zone: str | None = None) -> pa.Array:
    """The instants of a spreadsheet's serial numbers."""
    since_1970 = pc.subtract(days.cast(pa.float64(), safe=False), _SPREADSHEET_DAYS_TO_1970)
    wall_times = from_epoch(pc.round(pc.multiply(since_1970, 86_400)), "s")
    return instants_of(wall_times.view(pa.timestamp("us")), zone)


def from_numbers(text: pa.Array) -> pa.Array | None:
    """Of a column that is known to hold times, if all are now epoch counts, or all a spreadsheet's days."""
    if (numbers := try_cast(text, pa.float64())) is None or (least := pc.min(numbers).as_py()) is None:
        return None
    if least >= LEAST_EPOCH:
        return from_epoch(numbers)
    first, last = _LIKELY_SPREADSHEET_DAYS
    return from_spreadsheet(numbers) if least >= first and pc.max(numbers).as_py() <= last else None


def _nanoseconds_by_size(numbers: np.ndarray) -> np.ndarray:
    return np.asarray(1000 ** (3 - np.digitize(np.abs(numbers.astype(np.float64)), [1e11, 1e14, 1e17])))


def _all_in_one_unit(counts: pa.Array, unit: str | None) -> pa.Array | None:
    """The instants, if the least and the greatest count show that all are usable and scaled alike."""
    if counts.type != pa.int64() or counts.null_count or not len(counts):
        return None
    numbers = counts.to_numpy()
    least, greatest = int(numbers.min()), int(numbers.max())
    if unit:
        scale = _NANOSECONDS[unit]
    else:
        scale, other = _nanoseconds_by_size(np.array([least, greatest])).tolist()
        if least < 0 or scale != other:
            return None
    if least * scale // 1000 < _EARLIEST or greatest * scale // 1000 >= _LATEST:
        return None
    return counts if scale == 1000 else pa.array(numbers // 1000 if scale == 1 else numbers * (scale // 1000))


def _localise(wall_times: pa.Array, zone: str | None) -> pa.Array:
    if zone in (None, "UTC"):
        return wall_times
    # An hour that the clocks repeat is read as its first run; one that they skip, as the moment of the skip.
    stamps = wall_times.view(pa.timestamp("us"))
    return pc.assume_timezone(stamps, zone, ambiguous="earliest", nonexistent="latest").view(pa.int64())


def _matches(spelling: str, text: str) -> bool:
    return re.fullmatch(spelling, text, re.IGNORECASE) is not None


@cache
def _spelling_of(pattern: str) -> str:
    tokens = re.findall(r"%.|\s+|.", pattern.replace("%F", "%Y-%m-%d").replace("%T", "%H:%M:%S"))
    return "".join(
        _DIRECTIVES[token[1]] if token[0] == "%" else r"\s+" if token.isspace() else re.escape(token)
        for token in tokens
    )


def _read(text: pa.Array, spelling: str, zone: str | None) -> pa.Array:
    found = pc.extract_regex(text, f"(?i)^{spelling}$")
    if found.null_count == len(found):
        return pa.nulls(len(text), pa.int64())
    parts = {field.name: part.fill_null("") for field, part in zip(found.type, found.flatten(), strict=True)}
    fields = _Fields(parts, len(text))
    days, is_real = fields.days()
    unusable = ~is_real | found.is_null().to_numpy(zero_copy_only=False)
    wall_times = from_epoch(pa.array(days * DAY + fields.time_of_day(), mask=unusable), "us")
    has_offset = fields.has("zone") | fields.has("universal")
    return pc.if_else(has_offset, pc.subtract(wall_times, fields.offset()), _localise(wall_times, zone))


class _Fields(NamedTuple):
    """The groups that a spelling matched; empty text where it has none."""

    parts: Mapping[str, pa.Array]
    size: int

    def days(self) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
        """Days since 1970, and whether each date is in the calendar."""
        year, month, day = self.number("year", 1970), self.number("month", 1), self.number("day", 1)
        if "year" in self.parts:
            is_short = pc.binary_length(self.parts["year"]).to_numpy() == 2
            year = year + is_short * np.where(year < 69, 2000, 1900)
        if "name" in self.parts:
            names = pc.index_in(pc.utf8_lower(self.parts["name"]), pa.array(_MONTH_NAMES))
            month = names.fill_null(0).to_numpy() + 1
        months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
        dates = months.astype("datetime64[D]") + (day - 1).astype("timedelta64[D]")
        return dates.astype(np.int64), dates.astype("datetime64[M]") == months

    def time_of_day(self) -> NDArray[np.int64]:
        hour = self.number("hour") + self.number("bare_hour")
        hour = np.where(self.has("half") & (hour <= 12), hour % 12 + 12 * self.starts("half", "p"), hour)
        whole = hour * HOUR + self.number("minute") * MINUTE + self.number("second") * SECOND
        if "fraction" in self.parts:
            digits = pc.utf8_slice_codeunits(pc.utf8_rpad(self.parts["fraction"], 6, "0"), 0, 6)
            whole += digits.cast(pa.int64()).to_numpy()
        return whole

    def offset(self) -> NDArray[np.int64]:
        size = self.number("hours") * HOUR + self.number("minutes") * MINUTE
        return np.where(self.starts("sign", "-"), -size, size)

    def number(self, group: str, default: int = 0) -> NDArray[np.int64]:
        if group not in self.parts:
            return np.full(self.size, default)
        return np.asarray(pc.utf8_lpad(self.parts[group], 1, "0").cast(pa.int64()))

    def has(self, group: str) -> NDArray[np.bool_]:
        if group not in self.parts:
            return np.zeros(self.size, bool)
        return np.asarray(pc.binary_length(self.parts[group])) > 0

    def starts(self, group: str, prefix: str) -> NDArray[np.bool_]:
        if group not in self.parts:
            return np.zeros(self.size, bool)
        return np.asarray(pc.starts_with(pc.utf8_lower(self.parts[group]), prefix))
