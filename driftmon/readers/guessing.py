"""What a column of text holds, judged from a sample of it."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from driftmon.readers.arrays import count_present, plain, try_cast
from driftmon.readers.dates import is_date_text
from driftmon.readers.durations import spells_durations
from driftmon.readers.memory import Form
from driftmon.readers.numbers import is_number_text, read_numbers
from driftmon.readers.spellings import BOOLEANS, NO_NUMBER, sample_values, without

_SAMPLE_SIZE = 500
_OPENING_ROWS = 100
_STRAY_SHARE = 0.05
_FEW = 20
"""More distinct numbers than this are measurements rather than labels."""

# A leading zero, or more digits than a float holds.
_CODE = re.compile(r"0\d+|-?\d{17,}")
_DIGITS = re.compile(r"\d+")
_STARTS_AS_NUMBER = re.compile(r"\W{0,4}\d")


def guess_form(text: pa.Array, *, bare: bool, quoted: bool) -> tuple[Form | None, int]:
    """The form, None if all is missing, and how many values it rests on.

    In CSV all values are `bare`. In JSON they are `quoted` by choice, and in typed formats they are neither:
    there text is text, unless it spells dates.
    """
    values = sample_values(text, _SAMPLE_SIZE)
    if not values:
        return None, 0
    first = values[:50]
    if bare and sum(value.lower() not in BOOLEANS for value in first) <= _STRAY_SHARE * len(first):
        return "boolean", len(values)
    may_be_numbers = any(map(_STARTS_AS_NUMBER.match, values))
    numbers = read_numbers(pa.array(values, pa.string()), None).values if may_be_numbers else pa.nulls(0)
    if 2 * count_present(numbers) < len(values) and 2 * sum(map(is_date_text, first)) > len(first):
        return "time", len(values)
    if (bare or quoted) and spells_durations(values):
        return "duration", len(values)
    if not count_present(numbers):
        return "words", len(values)
    is_number = (bare or quoted) and _is_number(values, numbers.is_valid().to_pylist(), quoted)
    if not is_number and bare:
        # Numbers that later turn into words are still what the column was meant to hold.
        is_number = as_measurements(text[:_OPENING_ROWS]) is not None and not has_code(text)
    return ("number" if is_number else "code"), len(values)


def as_measurements(text: pa.Array) -> pa.Array | None:
    """The numbers in a column that has nothing but many different ones."""
    distinct = text.dictionary if pa.types.is_dictionary(text.type) else text
    if len(distinct) <= _FEW:
        return None
    first = ((value or "").strip() for value in distinct[:3].to_pylist())
    if any(value not in NO_NUMBER and not is_number_text(value) for value in first):
        return None
    numbers = try_cast(without(NO_NUMBER, plain(text)), pa.float64())
    return numbers if numbers is not None and len(numbers.unique()) > _FEW and not has_code(text) else None


def is_whole(text: pa.Array) -> bool:
    return not pc.match_substring_regex(without(NO_NUMBER, plain(text)), r"^-?\d+(\.0)?$").false_count


def has_code(text: pa.Array) -> bool:
    return any(map(_CODE.fullmatch, sample_values(text, _SAMPLE_SIZE)))


def _is_number(values: list[str], is_parsed: list[bool], quoted: bool) -> bool:
    numbers = [value for value, parsed in zip(values, is_parsed, strict=True) if parsed]
    words = [value for value, parsed in zip(values, is_parsed, strict=True) if not parsed]
    if len(words) >= len(numbers):
        return False
    is_varied = len(set(numbers)) > _FEW
    if len(words) > max(1, _STRAY_SHARE * len(values)) and not (is_varied and len(set(words)) <= _FEW // 2):
        return False
    if not all(_DIGITS.fullmatch(number.removeprefix("-")) for number in numbers):
        return True
    if any(map(_CODE.fullmatch, numbers)):
        return False
    return not quoted or len(set(map(len, numbers))) > 1
