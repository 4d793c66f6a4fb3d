"""What to tell first. One fault raises many alerts; pages and the terminal fold and rank them alike."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from driftmon.drift.check import Subject
from driftmon.drift.report import CauseDict, ReportDict, SegmentDict
from driftmon.monitor.snapshot import Alert, Event
from driftmon.web.pages.wording import count, name_subject, sentence, spoken, verdict

_VERDICTS = ("critical", "warning", "ok", "coarse", "warming_up", "too_few_rows", "skipped")
_TELLING_BITS = 0.005


class Topic(NamedTuple):
    """The alerts of one figure, in the whole and in segments."""

    lead: Alert
    segments: int
    """How many more segments share the alert."""
    cause: CauseDict | None

    @property
    def title(self) -> str:
        return name_subject(self.lead.subject)


class Happening(NamedTuple):
    """Like events of one moment, about one figure in the whole and in segments."""

    lead: Event
    segments: int

    @property
    def label(self) -> str:
        return self.lead.severity if self.lead.kind == "firing" and self.lead.severity else self.lead.kind

    @property
    def title(self) -> str:
        if self.lead.subject is None:
            return self.lead.summary
        others = f", also in {count(self.segments, 'segment')}" if self.segments else ""
        return name_subject(self.lead.subject) + others


def whole(subject: Subject) -> Subject:
    return subject._replace(segment_by="", segment="")


def best_causes(report: ReportDict) -> dict[str, CauseDict]:
    """By column, where the best explanation points at something."""
    best = {cause["column"]: cause for cause in reversed(report["causes"])}
    return {column: cause for column, cause in best.items() if cause["segments"] or cause["change"] == "mix"}


def topics(alerts: Iterable[Alert], report: ReportDict | None) -> list[Topic]:
    """Firing before pending, critical before warning, then in the order of the report's columns."""
    ranks = {name: rank for rank, name in enumerate(report["columns"])} if report else {}
    causes = best_causes(report) if report else {}

    def urgency(alert: Alert) -> tuple[bool, bool, float]:
        # The feed's own troubles explain those of its columns; the model's loss follows from them.
        rank = len(ranks) if alert.subject.measure == "loss" else ranks.get(alert.subject.column, -1)
        return alert.state != "firing", alert.severity != "critical", rank

    groups: dict[Subject, list[Alert]] = {}
    for alert in sorted(alerts, key=urgency):
        groups.setdefault(whole(alert.subject), []).append(alert)
    found = []
    for subject, group in groups.items():
        lead = next((alert for alert in group if alert.subject == subject), group[0])
        explained = lead.subject == Subject("js", subject.column)
        found.append(Topic(lead, len(group) - 1, causes.get(subject.column) if explained else None))
    return sorted(found, key=lambda topic: urgency(topic.lead))


def happenings(events: Iterable[Event]) -> list[Happening]:
    groups: dict[object, list[Event]] = {}
    for event in events:
        about = whole(event.subject) if event.subject else event.summary
        groups.setdefault((event.time, event.kind, about), []).append(event)
    return [
        Happening(
            min(group, key=lambda event: bool(event.subject and event.subject.segment_by)), len(group) - 1
        )
        for group in groups.values()
    ]


def ranked_segments(report: ReportDict) -> list[SegmentDict]:
    """By their worst drift, then by size."""

    def rank(segment: SegmentDict) -> tuple[float, int]:
        drifts = (column["js"] or 0 for column in segment["columns"].values() if column["severity"])
        return max(drifts, default=0), segment["rows"]

    return sorted(report["segments"], key=rank, reverse=True)


def most_telling(report: ReportDict) -> list[str]:
    """Up to three columns that tell anything of the label."""
    leaders = report["model"]["ranking"][:3] if report["model"] else []
    bits = {name: column["label_information"] for name, column in report["columns"].items()}
    return [name for name in leaders if (bits.get(name) or 0) >= _TELLING_BITS]


def tally(report: ReportDict) -> dict[str, int]:
    """How many columns have each verdict, worst first."""
    counts = Counter(map(verdict, report["columns"].values()))
    return {key: counts[key] for key in _VERDICTS if key in counts}


def describe_tally(counts: dict[str, int]) -> str:
    parts = ", ".join(f"{amount:,} {spoken(key)}" for key, amount in counts.items() if amount)
    return count(sum(counts.values()), "column") + (f": {parts}" if parts else "")


def is_scored(report: ReportDict) -> bool:
    return any(column["status"] in ("ok", "drift") for column in report["columns"].values())


def errors(sources: Mapping[str, str | None], scoring: str | None) -> dict[str, str]:
    """What is failing, by the name of the part."""
    return {part: error for part, error in {**sources, "scoring": scoring}.items() if error}


def standing(alerts: Sequence[Alert], columns: Mapping[str, int], failing: bool = False) -> str:
    """A monitor's state in one word. `columns` counts them by status or by verdict."""
    firing = {alert.severity for alert in alerts if alert.state == "firing"}
    states = {
        "critical": "critical" in firing,
        "error": failing,
        "warning": firing,
        "pending": alerts,
        **{key: columns.get(key) for key in _VERDICTS[2:]},
    }
    return next((state for state, holds in states.items() if holds), "waiting")


def headline(report: ReportDict | None, alerts: Iterable[Alert]) -> str:
    """The answer in one sentence."""
    subjects = [alert.subject for alert in alerts]
    drifts = [
        subject for subject in subjects if subject.column and subject.measure not in ("schema", "relation")
    ]
    columns = {subject.column for subject in drifts}
    where = " within segments" if all(subject.segment_by for subject in drifts) else ""
    measures = Counter(subject.measure for subject in subjects)
    counts = tally(report) if report else {}
    watched = max(sum(counts.values()) - counts.get("skipped", 0), len(columns))
    parts = {
        "the feed stalled": measures["stalled"],
        "row volume is unusual": measures["volume"],
        f"{len(columns):,} of {count(watched, 'column')} drifted{where}": columns,
        f"{count(measures['relation'], 'relation')} changed": measures["relation"],
        "the model's loss rose": measures["loss"],
        "the schema changed": measures["schema"],
    }
    if any(parts.values()):
        return sentence("; ".join(words for words, holds in parts.items() if holds))
    if report is None:
        return "No window has been scored yet."
    if "ok" in counts:
        return f"No drift in {count(counts['ok'], 'scored column')}."
    learning = "warming_up" in counts and report["window_end"]
    return "Still learning what is usual." if learning else "Nothing could be scored."
