"""What a reader has settled about each column, so that a reference and its windows are read alike."""

import threading
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from operator import attrgetter
from typing import Any, Literal, NamedTuple

from driftmon import limits
from driftmon.readers.rows import Origin

Form = Literal["number", "boolean", "time", "clock", "duration", "code", "words", "label", "other"]
"""A `code` is text that may look like a number, such as a postcode; `words` is text that does not.
A `label`, which only stored state still holds, is known only to be no number."""

TEMPORAL_FORMS = ("time", "clock", "duration")
_FORM_IN_PROFILES = {"clock": "time", "duration": "number"}
_spelling = attrgetter("real_values", "is_untidy", "truths")


class Reading(NamedTuple):
    form: Form
    origin: Origin
    """The format in which the column was first seen."""
    decimal: str | None = None
    day_first: bool | None = None
    real_values: tuple[str, ...] = ()
    """Spellings of null that this column has as values."""
    is_untidy: bool = False
    """Whether its values have padding of their own."""
    truths: tuple[str, ...] = ()
    """How a column of text spells true and false, if it holds nothing else."""
    arrow_type: str | None = None
    """Of times and durations: the Arrow type that they came as, or that is spelled as they were."""
    size: float = 0.0
    """Of durations that came typed: the order of magnitude of their seconds."""
    ticks_a_second: Mapping[str, float] = {}
    """Of the same, by format: what bare numbers count."""
    is_open: bool = False
    """Whether it comes from a saved profile, and leaves something for the data to show."""

    def joined(self, later: "Reading") -> "Reading":
        """With what a later sight adds to it."""
        return (later if self.is_open else self)._replace(
            decimal=self.decimal or later.decimal,
            day_first=later.day_first if self.day_first is None else self.day_first,
            ticks_a_second={**later.ticks_a_second, **self.ticks_a_second},
        )

    def fits(self, expected: "Reading") -> bool:
        """Whether it reads values as a saved profile has them, which tells fewer forms apart."""
        is_alike = expected.form in (self.form, _FORM_IN_PROFILES.get(self.form))
        return is_alike and _spelling(self) == _spelling(expected)


def _recast(fields: Mapping[str, Any], old: type, new: type) -> dict[str, Any]:
    """JSON has lists where a reading has tuples."""
    return {key: new(value) if isinstance(value, old) else value for key, value in fields.items()}


class Memory:
    """A column's first reading stays, unless a saved profile differs.

    `readings` and `saved` are replaced, never changed.
    """

    def __init__(self, saved: Mapping[str, Any] | None = None) -> None:
        self._lock = threading.Lock()
        self.saved: dict[str, Any] = dict(saved or {})
        self.readings = {
            name: Reading(**_recast(fields, list, tuple))
            for name, fields in self.saved.get("columns", {}).items()
        }
        self.leaning: dict[str, int] = {}
        """By column, how far words have lately outnumbered the numbers or dates that it should hold."""
        self.inputs_with_strays = 0
        self.blank: set[str] = set()
        """Columns of which a CSV file or a saved profile had only missing values."""
        self.diverse: set[str] = set()
        """Columns of CSV whose text repeats too little to be worth decoding as a dictionary."""
        self._evidence: Counter[tuple[str, str]] = Counter()

    def note_blank(self, names: Iterable[str]) -> None:
        if len(self.blank) < 2 * limits.COLUMNS:
            self.blank.update(names)

    def weigh(self, name: str, question: str, evidence: int) -> int:
        """Add to the evidence on a question that one small request cannot settle; return all of it."""
        self._evidence[name, question] += evidence
        return self._evidence[name, question]

    def settle(self, found: Mapping[str, Reading]) -> None:
        self._update(found, Reading.joined)

    def expect(self, found: Mapping[str, Reading]) -> None:
        """A saved profile cannot be read again in another way, so data must give way to it."""
        self._update(found, lambda old, expected: old if old.fits(expected) else expected)

    def _update(self, found: Mapping[str, Reading], choose: Callable[[Reading, Reading], Reading]) -> None:
        with self._lock:
            readings = dict(self.readings)
            for name, reading in found.items():
                if old := readings.get(name):
                    readings[name] = choose(old, reading)
                elif len(readings) < 2 * limits.COLUMNS:
                    readings[name] = reading
            if readings != self.readings:
                self.readings = readings
                columns = {name: _recast(one._asdict(), tuple, list) for name, one in readings.items()}
                self.saved = {"columns": columns}
