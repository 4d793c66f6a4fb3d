"""Which columns a profile has seen, and what each of its records counts."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Literal, NamedTuple
from weakref import WeakValueDictionary

import numpy as np
import orjson

from driftmon.histograms.jobs import CATEGORY, NUMBER, TEXT
from driftmon.histograms.settings import Kind

FORMS: Mapping[Kind, int] = {"number": NUMBER, "category": CATEGORY, "text": TEXT}

Role = Literal["column", "presence", "pair", "label"]
"""A record of `presence` counts a 0 for each row in which a column of times has a value."""


class Origin(NamedTuple):
    """Where a column came from."""

    parents: tuple[str, ...] = ()
    in_list: bool = False
    """Whether it has a value for each element of a list, not for each row."""
    skipped: str = ""
    """Why nothing of it was counted, in some rows at least."""


class Slot(NamedTuple):
    """What one record counts. A column that came as two kinds has a slot for each."""

    role: Role
    form: int
    columns: tuple[str, ...]


def presence_slot(column: str) -> Slot:
    return Slot("presence", NUMBER, (column,))


class Layout:
    """Made by `layout_of`, which gives equal layouts the same object, so that they are quick to tell."""

    def __init__(self, origins: Mapping[str, Origin], slots: tuple[Slot, ...], text: bytes) -> None:
        self.origins = origins
        self.slots = slots
        self.text = text
        self.forms = np.array([slot.form for slot in slots], np.int64)

    @cached_property
    def positions(self) -> dict[Slot, int]:
        return {slot: position for position, slot in enumerate(self.slots)}


KNOWN_LAYOUTS: WeakValueDictionary[bytes, Layout] = WeakValueDictionary()


def layout_of(origins: Mapping[str, Origin], slots: Iterable[Slot]) -> Layout:
    slots = tuple(slots)
    text = orjson.dumps([origins, slots], default=tuple)
    return KNOWN_LAYOUTS.get(text) or KNOWN_LAYOUTS.setdefault(text, Layout(origins, slots, text))


def union(layouts: Iterable[Layout]) -> Layout:
    origins: dict[str, Origin] = {}
    slots: dict[Slot, int] = {}
    for layout in layouts:
        for name, origin in layout.origins.items():
            origins[name] = max(origin, origins.get(name, origin))
        slots |= layout.positions
    return layout_of(origins, slots)
