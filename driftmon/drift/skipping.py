"""Columns whose values always move on, and so say nothing about drift: times and row counters."""

import re

from driftmon.drift.categories import is_nearly_unique
from driftmon.histograms.histogram import Column, NumberHistogram, SkippedTimes

_ID_NAME = re.compile(
    r"(?:^|[\W_])(?i:id|index|idx|seq|sequence|offset|row|key|no|nr|number|#)[_.]*$"
    r"|[a-z](?:Id|ID|Key|No|Number)$"
)
_TIME_NAME = re.compile(r"(?i:time|date|epoch|created|updated|(?:^|[\W_])(?:ts|at)(?:$|[\W_]))|[a-z]At$")
_DAY_NAME = re.compile(r"(?i:ymd|yyyymmdd|(?:^|[\W_])(?:day|dt|ds)(?:$|[\W_]))")
_DATE_DIGITS = re.compile(r"(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])\.0")
_EPOCH_SECONDS = (9e8, 4e9)
_ADVICE = "so only its missing values are watched; set `kind: number` to score the rest"


def is_counter(name: str, histogram: NumberHistogram) -> bool:
    """Whole numbers that do not repeat, and either leave no gaps or go by the name of an id."""
    if not (histogram.whole and is_nearly_unique(histogram)):
        return False
    present = histogram.total - histogram.missing
    return (present >= 20 and histogram.maximum - histogram.minimum < 1.1 * present) or bool(
        _ID_NAME.search(name)
    )


def is_timestamp(name: str, least: float, greatest: float) -> bool:
    """Seconds or a finer unit since 1970, or dates such as 20240313, under a name that says so."""
    first, last = _EPOCH_SECONDS
    if least >= first:
        is_epoch = any(first * unit <= least and greatest <= last * unit for unit in (1, 1e3, 1e6, 1e9))
        return is_epoch and bool(_TIME_NAME.search(name))
    is_date = least > 1e7 and all(_DATE_DIGITS.fullmatch(str(float(end))) for end in (least, greatest))
    return is_date and bool(_TIME_NAME.search(name) or _DAY_NAME.search(name))


def reason_to_skip(name: str, reference: Column | None, current: Column, numbers_too: bool) -> str | None:
    """Why a column's values are not scored, if they are not."""
    if isinstance(current, SkippedTimes) or isinstance(reference, SkippedTimes):
        return f"it holds times, which always move on, {_ADVICE}"
    if not (numbers_too and isinstance(current, NumberHistogram)):
        return None
    if not (current.whole or current.minimum >= _EPOCH_SECONDS[0]):
        return None
    sides = [reference, current] if isinstance(reference, NumberHistogram) else [current]
    if all(is_timestamp(name, side.minimum, side.maximum) for side in sides):
        return f"it is a timestamp, {_ADVICE}"
    if any(is_counter(name, side) for side in sides) and all(map(_never_repeats, sides)):
        return f"it is a row counter or id, {_ADVICE}"
    return None


def _never_repeats(histogram: NumberHistogram) -> bool:
    return histogram.whole and (is_nearly_unique(histogram) or histogram.distinct == histogram.counts.sum())
