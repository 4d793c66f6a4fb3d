"""A replay's events, paired into spells of alerting."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from driftmon.drift.check import Subject
from driftmon.monitor.snapshot import Alert, Event
from driftmon.web.pages.digest import whole
from driftmon.web.pages.wording import duration


class Episode(NamedTuple):
    alert: Alert
    """As it began, but with the worst severity that it reached."""
    ending: Event | None = None
    """None if it was still firing when the history ended."""
    segments: int = 0
    """How many segments' episodes are folded into it."""

    @property
    def outcome(self) -> str:
        if self.ending is None:
            return "still firing at the end"
        return f"{self.ending.kind} after {duration(self.ending.time - self.alert.since)}"

    def covers(self, instant: int) -> bool:
        return self.alert.since <= instant and (self.ending is None or instant < self.ending.time)


def episodes(events: Iterable[Event]) -> list[Episode]:
    """Oldest first."""
    found: list[Episode] = []
    ongoing: dict[Subject, int] = {}
    for event in events:
        subject, severity = event.subject, event.severity or "warning"
        if subject in ongoing and event.kind == "firing":
            episode = found[ongoing[subject]]
            found[ongoing[subject]] = Episode(episode.alert._replace(severity=severity))
        elif subject in ongoing:
            index = ongoing.pop(subject)
            found[index] = found[index]._replace(ending=event)
        elif subject and event.kind == "firing":
            ongoing[subject] = len(found)
            found.append(Episode(Alert(subject, "firing", severity, event.time, event.summary)))
    return found


def folded(found: Iterable[Episode]) -> list[Episode]:
    """One for each figure and start: the whole's where it alerted, else a segment's."""
    groups: dict[tuple[int, Subject], list[Episode]] = {}
    for episode in found:
        groups.setdefault((episode.alert.since, whole(episode.alert.subject)), []).append(episode)
    return [
        min(group, key=lambda episode: bool(episode.alert.subject.segment_by))._replace(
            segments=len(group) - 1
        )
        for group in groups.values()
    ]


def lanes(found: Sequence[Episode]) -> dict[Subject, list[Episode]]:
    """Episodes by the figure that they are about, the busiest first."""
    grouped: dict[Subject, list[Episode]] = {}
    for episode in found:
        grouped.setdefault(whole(episode.alert.subject), []).append(episode)
    return dict(sorted(grouped.items(), key=lambda lane: -len(lane[1])))
