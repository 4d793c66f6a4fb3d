"""Whether a window has about as many rows as usual for its time.

The score is the factor between the rows and the expected rows, whichever is larger. As for a column, it must
be material, beyond chance, and unusual. Whatever the columns' reference, the week and the day are followed.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from math import exp, log, sqrt
from statistics import median
from typing import Literal, NamedTuple

from driftmon.drift.check import Check, Subject
from driftmon.drift.usual import DEVIATIONS, MEDIAN_DEVIATION_TO_STANDARD
from driftmon.monitor.alerts import Alerts, decode_standing, encode_standing
from driftmon.monitor.settings import MonitorSettings
from driftmon.monitor.snapshot import Event
from driftmon.monitor.storage import Record, Series, Storage
from driftmon.monitor.windows import RECENT_WINDOWS, WARM_UP_WINDOWS, Interval, Season, Windows
from driftmon.times import MINUTE

VOLUME = Subject("volume")
_MATERIAL_FACTOR = 1.5
_CHANCE_DEVIATIONS = 4.0
_HABIT_WINDOWS = 100
_HABIT_TIMES = 3
_HABIT_MARGIN = 2
_COARSE = 5 * MINUTE


class _Entry(NamedTuple):
    rows: float
    miss: float | None
    """The logarithm of rows over expected rows."""
    verdict: Literal["usual", "tolerated", "fault"]


class _Expectation(NamedTuple):
    rows: float
    windows: int


class Volume:
    def __init__(self, settings: MonitorSettings, storage: Storage, windows: Windows) -> None:
        self._windows = windows
        self._seasons = sorted({*windows.seasons, *windows.natural_seasons}, reverse=True)
        self._span = max(
            [RECENT_WINDOWS * windows.length, *(period * count for period, count in self._seasons)]
        )
        self._stride = min(windows.length, max(settings.pane, _COARSE))
        self._log = Series(storage, "volume")
        self._ends = list(self._log.records)
        self._entries = [_Entry(*record) for record in self._log.records.values()]
        self._accepted = Record(storage, "volume-accepted")
        self._latest = Record(storage, "volume-latest")
        self.alerts = Alerts(storage, "volume", settings.window, lambda _: settings.alert.hold)

    @property
    def check(self) -> Check | None:
        return self._latest.value and Check(VOLUME, *self._latest.value["check"])

    @property
    def is_accepted(self) -> bool:
        return bool(self._accepted.value)

    def judge(self, window: Interval, rows: int) -> list[Event]:
        events = self._relearn(window)
        healthy = (entry.miss for entry in self._back_from(window.start) if entry.verdict != "fault")
        misses = [abs(miss) for miss in islice(healthy, _HABIT_WINDOWS) if miss is not None]
        usual = exp(DEVIATIONS * MEDIAN_DEVIATION_TO_STANDARD * median(misses or [0]))
        expected = self._expect(window, rows, usual)
        if expected is None or len(misses) < WARM_UP_WINDOWS:
            self._note(window, _Entry(rows, expected and _miss(rows, expected.rows), "usual"))
            return events
        past = list(islice(self._back_from(window.start), _HABIT_WINDOWS))
        miss, strict = _miss(rows, expected.rows), _check(rows, expected, usual)
        check = self.alerts.easing(window.end)(
            strict._replace(warning=max(strict.warning, _habit(past, miss)))
        )
        summary = f"the number of rows is {rows:,}, where about {expected.rows:,.0f} is usual at this time"
        events += self.alerts.update(window.end, [check], lambda _: summary)
        self._note(
            window,
            _Entry(rows, miss, "fault" if check.severity else "tolerated" if strict.severity else "usual"),
        )
        self._latest.save({"check": list(check[1:]), "miss": miss})
        return events

    def _expect(self, window: Interval, rows: int, usual: float) -> _Expectation | None:
        """The median of the longest pattern with a history, unless another account fits far better."""
        accounts = self._accounts(window, rows)
        main = next(accounts, None)
        if main and _check(rows, main, usual).severity:
            for other in accounts:
                fits = abs(_miss(rows, other.rows)) < abs(_miss(rows, main.rows)) / 2
                if fits and not _check(rows, other, usual).severity:
                    return other
        return main

    def _accounts(self, window: Interval, rows: int) -> Iterator[_Expectation]:
        faults: list[float] = []
        found = False
        for season in [*self._seasons, None]:
            healthy, faulty = self._seen(window, rows, season)
            if not healthy:
                faults += [] if found else faulty
                continue
            yield _Expectation(median(healthy), len(healthy))
            if found:
                return
            # What came at this time before is a pattern, if it was healthy or nothing healthy ever came then.
            yield from (_Expectation(count, 1) for count in (faults + healthy if season else faults))
            if len(healthy) >= _HABIT_TIMES:
                return
            found = True

    def _seen(self, window: Interval, rows: int, season: Season | None) -> tuple[list[float], list[float]]:
        """The rows of a season's earlier windows, or of recent ones: healthy, and in ended faults."""
        if season is None:
            recent = (entry.rows for entry in self._back_from(window.start) if entry.verdict != "fault")
            return list(islice(recent, RECENT_WINDOWS)), []
        raised = self.alerts.before(window.end).get(VOLUME)
        healthy, faulty = [], []
        for slot in self._windows.slots(window, season):
            if near := self._near(slot.end):
                counts = [entry.rows for entry in near]
                count = min(max(rows, min(counts)), max(counts))
                if all(entry.verdict != "fault" for entry in near):
                    healthy.append(count)
                elif not raised or slot.end < raised.alert.since:
                    faulty.append(count)
        return healthy, faulty

    def _near(self, end: int) -> list[_Entry]:
        """The entry of the window that ends here or, if that was not kept, those on either side."""
        place = bisect_left(self._ends, end)
        if self._ends[place : place + 1] == [end]:
            return [self._entries[place]]
        reach = 2 * _COARSE if self._windows.grid.every < _COARSE else self._stride - 1
        around = range(max(place - 1, 0), min(place + 1, len(self._ends)))
        return [self._entries[at] for at in around if abs(self._ends[at] - end) <= reach]

    def _back_from(self, instant: int) -> Iterator[_Entry]:
        """Entries of windows that end by an instant and hardly overlap, the latest first."""
        step = max(1, self._windows.length // self._stride)
        last = bisect_right(self._ends, instant) - 1
        return map(self._entries.__getitem__, range(last, -1, -step))

    def _note(self, window: Interval, entry: _Entry) -> None:
        if self._ends and self._ends[-1] == window.end:
            self._set(-1, entry)
        elif (
            not self._ends
            or self._stride <= self._windows.grid.every
            or window.end - self._ends[-1] >= self._stride
        ):
            self._ends.append(window.end)
            self._entries.append(entry)
            self._set(-1, entry)
            self._thin(window)

    def _thin(self, window: Interval) -> None:
        place = len(self._ends) - 2 * _HABIT_WINDOWS
        if place > 0 and self._ends[place] // _COARSE == self._ends[place - 1] // _COARSE:
            self._drop(place)
        horizon = self._windows.before(window, self._span).start
        # While an alert lasts, the healthy windows before it stay.
        place = 0
        while len(self._ends) - place > _HABIT_WINDOWS and self._ends[place] < horizon:
            if self.alerts.standing and self._entries[place].verdict != "fault":
                place += 1
            else:
                self._drop(place)

    def _set(self, place: int, entry: _Entry) -> None:
        self._entries[place] = entry
        self._log.put(self._ends[place], list(entry))

    def _drop(self, place: int) -> None:
        del self._entries[place]
        self._log.drop([self._ends.pop(place)])

    def _relearn(self, window: Interval) -> list[Event]:
        raised = self.alerts.before(window.end).get(VOLUME)
        span = self._windows.span or self._span
        if not raised or not self._windows.outlasted(raised.alert.since, window.end, span):
            return []
        self._rescale(self._latest.value["miss"], window.end)
        relearned = Event(window.end, "relearned", VOLUME, "The number of rows is now the normal.")
        return [relearned, *self.alerts.withdraw(lambda _: True, window.end, "Relearned as the new normal.")]

    def accept(self, now: int) -> list[Event]:
        """Scale the history to the present level, which keeps the shape of the day and the week."""
        latest, until = self._latest.value, self._ends[-1]
        self._accepted.save(
            {"latest": latest, "until": until, "alerts": encode_standing(self.alerts.standing)}
        )
        self._rescale(latest["miss"], until)
        self._latest.save({"check": [1.0, *latest["check"][1:]], "miss": 0.0})
        accepted = Event(now, "accepted", VOLUME, "The present number of rows is the new normal.")
        return [accepted, *self.alerts.withdraw(lambda _: True, now, "Accepted as the new normal.")]

    def undo(self, now: int) -> list[Event]:
        saved = self._accepted.value
        self._rescale(-saved["latest"]["miss"], saved["until"])
        for place in range(bisect_right(self._ends, saved["until"]), len(self._ends)):
            self._set(place, self._entries[place]._replace(verdict="fault"))
        self.alerts.reinstate(decode_standing(saved["alerts"]))
        self._accepted.save(None)
        return [Event(now, "undone", VOLUME, "The earlier number of rows is the normal again.")]

    def _rescale(self, miss: float, until: int) -> None:
        for place, entry in enumerate(self._entries[: bisect_right(self._ends, until)]):
            if entry.verdict != "fault":
                self._set(place, entry._replace(rows=max((entry.rows + 1) * exp(miss) - 1, 0)))

    def clear(self, now: int, why: str) -> list[Event]:
        self._log.clear()
        self._ends, self._entries = [], []
        self._latest.save(None)
        self._accepted.save(None)
        return self.alerts.withdraw(lambda _: True, now, why)


def _miss(rows: float, expected: float) -> float:
    return log((rows + 1) / (expected + 1))


def _check(rows: int, expected: _Expectation, usual: float) -> Check:
    # The square root of a count of chance arrivals has a deviation of one half.
    reach = _CHANCE_DEVIATIONS / 2 * sqrt(1 + 1 / expected.windows)
    by_chance = max(sqrt(expected.rows) + (reach if rows > expected.rows else -reach), 0) ** 2
    factor, chance = (exp(abs(_miss(count, expected.rows))) for count in (rows, by_chance))
    return Check(VOLUME, factor, max(_MATERIAL_FACTOR, chance, usual), noise=1.0)


def _habit(past: Sequence[_Entry], miss: float) -> float:
    """The factor that is allowed to a feed which has lately had several separate bursts, or several lulls."""
    firsts = [later for later, earlier in pairwise(past) if later.verdict != "usual" == earlier.verdict]
    alike = sorted(abs(entry.miss) for entry in firsts if entry.miss and entry.miss * miss > 0)
    return exp(alike[-_HABIT_TIMES]) * _HABIT_MARGIN if len(alike) >= _HABIT_TIMES else 1.0
