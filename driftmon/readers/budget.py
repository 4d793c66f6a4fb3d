"""What one input may use of `driftmon.limits`. Decoders charge it before they allocate."""

from driftmon import limits
from driftmon.errors import InputError, LimitError

VALUE_COST = 8
"""The least that a value counts for, in bytes: nulls and repeats take no room until they are counted."""


class Budget:
    def __init__(self) -> None:
        self._bytes = self._values = self._rows = 0

    def spend(self, *, size: int = 0, values: int = 0, rows: int = 0) -> None:
        if size < 0 or values < 0 or rows < 0:
            raise InputError("the data is damaged: it states a negative size")
        self._bytes += size
        self._values += values
        self._rows += rows
        if self._rows > limits.REQUEST_ROWS:
            raise LimitError(f"more than {limits.REQUEST_ROWS:,} rows; send them in parts")
        if self._bytes > limits.DECODED_BYTES or self._values * VALUE_COST > limits.DECODED_BYTES:
            raise LimitError(f"more than {limits.DECODED_BYTES >> 20} MiB once decoded; send it in parts")


def check_columns(count: int) -> None:
    if count > limits.COLUMNS:
        raise LimitError(f"more than {limits.COLUMNS:,} columns")


def check_nesting(depth: int) -> None:
    if depth > limits.NESTING:
        raise too_deep()


def too_deep() -> LimitError:
    return LimitError(f"values are nested more than {limits.NESTING} deep")


def check_name(size: int) -> None:
    if size > limits.NAME_BYTES:
        raise LimitError(f"a column's name is longer than {limits.NAME_BYTES:,} bytes")


def check_value(size: int, what: str = "a value") -> None:
    if size > limits.VALUE_BYTES:
        raise LimitError(f"{what} is longer than {limits.VALUE_BYTES >> 20} MiB")
