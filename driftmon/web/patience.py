"""How long a request's body may stop arriving."""

import asyncio
from functools import lru_cache

from starlette.exceptions import HTTPException
from starlette.types import Message, Receive

_SILENCE_SECONDS = 30
_GRACE_SECONDS = 0.1


async def receive_in_time(receive: Receive) -> Message:
    deadlines = _deadlines(asyncio.get_running_loop())
    try:
        async with asyncio.timeout(None) as timeout:
            deadlines.add(timeout)
            try:
                return await receive()
            finally:
                deadlines.unset.discard(timeout)
    except TimeoutError:
        raise HTTPException(408, f"the body stopped arriving for {_SILENCE_SECONDS} seconds") from None


class _Deadlines:
    """Set only for waits that last: a timer costs a twentieth of a small request, and most never wait."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop
        self._is_due = False
        self.unset: set[asyncio.Timeout] = set()

    def add(self, timeout: asyncio.Timeout) -> None:
        self.unset.add(timeout)
        if not self._is_due:
            self._is_due = True
            self._loop.call_later(_GRACE_SECONDS, self._set_all)

    def _set_all(self) -> None:
        self._is_due = False
        while self.unset:
            self.unset.pop().reschedule(self._loop.time() + _SILENCE_SECONDS)


_deadlines = lru_cache(maxsize=1)(_Deadlines)
