"""Instants and durations. Both are whole microseconds; instants count from 1970-01-01 UTC."""

import re
import time
from datetime import UTC, datetime, timedelta

MILLISECOND = 1_000
SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
WEEK = 7 * DAY

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_UNITS = {"w": WEEK, "d": DAY, "h": HOUR, "ms": MILLISECOND, "m": MINUTE, "s": SECOND}
_PART = re.compile(r"\s*(\d{1,9}(?:\.\d{1,9})?)\s*(ms|[wdhms])\s*")


def now() -> int:
    return time.time_ns() // 1_000


def to_datetime(instant: int) -> datetime:
    return _EPOCH + timedelta(microseconds=instant)


def from_datetime(moment: datetime) -> int:
    return (moment - _EPOCH) // timedelta(microseconds=1)


def format_instant(instant: int) -> str:
    return to_datetime(instant).isoformat().replace("+00:00", "Z")


def parse_duration(value: object) -> int:
    text = str(value).lower()
    if text == "0":
        return 0
    if not text or _PART.sub("", text):
        raise ValueError(f"{value!r} is not a duration; write it like 30s, 5m, 1h30m, 7d or 2w")
    return sum(round(float(amount) * _UNITS[unit]) for amount, unit in _PART.findall(text))


def format_duration(duration: int) -> str:
    """Spell a duration in the largest unit that divides it, as `parse_duration` reads it."""
    for unit in ("d", "h", "m", "s"):
        if duration and duration % _UNITS[unit] == 0:
            return f"{duration // _UNITS[unit]}{unit}"
    return f"{duration / MILLISECOND:.3f}".rstrip("0").rstrip(".") + "ms" if duration else "0s"
