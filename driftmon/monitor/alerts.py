"""The alert state machine: an alert is pending for the length of `for`, then fires until a check passes."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from driftmon.drift.check import Check, Severity, Subject
from driftmon.drift.usual import Usual
from driftmon.monitor.snapshot import Alert, Event
from driftmon.monitor.storage import Record, Storage

# A raised alert's line drops to this share of its height above the noise, so that it cannot flap...
_EASED_HEIGHT = 0.6
# ...less far if it is set by the column's own restlessness, since healthy windows then come close to it...
_EASED_USUAL_HEIGHT = 0.9
# ...and only for so many windows after the score last passed the true line, so that it cannot linger.
_EASED_WINDOWS = 3


class Raised(NamedTuple):
    alert: Alert
    last_over: int
    """The end of the latest window that was over the true line of the alert's severity."""
    last_checked: int


Standing = Mapping[Subject, Raised]


class Alerts:
    """Alerts that are judged together. The latest window can be judged again, as if for the first time."""

    def __init__(self, storage: Storage, name: str, window: int, hold: Callable[[Subject], int]) -> None:
        self._record = Record(storage, f"alerts/{name}")
        self._window = window
        self._hold = hold
        stored = self._record.value or {"end": None, "before": [], "after": []}
        self._end: int | None = stored["end"]
        self._before: Standing = decode_standing(stored["before"])
        self.standing: Standing = decode_standing(stored["after"])
        self._true_lines: dict[Subject, Check] = {}

    def before(self, end: int) -> Standing:
        """The alerts as they stood when the window that ends at `end` came due."""
        return self._before if end == self._end else self.standing

    def easing(self, end: int, usual: Mapping[Subject, Usual] | None = None) -> Callable[[Check], Check]:
        """What to pass each check of a window through, before it is reported or given to `update`."""
        before = self.before(end)

        def ease(check: Check) -> Check:
            raised = before.get(check.subject)
            if raised is None or end - raised.last_over > _EASED_WINDOWS * self._window:
                return check
            self._true_lines[check.subject] = check
            own = usual.get(check.subject) if usual else None
            restless = own is not None and check.warning == min(check.noise + own.excess, own.cap)
            height = _EASED_USUAL_HEIGHT if restless else _EASED_HEIGHT
            lowered = check._replace(warning=_eased(check.warning, check.noise, height))
            if check.critical is not None and raised.alert.severity == "critical":
                return lowered._replace(
                    critical=max(_eased(check.critical, check.noise, height), check.warning)
                )
            return lowered

        self._true_lines = {}
        return ease

    def update(self, end: int, checks: Iterable[Check], summary: Callable[[Subject], str]) -> list[Event]:
        """Judge a window. An alert whose subject has no check stays as it is."""
        before = self.before(end)
        after = dict(before)
        for check in checks:
            if severity := check.severity:
                after[check.subject] = self._raise(check, severity, before.get(check.subject), end, summary)
            elif after:
                after.pop(check.subject, None)
        events = list(_changes(self.standing, after, end))
        self._save(end, before, after)
        return events

    def _raise(
        self,
        check: Check,
        severity: Severity,
        old: Raised | None,
        end: int,
        summary: Callable[[Subject], str],
    ) -> Raised:
        subject = check.subject
        since = old.alert.since if old else end
        firing = (old and old.alert.state == "firing") or end - since >= self._hold(subject)
        over = self._true_lines.get(subject, check).severity == severity
        alert = Alert(subject, "firing" if firing else "pending", severity, since, summary(subject))
        return Raised(alert, old.last_over if old and not over else end, end)

    def withdraw(self, unwanted: Callable[[Raised], bool], time: int, why: str) -> list[Event]:
        """End alerts without a check that passes."""
        before, after = (
            {subject: raised for subject, raised in standing.items() if not unwanted(raised)}
            for standing in (self._before, self.standing)
        )
        events = [event._replace(summary=why) for event in _changes(self.standing, after, time)]
        self._save(self._end, before, after)
        return events

    def reinstate(self, withdrawn: Standing) -> None:
        """Let alerts carry on from their old start, if the latest window, judged again, still fails."""
        self._save(self._end, {**self._before, **withdrawn}, self.standing)

    def _save(self, end: int | None, before: Standing, after: Standing) -> None:
        self._end, self._before, self.standing = end, before, after
        stored = {"end": end, "before": encode_standing(before), "after": encode_standing(after)}
        self._record.save(stored if before or after else None)


def _eased(line: float, noise: float, height: float) -> float:
    return min(line, noise + height * (line - noise))


def _changes(old: Standing, new: Standing, time: int) -> Iterable[Event]:
    was, now = (
        {subject: raised.alert for subject, raised in standing.items() if raised.alert.state == "firing"}
        for standing in (old, new)
    )
    for subject, alert in now.items():
        if subject not in was or (alert.severity, was[subject].severity) == ("critical", "warning"):
            yield Event(time, "firing", subject, alert.summary, alert.severity)
    for subject in was:
        if subject not in now:
            yield Event(time, "resolved", subject, "Back to normal.")


def encode_standing(standing: Standing) -> list[Any]:
    return [[list(subject), *alert[1:], *times] for subject, (alert, *times) in standing.items()]


def decode_standing(stored: Iterable[Any]) -> Standing:
    return {
        Subject(*subject): Raised(Alert(Subject(*subject), *alert), last_over, last_checked)
        for subject, *alert, last_over, last_checked in stored
    }
