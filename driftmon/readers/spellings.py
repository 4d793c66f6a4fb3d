"""How text spells a missing value, true and false; and text without the marks of having been saved as CSV."""

from collections.abc import Callable
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from driftmon.readers.arrays import (
    count_present,
    map_values,
    null_where,
    plain,
    spread_sample,
    text_array,
    try_cast,
)
from driftmon.readers.tidiness import quickly_nulled

NO_TEXT = ("", "NULL", "null", "\\N", "NaN", "nan", "N/A", "n/a", "#N/A", "<NA>")
"""Missing in any column. `NA` and `None` are not: they are also Namibia and a common category."""

NO_NUMBER = (*NO_TEXT, "NA", "na", "None", "none", "Null", "NAN", "-nan", "NaT", "-", "--", "?", ".")
"""Missing where numbers, dates or booleans are expected."""

BOOLEANS = {"true": True, "false": False}
LOOSE_BOOLEANS = BOOLEANS | {"t": True, "f": False, "yes": True, "no": False, "1": True, "0": False}
"""Taken only in a column that is known to be boolean."""

_SAMPLE_SIZE = 4096


def without(spellings: tuple[str, ...], text: pa.Array) -> pa.Array:
    """Trimmed, with those spellings as null."""
    return _as_null(spellings, pc.utf8_trim_whitespace, text)


def sample_values(text: pa.Array, size: int) -> list[str]:
    """Up to `size` trimmed values. What is missing goes first, or a sparse column would show none."""
    values: list[str] = spread_sample(map_values(text, partial(without, NO_NUMBER)), size).to_pylist()
    return values


def tidied(text: pa.Array, real_values: tuple[str, ...], is_untidy: bool) -> pa.Array:
    """With spellings of null as null, but for `real_values`; and trimmed, unless it `is_untidy` by nature."""
    spellings = tuple(each for each in NO_TEXT if each not in real_values) if real_values else NO_TEXT
    return map_values(text, partial(_as_null, spellings, plain if is_untidy else _neat))


def find_real_values(text: pa.Array) -> tuple[tuple[str, ...], bool]:
    """What `tidied` must leave alone to give this text: spellings of null, and whether padding."""
    sample = spread_sample(text, _SAMPLE_SIZE)
    spelled = sample.filter(pc.is_in(sample, text_array(NO_TEXT))).to_pylist()
    # CSV writes both as nothing, so an empty field stands for the commoner of the two.
    is_empty_real = spelled.count("") * count_present(text) > text.null_count * len(sample)
    real_values = tuple(value for value in NO_TEXT if value in spelled and (value or is_empty_real))
    return real_values, not _neat(sample).equals(sample)


def spells_booleans(text: pa.Array) -> bool:
    sample = {value.lower() for value in sample_values(text, 16)}
    return bool(sample) and sample <= BOOLEANS.keys()


def find_truths(text: pa.Array) -> tuple[str, ...]:
    """How text that holds nothing but true and false spells them, if each in one way."""
    found = sorted(set(sample_values(text, _SAMPLE_SIZE))) if spells_booleans(text) else []
    meanings = {value.lower() for value in found}
    return tuple(found) if meanings <= BOOLEANS.keys() and len(meanings) == len(found) else ()


def with_truths(text: pa.Array, truths: tuple[str, ...]) -> pa.Array:
    """With true and false in the letter case of `truths`."""

    def respelled(values: pa.Array) -> pa.Array:
        spelled = text_array(truths)
        which = pc.index_in(pc.utf8_lower(values), pc.utf8_lower(spelled))
        return pc.coalesce(spelled.take(which), values)

    return map_values(text, respelled) if truths else text


def has_marks_of_csv(text: pa.Array, is_boolean: bool) -> bool:
    """Whether some values would be missing in CSV, or a boolean spelled another way."""
    values = plain(text)
    if pc.is_in(values, text_array(NO_TEXT)).true_count:
        return True
    return is_boolean and spells_booleans(values) and not _booleans(values).cast(pa.string()).equals(values)


def read_booleans(text: pa.Array) -> pa.Array:
    return map_values(text, lambda values: _booleans(without(NO_NUMBER, values)))


def _booleans(text: pa.Array) -> pa.Array:
    """If there are other words too, all stay text."""
    if (truths := try_cast(text, pa.bool_())) is not None:  # true, false, 1 and 0
        return truths
    which = pc.index_in(pc.utf8_lower(text), text_array(tuple(LOOSE_BOOLEANS)))
    truths = pa.array(LOOSE_BOOLEANS.values(), pa.bool_()).take(which)
    return truths if truths.null_count == text.null_count else pc.coalesce(truths.cast(pa.string()), text)


def _as_null(spellings: tuple[str, ...], neaten: Callable[[pa.Array], pa.Array], text: pa.Array) -> pa.Array:
    if text.type == pa.string() and (nulled := quickly_nulled(text, spellings)) is not None:
        return nulled
    text = neaten(text)
    return null_where(pc.is_in(text, text_array(spellings)), text)


def _neat(text: pa.Array) -> pa.Array:
    trimmed = pc.utf8_trim_whitespace(text)
    # macOS stores an accent as a character of its own.
    return pc.utf8_normalize(trimmed, "NFC") if pc.string_is_ascii(trimmed).false_count else trimmed
