"""Numbers and names as they are written in labels and sentences."""

import math
from collections.abc import Sequence

import numpy as np

MISSING = "(missing)"
OTHER = "(other)"
_LONGEST_NAME = 60
_DIGITS = range(3, 18)


def percent(share: float) -> str:
    """Never rounded to 0% or 100% unless it is that."""
    if 0 < share < 0.0001:
        return "under 0.01%"
    if 0.995 <= share < 1:
        return f"{min(share, 0.999):.1%}"
    return f"{100 * share:.2g}%" if share < 0.1 else f"{share:.0%}"


def number(value: float, digits: int = 3) -> str:
    if 10**digits <= abs(value) < 1e15:
        digits = int(math.log10(abs(value))) + 1
    return "%.*g" % (digits, value + 0.0)  # noqa: UP031 (twice as fast as a nested f-string)


def numbers(values: Sequence[float]) -> list[str]:
    """Each with as few digits as leave the distance to its neighbours about right."""
    ordered = sorted(set(values))
    written = {}
    for below, value, above in zip([-math.inf, *ordered], ordered, [*ordered[1:], math.inf], strict=False):
        for digits in _DIGITS:
            error = abs(float(text := number(value, digits)) - value)
            if error <= (value - below) / 5 and error <= (above - value) / 5:
                break
        written[value] = text
    return [written[value] for value in values]


def roundest(low: float, high: float) -> str:
    """The number between the two that is shortest to write."""
    if low == high:
        # A float32 0.1 would be written 0.10000000149011612.
        if abs(low) < 1e6 and float(np.float32(low)) == low:
            low = float(str(np.float32(low)))
        return repr(low + 0.0).removesuffix(".0")
    for digits in range(1, 18):
        rounded = float(f"{low / 2 + high / 2:.{digits}g}")
        if low <= rounded <= high:
            break
    return number(rounded, digits)


def quoted(name: str) -> str:
    return f'"{name}"' if len(name) <= _LONGEST_NAME else f'"{name[:_LONGEST_NAME]}..."'


def moved(subject: str, before: float, after: float) -> str:
    old, new = numbers([before, after])
    return f"{subject} {'rose' if after > before else 'fell'} from {old} to {new}"


def share_moved(subject: str, before: float, after: float) -> str:
    return (
        f"{subject} {'rose' if after > before else 'fell'} from {percent(before)} to {percent(after)} of rows"
    )
