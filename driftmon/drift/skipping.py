"""Number columns that always move on, and so say nothing about drift: row counters and timestamps."""

import re

from driftmon.drift.categories import is_nearly_unique
from driftmon.histograms.histogram import Column, NumberHistogram

_ID_NAME = re.compile(r"(?:^|[\W_])(?i:id|index|idx|seq|sequence|offset|row)_*$|[a-z](?:Id|ID)$")
_TIME_NAME = re.compile(r"(?i:time|date|epoch|created|updated|(?:^|[\W_])(?:ts|at)(?:$|[\W_]))|[a-z]At$")
_EPOCH_SECONDS = (9e8, 4e9)


def is_counter(name: str, histogram: NumberHistogram) -> bool:
    """Whole numbers that do not repeat, and either leave no gaps or go by the name of an id."""
    if not (histogram.whole and is_nearly_unique(histogram)):
        return False
    present = histogram.total - histogram.missing
    return (present >= 20 and histogram.maximum - histogram.minimum < 1.1 * present) or bool(
        _ID_NAME.search(name)
    )


def is_timestamp(name: str, histogram: NumberHistogram) -> bool:
    """Seconds, or a finer unit, since 1970, under a name that says so."""
    first, last = _EPOCH_SECONDS
    return (
        histogram.minimum >= first
        and any(
            first * unit <= histogram.minimum and histogram.maximum <= last * unit
            for unit in (1, 1e3, 1e6, 1e9)
        )
        and bool(_TIME_NAME.search(name))
    )


def reason_to_skip(name: str, reference: Column | None, current: Column) -> str | None:
    if not (isinstance(current, NumberHistogram) and (current.whole or current.minimum >= _EPOCH_SECONDS[0])):
        return None
    sides = [reference, current] if isinstance(reference, NumberHistogram) else [current]
    if all(is_timestamp(name, side) for side in sides):
        return "a timestamp; set kind: number to score it"
    if any(is_counter(name, side) for side in sides) and all(map(_never_repeats, sides)):
        return "a row counter or id; set kind: number to score it"
    return None


def _never_repeats(histogram: NumberHistogram) -> bool:
    return histogram.whole and (is_nearly_unique(histogram) or histogram.distinct == histogram.counts.sum())
