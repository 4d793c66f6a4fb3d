"""Matching values that the configuration spells as text against columns of any type."""

from collections.abc import Sequence
from decimal import Decimal, InvalidOperation
from functools import lru_cache

import pyarrow as pa
import pyarrow.compute as pc

from driftmon.readers import arrays, dates
from driftmon.readers.spellings import LOOSE_BOOLEANS


def is_wanted(column: pa.Array, wanted: object, zone: str | None) -> pa.Array:
    """The rows that a `where` entry keeps. None among its values stands for missing."""
    values = wanted if isinstance(wanted, tuple) else (wanted,)
    spelled = tuple(
        str(value).lower() if isinstance(value, bool) else str(value) for value in values if value is not None
    )
    column = arrays.plain(column)
    if arrays.is_time(column.type):
        instants = dates.read_dates(arrays.text_array(spelled), zone).instants.drop_null()
        matches = pc.is_in(dates.instants_of(column, zone), instants)
    else:
        matches = _is_among(column, spelled)
    return pc.or_(matches, column.is_null(nan_is_null=True)) if None in values else matches


def without_null_values(column: pa.Array, null_values: tuple[str, ...]) -> pa.Array:
    """With `read.null_values` as null. -200 is also -200.0."""

    def blank(values: pa.Array) -> pa.Array:
        trimmed = pc.utf8_trim_whitespace(values) if arrays.is_text(values.type) else values
        return arrays.null_where(_is_among(trimmed, null_values), values)

    is_scalar = arrays.is_text(column.type) or arrays.is_number(column.type)
    return arrays.map_values(column, blank) if is_scalar else column


def _is_among(column: pa.Array, spelled: tuple[str, ...]) -> pa.Array:
    if pa.types.is_decimal(column.type):
        column = column.cast(pa.string()).cast(pa.float64())  # the direct cast is not correctly rounded
    values = _typed_values(spelled, column.type)
    return pc.is_in(column, values) if len(values) else pa.repeat(False, len(column))


@lru_cache(maxsize=256)
def _typed_values(spelled: tuple[str, ...], kind: pa.DataType) -> pa.Array:
    """Those of the values that a column of this type can hold."""
    if pa.types.is_boolean(kind):
        return pa.array([LOOSE_BOOLEANS.get(value.lower()) for value in spelled], kind).drop_null()
    texts = [spelling for value in spelled for spelling in _spellings(value, kind)]
    held = (arrays.try_cast(pa.array([text]), kind) for text in texts)
    return pa.concat_arrays([pa.array([], kind), *(value for value in held if value is not None)])


def _spellings(value: str, kind: pa.DataType) -> Sequence[str]:
    if not arrays.is_number(kind):
        return [value]
    try:
        number = Decimal(value.replace(",", "."))
    except InvalidOperation:
        return []
    if not number:
        return ["0", "-0"]
    is_whole = number.is_finite() and abs(number) < 2**64 and number == number.to_integral_value()
    return [str(int(number) if is_whole else number)]
