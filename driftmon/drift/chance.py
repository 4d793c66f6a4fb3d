"""What sampling alone does to a figure: its mean, and the level that it passes at a given rate.

If nothing has changed, each row of the two sides together is in the window by chance alone. So a bin's count
in the window is binomial, given its pooled count, and JS is a sum of one term for each bin. Chi-square
describes the term of a well-filled bin; for the others, the counts that can occur are listed.
"""

import math
from typing import NamedTuple

import numpy as np

from driftmon.drift.tails import MOST_OUTCOMES, Terms, level_passed, list_binomial, new_terms
from driftmon.histograms.histogram import Floats
from driftmon.histograms.kernel import kernel, subkernel
from driftmon.info.divergences import js_term

_WELL_FILLED = 64.0
"""The variance of a bin's count from which chi-square is close enough."""
_NEGLIGIBLE = 1e-3
"""Counts less likely than this share of the false-alarm rate are not listed."""

_js_term = subkernel(js_term)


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
    """Of a row being in the window. They also scale the reference's count to the window's size."""
    leverage: Floats
    """The share of the count's variance that the known totals take away."""
    copies: Floats


def score_counts(reference: Floats, current: Floats, rate: float, dependence: float = 1.0) -> Scored:
    """`dependence` is how many counts may move as one, as the words of a row do."""
    return Scored(*_score_counts(reference, current, rate, float(dependence)))


@kernel
def _score_counts(
    reference: Floats, current: Floats, rate: float, dependence: float
) -> tuple[float, float, float]:
    reference_rows = rows = js = 0.0
    for index in range(len(current)):
        reference_rows, rows = reference_rows + reference[index], rows + current[index]
    for index in range(len(current)):
        js += _js_term(current[index] / rows, reference[index] / reference_rows)
    table = np.empty((4, 2 * len(current)))
    size = _group_by_size(reference, current, table[0], table[3])
    cells = Cells(table[0][:size], table[1][:size], table[2][:size], table[3][:size])
    if size == 1 and cells.copies[0] == 1:
        return 0.0, 0.0, 0.0
    for cell in range(size):
        cells.odds[cell], cells.leverage[cell] = (
            rows / reference_rows,
            cells.pooled[cell] / (reference_rows + rows),
        )
    noise, level = js_by_chance(cells, rows, rate, dependence)
    splits = math.lgamma(reference_rows + rows + 1) - math.lgamma(reference_rows + 1) - math.lgamma(rows + 1)
    if splits < math.log(2 / rate):
        level = 1.0  # The rows can be split in so few ways that even the most extreme is not rare enough.
    # Sides that share no bin score exactly 1, whatever the sum's rounding.
    return 1.0 if js > 1 - 1e-12 else js, noise, level


@subkernel
def _group_by_size(reference: Floats, current: Floats, pooled: Floats, copies: Floats) -> int:
    """Fill in the occupied bins' sizes and how many bins have each. Only small bins are worth grouping."""
    small = end = len(current)
    for size in range(small):
        pooled[size], copies[size] = size, 0
    for index in range(len(current)):
        count = reference[index] + current[index]
        if count < small:
            copies[int(count)] += 1
        else:
            pooled[end], copies[end] = count, 1
            end += 1
    found = 0
    for index in range(1, end):
        if copies[index]:
            pooled[found], copies[found] = pooled[index], copies[index]
            found += 1
    return found


@kernel
def js_by_chance(cells: Cells, rows: float, rate: float, dependence: float) -> tuple[float, float]:
    """The mean JS, and the JS passed at `rate`."""
    terms = new_terms(len(cells.pooled))
    surpluses = np.empty((len(cells.pooled), MOST_OUTCOMES))
    mean = covariance = variance = smooth_variance = total = 0.0
    for cell in range(len(cells.pooled)):
        pooled, odds, copies = cells.pooled[cell], cells.odds[cell], cells.copies[cell]
        chance = odds / (1 + odds)
        spread = pooled * chance * (1 - chance)
        total, variance = total + copies * pooled, variance + copies * spread
        if spread >= _WELL_FILLED:
            terms.outcomes[cell], terms.scales[cell] = 0, (1 + odds) / (8 * math.log(2) * rows)
            terms.weights[cell] = copies * (1 - cells.leverage[cell])
            mean += terms.weights[cell] * terms.scales[cell]
            smooth_variance += copies * spread
        else:
            # A bin that is mostly empty on one side adds the same to the score whatever the totals are.
            lopsided = min(1.0, chance**pooled + (1 - chance) ** pooled)
            terms.weights[cell] = copies * (1 - cells.leverage[cell] * (1 - lopsided))
            own_mean, own_covariance = _list_terms(terms, cell, pooled, odds, rows, rate, surpluses[cell])
            mean += terms.weights[cell] * own_mean
            covariance += copies * own_covariance
    # The counts add up to the window's rows, so whatever is proportional to them cancels out of the sum.
    slope = covariance / variance
    for cell in range(len(cells.pooled)):
        for outcome in range(int(terms.outcomes[cell])):
            terms.values[cell, outcome] -= slope * surpluses[cell, outcome]
    rarity = -math.log(rate)
    level = level_passed(terms, slope * slope * smooth_variance, dependence * rarity)
    # Leverage is right on average, but in a tiny sample it also lowers the highest scores that can occur.
    # The margin for that is checked against exact tails in the tests, from ten rows a side.
    return mean, max(mean, level) * (1 + (2 + rarity * rarity / total) / total)


@subkernel
def _list_terms(
    terms: Terms, cell: int, pooled: float, odds: float, rows: float, rate: float, surpluses: Floats
) -> tuple[float, float]:
    """List a bin's parts of JS and its counts' surpluses over their mean. Returns the mean and covariance."""
    values, chances = terms.values[cell], terms.chances[cell]
    terms.outcomes[cell] = outcomes = list_binomial(pooled, odds, rate * _NEGLIGIBLE, values, chances)
    mean = covariance = 0.0
    for outcome in range(outcomes):
        count = values[outcome]
        surpluses[outcome] = count - pooled * odds / (1 + odds)
        values[outcome] = _js_term(count / rows, (pooled - count) * odds / rows)
        mean += chances[outcome] * values[outcome]
        covariance += chances[outcome] * values[outcome] * surpluses[outcome]
    return mean, covariance


@kernel
def is_any_telling(
    reference: Floats, current: Floats, reference_share: float, rate: float, dependence: float
) -> bool:
    """Whether any one bin is split between the sides so unlike their rows that chance cannot explain it."""
    occupied, rarest = 0, 0.0
    for index in range(len(current)):
        before, after = reference[index], current[index]
        pooled = before + after
        rarity = before * math.log(before / (pooled * reference_share)) if before else 0.0
        rarity += after * math.log(after / (pooled * (1 - reference_share))) if after else 0.0
        occupied, rarest = occupied + (1 if pooled else 0), max(rarest, rarity)
    return occupied > 0 and rarest > dependence * math.log(2 * occupied / rate)


def rise_by_chance(values: Floats, pooled: Floats, variance: float, rows: int, rate: float) -> float:
    """By how much the mean of `rows` drawn from the pooled values passes the mean of the rest, at `rate`.

    The values may be rounded: what they lack of the true `variance` is added as normal noise.
    """
    chance = rows / pooled.sum()
    deviations = values - np.average(values, weights=pooled)
    hidden = max(0.0, variance - np.average(deviations**2, weights=pooled))
    # Each row is a term: it adds its deviation if it is drawn, and nothing if not.
    terms = new_terms(len(values))
    terms.outcomes[:], terms.weights[:] = 2, pooled
    terms.values[:, 0], terms.values[:, 1] = deviations / (rows * (1 - chance)), 0
    terms.chances[:, :2] = chance, 1 - chance
    return max(0.0, level_passed(terms, hidden / (rows * (1 - chance)), -math.log(rate)))


@kernel
def information_by_chance(row_totals: Floats, column_totals: Floats, total: float) -> float:
    """The mean mutual information, in bits, of unrelated columns with these totals."""
    listed, nats = np.empty((2, MOST_OUTCOMES)), 0.0
    counts, chances = listed[0], listed[1]
    for row in row_totals:
        for column in column_totals:
            fewer, more = min(row, column), max(row, column)
            if fewer == 0 or more == total:
                continue
            expected, cell = fewer * more / total, 0.0
            if expected >= _WELL_FILLED:
                cell = (1 - more / total) / 2
            else:
                for outcome in range(list_binomial(fewer, more / (total - more), 1e-7, counts, chances)):
                    if counts[outcome]:
                        cell += chances[outcome] * counts[outcome] * math.log(counts[outcome] / expected)
            # Rows are drawn without replacement.
            nats += cell * (total - fewer) / (total - 1) / total
    return nats / math.log(2)
