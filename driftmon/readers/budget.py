"""What one input may use of `driftmon.limits`. Decoders charge it before they allocate."""

from driftmon import limits
from driftmon.errors import LimitError

VALUE_COST = 8
"""The least that a value counts for, in bytes: nulls and repeats take no room until they are counted."""


class Budget:
    def __init__(self) -> None:
        self._bytes = self._values = self._rows = 0

    def spend(self, *, size: int = 0, values: int = 0, rows: int = 0) -> None:
        self._bytes += max(size, 0)
        self._values += max(values, 0)
        self._rows += max(rows, 0)
        if self._rows > limits.REQUEST_ROWS:
            raise LimitError(f"more than {limits.REQUEST_ROWS:,} rows; send them in parts")
        if max(self._bytes, self._values * VALUE_COST) > limits.DECODED_BYTES:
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
