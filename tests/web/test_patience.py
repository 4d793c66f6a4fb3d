import asyncio

import pytest
from starlette.exceptions import HTTPException

from driftmon.web import patience


def test_only_a_body_that_stays_silent_is_given_up(monkeypatch):
    monkeypatch.setattr(patience, "_SILENCE_SECONDS", 0.3)

    async def arriving(start, silence):
        await asyncio.sleep(start)
        try:
            return await patience.receive_in_time(lambda: asyncio.sleep(silence, "chunk"))
        except HTTPException as error:
            return error.status_code

    async def together():
        cases = [(0, 0), (0, 0.15), (0, 60), (0.2, 60), (0.2, 0)]
        return await asyncio.gather(*(arriving(*case) for case in cases))

    assert asyncio.run(together()) == ["chunk", "chunk", 408, 408, "chunk"]


def test_a_cancelled_request_is_not_taken_for_a_silent_one():
    async def cancelled():
        async with asyncio.timeout(0.15):
            await patience.receive_in_time(lambda: asyncio.sleep(60))

    with pytest.raises(TimeoutError):
        asyncio.run(cancelled())
