"""Signs that a column is broken rather than restless, which its usual range must not excuse.

The weather differs so much from day to day that JS cannot tell a cold front from a sensor that sends -999
for six hours. But weather never goes missing, takes a new code, sticks, or lands far outside its range.
"""

from collections.abc import Iterator
from math import inf, log, log2

from driftmon.drift.check import Check, Subject
from driftmon.drift.columns import Counted
from driftmon.drift.settings import ScoringSettings
from driftmon.drift.skipping import reason_to_skip
from driftmon.histograms.align import align_categories
from driftmon.histograms.histogram import CategoryHistogram, NumberHistogram
from driftmon.histograms.profile import Profile

SIGNS = frozenset({"missing", "strange", "repeated"})
_MOST_CODES = 10

_Share = tuple[int, int]
"""The suspect rows, and all rows."""


def signs_of_breakage(reference: Profile, current: Profile, settings: ScoringSettings) -> Iterator[Check]:
    """A sign is the JS of two bins: the suspect rows and the rest. It has no line if it can be chance."""
    before, after = reference.columns, current.columns
    rate = settings.alert.false_alarm_rate / (len(SIGNS) * max(len(after), 1))
    for name, new in after.items():
        old = before.get(name)
        if not (isinstance(old, Counted) and isinstance(new, Counted) and old.total and new.total):
            continue
        suspects = [("missing", old.missing, new.missing, 1)]
        if not (reason_to_skip(name, old, new, numbers_too=True) and settings.may_skip(name)):
            suspects += _suspect_values(old, new)
        for sign, were, are, candidates in suspects:
            if are * old.total > were * new.total:
                is_proven = _log_likelihood_ratio((were, old.total), (are, new.total)) > log(
                    candidates / rate
                )
                line = settings.alert_for(name).effects[0] if is_proven else inf
                yield Check(Subject(sign, name), _divergence(were / old.total, are / new.total, 0.5), line)


def rests_on_range(sign: Check, reference: Profile) -> bool:
    """Whether a sign counts values far outside the reference's range."""
    column = reference.columns[sign.subject.column]
    return (
        sign.subject.measure == "strange" and isinstance(column, NumberHistogram) and not _has_codes(column)
    )


def _has_codes(column: NumberHistogram) -> bool:
    return column.whole and len(column.keys) <= _MOST_CODES and not column.shift


def _suspect_values(old: Counted, new: Counted) -> Iterator[tuple[str, int, int, int]]:
    """Each sign, its rows in the reference and in the window, and among how many it was picked."""
    if isinstance(old, NumberHistogram) and isinstance(new, NumberHistogram):
        yield "repeated", int(old.counts.max()), int(new.counts.max()), len(new.counts)
        if _has_codes(old) and not new.shift:
            yield (
                "strange",
                _seen_once(old),
                int(new.counts[(new.keys[:, None] != old.keys).all(axis=1)].sum()),
                1,
            )
        else:
            yield "strange", 0, _far_out(old, new), 1
    elif type(old) is CategoryHistogram and type(new) is CategoryHistogram:
        aligned = align_categories(old, new)
        yield "strange", _seen_once(old), int(aligned.current[aligned.reference == 0].sum()), 1


def _seen_once(column: NumberHistogram | CategoryHistogram) -> int:
    """As many rows as have a value of their own would be expected to have an unseen one."""
    return int((column.counts == 1).sum())


def _far_out(old: NumberHistogram, new: NumberHistogram) -> int:
    reach = old.maximum - old.minimum
    low, high = old.minimum - reach, old.maximum + reach
    if not (new.minimum < low or new.maximum > high):
        return 0
    lows, highs = new.bounds
    return int(new.counts[(highs < low) | (lows > high)].sum())


def _log_likelihood_ratio(old: _Share, new: _Share) -> float:
    rows = old[1] + new[1]
    return rows * log(2) * _divergence(old[0] / old[1], new[0] / new[1], old[1] / rows)


def _divergence(first: float, second: float, weight: float) -> float:
    """JS between two shares, the first with that weight. Floats are far faster here than arrays."""
    mixed = weight * first + (1 - weight) * second
    return _entropy(mixed) - weight * _entropy(first) - (1 - weight) * _entropy(second)


def _entropy(share: float) -> float:
    return -share * log2(share) - (1 - share) * log2(1 - share) if 0 < share < 1 else 0.0
