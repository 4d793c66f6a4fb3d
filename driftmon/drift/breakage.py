"""Signs that a column is broken rather than restless, which its usual range must not excuse.

The weather differs so much from day to day that JS cannot tell a cold front from a sensor that sends -999
for six hours. But weather never goes missing, takes a new code, sticks, or lands far outside its range.
"""

from collections.abc import Iterator
from math import inf, log, log2

from driftmon.drift.check import Check, Subject
from driftmon.drift.settings import ScoringSettings
from driftmon.histograms.align import align_categories
from driftmon.histograms.histogram import CategoryHistogram, Column, EmptyColumn, NumberHistogram
from driftmon.histograms.profile import Profile

SIGNS = frozenset({"missing", "strange", "repeated"})
_FAR_RANGES = 1


def signs_of_breakage(reference: Profile, current: Profile, settings: ScoringSettings) -> Iterator[Check]:
    """A sign is the JS of two bins: the suspect rows and the rest. It has no line if it can be chance."""
    before, after = reference.columns, current.columns
    evidence = log(len(SIGNS) * max(len(after), 1) / settings.alert.false_alarm_rate)
    for name, column in after.items():
        for sign, old, new in _suspects(before.get(name), column):
            line = settings.alert_for(name).effects[0] if _log_likelihood_ratio(old, new) > evidence else inf
            yield Check(Subject(sign, name), _divergence(old[0] / old[1], new[0] / new[1], 0.5), line)


def _suspects(old: Column | None, new: Column) -> Iterator[tuple[str, tuple[int, int], tuple[int, int]]]:
    """Each sign that shows, with its suspect rows and all rows, in the reference and in the window."""
    counted = NumberHistogram | CategoryHistogram | EmptyColumn
    if not (isinstance(old, counted) and isinstance(new, counted) and old.total and new.total):
        return
    suspects = [("missing", old.missing, new.missing)]
    if isinstance(old, NumberHistogram) and isinstance(new, NumberHistogram):
        suspects += (
            ("strange", 0, _far_out(old, new)),
            ("repeated", int(old.counts.max()), int(new.counts.max())),
        )
    elif type(old) is CategoryHistogram and type(new) is CategoryHistogram:
        aligned = align_categories(old, new)
        # Values that the reference saw once say how often an unseen one is to be expected.
        suspects += [
            ("strange", int((old.counts == 1).sum()), int(aligned.current[aligned.reference == 0].sum()))
        ]
    for sign, before, after in suspects:
        if after * old.total > before * new.total:
            yield sign, (before, old.total), (after, new.total)


def _far_out(old: NumberHistogram, new: NumberHistogram) -> int:
    reach = _FAR_RANGES * (old.maximum - old.minimum)
    low, high = old.minimum - reach, old.maximum + reach
    if not (new.minimum < low or new.maximum > high):
        return 0
    lows, highs = new.bounds
    return int(new.counts[(highs < low) | (lows > high)].sum())


def _log_likelihood_ratio(old: tuple[int, int], new: tuple[int, int]) -> float:
    rows = old[1] + new[1]
    return rows * log(2) * _divergence(old[0] / old[1], new[0] / new[1], old[1] / rows)


def _divergence(first: float, second: float, weight: float) -> float:
    """JS between two shares, the first with that weight. Floats are far faster here than arrays."""
    mixed = weight * first + (1 - weight) * second
    return _entropy(mixed) - weight * _entropy(first) - (1 - weight) * _entropy(second)


def _entropy(share: float) -> float:
    return -share * log2(share) - (1 - share) * log2(1 - share) if 0 < share < 1 else 0.0
