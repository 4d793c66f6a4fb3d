"""Working in batches without letting one bad item cost its neighbours."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from driftmon.errors import InputError, StoreError
from driftmon.sources.source import SourceError

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def sift(
    items: Sequence[_Item],
    attempt: Callable[[Sequence[_Item]], _Result],
    refuse: Callable[[_Item, Exception], None],
    faults: type[Exception] = Exception,
) -> list[_Result]:
    """Attempt all items at once and, after one of `faults`, each half in order, down to those to refuse."""
    if not items:
        return []
    try:
        return [attempt(items)]
    except (StoreError, SourceError):
        raise
    except faults as error:
        if len(items) == 1:
            refuse(items[0], error)
            return []
    halves = items[: len(items) // 2], items[len(items) // 2 :]
    return [result for half in halves for result in sift(half, attempt, refuse, faults)]


def cause_of(error: Exception) -> str:
    return str(error) if isinstance(error, InputError) else repr(error)
