"""What a reader has settled about each column, so that a reference and its windows are read alike."""

import threading
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from driftmon import limits
from driftmon.readers.rows import Origin

Form = Literal["number", "boolean", "time", "clock", "code", "words", "label", "other"]
"""A `code` is text that may look like a number, such as a postcode; `words` is text that does not.
A `label` is known only to be no number."""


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


class Memory:
    """The first reading of a column stays. `readings` and `saved` are replaced, never changed."""

    def __init__(self, saved: Mapping[str, Any] | None = None) -> None:
        self._lock = threading.Lock()
        self.saved: dict[str, Any] = dict(saved or {})
        self.readings = {
            name: Reading(**{**fields, "real_values": tuple(fields["real_values"])})
            for name, fields in self.saved.get("columns", {}).items()
        }
        self.leaning: dict[str, int] = {}
        """By column, how far words have lately outnumbered the numbers or dates that it should hold."""
        self.inputs_with_strays = 0

    def settle(self, found: Mapping[str, Reading]) -> None:
        with self._lock:
            readings = dict(self.readings)
            for name, reading in found.items():
                if old := readings.get(name):
                    day_first = reading.day_first if old.day_first is None else old.day_first
                    readings[name] = old._replace(decimal=old.decimal or reading.decimal, day_first=day_first)
                elif len(readings) < 2 * limits.COLUMNS:
                    readings[name] = reading
            if readings != self.readings:
                self.readings = readings
                columns = {
                    name: {**one._asdict(), "real_values": list(one.real_values)}
                    for name, one in readings.items()
                }
                self.saved = {"columns": columns}
