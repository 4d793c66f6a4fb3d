"""How data must be read to match a saved profile, which does not say what format it was counted from."""

import pyarrow as pa

from driftmon.histograms.conversion import why_skipped
from driftmon.histograms.histogram import CategoryHistogram, Column, NumberHistogram, SkippedColumn
from driftmon.histograms.settings import Kind
from driftmon.readers import guessing, spellings
from driftmon.readers.dates import INSTANT
from driftmon.readers.durations import clock_type
from driftmon.readers.memory import Reading

# Under `kind: category` these are named by their values, not their text: 7.0 is "7".
_SPELLED_ANEW = (None, "number", "time")


def expected_reading(column: Column, kind: Kind | None) -> Reading | None:
    """None if the profile does not tell. A configured `kind` says nothing of what the data holds."""
    if isinstance(column, NumberHistogram) and kind is None:
        return Reading("number", "typed")
    if isinstance(column, SkippedColumn) and column.reason == why_skipped(INSTANT):
        return Reading("time", "typed", is_open=True)
    if isinstance(column, CategoryHistogram) and column.kind == "category":
        return _of_categories(column, kind)
    return None


def _of_categories(column: CategoryHistogram, kind: Kind | None) -> Reading | None:
    names = list(column.names.values())
    text = pa.array(names, pa.string())
    real_values, is_untidy = spellings.find_real_values(text)
    if kind and not real_values and guessing.guess_form(text, bare=True, quoted=False)[0] in _SPELLED_ANEW:
        return None
    if _may_be_booleans(names, text):
        return Reading("boolean", "typed", is_open=True)
    may_hide_values = column.missing > 0 and not real_values
    # CSV writes both as nothing, so an empty field stands for the commoner of the two.
    if "" in real_values and _count_of("", column) <= column.missing:
        real_values = tuple(filter(None, real_values))
    is_words = not column.hashed and guessing.guess_form(text, bare=False, quoted=False)[0] == "words"
    return Reading(
        "words" if is_words else "code",
        "typed",
        real_values=real_values,
        is_untidy=is_untidy,
        truths=spellings.find_truths(text),
        arrow_type=clock_type(names),
        is_open=may_hide_values,
    )


def _may_be_booleans(names: list[str], text: pa.Array) -> bool:
    """Whether reading text as booleans could have left these names."""
    if spellings.BOOLEANS.keys().isdisjoint(names):
        return False
    return bool(spellings.read_booleans(text).cast(pa.string()).equals(text))


def _count_of(name: str, column: CategoryHistogram) -> int:
    keys = [key for key, known in column.names.items() if known == name]
    return int(column.counts[column.keys.searchsorted(keys)].sum())
