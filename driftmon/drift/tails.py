"""The level that a sum of independent terms passes at a given rate, from a Chernoff bound.

Unlike a curve fitted to moments, the bound also holds where one stray row decides the sum. Elsewhere it
overstates the tail several times, which leaves room for the bias of bins that were cut at the reference's own
quantiles. benchmarks/calibration.py measures the result.
"""

import math
from typing import NamedTuple

import numpy as np

from driftmon.histograms.histogram import Floats
from driftmon.histograms.kernel import kernel, subkernel

MOST_OUTCOMES = 64


class Terms(NamedTuple):
    """A term lists outcomes in a row of `values` and `chances`, or has none and is a scaled chi-square."""

    values: Floats
    chances: Floats
    outcomes: Floats
    scales: Floats
    weights: Floats
    """How many times the term is in the sum; not always whole."""


@kernel
def new_terms(count: int) -> Terms:
    values, chances, fields = (
        np.empty((count, MOST_OUTCOMES)),
        np.empty((count, MOST_OUTCOMES)),
        np.empty((3, count)),
    )
    return Terms(values, chances, fields[0], fields[1], fields[2])


@subkernel
def list_binomial(trials: float, odds: float, least: float, counts: Floats, chances: Floats) -> int:
    """List the counts at least `least` times as likely as the mode, in strides if many. Returns how many."""
    mode = float(int((trials + 1) * odds / (1 + odds)))
    stride = max(1, int(math.sqrt(trials * odds) / (1 + odds) / 1.5))
    counts[0], chances[0], size, total = mode, 1.0, 1, 1.0
    for direction in range(-1, 2, 2):
        count, chance, steps, room = mode, 1.0, 0, size + MOST_OUTCOMES // 2 - 1
        while chance > least and size < room and 0 <= count + direction <= trials:
            if direction > 0:
                chance *= (trials - count) * odds / (count + 1)
            else:
                chance *= count / ((trials - count + 1) * odds)
            count, steps = count + direction, steps + 1
            if steps == stride:
                counts[size], chances[size] = count, chance
                size, total, steps = size + 1, total + chance, 0
    for outcome in range(size):
        chances[outcome] /= total
    return size


@kernel
def level_passed(terms: Terms, normal_variance: float, rarity: float) -> float:
    """The level that the terms and one normal term together pass with probability exp(-rarity).

    Every tilt gives a valid level, so a rough search for the lowest is enough.
    """
    _, mean, variance = _cumulants(terms, normal_variance, 0.0)
    if variance <= 1e-18 * mean * mean:
        return mean
    low, high, level = 0.0, math.inf, math.inf
    for term in range(len(terms.scales)):
        if not terms.outcomes[term]:
            high = min(high, 0.5 / terms.scales[term])
    tilt = 1 / (math.sqrt(variance / (2 * rarity)) + 1 / high)
    for _ in range(12):
        cumulant, mean, variance = _cumulants(terms, normal_variance, tilt)
        level = min(level, (cumulant + rarity) / tilt)
        reached = max(tilt * mean - cumulant, 1e-9)
        if abs(reached - rarity) < 0.1 * rarity:
            break
        low, high = (tilt, high) if reached < rarity else (low, tilt)
        # Newton's step on logarithms, in which the curve is nearly straight.
        step = math.log(rarity / reached) * reached / max(tilt * tilt * variance, 1e-9)
        tilt *= math.exp(min(2.0, max(-2.0, step)))
        if not low < tilt < high:
            tilt = (low + high) / 2
    return level


@subkernel
def _cumulants(terms: Terms, normal_variance: float, tilt: float) -> tuple[float, float, float]:
    """The sum's cumulant generating function at `tilt`, and its first two derivatives."""
    cumulant, mean, variance = normal_variance * tilt * tilt / 2, normal_variance * tilt, normal_variance
    for term in range(len(terms.weights)):
        weight, outcomes = terms.weights[term], int(terms.outcomes[term])
        if not outcomes:
            left = 1 - 2 * tilt * terms.scales[term]
            scale = terms.scales[term] / left
            cumulant -= weight * math.log(left) / 2
            mean, variance = mean + weight * scale, variance + 2 * weight * scale * scale
            continue
        top, mass, first, second = -math.inf, 0.0, 0.0, 0.0
        for outcome in range(outcomes):
            top = max(top, terms.values[term, outcome])
        for outcome in range(outcomes):
            below = terms.values[term, outcome] - top
            tilted = terms.chances[term, outcome] * math.exp(tilt * below)
            mass, first, second = mass + tilted, first + tilted * below, second + tilted * below * below
        cumulant += weight * (math.log(mass) + tilt * top)
        mean += weight * (top + first / mass)
        variance += weight * (second - first * first / mass) / mass
    return cumulant, mean, variance
