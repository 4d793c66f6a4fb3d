"""The charts' geometry. Positions are percentages of the plot, so charts stretch and their text does not."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

from driftmon.drift.report import BinDict
from driftmon.monitor.snapshot import Score
from driftmon.web.pages import wording

_POINTS = 240
_SPARK_POINTS = 40
_BIN_LABELS = 5
METER_THRESHOLD = 33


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
    """The bins with a part in the JS, largest first."""


class Dot(NamedTuple):
    x: float
    y: float
    score: Score
    over: bool


class Trend(NamedTuple):
    line: str
    threshold: str
    band: str
    dots: list[Dot]
    levels: list[Tick]
    labels: list[Tick]
    marker: float | None
    rooted: bool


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
    movers = sorted((bar for bar in bars if bar.js_share), key=lambda bar: -(bar.js_share or 0))
    return Overlay(bars, levels, labels, movers)


def meter(value: float, threshold: float) -> float:
    """A bar's length: in proportion up to `METER_THRESHOLD`, and full at a hundred times the threshold."""
    ratio = value / threshold if threshold > 0 else math.inf
    return (
        min(METER_THRESHOLD * (1 + math.log10(ratio)), 100) if ratio > 1 else max(METER_THRESHOLD * ratio, 2)
    )


def _excess(score: Score) -> float:
    return score.value - (1 if score.threshold is None else score.threshold)


def _thin(scores: Sequence[Score], most: int) -> Sequence[Score]:
    """The worst of each run of windows, so that no alert is smoothed away."""
    run = math.ceil(len(scores) / most)
    return [max(scores[start : start + run], key=_excess) for start in range(0, len(scores), run)]


class _Scale(NamedTuple):
    top: float
    rooted: bool
    """On a plain scale one large fault would flatten the threshold and every usual window."""

    @classmethod
    def fitting(cls, scores: Sequence[Score]) -> Self:
        thresholds = [score.threshold for score in scores if score.threshold]
        highest = max(*(score.value for score in scores), *(1.1 * line for line in thresholds), 1e-4)
        top = min(_round_up(highest), 1)
        return cls(top, top > 8 * min(thresholds, default=top))

    def height(self, value: float) -> float:
        share = min(max(value, 0) / self.top, 1)
        return 100 - 100 * (math.sqrt(share) if self.rooted else share)

    def levels(self) -> list[Tick]:
        between = (_round_up(self.top / 25), _round_up(self.top / 3)) if self.rooted else (self.top / 2,)
        return [Tick(self.height(value), f"{value:g}") for value in (0, *between, self.top)]


def _points(points: Iterable[tuple[float, float]]) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points)


def trend(scores: Sequence[Score], zone: str, marked: int | None = None, most: int = _POINTS) -> Trend:
    first, span = scores[0].window_end, scores[-1].window_end - scores[0].window_end
    shown = _thin(scores, most)
    scale = _Scale.fitting(shown)

    def across(instant: int) -> float:
        return 100 * (instant - first) / span if span else 50

    dots = [
        Dot(across(score.window_end), scale.height(score.value), score, _excess(score) > 0) for score in shown
    ]
    limits = [(dot.x, scale.height(dot.score.threshold)) for dot in dots if dot.score.threshold is not None]
    if len(dots) == len(limits) == 1:
        limits = [(0, limits[0][1]), (100, limits[0][1])]
    labels = [Tick(50 * step, label) for step, label in enumerate(time_labels(first, first + span, zone))]
    return Trend(
        line=_points((dot.x, dot.y) for dot in dots),
        threshold=_points(limits),
        band=_points([(limits[0][0], 100), *limits, (limits[-1][0], 100)] if limits else []),
        dots=dots,
        levels=scale.levels(),
        labels=labels if span else labels[1:2],
        marker=None if marked is None else across(marked),
        rooted=scale.rooted,
    )


def spark(scores: Sequence[Score]) -> Trend:
    return trend(scores, "UTC", most=_SPARK_POINTS)


def time_labels(start: int, end: int, zone: str) -> list[str]:
    """For the start, middle and end of an axis."""
    return [wording.tick(instant, end - start, zone) for instant in (start, (start + end) // 2, end)]
