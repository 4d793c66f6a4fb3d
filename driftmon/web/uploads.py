"""Receiving rows and profiles within the daemon's limits."""

from functools import lru_cache
from typing import Self

import pyarrow as pa
from starlette.exceptions import HTTPException
from starlette.types import Receive

from driftmon import limits
from driftmon.errors import InputError, LimitError
from driftmon.readers.media import format_of
from driftmon.web.patience import receive_in_time
from driftmon.web.responses import RETRY_SOON
from driftmon.web.service import PROFILE_TYPE, Service, Upload

Headers = dict[bytes, bytes]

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
_EARNEST_BYTES = 1 << 20


def describe_upload(headers: Headers, body: bytes | memoryview, *, profile: bool) -> Upload:
    media_type = PROFILE_TYPE if profile else _readable(headers.get(b"content-type", b""))
    key = headers.get(b"idempotency-key", b"").decode("latin-1")
    if len(key) > limits.KEY_BYTES:
        raise InputError(f"Idempotency-Key is longer than {limits.KEY_BYTES} characters")
    return Upload(body, media_type, headers.get(b"content-encoding", b"").decode("latin-1"), key or None)


class HeldBody:
    """A request's body, charged to the daemon's queue for as long as the `with` block lasts."""

    def __init__(self, service: Service, limit: int) -> None:
        self._service = service
        self._limit = limit
        self._size = 0

    def __enter__(self) -> Self:
        self._service.queued_bytes += _REQUEST_OVERHEAD
        return self

    def __exit__(self, *_: object) -> None:
        self._service.queued_bytes -= _REQUEST_OVERHEAD + self._size

    async def receive(self, headers: Headers, receive: Receive) -> bytes | memoryview:
        declared = int(headers.get(b"content-length", 0))
        self._require_within(declared)
        chunk, has_more = await self._next_chunk(receive)
        if not has_more:
            return chunk
        # Each chunk is copied while it is in the processor's cache, to memory that Arrow's pool reuses.
        # Room for all of it is taken only once the sender has shown that it means it.
        body, filled = pa.allocate_buffer(0, resizable=True), 0
        while True:
            if self._size > body.size:
                is_earnest = _EARNEST_BYTES < self._size <= declared
                body.resize(declared if is_earnest else min(2 * self._size, self._limit))
            memoryview(body).cast("B")[filled : self._size], filled = chunk, self._size
            if not has_more:
                return memoryview(body).cast("B")[:filled]
            chunk, has_more = await self._next_chunk(receive)

    async def _next_chunk(self, receive: Receive) -> tuple[bytes, bool]:
        message = await receive_in_time(receive)
        if message["type"] == "http.disconnect":
            raise InputError("the connection closed before the body ended")
        self._charge(len(message["body"]))
        return message["body"], message["more_body"]

    def _charge(self, size: int) -> None:
        self._size += size
        self._service.queued_bytes += size
        self._require_within(self._size)
        if self._service.queued_bytes > limits.QUEUED_BYTES:
            raise HTTPException(429, "too many requests are waiting to be counted", RETRY_SOON)

    def _require_within(self, size: int) -> None:
        if size > self._limit:
            raise LimitError(
                f"the body is larger than the limit of {self._limit >> 20} MiB; send it in parts"
            )


@lru_cache(maxsize=64)
def _readable(content_type: bytes) -> str:
    media_type = content_type.decode("latin-1")
    try:
        format_of(media_type)
    except InputError as error:
        raise HTTPException(415, f"Content-Type: {error}") from None
    return media_type
