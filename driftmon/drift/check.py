"""One figure held against its thresholds: the unit that alerts and their metrics are made of."""

from typing import Literal, NamedTuple

Severity = Literal["warning", "critical"]


class Subject(NamedTuple):
    """What a figure is about. Parts that do not apply are empty."""

    measure: str
    column: str = ""
    paired_with: str = ""
    segment_by: str = ""
    segment: str = ""


class Check(NamedTuple):
    subject: Subject
    value: float
    warning: float
    critical: float | None = None
    noise: float = 0.0
    """The part of `value` that sampling alone is expected to cause."""

    @property
    def severity(self) -> Severity | None:
        if self.critical is not None and self.value > self.critical:
            return "critical"
        return "warning" if self.value > self.warning else None
