"""What sampling alone does to a score: its mean, and the level that it passes at a given rate.

If nothing has changed, each row of the two sides together is in the window by chance alone. So a bin's count
in the window is binomial, given its pooled count, and the score is a sum of one term for each bin. Chi-square
describes the term of a well-filled bin; for the others, the counts that can occur are listed with their
chances. A Chernoff bound on the sum then gives the level. Unlike a curve fitted to moments, it also holds
where one stray row decides the score. benchmarks/calibration.py measures the rate that results.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driftmon.histograms.histogram import Floats
from driftmon.histograms.kernel import kernel
from driftmon.info.divergences import js_term

_WELL_FILLED = 64.0
"""The variance of a bin's count from which chi-square is close enough."""
_SLACK = 3.0
"""A Chernoff bound overstates a tail, about tenfold for a smooth one. This takes back a safe part of that."""
_NEGLIGIBLE = 1e-3
"""Counts less likely than this share of the false-alarm rate are not listed."""
_MOST_OUTCOMES = 64

_js_term = kernel(js_term)


class Scored(NamedTuple):
    js: float
    noise: float
    """The JS that sampling alone gives on average."""
    level: float
    """The JS that sampling alone passes at the given rate."""


class Cells(NamedTuple):
    """Bins as sampling sees them. One entry stands for `copies` alike bins."""

    pooled: Floats
    odds: Floats
    """Of a row being in the window rather than in the reference."""
    leverage: Floats
    """The share of the count's variance that the known totals take away."""
    copies: Floats


class _Terms(NamedTuple):
    """Independent terms of a sum. A term lists its outcomes, or has none and is `scale` times chi-square."""

    values: Floats
    chances: Floats
    sizes: NDArray[np.int64]
    scales: Floats
    weights: Floats


def score_counts(reference: Floats, current: Floats, rate: float, dependence: float = 1.0) -> Scored:
    """`dependence` is how many counts may move as one, as the words of a row do."""
    return Scored(*_score_counts(reference, current, rate, float(dependence)))


@kernel
def _score_counts(
    reference: Floats, current: Floats, rate: float, dependence: float
) -> tuple[float, float, float]:
    reference_rows, rows = reference.sum(), current.sum()
    js = 0.0
    for index in range(len(current)):
        js += _js_term(current[index] / rows, reference[index] / reference_rows)
    sizes, copies = _tally(reference + current)
    if copies.sum() < 2:
        return 0.0, 0.0, 0.0
    cells = Cells(sizes, np.full(len(sizes), rows / reference_rows), sizes / (reference_rows + rows), copies)
    noise, level = js_by_chance(cells, rows, rate, dependence)
    # Sides that share no bin score exactly 1, whatever the sum's rounding.
    return 1.0 if js > 1 - 1e-12 else js, noise, level


@kernel
def _tally(pooled: Floats) -> tuple[Floats, Floats]:
    """The sizes of the occupied bins and how many bins have each. Only small bins are worth grouping."""
    small = np.zeros(min(len(pooled), 1024))
    sizes, copies = np.empty(len(pooled) + len(small)), np.ones(len(pooled) + len(small))
    found = 0
    for size in pooled:
        if size < len(small):
            small[int(size)] += 1
        else:
            sizes[found] = size
            found += 1
    for size in range(1, len(small)):
        if small[size]:
            sizes[found], copies[found] = size, small[size]
            found += 1
    return sizes[:found], copies[:found]


@kernel
def js_by_chance(cells: Cells, rows: float, rate: float, dependence: float) -> tuple[float, float]:
    """The mean JS and the JS passed at `rate`. Each bin's odds scale its reference count to the window."""
    terms = _new_terms(len(cells.pooled))
    surpluses = np.empty_like(terms.values)
    mean = covariance = variance = smooth_variance = 0.0
    for cell in range(len(cells.pooled)):
        pooled, odds, copies = cells.pooled[cell], cells.odds[cell], cells.copies[cell]
        chance = odds / (1 + odds)
        spread = pooled * chance * (1 - chance)
        variance += copies * spread
        # A bin that is mostly empty on one side adds the same to the score whatever the totals are.
        lopsided = min(1.0, chance**pooled + (1 - chance) ** pooled)
        terms.weights[cell] = copies * (1 - cells.leverage[cell] * (1 - lopsided))
        if spread >= _WELL_FILLED:
            terms.scales[cell] = (1 + odds) / (8 * math.log(2) * rows)
            mean += terms.weights[cell] * terms.scales[cell]
            smooth_variance += copies * spread
            continue
        counts, chances = surpluses[cell], terms.chances[cell]
        terms.sizes[cell] = _list_binomial(pooled, odds, rate * _NEGLIGIBLE, counts, chances)
        for outcome in range(terms.sizes[cell]):
            value = _js_term(counts[outcome] / rows, (pooled - counts[outcome]) * odds / rows)
            terms.values[cell, outcome] = value
            surpluses[cell, outcome] -= pooled * chance
            mean += terms.weights[cell] * chances[outcome] * value
            covariance += copies * chances[outcome] * value * surpluses[cell, outcome]
    # The counts add up to the window's rows, so whatever is proportional to them cancels out of the sum.
    slope = covariance / variance
    for cell in range(len(cells.pooled)):
        for outcome in range(terms.sizes[cell]):
            terms.values[cell, outcome] -= slope * surpluses[cell, outcome]
    return mean, max(mean, _level(terms, slope**2 * smooth_variance, rate, dependence))


@kernel
def rise_by_chance(values: Floats, pooled: Floats, variance: float, rows: float, rate: float) -> float:
    """By how much the mean of `rows` drawn from the pooled values passes the mean of the rest, at `rate`.

    The values may be rounded: what they lack of the true `variance` is added as normal noise.
    """
    total = pooled.sum()
    chance = rows / total
    deviations = values - (values * pooled).sum() / total
    rises = deviations / (rows * (1 - chance))
    hidden = max(0.0, variance - (deviations * deviations * pooled).sum() / total)
    terms = _new_terms(len(values))
    for index in range(len(values)):
        terms.sizes[index], terms.weights[index] = 2, pooled[index]
        terms.values[index, 0], terms.chances[index, 0] = rises[index], chance
        terms.values[index, 1], terms.chances[index, 1] = 0.0, 1 - chance
    return max(0.0, _level(terms, hidden / (rows * (1 - chance)), rate, 1.0))


@kernel
def information_by_chance(row_totals: Floats, column_totals: Floats) -> float:
    """The mean mutual information, in bits, of unrelated columns with these totals."""
    total, nats = row_totals.sum(), 0.0
    counts, chances = np.empty(_MOST_OUTCOMES), np.empty(_MOST_OUTCOMES)
    for row in row_totals:
        for column in column_totals:
            fewer, more = min(row, column), max(row, column)
            if fewer == 0 or more == total:
                continue
            expected = fewer * more / total
            cell = (1 - more / total) / 2
            if expected < _WELL_FILLED:
                cell = 0.0
                for outcome in range(_list_binomial(fewer, more / (total - more), 1e-7, counts, chances)):
                    if counts[outcome]:
                        cell += chances[outcome] * counts[outcome] * math.log(counts[outcome] / expected)
            # Rows are drawn without replacement.
            nats += cell * (total - fewer) / (total - 1) / total
    return nats / math.log(2)


@kernel
def _new_terms(count: int) -> _Terms:
    shape = (count, _MOST_OUTCOMES)
    return _Terms(
        np.empty(shape), np.empty(shape), np.zeros(count, np.int64), np.zeros(count), np.zeros(count)
    )


@kernel
def _list_binomial(trials: float, odds: float, least: float, counts: Floats, chances: Floats) -> int:
    """List the likely counts and their chances, in strides where they are many. Returns how many."""
    mode = min(trials, math.floor((trials + 1) * odds / (1 + odds)))
    stride = max(1, int(math.sqrt(trials * odds) / (1 + odds) / 1.5))
    counts[0], chances[0], size = mode, 1.0, 1
    for direction in (1, -1):
        count, chance, steps, room = mode, 1.0, 0, size + _MOST_OUTCOMES // 2 - 1
        while chance > least and size < room and 0 <= count + direction <= trials:
            if direction > 0:
                chance *= (trials - count) * odds / (count + 1)
            else:
                chance *= count / ((trials - count + 1) * odds)
            count += direction
            steps += 1
            if steps == stride:
                counts[size], chances[size], steps = count, chance, 0
                size += 1
    chances[:size] /= chances[:size].sum()
    return size


@kernel
def _level(terms: _Terms, normal_variance: float, rate: float, dependence: float) -> float:
    """The level that the terms and one normal term together pass at `rate`.

    Every tilt gives a valid level, so a rough search for the lowest is enough.
    """
    rarity = dependence * max(0.5, -math.log(rate * _SLACK))
    _, mean, variance = _cumulants(terms, normal_variance, 0.0)
    if variance <= 1e-18 * mean**2:
        return mean
    low, high = 0.0, 0.5 / terms.scales.max() if terms.scales.any() else math.inf
    tilt = 1 / (math.sqrt(variance / (2 * rarity)) + 1 / high)
    level = math.inf
    for _ in range(12):
        cumulant, mean, variance = _cumulants(terms, normal_variance, tilt)
        level = min(level, (cumulant + rarity) / tilt)
        reached = max(tilt * mean - cumulant, 1e-9)
        if abs(reached - rarity) < 0.1 * rarity:
            break
        low, high = (tilt, high) if reached < rarity else (low, tilt)
        # Newton's step on logarithms, in which the curve is nearly straight.
        step = math.log(rarity / reached) * reached / max(tilt**2 * variance, 1e-9)
        tilt *= math.exp(min(2.0, max(-2.0, step)))
        if not low < tilt < high:
            tilt = (low + high) / 2
    return level


@kernel
def _cumulants(terms: _Terms, normal_variance: float, tilt: float) -> tuple[float, float, float]:
    """The sum's cumulant generating function at `tilt`, and its first two derivatives."""
    cumulant, mean, variance = normal_variance * tilt**2 / 2, normal_variance * tilt, normal_variance
    for term in range(len(terms.sizes)):
        weight, size = terms.weights[term], terms.sizes[term]
        if size == 0:
            left = 1 - 2 * tilt * terms.scales[term]
            cumulant -= weight * math.log(left) / 2
            mean += weight * terms.scales[term] / left
            variance += 2 * weight * (terms.scales[term] / left) ** 2
            continue
        top = terms.values[term, :size].max()
        mass = first = second = 0.0
        for outcome in range(size):
            below = terms.values[term, outcome] - top
            tilted = terms.chances[term, outcome] * math.exp(tilt * below)
            mass, first, second = mass + tilted, first + tilted * below, second + tilted * below**2
        cumulant += weight * (math.log(mass) + tilt * top)
        mean += weight * (top + first / mass)
        variance += weight * (second / mass - (first / mass) ** 2)
    return cumulant, mean, variance
