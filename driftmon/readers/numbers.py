"""Numbers as people and spreadsheets write them."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from driftmon.readers.arrays import first_true, null_where, try_cast

EXACT_FLOATS = 2**53
_TELLING_VALUES = 3
_CURRENCY = "[$€£¥₹₩]"
_AFFIXES = (
    rf"^(?P<sign>[-+(]?)(?P<before>(?:{_CURRENCY} ?)?)(?P<number>[-+(]?[\d.,' ]*\d[-)]?)"
    rf"(?P<after>(?: ?(?:%|{_CURRENCY})| [°\p{{L}}][\p{{L}}/]{{0,7}})?)(?P<close>\)?)$"
)


def _pattern(decimal: str, thousands: str) -> str:
    grouped = (
        rf"[1-9]\d{{0,2}}(?:[{thousands} '’]\d{{3}})+|[1-9]\d?(?:[{thousands}]\d\d)+[{thousands}]\d{{3}}"  # noqa: RUF001
    )
    digits = rf"(?:\d+|{grouped})(?:[{decimal}]\d*)?|[{decimal}]\d+"
    return rf"^[-+]?(?:(?:{digits})(?:[eE][-+]?\d+)?|(?i:inf|infinity))$"


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_fits_point, _fits_comma = (re.compile(pattern).match for pattern in _PATTERNS.values())


class Numbers(NamedTuple):
    values: pa.Array
    """Null where the text is not a number."""
    decimal: str | None = None
    """The decimal mark, if the values show it."""
    ambiguous: int | None = None
    """The first row that was guessed at, such as 1.234 with no decimal mark known."""
    plain: bool = False
    """Whether Arrow could have read them by itself."""


def is_number_text(text: str) -> bool:
    return bool(_fits_point(text) or _fits_comma(text))


def telling_decimal(cells: Iterable[str]) -> str | None:
    """The decimal mark that most of the cells which can be read in only one way have."""
    cells = list(cells)
    lead = sum(_vote(cell) for cell in cells if "," in cell)
    for cell in cells:
        if lead > 0:  # What is left can only add to it.
            break
        # Cells with several points are left out: 10.100.200.123 is more likely an address.
        if cell.count(".") == 1 and "," not in cell:
            lead += _vote(cell)
    return None if lead == 0 else "." if lead > 0 else ","


def _vote(cell: str) -> int:
    return bool(_fits_point(cell)) - bool(_fits_comma(cell))


def read_numbers(text: pa.Array, decimal: str | None, *, fixed: bool = False, point: bool = True) -> Numbers:
    """`decimal` is what the rest of the input shows, or the user's word if `fixed`.

    With `point`, a column such as 1.234, 5.678 needs no more evidence to have decimal points.
    """
    if (values := try_cast(text, pa.float64())) is not None:
        trusted = decimal == "." or (decimal is None and point)
        if trusted or not pc.match_substring(text, ".").true_count:
            return Numbers(values, plain=True)
    text = _without_decoration(text)
    fits = {mark: pc.match_substring_regex(text, pattern) for mark, pattern in _PATTERNS.items()}
    only = {".": pc.and_not(fits["."], fits[","]), ",": pc.and_not(fits[","], fits["."])}
    told = max(only, key=lambda mark: only[mark].true_count)
    votes = only[told].true_count
    if not fixed and votes >= (_TELLING_VALUES if decimal else 1):
        decimal = told
    mark = decimal or "."
    values = _convert(text, fits[mark], mark)
    other = "," if mark == "." else "."
    if not fixed and only[other].true_count:
        values = pc.coalesce(values, _convert(text, only[other], other))
    doubtful = pc.match_substring_regex(text, "," if point else "[.,]")
    ambiguous = None if decimal else first_true(pc.and_(doubtful, values.is_valid()))
    return Numbers(values, told if votes else None, ambiguous)


def exactly(values: pa.Array, text: pa.Array) -> pa.Array:
    """Whole numbers as integers, so that neighbours which one float stands for stay apart."""
    largest = pc.max(pc.abs(values)).as_py() or 0
    if largest < EXACT_FLOATS:
        whole = try_cast(values, pa.int64())
        return values if whole is None else whole
    attempts = (try_cast(text, kind) for kind in (pa.int64(), pa.uint64()))
    return next((whole for whole in attempts if whole is not None), text)


def _convert(text: pa.Array, fits: pa.Array, decimal: str) -> pa.Array:
    digits = null_where(pc.invert(fits), text)
    for separator in ("," if decimal == "." else ".", " ", "'", "\u2019"):
        digits = pc.replace_substring(digits, separator, "")
    return pc.replace_substring(digits, ",", ".").cast(pa.float64())


def _without_decoration(text: pa.Array) -> pa.Array:
    """Plain digits and signs for: full-width forms, (5), 5-, and one unit or currency throughout."""
    if not pc.match_substring_regex(text, r"[^-+\d.,]|.-$").true_count:
        return text
    text = pc.replace_substring(pc.utf8_normalize(text, "NFKC"), "\u2212", "-")
    parts = pc.extract_regex(pc.utf8_trim_whitespace(text), _AFFIXES)
    sign, before, number, after, close = parts.flatten()
    units = pc.unique(pc.utf8_trim_whitespace(pc.binary_join_element_wise(before, after, "")))
    if len(set(units.slice(0, 4).to_pylist()) - {"", None}) <= 1:
        text = pc.coalesce(pc.binary_join_element_wise(sign, number, close, ""), text)
    return pc.replace_substring_regex(pc.utf8_trim_whitespace(text), r"^\((.*)\)$|^(.*\d)-$", r"-\1\2")
