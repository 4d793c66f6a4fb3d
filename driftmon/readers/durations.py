"""Durations and times of day as text, in the spellings of ISO 8601, pandas and Python."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

TICKS_A_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
SAMPLE_SIZE = 500

_FRACTION = r"(?:\.(?P<fraction>\d+))?"
_CLOCK = rf"(?P<hours>\d{{1,9}}):(?P<minutes>[0-5]\d):(?P<seconds>[0-5]\d){_FRACTION}"
# In `-1 days +23:59:59` and `P-1DT23H59M59S` the minus is the days' alone; in `-PT1S` it is the whole's.
_SPELLINGS = (
    rf"^(?P<days>-?\d{{1,9}}) days?(?:,? \+?{_CLOCK})?$",
    rf"^(?P<sign>-?)P(?:(?P<days>-?\d{{1,9}})D)?(?:T(?:(?P<hours>\d{{1,9}})H)?(?:(?P<minutes>\d{{1,12}})M)?"
    rf"(?:(?P<seconds>\d{{1,12}}){_FRACTION}S)?)?$",
    rf"^(?P<sign>-?){_CLOCK}$",
)
_SECONDS = {"days": 86_400, "hours": 3_600, "minutes": 60, "seconds": 1}
_ANY_DURATION = re.compile(r"-?\d+ days?(,? \+?\d+:\d\d:\d\d(\.\d+)?)?|-?P[-\dDTHM.]*\d[DHMS]")
_TIME_OF_DAY = re.compile(r"(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.(\d+))?")
_CLOCK_TYPES = ("time32[s]", "time32[ms]", "time64[us]", "time64[ns]")


def read_seconds(text: pa.Array) -> pa.Array:
    """float64; null where the text is no duration."""
    seconds = pa.nulls(len(text), pa.float64())
    for spelling in _SPELLINGS:
        if seconds.null_count > text.null_count:
            seconds = pc.coalesce(seconds, _read(text, spelling))
    return seconds


def spells_durations(values: Sequence[str]) -> bool:
    """`13:51:22` alone may be a time of day, and `7 days` or `P7D` alone the name of a plan."""
    is_telling = any(_ANY_DURATION.fullmatch(value) and {":", "T"} & set(value) for value in values)
    return is_telling and not read_seconds(pa.array(values, pa.string())).null_count


def clock_type(values: Sequence[str]) -> str | None:
    """If all are times of day, the Arrow type that is spelled with as many digits."""
    digits = 0
    for value in values:
        if not (found := _TIME_OF_DAY.fullmatch(value)):
            return None
        digits = max(digits, len(found[1] or ""))
    return _CLOCK_TYPES[min((digits + 2) // 3, 3)] if values else None


def sizes_of(numbers: pa.Array) -> NDArray[np.float64]:
    """The orders of magnitude of those numbers that have one."""
    values = np.abs(numbers.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))
    return np.asarray(np.log10(values[np.isfinite(values) & (values > 0)]))


def _read(text: pa.Array, spelling: str) -> pa.Array:
    found = pc.extract_regex(text, spelling)
    if found.null_count == len(found):
        return pa.nulls(len(text), pa.float64())
    parts = {field.name: part.fill_null("") for field, part in zip(found.type, found.flatten(), strict=True)}
    whole = sum(
        np.asarray(pc.utf8_lpad(parts[unit], 1, "0").cast(pa.float64())) * size
        for unit, size in _SECONDS.items()
        if unit in parts
    )
    digits = pc.utf8_slice_codeunits(pc.utf8_rpad(parts["fraction"], 9, "0"), 0, 9)
    # One division, as for Arrow's own durations, so that both give the same float.
    seconds = (whole * 1e9 + np.asarray(digits.cast(pa.float64()))) / 1e9
    if "sign" in parts:
        seconds = np.where(np.asarray(pc.binary_length(parts["sign"])) > 0, -seconds, seconds)
    is_read = pc.and_kleene(found.is_valid(), pc.match_substring_regex(text, r"\d"))
    return pa.array(seconds, mask=~np.asarray(is_read))
