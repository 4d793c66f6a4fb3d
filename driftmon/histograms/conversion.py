"""The kind of each Arrow type, and its values in the few types that the kernels read."""

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from driftmon.histograms.histogram import HOLDS_TIMES, Integers
from driftmon.histograms.settings import Kind

_NUMBERS = {each.id for each in (pa.float64(), pa.float32(), pa.int64())}
_STRINGS = {each.id for each in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())}
_COMMON_KINDS: dict[int, Kind] = {**dict.fromkeys(_NUMBERS, "number"), **dict.fromkeys(_STRINGS, "category")}
_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
_NUMERAL = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf(inity)?)$"


def natural_kind(arrow_type: pa.DataType) -> Kind | None:
    if kind := _COMMON_KINDS.get(arrow_type.id):
        return kind
    if types.is_dictionary(arrow_type):
        return natural_kind(arrow_type.value_type)
    if _is_text(arrow_type) or types.is_boolean(arrow_type):
        return "category"
    tests = (types.is_integer, types.is_floating, types.is_decimal, types.is_duration)
    return "number" if any(test(arrow_type) for test in tests) else None


def is_readable(arrow_type: pa.DataType, kind: Kind) -> bool:
    """Whether the kernels read values of this type as this kind with no conversion."""
    return _COMMON_KINDS.get(arrow_type.id) == kind


def holds_times(arrow_type: pa.DataType) -> bool:
    return any(test(arrow_type) for test in (types.is_timestamp, types.is_date, types.is_time))


def why_skipped(arrow_type: pa.DataType) -> str:
    if types.is_dictionary(arrow_type):
        return why_skipped(arrow_type.value_type)
    if holds_times(arrow_type):
        return HOLDS_TIMES
    return f"values of type {str(arrow_type)[:80]} cannot be watched"


def _is_text(arrow_type: pa.DataType) -> bool:
    tests = (types.is_string_view, types.is_binary_view, types.is_fixed_size_binary)
    return arrow_type.id in _STRINGS or any(test(arrow_type) for test in tests)


def as_numbers(array: pa.Array) -> pa.Array:
    """float64, float32 or int64. Times and durations become seconds; text that is no number is missing."""
    arrow_type = array.type
    if arrow_type.id in _NUMBERS:
        return array
    if types.is_dictionary(arrow_type):
        return as_numbers(array.dictionary).take(array.indices)
    if _is_text(arrow_type):
        text = pc.utf8_trim_whitespace(array.cast(pa.large_string()))
        return pc.if_else(pc.match_substring_regex(text, _NUMERAL), text, None).cast(pa.float64())
    if types.is_decimal(arrow_type):
        # Arrow's direct cast is not correctly rounded: the decimal 0.3 would differ from the float 0.3.
        return array.cast(pa.large_string()).cast(pa.float64())
    if types.is_date(arrow_type):
        return as_numbers(array.cast(pa.timestamp("ms")))
    if hasattr(arrow_type, "unit"):
        ticks = array.view(pa.int64() if arrow_type.bit_width == 64 else pa.int32())
        return pc.divide(ticks.cast(pa.float64(), safe=False), _SECOND[arrow_type.unit])
    return array.cast(pa.float32() if types.is_float16(arrow_type) else pa.float64(), safe=False)


def as_categories(array: pa.Array) -> pa.Array:
    """Strings or bytes, or int32 codes into them. 7, 7.0 and "7" all become "7"."""
    if array.type.id in _STRINGS:
        return array
    if _is_text(array.type):
        return array.cast(pa.large_binary())
    if types.is_boolean(array.type):
        return _encoded(array.cast(pa.int32()), pa.array(["false", "true"]))
    if not types.is_dictionary(array.type):
        wide = array.cast(pa.float32()) if types.is_float16(array.type) else array
        array = (_spell(wide) if types.is_decimal(wide.type) else wide).dictionary_encode()
    if len(array.dictionary) > len(array):
        return _spell(array.dictionary).take(array.indices)
    return _encoded(array.indices.cast(pa.int32(), safe=False), _spell(array.dictionary))


def as_codes(array: pa.Array) -> tuple[Integers, list[str | None]]:
    """Each row's position in a list of the values' names, whose last entry stands for missing."""
    encoded = as_categories(array).dictionary_encode()
    values = encoded.dictionary.cast(pa.large_binary()).to_pylist()
    names = [None if value is None else value.decode(errors="replace") for value in values]
    codes = encoded.indices.fill_null(len(names)) if encoded.null_count else encoded.indices
    return codes.to_numpy(), [*names, None]


def _encoded(codes: pa.Array, names: pa.Array) -> pa.Array:
    return pa.DictionaryArray.from_arrays(codes, names, safe=False)


def _spell(values: pa.Array) -> pa.Array:
    if _is_text(values.type):
        return as_categories(values)
    text = values.cast(pa.large_string())
    if types.is_decimal(values.type):
        return pc.replace_substring_regex(
            pc.replace_substring_regex(text, r"^0E.*", "0"), r"\.0*$|(\.\d*?)0+$", r"\1"
        )
    if types.is_floating(values.type):
        wide = values.cast(pa.float64())
        is_whole = pc.and_(pc.equal(pc.floor(wide), wide), pc.less(pc.abs(wide), 2.0**63))
        integers = pc.if_else(is_whole, wide, None).cast(pa.int64(), safe=False).cast(pa.large_string())
        return pc.if_else(pc.is_nan(wide), None, pc.coalesce(integers, text))
    return text
