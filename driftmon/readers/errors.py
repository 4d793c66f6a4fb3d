"""The ways in which reading fails."""

from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa

from driftmon.errors import InputError, LimitError

_LONGEST_QUOTE = 60


class CutShortError(InputError):
    """The data stops in mid-course, as a file does while it is being written."""


class AmbiguousError(InputError):
    """A value can be read in two ways, and nothing has told which."""


class NoHeaderError(InputError):
    """A delimited file starts with data."""

    width = 0


def quoted(value: object) -> str:
    """A name or a single value, fit for a message."""
    text = str(value)
    return repr(text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "...")


@contextmanager
def as_input_errors(source: str = "") -> Iterator[None]:
    """Let out nothing but `InputError`, its message led by the name of the source."""
    try:
        yield
    except (pa.ArrowException, OSError, ValueError, OverflowError, MemoryError) as error:
        failure = _explain(error)
        if source:
            failure.args = (f"{source}: {failure}",)
        raise failure from None


def _explain(error: Exception) -> InputError:
    if isinstance(error, InputError):
        return error
    if isinstance(error, MemoryError):
        return LimitError("decoding it needs more memory than there is")
    if isinstance(error, UnicodeError):
        return undecodable(getattr(error, "encoding", "valid"))
    reason = str(error).partition("\n")[0][:300]
    if "Truncated compressed stream" in reason:
        return CutShortError("the compressed data is cut short")
    return InputError(f"cannot be read: {reason}")


def undecodable(encoding: str = "utf-8") -> InputError:
    return InputError(
        f"this is not {encoding} text; set read.encoding to the encoding that it was saved in, "
        "such as cp1252 or utf-16"
    )
