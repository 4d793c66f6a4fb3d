"""JSON answers, and the status code of each error."""

from collections.abc import Mapping

import orjson
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from driftmon.errors import InputError, LimitError, MismatchError, StoreError

RETRY_SOON = {"Retry-After": "1"}


def json_response(content: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(
        orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY), status, headers, "application/json"
    )


def refusal(status: int, message: str, headers: Mapping[str, str] | None = None) -> Response:
    return json_response({"error": message.encode(errors="backslashreplace").decode()}, status, headers)


def classify(error: Exception) -> HTTPException:
    match error:
        case HTTPException():
            return error
        case LimitError():
            return HTTPException(413, str(error))
        case MismatchError():
            return HTTPException(409, str(error))
        case InputError():
            return HTTPException(400, str(error))
        case StoreError():
            return HTTPException(503, str(error), {"Retry-After": "5"})
        case MemoryError():
            return HTTPException(429, "the daemon is short of memory", RETRY_SOON)
    # The server hangs up after a failure, so the caller must not send its next request this way.
    return HTTPException(500, "the daemon failed; its log has the cause", {"Connection": "close"})


def error_response(error: Exception) -> Response:
    answer = classify(error)
    return refusal(answer.status_code, answer.detail, answer.headers)


async def answer_error(_: Request, error: Exception) -> Response:
    return error_response(error)
