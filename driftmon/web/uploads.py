"""Receiving rows and profiles within the daemon's limits."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from starlette.exceptions import HTTPException
from starlette.requests import Request

from driftmon import limits
from driftmon.errors import InputError, LimitError
from driftmon.readers.media import format_of
from driftmon.web.responses import RETRY_SOON
from driftmon.web.service import PROFILE_TYPE, Service, Upload

REJECTION_REASONS = {
    400: "bad_input",
    408: "bad_input",
    409: "settings_mismatch",
    413: "too_large",
    415: "bad_input",
    429: "overload",
    500: "internal",
    503: "store",
}

_REQUEST_OVERHEAD = 32 << 10  # Charged to every request, so that the limit on bytes also bounds their number.
_SILENCE_SECONDS = 30


def describe_upload(request: Request, body: bytes, *, profile: bool) -> Upload:
    headers = request.headers
    media_type = PROFILE_TYPE if profile else _readable(headers.get("content-type", ""))
    key = headers.get("idempotency-key") or None
    if key and len(key) > limits.KEY_BYTES:
        raise InputError(f"Idempotency-Key is longer than {limits.KEY_BYTES} characters")
    return Upload(body, media_type, headers.get("content-encoding"), key)


@asynccontextmanager
async def held_body(request: Request, service: Service, limit: int) -> AsyncIterator[bytes]:
    """The request's body, charged to the daemon's queue for as long as it is held."""
    _require_within(int(request.headers.get("content-length", 0)), limit)
    charged = _REQUEST_OVERHEAD
    service.queued_bytes += charged
    try:
        chunks = []
        async with asyncio.timeout(_SILENCE_SECONDS) as silence:
            async for chunk in request.stream():
                charged += len(chunk)
                service.queued_bytes += len(chunk)
                _require_within(charged - _REQUEST_OVERHEAD, limit)
                if service.queued_bytes > limits.QUEUED_BYTES:
                    raise HTTPException(429, "too many requests are waiting to be counted", RETRY_SOON)
                chunks.append(chunk)
                silence.reschedule(asyncio.get_running_loop().time() + _SILENCE_SECONDS)
        body = b"".join(chunks)
        del chunks
        yield body
    except TimeoutError:
        raise HTTPException(408, f"the body stopped arriving for {_SILENCE_SECONDS} seconds") from None
    finally:
        service.queued_bytes -= charged


def _readable(media_type: str) -> str:
    try:
        format_of(media_type)
    except InputError as error:
        raise HTTPException(415, f"Content-Type: {error}") from None
    return media_type


def _require_within(size: int, limit: int) -> None:
    if size > limit:
        raise LimitError(f"the body is larger than the limit of {limit >> 20} MiB; send it in parts")
