"""Settings that decide how rows are counted."""

from collections.abc import Mapping
from typing import Literal

from driftmon.settings import Settings

Kind = Literal["number", "category", "text"]


class ColumnCounting(Settings):
    kind: Kind | None = None
    ignore: bool = False


class ModelSettings(Settings):
    prediction: str | dict[str, str]
    """The column with the positive class's probability, or a column for each class."""
    label: str


class CountingSettings(Settings):
    columns: Mapping[str, ColumnCounting] = {}
    segments: tuple[str, ...] = ()
    pairs: tuple[tuple[str, str], ...] = ()
    model: ModelSettings | None = None
