"""A replay's events, paired into spells of alerting."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from driftmon.drift.check import Subject
from driftmon.monitor.snapshot import Alert, Event
from driftmon.web.pages.digest import whole
from driftmon.web.pages.wording import duration


class Episode(NamedTuple):
    alert: Alert
    ending: Event | None
    """None if it was still firing when the history ended."""

    @property
    def outcome(self) -> str:
        if self.ending is None:
            return "still firing at the end"
        change = f"became {self.ending.severity}" if self.ending.kind == "firing" else self.ending.kind
        return f"{change} after {duration(self.ending.time - self.alert.since)}"

    def covers(self, instant: int) -> bool:
        return self.alert.since <= instant and (self.ending is None or instant < self.ending.time)


def episodes(events: Iterable[Event]) -> list[Episode]:
    """Oldest first. A change of severity ends one episode and begins the next."""
    found: list[Episode] = []
    ongoing: dict[Subject, int] = {}
    for event in events:
        if event.subject in ongoing:
            index = ongoing.pop(event.subject)
            found[index] = found[index]._replace(ending=event)
        if event.subject and event.kind == "firing":
            ongoing[event.subject] = len(found)
            alert = Alert(event.subject, "firing", event.severity or "warning", event.time, event.summary)
            found.append(Episode(alert, None))
    return found


def lanes(found: Sequence[Episode]) -> dict[Subject, list[Episode]]:
    """Episodes by the figure that they are about, the busiest first."""
    grouped: dict[Subject, list[Episode]] = {}
    for episode in found:
        grouped.setdefault(whole(episode.alert.subject), []).append(episode)
    return dict(sorted(grouped.items(), key=lambda lane: -len(lane[1])))
