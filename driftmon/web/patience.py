"""How long a request's body may stop arriving."""

import asyncio
from functools import lru_cache
from typing import Any

from starlette.exceptions import HTTPException
from starlette.types import Message, Receive

_SILENCE_SECONDS = 30


async def receive_in_time(receive: Receive) -> Message:
    task = asyncio.current_task()
    assert task
    watch = _watch(task.get_loop())
    watch.begin(task)
    try:
        return await receive()
    except asyncio.CancelledError:
        if task in watch.waiting or task.uncancel():
            raise
        raise HTTPException(408, f"the body stopped arriving for {_SILENCE_SECONDS} seconds") from None
    finally:
        watch.waiting.pop(task, None)


class _Watch:
    """One timer for all waits: `asyncio.timeout` costs a tenth of a small request, and most never wait."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop
        self._is_set = False
        self.waiting: dict[asyncio.Task[Any], float] = {}
        """Deadlines, the earliest first."""

    def begin(self, task: asyncio.Task[Any]) -> None:
        self.waiting[task] = self._loop.time() + _SILENCE_SECONDS
        if not self._is_set:
            self._cancel_overdue()

    def _cancel_overdue(self) -> None:
        self._is_set = False
        for task, deadline in list(self.waiting.items()):
            if deadline > self._loop.time():
                self._is_set = True
                self._loop.call_at(deadline, self._cancel_overdue)
                return
            del self.waiting[task]
            task.cancel()


_watch = lru_cache(maxsize=1)(_Watch)
