"""Figures, times and names as people read them, in pages and in the terminal alike."""

from collections.abc import Sequence
from datetime import datetime
from zoneinfo import ZoneInfo

from driftmon.drift import words
from driftmon.drift.check import Subject
from driftmon.drift.report import CauseDict, VerdictDict
from driftmon.times import DAY, HOUR, MINUTE, SECOND, from_datetime, to_datetime

UNKNOWN = "-"

_MEASURES = {
    "kl": "KL",
    "entropy_change": "entropy",
    "null_ratio": "missing values",
    "unseen_ratio": "unseen values",
    "out_of_range_ratio": "out of range",
    "loss": "model loss",
    "volume": "row volume",
    "stalled": "stalled feed",
}


def count(amount: float, noun: str) -> str:
    return f"{amount:,.0f} {noun}{'' if amount == 1 else 's'}"


def figure(bits: float | None, places: int = 4) -> str:
    """A fixed number of places, so that figures line up and can be compared at a glance."""
    return UNKNOWN if bits is None else f"{bits:z.{places}f}"


def percent(share: float | None) -> str:
    """Only none reads as 0%, and only all as 100%."""
    if share is None:
        return UNKNOWN
    if share in (0, 1):
        return f"{share:.0%}"
    return "<0.1%" if share < 0.001 else ">99.9%" if share > 0.999 else f"{share:.1%}"


def quantity(amount: float) -> str:
    return f"{amount:,.0f}"


def values(numbers: Sequence[float | None]) -> list[str]:
    """Values in a column's own unit, with as few digits as keep them apart."""
    written = iter(words.numbers([number for number in numbers if number is not None]))
    return [UNKNOWN if number is None else next(written) for number in numbers]


def moment(instant: int, zone: str = "UTC") -> str:
    return _local(instant, zone).strftime("%Y-%m-%d %H:%M:%S")


def tick(instant: int, span: int, zone: str) -> str:
    """A time with just the parts that tell the instants of a span apart."""
    scales = ((3 * DAY, "%Y-%m-%d"), (12 * HOUR, "%a %H:%M"), (10 * MINUTE, "%H:%M"), (0, "%H:%M:%S"))
    return _local(instant, zone).strftime(next(layout for least, layout in scales if span >= least))


def period(start: int, end: int, zone: str) -> str:
    """Two times, without repeating what they share."""
    first, last = _local(start, zone), _local(end, zone)
    if first.time() == last.time() == datetime.min.time():
        final = _local(end - 1, zone).date()
        return f"{final}" if first.date() == final else f"{first.date()} to {final}"
    clock = "%H:%M:%S" if first.second or last.second else "%H:%M"
    day = "" if first.date() == last.date() else f"{last.date()} "
    return f"{first.date()} {first:{clock}} to {day}{last:{clock}}"


def duration(length: int) -> str:
    """A length of time, rounded down to a unit that it holds exactly or at least twice."""
    for unit, size in (("day", DAY), ("hour", HOUR), ("minute", MINUTE)):
        if length == size or length >= 2 * size:
            return count(length // size, unit)
    return count(max(length, 0) // SECOND, "second")


def ago(length: int) -> str:
    return "just now" if length < 2 * SECOND else f"{duration(length)} ago"


def instant_of(text: str) -> int:
    """Read a time as reports and the API write it."""
    return from_datetime(datetime.fromisoformat(text))


def _local(instant: int, zone: str) -> datetime:
    return to_datetime(instant).astimezone(ZoneInfo(zone))


def verdict(judged: VerdictDict) -> str:
    """The severity of what drifted, else its status."""
    return judged["severity"] or judged["status"]


def sentence(clauses: str | None) -> str:
    """Summaries come as clauses, ready to follow a colon. Any name that begins one is in quotes."""
    return f"{clauses[:1].upper()}{clauses[1:].removesuffix('.')}." if clauses else ""


def spoken(key: str) -> str:
    return key.replace("_", " ")


def name_cause(cause: CauseDict) -> str:
    if cause["change"] == "mix":
        return f"a changed mix of {cause['by']}"
    return f"{cause['by']} = {' or '.join(segment['value'] for segment in cause['segments'])}"


def name_subject(subject: Subject) -> str:
    measure = _MEASURES.get(subject.measure, subject.measure)
    if subject.paired_with:
        return f"{subject.column} with {subject.paired_with}"
    name = subject.column if subject.measure == "js" else measure
    if subject.column and subject.measure != "js":
        name = f"{subject.column} ({measure})"
    return f"{name} in {subject.segment_by} = {subject.segment}" if subject.segment_by else name
