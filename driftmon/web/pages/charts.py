"""The charts' geometry. Positions are percentages of the plot, so charts stretch and their text does not."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from driftmon.drift.report import BinDict
from driftmon.monitor.snapshot import Score
from driftmon.web.pages import wording

_POINTS = 240
_SPARK_POINTS = 40
_BIN_LABELS = 5
_LABEL_GAP = 14
METER_THRESHOLD = 35


class Tick(NamedTuple):
    position: float
    label: str


class Bar(NamedTuple):
    """Shares of rows, and the same as percentages of the chart's full scale."""

    label: str
    reference_share: float
    share: float
    reference_size: float
    size: float
    js_share: float | None


class Overlay(NamedTuple):
    bars: list[Bar]
    levels: list[Tick]
    labels: list[Tick]
    movers: list[Bar]
    """The bins with a real part in the JS, largest first."""


class Dot(NamedTuple):
    x: float
    y: float
    score: Score


class Trend(NamedTuple):
    line: str
    threshold: str
    dots: list[Dot]
    levels: list[Tick]
    labels: list[Tick]
    marker: float | None


def _round_up(value: float) -> float:
    power = 10.0 ** math.floor(math.log10(value))
    return next(step * power for step in (1, 2, 4, 6, 8, 10) if step * power >= value * (1 - 1e-9))


def overlay(bins: Sequence[BinDict]) -> Overlay:
    reference_rows = sum(each["reference"] for each in bins) or 1
    rows = sum(each["current"] for each in bins) or 1
    js = sum(each["js"] or 0 for each in bins)
    shares = [(each, each["reference"] / reference_rows, each["current"] / rows) for each in bins]
    top = _round_up(max((max(before, after) for _, before, after in shares), default=0) or 1)
    bars = [
        Bar(
            each["label"],
            before,
            after,
            100 * before / top,
            100 * after / top,
            (each["js"] or 0) / js if js else None,
        )
        for each, before, after in shares
    ]
    levels = [Tick(100 - 50 * step, f"{50 * step * top:g}%") for step in range(3)]
    labelled = sorted({round(step * (len(bars) - 1) / (_BIN_LABELS - 1)) for step in range(_BIN_LABELS)})
    labels = [Tick(100 * (index + 0.5) / len(bars), bars[index].label) for index in labelled if bars]
    movers = sorted(
        (bar for bar in bars if (bar.js_share or 0) >= 0.02), key=lambda bar: -(bar.js_share or 0)
    )
    return Overlay(bars, levels, labels, movers)


def meter(value: float, threshold: float) -> float:
    """The length of a bar that passes `METER_THRESHOLD` just when the value passes its threshold."""
    return min(METER_THRESHOLD * math.sqrt(max(value, 0) / threshold), 100) if threshold > 0 else 100


def _thin(scores: Sequence[Score], most: int) -> Sequence[Score]:
    """The worst of each run of windows, so that no alert is smoothed away."""
    run = math.ceil(len(scores) / most)
    runs = (scores[start : start + run] for start in range(0, len(scores), run))
    return (
        [max(each, key=lambda score: score.value - score.threshold) for each in runs] if run > 1 else scores
    )


def _height(value: float, top: float) -> float:
    # On a plain scale one large fault would flatten the threshold and every usual window.
    return 100 - 100 * math.sqrt(min(max(value, 0) / top, 1))


def _levels(top: float) -> list[Tick]:
    levels = [Tick(100, "0")]
    for value in (top, _round_up(top / 3), _round_up(top / 20)):
        if all(abs(_height(value, top) - level.position) >= _LABEL_GAP for level in levels):
            levels.append(Tick(_height(value, top), f"{value:g}"))
    return levels


def trend(scores: Sequence[Score], zone: str, marked: int | None = None, most: int = _POINTS) -> Trend:
    first, span = scores[0].window_end, scores[-1].window_end - scores[0].window_end
    shown = _thin(scores, most)
    top = _round_up(max(max(score.value, score.threshold * 1.2) for score in shown) or 1)

    def across(instant: int) -> float:
        return 100 * (instant - first) / span if span else 50

    dots = [Dot(across(score.window_end), _height(score.value, top), score) for score in shown]
    limits = [(dot.x, _height(dot.score.threshold, top)) for dot in dots]
    labels = [Tick(50 * step, label) for step, label in enumerate(time_labels(first, first + span, zone))]
    return Trend(
        line=" ".join(f"{dot.x:.1f},{dot.y:.1f}" for dot in dots),
        threshold=" ".join(f"{x:.1f},{y:.1f}" for x, y in [(0, limits[0][1]), *limits, (100, limits[-1][1])]),
        dots=dots,
        levels=_levels(top),
        labels=labels if span else labels[1:2],
        marker=None if marked is None else across(marked),
    )


def spark(scores: Sequence[Score]) -> Trend:
    return trend(scores, "UTC", most=_SPARK_POINTS)


def time_labels(start: int, end: int, zone: str) -> list[str]:
    """For the start, middle and end of an axis."""
    return [wording.tick(instant, end - start, zone) for instant in (start, (start + end) // 2, end)]
