"""Working in batches without letting one bad item cost its neighbours."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from driftmon.errors import InputError

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def sift(
    items: Sequence[_Item],
    attempt: Callable[[Sequence[_Item]], _Result],
    refuse: Callable[[_Item, InputError], None],
) -> list[_Result]:
    """Attempt all items at once and, where that fails, each half in order, down to those to refuse."""
    if not items:
        return []
    try:
        return [attempt(items)]
    except InputError as error:
        if len(items) == 1:
            refuse(items[0], error)
            return []
    middle = len(items) // 2
    return sift(items[:middle], attempt, refuse) + sift(items[middle:], attempt, refuse)
