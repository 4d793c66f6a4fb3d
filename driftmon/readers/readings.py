"""What the first sight of a column records, and whether later sights must be converted to match."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from driftmon.histograms.conversion import as_numbers
from driftmon.histograms.settings import Kind
from driftmon.readers import arrays, durations, spellings
from driftmon.readers.memory import TEMPORAL_FORMS, Reading
from driftmon.readers.rows import Origin


def is_as_known(arrow_type: pa.DataType, origin: Origin, reading: Reading | None, kind: Kind | None) -> bool:
    """Whether reading a column would leave it as it is, whatever its values."""
    if reading is None:
        return False
    if not arrays.is_text(arrow_type):
        return not _needs_converting(arrow_type, origin, reading, kind)
    if reading.is_open:
        return False
    is_typed = origin == reading.origin == "typed"
    is_verbatim = "csv" not in (origin, reading.origin) and reading.form in ("words", "code", "label")
    return kind != "number" and (is_verbatim or (is_typed and reading.form != "time"))


def _needs_converting(arrow_type: pa.DataType, origin: Origin, reading: Reading, kind: Kind | None) -> bool:
    """Of a column that is not text."""
    if reading.form in ("words", "code") and reading.arrow_type and pa.types.is_time(arrow_type):
        return kind != "number"
    if reading.truths and pa.types.is_boolean(arrow_type):
        return kind != "number"
    if origin == reading.origin == "typed" or not arrays.is_number(arrow_type):
        return False
    if reading.form == "duration":
        return reading.origin == "typed"
    return reading.form == "time" or (reading.form == "code" and kind != "number")


def typed_reading(column: pa.Array, origin: Origin) -> Reading:
    kind = arrays.value_type(column.type)
    if arrays.is_time(kind):
        return Reading("time", origin, arrow_type=None if getattr(kind, "tz", None) else str(kind))
    if pa.types.is_time(kind):
        return Reading("clock", origin, arrow_type=str(kind))
    if pa.types.is_duration(kind):
        sizes = durations.sizes_of(as_numbers(column))
        size = float(np.median(sizes)) if len(sizes) else 0.0
        return Reading("duration", "typed", arrow_type=str(kind), size=size)
    if arrays.is_number(kind):
        return Reading("number", origin)
    return Reading("boolean" if pa.types.is_boolean(kind) else "other", origin)


def with_spelling(reading: Reading, text: pa.Array) -> Reading:
    """With what it takes to make this text of the same values in another format."""
    if reading.origin != "typed":
        values = spellings.sample_values(text, durations.SAMPLE_SIZE)
        reading = reading._replace(arrow_type=durations.clock_type(values))
    if reading.origin != "csv":
        real_values, is_untidy = spellings.find_real_values(text)
        reading = reading._replace(
            real_values=real_values, is_untidy=is_untidy, truths=spellings.find_truths(text)
        )
    return reading


def as_first_seen(values: pa.Array, reading: Reading, kind: Kind | None, is_key: bool) -> pa.Array:
    """Times and durations that are told apart are named as their Arrow type spells them."""
    is_told_apart = is_key or kind in ("category", "text")
    if not (is_told_apart and reading.form in TEMPORAL_FORMS and reading.arrow_type):
        return values
    arrow_type = pa.type_for_alias(reading.arrow_type)
    if reading.form == "duration":
        ticks = pc.round(pc.multiply(values, durations.TICKS_A_SECOND[arrow_type.unit]))
        values = ticks.cast(pa.int64(), safe=False)
    return values.cast(arrow_type, safe=False)
